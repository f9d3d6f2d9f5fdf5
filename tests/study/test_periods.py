"""Tables of periods, from the command to the file."""

from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

import phonetrait
from phonetrait.cli.main import run_command
from phonetrait.study.stages import extraction
from tests.study.support import csv_files, edit, watch_steps

pytestmark = pytest.mark.usefixtures("svg_only")

CALLS = """person,time,direction,duration
007,2024-03-30 09:30:00,outgoing,60
007,2024-03-30 23:59:00,outgoing,180
007,2024-03-31 07:00:00,missed,0
007,2024-03-31 22:30:00,incoming,10
007,2024-04-01 06:00:00,incoming,10
anna-b,2024-03-31 09:45:00,incoming,5
"""
QUICK = {"timezone": "Europe/Berlin", "include": "call_*", "quiet": True, "jobs": 1}


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "calls.csv").write_text(CALLS)
    return tmp_path / "logs"


def of_file(logs, text, out=None, **options):
    (file := logs.parent / "prompts.csv").write_text(text)
    return phonetrait.extract(logs, out, periods=file, **QUICK | options)


def clock(column):
    return column.dt.strftime("%d %H:%M").to_list()


def test_days_follow_the_clock_change(logs, tmp_path):
    options = ["--timezone", "Europe/Berlin", "--by", "day", "--out", str(tmp_path / "out")]
    assert run_command(["extract", str(logs), *options]) == 0
    days = pl.read_csv(tmp_path / "out" / "period_features.csv", schema_overrides={"person": str})
    dictionary = pl.read_csv(tmp_path / "out" / "period_dictionary.csv")
    assert days.columns == ["person", "start", "end", "observed_hours", *dictionary["feature"]]
    assert days.row(1)[:4] == ("007", "2024-03-31 00:00:00", "2024-04-01 00:00:00", 23)
    assert days["call_count__total"].to_list() == [2, 2, 1, 1]
    assert days["call_duration__total"].to_list() == [120, 130, 10, 5]


def test_weeks_begin_on_monday(logs):
    weeks = phonetrait.extract(logs, by="week", **QUICK).period_features.filter(person="007")
    assert clock(weeks["start"]) == ["25 00:00", "01 00:00"]
    assert weeks["call_count__total"].to_list() == [4, 1]


@pytest.mark.parametrize("parts", ["morning, late=22:00-6", {"morning": "", "late": "22-06:00"}])
def test_parts_of_days(logs, parts):
    rows = phonetrait.extract(logs, parts=parts, **QUICK).period_features.filter(person="007")
    assert rows["part"].to_list() == ["late", "morning"] * 3 + ["late"]
    assert clock(rows["start"])[:3] == ["29 22:00", "30 06:00", "30 22:00"]
    assert rows["call_count__total"].to_list()[1:6] == [1, 1, 1, 1, 1]
    assert rows["observed_hours"][2] == 7


def test_days_follow_a_journey(logs, tmp_path):
    (tmp_path / "zones.csv").write_text("person,time,timezone\n007,2024-03-30T12:00Z,Asia/Tokyo\n")
    options = {"by": "day", "timezones": tmp_path / "zones.csv"}
    days = phonetrait.extract(logs, **options, **QUICK).period_features.filter(person="007")
    assert days["call_count__total"].to_list() == [2, 2, 1]
    assert clock(days["end"]) == ["31 00:00", "01 00:00", "02 00:00"]
    file = "person,start,end\n007,2024-03-30 10:00,2024-03-31 00:00\n"
    found = of_file(logs, file, timezones=options["timezones"]).period_features
    assert found["observed_hours"].to_list() == [6]


def test_every_row_of_a_file_stays_in_its_place_with_its_columns(logs, tmp_path):
    results = of_file(
        logs,
        "Participant;mood;code;Time\n"
        "ANNA-B;-1,5;01;31.03.2024 10:00\n"
        "7;2;02;2024-03-30T09:00:00Z\n"
        "nobody;NA;03;2024-07-01T09:00:00Z\n"
        "007;3;04;30.03.2024 09:30\n"
        "007;4;05;\n"
        "7;2;02;2024-03-30T09:00:00Z\n"
        "007;5;06;2024-12-01T09:00:00Z\n",
        tmp_path / "out",
        before="1h",
    )
    rows = results.period_features
    assert rows.columns[:7] == ["person", "start", "end", "observed_hours", "mood", "code", "Time"]
    assert rows["person"].to_list() == ["anna-b", "007", "nobody", *["007"] * 4]
    assert rows["call_count__total"].to_list() == [1, 1, None, 0, None, 1, None]
    assert rows["observed_hours"].to_list() == [1, 1, 0, 1, 0, 1, 0]
    ends = ["31 10:00", "30 10:00", "01 11:00", "30 09:30", None, "30 10:00", "01 10:00"]
    assert clock(rows["end"]) == ends
    assert ",-1.5,01,31.03.2024 10:00," in (tmp_path / "out" / "period_features.csv").read_text()
    assert "the rows of nobody have missing" in " ".join(results.private_notes["note"])
    assert "nobody" not in str(results.notes.rows())


