from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from statsmodels.stats.multitest import multipletests

from phonetrait.analyses.planning.effect import Observed, true_r_behind
from phonetrait.analyses.planning.pilot import effective_dimensions, summarise_pilot
from phonetrait.analyses.planning.run import summarise
from phonetrait.analyses.planning.settings import PlanSettings
from phonetrait.analyses.planning.simulation import Simulation, held_out_ridge
from phonetrait.core.errors import InputError
from phonetrait.core.work import SERIAL
from phonetrait.models.design import Design
from phonetrait.models.evaluation import evaluate
from phonetrait.models.settings import ModelSettings
from phonetrait.synthetic.table import Effect, simulate_table

QUICK = ModelSettings(folds=3, repeats=1)
KIND = Simulation(features=30, behaviours=6, missing=0.15, traits=5, models=QUICK, seed=1)


def study(people, features, r, traits, seed):
    effects = {f"t{number}": Effect(r) for number in range(traits)}
    return simulate_table(people, features, effects, seed=seed).dataset


@pytest.mark.parametrize("features", [15, 80])
def test_many_traits_at_once_get_the_r_and_p_of_evaluate(features):
    dataset, settings = study(50, features, 0.5, 3, 0), ModelSettings(folds=4, repeats=2)
    expected = evaluate(dataset, settings, seed=3).performance.filter(model="ridge")
    r, p = held_out_ridge(Design(dataset, settings, seed=3), dataset.y)
    assert r == pytest.approx(expected["r"].to_numpy())
    assert p == pytest.approx(expected["p"].to_numpy())


def test_power_and_r_are_those_of_fresh_studies():
    traits = KIND.run("test", [100], [0.5, 0.0], 1000, SERIAL)
    planned = summarise(traits, KIND).row(0, named=True)
    fresh = pl.concat(
        evaluate(study(100, 30, 0.5, 5, seed), QUICK, seed=seed).performance.filter(model="ridge")
        for seed in range(40)
    )
    assert 0.3 < planned["power"] < 0.8
    assert planned["power"] == pytest.approx(fresh["significant"].mean(), abs=0.1)
    assert planned["r_expected"] == pytest.approx(fresh["r"].mean(), abs=0.03)
    assert (traits.filter(effect=1)["p"] <= 0.05).mean() < 0.05
    for _, one in traits.filter(table=0).group_by("effect", "study"):
        assert one["p_holm"].to_numpy() == pytest.approx(multipletests(one["p"], method="holm")[1])


def test_the_summary_by_hand():
    traits = pl.DataFrame(
        {"table": [0, 0, 1, 1], "study": [0, 1, 0, 1], "r": [0.1, 0.3, 0.3, 0.1]}
        | {"p": [0.001, 0.02, 0.3, 0.4], "p_holm": [0.005, 0.04, 0.9, 0.9]}
    ).with_columns(people=50, effect=0)
    row = summarise(traits, KIND).row(0, named=True)
    assert (row["power"], row["power_alone"], row["r_expected"]) == (0.5, 0.25, 0.2)
    # The tables' powers are 1 and 0. Their mean r agrees, so there the four studies count.
    assert (row["power_error"], row["r_error"]) == (0.5, round((0.04 / 3 / 4) ** 0.5, 4))


def test_the_true_r_is_recovered_from_the_r_that_studies_find():
    found = evaluate(study(300, 30, 0.4, 40, 0), QUICK).performance["r"].mean()
    estimate, low, high = true_r_behind(Observed(found, 300), KIND, SERIAL)
    assert found < 0.33
    assert low < estimate < high
    assert estimate == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize("people", [40, 400])
def test_a_small_sample_does_not_hide_dimensions(people):
    variances = np.repeat([4.0, 1.0], [20, 180])
    x = 5 + np.random.default_rng(0).normal(size=(people, 200)) * variances**0.5
    assert effective_dimensions(x) == pytest.approx(260**2 / 500, rel=0.15)


def test_a_pilot_gives_its_structure_and_the_mean_of_all_its_traits():
    dataset = study(60, 200, 0.3, 2, 0)
    dataset = replace(dataset, y=dataset.y[:, [0, 0]])
    performance = pl.DataFrame(
        {"target": ["t0", "t1"], "model": "ridge", "n": 60, "r": [0.5, -0.1]}
    )

    def summary(dataset=dataset, performance=performance, **given):
        wanted = PlanSettings.parse({"pilot": "."} | given)
        return summarise_pilot(dataset, performance, QUICK, wanted, simulated=True)

    pilot = summary()
    assert (pilot.features, pilot.traits) == (200, 2)
    assert (pilot.behaviours, pilot.missing) == pytest.approx((40, 0.15), rel=0.15)
    # Two copies of a trait are no more evidence than one.
    assert pilot.observed == Observed(0.2, 60, spread=1.0)
    assert summary(targets="t0").observed.r == 0.5
    assert summary(r=0.3).observed is None
    completed = pilot.complete(PlanSettings(features=10, traits=5))
    assert (completed.features, completed.behaviours, completed.traits) == (10, 10, 5)
    with pytest.raises(InputError, match="several rows"):
        summary(replace(dataset, people=dataset.people[:30] * 2))
    with pytest.raises(InputError, match="no held-out r"):
        summary(performance=performance.drop("r"))
