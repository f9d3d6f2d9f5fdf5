import errno
import json
import os
import random
import signal
import stat
import subprocess
import sys
import time

import polars as pl
import pytest

import phonetrait
from phonetrait import InputError, PhonetraitError
from phonetrait.study.execution.workers import on_local_cores
from phonetrait.study.store.folder import opened
from tests.study.support import QUICK, csv_files, edit, watch_steps

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and permissions")


def start(*arguments):
    command = [sys.executable, "-m", "phonetrait", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_killed_runs_resume_to_the_same_tables(study, tmp_path):
    expected, out, rng = csv_files(study.parent / "results"), tmp_path / "out", random.Random(1)
    for stage in ("Reading", "Extracting", "Cross-validation", "Writing the report"):
        with start("run", study, "--out", out) as process:
            any(line.startswith(stage) for line in process.stderr)
            time.sleep(rng.uniform(0, 0.1))
            process.kill()
        # Until the data set is assembled, people.csv and the notes tell of the logs alone.
        growing = ("people.csv", "notes.csv", "private_notes.csv")
        assert all(text == expected[n] for n, text in csv_files(out).items() if n not in growing)
    phonetrait.run(study, out, quiet=True)
    assert csv_files(out) == expected
    assert (out / "report.html").read_bytes() == (study.parent / "results/report.html").read_bytes()


@posix_only
def test_ctrl_c_says_how_to_go_on(study):
    edit(study, "repeats = 2", "repeats = 500")
    with start("run", study) as process:
        any(line.startswith("Cross-validation") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    # If it struck within `exec`, as in an import, Python ends by the signal, a shell's 130 too.
    assert process.returncode in (130, -signal.SIGINT)
    assert "run the same command" in said
    assert "Traceback" not in said


def test_a_full_disk_is_explained_and_loses_nothing(study, monkeypatch):
    results = study.parent / "results"
    before = csv_files(results)
    edit(study, "repeats = 2", "repeats = 3")

    def full(frame, file, **options):
        file.write(b"PAR1")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patched:
        patched.setattr(pl.DataFrame, "write_parquet", full)
        with pytest.raises(PhonetraitError, match="no room left"):
            phonetrait.run(study, quiet=True)
    assert csv_files(results) == before
    assert phonetrait.run(study, quiet=True).folds["repeat"].n_unique() == 3


def test_a_dead_worker_is_explained():
    with pytest.raises(PhonetraitError, match="worker process died"):
        list(on_local_cores(2, lambda _: os._exit(1), [1, 2], threads=False))


@pytest.mark.parametrize("victim", ["features/_values.parquet", "models/index.json"])
def test_a_damaged_step_is_computed_again_and_nothing_else(study, monkeypatch, victim):
    results = study.parent / "results"
    before, path = csv_files(results), results / ".phonetrait" / "steps" / victim
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert "damaged" in phonetrait.status(results)["state"]
    computed = watch_steps(monkeypatch)
    phonetrait.run(study, quiet=True)
    assert computed == [victim.split("/")[0]]
    assert csv_files(results) == before


@pytest.mark.parametrize("name", ["plan", "published", "fingerprints", "store"])
@pytest.mark.parametrize("content", ['{"cut', '{"recipes": 3, "performance.csv": 1}'])
def test_damaged_bookkeeping_changes_no_result(study, name, content):
    results = study.parent / "results"
    before = csv_files(results)
    (results / ".phonetrait" / f"{name}.json").write_text(content)
    phonetrait.run(study, quiet=True)
    assert csv_files(results) == before


def test_a_second_run_on_one_folder_is_turned_away(study):
    with opened(study.parent / "results"), start("run", study) as process:
        assert "Another phonetrait command" in process.communicate()[1]
    assert process.returncode == 1


def test_a_folder_with_users_files_is_left_alone(table, tmp_path):
    (tmp_path / "performance.csv").write_text("mine")
    with pytest.raises(InputError, match="never overwrites"):
        phonetrait.evaluate(table(), "E", tmp_path, **QUICK)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_edited_output_is_kept_beside_the_restored_one(study):
    results = study.parent / "results"
    before = (results / "performance.csv").read_bytes()
    (results / "performance.csv").write_text("my remarks")
    (results / "flow.csv").unlink()
    phonetrait.run(study, quiet=True)
    assert (results / "performance.csv").read_bytes() == before
    assert (results / "performance.yours-1.csv").read_text() == "my remarks"
    assert (results / "flow.csv").exists()


def test_one_kind_of_results_never_replaces_another(study, table):
    with pytest.raises(InputError, match="holds the results of a study"):
        phonetrait.evaluate(table(), "E", study.parent / "results", **QUICK)


def test_a_newer_store_is_refused_untouched(study):
    marker = study.parent / "results" / ".phonetrait" / "store.json"
    marker.write_text(json.dumps({"format": 99}))
    for command in (phonetrait.run, phonetrait.status):
        with pytest.raises(InputError, match="newer phonetrait"):
            command(study)
    assert json.loads(marker.read_text()) == {"format": 99}


@posix_only
def test_results_are_owner_only(study, tmp_path):
    (out := tmp_path / "open").mkdir(mode=0o755)
    phonetrait.extract(study.parent / "logs", out, include="call_count__total", quiet=True)
    assert stat.S_IMODE(out.stat().st_mode) == 0o700
    assert stat.S_IMODE((out / "features.csv").stat().st_mode) == 0o600


def test_features_are_not_extracted_into_the_evaluation_of_another_table(study, table, tmp_path):
    phonetrait.evaluate(table(), "E", tmp_path / "out", checks=False, **QUICK)
    with pytest.raises(InputError, match="analysis of a table"):
        phonetrait.extract(study.parent / "logs", tmp_path / "out", quiet=True)
