"""Simulated songs, and listening to them."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phonetrait.core.dataset import Floats
from phonetrait.core.seeds import rng_for
from phonetrait.synthetic.routine import Routine, long_tail

SONGS = 3000


def song_library() -> pl.DataFrame:
    """Make up songs in order of popularity, with attributes on Spotify's scales."""
    rng = rng_for(0, "songs")
    album = rng.integers(SONGS // 6, size=SONGS)
    calm = rng.standard_normal(SONGS)

    def share(centre: float, slope: float) -> Floats:
        return np.asarray(1 / (1 + np.exp(-rng.normal(centre + slope * calm, 0.8)))).round(3)

    def chance(of_one: float) -> NDArray[np.int64]:
        return (rng.random(SONGS) < of_one).astype(np.int64)

    return pl.DataFrame(
        {
            "track": [f"Song {number}" for number in range(SONGS)],
            "artist": [f"Artist {number // 2}" for number in album],
            "album": [f"Album {number}" for number in album],
            "duration": rng.integers(140, 320, SONGS),
            "danceability": share(0.4, -0.2),
            "energy": share(0.6, -0.8),
            "loudness": np.round(-rng.lognormal(1.9 + 0.25 * calm, 0.25), 1),
            "speechiness": share(-2.6, -0.1),
            "acousticness": share(-1.2, 1.3),
            "instrumentalness": share(-3, 0.9),
            "liveness": share(-1.6, 0),
            "valence": share(0, -0.3),
            "tempo": np.round(np.clip(rng.normal(120 - 6 * calm, 25), 50, 210), 1),
            "popularity": np.linspace(95, 10, SONGS).astype(np.int64),
            "key": rng.integers(12, size=SONGS),
            "mode": chance(0.62),
            "explicit": chance(0.15),
        }
    )


def music(routine: Routine, library: pl.DataFrame) -> pl.DataFrame:
    """Play runs of songs from a personal collection, skipping some."""
    person, rng = routine.person, routine.person.rng("music")
    liking = long_tail(SONGS, 0.6) * np.exp(
        2.0 * person.habits["acoustic_music"] * library["acousticness"].to_numpy()
        + 2.5 * person.habits["cheerful_music"] * library["valence"].to_numpy()
    )
    size = min(5 + int(person.scale("song_variety", 90, 0.8)), SONGS // 2)
    collection = rng.choice(SONGS, size, replace=False, p=liking / liking.sum())

    starts = routine.while_awake(rng, rng.lognormal(0.4, 0.6))
    run = np.repeat(np.arange(len(starts)), rng.geometric(1 / 7, len(starts)))
    songs = library[rng.choice(collection, len(run), p=long_tail(size, 0.7))]
    heard = np.where(rng.random(len(run)) < 0.2, rng.uniform(0.05, 0.6, len(run)), 1)
    seconds = (songs["duration"].to_numpy() * heard).astype(np.int64)
    before = np.cumsum(seconds) - seconds
    # A run that would begin during another waits for its end.
    times = before + np.maximum.accumulate(starts[run] - before[np.searchsorted(run, run)])
    return pl.DataFrame({"time": times}).hstack(songs.with_columns(pl.Series("duration", seconds)))
