import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import RidgeCV

import phonetrait
from phonetrait import InputError
from phonetrait.core.dataset import person_means
from phonetrait.models.learners.ridge import SIGNAL_TO_NOISE, Ridge
from phonetrait.models.preparation import SortedFeatures
from phonetrait.models.settings import PreparationSettings
from phonetrait.models.training import training_set
from tests.study.support import evaluated

pytestmark = pytest.mark.usefixtures("svg_only")

PEOPLE, DAYS = 40, 20


def days(seed=0, people=PEOPLE):
    """Simulate people whom their features give away. Only x0's daily part carries mood."""
    rng, who = np.random.default_rng(seed), np.arange(people).repeat(DAYS)
    daily, level = rng.normal(size=(31, len(who))), rng.normal(size=(32, people))[:, who]
    x = level[:30] + 0.3 * daily[:30]
    x[0] = daily[0]
    return pl.DataFrame(
        {
            "person": [f"p{number}" for number in who],
            **{f"x{number}": column for number, column in enumerate(x)},
            "mood": daily[0] + daily[30] + level[30],
            "trait": level[31],
        }
    ).sample(fraction=1, shuffle=True, seed=seed)


@pytest.fixture(scope="module")
def found():
    return evaluated(days(), "mood,trait", groups="person", behaviours=True, checks=True)


def test_without_the_setting_repeated_ids_stop():
    with pytest.raises(InputError, match="--groups person"):
        evaluated(days(), "mood")


def test_a_stable_null_trait_is_not_detected_though_splitting_people_would(found):
    rows_as_people = evaluated(days().drop("person"), "trait", distinct_people=True)
    assert rows_as_people.performance["significant"][0]
    assert found.performance.filter(target="trait")["significant"].to_list() == [False, False]
    assert found.within_between["target", "level", "significant"].rows() == [
        ("mood", "within", True),
        ("mood", "between", False),
        ("trait", "between", False),
    ]


def test_people_are_counted_and_never_split(found):
    assert found.predictions.n_unique(["person", "repeat", "fold"]) == 2 * PEOPLE
    assert found.performance["n", "rows"].unique().rows() == [(PEOPLE, PEOPLE * DAYS)]
    assert (found.folds["n_train"] + found.folds["n_test"] == PEOPLE).all()
    assert found.flow["people"].to_list() == [PEOPLE, PEOPLE]
    for table in (found.trait_summary, found.associations, found.check_power):
        assert set(table["n"]) == {PEOPLE}
    with pytest.raises(InputError, match="mood has 9"):
        evaluated(days(people=9), "mood", groups="person")


def test_within_and_between_are_the_correlations_of_deviations_and_of_means(found):
    pair, by = pl.col("observed", "predicted"), ("person", "repeat")
    rows = found.predictions.filter(target="mood").with_columns(pair - pl.col("baseline"))
    within = rows.select(pair - pair.mean().over(by)).to_numpy()
    between = rows.group_by(by).agg(pair.mean()).select(pair).to_numpy()
    cosines = [a @ b / np.sqrt((a @ a) * (b @ b)) for a, b in (within.T, between.T)]
    assert found.within_between["r"][:2].to_list() == pytest.approx(cosines)


def test_predictions_lead_back_to_the_lines_of_the_file(tmp_path):
    table = days().with_columns(mood=pl.when(pl.int_range(pl.len()) % 7 > 0).then("mood"))
    shouted = pl.when(pl.int_range(pl.len()) % 2 > 0).then(pl.col("person").str.to_uppercase())
    table.with_columns(shouted.otherwise("person")).rename({"person": "who"}).write_csv(
        tmp_path / "days.csv"
    )
    rows = evaluated(tmp_path / "days.csv", "mood", id="who", groups="who", checks=True).predictions
    assert rows["person"].n_unique() == PEOPLE
    assert rows["observed"].equals(table["mood"].gather(rows["line"] - 2))


