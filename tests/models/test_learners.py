import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from phonetrait.core.errors import InputError
from phonetrait.models.estimators import (
    BlendRegressor,
    ForestRegressor,
    NetRegressor,
    RidgeRegressor,
)
from phonetrait.models.fitting import learner_for, predict_with
from phonetrait.models.learners import descent, net
from phonetrait.models.learners.blend import pooled_ridge
from phonetrait.models.learners.descent import Paths, Standardised
from phonetrait.models.learners.ridge import LOG_PRIOR, SIGNAL_TO_NOISE, Ridge
from phonetrait.models.preparation import SortedFeatures
from phonetrait.models.settings import MODELS, ModelSettings, PreparationSettings
from phonetrait.models.training import training_set

SMALL = ModelSettings(forest={"trees": 20})


def problem(people, features, classes=None):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(people + 300, features))
    y = 3 + x[:, :2] + x[:, 2:4] + rng.normal(size=(len(x), 2))
    rows = np.arange(people)
    train = training_set(SortedFeatures(x), rows, PreparationSettings(), seed=0, classes=classes)
    return train, y[:people], x[people:], y[people:]


@pytest.mark.parametrize("shape", [(30, 50), (50, 6)])
def test_ridge_equals_textbook_fits_averaged_by_their_likelihood(shape):
    train, y, x_new, _ = problem(*shape)
    ranks, new, n = train.rows.view("ranks"), train.prepare(x_new), len(y)
    centred, fits, evidence = y[:, 0] - y[:, 0].mean(), [], []
    for ratio in SIGNAL_TO_NOISE * (n - 1) / (ranks**2).sum():
        normal = ranks.T @ ranks + np.eye(shape[1]) / ratio
        fits.append(new.view("ranks") @ np.linalg.solve(normal, ranks.T @ centred))
        covariance = np.eye(n) + ratio * ranks @ ranks.T
        misfit = centred @ np.linalg.solve(covariance, centred)
        evidence.append(-np.linalg.slogdet(covariance)[1] / 2 - (n - 1) / 2 * np.log(misfit))
    expected = np.average(fits, axis=0, weights=np.exp(evidence + LOG_PRIOR)) + y[:, 0].mean()
    np.testing.assert_allclose(Ridge().fit(train, y).predict(new)[:, 0], expected, atol=1e-8)
    np.testing.assert_allclose(Ridge().fit_predict(train, y, new)[:, 0], expected, atol=1e-8)


# glmnet 5.0 with thresh = 1e-20: features, alpha, its first lambda, and at lambda = 0.4 the number
# of active features and the first six coefficients.
GLMNET = [
    (40, 0.1, 24.478076, 23, [1.700688, -0.008097011, 0, 0, 0, 0]),
    (40, 0.5, 4.8956152, 15, [2.21335, -0.1304451, 0, 0, 0, 0]),
    (40, 1, 2.4478076, 7, [2.237194, 0, 0, 0, 0, 0]),
    (6, 0.1, 24.478076, 5, [2.675562, -0.8419214, 0.1225066, 0, -0.1279858, 0.03982363]),
    (6, 0.5, 4.8956152, 4, [2.641456, -0.7593069, 0.02858566, 0, -0.08397817, 0]),
    (6, 1, 2.4478076, 3, [2.528631, -0.6615722, 0, 0, -0.03089905, 0]),
]


@pytest.mark.parametrize(("tolerance", "gap"), [(1e-20, 1e-6), (descent.TOLERANCE, 0.01)])
@pytest.mark.parametrize(("features", "mixing", "largest", "active", "expected"), GLMNET)
def test_net_matches_glmnet(features, mixing, largest, active, expected, tolerance, gap):
    i, j = np.arange(1, 31), np.arange(1, 41)
    x = j * np.sin(np.outer(i, j) * 0.7 + j**2) + np.cos(i)[:, None]
    y = 3 * x[:, 0] - x[:, 1] + 0.2 * x[:, 8] + 2 * np.sin(i**2) + 5
    scaled = Standardised(x[:, :features])
    paths = Paths(scaled, y[:, None], np.array([mixing], dtype=float))
    assert paths.largest_penalty[0] == pytest.approx(largest, rel=1e-7)
    for penalty in (2.0, 1.0, 0.4):
        paths.advance(np.array([0]), np.array([penalty]), tolerance)
    assert np.count_nonzero(paths.coefficients) == active
    np.testing.assert_allclose((paths.coefficients[0] / scaled.sd)[:6], expected, atol=gap)


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [(descent, "MAX_SHARED_GRAM", 0), (net, "CLEAR_RISE", np.inf), (net, "TARGETS_AT_ONCE", 1)],
)
def test_the_nets_shortcuts_change_no_coefficient(monkeypatch, module, name, value):
    expected = net.Net().fit(*problem(60, 80)[:2]).coefficients
    monkeypatch.setattr(module, name, value)
    found = net.Net().fit(*problem(60, 80)[:2]).coefficients
    assert set(expected[:, 0].argsort()[-2:]) == {0, 2}
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_pooled_ridge_gains_from_knowing_which_class_matters():
    classes = [("apps" if column < 20 else "music", False) for column in range(200)]
    train, y, x_new, y_new = problem(100, 200, classes)
    plain, pooled = (
        ((model.predict(train.prepare(x_new)) - y_new) ** 2).mean()
        for model in (Ridge().fit(train, y), pooled_ridge(train, y))
    )
    assert pooled < 0.9 * plain


def test_models_that_run_together_equal_those_fitted_alone():
    train, y, x_new, _ = problem(40, 8)
    new = train.prepare(x_new)
    for name, found in zip(MODELS, predict_with(MODELS, SMALL, train, y, [1, 2], new), strict=True):
        np.testing.assert_array_equal(
            found, learner_for(name, SMALL).fit(train, y, [1, 2]).predict(new)
        )


@pytest.mark.parametrize("name", MODELS)
def test_a_wild_test_value_acts_like_the_largest_in_training(name):
    train, y, x_new, _ = problem(60, 5)
    fitted = learner_for(name, SMALL).fit(train, y, [1, 2])
    wild, large = x_new.copy(), x_new.copy()
    wild[:, 0], large[:, 0] = 1e300, 5
    np.testing.assert_array_equal(*(fitted.predict(train.prepare(x)) for x in (wild, large)))


@pytest.mark.parametrize("name", MODELS)
def test_with_nothing_to_learn_the_mean_is_predicted(name):
    train, y, x_new, _ = problem(60, 5)
    learner, new = learner_for(name, SMALL), train.prepare(x_new)
    no_columns = learner.fit(train.subset([]), y, [1, 2]).predict(new)
    np.testing.assert_allclose(no_columns, np.tile(y.mean(axis=0), (300, 1)), atol=0.15)
    assert np.ptp(no_columns, axis=0).max() < 1e-12
    np.testing.assert_allclose(learner.fit(train, np.full((60, 1), 3.1), [1]).predict(new), 3.1)


@parametrize_with_checks(
    [
        RidgeRegressor(),
        NetRegressor(penalties=20),
        ForestRegressor(trees=20),
        BlendRegressor(trees=20),
    ]
)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_estimators_name_bad_options():
    _, _, x, y = problem(20, 4)
    with pytest.raises(InputError, match="trees"):
        ForestRegressor(trees=0).fit(x, y)
    with pytest.raises(InputError, match="one entry for each of 4"):
        BlendRegressor(classes=["apps"]).fit(x, y)
