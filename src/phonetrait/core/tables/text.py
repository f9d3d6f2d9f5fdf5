"""From a file's bytes to chunks of UTF-8 that end where a record ends."""

import codecs
from collections.abc import Iterator
from typing import IO

import numpy as np

from phonetrait.core.decoding import encoding_of
from phonetrait.core.errors import InputError
from phonetrait.core.settings import how_to_set
from phonetrait.core.tables.opening import UnreadableError

MEGABYTE = 2**20
LONGEST_LINE = 16 * MEGABYTE
CHUNK = 32 * MEGABYTE

_CONTROL = bytes([*range(9), *range(14, 26), *range(28, 32)])
_BLOCK = 4 * MEGABYTE
_CACHED = MEGABYTE // 2


def text_chunks(
    stream: IO[bytes], name: str, size: int = CHUNK, encoding: str | None = None
) -> Iterator[bytes]:
    """Yield whole records as UTF-8 with Unix line ends, about `size` bytes at a time."""
    blocks: list[bytes] = []
    held = open_line = quotes = 0
    step = min(size, _BLOCK)
    for block in _utf8_blocks(stream, name, step, encoding):
        end = block.rfind(b"\n")
        open_line = open_line + len(block) if end < 0 else len(block) - end
        if open_line > LONGEST_LINE:
            raise InputError(
                f"{name} has a line of more than {LONGEST_LINE // MEGABYTE} MB, the limit. "
                "Check that it is a table with one record a line."
            )
        # A full chunk waits for the next block, so that the last chunk has rows to compare.
        if held >= size and len(block) >= step // 4:
            last = blocks[-1]
            cut = _last_record_end(last, quotes)
            if not cut and held > size + MEGABYTE:
                cut = last.rfind(b"\n") + 1  # No cell is this long: the quote is a stray one.
            if cut:
                chunk, blocks = b"".join([*blocks[:-1], last[:cut]]), [last[cut:]]
                held, quotes = len(blocks[0]), count(blocks[0], b'"')
                yield chunk
        blocks.append(block)
        held, quotes = held + len(block), quotes + count(block, b'"')
    if held:
        chunk = b"".join(blocks)
        blocks.clear()
        yield chunk


def count(text: bytes, mark: bytes) -> int:
    """Count the places where a short mark starts.

    With `bytes.count` in its place, extracting features from large logs takes a tenth longer.
    """
    if not all(byte in text for byte in mark):
        return 0
    codes, total = np.frombuffer(text, np.uint8), 0
    places = len(codes) - len(mark) + 1
    for start in range(0, places, _CACHED):
        end = min(start + _CACHED, places)
        found = codes[start:end] == mark[0]
        for shift in range(1, len(mark)):
            found &= codes[start + shift : end + shift] == mark[shift]
        total += int(np.count_nonzero(found))
    return total


def _last_record_end(block: bytes, quotes: int) -> int:
    """Find the last line end outside quotes, given the number of quotes up to the block's end."""
    end = len(block)
    while end > 0:
        start = block.rfind(b"\n", 0, end - 1) + 1
        quotes -= block.count(b'"', start, end)
        if quotes % 2 == 0:
            return start
        end = min(start, block.rfind(b'"', 0, start) + 1)
    return 0


def _utf8_blocks(stream: IO[bytes], name: str, size: int, encoding: str | None) -> Iterator[bytes]:
    decoder: codecs.IncrementalDecoder | None = None
    first, after_return = True, False
    while (block := stream.read(size)) or decoder:
        is_end = not block
        try:
            # ASCII is the same in every encoding, so the choice waits for the first other byte.
            if decoder is None and not block.isascii():
                # That byte may begin a letter which the block cuts; the file's end cuts none.
                block += (more := stream.read(4))
                closed = len(more) < 4 and not block[-1:].isascii()
                if not (found := encoding_of(block + b"\n\n" * closed, encoding)):
                    raise _not_text(name, encoding)
                decoder = codecs.getincrementaldecoder(found)()
            if decoder is not None:
                block = decoder.decode(block, is_end).replace("\ufeff", "").encode()
        except UnicodeError:
            raise _not_text(name, encoding) from None
        if is_end:
            return
        if first and _is_binary(block[:4096]):
            raise UnreadableError(f"{name} is not a text table. Export the data as CSV.")
        if after_return:
            block = block.removeprefix(b"\n")
        first, after_return = False, block.endswith(b"\r")
        block = unix_lines(block)
        yield block.replace(b"\0", b"") if b"\0" in block else block


def unix_lines(text: bytes) -> bytes:
    """Give every line the same end."""
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def _is_binary(head: bytes) -> bool:
    return len(head) - len(head.translate(None, _CONTROL)) > 1 + len(head) // 25


def _not_text(name: str, encoding: str | None) -> UnreadableError:
    return UnreadableError(
        f"{name} is not a text table in Unicode, nor clearly in {encoding or 'Windows-1252'}. Save "
        f"it as CSV in UTF-8, or name its code page: {how_to_set('encoding', 'cp1251')}. That one "
        'is Cyrillic; others are "cp1252" (Western), "cp1250" (Central European), "mac_roman", '
        '"gbk" and "cp932" (Japanese).'
    )
