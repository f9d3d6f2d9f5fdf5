import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

from phonetrait import InputError
from phonetrait.analyses.controls.gain import Gain
from phonetrait.models.held_out import HeldOut
from tests.study.support import evaluated, people_table


def test_behaviour_that_only_measures_a_control_adds_nothing():
    options = {"controls": "age,gender", "models": "ridge,net", "net": {"penalties": 20}}
    results = evaluated(people_table(), "E,C", **options)
    assert results.performance.filter("primary")["significant"].all()
    assert results.increments["target", "model", "significant"].rows() == [
        ("E", "ridge", True),
        ("E", "net", True),
        ("C", "ridge", False),
        ("C", "net", False),
    ]
    assert results.controls.rows() == [("age", "number"), ("gender", "category")]


def test_the_skills_are_those_of_least_squares_on_the_same_folds():
    table = people_table().with_columns(C=pl.col("C") + (pl.col("Sex") == "male"))
    results = evaluated(table, "C", controls="Sex", models={"ols": LinearRegression()})
    rows, errors = results.predictions.join(table, "person"), np.zeros(3)
    for _, test in rows.group_by("repeat", "fold"):
        train = table.join(test, "person", "anti")
        male, x = (
            [side.select(columns).to_numpy().astype(float) for side in (train, test)]
            for columns in (pl.col("Sex") == "male", pl.col("^x.$"))
        )
        first = LinearRegression().fit(male[0], train["C"])
        second = LinearRegression().fit(x[0], train["C"].to_numpy() - first.predict(male[0]))
        alone = first.predict(male[1])
        both = alone + second.predict(x[1].clip(x[0].min(axis=0), x[0].max(axis=0)))
        errors += [
            ((test["C"].to_numpy() - p) ** 2).sum() for p in (train["C"].mean(), alone, both)
        ]
    skills = 1 - errors[1:] / errors[0]
    found = results.increments["skill_controls", "skill_both", "gain"].row(0)
    assert found == pytest.approx([*skills, skills[1] - skills[0]])


@given(st.integers(0, 10**6), st.floats(0, 0.6), st.floats(0.01, 1.5), st.floats(0.002, 0.2))
def test_the_interval_holds_the_gain_and_agrees_with_p(seed, r, boldness, tail):
    left, noise = np.random.default_rng(seed).normal(size=(2, 1, 200, 1))
    gain = Gain(HeldOut(left, boldness * (r * left + noise), np.zeros_like(left), None), 0.2)
    low, high = gain.interval(tail)
    assert low <= gain.gain <= high
    assert (low > 0) == (gain.p < tail)


def test_people_who_lack_a_control_stay_in():
    table = people_table().with_columns(age=pl.when(pl.int_range(160) > 14).then("age"))
    assert evaluated(table, controls="age").increments["n", "significant"].row(0) == (160, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"controls": "agee"}, 'Did you mean "age"'),
        ({"controls": "rare"}, "Fewer than 5 people differ"),
        ({"controls": "note"}, "160 categories"),
        ({"controls": "site", "groups": "site"}, "keep its groups whole"),
    ],
)
def test_a_control_that_cannot_be_one(options, message):
    table = people_table().with_columns(note="n" + pl.col("person"), site=pl.int_range(160) % 8)
    table = table.with_columns(rare=pl.int_range(160) < 4)
    with pytest.raises(InputError, match=message):
        evaluated(table, **options)


def test_extraversions_gain_on_phonestudy_is_that_of_an_independent_fit(real_data):
    folder = real_data / "phonestudy"
    table = pl.read_csv(folder / "phonestudy.csv.gz", infer_schema_length=None)
    options = {"dictionary": folder / "dictionary.csv", "predictors": (), "folds": 10}
    found = evaluated(table, controls="age,gender", repeats=1, **options).increments
    names = pl.read_csv(folder / "dictionary.csv")["feature"].to_list()
    x = table.select(pl.col(names).rank() / pl.col(names).count()).fill_null(0.5).to_numpy()
    known = table.select(pl.col("age").fill_null(22), pl.col("gender").eq_missing("m")).to_numpy()
    y, errors = table["E"].to_numpy(), np.zeros(3)
    for train, test in KFold(10, shuffle=True, random_state=0).split(x):
        # Scaled up, the controls are as good as unpenalised.
        both = np.hstack([100 * StandardScaler().fit(known[train]).transform(known), x])
        fits = (LinearRegression(), known), (RidgeCV(np.logspace(0, 4, 17)), both)
        guesses = [fit.fit(own[train], y[train]).predict(own[test]) for fit, own in fits]
        errors += [((y[test] - guess) ** 2).sum() for guess in (y[train].mean(), *guesses)]
    assert found["gain"][0] == pytest.approx((errors[1] - errors[2]) / errors[0], abs=0.02)
    assert found["low"][0] > 0
