"""The results folder: finished steps, finished tasks and the files that users open."""
