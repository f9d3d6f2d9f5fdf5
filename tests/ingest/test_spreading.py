"""Logs that are read in pieces, on workers, give what they give when read whole."""

import gzip
import pickle
import random
import shutil
import sqlite3
from contextlib import ExitStack, closing
from functools import partial

import cloudpickle
import pytest

from phonetrait.core.errors import InputError
from phonetrait.core.work import Runner
from phonetrait.ingest import spreading
from phonetrait.ingest.settings import LogSettings
from phonetrait.ingest.sources import chunks
from phonetrait.ingest.staging import load_batch, stage_logs
from phonetrait.study.execution.progress import Progress
from phonetrait.study.execution.workers import Workers, on_local_cores
from tests.ingest.samples import SAMPLES, T, comparable, csv, write


class Elsewhere(Runner):
    """Shares no object with its tasks, as on a cluster, and does the last one first."""

    def __init__(self):
        self.shared, self.tasks, self.results = b"", [], []

    def map(self, label, work, shared, tasks, *, threads=False):
        self.shared, self.tasks = cloudpickle.dumps(shared), tasks
        for task in reversed(tasks):
            copy = pickle.loads(cloudpickle.dumps(task))
            self.results.insert(0, work(pickle.loads(self.shared), copy))
        return iter(self.results)


@pytest.fixture
def both_ways(tmp_path, monkeypatch):
    """Read files whole and in pieces, compare, and return the logs and the pieces' runner."""

    def read(files, size=700, runner=None, exclude=None, **options):
        path, runner = write(tmp_path / "logs", files), runner or Elsewhere()
        settings = LogSettings.parse({"path": path, "timezone": "Europe/Berlin", **options})
        whole = stage_logs(settings, tmp_path / "whole", exclude=exclude)
        monkeypatch.setattr(chunks, "CHUNK_BYTES", size)
        cut = stage_logs(settings, tmp_path / "cut", exclude=exclude, runner=runner)
        logs, expected = load_batch(cut, 0), load_batch(whole, 0)
        assert comparable(logs) == comparable(expected)
        assert (logs.remarks, cut.formats) == (expected.remarks, whole.formats)
        assert logs.audit.equals(expected.audit)
        assert cut.apps.equals(whole.apps)
        return logs, runner

    return read


def apps(count=150, name="app{}"):
    rng = random.Random(0)
    people = [f"p{rng.randrange(i // 20, i // 20 + 3)}" for i in range(count)]
    return [(one, T + 61 * i, name.format(rng.randrange(9))) for i, one in enumerate(people)]


def apps_file(rows):
    return csv("person,time,app", *rows)


@pytest.mark.parametrize("name", ["plain", "aware", "beiwe", "radar", "studentlife"])
def test_samples(name, both_ways):
    _, runner = both_ways(SAMPLES[name], size=60)
    assert len(runner.results) > 1
    assert all(runner.results)


@pytest.mark.parametrize(
    "saved",
    [
        str,
        str.rstrip,
        lambda text: "\ufeff" + text.replace("\n", "\r\n").replace("app1", "äpp"),
        lambda text: "Exported on Monday\n\n" + text.replace(",", ";"),
        lambda text: text.replace("app1", '"a, b"'),
    ],
)
def test_ranges_hold_each_row_once(saved, both_ways):
    rows = [*apps(), ("p1", "", "app2")]
    logs, runner = both_ways({"apps.csv": saved(apps_file(rows)).encode()})
    assert logs.counts.rows() == [("apps", 151, 150)]
    assert len(runner.results) > 1
    assert all(runner.results)


@pytest.mark.parametrize(
    "content",
    [
        apps_file(apps(name='"a\np9,1714557600,b\np9,1714557600,{}"')).encode(),
        apps_file(apps(name="café {}")).encode("cp1252"),
        apps_file(apps()).encode("utf-16"),
        apps_file(apps()).replace("\n", "\r").encode(),
        gzip.compress(apps_file(apps()).encode(), mtime=0),
    ],
    ids=["cells with lines", "code page", "utf-16", "old line ends", "packed"],
)
def test_files_that_cannot_be_cut(content, both_ways):
    logs, _ = both_ways({"apps.csv": content}, encoding="cp1252")
    assert logs.counts.rows() == [("apps", 150, 150)]


def test_devices_and_withdrawals(both_ways, tmp_path):
    owners = [(f"p{i}", "ab"[i % 2] if i else "gone") for i in range(8)]
    write(tmp_path, {"devices.csv": csv("device,person", *owners)})
    files = {"apps.csv": apps_file(apps())}
    logs, _ = both_ways(files, exclude="gone".__eq__, devices=tmp_path / "devices.csv")
    assert logs.people["person"].to_list() == ["a", "b"]
    assert set(logs.audit.filter(reason="device not in the device table")["person"]) == {"p8", "p9"}


