import os
import shutil
import sqlite3
import sys
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import phonetrait
from phonetrait.core.work import SERIAL
from phonetrait.study.privacy.withdrawals import list_in, read_forgotten
from phonetrait.study.steps import MODELS
from phonetrait.study.store import cache
from phonetrait.study.store.cache import Cache
from phonetrait.study.store.folder import existing_folder
from phonetrait.study.store.tasks import RememberingRunner
from tests.study.support import MODULE, QUICK, READING, csv_files, edit, watch_steps

pytestmark = pytest.mark.usefixtures("svg_only")


def states(where):
    return {step: (state, why) for step, state, why in phonetrait.status(where).rows()}


def test_a_finished_study_computes_and_rewrites_nothing(study, monkeypatch):
    results = study.parent / "results"
    times = {path: path.stat().st_mtime_ns for path in results.glob("*.*") if path.is_file()}
    computed = watch_steps(monkeypatch)
    for path in study.parent.glob("logs/*"):
        os.utime(path)
    phonetrait.run(study, quiet=True)
    assert computed == []
    assert times == {path: path.stat().st_mtime_ns for path in times}
    assert {state for state, _ in states(study).values()} == {"done"}


def test_the_answer_is_reported_before_the_interpretation(study, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    edit(study, "[explain]\nenabled = false", "[explain]\nrepeats = 1\nsubsets = false")
    page = study.parent / "results" / "report.html"
    with monkeypatch.context() as patch:
        patch.setattr("phonetrait.analyses.explain.run.explain", interrupt)
        with pytest.raises(KeyboardInterrupt):
            phonetrait.run(study, quiet=True)
    assert "Not finished." in page.read_text("utf-8")
    assert "Held-out r" in page.read_text("utf-8")
    with pytest.raises(phonetrait.InputError, match="unfinished: no explain"):
        phonetrait.share(study, study.parent / "osf")
    phonetrait.run(study, quiet=True)
    assert "Not finished." not in page.read_text("utf-8")


FITTED = ["models", "behaviours", "report"]


@pytest.mark.parametrize(
    ("old", "new", "step", "redone"),
    [
        ("repeats = 2", "repeats = 3", "models", FITTED),
        ("simulated = true", "simulated = true\nseed = 7", "models", FITTED),
        # Everyone passes either rule, so the analysed data and the models stay.
        ("[models]", "[inclusion]\nmin_days = 2\n[models]", "dataset", ["dataset", "report"]),
    ],
)
def test_a_changed_setting_redoes_what_depends_on_it(study, monkeypatch, old, new, step, redone):
    edit(study, old, new)
    before = states(study)
    assert before["features"][0] == "done"
    assert before[step][0] == before["report"][0] == "outdated"
    assert new.split(" =")[-2].split()[-1] in before[step][1]
    computed = watch_steps(monkeypatch)
    phonetrait.run(study, quiet=True)
    # The features that are described follow the behaviours that pass, which other folds may change.
    assert [name for name in computed if name != "descriptives" or step != "models"] == redone


def test_a_changed_log_is_noticed_even_with_its_old_size_and_time(study, tmp_path):
    calls = study.parent / "logs" / "calls.csv"
    stat = calls.stat()
    edit(calls, "incoming", "outgoing")
    os.utime(calls, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert states(study)["features"][0] == "outdated"
    before = pl.read_csv(study.parent / "results" / "features.csv")
    after = phonetrait.run(study, quiet=True).features
    name = "call_count__outgoing__total"
    assert after[name].sum() == before[name].sum() + 1
    phonetrait.run(study, tmp_path / "fresh", quiet=True, jobs=1)
    assert csv_files(study.parent / "results") == csv_files(tmp_path / "fresh")


def test_a_changed_questionnaire_keeps_the_features(study, monkeypatch):
    path = study.parent / "questionnaire.csv"
    pl.read_csv(path, infer_schema=False).slice(1).write_csv(path)
    computed = watch_steps(monkeypatch)
    results = phonetrait.run(study, quiet=True)
    assert computed == ["dataset", "models", "behaviours", "descriptives", "report"]
    assert results.performance["n"].unique().to_list() == [39]


def test_a_changed_measure_is_computed_again(study):
    module = study.parent / "mine.py"
    module.write_text(MODULE)
    options = {"modules": [module], "include": "weighted*,call_count__total", "quiet": True}
    for weight in (2, 3):
        edit(module, "2.0", f"{weight}.0")
        found = phonetrait.extract(study.parent / "logs", study.parent / "mine", **options).features
        assert found["weighted__total"].sum() == weight * found["call_count__total"].sum() > 0


def test_measures_that_only_compute_are_kept(study, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MODULE)

    @phonetrait.measure("communication")
    def long_calls(calls):
        """Long calls."""
        return calls.filter(pl.col("duration") > np.float64(60))

    options = {"modules": [tmp_path / "mine.py"], "measures": [long_calls], "include": "long*"}
    computed = watch_steps(monkeypatch)
    for _ in range(2):
        phonetrait.extract(study.parent / "logs", tmp_path / "out", quiet=True, **options)
    assert computed == ["features"]


@pytest.mark.parametrize("way", ["polars", "open", "import", "python"])
def test_what_a_measure_reads_or_imports_is_never_stale(study, tmp_path, monkeypatch, way):
    source, module = tmp_path / "lab_weights.py", tmp_path / "mine.py"
    texts = {
        "polars": READING,
        "open": MODULE.replace("2.0", "float(open(PATH).read())"),
        "import": "import lab_weights\n" + MODULE.replace("2.0", "lab_weights.WEIGHT"),
    }

    @phonetrait.measure("communication")
    def weighted(calls):
        """Calls, weighted."""
        return calls.with_columns(value=float(source.read_text()))

    module.write_text(texts.get(way, "").replace("PATH", repr(str(source))))
    options = {"measures": [weighted]} if way == "python" else {"modules": [module]}
    monkeypatch.syspath_prepend(tmp_path)
    for weight in (2, 30):
        source.write_text("WEIGHT = " * (way == "import") + str(weight))
        sys.modules.pop("lab_weights", None)
        found = phonetrait.extract(
            study.parent / "logs",
            tmp_path / "out",
            include="weighted*,call_count__total",
            quiet=True,
            **options,
        ).features
        assert found["weighted__total"].sum() == weight * found["call_count__total"].sum() > 0
    assert "reads other files" in states(tmp_path / "out")["features"][1]


def test_new_code_never_serves_old_results(study, monkeypatch):
    revision = cache.revision_of_layers
    monkeypatch.setattr(
        cache, "revision_of_layers", lambda of: revision(of) + "2" * (".models." in of)
    )
    assert states(study)["models"] == ("outdated", "phonetrait was updated")
    computed = watch_steps(monkeypatch)
    phonetrait.run(study, quiet=True)
    assert computed == ["models"]


def test_a_step_that_is_switched_off_takes_its_files_along(study):
    results = study.parent / "results"
    before = csv_files(results)
    phonetrait.Study(study, checks={"enabled": True, "shuffles": 39}).run(quiet=True)
    assert (results / "checks.csv").exists()
    phonetrait.run(study, quiet=True)
    assert csv_files(results) == before


def test_explain_refuses_an_outdated_evaluation_but_not_a_moved_table(table, tmp_path):
    path, out = tmp_path / "table.csv", tmp_path / "out"
    table().write_csv(path)
    phonetrait.evaluate(path, "E,A", out, checks=False, **QUICK)
    table(seed=1).write_csv(path)
    with pytest.raises(phonetrait.InputError, match=r"out of date: .*table\.csv changed"):
        phonetrait.explain(out, quiet=True)
    path.unlink()
    top = phonetrait.explain(out, quiet=True).top_features
    assert set(top["target"]) == {"E"}
    assert set(top["feature"].head(2)) == {"x0", "x1"}


def test_a_new_evaluation_removes_the_explanation_of_the_old(table, tmp_path):
    phonetrait.evaluate(table(), "E", tmp_path / "out", checks=False, **QUICK)
    phonetrait.explain(tmp_path / "out", quiet=True)
    assert "top_features" in phonetrait.evaluate(
        table(), "E", tmp_path / "out", checks=False, **QUICK
    )
    phonetrait.evaluate(table(seed=1), "E", tmp_path / "out", checks=False, **QUICK)
    assert not (tmp_path / "out" / "top_features.csv").exists()


def test_finished_tasks_are_kept_and_damaged_ones_redone(tmp_path):
    done = []

    def work(fail_at, task):
        if task == fail_at:
            raise KeyboardInterrupt
        done.append(task)
        return {"square": pl.DataFrame({"value": [task**2]})}

    with pytest.raises(KeyboardInterrupt):
        list(RememberingRunner(SERIAL, tmp_path, "key").map("Squares", work, 3, range(5)))
    next(tmp_path.glob("*/*-1/square.parquet")).write_bytes(b"torn")
    results = RememberingRunner(SERIAL, tmp_path, "key").map("Squares", work, None, range(5))
    assert [tables["square"].item() for tables in results] == [0, 1, 4, 9, 16]
    assert done == [0, 1, 2, 1, 3, 4]
    list(RememberingRunner(SERIAL, tmp_path, "other key").map("Squares", work, None, range(5)))
    assert done[6:] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(("version", "later"), [(1, []), (2, ["behaviours"])])
def test_a_store_of_each_format_opens_whole(tmp_path, request, version, later):
    # A simulated study as its release stored it, with its inputs gone. Never regenerate it.
    stored = request.path.parent / f"format-{version}"
    out = shutil.copytree(stored, tmp_path / "out")
    found = Cache(existing_folder(out))
    assert [step.name for step in found] == ["features", "dataset", "models", *later]
    assert found.damaged == []
    performance = pl.read_csv(stored / "performance.csv")
    assert found[MODELS].performance["skill"].equals(performance["skill"])
    assert read_forgotten(list_in(found.folder))("p0024")

    results = phonetrait.explain(out, targets="E", search_resamples=2, quiet=True)
    for name in ("features", "scores"):
        assert_frame_equal(results[name], pl.read_csv(stored / f"{name}.csv"))
    for path in stored.glob("period_features.csv"):
        assert (out / path.name).read_bytes() == path.read_bytes()
    assert set(results.performance["n"]) == set(performance["n"])
    assert set(results.top_features["feature"]) <= set(results.features.columns)
    assert set(results.behaviours["clustered"]) == {version == 1}
    assert "A simulated study" in results.report.read_text("utf-8")


def test_a_new_library_never_serves_old_results(study, monkeypatch):
    versions = cache.library_versions() | {"tzdata": "3000.1"}
    monkeypatch.setattr(cache, "library_versions", lambda: versions)
    assert states(study)["features"] == ("outdated", "tzdata was updated")


def test_a_new_title_outdates_the_report_alone(study):
    edit(study, "A small", "Another")
    assert [step for step, (state, _) in states(study).items() if state != "done"] == ["report"]


def test_scores_in_the_table_of_people_do_not_hide_its_changes(study):
    path = study.parent / "logs" / "people.csv"
    scores = pl.read_csv(study.parent / "results" / "scores.csv").select("person", "E")
    pl.read_csv(path).join(scores, "person").write_csv(path)
    edit(study, 'file = "questionnaire.csv"\ninstrument = "bfi44"', 'file = "logs/people.csv"')
    phonetrait.run(study, quiet=True)
    pl.read_csv(path).with_columns(timezone=pl.lit("Asia/Tokyo")).write_csv(path)
    assert states(study)["features"][0] == "outdated"


def test_an_open_workbook_among_the_logs_changes_nothing(study):
    (study.parent / "logs" / "~$people.xlsx").write_text("lock")
    assert states(study)["features"][0] == "done"


@pytest.mark.parametrize("named", ["study.toml", "results", "."])
def test_a_copied_study_answers_to_its_own_file(study, tmp_path, named):
    copy = shutil.copytree(study.parent, tmp_path / "copy")
    edit(copy / "study.toml", "repeats = 2", "repeats = 3")
    with pytest.raises(phonetrait.InputError, match=r"models\.repeats changed"):
        phonetrait.explain(copy / named, quiet=True)


def test_explain_ignores_the_settings_of_an_abandoned_run(study):
    before = (study.parent / "results" / "performance.csv").read_bytes()
    edit(study, "folds = 4", "folds = 400")
    with pytest.raises(phonetrait.InputError):
        phonetrait.run(study, quiet=True)
    edit(study, "folds = 400", "folds = 4")
    phonetrait.explain(study, quiet=True)
    assert (study.parent / "results" / "performance.csv").read_bytes() == before


def test_rows_in_a_databases_journal_count_as_a_change(tmp_path):
    path, insert = tmp_path / "aware.db", "INSERT INTO calls VALUES (?, 'a', 1, 60, 'x')"
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = wal")
        database.execute(
            "CREATE TABLE calls (timestamp, device_id, call_type, call_duration, trace)"
        )
        for calls in (1, 2, 3):
            database.execute(insert, [1_700_000_000_000 + calls * 600_000])
            found = phonetrait.extract(path, tmp_path / "out", timezone="UTC", quiet=True)
            assert found.features["call_count__total"].to_list() == [calls]
            assert states(tmp_path / "out")["features"][0] == "done"
