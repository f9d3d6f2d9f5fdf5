"""Files in a platform's own dialect of CSV, rewritten as standard CSV while they are read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, cast

from phonetrait.core.tables.text import MEGABYTE
from phonetrait.ingest.files import LogFile


@dataclass(frozen=True, eq=False)
class RewrittenFile(LogFile):
    """A file whose content passes through `rewrite`, some whole lines at a time."""

    rewrite: Callable[[bytes], bytes] = bytes

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Give the rewritten content as a stream that has only `read(size)`."""
        with super().open() as stream:
            yield cast("IO[bytes]", _Rewriter(stream, self.rewrite))


@dataclass
class _Rewriter:
    stream: IO[bytes]
    rewrite: Callable[[bytes], bytes]
    ready: bytes = b""
    open_line: bytes = b""

    def read(self, size: int) -> bytes:
        while len(self.ready) < size:
            block = self.stream.read(size)
            text = self.open_line + block
            if not text:
                break
            cut = text.rfind(b"\n") + 1
            if not block or len(text) - cut > MEGABYTE:
                cut = len(text)
            self.open_line = text[cut:]
            self.ready += self.rewrite(text[:cut]) if cut else b""
        block, self.ready = self.ready[:size], self.ready[size:]
        return block
