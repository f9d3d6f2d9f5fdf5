"""Files in a platform's own dialect of CSV, rewritten as standard CSV while they are read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO, cast

from phonetrait.core.tables.text import MEGABYTE
from phonetrait.ingest.sources.chunks import TEXT_SUFFIXES
from phonetrait.ingest.sources.files import LogFile
from phonetrait.ingest.sources.ranges import FileRange

MALFORMED = "malformed row"
"""The audit reason for a row with no time, on a platform that always writes one."""


def blanked(cells: Sequence[str], columns: Sequence[str], keep: int) -> list[str]:
    """Empty a row that cannot be mended, for the audit. With no cell kept, it would vanish."""
    return [cells[i] if i == keep else "" for i in range(len(columns))]


@dataclass(frozen=True, eq=False)
class RewrittenFile(LogFile):
    """A file whose content passes through `rewrite`, some whole lines at a time."""

    rewrite: Callable[[bytes], bytes] = bytes

    @classmethod
    def of(cls, file: LogFile, rewrite: Callable[[bytes], bytes]) -> LogFile:
        """Wrap a text file; any other stays as it is."""
        if isinstance(file, FileRange):
            return replace(file, rewrite=rewrite)
        is_text = file.suffix in TEXT_SUFFIXES
        return cls(file.name, file.location, rewrite, saved=file.saved) if is_text else file

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Give the rewritten content as a stream that has only `read(size)`."""
        with super().open() as stream:
            yield cast("IO[bytes]", _Rewriter(stream, self.rewrite))


@dataclass
class _Rewriter:
    stream: IO[bytes]
    rewrite: Callable[[bytes], bytes]
    ready: bytes | memoryview = b""
    open_line: bytes = b""

    def read(self, size: int) -> bytes:
        pieces, missing = [], size
        while missing and (self.ready or self._refill(size)):
            pieces.append(self.ready[:missing])
            self.ready = self.ready[missing:]
            missing -= len(pieces[-1])
        return b"".join(pieces)

    def _refill(self, size: int) -> bool:
        """Rewrite the next whole lines, if a block completes any; False at the end of the file."""
        block = self.stream.read(size)
        if not block and not self.open_line:
            return False
        cut = block.rfind(b"\n") + 1
        if len(block) - cut + (0 if cut else len(self.open_line)) > MEGABYTE:
            cut = len(block)
        if block and not cut:
            self.open_line += block
        else:
            self.ready = memoryview(self.rewrite(self.open_line + memoryview(block)[:cut]))
            self.open_line = block[cut:]
        return True
