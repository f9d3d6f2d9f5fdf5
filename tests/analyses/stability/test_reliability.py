import numpy as np
import pytest
from scipy.stats import spearmanr

from phonetrait.analyses.stability import reliability
from phonetrait.analyses.stability.run import points_of_curve


def test_agreement_is_scipys_spearman_among_those_with_both(monkeypatch):
    monkeypatch.setattr(reliability, "VALUES_AT_ONCE", 350)
    rng = np.random.default_rng(0)
    one, other = rng.poisson(rng.lognormal(1, 1.5, (50, 20)), (2, 50, 20)).astype(float)
    one[rng.random(one.shape) < 0.2] = other[rng.random(one.shape) < 0.2] = np.nan
    found = reliability.agreement(one, other)
    expected = [spearmanr(a, b, nan_policy="omit")[0] for a, b in zip(one.T, other.T, strict=True)]
    assert found["rho"].to_list() == pytest.approx(expected)
    assert found["n"].to_list() == np.isfinite(one + other).sum(axis=0).tolist()


def test_nothing_is_told_of_a_few_people():
    one = np.tile(np.arange(1.0, 31)[:, None], 4)
    other = one.copy()
    other[4:, 0], other[4:, 1], other[:, 2] = 0, np.nan, np.nan
    assert reliability.agreement(one, other).rows() == [
        (30, None),
        (None, None),
        (0, None),
        (30, 1),
    ]


@pytest.mark.parametrize(
    ("whole", "points"),
    [(3, []), (4, [3]), (14, [3, 7]), (30, [3, 7, 14]), (120, [3, 7, 14, 28, 56])],
)
def test_the_curve_has_points_within_the_median_log(whole, points):
    assert points_of_curve(whole) == points
