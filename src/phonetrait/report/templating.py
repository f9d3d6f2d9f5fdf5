"""Filling the templates of the offline pages. All values are escaped."""

import base64
import codecs
import hashlib
import io
from collections import defaultdict
from importlib.resources import files
from itertools import count

import jinja2
import polars as pl

from phonetrait.core.search import RULES
from phonetrait.core.tables.formulas import FORMULA
from phonetrait.core.tables.writing import write_csv
from phonetrait.report.links import Links
from phonetrait.report.words import MISSING


def as_base64(data: bytes) -> str:
    """Spell bytes as text that a page can hold."""
    return base64.b64encode(data).decode()


def _as_csv(values: pl.DataFrame) -> bytes:
    file = io.BytesIO()
    file.write(codecs.BOM_UTF8)  # without it, Excel garbles all but English letters
    write_csv(values, file)
    return file.getvalue()


def script_of(*names: str) -> dict[str, str]:
    """Return a page's `script`, and the `script_hash` by which its policy lets only that run."""
    folder = files("phonetrait.report") / "templates"
    script = "".join((folder / name).read_text("utf-8") for name in names)
    return {"script": script, "script_hash": as_base64(hashlib.sha256(script.encode()).digest())}


def fill(template: str, **values: object) -> str:
    """Return a template's text with these values."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("phonetrait.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"base64": as_base64, "csv": _as_csv}
    environment.globals |= {
        "Links": Links,
        "search": {"rules": RULES, "formula": FORMULA, "missing": MISSING},
    }
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    numbers: dict[str, count[int]] = defaultdict(lambda: count(1))
    page = environment.get_template(template)
    return page.render(number=lambda kind: next(numbers[kind]), **values)
