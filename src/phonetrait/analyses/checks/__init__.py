"""Checks that tell a real result from an artefact."""
