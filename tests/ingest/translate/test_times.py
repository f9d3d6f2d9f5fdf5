import datetime as dt
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phonetrait.core.errors import InputError
from tests.ingest.samples import DAY, T, audited, clock, csv, observed, read


def calls(*times):
    return {"calls.csv": csv("person,time,direction", *(f'a,"{time}",incoming' for time in times))}


def seconds(logs):
    return (logs.streams["calls"]["time"].dt.epoch("ms") / 1000).to_list()


@pytest.mark.parametrize(
    "times",
    [
        ("2024-03-31 01:30", "2024-03-31 03:30"),
        ("2024-10-27T02:30+02:00", "2024-10-27T02:30+01:00"),
        ("2024-10-27T02:30:00+02:00", "2024-10-27T02:30:00+01:00"),
    ],
)
def test_gaps_across_clock_changes_are_real_time(times):
    first, second = seconds(read(calls(*times)))
    assert second - first == 3600


def test_a_reading_that_occurs_twice_or_never_takes_the_earlier_offset():
    logs = read(calls("2024-03-31 02:30:00", "2024-10-27 02:30:00"))
    assert clock(logs, "calls", "time") == ["03-31 01:30", "10-27 00:30"]


def test_the_persons_zone_counts_and_never_the_machines(monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    logs = read(calls("2024-05-02T01:00Z"), timezone="America/New_York")
    assert clock(logs, "calls") == ["05-01 21:00"]


@pytest.mark.parametrize("time", [T, "2024-05-01 12:00", "2024-05-01T10:00:00Z"])
def test_no_zone_anywhere_is_refused(time):
    with pytest.raises(InputError, match=r"No time zone is known.*--timezone"):
        read(calls(time), timezone=None)


def test_a_person_without_a_zone_is_named():
    files = calls(T) | {"people.csv": csv("person,timezone", "a,", "b,Asia/Tokyo")}
    with pytest.raises(InputError, match='known for "a"'):
        read(files, timezone=None)


def test_a_written_offset_needs_no_zone():
    assert clock(read(calls("2024-05-01T23:30:00+05:30"), timezone=None), "calls") == [
        "05-01 23:30"
    ]
    assert (
        "taken to be UTC" in read(calls("2024-05-01 23:30+00:00"), timezone=None).notes["note"][0]
    )


@pytest.mark.parametrize(
    "spelling",
    [
        *("1715603400", "1715603400.0", "1715603400000", "1715603400000000", "1715603400000000000"),
        *(
            "1.7156034e+09",
            "1,715,603,400",
            "45425.6041666667",
            "20240513143000",
            "20240513T123000Z",
        ),
        *("2024-05-13T14:30:00.000", "2024-05-13 12:30:00 UTC", "2024-05-13 08:30:00-0400"),
        *("2024-05-13 14:30:00+02", "2024/05/13 14:30", "13.05.2024 14:30", "5/13/24 14:30:00"),
        *(
            "5/13/2024 2:30 PM",
            "13 May 2024 14:30",
            "May 13, 2024, 2:30:00 p.m.",
            "13-May-2024 14:30",
        ),
        *("Mon, 13 May 2024 12:30:00 GMT", "2024-05-13T14:30:00+02:00[Europe/Berlin]"),
    ],
)
def test_spellings_of_one_instant(spelling):
    assert seconds(read(calls(spelling))) == [1_715_603_400]


def test_spellings_may_mix_and_a_missing_time_is_audited():
    logs = read(calls(T, "2024-05-01 12:00:01.5", "", T * 1000 + 2000, "NA", "1.5.2024 12:01", 0))
    assert seconds(logs) == [T, T + 1.5, T + 2, T + 60]
    assert audited(logs) == {"no time": 2, "time before 2000 or after 2099": 1}


@pytest.mark.parametrize("footer", ["Total,,", "Exported on Monday"])
def test_a_footer_is_not_taken_for_a_person(footer):
    files = {"calls.csv": csv("person,time,direction", f"a,{T},incoming", footer)}
    name = footer.strip(",")
    with pytest.raises(InputError, match=f"No row of .{name}. in calls has a time"):
        read(files)
    listed = read(files | {"people.csv": csv("person", "a", name)})
    assert set(listed.people["person"]) == {"a", name}


def test_day_or_month_first_is_never_guessed():
    with pytest.raises(InputError, match=r"calls.csv, line 2.*date_order"):
        read(calls("01/02/2024 10:00"))
    assert clock(read(calls("01/02/2024 10:00"), date_order="mdy"), "calls") == ["01-02 10:00"]
    assert clock(read(calls("01/02/2024 10:00", "13/02/2024 10:00")), "calls")[0] == "02-01 10:00"


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ((T, "yesterday"), 'line 3: time is "yesterday", which is not a time'),
        (("2024-02-30 10:00:00",), "line 2.*not a time"),
        (("1.71456E+12", "1.71457E+12"), "lost its last digits"),
        ((5, 100_000), "relative = true"),
        ([f"2024-05-0{day}" for day in range(1, 8)], "no row has a time of day"),
        (("1999-01-01 10:00:00",), "None of the 1 rows of calls is left"),
    ],
)
def test_bad_times_are_named(times, message):
    with pytest.raises(InputError, match=message):
        read(calls(*times))


def test_days_follow_a_traveller():
    files = calls(T, T + DAY + 16 * 3600)
    files["zones.csv"] = csv("person,time,timezone", "a,2024-05-02 15:00,America/New_York")
    logs = read(files, timezones="zones.csv")
    assert clock(logs, "calls") == ["05-01 12:00", "05-02 22:00"]
    assert observed(logs, "calls") == {"05-01": 1, "05-02": 1}


def test_written_offsets_show_a_journey_but_not_where_the_server_is():
    journey = calls("2024-05-01T12:00:00+02:00", "2024-05-02T22:00:00-04:00")
    assert clock(read(journey), "calls") == ["05-01 12:00", "05-02 22:00"]
    server = calls("2024-01-01T12:00:00-05:00", "2024-05-01T12:00:00-04:00")
    assert clock(read(server), "calls") == ["01-01 18:00", "05-01 18:00"]


@given(
    st.sampled_from(["Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe", "Asia/Tehran"]),
    st.sets(st.integers(1_500_000_000, 1_600_000_000), min_size=1, max_size=30),
)
def test_wall_clocks_agree_with_zoneinfo(zone, times):
    # Within the study's dates, a lone early call is no stray.
    logs = read(calls(*times), timezone=zone, start="2017-07-01", end="2020-10-01")
    expected = [dt.datetime.fromtimestamp(time, ZoneInfo(zone)) for time in sorted(times)]
    assert logs.streams["calls"]["local"].to_list() == [t.replace(tzinfo=None) for t in expected]


def test_a_mistyped_zone_gets_a_suggestion():
    with pytest.raises(InputError, match='Did you mean "Europe/Berlin"'):
        read(calls(T), timezone="Europe/Berln")
