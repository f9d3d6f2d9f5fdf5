"""Readers from a file and from an installed package. Both are the manual's example."""

import importlib
import json
import sys
import tomllib
from pathlib import Path

import pytest

import phonetrait
from phonetrait.cli.main import run_command
from phonetrait.ingest.readers import installed
from tests.ingest.samples import T, audited, clock, write
from tests.study.support import edit, watch_steps

pytestmark = pytest.mark.usefixtures("svg_only")

PAGE = (Path(__file__).parents[2] / "docs" / "reference" / "extending.md").read_text("utf-8")
EXAMPLE = PAGE.split("## A reader")[1].split("```python\n")[1].split("```")[0]
DECLARATION, ENTRY_POINT = (tomllib.loads(b.split("```")[0]) for b in PAGE.split("```toml")[1:])
ROWS = [
    {"at": "2024-05-01T12:00:00+02:00", "type": "screen", "lit": True},
    {"at": "2024-05-01T12:01:30+02:00", "type": "screen", "lit": False},
    {"at": "2024-05-01T12:02:00+02:00", "type": "battery", "percent": 80},
    {"at": "2024-05-01T12:03:00+02:00", "type": "battery", "percent": -1},
    {"at": "2024-05-01T12:04:00+02:00", "type": "weather"},
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = "\n\n".join(map(json.dumps, ROWS))
    return write(tmp_path, {"logs/p01.jsonl": lines, "pocket.py": EXAMPLE})


@pytest.fixture
def package(folder, monkeypatch):
    ((group, points),) = ENTRY_POINT["project"]["entry-points"].items()
    files = {
        "pocket_logs/__init__.py": EXAMPLE,
        "pocket-1.dist-info/METADATA": "Name: pocket\nVersion: 1.0\n",
        "pocket-1.dist-info/entry_points.txt": f"[{group}]\npocket = {points['pocket']}\n",
    }
    monkeypatch.syspath_prepend(write(folder / "site", files))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield folder / "site"
    restart()


def restart():
    sys.modules.pop("pocket_logs", None)
    installed._imported.clear()
    importlib.invalidate_caches()


def screen_time(**options):
    results = phonetrait.extract("logs", "out", quiet=True, jobs=1, **options)
    return results.features["screen_time__total"].item()


def test_the_manuals_reader_goes_from_init_to_features(folder):
    assert run_command(["init", "logs", "--readers", "pocket.py"]) == 0
    logs = tomllib.loads((folder / "study.toml").read_text("utf-8"))["logs"]
    assert logs == {"path": "logs", "format": "pocket", "readers": ["pocket.py"]}
    results = phonetrait.extract("study.toml", quiet=True, jobs=1)
    found = results.features["person", "screen_time__total", "unlock_count__total"]
    assert found.rows() == [("p01", 90, None)]
    assert results.row_counts.rows() == [("battery", 2, 1, 1), ("screen", 2, 2, 0)]


def test_the_manuals_stream(folder):
    write(folder, {"logs/cups.csv": f"person,when,ml\np01,{T},200\np01,{T + 9},-99\n"})
    logs = phonetrait.read_logs("logs", readers=["pocket.py"], **DECLARATION["logs"])
    assert logs.streams["drinks"]["value"].to_list() == [200]
    assert audited(logs) == {"no reading": 1, "value outside 0 to 2000": 1}


def test_a_changed_file_is_read_again_and_an_unchanged_one_is_not(folder, monkeypatch):
    computed = watch_steps(monkeypatch)
    assert [screen_time(readers=["pocket.py"]) for _ in range(2)] == [90, 90]
    assert computed == ["features"]
    edit(folder / "pocket.py", 'row["at"], state', 'row["at"].replace(":30+", ":40+"), state')
    assert screen_time(readers=["pocket.py"]) == 100


def test_a_reader_that_reads_another_file_is_never_reused(folder):
    edit(folder / "pocket.py", '["at"], state', '["at"].replace(":30+", open("s").read()), state')
    for seconds in (40, 50):
        write(folder, {"s": f":{seconds}+"})
        assert screen_time(readers=["pocket.py"]) == 60 + seconds


def test_a_packages_version_and_code_both_count(package, monkeypatch):
    computed = watch_steps(monkeypatch)
    assert [screen_time(), screen_time()] == [90, 90]
    assert len(computed) == 1
    edit(package / "pocket-1.dist-info/METADATA", "1.0", "1.1")
    assert "installed reader pocket changed" in str(phonetrait.status("out").rows())
    restart()
    assert (screen_time(), len(computed)) == (90, 2)
    code = package / "pocket_logs/__init__.py"
    edit(code, 'row["at"], state', 'row["at"].replace(":30+", ":40+"), state')
    with pytest.raises(phonetrait.InputError, match="Restart Python"):
        screen_time()
    restart()
    assert screen_time() == 100


def test_a_broken_package_is_named_and_spares_other_formats(package):
    edit(package / "pocket_logs/__init__.py", "import json", "import jsno")
    with pytest.raises(phonetrait.InputError, match=r"pocket_logs.__init__\.py, line 1: Module"):
        screen_time()
    write(package.parent, {"logs/battery.csv": f"person,time,level\na,{T},5\n"})
    assert phonetrait.read_logs("logs", format="plain", timezone="UTC").people.height == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('row["lit"]', 'row["on"]', "p01.jsonl, line 1. pocket.py, line 13: KeyError: 'on'"),
        ("level=", "percent=", 'line 5. pocket.py, line 17: ValueError: battery has no column "p'),
        (', state="on" if row["lit"] else "off"', "", "line 13: ValueError: screen needs state"),
        ('"unlock", "lock"', '"unlocks"', 'line 9: ValueError: screen has no "unlocks"'),
        ('unused(row["type"])', 'zone(person, row["at"], "Mars")', '"Mars" is not a time zone'),
        ('event("screen"', 'event("scren"', 'Did you mean "screen"'),
        ('else "off"', 'else "dark"', 'p01.jsonl, line 3: state is "dark"'),
        ('row["at"], level', '"noon", level', 'p01.jsonl, line 5: time is "noon"'),
        ("import json", "import json(", "pocket.py, line 1: SyntaxError"),
        ('"*.jsonl"', "lambda file: file.size", "pocket.py, line 6: AttributeError"),
        ('out.unused(row["type"])', "yield row", "yields nothing"),
        ('@reader("pocket", files="*.jsonl")', "", "declares no reader"),
        ('"pocket"', '"aware"', "Two readers are called aware"),
    ],
)
def test_a_mistake_gets_a_message_with_its_place(folder, capsys, old, new, message):
    edit(folder / "pocket.py", old, new)
    assert run_command(["extract", "logs", "--out", "out", "--readers", "pocket.py"]) == 2
    said = " ".join(capsys.readouterr().err.split())
    assert message in said
    assert "Traceback" not in said


def test_rows_of_a_table_fill_a_stream_of_ones_own(folder):
    code = """
from datetime import datetime, UTC
from phonetrait.readers import reader

@reader("watch", files="watch.csv")
def watch(file, out):
    out.event("pulse", 7, datetime(2024, 5, 1, 9, tzinfo=UTC), value=1.125)
    for row in file.rows("id", "when", "bpm"):
        out.event("pulse", row["id"], row["when"], value=row["bpm"])
"""
    write(folder, {"w.py": code, "logs/watch.csv": "Watch\nID;When;BPM\n7;2024-05-01 12:00;61,5\n"})
    own = {"pulse": {"coverage": "dense", "value": "value"}}
    logs = phonetrait.read_logs("logs", readers=["w.py"], own=own, timezone="Europe/Berlin")
    assert logs.streams["pulse"]["person", "value"].rows() == [("7", 1.125), ("7", 61.5)]
    assert clock(logs, "pulse") == ["05-01 11:00", "05-01 12:00"]


def test_a_mistyped_format_is_named(folder):
    with pytest.raises(phonetrait.InputError, match='Did you mean "pocket"'):
        phonetrait.read_logs("logs", readers=["pocket.py"], format="poket")
