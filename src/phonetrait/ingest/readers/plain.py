"""The plain format, and any other table that a column map describes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache, partial

from phonetrait.core.errors import InputError
from phonetrait.core.grouping import grouped
from phonetrait.core.stream_declaration import NUMBER, Stream, Streams
from phonetrait.core.tables.ids import ID_NAMES
from phonetrait.core.tables.layout import without_footer
from phonetrait.core.tables.table import fold
from phonetrait.ingest.intake import Intake
from phonetrait.ingest.people.side_tables import PEOPLE_COLUMNS
from phonetrait.ingest.readers.base import Reader
from phonetrait.ingest.settings import ColumnMap
from phonetrait.ingest.sources.chunks import TABLE_SUFFIXES, header, read_chunks
from phonetrait.ingest.sources.files import LogFile
from phonetrait.ingest.spreading import read_spread
from phonetrait.ingest.translate.columns import PERSON_ID, TIME, source_names, table_of

_NO_MAP = ColumnMap()


class _PlainFormat:
    """Files that are named after their streams, and have their columns."""

    def __init__(self, streams: Streams) -> None:
        self._streams = streams
        self._by_name = {name: one for one in streams.values() for name in (one.name, *one.aliases)}
        longest_first = sorted(map(re.escape, self._by_name), key=len, reverse=True)
        self._named = re.compile(rf"({'|'.join(longest_first)})(?![a-z])")
        self._expect = (*ID_NAMES, "time", *(c for one in streams.values() for c in one.columns))

    def claim(self, files: Sequence[LogFile]) -> list[LogFile]:
        return [file for file in files if self._stream(file, alone=len(files) == 1)]

    def read(self, files: Sequence[LogFile], intake: Intake) -> None:
        found = grouped(files, lambda file: self._stream(file, alone=len(files) == 1))
        jobs = []
        for stream in filter(found.__contains__, self._streams.values()):
            form = intake.source.maps.get(stream.name, _NO_MAP)
            read = partial(_read_mapped, stream, _NO_MAP if form.file else form)
            jobs.append((read, found[stream]))
        read_spread(jobs, intake, cut=True)

    def _stream(self, file: LogFile, alone: bool) -> Stream | None:
        """Go by a file's name or its folder's, or by its columns if it is the only one."""
        stem, folder = file.stem.lower(), ["", *file.parts][-2].lower()
        if file.suffix in TABLE_SUFFIXES and stem in self._by_name:
            return self._by_name[stem]
        named = self._named.match(stem) or self._named.fullmatch(folder)
        if not (named or alone):
            return None
        columns = header(file, self._expect, sure=True)
        if named:
            stream = self._by_name[named[1]]
            has = _plain_names(stream, columns)
            is_stream = has >= {"person", "time", *stream.required} and len(has) > 2
            return stream if is_stream else None
        fitting = (
            one
            for one in self._streams.values()
            if one.telling and _plain_names(one, columns) >= {"person", "time", *one.telling}
        )
        return max(fitting, key=lambda stream: stream.precedence, default=None)


@lru_cache(maxsize=256)
def _plain_names(stream: Stream, columns: frozenset[str]) -> set[str]:
    """Name the columns of a stream that a header has, under any of their names."""
    wanted = (source_names(_NO_MAP, column) for column in (PERSON_ID, TIME, *stream.fields))
    return {names[0] for names in wanted if columns.intersection(map(fold, names))}


def plain_reader(streams: Streams) -> Reader:
    """Make the reader of the plain format, for these streams."""
    plain = _PlainFormat(streams)
    return Reader("plain", plain.claim, plain.read)


def _read_mapped(stream: Stream, form: ColumnMap, files: Sequence[LogFile], intake: Intake) -> None:
    numeric = [column for column in stream.fields if column.dtype == NUMBER]
    numeric += [] if form.time_format or intake.source.time_format else [TIME]
    expect = [name for c in (PERSON_ID, TIME, *stream.fields) for name in source_names(form, c)]
    numbers = [name for column in numeric for name in source_names(form, column)]
    saved = form.or_else(intake.source)
    files = [replace(file, saved=saved) for file in files]
    for chunk in read_chunks(files, expect=expect, numbers=numbers):
        intake.events(stream.name, chunk, form, strict=True)


def _called(files: Sequence[LogFile], *stems: str) -> list[LogFile]:
    return [file for file in files if file.suffix in TABLE_SUFFIXES and file.stem.lower() in stems]


def _read_people(files: Sequence[LogFile], intake: Intake) -> None:
    for chunk in read_chunks(_called(files, "people"), expect=PEOPLE_COLUMNS):
        intake.tables.add_people(without_footer(chunk), intake.source, intake.source.prefix)
    for chunk in read_chunks(_called(files, "timezones"), expect=("person", "time", "timezone")):
        intake.tables.add_moves(chunk, intake.source, intake.source.prefix)


PEOPLE_TABLES = Reader("people", lambda files: _called(files, "people", "timezones"), _read_people)
"""Tables about people go with logs of any format."""


def mapped_reader(stream: Stream, form: ColumnMap) -> Reader:
    """Make the reader of the files that a user's column map names."""
    patterns = [pattern.replace("\\", "/").lower().removeprefix("./") for pattern in form.file]

    def is_named(file: LogFile) -> bool:
        name = f"/{file.name.lower()}"
        return any(name.endswith(f"/{each}") or fnmatchcase(name, f"*/{each}") for each in patterns)

    def claim(files: Sequence[LogFile]) -> list[LogFile]:
        if claimed := list(filter(is_named, files)):
            return claimed
        place = table_of(stream.name)
        raise InputError(f'[{place}]: no file in the logs is called "{form.file[0]}".')

    def read(files: Sequence[LogFile], intake: Intake) -> None:
        read_spread([(partial(_read_mapped, stream, form), files)], intake, cut=True)

    return Reader("mapped", claim, read)