def test_a_stray_spelling_in_another_piece_is_the_same_person(both_ways):
    logs, _ = both_ways({"apps.csv": apps_file([*apps(), ("P1", T + 9, "app1")])})
    assert "P1" not in logs.people["person"]
    assert logs.counts.rows() == [("apps", 151, 151)]


def test_a_contact_is_one_in_all_pieces_and_is_never_kept(both_ways, tmp_path):
    numbers = ["+49 171 2345678"] * 40 + ["0171 2345678"] * 40
    rows = [("a", T + 600 * i, "incoming", number) for i, number in enumerate(numbers)]
    logs, runner = both_ways({"calls.csv": csv("person,time,direction,contact", *rows)})
    assert len(runner.results) > 1
    assert logs.streams["calls"]["contact"].n_unique() == 1
    kept = [runner.shared, *(tables["found"].item() for tables in runner.results)]
    kept += [file.read_bytes() for file in (tmp_path / "cut").iterdir()]
    assert not any(secret in one for one in kept for secret in (b"2345678", runner.tasks[0].key))


def test_contacts_are_found_to_be_participants_across_pieces(both_ways):
    rows = [(3, T, "outgoing", 3)]
    for i, (caller, called) in enumerate([(3, 1)] * 20 + [(2, 3)] * 20 + [(1, 2)] * 20, 1):
        rows += [
            (caller, T + 600 * i, "outgoing", called),
            (called, T + 600 * i, "incoming", caller),
        ]
    logs, _ = both_ways({"calls.csv": csv("person,time,direction,contact", *rows)})
    assert logs.audit.rows() == [("3", "calls", "to oneself", 1)]


def test_a_piece_with_no_word(both_ways):
    rows = [(one, time, "") for one, time, _ in apps()] + [("p1", T + 5, "app1")]
    logs, _ = both_ways({"notifications.csv": apps_file(rows)})
    assert logs.streams["notifications"]["app"].drop_nulls().to_list() == ["app1"]


def test_aware_ranges_are_rewritten_from_its_dialect(both_ways):
    name = r'"The \"best\" 5\" app"'
    rows = [(1000 * time, one, app, name) for one, time, app in apps()]
    header = "timestamp,device_id,package_name,application_name"
    logs, runner = both_ways({"applications_foreground.csv": csv(header, *rows)})
    assert logs.counts.rows() == [("apps", 150, 150)]
    assert len(runner.results) > 1
    assert all(runner.results)


def test_an_aware_phone_is_told_by_its_codes_in_all_pieces(both_ways):
    rows = [(1000 * (T + 60 * i), phone, 2 + i % 2) for phone in "ai" for i in range(100)]
    screen = csv("timestamp,device_id,screen_status", *rows, (1000 * (T + 7000), "a", 0))
    logs, runner = both_ways({"screen.csv": screen})
    assert logs.people.select("person", "os").rows() == [("a", "android"), ("i", "ios")]
    assert len(runner.results) > 1


def test_aware_databases_go_to_the_workers_whole(both_ways, tmp_path):
    (tmp_path / "logs").mkdir()
    for phone in "ab":
        with closing(sqlite3.connect(tmp_path / "logs" / f"{phone}.db")) as database, database:
            database.execute("CREATE TABLE light (timestamp, device_id, double_light_lux)")
            database.execute("INSERT INTO light VALUES (?, ?, 5)", (1000 * T, phone))
    logs, runner = both_ways({})
    assert logs.counts.rows() == [("light", 2, 2)]
    assert [bool(tables) for tables in runner.results] == [True, True]


def test_the_radar_sample(both_ways, real_data, tmp_path):
    shutil.unpack_archive(real_data / "radar-base.zip", tmp_path / "logs")
    logs, runner = both_ways({}, size=20_000)
    assert logs.streams["apps"]["duration"].count()
    assert all(runner.results)


def test_threads(both_ways):
    with ExitStack() as stack:
        two = Workers(partial(on_local_cores, 2), Progress(quiet=True), stack)
        both_ways({"apps.csv": apps_file(apps())}, runner=two)


def test_workers_that_cannot_see_the_logs(both_ways, monkeypatch):
    class Blind(Elsewhere):
        def map(self, *arguments, **options):
            monkeypatch.setattr(spreading, "size_of", lambda _: 0)
            return super().map(*arguments, **options)

    _, runner = both_ways({"apps.csv": apps_file(apps())}, runner=Blind())
    assert runner.results
    assert not any(runner.results)


def test_the_first_fault_is_named_with_its_true_line(tmp_path, monkeypatch):
    rows = apps()
    rows[100] = rows[140] = ("p1", "noon", "app1")
    path = write(tmp_path / "logs", {"apps.csv": apps_file(rows)})
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 400)
    with pytest.raises(InputError, match=r'apps\.csv, line 102: time is "noon"'):
        stage_logs(LogSettings(path=path, timezone="UTC"), tmp_path / "cut", runner=Elsewhere())
