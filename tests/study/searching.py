"""Looking for text as someone would who unpacks whatever a file holds."""

import base64
import io
import json
import re
import zipfile
import zlib
from contextlib import suppress
from html import unescape

import polars as pl
from PIL import Image


def texts_in(content):
    """Yield the content, and all that is embedded or compressed in it."""
    if content.startswith(b"PK\3\4"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        for name in archive.namelist():
            yield name
            yield from texts_in(archive.read(name))
        return
    if content.startswith(b"\x89PNG"):
        # Its pixels are those of the SVG and PDF files, and would spell words by chance.
        yield str(Image.open(io.BytesIO(content)).info)
        return
    text = content.decode(errors="replace")
    # Base64 spells words by chance: " 0 R" in a PDF becomes "wIFI". Its content is read below.
    yield unescape(re.sub(r"base64,[A-Za-z0-9+/=]+", "", text))
    for packed in re.findall(r"base64,([A-Za-z0-9+/=]+)", text):
        yield from texts_in(base64.b64decode(packed))
    for data in re.findall(r'type="application/json">(.*?)</script>', text, re.DOTALL):
        yield json.dumps(json.loads(data), ensure_ascii=False)
    for stream in re.findall(rb"stream\r?\n(.*?)endstream", content, re.DOTALL):
        with suppress(zlib.error):
            # PDF text is UTF-16, in runs between which stand the kerning's numbers.
            page = zlib.decompress(stream).replace(b"\0", b"")
            yield re.sub(rb"\)\s*[-\d.]+\s*\(", b"", page).decode("latin-1")
    # Word breaks a text wherever its type changes.
    if "<w:t" in text:
        yield unescape(re.sub("<[^>]+>", "", text.replace("</w:p>", "\n")))
    # Figures break a long label into lines.
    if "<svg" in text:
        yield "".join(re.findall(r">([^<]*)</text>", unescape(text)))


def table_text(table):
    cells = (cell for column in table for cell in column.to_list())
    texts = (" ".join(texts_in(cell)) if isinstance(cell, bytes) else str(cell) for cell in cells)
    return " ".join([*table.columns, *texts])


def file_text(path):
    if path.suffix == ".parquet":
        return table_text(pl.read_parquet(path))
    return " ".join([path.name, *texts_in(path.read_bytes())])


def files_holding(folder, *texts):
    contents = ((path, file_text(path).lower()) for path in folder.rglob("*") if path.is_file())
    return [path.name for path, held in contents if any(text.lower() in held for text in texts)]
