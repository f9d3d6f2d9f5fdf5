"""Features of periods: worked examples, sums over days, and no look at what came later."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

from phonetrait.core.errors import InputError
from phonetrait.core.streams import STREAMS
from phonetrait.core.units import DAY, HOUR, MINUTE
from phonetrait.features.declaration import measure
from phonetrait.features.engine import batch_of, compute
from phonetrait.features.periods import cutting
from phonetrait.features.periods.cutting import Periods
from phonetrait.features.periods.engine import compute_periods
from phonetrait.features.periods.plan import PeriodPlan
from phonetrait.features.summaries import DAILY_MEAN, MEAN, VALUE
from phonetrait.features.windows import TIME
from tests.features.building import at, make_logs, north, phone_on, plan_for, table
from tests.features.test_invariance import PEOPLE, random_streams
from tests.ingest.clean.test_observed_time import MIDNIGHT, battery, logs_of, without

FILE = {"periods": Path("prompts.csv"), "period_features": "*"}
DAYS = {"by": "day", "period_features": "*"}
EITHER = pytest.mark.parametrize("kind", [FILE, DAYS], ids=["file", "calendar"])


def instant(wall):
    return round(wall.replace(tzinfo=ZoneInfo("Europe/Berlin")).timestamp() * 1000)


def values_in(logs, periods, kind, measures=()):
    plan = PeriodPlan.of(plan_for(logs, measures, **kind))
    values, hours = compute_periods(plan, batch_of(plan, logs), periods, list(logs.streams))
    return values.hstack(hours)


def between(kind, *edges, measures=(), **streams):
    """The features of `p` from each of these times to the next."""
    times = np.array([instant(at(edge)) for edge in edges])
    periods = Periods(0 * times[1:], times[:-1], times[1:])
    return values_in(make_logs(**streams), periods, kind, measures).to_dict(as_series=False)


@EITHER
def test_no_event_is_zero_and_no_logging_is_missing(kind):
    calls = table("direction", ("6 10:00", "outgoing"), ("6 11:00", "missed"))
    edges = ("6 09:00", "6 10:00", "6 11:00", "7 12:00", "7 18:00")
    found = between(kind, *edges, calls=calls, battery=phone_on(6, 8))
    assert found["call_count__total"] == [0, 1, 1, None]
    assert found["call_count__missed__total"] == [0, 0, 1, None]
    assert found["observed_hours"] == [1, 1, 13, 0]
    assert found["unlock_count__total"] == [None] * 4


@EITHER
def test_sessions_calls_and_app_use_are_shared_at_a_boundary(kind):
    found = between(
        kind,
        *("6 09:00", "6 10:00", "6 10:10", "6 11:00"),
        screen=table("state", ("6 09:50", "on"), ("6 09:51", "unlock"), ("6 10:20", "off")),
        apps=table("app", ("6 09:55", "a"), ("6 10:15", "b")),
        calls=table("direction duration", ("6 09:59", "outgoing", 900.0)),
    )
    assert found["screen_time__total"] == [600, 600, 600]
    assert found["session_count__total"] == [1, 0, 0]
    assert found["session_duration__mean"] == [600, None, None]
    assert found["app_time__app.a__total"] == [300, 600, 300]
    assert found["app_time__app.b__total"] == [0, 0, 300]
    assert found["call_duration__total"] == [60, 600, 240]
    assert found["call_count__total"] == [1, 0, 0]


@EITHER
def test_a_connection_from_long_before_counts_however_many_scans_follow(kind):
    scans = [(f"6 08:{minute}", "visible") for minute in range(10, 50)]
    wifi = table("state", ("6 07:00", "connected"), *scans, ("6 10:30", "disconnected"))
    found = between(kind, "6 06:00", "6 09:00", "6 10:00", "6 11:00", "6 12:00", wifi=wifi)
    assert found["wifi_time__total"] == [7200, 3600, 1800, 0]


def test_a_prompts_own_end_shows_no_connection_since_an_outage():
    logs = logs_of(
        battery=without(battery(96), (30, 38)),
        wifi=[(10, "connected"), (20, "disconnected"), (44, "disconnected")],
    )
    start, ends = (MIDNIGHT + 38 * 3600) * 1000, np.array([2, 8]) * HOUR
    periods = Periods(np.zeros(2, np.intp), np.full(2, start), start + ends)
    assert values_in(logs, periods, FILE)["wifi_time__total"].to_list() == [0, 6 * 3600]


def test_a_prompt_does_not_know_that_a_session_will_lose_its_end():
    screen = table("state", ("6 08:00", "on"), ("6 08:01", "off"), ("6 09:50", "on"))
    assert between(FILE, "6 09:00", "6 10:00", screen=screen)["screen_time__total"] == [600]
    assert between(DAYS, "6 09:00", "6 10:00", screen=screen)["screen_time__total"] == [0]


@EITHER
def test_a_step_belongs_to_the_period_in_which_it_arrives(kind):
    fixes = north(("6 08:50", 0), ("6 09:10", 1000), ("6 09:55", 1500), ("6 10:05", 4000))
    found = between(kind, "6 09:00", "6 10:00", "6 11:00", "6 12:00", locations=fixes)
    assert found["distance__total"] == pytest.approx([1500, 2500, 0])
    assert found["gyration__value"][0] == pytest.approx(250)
    assert found["displacement__mean"][0] == pytest.approx(500)


@EITHER
def test_a_reply_after_the_end_is_not_yet_a_reply(kind):
    rows = [("6 09:10", "incoming"), ("6 09:20", "outgoing"), ("6 09:50", "incoming")]
    texts = table("direction", *rows, ("6 10:01", "outgoing")).with_columns(contact=pl.lit("x"))
    assert between(kind, "6 09:00", "6 10:00", texts=texts)["text_response__rate"] == [0.5]


@measure(unit="s", summaries=(MEAN,))
def until_next_call(calls):
    """Looks ahead."""
    return calls.with_columns(value=(TIME.shift(-1) - TIME).over("person") / 1000)


@measure(summaries=(VALUE,))
def most_talk(calls):
    """Has one row a person."""
    return calls.group_by("person").agg(value=pl.col("duration").max())


@measure(summaries=(DAILY_MEAN,))
def made(calls):
    """Has only a summary over days."""
    return calls.filter(direction="outgoing")


OWN = (until_next_call, most_talk, made)


@EITHER
def test_a_users_measure_sees_one_period_at_a_time(kind):
    rows = [("6 09:00", 5.0), ("6 09:10", 30.0), ("6 09:59", 500.0), ("6 10:30", 7.0)]
    calls = table("duration", *rows).with_columns(direction=pl.lit("outgoing"))
    basic = kind | {"period_features": ()}
    found = between(basic, "6 09:00", "6 10:00", "6 11:00", measures=OWN, calls=calls)
    assert found["until_next_call__mean"] == [59 * 60 / 2, None]
    assert found["most_talk__value"] == [60, 7]
    assert found["made__total"] == [3, 1]


@pytest.fixture(scope="module")
def streams():
    return random_streams(1, 6000)


@pytest.fixture(scope="module")
def logs(streams):
    return make_logs(**streams)


def everyones(starts, ends):
    person = np.repeat(np.arange(len(PEOPLE)), len(starts))
    return Periods(person, np.tile(starts, len(PEOPLE)), np.tile(ends, len(PEOPLE)))


def test_days_add_up_to_the_persons_total_in_every_measure(logs):
    midnights = [instant(at("2024-03-19") + timedelta(day)) for day in range(32)]
    periods = everyones(midnights[:-1], midnights[1:])
    days = values_in(logs, periods, DAYS).with_columns(person=periods.person)
    sums = days.group_by("person").sum().sort("person")
    # Each measure again, with a total where it declares none.
    of_periods = PeriodPlan.of(plan_for(logs, **DAYS))
    totals = of_periods.dictionary["feature"].to_list()
    whole = dict(
        zip(totals, compute(of_periods, logs)["features"]["values"].to_numpy().T, strict=True)
    )
    names = [name for name in totals if name.endswith("__total") and np.isfinite(whole[name]).all()]
    assert {"distance__total", "screen_time__total"} <= {*names}
    assert sum(whole[name].any() for name in names) > 70
    # Calls are shared to the millisecond.
    wrong = [n for n in names if not np.allclose(sums[n], whole[n], atol=0.05, rtol=1e-9)]
    assert wrong == []


@pytest.fixture(scope="module")
def two_futures(streams):
    """Twins of one person, each with a prompt, after which all their events are replaced."""
    prompts = instant(at("2024-03-26")) + np.arange(24) * (97 * MINUTE + 777)
    twins = pl.DataFrame({"person": [f"t{n:02}" for n in range(24)], "prompt": prompts})
    until, is_past = TIME.lt(int(prompts[-1]) + DAY), TIME.lt(pl.col("prompt"))

    def copied(rows):
        return rows.filter(until, person="a").drop("person").join(twins, how="cross")

    ours, others = {name: copied(rows) for name, rows in streams.items()}, random_streams(2, 6000)
    mixed = {
        name: pl.concat([rows.filter(is_past), copied(others[name]).filter(~is_past)])
        for name, rows in ours.items()
    }
    logs = make_logs(**ours)
    return prompts, logs, replace(make_logs(**mixed), coverage=logs.coverage, spans=logs.spans)


@EITHER
def test_later_events_change_only_what_the_dictionary_declares(two_futures, kind):
    prompts, *futures = two_futures
    dictionary = PeriodPlan.of(plan_for(futures[0], OWN, **kind)).described()
    # Both logs have the same spans, and are clean already.
    held = {"observed spans", "late screen events", "location spikes"}
    whole_log = dict(dictionary["feature", "whole_log"].iter_rows())
    declared = {name for name, words in whole_log.items() if set(words.split("; ")) - held}
    assert len(declared) < dictionary.height / (8 if kind is FILE else 2)
    ends = np.repeat(prompts, 2)
    periods = Periods(np.arange(48) // 2, ends - np.tile([HOUR, DAY], 24), ends)
    before, after = (values_in(logs, periods, kind, OWN) for logs in futures)
    changed = {name for name in before.columns if not before[name].equals(after[name])}
    assert changed - declared == set()
    assert changed, "home and places are learned from the whole log"


def test_values_do_not_depend_on_the_other_periods(logs, monkeypatch):
    rng = np.random.default_rng(0)
    starts = instant(at("2024-03-20")) + rng.integers(0, 28 * DAY, 12)
    periods = everyones(starts, starts + rng.integers(1, 30, 12) * HOUR)
    together = values_in(logs, periods, FILE)
    order = np.append(rng.permutation(36)[:20], [3, 3])
    monkeypatch.setattr(cutting, "_MOST_PERIODS", 15)
    mixed = Periods(periods.person[order], periods.start[order], periods.end[order])
    assert values_in(logs, mixed, FILE).equals(together[order])


def test_the_basic_features_are_few_and_patterns_choose_others(logs):
    def names(**settings):
        return set(PeriodPlan.of(plan_for(logs, by="day", **settings)).dictionary["feature"])

    assert set(logs.streams) == set(STREAMS)
    basic = names()
    assert {"call_count__total", "screen_time__total", "distance__total"} <= basic
    assert len(basic) < 200
    assert not any("__app." in name or "daily_mean" in name or "night" in name for name in basic)
    assert names(period_features="app_time__app.com.w*__total") == {
        "app_time__app.com.whatsapp__total"
    }
    assert names(exclude="distance__*") == basic - {"distance__total"}
    assert names(include="step_count*") == {"step_count__total"}
    with pytest.raises(InputError, match='period_features: "call_count__daily_mean" matches no'):
        names(period_features="call_count__daily_mean")