def test_a_frame_gives_the_periods_too(logs):
    edges = {"start": [datetime(2024, 3, 30)], "end": [datetime(2024, 3, 31, 7)]}
    frame = pl.DataFrame({"person": ["007"], **edges, "mood": [2.5]})
    rows = phonetrait.extract(logs, periods=frame, **QUICK).period_features
    assert rows["mood", "call_count__total"].rows() == [(2.5, 2)]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("person,time\n007,2024-03-30 10:00", {}, "Say how long the period before"),
        ("person,start,end\n007,2024-03-30,2024-03-31", {"before": "1h"}, "leave out --before"),
        ("person,start,end\n007,2024-03-30,2024-03-30", {}, "line 2: end .* not after start"),
        ("person,time\n007,soon", {"before": "1h"}, 'line 2: time is "soon"'),
        ("person,time\n007,03/04/2024 10:00", {"before": "1h"}, "day or the month comes first"),
        ("person,time\n,2024-03-30 10:00", {"before": "1h"}, "line 2: person is empty"),
        ("person,time\nx,2024-03-30 10:00", {"before": "1h"}, "Spell each ID the same way"),
        ("person,time,end\n007,2024-03-30 10:00,1", {"before": "1h"}, 'column "end" of its own'),
        ("person,time\n007,2024-03-30 10:00", {"before": "60"}, "with its unit"),
        ("person,time\n007,2024-03-30 10:00", {"by": "day"}, "either `periods`, or `by`"),
    ],
)
def test_mistakes_are_named(logs, text, options, message):
    with pytest.raises(phonetrait.InputError, match=message):
        of_file(logs, text + "\n", **options)


PROMPTS = "person,time,mood\n007,2024-03-30 10:00,1\nanna-b,2024-03-31 10:00,2\n"


