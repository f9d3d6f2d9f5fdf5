from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from phonetrait.analyses.tertiles.improvement import estimate
from phonetrait.analyses.tertiles.run import tertiles
from phonetrait.analyses.tertiles.settings import TertileSettings
from phonetrait.core.errors import InputError
from phonetrait.synthetic.table import Effect, simulate_table

QUICK = {"c": (1,), "gamma": (0.3,), "features": (2, 5), "repeats": 2, "sizes": ()}


def run(dataset, **options):
    return tertiles(dataset, TertileSettings(**QUICK | options), seed=0)


def row(table, **where):
    return table.filter(**where).row(0, named=True)


@pytest.fixture(scope="module")
def planted():
    return simulate_table(240, 40, {"E": Effect(0.85, terms=1), "A": Effect(0)}, seed=1)


def test_finds_a_planted_effect_and_its_features(planted):
    tables = run(planted.dataset, permutations=19)
    found, absent = (row(tables.tertiles, target=t, protocol="honest") for t in "EA")
    assert found["significant"]
    assert found["p_permutation"] == 1 / 20
    assert found["improvement"] == pytest.approx(found["accuracy"] / found["baseline"] - 1)
    assert 0 < found["improvement_low"] < found["improvement"] < found["improvement_high"]
    assert not absent["significant"]
    assert absent["improvement_low"] <= 0
    assert found["confidence"] == pytest.approx(0.9)  # Holm stops at its second step, of .05.
    assert absent["p_permutation"] > 0.05
    for protocol in ("honest", "leaky"):
        best = row(tables.tertile_features, target="E", protocol=protocol)
        assert (best["feature"] in planted.active["E"], best["share"]) == (True, 1)
    shares = tables.tertile_parameters.group_by("target", "protocol").agg(pl.sum("share"))
    assert shares["share"].to_list() == pytest.approx([1] * 4)


def test_the_leaky_figure_carries_a_warning_and_no_verdict(planted):
    leaky = row(run(planted.dataset).tertiles, target="E", protocol="leaky")
    assert leaky["note"].startswith("Not a result")
    assert {leaky[name] for name in ("p", "p_holm", "significant", "improvement_low")} == {None}


def test_on_noise_only_the_leaky_protocol_improves_and_less_with_more_people():
    noise = simulate_table(400, 150, dict.fromkeys("OCEAN", Effect(0))).dataset
    means = run(noise, sizes=(38, 150, 400, 900), subsamples=8).overfitting_mean
    honest, leaky = (means.filter(protocol=name) for name in ("honest", "leaky"))
    assert honest["people"].to_list() == [38, 150, 400]
    assert honest["subsamples"].to_list() == [8, 3, 1]
    assert honest["improvement"].abs().max() < 0.1
    assert leaky["improvement"][0] > max(0.25, leaky["improvement"][2] + 0.1)


def test_a_cut_that_flips_across_tied_scores_is_no_improvement():
    # A third score 1, so each training set puts the lower cut on 1 or above it.
    scores = np.random.default_rng(0).permutation(np.repeat([1.0, 2, 3, 4], [61, 20, 58, 41]))
    dataset = replace(simulate_table(180, 20, {"E": Effect(0)}).dataset, y=scores[:, None])
    tables = run(dataset, repeats=6)
    assert row(tables.tertiles, protocol="honest")["improvement"] < 0.05
    assert tables.tertile_classes["people"].to_list() == [0, 81, 99]
    assert "unequal" in str(tables.notes[0])


def test_interval_is_the_corrected_t_interval():
    splits = pl.DataFrame({"accuracy": [0.5, 0.6, 0.4, 0.7, 0.3], "baseline": 0.4})
    margin = 2.776445 * np.sqrt((1 / 5 + 1 / 4) * 0.025)
    result = estimate(splits, folds=5, units=50)
    assert result["improvement"] == pytest.approx(0.25)
    assert result["improvement_high"] == pytest.approx((0.1 + margin) / 0.4)


def test_a_target_is_unchanged_by_other_targets_and_by_people_who_lack_it(planted):
    dataset = planted.dataset
    y = dataset.y.copy()
    y[200:, 0] = np.nan
    alone = replace(dataset, x=dataset.x[:200], y=y[:200, :1], targets=("E",))
    both = run(replace(dataset, y=y), sizes=(30,), subsamples=2)
    assert both.tertiles["accuracy"][:2].equals(run(alone).tertiles["accuracy"])
    assert both.overfitting_mean["people"].to_list() == [30, 240, 30, 240]


def test_an_unusable_target_is_explained_and_the_rest_run(planted):
    y = planted.dataset.y.copy()
    y[:, 1] = np.arange(240) < 20
    tables = run(replace(planted.dataset, y=y))
    assert set(tables.tertiles["target"]) == {"E"}
    assert "A was not classified" in str(tables.notes[0])


def test_too_few_people_are_refused():
    with pytest.raises(InputError, match="14 people, and at least 15"):
        run(simulate_table(14, 50).dataset)


def test_one_empty_feature_and_the_fewest_people_still_run():
    dataset = simulate_table(15, 20, {"E": Effect(0)}).dataset
    dataset = replace(dataset, x=np.full((15, 1), np.nan), dictionary=dataset.dictionary.head(1))
    result = row(run(dataset).tertiles, protocol="honest")
    assert result["improvement_low"] < 0 < result["improvement_high"]


def test_the_preset_holds_the_papers_chosen_parameters():
    settings = TertileSettings.parse(TertileSettings.presets["monsted2018"])
    assert settings.enabled
    assert not TertileSettings().enabled
    for c, gamma in [(0.8, 0.2), (0.8, 2), (1, 0.05), (42, 0.75), (1, 1)]:
        assert c in settings.c
        assert gamma in settings.gamma
