import shutil
import sys
from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import phonetrait
from phonetrait.analyses.prediction import estimates as prediction
from phonetrait.analyses.prediction.extrapolation import out_of_range
from phonetrait.study.store import cache
from tests.study.support import QUICK, READING, edit

pytestmark = pytest.mark.usefixtures("svg_only")


@pytest.fixture
def evaluated(table, tmp_path):
    phonetrait.evaluate(table(500), "E,A", tmp_path / "out", checks=False, **QUICK)
    return tmp_path / "out"


def test_intervals_cover_new_people_as_often_as_they_say(evaluated, table):
    new = table(3000, seed=1)
    results = phonetrait.predict(evaluated, new, traits=new.select("person", "E", "A"), quiet=True)
    pairs = results.estimates.filter(target="E").join(new, "person")
    covered = pairs.select(pl.col("E").is_between("low", "high").mean()).item()
    assert covered == pytest.approx(0.9, abs=0.03)
    row, undetected = results.validation.to_dicts()
    assert (row["target"], row["n"]) == ("E", 3000)
    assert (undetected["target"], undetected["n"], undetected["detected"]) == ("A", 3000, False)
    assert undetected["r_low"] < 0 < undetected["r_high"]
    assert row["coverage"] == pytest.approx(covered)
    assert row["r"] == pytest.approx(np.corrcoef(pairs["E"], pairs["estimate"])[0, 1])
    # Two of three units of variance are signal.
    assert row["r"] == pytest.approx(np.sqrt(2 / 3), abs=0.04)


def test_estimates_are_withheld_with_a_reason(evaluated, table):
    new = table(3, seed=1).with_columns(
        pl.when(pl.int_range(3) > 0).then(pl.col(f"x{column}")) for column in range(6)
    )
    estimates = phonetrait.predict(evaluated, new, quiet=True).estimates
    assert set(estimates.filter(target="A")["note"]) == {prediction.NOT_DETECTED}
    assert estimates.filter(target="A")["estimate"].count() == 0
    assert estimates.filter(target="E")["note"].to_list() == [prediction.TOO_LITTLE, None, None]
    assert estimates.filter(target="E")["estimate"].is_null().to_list() == [True, False, False]


def test_an_estimate_ignores_column_order_and_the_other_new_people(evaluated, table):
    new = table(30, seed=1)
    together = phonetrait.predict(evaluated, new, quiet=True).estimates
    alone = phonetrait.predict(evaluated, new.head(1).select(reversed(new.columns)), quiet=True)
    assert_frame_equal(alone.estimates, together.filter(person=new["person"][0]))


def test_training_people_do_not_count_as_validation(evaluated, table):
    mixed = pl.concat([table(500).head(50), table(20, seed=1)])
    results = phonetrait.predict(evaluated, mixed, traits=mixed.select("person", "E"), quiet=True)
    assert results.validation["n"].to_list() == [20]
    assert results.estimates.filter(note=prediction.SEEN).height == 50


def test_a_missing_predictor_is_named(evaluated, table):
    with pytest.raises(phonetrait.InputError, match="x3"):
        phonetrait.predict(evaluated, table(5, seed=1).drop("x3"), quiet=True)


@pytest.fixture
def revealing(study):
    # A trait that follows calling closely, so that even forty people reveal it.
    features = pl.read_csv(study.parent / "results" / "features.csv", infer_schema=False)
    calls = features["call_count__total"].cast(pl.Float64).rank()
    noise = np.random.default_rng(0).normal(0, 3, features.height)
    features.select("person", E=calls + noise).write_csv(study.parent / "scores.csv")
    edit(
        study,
        'file = "questionnaire.csv"\ninstrument = "bfi44"',
        'file = "scores.csv"\nscores = "E"',
    )


@pytest.mark.usefixtures("revealing")
def test_logs_get_the_studys_features_and_apps(study, tmp_path):
    trained = phonetrait.run(study, quiet=True)
    phonetrait.simulate(tmp_path / "new", people=6, days=9, intensity=0.1, seed=5, quiet=True)

    from_logs = phonetrait.predict(study, tmp_path / "new" / "logs", tmp_path / "out", quiet=True)
    assert from_logs.features.columns == trained.features.columns
    assert from_logs.estimates["estimate"].count() >= 5
    from_table = phonetrait.predict(study, tmp_path / "out" / "features.csv", quiet=True)
    assert_frame_equal(
        from_table.estimates.drop_nulls("low"), from_logs.estimates.drop_nulls("low")
    )

    short = tmp_path / "short"
    phonetrait.simulate(short, people=2, days=3, intensity=0.1, seed=6, quiet=True)
    refused = phonetrait.predict(study, short / "logs", quiet=True).estimates
    assert set(refused["note"]) == {"fewer than 7 observed days"}


def test_any_target_can_be_validated(table, tmp_path):
    old, new = (table(seed=seed).rename({"E": "loneliness"}) for seed in (0, 1))
    phonetrait.evaluate(old, "loneliness", tmp_path / "out", checks=False, **QUICK)
    results = phonetrait.predict(tmp_path / "out", new, traits=new, quiet=True)
    assert results.validation.select("target", "n").rows() == [("loneliness", 120)]


@pytest.mark.usefixtures("revealing")
def test_the_study_decides_which_inclusion_rules_apply(study, tmp_path):
    edit(study, "[models]", '[inclusion]\nrequire = ["calls"]\nonly_recorded = true\n[models]')
    phonetrait.run(study, quiet=True)
    new = shutil.copytree(study.parent / "logs", tmp_path / "new")
    (new / "calls.csv").unlink()
    notes = set(phonetrait.predict(study, new, quiet=True).estimates["note"])
    assert "no calls logged" in notes


