"""Features of some days, worked out by hand, and the streams that features need."""

import polars as pl

from phonetrait.features.needs import app_lengths, with_needs
from phonetrait.features.parts import compute_parts, study_days
from tests.features.building import make_logs, phone_on, plan_for, table


def parts(logs, *include):
    plan, days = plan_for(logs, include=include), study_days(logs.coverage, logs.declared)
    found = {
        name: pl.DataFrame(values, list(plan.dictionary["feature"]), orient="row", nan_to_null=True)
        for name, values in compute_parts(plan, logs, days, [3])
    }
    return {name: values.select(include).row(0) for name, values in found.items()}


def test_left_out_days_are_unobserved_and_quiet_ones_are_zero():
    times = ("6 10:00", "6 11:00", "8 10:00", "8 13:00", "11 23:59")
    calls = table("direction duration", *((time, "outgoing", 600.0) for time in times))
    logs = make_logs(calls=calls, battery=phone_on(6, 7, 8, 10, 11, 12))
    wanted = ("call_count__daily_mean", "call_gap__mean", "call_duration__total")
    assert parts(logs, *wanted) == {
        "odd days": (5 / 3, 7200, 2460),  # 6, 8 and 11 May; the last call ends at midnight.
        "even days": (0, None, 0),
        "first half": (4 / 3, 17 * 3600, 2400),
        "second half": (1 / 3, None, 600),
        "first 3 days": (4 / 3, 17 * 3600, 2400),
    }


def test_no_session_crosses_a_cut_and_a_spell_is_shared_through_a_clock_change():
    evenings = [f"2024-03-{day} 23:00" for day in (29, 30, 31)]
    screen = table(
        "state",
        *(("2024-03-29 23:50", "on"), ("2024-03-30 00:10", "off")),
        *(("2024-03-31 23:30", "on"), ("2024-03-31 23:31", "off"), ("2024-04-01 12:00", "off")),
    )
    sleep = table(
        "duration", *((time, 8 * 3600.0) for time in evenings), ("2024-04-01 15:00", 60.0)
    )
    logs = make_logs(screen=screen, sleep=sleep)
    found = parts(logs, "screen_time__total", "sleep_time__total", "sleep_duration__mean")
    assert found["odd days"] == (60, 9 * 3600, None)
    assert found["even days"] == (0, 15 * 3600 + 60, None)
    assert found["first 3 days"] == (1260, 17 * 3600, 8)


def test_a_wearables_history_is_no_part_of_the_study():
    steps = table("steps", ("2024-01-01 12:00", 5.0), ("6 12:00", 7.0), ("9 12:00", 11.0))
    found = parts(make_logs(steps=steps, battery=phone_on(6, 7, 8, 9)), "step_count__total")
    assert (found["first 3 days"], found["second half"]) == ((7,), (11,))


def test_what_the_table_of_people_says_is_known_at_once_and_has_no_reliability():
    logs = make_logs(battery=phone_on(6, 7), people=pl.DataFrame({"person": "p", "friends": 9.0}))
    known = {name: row for name, row in parts(logs, "friends__value").items() if row != (None,)}
    assert known == {"first 3 days": (9,)}


def needs(people_with_apps, duration):
    def of(people, columns, *row):
        return pl.concat(table(columns, ("6 10:00", *row), person=f"p{n}") for n in range(people))

    logs = make_logs(
        apps=of(people_with_apps, "app duration", "a.b", duration),
        screen=of(5, "state", "unlock"),
        calls=of(5, "direction", "outgoing"),
        texts=of(4, "direction", "outgoing"),
    )
    names = ["app_count__daily_mean", "app_time__daily_mean", "first_use__mean"]
    names.append("interaction_count__total")
    found = with_needs(plan_for(logs, include=names), app_lengths(logs), logs.coverage)
    return [found.filter(feature=name)["needs"].item() for name in names]


def test_what_a_feature_needs_depends_on_the_logs():
    assert needs(5, 10.0) == ["apps", "apps", "apps+screen", "calls+texts"]
    assert needs(5, None) == ["apps", "apps+screen", "apps+screen", "calls+texts"]
    assert needs(4, None) == ["apps", "apps+screen", "screen", "calls+texts"]
