from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from phonetrait.analyses.checks.covariates import association_p, find_covariates
from phonetrait.analyses.checks.power import effective_people
from phonetrait.analyses.explain.classes import FeatureClasses
from phonetrait.analyses.explain.permutation_importance import PermutationImportance
from phonetrait.analyses.explain.resampling import Refit
from phonetrait.analyses.projections.run import projections
from phonetrait.analyses.projections.settings import ProjectionSettings
from phonetrait.analyses.tertiles import protocols
from phonetrait.analyses.tertiles.run import tertiles
from phonetrait.analyses.tertiles.settings import TertileSettings
from phonetrait.analyses.tertiles.trials import HONEST, TertileStudy, Trial, resample
from phonetrait.core.errors import InputError
from phonetrait.models.design import Design
from phonetrait.models.folds import Resampler, inner_folds, whole_groups
from phonetrait.models.settings import ModelSettings
from phonetrait.synthetic.table import Effect, simulate_table

GRID = TertileSettings(
    c=(5,), gamma=(2.0, 5.0), features=(8,), repeats=2, sizes=(40,), subsamples=2
)
HOME = np.arange(120) // 3


@pytest.fixture(scope="module")
def triplets():
    """Forty people with three nearly equal rows each, and no link between features and E."""
    rng, dataset = np.random.default_rng(0), simulate_table(120, 10, {"E": Effect(0)}).dataset
    x, y, items = (
        rng.normal(size=(40, width))[HOME] + 0.05 * rng.normal(size=(120, width))
        for width in (10, 1, 4)
    )
    covariates = pl.DataFrame({"home": HOME, "wave": np.arange(120) // 40})
    return replace(dataset, x=x, y=y, items=pl.DataFrame(items), key=None, covariates=covariates)


def test_tertiles_of_noise_are_detected_only_if_groups_are_split(triplets):
    split, whole = (tertiles(triplets, GRID, groups=g, seed=0).tertiles for g in (None, "home"))
    assert split["accuracy"][0] > 0.8
    assert whole["accuracy"][0] < 0.5
    assert not whole["significant"][0]


def test_no_fit_of_tertiles_or_projections_has_a_group_on_both_sides(triplets, monkeypatch):
    fits, predict = [], protocols.predict_grid

    def watching(scaled, labels, train, test, grid):
        # Groups are runs of three rows, in a subsample of whole groups too.
        fits.append(set(train // 3) & set(test // 3))
        return predict(scaled, labels, train, test, grid)

    monkeypatch.setattr(protocols, "predict_grid", watching)
    assert tertiles(triplets, GRID, groups="home", seed=0).overfitting.height
    methods = ProjectionSettings(methods="pca,sdr", components=2, repeats=1)
    assert projections(triplets, methods, GRID, groups="home", seed=0).projections.height
    assert len(fits) > 200
    assert not any(fits)


def test_tertile_shuffles_move_whole_groups(triplets):
    study = TertileStudy(triplets.x, {"E": HOME * 1.0}, GRID, 0, HOME)
    scores = resample(study, Trial("E", 120, (HONEST,), range(1), shuffle=1))[1].reshape(40, 3)
    assert not np.ptp(scores, axis=1).any()
    assert sorted(scores[:, 0]) == list(range(40)) != scores[:, 0].tolist()


def test_few_groups_are_each_left_out_once(triplets):
    tables = tertiles(triplets, GRID, groups="wave", seed=0)
    shares = tables.tertile_features["share"].to_numpy()
    np.testing.assert_allclose(shares * 3, (shares * 3).round())
    assert "room for a whole group" in " ".join(map(str, tables.notes))
    lopsided = replace(triplets, covariates=pl.DataFrame({"wave": np.arange(120) < 4}))
    with pytest.raises(InputError, match="leave 4 people to train on"):
        tertiles(lopsided, GRID, groups="wave", seed=0)


@given(st.lists(st.integers(0, 9), min_size=12, max_size=60), st.integers(1, 12))
def test_a_subsample_is_the_fewest_whole_groups_that_reach_its_size(groups, size):
    groups, order = np.array(groups), np.random.default_rng(0).permutation(len(groups))
    expected = []
    for row in order:
        if len(expected) < size and row not in expected:
            expected += np.flatnonzero(groups == groups[row]).tolist()
    assert whole_groups(order, size, groups).tolist() == sorted(expected)


@pytest.mark.parametrize("groups", [None, HOME])
def test_a_resampler_keeps_to_its_rows_and_their_groups(groups):
    people = Resampler(np.arange(30, 90), groups)
    assert people.units == (60 if groups is None else 20)
    for fold in people.folds(4, 2, seed=0) + people.inner_folds(3, seed=0):
        assert sorted([*fold.train, *fold.test]) == list(range(30, 90))
        assert set(HOME[fold.train]).isdisjoint(HOME[fold.test]) == (groups is not None)
    drawn = people.subsample(20, seed=0).rows
    assert len(set(drawn) & set(range(30, 90))) == (20 if groups is None else 21)
    orders = people.shuffles(range(3), seed=0)
    assert orders[:, 0].tolist() == sorted(orders[:, 2]) != orders[:, 2].tolist()
    assert (people.shuffles(range(2, 3), seed=0) == orders[:, 2:]).all()


def test_inner_folds_keep_even_two_groups_whole():
    folds = inner_folds(30, 5, seed=0, groups=np.arange(30) // 15)
    assert sorted(fold.test.tolist() for fold in folds) == [[*range(15)], [*range(15, 30)]]


def test_importance_takes_no_value_from_ones_own_group(triplets):
    design = Design(triplets, ModelSettings(groups="home", repeats=1), seed=0)
    job = PermutationImportance(Refit(design, "ridge", [0]), FeatureClasses.of(design), 20)
    for split in design.splits:
        own, first, second = HOME[split.test][job.donors(split)].swapaxes(0, 1)
        assert ((own != first) & (own != second) & (first != second)).all()


def test_a_covariates_f_test_counts_groups(triplets):
    def p(values):
        dataset = replace(triplets, covariates=pl.DataFrame({"os": values}))
        return association_p(find_covariates(dataset)[0]["os"], scores, HOME)

    scores, of_home = triplets.y[:, 0], np.arange(40) % 2 == 0
    means = scores.reshape(40, 3).mean(axis=1)
    assert p(of_home[HOME]) == pytest.approx(
        stats.ttest_ind(means[of_home], means[~of_home]).pvalue
    )
    # One member of each group differs: the model with an intercept a group.
    first = np.arange(120) % 3 == 0
    full, null = (np.column_stack([np.eye(40)[HOME], *extra]) for extra in ([first], []))
    left, total = (np.linalg.lstsq(model, scores)[1][0] for model in (full, null))
    assert p(first) == pytest.approx(stats.f.sf((total - left) / (left / 79), 1, 79))


def test_a_covariate_that_groups_share_relates_to_noise_at_the_nominal_rate(triplets):
    rng, dataset = (
        np.random.default_rng(0),
        replace(triplets, covariates=pl.DataFrame({"os": HOME % 2})),
    )
    os = find_covariates(dataset)[0]["os"]
    noise = rng.normal(size=(300, 40))[:, HOME] + 0.5 * rng.normal(size=(300, 120))
    by_person, by_group = (
        np.mean([association_p(os, y, g) < 0.05 for y in noise]) for g in (None, HOME)
    )
    assert 0.02 < by_group < 0.08 < 0.15 < by_person


def test_the_column_of_groups_is_not_among_the_covariates(triplets):
    covariates, notes = find_covariates(triplets, "wave")
    assert list(covariates) == ["home"]
    assert "wave" not in " ".join(map(str, notes))


def test_copies_add_no_power():
    scores = np.random.default_rng(0).normal(size=40)[HOME]
    assert effective_people(scores, HOME) == pytest.approx(40)
