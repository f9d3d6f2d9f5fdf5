"""Music: how much, how varied, what it sounds like, and the five most played songs."""

import polars as pl

from phonetrait.features.declaration import MUSIC, Grid, Measure, Split, derived, measure
from phonetrait.features.summaries import (
    DAILY,
    DAILY_DISTINCT_MAX,
    DAILY_MEAN,
    DISTINCT,
    KURTOSIS,
    MAX,
    MEAN,
    MIN,
    RANGE,
    RATE,
    SD,
    SHARE,
    SKEW,
    TOTAL,
    VARIETY,
)
from phonetrait.features.windows import WEEK_PARTS

SCALES = {
    **dict.fromkeys(("danceability", "energy", "speechiness", "acousticness"), "0 to 1"),
    **dict.fromkeys(("instrumentalness", "liveness", "valence"), "0 to 1"),
    "loudness": "dB",
    "tempo": "beats/min",
    "popularity": "0 to 100",
}
PITCHES = "C C_sharp D D_sharp E F F_sharp G G_sharp A A_sharp B".split()  # noqa: SIM905
KEY = Split("pitch", {pitch: pitch.replace("_", " ") for pitch in PITCHES})
FAVOURITE = Split("favourite", {f"fav{rank}": f"favourite song {rank}" for rank in range(1, 6)})
DESCRIBED = Split(
    "described", {"described": "with audio attributes", "undescribed": "without audio attributes"}
)


@derived("music")
def plays(music: pl.DataFrame) -> pl.DataFrame:
    """Plays, with their `song` (artist and track) and its rank as a `favourite`, fav1 to fav5."""
    described = pl.any_horizontal(pl.col(*SCALES).is_not_null())
    music = music.with_columns(
        song=pl.struct("artist", "track").hash(),
        described=pl.when(described).then(pl.lit("described")).otherwise(pl.lit("undescribed")),
    )
    favourites = (
        music.group_by("person", "song")
        .agg(pl.len(), pl.col("time").min(), pl.col("artist", "track").first())
        .sort("len", "time", "artist", "track", descending=[True, False, False, False])
        .select("person", "song", favourite=pl.int_range(1, pl.len() + 1).over("person"))
        .filter(pl.col("favourite") <= 5)
        .with_columns(favourite=pl.format("fav{}", "favourite"))
    )
    return music.join(favourites, ["person", "song"], "left", maintain_order="left")


@measure(
    MUSIC,
    windows=WEEK_PARTS,
    summaries=(TOTAL, *DAILY),
    also=[Grid((DAILY_MEAN, SHARE), by=FAVOURITE), Grid((TOTAL,), by=DESCRIBED)],
)
def music_plays(plays: pl.DataFrame) -> pl.DataFrame:
    """Songs played.

    Favourites are ranked by plays; of two with as many, the one played first.
    """
    return plays


@measure(
    MUSIC,
    unit="s",
    spans=True,
    windows=WEEK_PARTS,
    summaries=DAILY,
    also=[Grid((DAILY_MEAN,), by=FAVOURITE)],
    needs="duration",
)
def music_time(plays: pl.DataFrame) -> pl.DataFrame:
    """Time listening to music."""
    return plays.with_columns(value="duration")


@measure(
    MUSIC,
    key="song",
    summaries=(*VARIETY, DAILY_DISTINCT_MAX),
    also=[Grid((DISTINCT,), by=DESCRIBED)],
)
def music_songs(plays: pl.DataFrame) -> pl.DataFrame:
    """Songs heard."""
    return plays


@measure(MUSIC, key="artist", summaries=VARIETY, needs="artist")
def music_artists(music: pl.DataFrame) -> pl.DataFrame:
    """Artists heard."""
    return music


@measure(MUSIC, key="album", summaries=VARIETY, needs="album")
def music_albums(music: pl.DataFrame) -> pl.DataFrame:
    """Albums heard.

    Albums of the same title by different artists are different.
    """
    return music.drop_nulls("album").with_columns(album=pl.struct("artist", "album").hash())


@measure(MUSIC, by=KEY, overall=False, windows=WEEK_PARTS, summaries=(SHARE,), needs="key")
def music_key(music: pl.DataFrame) -> pl.DataFrame:
    """Plays in a musical key, among those whose key is known."""
    known = music.filter(pl.col("key").is_between(0, 11))
    return known.with_columns(pitch=pl.Series(PITCHES).gather(known["key"].cast(pl.Int64)))


@measure(MUSIC, unit="share", windows=WEEK_PARTS, summaries=(RATE,), needs="mode")
def music_major(music: pl.DataFrame) -> pl.DataFrame:
    """Plays in a major key."""
    return music.with_columns(value="mode")


@measure(MUSIC, unit="share", windows=WEEK_PARTS, summaries=(RATE,), needs="explicit")
def music_explicit(music: pl.DataFrame) -> pl.DataFrame:
    """Plays with explicit lyrics."""
    return music.with_columns(value="explicit")


def _attribute(attribute: str, unit: str) -> Measure:
    return measure(
        MUSIC,
        name=f"music_{attribute}",
        description=f"{attribute.capitalize()} of the songs played.",
        unit=unit,
        summaries=(MEAN, SD, SKEW, KURTOSIS, MIN, MAX, RANGE),
        also=[Grid((MEAN, SD), WEEK_PARTS), Grid((MEAN,), by=FAVOURITE)],
        needs=attribute,
    )(lambda plays: plays.with_columns(value=attribute))


ATTRIBUTES = [_attribute(attribute, unit) for attribute, unit in SCALES.items()]
