import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import phonetrait
from phonetrait.study.privacy import erasure
from phonetrait.study.privacy.withdrawals import Forgotten
from tests.study.searching import files_holding
from tests.study.support import QUICK, csv_files, edit

pytestmark = pytest.mark.usefixtures("svg_only")

PLANTED, APP = "withdrawn-Zq81", "org.example.pill-reminder"


def give_only(study, person):
    """Let one person use an app, and make them the only one with music."""
    for name in ("apps", "music"):
        rows = pl.read_csv(path := study.parent / "logs" / f"{name}.csv", infer_schema=False)
        if name == "apps":
            theirs = rows.filter(person=person).head(3).with_columns(app=pl.lit(APP))
            pl.concat([rows, theirs]).write_csv(path)
        else:
            rows.filter(person=rows["person"][0]).with_columns(person=pl.lit(person)).write_csv(
                path
            )


def rewrite_inputs(study, change):
    for path in [*study.parent.glob("logs/*.csv"), study.parent / "questionnaire.csv"]:
        change(pl.read_csv(path, infer_schema=False)).write_csv(path)


def test_a_forgotten_person_leaves_no_trace_and_stays_out(study, tmp_path):
    results = study.parent / "results"
    first = pl.read_csv(results / "people.csv", infer_schema=False)["person"][0]
    rewrite_inputs(study, lambda rows: rows.with_columns(pl.col("person").replace(first, PLANTED)))
    before = phonetrait.run(study, quiet=True).features
    assert "features.csv" in files_holding(results, PLANTED)
    inputs = csv_files(study.parent / "logs")

    done = phonetrait.forget(PLANTED.upper(), study)
    assert done.found
    assert set(done.sources) == {study.parent / "logs", study.parent / "questionnaire.csv"}
    assert csv_files(study.parent / "logs") == inputs
    assert files_holding(results, PLANTED) == []
    assert not {"performance.csv", "report.html"} & {path.name for path in results.iterdir()}
    assert list(results.glob("figures/*")) == []
    kept = pl.read_csv(results / "features.csv", schema_overrides=before.schema)
    assert_frame_equal(kept, before.filter(pl.col("person") != PLANTED))
    assert "done" not in phonetrait.status(study)["state"]

    phonetrait.run(study, quiet=True)
    assert files_holding(results, PLANTED) == []
    after = csv_files(results)
    # The study remembers even when its results are deleted.
    shutil.rmtree(results)
    assert PLANTED not in phonetrait.check(study, quiet=True).people["person"]
    rewrite_inputs(study, lambda rows: rows.filter(pl.col("person") != PLANTED))
    (study.parent / ".study.forgotten.json").unlink()
    phonetrait.run(study, tmp_path / "never-there", quiet=True)
    assert csv_files(tmp_path / "never-there") == after


def test_nothing_in_the_whole_folder_names_them_or_their_app(study, tmp_path):
    results = study.parent / "results"
    rewrite_inputs(
        study, lambda rows: rows.with_columns(pl.col("person").replace("p0003", PLANTED))
    )
    give_only(study, PLANTED)
    edit(study, "max_apps = 5", 'exclude = ["app_time__app.org.example.pill_reminder*__share"]')
    edit(study, '"*app.*"', '"*app.*pill*", "*app.com.whatsapp*", "*cat.*share", "music*"')
    (study.parent / "logs" / f"{PLANTED}.docx").write_text("consent")
    phonetrait.run(study, quiet=True)
    for name in ("features", "dictionary", "folds", "private_notes"):
        table = pl.read_csv(results / f"{name}.csv", infer_schema=False)
        table.with_columns(mine=pl.lit("-1.5")).write_csv(results / f"{name}.csv")
    phonetrait.run(study, quiet=True)
    places = {"plan.json", "_vocabulary.parquet", "dictionary.yours-1.csv", "features.yours-1.csv"}
    assert places <= set(files_holding(results, "pill"))
    assert {"_x.parquet", "private_notes.yours-1.csv"} <= set(files_holding(results, PLANTED))

    done = phonetrait.forget(PLANTED, study)
    assert files_holding(results, PLANTED, "pill") == []
    assert {path.name for path in done.deleted} == {
        "folds.yours-1.csv",
        "private_notes.yours-1.csv",
    }
    assert pl.read_csv(results / "features.yours-1.csv")["mine"].to_list() == [-1.5] * 39
    # A column that was missing, or one too many, would be a trace too.
    assert (
        csv_files(results)["features.csv"]
        == csv_files(phonetrait.extract(study, tmp_path / "anew", quiet=True).folder)[
            "features.csv"
        ]
    )


