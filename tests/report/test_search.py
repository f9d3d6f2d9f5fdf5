import pytest
from hypothesis import given
from hypothesis import strategies as st

from phonetrait import find_features
from phonetrait.core.search import ranked
from tests.report.studies import ENTRIES, SEARCHES


@pytest.mark.parametrize(("query", "expected"), SEARCHES.items())
def test_a_name_outranks_a_meaning_and_a_meaning_a_class(query, expected):
    assert ranked(query, ENTRIES) == expected


@given(st.lists(st.text("abAB_ 1.é", min_size=1).map(str.strip), min_size=1, unique=True))
def test_a_whole_name_finds_its_own_entry_first(names):
    entries = [(name, "", "") for name in names]
    assert [ranked(name, entries)[0] for name in names] == [*range(len(names))]


def test_the_command_takes_plurals_quotes_and_commas():
    names = find_features('"calls", at night')["feature"]
    assert names[0] == "call_count__night__total"
    assert all("__night__" in name for name in names[:25])
    assert find_features("no such thing anywhere").is_empty()
