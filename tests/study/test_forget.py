import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import phonetrait
from phonetrait.study.forgotten import Forgotten
from tests.study.support import QUICK, csv_files, edit

PLANTED = "withdrawn-Zq81"


def files_holding(folder, text):
    def content(path):
        if path.suffix != ".parquet":
            return path.read_bytes()
        table = pl.read_parquet(path)
        return str(
            [column.to_list() for column in table if column.dtype in (pl.String, pl.Binary)]
        ).encode()

    return [p.name for p in folder.rglob("*") if p.is_file() and text.encode() in content(p)]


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