def test_forgetting_again_clears_an_app_that_an_earlier_withdrawal_left(study, monkeypatch):
    give_only(study, "p0003")
    out = study.parent / "extracted"
    phonetrait.extract(study.parent / "logs", out, include="*app.*pill*,call_count__*", quiet=True)
    with monkeypatch.context() as earlier:
        earlier.setattr(erasure, "_unused_apps", lambda *_: set())
        phonetrait.forget("p0003", out)
    assert files_holding(out, "pill_reminder")
    assert phonetrait.forget("p0003", out).found
    assert files_holding(out, "pill_reminder") == []


@pytest.mark.parametrize("export", [".", "logs/screen.csv"])
def test_they_stay_out_of_a_folder_above_the_logs_and_of_a_file_in_them(study, export):
    def people():
        return phonetrait.read_logs(study.parent / export, timezone="UTC").people["person"]

    assert "p0003" in people()
    phonetrait.forget("p0003", study)
    assert "p0003" not in people()
    extracted = phonetrait.extract(study.parent / export, timezone="UTC", streams="screen")
    assert "p0003" not in extracted.features["person"]


@pytest.mark.parametrize(("prefix", "is_another_person"), [("", False), ("w2-", True)])
def test_they_stay_out_of_a_further_source_read_by_itself(study, prefix, is_another_person):
    (further := study.parent / "further").mkdir()
    shutil.move(study.parent / "logs" / "screen.csv", further)
    source = f'\n[[logs.sources]]\npath = "further"\ntimezone = "UTC"\nprefix = "{prefix}"\n'
    study.write_text(study.read_text() + source)
    phonetrait.forget("p0003", study)
    people = phonetrait.read_logs(further, timezone="UTC").people["person"]
    assert ("p0003" in people) == is_another_person


def test_they_stay_out_under_any_name_of_the_study_and_any_folder(study, tmp_path):
    def included(file):
        return "p0003" in phonetrait.check(file, quiet=True).people["person"]

    phonetrait.forget("p0003", study)
    (moved := tmp_path / "elsewhere.toml").write_text(study.read_text())
    edit(moved, '"logs"', '"study/logs"')
    edit(moved, '"questionnaire', '"study/questionnaire')
    assert not included(moved)
    assert "p0003" not in phonetrait.read_logs(study.parent / "logs").people["person"]

    # All that the first release leaves is the list that is named after the study file.
    (study.parent / ".logs.withdrawn.json").unlink()
    shutil.rmtree(study.parent / "results")
    assert included(moved)
    copy = shutil.copy(study, study.with_name("copy.toml"))
    assert "p0003" not in phonetrait.run(copy, tmp_path / "out", quiet=True).people["person"]

    # Another study in the same folder numbers its own people alike.
    shutil.copytree(study.parent / "logs", study.parent / "logs2")
    shutil.copy(study.parent / "questionnaire.csv", study.parent / "questionnaire2.csv")
    other = shutil.copy(study, study.with_name("other.toml"))
    edit(other, '"logs"', '"logs2"')
    edit(other, "questionnaire.csv", "questionnaire2.csv")
    assert included(other)
    assert not included(study.rename(study.with_name("renamed.toml")))


def test_a_read_only_export_gets_no_list_and_a_run_says_who_is_left_out(study, capsys):
    (exports := study.parent / "exports").mkdir()
    (study.parent / "logs").rename(exports / "logs")
    edit(study, '"logs"', '"exports/logs"')
    exports.chmod(0o555)
    try:
        assert phonetrait.forget("p0003", study).lists == (
            study.with_name(".study.forgotten.json"),
        )
    finally:
        exports.chmod(0o755)
    assert [path.name for path in exports.iterdir()] == ["logs"]
    phonetrait.check(study)
    assert "withdrawn, wherever they occur: 1 person" in "".join(capsys.readouterr())


def test_forgetting_in_an_evaluation(table, tmp_path):
    table().write_csv(path := tmp_path / "table.csv")
    phonetrait.evaluate(path, "E", tmp_path / "out", checks=False, **QUICK)
    phonetrait.forget("s0-0007", tmp_path / "out")
    assert files_holding(tmp_path / "out", "s0-0007") == []
    results = phonetrait.evaluate(path, "E", tmp_path / "out", checks=False, **QUICK)
    assert set(results.performance["n"]) == {119}
    assert files_holding(tmp_path / "out", "s0-0007") == []


