"""The stability step against logs that were cut by hand, and through a study's life."""

from datetime import date, timedelta

import polars as pl
import pytest
from scipy.stats import spearmanr

import phonetrait
from phonetrait.study.stages import stability as stage
from tests.study.support import csv_files, watch_steps

pytestmark = pytest.mark.usefixtures("svg_only")

FEATURES = {"include": ["unlock_count__*", "distance__*"]}
DAY = pl.from_epoch(pl.col("time").cast(pl.Int64), "ms").dt.convert_time_zone("Europe/Berlin")
DAY = DAY.dt.date()


def cut_by_hand(logs, folder, days):
    """Write an export of each `person` from `start` to `end` alone; return its folder."""
    folder.mkdir()
    days.with_columns(timezone=pl.lit("Europe/Berlin")).write_csv(folder / "people.csv")
    for file in set(logs.iterdir()) - {logs / "people.csv"}:
        rows = pl.read_csv(file, infer_schema=False)
        kept = rows.join(days, "person").filter(DAY.is_between("start", "end"))
        kept.select(rows.columns).write_csv(folder / file.name)
    return folder


def run(study, logs, *, stability):
    return phonetrait.Study(
        logs={"path": logs},
        traits={"file": study.parent / "questionnaire.csv", "instrument": "bfi44"},
        features=FEATURES,
        inclusion={"min_days": 1},
        models={"folds": 4, "repeats": 1},
        stability={"enabled": stability},
        **{step: {"enabled": False} for step in ("behaviours", "explain", "checks", "sensors")},
    ).run(quiet=True)


def rho(one, other, column):
    both = one["person", column].join(other["person", column], "person").drop_nulls()
    return pytest.approx(spearmanr(both[column], both[f"{column}_right"])[0])


def test_results_equal_those_of_exports_cut_by_hand(study, tmp_path):
    logs, day = study.parent / "logs", pl.col("day")
    found = run(study, logs, stability=True)
    days = found.coverage.join(found.people.filter("included"), "person")["person", "day"].unique()
    days = days.with_columns(place=day.rank().over("person"), days=pl.len().over("person"))

    def export(name, rows):
        ends = days.filter(rows).group_by("person").agg(start=day.min(), end=day.max())
        return cut_by_hand(logs, tmp_path / name, ends)

    first = export("first", day < day.min().over("person") + timedelta(3))
    short = run(study, first, stability=False)
    assert found.days_curve.filter(target="E")["days"].to_list() == [3, 7, 9]
    for point, other in ((3, short), (9, found)):
        expected = other.performance.filter(model="ridge")["skill"].to_list()
        assert found.days_curve.filter(days=point)["skill"].to_list() == pytest.approx(expected)

    early = 2 * pl.col("place") <= pl.col("days") + 1
    halves = [
        phonetrait.extract(export(name, rows), **FEATURES, quiet=True).features
        for name, rows in (("early", early), ("late", ~early))
    ]
    for feature in ("distance__total", "unlock_count__daily_sd", "unlock_count__acf4"):
        assert found.feature_reliability.filter(feature=feature)["halves"][0] == rho(
            *halves, feature
        )

    unlocks = pl.read_csv(logs / "screen.csv").filter(state="unlock").unique()
    unlocks = unlocks.with_columns(day=DAY).join(days, ["person", "day"])
    odd, even = (unlocks.filter(pl.col("place") % 2 == n).group_by("person").len() for n in (1, 0))
    row = found.feature_reliability.filter(feature="unlock_count__total")
    assert (row["n"][0], row["odd_even"][0]) == (odd.height, rho(odd, even, "len"))


def test_it_resumes_changes_nothing_else_and_goes_with_a_withdrawal(study, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    out = study.parent / "results"
    before = csv_files(out)
    study.write_text(study.read_text() + "\n[stability]\nenabled = true\n")
    with monkeypatch.context() as patch:
        patch.setattr(stage, "stability", interrupt)
        with pytest.raises(KeyboardInterrupt):
            phonetrait.run(study, quiet=True)
    monkeypatch.setattr(stage, "compute_parts", None)
    computed = watch_steps(monkeypatch)
    results = phonetrait.run(study, quiet=True)
    assert computed == ["stability", "report"]
    after = csv_files(out)
    assert set(after) - set(before) == {"feature_reliability.csv", "days_curve.csv"}
    assert all(after[name] == content for name, content in before.items())
    common = results.shareable["common_features"]["feature"]
    assert results.feature_reliability["feature"].equals(common)
    assert len(common) < results.dictionary.height
    page = results.report.read_text()
    assert all(text in page for text in ("Skill by days logged", "Reliability (halves)"))
    assert "first 3 and 7 calendar days" in (out / "methods.txt").read_text()

    phonetrait.forget("p0003", study)
    left = {path.stem for path in out.rglob("*")}
    assert not left & {"stability", "days_curve", "feature_reliability"}


def test_logs_of_one_day_get_notes(study, tmp_path):
    logs, day = study.parent / "logs", date(2024, 3, 5)
    days = pl.read_csv(logs / "people.csv").select("person", start=day, end=day)
    results = run(study, cut_by_hand(logs, tmp_path / "day", days), stability=True)
    assert not {"feature_reliability", "days_curve"} & set(results)
    notes = results.shareable["notes"].filter(topic="stability")
    assert notes["code"].to_list() == ["no_reliability", "no_days_curve"]
