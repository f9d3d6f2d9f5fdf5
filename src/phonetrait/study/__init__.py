"""Study files, presets, the results store and workers: where things are kept and run."""