def test_two_people_can_withdraw_in_a_row(study):
    first, second, *others = phonetrait.run(study, quiet=True).people["person"]
    assert phonetrait.forget(first, study).found
    assert phonetrait.forget(second, study).found
    assert not phonetrait.forget(second, study).found
    assert phonetrait.run(study, quiet=True).people["person"].to_list() == others


def test_a_mistyped_id_changes_nothing(study):
    before = csv_files(study.parent / "results")
    with pytest.raises(phonetrait.InputError, match="nobody called"):
        phonetrait.forget("no such person", study)
    assert csv_files(study.parent / "results") == before


def test_a_damaged_list_stops_the_run(study):
    (study.parent / ".study.forgotten.json").write_text('{"forgot')
    with pytest.raises(phonetrait.InputError, match="people who withdrew, is damaged"):
        phonetrait.run(study, quiet=True)


def test_other_spellings_are_forgotten_unless_they_are_someone_else():
    assert Forgotten().adding("007", ["007", "8"])("7")
    both = Forgotten().adding("007", ["007", "7"])
    assert both("007")
    assert not both("7")


def test_a_draft_left_by_a_kill_goes_too(study):
    steps = study.parent / "results" / ".phonetrait" / "steps"
    shutil.copytree(steps / "dataset", steps / ".dataset.partial")
    phonetrait.forget("p0003", study)
    assert files_holding(study.parent / "results", "p0003") == []


def test_someone_who_left_the_questionnaire_blank_can_withdraw(study):
    path = study.parent / "questionnaire.csv"
    answers = pl.read_csv(path, infer_schema=False)
    pl.concat([answers, pl.DataFrame({"person": [PLANTED]})], how="diagonal").write_csv(path)
    phonetrait.run(study, quiet=True)
    assert files_holding(study.parent / "results", PLANTED)
    assert phonetrait.forget(PLANTED, study).found
    assert files_holding(study.parent / "results", PLANTED) == []


def test_someone_who_has_not_been_read_yet_can_withdraw(study):
    rewrite_inputs(
        study, lambda rows: rows.with_columns(pl.col("person").replace("p0003", PLANTED))
    )
    assert not phonetrait.forget(PLANTED, study).found
    assert phonetrait.run(study, quiet=True).people.height == 39
    assert files_holding(study.parent / "results", PLANTED) == []


def test_a_forget_that_was_cut_short_still_stops_explain(table, tmp_path):
    table().write_csv(path := tmp_path / "table.csv")
    phonetrait.evaluate(path, "E", out := tmp_path / "out", checks=False, **QUICK)
    Forgotten().adding("s0-0007", []).save(out / ".phonetrait" / "forgotten.json")
    with pytest.raises(phonetrait.InputError, match="forgotten people changed"):
        phonetrait.explain(out, quiet=True)


@pytest.mark.parametrize("out", ["extracted", "elsewhere"])
def test_a_withdrawal_follows_the_extracted_features(study, out):
    folder, scores = study.parent / "extracted", study.parent / "results" / "scores.csv"
    phonetrait.extract(study.parent / "logs", folder, include="call_count__*", quiet=True)
    phonetrait.forget("p0003", folder)
    options = QUICK | {"predictors": (), "traits": scores, "checks": False}
    results = phonetrait.evaluate(folder / "features.csv", "E", study.parent / out, **options)
    assert results.people.height == 39
    assert files_holding(study.parent / out, "p0003") == []


def test_a_mistyped_row_is_pointed_out_and_can_be_forgotten_next(study):
    edit(study.parent / "questionnaire.csv", "p0004", "p004")
    phonetrait.run(study, quiet=True)
    assert phonetrait.forget("p0004", study).unmatched == ("p004",)
    done = phonetrait.forget("p004", study)
    assert (done.unconfirmed, done.unmatched) == ((), ())
    assert not {"p004", "p0004"} & set(phonetrait.run(study, quiet=True).people["person"])


def test_before_any_run_one_typo_stops_the_whole_withdrawal(study):
    shutil.rmtree(study.parent / "results")
    with pytest.raises(phonetrait.InputError, match='nobody called "p00066"'):
        phonetrait.forget(["p0005", "p00066"], study)
    assert not (study.parent / ".study.forgotten.json").exists()
    shutil.rmtree(study.parent / "logs")
    assert phonetrait.forget("p00066", study).unconfirmed == ("p00066",)
