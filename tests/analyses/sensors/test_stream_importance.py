"""Each stream's skills against whole evaluations of tables that hold only those columns."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import phonetrait
from phonetrait.analyses.sensors.run import sensors
from phonetrait.analyses.sensors.settings import SensorSettings
from phonetrait.core.dataset import Dataset
from phonetrait.models.evaluation import evaluate
from phonetrait.models.settings import ModelSettings

MODELS = ModelSettings(folds=4, repeats=1)
STREAMS = ["gps"] * 3 + [" GPS"] + ["calls"] * 60 + ["calls + gps", "gps+calls", None, "watch"]


@pytest.fixture(scope="module")
def dataset():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, len(STREAMS)))
    x[4:, -1] = np.nan
    y = np.column_stack([x[:, :4].sum(axis=1), x[:, 64]]) + rng.normal(size=(60, 2)) / 2
    y[:7, 1] = np.nan
    names = [f"x{column}" for column in range(len(STREAMS))]
    dictionary = pl.DataFrame({"feature": names, "class": "phone", "day_night": False})
    people = tuple(f"p{number}" for number in range(60))
    return Dataset(people, x, dictionary.with_columns(stream=pl.Series(STREAMS)), y, ("E", "A"))


def evaluated(dataset, columns):
    part = replace(dataset, x=dataset.x[:, columns], dictionary=dataset.dictionary[columns])
    return evaluate(part, MODELS, seed=3).performance.filter(model="ridge")["skill"].to_list()


def test_skills_are_those_of_tables_with_only_these_columns(dataset):
    found = sensors(dataset, MODELS.model_copy(update={"repeats": 5}), SensorSettings(), seed=3)
    gps, calls, rest = [0, 1, 2, 3], list(range(4, 64)), [66, 67]
    for stream, alone, without in (("gps", gps, calls + rest), ("calls", calls, gps + rest)):
        rows = found.stream_importance.filter(stream=stream)
        assert rows["target"].to_list() == ["E", "A"]
        assert rows["skill_alone"].to_list() == pytest.approx(evaluated(dataset, alone), abs=1e-6)
        assert rows["skill_without"].to_list() == pytest.approx(
            evaluated(dataset, without), abs=1e-6
        )
        assert rows["skill_all"].to_list() == pytest.approx(evaluated(dataset, list(range(68))))


def test_a_users_dictionary_names_the_streams_and_a_rare_one_is_not_shown(dataset, tmp_path):
    table = pl.DataFrame(dataset.x, list(dataset.dictionary["feature"]), nan_to_null=True)
    options = {"folds": 4, "repeats": 1, "behaviours": False, "checks": False, "quiet": True}
    table = table.with_columns(E=dataset.y[:, 0])
    results = phonetrait.evaluate(table, "E", dictionary=dataset.dictionary, **options)
    assert results.shareable["stream_importance"]["stream"].to_list() == ["calls", "gps"]
    assert "watch" in "".join(results.private_notes["note"])
    assert "watch" not in "".join(results.notes["note"])


def test_without_streams_there_is_no_table_and_with_too_many_a_note(dataset):
    def run(dictionary):
        return sensors(replace(dataset, dictionary=dictionary), MODELS, SensorSettings(), seed=0)

    plain = run(dataset.dictionary.drop("stream"))
    assert (plain.tables(), plain.notes) == ({}, ())
    many = run(dataset.dictionary.with_columns(stream="feature"))
    assert (many.tables(), many.notes[0].code) == ({}, "too_many_streams")


def test_the_demo_compares_its_sensors(demo_out):
    skills = pl.read_csv(demo_out / "stream_importance.csv")
    assert {"calls", "apps", "screen", "locations"} <= set(skills["stream"])
    assert "everything without it" in (demo_out / "report.html").read_text()
    assert "To compare sensors" in (demo_out / "methods.txt").read_text()
    assert (demo_out / "figures" / "sensors.svg").exists()
