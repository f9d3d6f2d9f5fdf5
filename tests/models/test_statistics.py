import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from phonetrait.models.scores import fold_scores
from phonetrait.models.significance import corrected_t, holm


def test_fold_scores_match_scipy_and_scikit_learn():
    observed, predicted = np.random.default_rng(0).integers(5, size=(2, 30)).astype(float)
    scores = fold_scores(observed[:, None], predicted[:, None])
    assert {name: value[0] for name, value in scores.items()} == pytest.approx(
        {
            "r": stats.pearsonr(observed, predicted).statistic,
            "spearman": stats.spearmanr(observed, predicted).statistic,
            "r2": metrics.r2_score(observed, predicted),
            "sse": 30 * metrics.mean_squared_error(observed, predicted),
            "mae": metrics.mean_absolute_error(observed, predicted),
            "constant": False,
        }
    )


def test_a_constant_prediction_has_no_correlation():
    scores = fold_scores(np.arange(7.0)[:, None], np.full((7, 1), 0.1))
    assert scores["constant"][0]
    assert np.isnan([scores["r"], scores["spearman"]]).all()
    assert scores["r2"][0] == pytest.approx(-(2.9**2) / 4)


def test_the_correction_widens_the_error_of_100_folds_3_48_times():
    values = np.random.default_rng(0).normal(0.5, 1, 100)
    test = corrected_t(values, 1 / 9)
    assert stats.ttest_1samp(values, 0).statistic / test.t == pytest.approx(3.48, abs=0.001)
    assert (test.p, test.p_two_sided) == pytest.approx(stats.t.sf(test.t, 99) * np.array([1, 2]))
    assert (test.low, test.high) == pytest.approx(
        stats.t.interval(0.95, 99, test.mean, test.mean / test.t)
    )
    assert corrected_t(-values, 1 / 9).p == pytest.approx(1 - test.p)
    assert corrected_t(values, 1 / 9, units=12).p == pytest.approx(stats.t.sf(test.t, 11))


@pytest.mark.parametrize("values", [[0.0] * 5, [0.1] * 7, [0.3], [np.nan, np.nan]])
def test_no_variance_is_no_evidence(values):
    assert corrected_t(np.array(values), 0.1).p == 1


def test_holm_matches_r_and_skips_what_was_not_tested():
    adjusted = holm(np.array([0.01, 0.04, np.nan, 0.03, 0.005, 0.5]))
    np.testing.assert_allclose(adjusted, [0.04, 0.09, np.nan, 0.09, 0.025, 0.5])
