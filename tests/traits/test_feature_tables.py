import numpy as np
import pandas as pd
import polars as pl
import pytest

from phonetrait.core.dataset import Traits
from phonetrait.core.errors import InputError
from phonetrait.core.joining import join
from phonetrait.traits.table import load_features, load_table

E = pl.col("E")


@pytest.fixture
def table():
    values = np.random.default_rng(0).normal(size=(40, 5))
    return pl.DataFrame(values, schema=["f1", "f2", "f3", "E", "E1.warmth"]).with_columns(
        person=pl.int_range(1, 41).cast(pl.String).str.zfill(3),
        Age=pl.int_range(20, 60),
        sex=pl.Series(["f", "M", "F", "M"] * 10),
    )


def test_patterns_choose_the_columns_and_the_rest_may_be_covariates(table):
    dataset = load_table(table.reverse(), targets=["E", "E[1-6].*"], predictors=["f*"]).dataset
    assert dataset.people == tuple(table["person"])
    assert dataset.targets == ("E", "E1.warmth")
    np.testing.assert_array_equal(dataset.x, table["f1", "f2", "f3"].to_numpy())
    np.testing.assert_array_equal(dataset.y[:, 0], table["E"].to_numpy())
    assert dataset.covariates["age"].to_list() == list(range(20, 60))
    assert dataset.covariates["gender"].n_unique() == 2


def test_notes_that_name_a_file_are_private(table, tmp_path):
    table.drop("person").write_csv(path := tmp_path / "ward-7.csv")
    (listed := tmp_path / "ward-7-key.csv").write_text("feature,class,day_night\nf1,x,0\ngone,x,0")
    notes = load_table(path, targets=["E"], dictionary=listed).notes
    assert [note.shareable for note in notes if "ward-7" in str(note)] == [False, False]
    assert [note.code for note in notes if note.shareable] == ["own_classes"]


@pytest.mark.parametrize("header", ["behaviour", "Behavior"])
def test_a_dictionary_may_name_behaviours(table, header):
    entries = {"feature": ["f1", "f2", "f3"], "class": "apps", "day_night": 0}
    dictionary = pl.DataFrame(entries | {header: ["Sleep", "sleep ", ""]})
    found = load_table(table, targets=["E"], dictionary=dictionary).dataset.dictionary
    assert found["behaviour"].to_list() == ["Sleep", "Sleep", None]


def test_a_dictionary_names_and_describes_the_predictors(table):
    dictionary = pl.DataFrame(
        {"Feature": ["F2", "f1", "gone"], "Class": ["Apps", None, "music"], "day night": [1, 0, 0]}
    )
    joined = load_table(table, targets=["E"], dictionary=dictionary)
    assert joined.dataset.dictionary.rows() == [
        ("f2", "apps", True, None, None),
        ("f1", None, False, None, None),
    ]
    np.testing.assert_array_equal(joined.dataset.x, table["f2", "f1"].to_numpy())
    assert joined.notes[0].values["features"] == ["gone"]
    own = dictionary.with_columns(Class=pl.Series(["Deep sleep", "deep_sleep", "x"]))
    joined = load_table(table, targets=["E"], dictionary=own)
    assert joined.dataset.dictionary["class"].to_list() == ["Deep sleep"] * 2
    assert joined.notes[1].values == {"classes": ["Deep sleep"]}
    for name in ("Day night", "a+b"):
        with pytest.raises(InputError, match="row 1: class is"):
            load_features(table, dictionary.with_columns(Class=pl.lit(name)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "never guessed"),
        ({"predictors": ["f*", "E"]}, "E: a trait is also among the predictors"),
        ({"predictors": ["f*", "sex"]}, 'row 1: sex is "f"; expected a number'),
        ({"predictors": ["f11"]}, 'Did you mean "f1"'),
        ({"predictors": ["f*"], "targets": ["N*"]}, r'target "N\*" matches no column'),
    ],
)
def test_unsafe_choices_are_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        load_table(table, **{"targets": ["E"], **options})


@pytest.mark.parametrize(
    "copy",
    [E, 6 - E, E * 10 + 1e9, E.round(1), E.exp(), -E.rank(), pl.when(pl.col("Age") < 45).then(E)],
    ids=["same", "reversed", "rescaled", "rounded", "exponential", "ranked", "with gaps"],
)
def test_a_copy_of_a_target_is_named(table, copy):
    with pytest.raises(InputError, match="f3 is a copy of E"):
        load_table(table.with_columns(f3=copy), targets=["E"], predictors=["f*"])