def test_status_and_resuming_follow_the_periods_file(logs, tmp_path, monkeypatch):
    out = tmp_path / "out"
    with monkeypatch.context() as stopping:
        stopping.setattr(extraction, "check_totals", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            of_file(logs, PROMPTS, out, before="1h")
    assert "finished parts are kept" in phonetrait.status(out)["why"][0]
    with monkeypatch.context() as resuming:
        resuming.setattr(extraction, "load_batch", lambda *_: 1 / 0)
        assert of_file(logs, PROMPTS, out, before="1h").period_features.height == 2
    computed = watch_steps(monkeypatch)
    of_file(logs, PROMPTS, out, before="1h")
    assert computed == []
    edit(tmp_path / "prompts.csv", "10:00,1", "10:00,5")
    assert "prompts.csv changed" in phonetrait.status(out)["why"][0]
    phonetrait.extract(logs, out, **QUICK)
    assert not (out / "period_features.csv").exists()


def test_forget_takes_a_persons_periods_and_keeps_them_out(logs, tmp_path):
    out = tmp_path / "out"
    before = of_file(logs, PROMPTS, out, before="1h").period_features
    phonetrait.forget("anna-b", out)
    erased = csv_files(out)
    assert not any(b"anna" in content for content in erased.values())
    for stored in out.rglob("*.parquet"):
        assert "anna" not in str(pl.read_parquet(stored).rows())
    assert of_file(logs, PROMPTS, out, before="1h").period_features.equals(before.head(1))
    assert csv_files(out)["period_features.csv"] == erased["period_features.csv"]


def test_a_study_file_gains_periods_and_keeps_its_models(study, monkeypatch):
    edit(study, "max_apps = 5", 'max_apps = 5\nby = "week"')
    computed = watch_steps(monkeypatch)
    results = phonetrait.run(study, quiet=True)
    assert "models" not in computed
    sums = results.period_features.group_by("person").agg(pl.sum("call_count__total"))
    totals = results.features["person", "call_count__total"].fill_null(0)
    assert dict(sums.rows()) == dict(totals.rows())
    assert not any(name.startswith("period") for name in results.shareable)


RAPIDS = {
    **{
        ("calls", f"{way}_count"): f"call_count__{way}__total"
        for way in ("incoming", "outgoing", "missed")
    },
    ("messages", "received_count"): "text_count__incoming__total",
    ("messages", "sent_count"): "text_count__outgoing__total",
    ("screen", "countepisodeunlock"): "unlock_count__total",
}


@pytest.mark.parametrize(
    ("label", "how"), [("daily", {"by": "day"}), ("morning", {"parts": "morning"})]
)
def test_counts_equal_those_of_rapids(real_data, label, how):
    folder, compared = real_data / "aware", 0
    results = phonetrait.extract(folder, timezone="America/New_York", quiet=True, **how)
    ours = results.period_features.rows_by_key(["person", "start"], named=True, unique=True)
    for person in ("android", "ios"):
        for (name, column), feature in RAPIDS.items():
            rows = pl.read_csv(folder / f"rapids-features/{person}_{name}.csv", null_values="NA")
            for row in rows.iter_rows(named=True):
                # RAPIDS counts a session again in each part of the day that it reaches into.
                if row["local_segment_label"] == label and (label, name) != ("morning", "screen"):
                    start = datetime.fromisoformat(row["local_segment_start_datetime"])
                    theirs = row[f"phone_{name}_rapids_{column}"]
                    assert ours[person, start][feature] == theirs, (person, start, feature)
                    compared += 1
    assert compared >= (80 if label == "daily" else 60)


def test_the_hour_before_each_studentlife_prompt(real_data):
    """Beside plain loops over the cleaned events."""
    export, file = real_data / "studentlife", real_data / "studentlife-prompts.csv"
    results = phonetrait.extract(export, periods=file, before="1h", quiet=True)
    rows, hours, prompts = results.period_features, results.period_coverage, pl.read_csv(file)
    assert rows["person", "time", "pam"].equals(prompts)
    assert rows.height == 9040
    zone = ZoneInfo("America/New_York")
    assert rows["end"].to_list() == [
        datetime.fromtimestamp(time, zone).replace(tzinfo=None) for time in prompts["time"]
    ]
    logs, compared = phonetrait.read_logs(export), Counter()

    def inside(own, pieces):
        return np.any([(own["time"] >= a) & (own["time"] < b) for a, b in pieces], axis=0)

    def count(own, pieces):
        return inside(own, pieces).sum()

    def seconds(own, pieces):
        ends = own["time"] + own["duration"]
        shares = [np.minimum(ends, b) - np.maximum(own["time"], a) for a, b in pieces]
        return np.nansum(np.clip(shares, 0, None))

    def devices(own, pieces):
        return len(set(own["device"][inside(own, pieces) & (own["rssi"] >= -80)]))

    for feature, stream, where, compute in [
        ("call_count__total", "calls", {}, count),
        ("call_count__missed__total", "calls", {"direction": "missed"}, count),
        ("text_count__total", "texts", {}, count),
        ("text_count__outgoing__total", "texts", {"direction": "outgoing"}, count),
        ("call_duration__total", "calls", {}, seconds),
        ("idle_time__total", "idle", {}, seconds),
        ("bluetooth_devices__distinct", "bluetooth", {}, devices),
    ]:
        events = (
            logs.streams[stream]
            .filter(True, **where)
            .with_columns(pl.col("time").dt.epoch("ms") / 1000)
        )
        columns = {"time", "duration", "rssi", "device"} & set(events.columns)
        by_person = {
            one: {name: own[name].to_numpy() for name in columns}
            for one in prompts["person"].unique()
            for own in [events.filter(pl.col("person").cast(pl.String) == one)]
        }
        spans = logs.spans.filter(stream=stream).with_columns(pl.col("start", "end").dt.epoch("s"))
        observed = spans.select("person", "start", "end").rows_by_key("person")
        for (one, end), value, seen in zip(
            prompts["person", "time"].rows(), rows[feature], hours[stream], strict=True
        ):
            start = end - 3600
            pieces = [(max(a, start), min(b, end)) for a, b in observed.get(one, [])]
            pieces = [(a, b) for a, b in pieces if a < b]
            covered = sum(b - a for a, b in pieces)
            assert seen == pytest.approx(covered / 3600)
            expected = compute(by_person[one], pieces) if covered else None
            assert value == expected or value == pytest.approx(expected), (feature, one, end)
            compared[feature] += bool(value)
    assert min(compared.values()) > 20
