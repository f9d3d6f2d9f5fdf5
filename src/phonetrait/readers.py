"""All that a reader of your own needs. docs/reference/extending.md has an example."""

from phonetrait.core.errors import InputError
from phonetrait.core.logs import EMPTY_PROBE
from phonetrait.ingest.readers.interface import ENCRYPTED, File, Output, reader

__all__ = ["EMPTY_PROBE", "ENCRYPTED", "File", "InputError", "Output", "reader"]
