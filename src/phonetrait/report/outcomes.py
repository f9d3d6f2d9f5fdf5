"""The wording of a report that has no Big Five trait. Sections are written once, of traits."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

import polars as pl
import polars.selectors as cs

from phonetrait.report.blocks import Block, Figure, Items, Link, ReportTable, Sentences, Text
from phonetrait.report.findings import Findings
from phonetrait.report.references import REFERENCES

Worded = TypeVar("Worded", bound=Block | str)

_TRAIT = r"\b(?:(?P<article>[Aa]) )?(?P<initial>[Tt])rait(?P<plural>s?)\b"
_CREDIT = r" ?After (?:Figure|Table) \S+ of \S+ et al\. \(\d{4}\)\."
_OUR_WORDS = ("note", "finding", "kind", "topic", "step", "reason")
"""The columns of the findings that hold no name of the user's own."""


def wording(findings: Findings) -> Callable[[Worded], Worded]:
    """Return what rewords a block or a text: traits become outcomes, and others' words stay."""
    if findings.big_five:
        return lambda block: block
    names = sorted({*_users_names(findings), *REFERENCES}, key=len, reverse=True)
    pattern = re.compile("|".join([*map(re.escape, names), _TRAIT, f"(?P<credit>{_CREDIT})"]))

    def swap(match: re.Match[str]) -> str:
        if not match["initial"]:
            return "" if match["credit"] else match[0]
        noun = ("Outcome" if match["initial"] == "T" else "outcome") + match["plural"]
        return f"{match['article']}n {noun}" if match["article"] else noun

    reworded = cache(lambda text: pattern.sub(swap, text))
    return lambda block: _through(block, reworded)


def _users_names(findings: Findings) -> set[str]:
    columns = (
        c for table in findings.tables for c in table.select(cs.string().exclude(_OUR_WORDS))
    )
    texts = pl.concat([pl.Series([], dtype=pl.String), *columns])
    return set(texts.filter(texts.str.contains(r"\b[Tt]raits?\b")))


def _through(part: Any, reworded: Callable[[str], str]) -> Any:
    """Reword every text in a block, but not the names of its files and anchors."""
    match part:
        case str():
            return reworded(part)
        case list() | tuple():
            return type(part)(_through(inner, reworded) for inner in part)
        case Text() | Link():
            return replace(part, text=reworded(part.text))
        case Items() | Sentences():
            return replace(part, items=_through(part.items, reworded))
        case Figure():
            return replace(part, title=reworded(part.title), note=reworded(part.note))
        case ReportTable():
            columns = [replace(column, header=reworded(column.header)) for column in part.columns]
            fields = ("title", "note", "rows", "groups")
            texts = {name: _through(getattr(part, name), reworded) for name in fields}
            return replace(part, columns=columns, **texts)
    return part
