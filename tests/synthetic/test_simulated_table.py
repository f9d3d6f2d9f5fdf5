import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import skew, spearmanr

from phonetrait.core.errors import InputError
from phonetrait.synthetic.table import (
    Effect,
    behaviours_like,
    families_of,
    simulate_signals,
    simulate_table,
)


@pytest.mark.parametrize("shape", ["linear", "u", "step", "interaction"])
def test_the_signal_has_the_stated_correlation(shape):
    table = simulate_table(20_000, 50, {"E": Effect(0.4, shape)})
    y = table.dataset.y[:, 0]
    assert np.corrcoef(table.signal[:, 0], y)[0, 1] == pytest.approx(0.4, abs=0.02)
    assert y.std() == pytest.approx(1, abs=0.02)


def test_only_the_active_features_of_the_named_class_carry_a_linear_effect():
    table = simulate_table(10_000, 50, {"E": Effect(0.5, classes=("music",))}, missing=0)
    data = table.dataset
    r = spearmanr(data.x, data.y).statistic[-1, :-1]
    related = data.dictionary.filter(np.abs(r) > 0.05)
    assert tuple(related["feature"]) == table.active["E"]
    assert set(related["class"]) == {"music"}


@pytest.mark.parametrize("effect", [Effect(0.6, "u"), Effect(0.6, "interaction"), Effect(0)])
def test_no_single_feature_rises_with_these_targets(effect):
    data = simulate_table(10_000, 50, {"E": effect}, missing=0).dataset
    assert np.abs(spearmanr(data.x, data.y).statistic[-1, :-1]).max() < 0.05


def test_features_have_gaps_and_heavy_tails():
    x = simulate_table(1000, 200, missing=0.2).dataset.x
    assert np.isnan(x).mean() == pytest.approx(0.2, abs=0.03)
    assert skew(x, nan_policy="omit").max() > 10


def test_an_effect_needs_features_of_its_class():
    with pytest.raises(InputError, match="phone"):
        simulate_table(10, 5, {"E": Effect(0.3, classes=("phone",))})


@given(st.integers(100, 3000), st.floats(0, 1))
def test_families_amount_to_the_behaviours_asked_for(features, share):
    behaviours = max(1, round(share * features / 5))
    sizes = np.bincount(families_of(features, behaviours))
    assert sizes.sum() == features
    assert sizes.min() >= 1
    assert features**2 / (sizes @ sizes) == pytest.approx(behaviours, rel=0.05)


def test_uneven_families_give_signals_of_unit_variance_and_the_stated_overlap():
    dataset, signal = simulate_signals(4000, families_of(100, 8), 3, missing=0, seed=0)
    assert signal.std(axis=0) == pytest.approx(1, abs=0.04)
    dimensions = 100**2 / np.square(spearmanr(dataset.x).statistic).sum()
    assert behaviours_like(100, dimensions) == 8
