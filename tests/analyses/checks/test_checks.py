from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from phonetrait.analyses.checks.covariates import association_p, find_covariates
from phonetrait.analyses.checks.power import (
    detectable_by_corrected_t,
    detectable_by_correlation,
    detectable_by_held_out_r,
)
from phonetrait.analyses.checks.run import checks
from phonetrait.analyses.checks.settings import CheckSettings
from phonetrait.core.statistics import corrected_t
from phonetrait.models.evaluation import evaluate
from phonetrait.models.folds import make_folds
from phonetrait.models.settings import ModelSettings
from phonetrait.synthetic.table import Effect, simulate_table

PEOPLE = 300


def run(dataset, models=None, **options):
    settings = CheckSettings(**{"shuffles": 99} | options)
    return checks(dataset, models or ModelSettings(), settings, seed=0)


def flags(tables):
    return set(tables.checks.filter("flagged")["check", "target"].rows())


@pytest.fixture(scope="module")
def honest():
    rng = np.random.default_rng(0)
    covariates = pl.DataFrame(
        {
            "os": rng.choice(["android", "ios"], PEOPLE),
            "observed_days": rng.integers(15, 31, PEOPLE),
            "wave": rng.integers(1, 4, PEOPLE),
            "Age": [None, *rng.integers(18, 60, PEOPLE - 1).tolist()],
            "gender": [None, *rng.choice(["f", "m", " F"], PEOPLE - 1).tolist()],
        }
    )
    dataset = simulate_table(PEOPLE, 60, {"E": Effect(0.6), "A": Effect(0)}).dataset
    return replace(dataset, covariates=covariates)


def shifted(dataset, by, *, target, size, features=0):
    """Move a trait, and the first features, by some SDs for the people marked in `by`."""
    x, y = dataset.x.copy(), dataset.y.copy()
    y[:, dataset.targets.index(target)] += size * by
    x[:, :features] += np.nanstd(x[:, :features], axis=0) * by[:, None]
    return replace(dataset, x=x, y=y)


def test_an_honest_effect_raises_no_flag(honest):
    tables = run(honest)
    assert flags(tables) == set()
    assert tables.checks.filter(target="E")["check"].to_list() == [
        *("shuffled", "os", "coverage", "missingness", "wave", "age", "gender"),
        *("all_covariates", "detectable_effect", "learning_curve"),
    ]
    assert tables.check_shuffled["p"][0] == 0.01
    assert tables.check_covariates.filter(target="E")["behaviour_adds"].all()
    curve = tables.learning_curve.filter(target="E")
    assert curve["people"].to_list() == [68, 135, 202, 270]
    assert curve["skill"][0] < curve["skill"][-1]


@pytest.mark.parametrize("features", [0, 20])
def test_a_trait_that_differs_only_by_phone_type_is_flagged(honest, features):
    ios = (honest.covariates["os"] == "ios").to_numpy()
    tables = run(shifted(honest, ios, target="A", size=1.2, features=features))
    assert flags(tables) == {("os", "A"), ("all_covariates", "A")}
    assert "may reflect phone type" in tables.checks.filter("flagged")["finding"][0]
    assert (tables.check_shuffled["p"][1] <= 0.05) == bool(features)


def test_an_effect_that_survives_a_covariate_is_not_flagged(honest):
    men = (honest.covariates["gender"] == "m").fill_null(False).to_numpy()
    tables = run(shifted(honest, men, target="E", size=1))
    assert tables.check_covariates.filter(target="E", covariate="gender")["predicts"].item()
    assert flags(tables) == set()


def test_an_effect_inflated_by_phone_type_is_flagged_but_not_denied(honest):
    ios = (honest.covariates["os"] == "ios").to_numpy()
    tables = run(shifted(honest, ios, target="E", size=2, features=30))
    assert "an effect remains" in tables.checks.filter("flagged", check="os")["finding"].item()


def test_a_middle_wave_coded_as_a_number_is_found(honest):
    second = (honest.covariates["wave"] == 2).to_numpy()
    assert ("wave", "A") in flags(run(shifted(honest, second, target="A", size=1)))


def test_a_trait_that_shows_only_in_gaps_is_flagged(honest):
    x = honest.x.copy()
    x[np.ix_(honest.y[:, 1] > 0.3, honest.dictionary["class"] == "music")] = np.nan
    assert ("missingness", "A") in flags(run(replace(honest, x=x)))


def test_shuffling_reveals_test_rows_that_leak_into_training(honest, monkeypatch):
    def overlapping(rows, *arguments, **options):
        folds = make_folds(rows, *arguments, **options)
        return [replace(fold, train=np.arange(rows)) for fold in folds]

    monkeypatch.setattr("phonetrait.models.folds.make_folds", overlapping)
    assert ("shuffled", "A") in flags(run(honest))


def test_skill_is_that_of_the_studys_own_ridge(honest):
    y = honest.y.copy()
    y[:30, 1] = np.nan
    dataset, models = replace(honest, y=y), ModelSettings(repeats=2)
    expected = evaluate(dataset, models, seed=0).performance.filter(model="ridge")["skill"]
    tables = run(dataset, models, repeats=5, curve=())
    assert tables.check_shuffled["skill"].to_list() == pytest.approx(expected.to_list())
    assert tables.check_power["n", "test"].rows() == [(300, "held_out_r"), (270, "held_out_r")]


