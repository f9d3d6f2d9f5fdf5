import shutil

import numpy as np
import polars as pl
import pytest

import phonetrait

QUICK_STUDY = """\
title = "A small simulated study"
simulated = true

[logs]
path = "logs"

[traits]
file = "questionnaire.csv"
instrument = "bfi44"

[features]
include = ["call_count__*", "text_count__*", "unlock_count__*", "distance__total", "*app.*"]
max_apps = 5

[models]
folds = 4
repeats = 2
permutations = 199

[explain]
enabled = false

[sensors]
enabled = false

[checks]
enabled = false
"""


@pytest.fixture(scope="session")
def _finished(made_once):
    def fill(folder):
        phonetrait.simulate(folder, people=40, days=9, intensity=0.1, quiet=True)
        (folder / "study.toml").write_text(QUICK_STUDY)
        phonetrait.run(folder / "study.toml", quiet=True)

    return made_once("small-study", fill)


@pytest.fixture
def study(_finished, tmp_path):
    """The study file of a finished small study, in a copy that the test may change."""
    folder = shutil.copytree(_finished, tmp_path / "study")
    # This records the copy's own paths, and finds nothing to compute.
    phonetrait.run(folder / "study.toml", quiet=True)
    return folder / "study.toml"


@pytest.fixture
def table():
    """Simulated people in whom `x0` and `x1` tell of `E`, and nothing tells of `A`."""

    def make(people=120, seed=0):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(people, 8))
        return pl.DataFrame(
            {"person": [f"s{seed}-{n:04}" for n in range(people)]}
            | {f"x{column}": x[:, column] for column in range(8)}
            | {"E": 3 + x[:, 0] + x[:, 1] + rng.normal(size=people), "A": rng.normal(size=people)}
        )

    return make
