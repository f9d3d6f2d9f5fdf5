import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.oneway import anova_generic

from phonetrait import InputError
from phonetrait.core.statistics import HeldOutTest, difference_p
from tests.study.support import evaluated, people_table


def test_a_signal_in_one_subgroup_only_is_a_difference():
    table = people_table(300).with_columns(
        E=pl.when(pl.col("Sex") == "male").then(pl.col("E") - pl.col("x0")).otherwise("E")
    )
    results = evaluated(table, subgroups="gender,age=30:45", repeats=1)
    rows = results.predictions.join(table, "person").with_columns(
        pl.col("observed", "predicted") - pl.col("baseline")
    )
    expected = rows.group_by("Sex").agg(pl.len(), pl.corr("observed", "predicted")).sort("Sex")
    gender, age = results.subgroups.partition_by("covariate")
    assert gender["level", "n"].rows() == expected["Sex", "len"].rows()
    assert gender["r"].to_list() == pytest.approx(expected["observed"].to_list())
    assert gender["differs"].all()
    assert not age["differs"].any()
    assert age["level"].to_list() == ["under 30", "30 to under 45", "45 or over"]
    assert age["n"].to_list() == np.histogram(table["age"], [0, 30, 45, 99])[0].tolist()


def test_telling_the_subgroups_apart_is_no_accuracy_within_them():
    male = (pl.col("Sex") == "male").cast(int)
    table = people_table().with_columns(
        E=pl.col("E") - pl.col("x0") + 3 * male, x2=pl.col("x2") + 5 * male
    )
    results = evaluated(table, subgroups="Sex")
    assert results.performance["significant"][0]
    assert (results.subgroups["low"] < 0).all()


def test_the_test_of_a_difference_is_welchs():
    r, n = np.array([0.1, 0.3, 0.45]), np.array([40, 90, 200])
    tests = [HeldOutTest(r[[k]], np.sqrt(2 / n[[k]]), n[k] - 1) for k in range(3)]
    expected = anova_generic(np.arctanh(r), np.ones(3), n, use_var="unequal")
    assert difference_p(tests)[0] == pytest.approx(expected.pvalue)
    z = np.diff(np.arctanh(r[1:])) / np.sqrt((1 / n[1:]).sum())
    assert difference_p(tests[1:])[0] == pytest.approx(2 * stats.norm.sf(z[0]), abs=0.005)


def test_a_small_subgroup_is_withheld_and_never_named():
    table = people_table().with_columns(
        Sex=pl.when(pl.int_range(160) < 19).then(pl.lit("Qzx")).otherwise("Sex")
    )
    results = evaluated(table, subgroups="gender")
    assert results.subgroups["level"].to_list() == ["female", "male"]
    (note,) = results.notes.filter(topic="subgroups")["note"]
    assert "under 20 people" in note
    assert "Qzx" not in note


def test_the_size_of_a_tiny_subgroup_does_not_follow_from_the_others():
    table = people_table().with_columns(Sex=pl.Series(["d"] * 3 + ["f"] * 84 + ["m"] * 73))
    results = evaluated(table, subgroups="gender")
    assert results.subgroups["n"].to_list() == [84, 73]
    assert results.shareable["subgroups"]["n"].to_list() == [80, 70]


def test_mean_errors_do_not_add_up_to_that_of_one_person_in_no_subgroup():
    table = people_table().with_columns(Sex=pl.when(pl.int_range(160) > 0).then("Sex"))
    sums = []
    for score in (-0.1, 0.1):
        own = table.with_columns(E=pl.when(pl.col("Sex").is_null()).then(score).otherwise("E"))
        results = evaluated(own, subgroups="gender,age")
        signed = pl.col("n") * pl.when(covariate="age").then(1).otherwise(-1) * pl.col("mean_error")
        exact, shown = results.subgroups, results.shareable["subgroups"]
        sums.append([rows.select(signed.sum()).item() for rows in (exact, shown)])
        assert shown["mean_error"].to_list() == pytest.approx(exact["mean_error"], abs=0.06)
    assert np.diff(sums, axis=0)[0] == pytest.approx([-0.2, 0])


def test_thirds_of_large_numbers_that_lie_close_together():
    table = people_table(90).with_columns(born=1991 + pl.int_range(90) % 9)
    assert evaluated(table, subgroups="born").subgroups["level", "n"].rows() == [
        ("under 1994", 30),
        ("1994 to under 1997", 30),
        ("1997 or over", 30),
    ]


def test_a_predictor_that_becomes_a_covariate_is_named():
    table = people_table().rename({"x5": "x (5)"})
    found = evaluated(table, only="x (5)=0..")
    assert "left out of the predictors: x (5)." in found.notes["note"][0]


def test_a_filter_gives_the_study_of_that_subgroup():
    table = people_table()
    found = evaluated(table, only="gender=Female, age=..30, age=35..")
    inside = table.filter(pl.col("Sex") == "female", ~pl.col("age").is_between(30, 35))
    assert found.predictions.equals(evaluated(inside).predictions)
    assert found.exclusions.rows() == [("not in the chosen subgroup", 160 - inside.height)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"only": "gender=f"}, 'Nobody\'s gender is "f". It has female and male'),
        ({"only": "age>=30"}, r"age=30\.\."),
        ({"only": "age>30"}, r"age=30\.\."),
        ({"only": "gender"}, "such as gender=female"),
        ({"subgroups": "gender=1:2"}, "Only a number can be cut"),
        ({"subgroups": "age=25-40"}, "age=25:40"),
        ({"subgroups": "age,age=30"}, "a covariate twice"),
        ({"subgroups": "os"}, "matches no column"),
    ],
)
def test_a_condition_that_cannot_be_met(options, message):
    with pytest.raises(InputError, match=message):
        evaluated(people_table(), **options)