def test_association_is_tested_as_in_an_analysis_of_variance(honest):
    scores, wave = honest.y[:, 0], honest.covariates["wave"].to_numpy()
    expected = stats.f_oneway(*(scores[wave == level] for level in (1, 2, 3))).pvalue
    assert association_p(find_covariates(honest)[0]["wave"], scores) == pytest.approx(expected)


def test_unusable_covariates_are_named(honest):
    covariates = pl.DataFrame({"comment": [f"text {i}" for i in range(PEOPLE)]}).with_columns(
        os=pl.lit("android"), age=None, student=pl.int_range(PEOPLE) % 2 == 0
    )
    found, notes = find_covariates(replace(honest, covariates=covariates))
    assert list(found) == ["missingness", "student", "all_covariates"]
    assert '"comment" was not checked' in str(notes[0])
    assert "phone type" in notes[1].values["covariates"]


def test_a_small_study_is_told_that_finding_nothing_says_little():
    tables = run(simulate_table(24, 20, {"A": Effect(0)}, missing=0).dataset)
    assert flags(tables) == {("detectable_effect", "A")}
    assert tables.learning_curve["people"].min() >= 10


def test_too_few_people_leave_only_the_reason():
    tables = run(simulate_table(12, 50).dataset)
    assert not tables.tables()
    assert "Too few people" in str(tables.notes[0])


def test_best_case_matches_the_textbook_sample_size():
    # 85 people detect r = .30 with 80% power at a two-sided .05 (Cohen 1992).
    r = detectable_by_correlation(1 / np.sqrt(82), alpha=0.025, power=0.8)
    assert r == pytest.approx(0.3, abs=0.002)


def test_the_corrected_t_detects_the_stated_effect_about_as_often_as_stated():
    r, rng = (
        detectable_by_corrected_t(400, 10, 5, units=400, alpha=0.01, power=0.8),
        np.random.default_rng(0),
    )
    detected = []
    for _ in range(400):
        predicted = r * rng.normal(size=400)
        scores = predicted + np.sqrt(1 - r**2) * rng.normal(size=400)
        gains = rng.permuted(np.tile(scores**2 - (scores - predicted) ** 2, (5, 1)), axis=1)
        detected.append(corrected_t(gains.reshape(50, 40).mean(axis=1), 1 / 9).p <= 0.01)
    assert np.mean(detected) == pytest.approx(0.8, abs=0.07)


def test_the_default_test_detects_the_stated_effect_about_as_often_as_stated():
    r = detectable_by_held_out_r(300, units=300, alpha=0.01, power=0.8)
    assert r == pytest.approx(0.255, abs=0.002)  # tanh((2.339 + 0.842) * sqrt(2 / 297))
    effects = {f"t{number}": Effect(0.335, terms=2) for number in range(200)}
    dataset = simulate_table(300, 20, effects).dataset
    found = evaluate(dataset, ModelSettings(repeats=1)).performance.filter(model="ridge")
    assert found["r"].mean() == pytest.approx(r, abs=0.015)
    assert (found["p"] <= 0.01).mean() == pytest.approx(0.8, abs=0.1)


def clustered(size, *, traits, link=0.0):
    """Members of a group share their behaviour and their traits; `link` relates the two."""
    rng, group = np.random.default_rng(1), np.arange(120) // size
    dataset = simulate_table(120, 20, {f"t{n}": Effect(0) for n in range(traits)}).dataset
    shared = rng.normal(size=(120, 20))[group]
    y = dataset.y + 2 * rng.normal(size=(120, traits))[group] + link * shared[:, :1]
    x = shared + 0.3 * rng.normal(size=(120, 20))
    return replace(dataset, x=x, y=y, covariates=pl.DataFrame({"site": group}))


def test_chance_allows_for_what_the_members_of_a_group_share():
    tables = run(clustered(20, traits=100), ModelSettings(groups="site"), shuffles=39, curve=())
    assert (tables.check_shuffled["p"] <= 0.05).sum() <= 10


def test_a_real_signal_between_groups_is_no_leak():
    tables = run(clustered(5, traits=1, link=5), ModelSettings(groups="site"), curve=())
    assert tables.check_shuffled["skill"].item() > 0.2
    assert not tables.check_shuffled["flagged"].item()


@pytest.mark.parametrize("size", [1, 2])
def test_small_groups_still_leave_something_to_shuffle(size):
    tables = run(clustered(size, traits=1, link=3), ModelSettings(groups="site"), curve=())
    assert tables.check_shuffled["p"].item() == 0.01


def test_few_groups_raise_the_smallest_detectable_effect():
    dataset = clustered(40, traits=1)
    free, grouped = (
        run(dataset, ModelSettings(test="corrected_t", groups=name), curve=()).check_power
        for name in (None, "site")
    )
    assert grouped["r_detectable"].item() > free["r_detectable"].item() + 0.1