def test_a_trait_from_a_file_of_its_own_joins_every_row(found):
    table = days()
    scores = table.select("person", "trait").unique()
    joined = evaluated(table, "trait", traits=scores, groups="person")
    expected = found.predictions.filter(target="trait")["predicted"]
    np.testing.assert_allclose(joined.predictions["predicted"], expected)


def test_ridges_penalty_is_the_best_for_people_who_are_left_out():
    table = days().sort("person")
    x, y = table.select("^x.*$").to_numpy(), table["mood"].to_numpy()
    options = {"seed": 0, "groups": np.arange(PEOPLE).repeat(DAYS), "repeated": True}
    train = training_set(SortedFeatures(x), np.arange(len(x)), PreparationSettings(), **options)
    ranks, folds = train.rows.view("ranks"), [(f.train, f.test) for f in train.inner_folds(5)]
    alphas = np.square(ranks).sum() / (len(x) - 1) / SIGNAL_TO_NOISE
    expected = RidgeCV(alphas, cv=folds, scoring="neg_mean_squared_error").fit(ranks, y)
    np.testing.assert_allclose(Ridge().fit(train, y[:, None]).coefficients[:, 0], expected.coef_)


def test_scores_centred_on_each_person_have_a_within_result_only():
    table = days().with_columns(pl.col("mood") - pl.mean("mood").over("person"))
    centred = evaluated(table, "mood", groups="person", behaviours=True, checks=True)
    assert centred.within_between["level", "significant"].rows() == [("within", True)]
    assert "behaviours" not in centred


def test_many_rows_of_a_few_people_are_no_crowd(tmp_path):
    few = pl.col("person").is_in(["p1", "p2", "p3"])
    table = days().with_columns(xrare=pl.when(few).then(pl.col("mood") + pl.col("x2")).otherwise(0))
    table = table.with_columns(
        x0=pl.when(pl.col("person") == "p1").then(pl.col("x0") + 900).otherwise("x0")
    )
    evaluated(table, "mood", groups="person", out=tmp_path)
    shown = phonetrait.explain(
        tmp_path, targets="mood", ale_intervals=100, quiet=True, jobs=1
    ).shareable
    assert not any("xrare" in table.write_csv() for table in shown.values())
    curve = shown["ale"].filter(feature="x0")
    assert curve["value"].max() < 10
    assert curve["people"].sum() <= PEOPLE
    with pytest.raises(InputError, match="one estimate a person"):
        phonetrait.predict(tmp_path, table)


def test_tests_that_shuffle_rows_are_refused():
    with pytest.raises(InputError, match="Use the default test"):
        evaluated(days(), "mood", groups="person", test="permutation")


def test_person_means_skip_what_is_missing():
    values = np.array([[1, np.nan], [2, np.nan], [np.nan, 0.1], [4, 0.1], [6, 0.1]])
    np.testing.assert_array_equal(person_means(values, [0, 2]), [[1.5, np.nan], [5, 0.1]])


def test_a_covariate_given_on_one_day_is_the_persons_and_a_daily_one_is_not():
    number, first = pl.col("person").str.slice(1).cast(int), pl.col("person").is_first_distinct()
    table = days().with_columns(
        gender=pl.when(first).then(pl.when(number < 22).then(pl.lit("f")).otherwise(pl.lit("m"))),
        place=pl.when(first).then(pl.lit("away")).otherwise(pl.lit("home")),
        ill=pl.when(first).then(pl.lit("yes")),
    )
    found = evaluated(table, "mood", groups="person", only="gender=f", covariates="place")
    assert found.performance["n", "rows"].row(0) == (22, 22 * DAYS)
    assert found.sample["level", "n"].rows() == [("f", 22), ("(several)", 22)]
    found = evaluated(table, "mood", groups="person", only="ill=yes")
    assert found.performance["rows"][0] == PEOPLE


def test_an_id_that_lost_its_zeros_in_some_rows_stops():
    zeros = pl.when(pl.int_range(pl.len()) < 400).then(pl.lit("00")).otherwise(pl.lit(""))
    table = days().with_columns(person=zeros + pl.col("person").str.slice(1))
    with pytest.raises(InputError, match="may be the same person as"):
        evaluated(table, "trait", groups="person")
