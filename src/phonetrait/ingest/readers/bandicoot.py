"""bandicoot's layout: a file of records for each person, and perhaps a file of attributes."""

from collections.abc import Sequence

import polars as pl

from phonetrait.core.covariates import read_covariate
from phonetrait.core.errors import InputError
from phonetrait.core.grouping import grouped
from phonetrait.core.tables.table import fold, shown
from phonetrait.ingest.intake import Intake
from phonetrait.ingest.readers.base import Reader
from phonetrait.ingest.settings import ColumnMap
from phonetrait.ingest.sources.chunks import TEXT_SUFFIXES, Chunk, header, read_chunks
from phonetrait.ingest.sources.files import LogFile

_RECORDS = ("interaction", "direction", "correspondent_id", "datetime")
_ATTRIBUTES = frozenset(("key", "value"))
_KEPT_ATTRIBUTES = ("gender", "age")
_STREAMS = {"call": "calls", "text": "texts", "gps": "locations"}
_COLUMNS: dict[str, tuple[str, ...]] = {
    "contact": ("correspondent_id",),
    "duration": ("call_duration",),
}


def _is_records(columns: frozenset[str]) -> bool:
    return columns >= set(map(fold, _RECORDS))


def _claim(files: Sequence[LogFile]) -> list[LogFile]:
    texts = (file for file in files if file.suffix in TEXT_SUFFIXES)
    folders = grouped(texts, lambda file: file.name.rpartition("/")[0])
    records: list[LogFile] = []
    for siblings in folders.values():
        if any(_is_records(header(file, _RECORDS)) for file in siblings[:3]):
            # An unreadable file among records is a person's, and must not pass in silence.
            headers = (
                (file, header(file, _RECORDS))
                for file in siblings
                if file.suffix == siblings[0].suffix or file.suffix == ".csv"
            )
            records += [file for file, names in headers if not names or _is_records(names)]
    people, taken = {file.stem for file in records}, set(records)
    others = [file for file in files if file.stem in people and file not in taken]
    return records + [file for file in others if header(file) == _ATTRIBUTES]


def _read_records(chunk: Chunk, intake: Intake) -> None:
    column = chunk.require("interaction")
    kinds = chunk.text(column).str.to_lowercase()
    if (unknown := ~kinds.is_in(list(_STREAMS))).any():
        row = unknown.arg_max() or 0
        raise InputError(
            f"{chunk.place(row)}: interaction is {shown(chunk.text(column)[row])}; expected call, "
            "text or gps. Correct or remove the row."
        )
    for kind, stream in _STREAMS.items():
        unrecorded = ("missed",) if stream == "calls" else ()
        form = ColumnMap(columns=_COLUMNS, person_from="file", unrecorded=unrecorded)
        rows = chunk.filter((kinds == kind).fill_null(stream == "calls"))
        if rows.frame.height:
            intake.events(stream, rows, form, aside={"no interaction": pl.col(column).is_null()})


def _read(files: Sequence[LogFile], intake: Intake) -> None:
    for chunk in read_chunks(files, expect=_RECORDS):
        if chunk.find("interaction") or not chunk.find("key"):
            _read_records(chunk, intake)
            continue
        people = chunk.by_file(file.stem for file in chunk.files)
        keys, value = chunk.text(chunk.require("key")), chunk.require("value")
        for key in _KEPT_ATTRIBUTES:
            is_key = (keys == key).fill_null(False)
            rows = chunk.with_columns(**{key: pl.col(value)}).filter(is_key)
            known = read_covariate(rows, key, intake.tables.missing, "logs", is_age=key == "age")
            intake.facts(pl.DataFrame({"person": people.filter(is_key), key: known}))


BANDICOOT = Reader("bandicoot", _claim, _read)
