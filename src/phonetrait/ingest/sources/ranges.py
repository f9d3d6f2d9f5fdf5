"""Cutting large text files into ranges of lines, which can be read apart from each other."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from phonetrait.core.errors import InputError
from phonetrait.core.tables.opening import open_file
from phonetrait.core.tables.text import MEGABYTE, count, unix_lines
from phonetrait.ingest.sources.files import LogFile


@dataclass(frozen=True, eq=False)
class FileRange(LogFile):
    """Whole lines of a file on disk. Their numbers are unknown: for those, read the whole file."""

    start: int = 0
    end: int = 0
    rewrite: Callable[[bytes], bytes] = bytes
    """Turns lines of a platform's own dialect into standard CSV."""

    def top(self) -> bytes:
        """Return the first lines of the whole file, which tell its layout."""
        with open_file(str(self.location), self.name) as stream:
            return self._as_text(stream.read(MEGABYTE) + stream.readline(MEGABYTE))

    def records(self) -> bytes:
        """Return the lines, unless they may end within a cell or be in another encoding."""
        with open_file(str(self.location), self.name) as stream:
            stream.seek(self.start)
            text = self._as_text(stream.read(self.end - self.start))
        if count(text, b'"') % 2:
            raise self._uncuttable()
        return text

    def _as_text(self, content: bytes) -> bytes:
        if b"\0" in content:
            raise self._uncuttable()
        content = self.rewrite(content)
        try:
            if not content.isascii():
                content = content.decode().replace("\ufeff", "").encode()
        except UnicodeError:
            raise self._uncuttable() from None
        return unix_lines(content)

    def _uncuttable(self) -> InputError:
        return InputError(f"{self.name} cannot be read in parts.")


def size_of(file: LogFile) -> int:
    """Return the bytes of a range, or of a file on disk; 0 if it is not there."""
    if isinstance(file, FileRange):
        return file.end - file.start
    try:
        return os.stat(str(file.location)).st_size  # noqa: PTH116  A Path costs more than this.
    except OSError:
        return 0


def ranges_of(file: LogFile, most: int) -> list[LogFile]:
    """Cut a file of UTF-8 on disk into like ranges of about `most` bytes. Any other stays whole."""
    size, path = size_of(file), str(file.location)
    if size <= most:
        return [file]
    try:
        FileRange(file.name, path).top()
    except InputError:
        return [file]
    cuts, step = {0, size}, size // -(-size // most) + 1
    with open_file(path, file.name) as stream:
        for place in range(step, size, step):
            stream.seek(place)
            if not stream.readline(MEGABYTE).endswith(b"\n"):
                return [file]
            cuts.add(stream.tell())
    return [FileRange(file.name, path, *ends, saved=file.saved) for ends in pairwise(sorted(cuts))]
