from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from phonetrait.analyses.explain.class_subsets import ClassSubsets
from phonetrait.analyses.explain.classes import FeatureClasses
from phonetrait.analyses.explain.forward_selection import Half, plan_search
from phonetrait.analyses.explain.resampling import Refit
from phonetrait.models.design import Design
from phonetrait.models.learners.leave_one_out import left_out_residuals
from phonetrait.models.learners.ridge import Spectrum
from phonetrait.models.settings import ModelSettings


def planned(dataset, **models):
    design = Design(dataset, ModelSettings.parse(models), seed=0)
    subsets = ClassSubsets(FeatureClasses.of(design), night_apart=False)
    return plan_search(Refit(design, "ridge", [0]), subsets, 7)


@pytest.mark.parametrize("width", [5, 60])
@pytest.mark.parametrize("groups", [None, np.arange(40) % 3, np.arange(40) % 17])
def test_the_closed_form_equals_refitting_without_each(study, width, groups):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, width))
    y = x[:, :2] + rng.normal(size=(40, 2))
    train = Design(study(x, E=y[:, 0]), ModelSettings(), seed=0).training_set(np.arange(40))
    spectrum, ranks, centred = Spectrum(train), train.rows.view("ranks"), y - y.mean(axis=0)
    dual = (spectrum.components.T @ centred) / (spectrum.variances[:, None] + [2.0, 9.0])

    found = left_out_residuals(spectrum, centred, dual, groups)

    labels, rows = np.arange(40) if groups is None else groups, np.c_[np.ones(40), ranks]
    for target, penalty in enumerate([2.0, 9.0]):
        for out in labels == np.unique(labels)[:, None]:
            normal = rows[~out].T @ rows[~out] + np.diag([0] + [penalty] * width)
            weights = np.linalg.solve(normal, rows[~out].T @ y[~out, target])
            assert found[out, target] == pytest.approx(y[out, target] - rows[out] @ weights)


def test_the_other_half_has_no_say_in_the_search(study):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 10))
    y = x[:, 0] + 0.5 * rng.normal(size=80)
    work = planned(study(x, E=y))
    split, blocks = work.splits[0], frozenset(range(5))
    before = Half(work.refit, split).skills(blocks)
    x[split.test] = rng.normal(size=(40, 10))

    after = Half(planned(study(x, E=y)).refit, split).skills(blocks)

    assert after[0] == pytest.approx(before[0])
    assert after[1] < 0 < 0.4 < before[1]


def test_halves_keep_groups_together(study):
    x, sites = np.random.default_rng(0).normal(size=(60, 5)), np.arange(60) % 12
    dataset = replace(study(x, E=x[:, 0]), covariates=pl.DataFrame({"site": sites}))
    splits = planned(dataset, groups="site").splits
    assert [len(split.train) for split in splits] == [30] * 7
    assert all(set(sites[split.train]).isdisjoint(sites[split.test]) for split in splits)


def test_paths_through_noise_gain_in_the_search_and_not_on_the_rest(study, explained):
    rng = np.random.default_rng(0)
    noise = {f"t{k}": rng.normal(size=100) for k in range(20)}
    search = explained(study(rng.normal(size=(100, 25)), **noise)).class_search

    starts = search.filter(pl.col("step") <= 1).group_by("target").agg(pl.col("share").sum())
    assert starts["share"].to_list() == pytest.approx([1] * 20)
    first = search.filter(step=1)
    assert first["r2_rest"].mean() < 0 < first["r2_search"].min()


def test_the_forest_searches_by_inner_folds(study, explained):
    x = np.random.default_rng(0).normal(size=(120, 4))
    dataset = study(x, classes=["apps", "music"], E=x[:, 3] ** 2)
    search = explained(dataset, subset_model="forest", search_resamples=2).class_search
    assert search["model", "path", "share"].row(0) == ("forest", "music", 1)
    assert search["r2_rest"][0] > 0.4


@pytest.mark.parametrize("people", [24, 200])
def test_local_effects_show_no_unusual_persons_value(study, explained, people):
    x = np.random.default_rng(0).normal(size=(people, 2))
    x[:, 1] = x[:, 1] > 0
    ale = explained(study(x, E=x[:, 0] + 2 * x[:, 1]), subsets=False).ale

    ordered, shown = np.sort(x[:, 0]), ale.filter(feature="f0")["value"]
    assert ordered[4] <= shown.min() < shown.max() <= ordered[-5]
    assert ale.filter(feature="f1")["value"].to_list() == [0, 1]
