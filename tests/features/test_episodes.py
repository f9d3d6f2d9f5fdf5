"""Sessions, tracks and places from messy events, and the difference between zero and missing."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN
from sklearn.metrics.pairwise import haversine_distances

from phonetrait.core.sphere import unit_vectors
from phonetrait.core.units import EARTH_METRES
from phonetrait.features.episodes import geometry
from phonetrait.features.episodes.places import dbscan
from phonetrait.ingest.settings import LogSettings
from phonetrait.ingest.staging import read_logs
from tests.features.building import (
    METRES_A_DEGREE,
    at,
    extract,
    features,
    make_logs,
    north,
    phone_on,
    table,
)

NO_END = "start of a screen session with no end"


def events(column, text):
    """Read "10:00 on, 10:05 off" as events on 6 May."""
    return table(column, *[(f"6 {t}", what) for t, what in map(str.split, text.split(","))])


def test_quiet_observed_days_are_zero_and_unobserved_days_are_not():
    calls = table("direction", *[(f"{d} 10:0{i}", "outgoing") for i, d in enumerate("11111144")])
    people, _ = extract(
        make_logs(calls=calls, battery=pl.concat([phone_on(1, 2, 4, 5), phone_on(1, person="q")]))
    )
    assert people["p"]["call_count__daily_mean"] == 2
    assert people["p"]["call_count__missed__total"] == 0
    assert people["p"]["call_duration__total"] is people["p"]["call_contacts__distinct"] is None
    assert {value for name, value in people["q"].items() if name.startswith("call")} == {None}
    assert people["p"]["distance__total"] is people["p"]["text_count__total"] is None


def test_what_a_logger_cannot_record_is_missing():
    calls = table("direction contact", ("6 10:00", "outgoing", "a"))
    system = table("event", ("6 10:00", "boot"))
    cannot = [("p", "calls", "missed"), ("p", "calls", "contact"), ("p", "system", "flight_on")]
    found = extract(make_logs(calls=calls, system=system, unrecorded=cannot))[0]["p"]
    assert found["call_count__total"] == 1
    assert found["call_count__missed__total"] is found["call_contacts__distinct"] is None
    assert found["flight_time__daily_mean"] is found["system_count__flight_on__daily_mean"] is None


def test_numbers_hashed_differently_each_way_give_no_response_rate():
    def chat(recipient):
        received = [(f"6 {hour}:00", "incoming", "+1555") for hour in range(10)]
        sent = [(f"6 {hour}:01", "outgoing", recipient) for hour in range(10)]
        return features(texts=table("direction contact", *received, *sent))

    names = ["text_response__rate", "text_response__daily_mean", "text_in_out_similarity__jaccard"]
    assert [*map(chat("+1555").get, names)] == [1, 10, 1]
    assert [*map(chat("555").__getitem__, names)] == [None, None, None]


def test_a_log_without_unlocks_or_without_ends_cannot_record_them():
    flashes = [(f"6 {hour}:0{i}", s) for hour in range(6, 9) for i, s in enumerate(["on", "off"])]
    found = features(screen=table("state", *flashes))
    assert (found["screen_time__total"], found["use_count__daily_mean"]) == (180, 3)
    assert found["unlock_count__total"] is found["check_count__daily_mean"] is None
    found = features(screen=table("state", *[(time, "unlock") for time, _ in flashes]))
    assert (found["unlock_count__total"], found["screen_time__total"]) == (6, None)


def test_a_total_of_nothing_but_unknown_values_is_missing():
    calls = [("6 10:00", "outgoing", None), ("6 11:00", "missed", 0.0)]
    assert features(calls=table("direction duration", *calls))["call_duration__total"] is None
    found = features(calls=table("direction duration", *calls, ("6 12:00", "incoming", 77.0)))
    assert found["call_duration__total"] == found["call_duration__incoming__daily_mean"] == 77
    assert found["call_duration__outgoing__total"] is None
    assert found["call_duration__night__total"] == 0


def test_an_app_whose_time_nobody_measured_is_missing():
    found = features(apps=table("app duration", ("6 10:00", "a", 60.0), ("6 11:00", "b", None)))
    assert found["app_time__app.a__daily_mean"] == 60
    assert found["app_time__app.b__daily_mean"] is None
    assert found["app_count__app.b__daily_mean"] == 1


def test_an_unpaired_unlock_counts_but_has_no_time():
    screen = events("state", "10:00 unlock, 10:10 lock, 12:00 unlock, 15:00 unlock, 15:05 lock")
    people, audit = extract(make_logs(screen=screen))
    assert (people["p"]["unlock_count__total"], people["p"]["screen_time__total"]) == (3, 900)
    assert audit == {NO_END: 1}


@pytest.mark.parametrize(
    ("text", "sessions", "seconds", "unpaired"),
    [
        ("10:00 on, 10:00:00.05 lock, 10:00:03 unlock, 10:02 off, 10:02:05 lock", 1, 120, 0),
        ("10:00 on, 10:00:30 lock, 10:01 unlock, 10:02 off, 10:03 lock", 1, 120, 0),
        ("10:00 on, 10:00 lock, 10:00 unlock, 10:02 off, 10:02 lock", 1, 120, 0),
        ("10:00 unlock, 10:00:00.5 on, 10:00:00.55 lock, 10:02 off", 1, 120, 0),
        ("10:00 on, 10:01 off, 10:01 on, 10:03 off", 2, 180, 0),
        ("10:00 unlock, 10:01 lock, 10:01 unlock, 10:03 lock", 2, 180, 0),
        ("10:00 unlock, 10:00 lock", 1, 0, 0),
        ("10:00 on, 10:00:05 unlock, 10:02 lock, 10:02:10 off", 1, 130, 0),
        ("10:00 on, 10:00:05 unlock, 10:02 lock, 15:00 on, 15:01 off", 2, 180, 0),
        ("10:00 on, 10:00:05 unlock, 10:02 lock, 15:00 off", 1, 120, 0),
        ("10:00 on, 15:00 on, 15:00 lock, 15:01 off", 1, 60, 1),
        ("10:00 on, 15:00 unlock, 15:01 off", 1, 60, 1),
        ("10:00 off, 11:00 lock, 12:00 on", 0, 0, 1),
    ],
)
def test_screen_sessions(text, sessions, seconds, unpaired):
    people, audit = extract(make_logs(screen=events("state", text)), include="s*__total")
    assert people["p"]["session_count__total"] == sessions
    assert people["p"]["screen_time__total"] == seconds
    assert audit.get(NO_END, 0) == unpaired


def test_a_shutdown_ends_a_session_and_an_endless_one_is_set_aside():
    screen = events("state", "01:00 on, 05:00 on, 23:00 off")
    people, audit = extract(make_logs(screen=screen, system=events("event", "01:01 shutdown")))
    assert people["p"]["screen_time__total"] == 60
    assert audit == {"start of a screen session longer than 12 hours": 1}


def test_a_session_over_midnight_is_shared_between_the_days():
    found = features(screen=table("state", ("10 23:50", "unlock"), ("11 00:20", "lock")))
    assert found["screen_time__weekday__total"] == 600
    assert found["screen_time__weekend__total"] == 1200
    assert (found["session_count__total"], found["session_duration__mean"]) == (1, 1800)


def test_a_session_over_a_clock_change_keeps_its_true_length():
    screen = table("state", ("2024-03-31 01:00", "unlock"), ("2024-03-31 09:00", "lock"))
    found = features(screen=screen)
    assert found["screen_time__night__total"] == 6 * 3600
    assert found["screen_time__day__total"] == 3600


def test_gaps_run_on_utc():
    times = [datetime(2024, 10, 27, hour, 30, tzinfo=UTC) for hour in (0, 1)]
    assert features(calls=table("direction", *[(t, "missed") for t in times]))[
        "call_gap__median"
    ] == (3600)


@pytest.mark.parametrize(
    ("apps", "screen", "a", "b"),
    [
        ("10:00 A, 11:02 B", "10:05 off, 11:00 unlock, 11:03 off", 420, 60),
        # A glance at the lock screen does not resume the app, unless no unlocks are logged.
        ("10:00 A, 11:02 B", "10:05 off, 10:30 on, 10:31 off, 11:00 unlock, 11:03 off", 420, 60),
        ("10:00 A, 11:02 B", "10:05 off, 11:00 on, 11:03 off", 420, 60),
        # The end of the first stretch was lost.
        ("10:00 A, 11:02 B", "10:59 on, 11:00 unlock, 11:03 lock", 120, 60),
        ("10:00 A, 10:01 B", "10:00 on, 10:00 lock, 10:00:09 unlock, 18:00 off", 60, 7200),
        ("10:00 A, 10:01 B", "09:59 unlock", 60, None),
    ],
)
def test_app_time(apps, screen, a, b):
    found = features(apps=events("app", apps), screen=events("state", screen))
    assert found["app_time__app.A__daily_mean"] == found["app_duration__app.A__max"] == a
    assert found["app_time__app.B__daily_mean"] == b


def test_app_starts_alone_give_counts_but_no_time():
    found = features(apps=events("app", "10:00 A, 15:00 B"))
    assert found["app_count__daily_mean"] == 2
    assert found["app_time__daily_mean"] is found["app_duration__mean"] is None


def minutes(count, step=1):
    return [at("6 00:00") + timedelta(minutes=step * i) for i in range(count)]


@pytest.mark.parametrize("fixes", [11, 61, 1201])
def test_a_trip_has_its_length_at_any_sampling_rate(fixes):
    trip = zip(minutes(fixes, 60 / fixes), np.linspace(0, 10_000, fixes), strict=True)
    assert features(locations=north(*trip))["distance__total"] == pytest.approx(10_000, rel=0.02)


@pytest.mark.parametrize("wrong", [(0.0, 0.0), (58.1, 10.0)])
def test_a_wild_fix_in_a_file_adds_nothing_to_a_trip(tmp_path, wrong):
    trip = north(*zip(minutes(61), np.linspace(0, 10_000, 61), strict=True))
    trip[30, "latitude"], trip[30, "longitude"] = wrong
    trip.write_csv(tmp_path / "locations.csv")
    logs = read_logs(LogSettings(path=tmp_path, timezone="Europe/Berlin"))
    assert extract(logs)[0]["p"]["distance__total"] == pytest.approx(10_000)


def test_a_flight_over_the_date_line_is_kept():
    fixes = table("latitude longitude", ("6 08:00", 0.0, 170.0), ("6 18:00", 0.0, -170.0))
    found = features(locations=fixes)
    assert found["distance__total"] == pytest.approx(20 * METRES_A_DEGREE)
    assert found["daily_circle__mean"] == pytest.approx(10 * METRES_A_DEGREE)


def test_jitter_is_not_travel():
    scatter = np.random.default_rng(0).normal(0, 20, (2, 1440))
    scatter[0, 700] = 250
    fixes = north(*zip(minutes(1440), scatter[0], strict=True)).with_columns(
        longitude=10 + scatter[1] / METRES_A_DEGREE / np.cos(np.radians(50))
    )
    found = features(locations=fixes)
    assert (found["places__distinct"], found["places__entropy"]) == (1, 0)
    assert found["distance__total"] == found["gyration__value"] == found["daily_circle__mean"] == 0


@pytest.mark.parametrize(
    ("step", "accuracy", "metres"), [(20, 5.0, 500), (1, 5.0, 0), (20, 40.0, 0), (20, None, 0)]
)
def test_one_precise_fix_nearby_is_a_visit_if_there_was_time(step, accuracy, metres):
    fixes = north(*zip(minutes(5, step), [0, 0, 250, 0, 0], strict=True))
    found = features(locations=fixes.with_columns(accuracy=accuracy))
    assert found["distance__total"] == pytest.approx(metres)


@pytest.mark.parametrize("times", [["6 10:00"], ["2023-05-06 10:00", "2024-05-06 10:00"]])
def test_lone_fixes_say_nothing(times):
    people, audit = extract(make_logs(locations=north(*[(time, 0) for time in times])))
    assert set(people["p"].values()) == {None}
    assert audit == {"fix with no other within 24 hours": len(times)}


def test_home_is_where_most_weeknights_are_spent():
    # Monday and Tuesday night at 0; Wednesday night, and all of Friday to Sunday, 5 km away.
    times = minutes(6 * 48 + 24, 30)
    fixes = north(*[(time, 5000 * (time >= at("8 12:00"))) for time in times])
    fixes = fixes.filter(~pl.col("time").is_between(at("9 20:00"), at("10 09:00")))
    assert features(locations=fixes)["home_distance__weekend__mean"] == pytest.approx(5000)


def test_days_follow_the_clock_of_a_traveller():
    # Berlin until 20:00 UTC, then New York: the session is 21:00 to 22:00, then 16:00 to 17:00.
    logs = make_logs(screen=events("state", "21:00 unlock, 23:00 lock"))
    flight = logs.offsets.with_columns(
        time=pl.lit(datetime(2024, 5, 6, 20, tzinfo=UTC)).dt.cast_time_unit("ms"),
        offset=pl.lit(-4 * 3_600_000, pl.Int64),
    )
    found = extract(replace(logs, offsets=pl.concat([logs.offsets, flight])))[0]["p"]
    assert (found["screen_time__day__total"], found["screen_time__night__total"]) == (7200, 0)


def scattered(seed, count, degrees):
    angles = np.random.default_rng(seed).normal((50, 10), degrees, (count, 2))
    return np.radians(angles), unit_vectors(*angles.T)


@given(st.integers(0, 1000))
def test_dbscan_equals_scikit_learn(seed):
    angles, points = scattered(seed, 150, 0.004)
    weight = np.random.default_rng(seed).integers(1, 3, 150).astype(np.intp)
    theirs = DBSCAN(100 / EARTH_METRES, min_samples=4, metric="haversine")
    theirs.fit(angles, sample_weight=weight)
    ours = dbscan(points, np.zeros(150, np.intp), weight, 100.0, 4)
    assert ((ours < 0) == (theirs.labels_ < 0)).all()
    cores = theirs.core_sample_indices_
    pairs = set(zip(ours[cores], theirs.labels_[cores], strict=True))
    assert len(pairs) == len(set(ours[ours >= 0])) == theirs.labels_.max() + 1


@given(st.integers(0, 1000))
def test_diameter_and_enclosing_circle_equal_brute_force(seed):
    angles, points = scattered(seed, 9, 0.05)
    metres, group = haversine_distances(angles) * EARTH_METRES, np.zeros(9, np.intp)
    assert geometry.diameters(points, group)[0] == pytest.approx(metres.max())
    radii = [metres.max() / 2]
    for i, j, k in combinations(range(9), 3):
        a, b, c = sorted([metres[i, j], metres[j, k], metres[i, k]])
        if a * a + b * b > c * c:  # The circle of an acute triangle passes through its corners.
            radii.append(a * b * c / np.sqrt((a + b + c) * (b + c - a) * (a + c - b) * (a + b - c)))
    assert geometry.enclosing_radii(points, group)[0] == pytest.approx(max(radii), rel=1e-5)
