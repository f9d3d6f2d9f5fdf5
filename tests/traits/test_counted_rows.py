"""Scores of a file with no person IDs must not be matched with people."""

import polars as pl
import pytest

import phonetrait
from phonetrait.core.errors import InputError
from phonetrait.traits.table import load_table

NUMBERS = pl.int_range(1, pl.len() + 1)


@pytest.mark.parametrize("counter", [(), ("CASE",), ("rownames",)])
def test_counted_scores_join_counted_rows_but_no_people(simulate, tmp_path, counter):
    answers = simulate(people=20).drop("person").with_columns(NUMBERS.alias(c) for c in counter)
    scores = phonetrait.score(answers, "bfi44", out := tmp_path / "scores.csv").scores
    features = pl.DataFrame({"calls": [3, 1, 4, 1, 5] * 4})
    with pytest.raises(InputError, match="Nobody has both"):
        load_table(features.with_columns(person=NUMBERS), targets=["E"], traits=out)
    joined = load_table(features, targets=["E"], traits=out)
    assert joined.dataset.y[:, 0] == pytest.approx(scores["E"].to_numpy())


def test_a_count_that_is_named_as_the_id_stays_as_it_is(simulate):
    answers = simulate(people=20).drop("person").with_columns(CASE=NUMBERS)
    assert phonetrait.score(answers, "bfi44", id="CASE").scores["person"][0] == "1"


def test_row_names_that_are_ids_stay_as_they_are(simulate):
    answers = simulate(people=20).rename({"person": "rownames"})
    assert phonetrait.score(answers, "bfi44").scores["person"][1] == "001"
