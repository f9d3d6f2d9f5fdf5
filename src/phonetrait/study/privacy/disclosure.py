"""The boundary of a results folder: from its steps' results to what may be shown outside it."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import polars as pl

from phonetrait.core.notes import Note
from phonetrait.core.rarity import CROWD, RareFeatures, common_streams
from phonetrait.core.results import Result, Sharing
from phonetrait.core.work import Tables
from phonetrait.report.notes import spelled_out
from phonetrait.study.stages.results import Extracted, Sample
from phonetrait.study.steps import DATASET, FEATURES, Step


def disclose(held: Mapping[Step[Any], Result]) -> Tables:
    """Return all that may be shown: the shareable tables, less what tells of a few people.

    Without a dataset, nothing says which features are rare, so no table of features is shown.
    """
    people = [r.people for r in held.values() if isinstance(r, Extracted | Sample)]
    if people and people[-1].width and people[-1].height < CROWD:
        return {}
    rare, streams = rare_in(held), _rare_streams(held.get(FEATURES))
    shown = {}
    for result in held.values():
        for name, table in result.tables().items():
            sharing = result.roles()[name].sharing
            if sharing and (rare or not (sharing.features or sharing.classes)):
                shown[sharing.only_as or name] = _disclosed(table, sharing, rare, streams)
    names = [*streams, *(rare.features if rare else ()), *(rare.classes if rare else ())]
    notes = (note for result in held.values() for note in result.notes if note.shareable)
    safe = (note for note in notes if note.topic not in streams and not note_mentions(note, names))
    return shown | {"notes": worded(map(spelled_out, safe)).drop("person")}


def rare_in(held: Mapping[Step[Any], Result]) -> RareFeatures | None:
    """Return what few of the analysed people have, if anyone is analysed."""
    sample = held.get(DATASET)
    return sample.rare if isinstance(sample, Sample) else None


def _disclosed(
    table: pl.DataFrame, sharing: Sharing, rare: RareFeatures | None, streams: Collection[str]
) -> pl.DataFrame:
    if rare:
        table = without_rare_features(table, sharing, rare)
    for columns, names in (
        (sharing.classes, rare.classes if rare else ()),
        (sharing.streams, streams),
    ):
        for column in columns:
            naming = [_mentions(text or "", names) for text in table[column]]
            table = table.filter(~pl.Series(naming, dtype=pl.Boolean))
    if sharing.people:
        table = table.filter(pl.col(sharing.people) >= CROWD)
    return sharing.coarsen(table) if sharing.coarsen else table


def without_rare_features(
    table: pl.DataFrame, sharing: Sharing, rare: RareFeatures
) -> pl.DataFrame:
    """Return a table without the rows of features that fewer than a crowd have."""
    for column in sharing.features:
        table = table.filter(~pl.col(column).is_in(rare.features))
        for target in table["target"].unique() if sharing.of_target else ():
            names = rare.among_those_with(target, table[column])
            table = table.filter((pl.col("target") != target) | ~pl.col(column).is_in(names))
    return table


def _rare_streams(extracted: Result | None) -> list[str]:
    """Name the streams that were read, and in which fewer than a crowd have any event."""
    if not isinstance(extracted, Extracted) or not extracted.row_counts.width:
        return []
    streams = {*extracted.row_counts["stream"], *extracted.coverage["stream"].unique()}
    return list(streams - common_streams(extracted.coverage))


def note_mentions(note: Note, names: Collection[str]) -> bool:
    """Tell whether one of a note's values holds one of the names."""
    lists = (v if isinstance(v, list | tuple) else [v] for v in note.values.values())
    return any(_mentions(item, names) for items in lists for item in items if isinstance(item, str))


def _mentions(text: str, names: Collection[str]) -> bool:
    inside = (re.escape(name) for name in names if name in text)
    return any(re.search(rf"(?<!\w){name}(?!\w)", text) for name in inside)


def worded(notes: Iterable[Note]) -> pl.DataFrame:
    """Return `person, topic, code, note`."""
    rows = dict.fromkeys((note.person, note.topic, note.code, str(note)) for note in notes)
    schema = dict.fromkeys(("person", "topic", "code", "note"), pl.String)
    return pl.DataFrame(list(rows), schema, orient="row")