@pytest.mark.usefixtures("revealing")
def test_an_update_that_keeps_the_definitions_needs_no_old_logs(study, tmp_path, monkeypatch):
    phonetrait.run(study, quiet=True)
    new = (study.parent / "logs").rename(tmp_path / "new")
    before = phonetrait.predict(study, new, quiet=True).estimates
    versions = cache.library_versions() | {"scikit-learn": "1.99.1"}
    monkeypatch.setattr(cache, "revision_of_layers", lambda _: "newer")
    monkeypatch.setattr(cache, "library_versions", lambda: versions)
    assert before["estimate"].count() > 30
    assert_frame_equal(phonetrait.predict(study, new, quiet=True).estimates, before)


def test_features_of_other_definitions_are_not_mixed(study, tmp_path, monkeypatch):
    for module in (cache, sys.modules[phonetrait.predict.__module__]):
        monkeypatch.setattr(module, "DEFINITIONS", 1000)
    with pytest.raises(phonetrait.InputError, match="Run the study again"):
        phonetrait.predict(study, study.parent / "logs", quiet=True)
    phonetrait.extract(study, tmp_path / "new", quiet=True)
    with pytest.raises(phonetrait.InputError, match="another version of phonetrait"):
        phonetrait.predict(study, tmp_path / "new" / "features.csv", quiet=True)


@pytest.mark.parametrize(("columns", "people"), [("^x.$", 20), ("x1", 20), ("^x.$", 1)])
def test_features_in_other_units_get_no_estimate(evaluated, table, columns, people):
    new = table(people, seed=1).with_columns(pl.col(columns) * 60)
    estimates = phonetrait.predict(evaluated, new, quiet=True).estimates.filter(target="E")
    assert estimates["estimate"].count() == 0
    assert estimates["note"].str.contains(r"such as x\d: check their units").all()
    insisted = phonetrait.predict(evaluated, new, check_range=False, quiet=True).estimates
    assert insisted["estimate"].count() == people


def test_smaller_units_show_among_heavy_tails_and_honest_people_pass():
    rng, withheld = np.random.default_rng(0), 0
    for _ in range(200):
        study, new = (rng.lognormal(0, 1.5, (people, 20)) for people in (100, 20))
        withheld += bool(out_of_range(study, new))
        assert len(out_of_range(study, new / 60)) == 20
    assert withheld <= 2


def test_predict_never_deletes_the_features_that_it_is_given(study, tmp_path):
    for make in (phonetrait.extract, partial(phonetrait.predict, study)):
        out = tmp_path / "out"
        shutil.rmtree(out, ignore_errors=True)
        options = {"include": "call_count__total"} if make is phonetrait.extract else {}
        make(study.parent / "logs", out, quiet=True, **options)
        with pytest.raises(phonetrait.InputError, match="another --out"):
            phonetrait.predict(study, out / "features.csv", out, quiet=True)
        assert (out / "features.csv").exists()


def test_features_with_another_night_are_refused(study, tmp_path):
    options = {"include": "call_count__*", "night_start": "20:00", "quiet": True}
    phonetrait.extract(study.parent / "logs", tmp_path / "new", **options)
    with pytest.raises(phonetrait.InputError, match=r"another features\.night_start than"):
        phonetrait.predict(study, tmp_path / "new" / "features.csv", quiet=True)


def test_a_new_table_is_read_as_she_says_it_was_saved(evaluated, table, tmp_path):
    new = table(2, seed=1).with_columns(person=pl.Series(["Аня", "Юля"]))
    (tmp_path / "new.csv").write_bytes(new.write_csv().encode("cp1251"))
    results = phonetrait.predict(evaluated, tmp_path / "new.csv", encoding="cp1251", quiet=True)
    assert set(results.estimates["person"]) == {"Аня", "Юля"}


@pytest.mark.usefixtures("revealing")
def test_measures_that_read_a_changed_file_are_not_mixed(study):
    weight = study.parent / "weight.txt"
    weight.write_text("2")
    (study.parent / "mine.py").write_text(READING.replace("PATH", repr(str(weight))))
    edit(study, 'include = ["', 'modules = ["mine.py"]\ninclude = ["weighted*", "')
    phonetrait.run(study, quiet=True)
    assert phonetrait.predict(study, study.parent / "logs", quiet=True).estimates["low"].count()
    weight.write_text("3")
    with pytest.raises(phonetrait.InputError, match="now give other values"):
        phonetrait.predict(study, study.parent / "logs", quiet=True)


def test_a_code_for_missing_is_never_read_as_a_value(table, tmp_path):
    def first_is(value, people, column="x0"):
        return people.with_columns(pl.col(column).shift(fill_value=value))

    def predict(new, **options):
        return phonetrait.predict(tmp_path / "out", new, quiet=True, **options)

    study, new = first_is(-99, table()), table(10, seed=1)
    phonetrait.evaluate(study, "E", tmp_path / "out", missing=-99, checks=False, **QUICK)
    blank = predict(first_is(None, new)).estimates
    assert blank["estimate"].count() == 10
    assert_frame_equal(predict(first_is(-99, new)).estimates, blank)
    assert_frame_equal(predict(first_is(-77, new), missing=-77).estimates, blank)
    unnamed = predict(first_is(-77, new)).estimates
    assert unnamed["estimate"].is_null().to_list() == [True] + [False] * 9
    assert "such as x0" in unnamed["note"][0]
    scores = first_is(-99, new.select("person", "E"), "E")
    assert predict(new, traits=scores).validation["n"].to_list() == [9]
