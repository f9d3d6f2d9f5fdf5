"""Spotify's streaming history, short or extended, with one folder or zip for each person."""

import json
import re
from collections.abc import Sequence

import polars as pl

from phonetrait.core.errors import InputError
from phonetrait.core.streams import AUDIO_ATTRIBUTES
from phonetrait.core.tables.numbers import to_numbers
from phonetrait.core.tables.table import numbered
from phonetrait.core.tables.text import MEGABYTE
from phonetrait.core.units import DAY
from phonetrait.ingest.intake import Intake
from phonetrait.ingest.readers.base import Reader
from phonetrait.ingest.settings import ColumnMap
from phonetrait.ingest.sources.chunks import Chunk, header, read_chunks
from phonetrait.ingest.sources.files import LogFile
from phonetrait.ingest.translate.times import EARLIEST, parse_times, unit_by_size

LARGEST_HISTORY = 64 * MEGABYTE
"""Spotify cuts a history into files of about 12 MB."""

_HISTORY = re.compile(
    r"(StreamingHistory(?:_music_)?\d+|(?:Streaming_History_Audio|endsong)(?:[_-]\d+)*).*\.(?i:json)"
)
"""The group is the name that Spotify gave."""

_SPOTIFYS_FOLDERS = re.compile(r"MyData|my_spotify_data.*|Spotify (Account Data|Extended .*)")
_FIELDS = {
    "endTime": "ts",
    "msPlayed": "ms_played",
    "trackName": "master_metadata_track_name",
    "artistName": "master_metadata_album_artist_name",
    "albumName": "master_metadata_album_album_name",
    "offline": "offline",
    "offline_timestamp": "offline_timestamp",
}
"""Each field of the short history, and its name in the extended one."""

_FORM = ColumnMap(
    columns={
        "duration": ("msPlayed",),
        "track": ("trackName",),
        "artist": ("artistName",),
        "album": ("albumName",),
    },
    time_unit="ms",
    duration_unit="ms",
)


def _is_history(file: LogFile) -> bool:
    return _HISTORY.fullmatch(file.parts[-1]) is not None


def _claim(files: Sequence[LogFile]) -> list[LogFile]:
    histories = list(filter(_is_history, files))
    if not histories:
        return []
    tables = [file for file in files if re.search("audio|feature", file.stem, re.IGNORECASE)]
    return histories + [file for file in tables if header(file) >= {"energy", "valence"}][:1]


def _named_folders(file: LogFile, above: Sequence[str] = ()) -> list[str]:
    """Return the folders and zips around a file that Spotify did not name."""
    folders = [name.removesuffix(".zip") for name in (*above, *file.parts[:-1])]
    return [name for name in folders if name != file.name and not _SPOTIFYS_FOLDERS.fullmatch(name)]


def _refuse_pooled(histories: Sequence[LogFile]) -> None:
    """Downloads that lie side by side under no one's name would become a single listener."""
    seen: dict[tuple[str, ...], LogFile] = {}
    for file in histories:
        folders = _named_folders(file)
        given = _HISTORY.sub(r"\1", file.parts[-1])
        # Within a named folder, several downloads are one person's; files renamed apart are not.
        place = file.parts[:-1] if folders else []
        if (earlier := seen.setdefault((*place, given), file)) is not file:
            raise InputError(
                f"{earlier.name} and {file.name} are from two downloads, and no folder says whose "
                "each is. Put each download in a folder of its own, inside one named after the "
                "person."
            )


def _plays(file: LogFile) -> Chunk:
    content = bytearray()
    with file.open() as stream:
        while block := stream.read(MEGABYTE):
            content += block
            if len(content) > LARGEST_HISTORY:
                raise InputError(
                    f"{file.name} is larger than {LARGEST_HISTORY // MEGABYTE} MB, the limit for "
                    "one file of a history. Use the files as Spotify sent them."
                )
    try:
        plays = json.loads(content)
        columns = {
            name: [_text(play.get(name, play.get(extended))) for play in plays]
            for name, extended in _FIELDS.items()
        }
        frame = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    except (ValueError, RecursionError, TypeError, AttributeError) as error:
        place = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(
            f"{file.name}{place}: this is no complete JSON list of plays. Use the file as Spotify "
            "sent it."
        ) from None
    return Chunk(file.name, frame, numbered(1, frame.height), "play", files=(file,))


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _offline_starts(plays: Chunk, ends: pl.Series) -> pl.Series:
    """An offline play is stamped when it is uploaded. Its own start is in s or ms, or 0 or 1."""
    stamp = pl.col("offline_timestamp").cast(pl.Float64, strict=False)
    start = stamp * unit_by_size(stamp)
    is_offline = pl.col("offline").str.to_lowercase() == "true"
    known = pl.when(is_offline, start >= EARLIEST, start <= ends + DAY).then(start)
    return plays.frame.select(known).to_series()


def _is_short(file: LogFile) -> bool:
    return file.stem.startswith("StreamingHistory")


def _read(files: Sequence[LogFile], intake: Intake) -> None:
    tables = [file for file in files if not _is_history(file)]
    for chunk in read_chunks(tables, expect=AUDIO_ATTRIBUTES):
        intake.tables.add_audio(chunk)
    # The short history repeats the extended one to the minute, so its plays are no exact copies.
    extended_until: dict[str, int] = {}
    histories = sorted(filter(_is_history, files), key=_is_short)
    _refuse_pooled(histories)
    for file in histories:
        plays, person = _plays(file), _named_folders(file, intake.source.path.parts)[-1]
        played = to_numbers(plays, "msPlayed")
        # Spotify stamps the end of a play, in UTC.
        ends = parse_times(plays, "endTime", ColumnMap(utc=True), "auto")["time"]
        aside: dict[str, pl.Expr | pl.Series] = {
            "no song (a podcast or the like)": pl.col("trackName").is_null(),
            "not played": played == 0,
        }
        if not _is_short(file):
            extended_until[person] = max([extended_until.get(person, 0), *ends.drop_nulls()])
        elif person in extended_until:
            aside["also in the extended history"] = ends <= extended_until[person]
        starts = plays.with_columns(
            time=_offline_starts(plays, ends).fill_null(ends - played.fill_null(0))
        )
        intake.events("music", starts, _FORM, person=plays.by_file([person]), aside=aside)


SPOTIFY = Reader("spotify", _claim, _read)
