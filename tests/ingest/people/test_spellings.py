import pytest

from phonetrait.core.errors import InputError
from tests.ingest.samples import T, csv, read


def calls(*ids):
    return csv("person,time,direction", *((one, T + i, "incoming") for i, one in enumerate(ids)))


def screen(one):
    return csv("person,time,state", (one, T, "unlock"))


def callers(logs):
    return dict(logs.streams["calls"]["person"].value_counts().rows())


@pytest.mark.parametrize("ids", [("U01", "u01", "u01", "u01"), ("u01", "u01", "u01", "\uff3501")])
def test_a_stray_spelling_joins_the_usual_one_and_that_is_said(ids):
    logs = read({"calls.csv": calls(*ids, "u02")})
    assert callers(logs) == {"u01": 4, "u02": 1}
    assert logs.people.height == 2
    assert logs.notes["note"].str.contains("spell 1 ID").any()


@pytest.mark.parametrize(("main", "other"), [("007", "7"), ("U01", "u01")])
def test_streams_that_spell_an_id_differently_are_one_person(main, other):
    logs = read({"screen.csv": screen(main), "calls.csv": calls(other)})
    assert logs.people["person"].to_list() == [main]
    assert callers(logs) == {main: 1}


def test_leading_zeros_within_a_stream_tell_people_apart():
    assert callers(read({"calls.csv": calls("7", "007", "007")})) == {"7": 1, "007": 2}


def test_two_full_records_are_refused_until_a_table_lists_both():
    files = {"calls.csv": calls(*["aB", "Ab"] * 5)}
    with pytest.raises(InputError, match='5 rows of "Ab" and 5 of "aB"'):
        read(files)
    assert callers(read(files | {"people.csv": csv("person,age", "aB,20", "Ab,30")})) == {
        "aB": 5,
        "Ab": 5,
    }


@pytest.mark.parametrize(
    ("saved", "typed"),
    [("7.0", "7"), ("491712345678.0", "+49 171 2345678"), ("491712345678.0", "0171 2345678")],
)
def test_a_contact_that_was_saved_with_decimals_is_the_same(saved, typed):
    header = "person,time,direction,contact"
    calls = csv(header, ("a", T, "incoming", saved), ("a", T + 600, "incoming", "-1.0"))
    logs = read({"calls.csv": calls, "texts.csv": csv(header, ("a", T, "incoming", typed))})
    assert logs.streams["calls"]["contact"].to_list() == [logs.streams["texts"]["contact"][0], None]