def test_strong_sparse_and_constant_predictors_are_no_copies(table):
    table = table.with_columns(
        f1=E + 0.3 * pl.col("f1"), f2=pl.when(pl.col("Age") < 23).then(E), f3=0.1
    )
    assert load_table(table, targets=["E"], predictors=["f*"]).dataset.x.shape == (40, 3)


@pytest.mark.parametrize("twin", ["u1", " U1"])
def test_one_person_on_two_rows_is_named(table, twin):
    table[3, "person"], table[9, "person"] = "u1", twin
    with pytest.raises(InputError, match='"u1" is on rows 4 and 10'):
        load_table(table, targets=["E"], predictors=["f*"])


def test_separate_scores_join_on_person(table):
    scores = table.select(pl.col("person").cast(pl.Int64), "E", "Age").reverse()
    scores[0, "person"], scores[1, "E"] = 900, None
    joined = load_table(table["person", "f1", "f2"], targets=["E"], traits=scores)
    assert joined.dataset.people == tuple(table["person"][:38])
    np.testing.assert_array_equal(joined.dataset.y[:, 0], table["E"][:38].to_numpy())
    assert joined.dataset.covariates["age"].to_list() == list(range(20, 58))
    assert joined.people.tail(3).rows() == [
        ("039", True, False),
        ("040", True, False),
        ("900", False, True),
    ]
    assert "leading zeros" in str(joined.notes[0])
    assert [note.shareable for note in joined.notes if "900" in str(note)] == [False]


def test_unmatched_and_ambiguous_ids_are_listed(table):
    features = load_features(table["person", "f1"])
    with pytest.raises(InputError, match=r"Nobody.*001.*p001"):
        join(features, Traits(table.select(("p" + pl.col("person")).alias("person"), "E")))
    scores = table["person", "E"]
    scores[6, "person"], scores[7, "person"] = "7", "07"
    with pytest.raises(InputError, match="007 could be matched in more than one way"):
        join(features, Traits(scores))


def test_rows_without_ids_are_numbered_and_join_only_row_for_row(table):
    bare = table["f1", "f2"]
    joined = load_table(bare, targets=["E"], traits=table.select("E"))
    assert joined.dataset.people == tuple(map(str, range(1, 41)))
    with pytest.raises(InputError, match="row for row"):
        load_table(bare, targets=["E"], traits=table["person", "E"][1:])


def test_a_facet_left_in_the_features_is_refused(table):
    with pytest.raises(InputError, match=r"E1\.warmth: a trait"):
        load_table(table["person", "f1", "E1.warmth"], targets=["E"], traits=table)


def test_row_names_are_ids_unless_they_are_row_numbers():
    named, counted = (pd.DataFrame({"f": [5, 6]}, index=i) for i in (["a", "b"], ["2", "5"]))
    assert load_features(named).values.rows() == [("a", 5), ("b", 6)]
    assert load_features(counted).values.rows() == [("1", 5), ("2", 6)]


def test_a_written_row_index_is_no_predictor(tmp_path):
    (tmp_path / "t.csv").write_text(",f1\n0,5\n1,6\n")
    assert load_features(tmp_path / "t.csv").values.rows() == [("1", 5), ("2", 6)]


def test_phonestudy_is_the_same_from_csv_and_from_r(real_data):
    folder, targets = (
        real_data / "phonestudy",
        ["O", "C", "E", "A", "ES", "[OCEA][1-6].*", "ES[1-6].*"],
    )
    text, original = (
        load_table(folder / name, targets=targets, dictionary=folder / "dictionary.csv").dataset
        for name in ("phonestudy.csv.gz", "clusterdata.RDS")
    )
    assert (text.x.shape, text.y.shape) == ((624, 1821), (624, 35))
    # The CSV holds 15 significant digits.
    np.testing.assert_allclose(text.x, original.x, rtol=1e-14)
    np.testing.assert_array_equal(text.y, original.y)
    assert (text.people, text.targets) == (original.people, original.targets)
    assert text.covariates.columns == ["age", "gender", "education"]
    assert text.covariates.equals(original.covariates)


def test_an_empty_target_is_not_blamed_on_the_ids():
    table = pl.DataFrame({"person": ["a", "b"], "calls": [1, 2], "mood": [None, -99]})
    with pytest.raises(InputError, match="Nobody has a score on mood"):
        load_table(table, targets=["mood"], predictors=["calls"], missing=["-99"])
