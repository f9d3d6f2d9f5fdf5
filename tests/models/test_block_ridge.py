import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phonetrait.core.tridiagonal import Tridiagonal
from phonetrait.models.learners.block_ridge import BlockRidge
from phonetrait.models.learners.leave_one_out import left_out_residuals
from phonetrait.models.learners.ridge import Ridge, Spectrum
from phonetrait.models.preparation import SortedFeatures
from phonetrait.models.settings import PreparationSettings
from phonetrait.models.training import training_set


@pytest.mark.parametrize(("size", "rank"), [(2, 5), (8, 20), (9, 20), (70, 90), (70, 1), (33, 0)])
def test_the_tridiagonal_form_is_that_of_the_matrix(size, rank):
    x = np.random.default_rng(0).normal(size=(size, rank)).astype(np.float32)
    matrix = x @ x.T
    form = Tridiagonal(matrix)
    band = np.diag(form.diagonal) + np.diag(form.beside[:-1], 1) + np.diag(form.beside[:-1], -1)
    q = form.rotated(np.eye(size))
    np.testing.assert_allclose(q @ band @ q.T, matrix, atol=1e-3)
    np.testing.assert_allclose(q @ q.T, np.eye(size), atol=1e-5)
    np.testing.assert_allclose(form.rotated(q, back=True), np.eye(size), atol=1e-5)


@given(
    st.integers(0, 10**6),
    st.sets(st.integers(0, 2), min_size=1),
    st.sampled_from([2, 10, 200]),
    st.sampled_from([0.01, 1, 1e6]),
)
def test_it_predicts_as_ridge_does_on_those_columns(seed, blocks, factors, noise):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(70, factors)) @ rng.normal(size=(factors, 150))
    x[rng.random(x.shape) < 0.1] = np.nan
    y = np.nan_to_num(x[:60, [0, 30, 149]]) + noise * rng.normal(size=(60, 3))
    y[:, 2] = 7
    classes = [(name, False) for name in "a" * 20 + "b" * 45 + "c" * 85]
    options = {"seed": 0, "classes": classes}
    train = training_set(SortedFeatures(x), np.arange(60), PreparationSettings(), **options)
    test = train.prepare(x[60:])
    expected = pytest.approx(Ridge().fit(train.subset(blocks), y).predict(test), abs=1e-4 * y.std())
    ridge = BlockRidge(train, test)
    assert ridge.predict(blocks, y) == expected
    residuals, predicted = ridge.left_out(blocks, y)
    assert predicted == expected
    spectrum, centred = Spectrum(train.subset(blocks)), y - y.mean(axis=0)
    by_eigenvectors = left_out_residuals(spectrum, centred, spectrum.solve(centred)[0], None)
    assert residuals == pytest.approx(by_eigenvectors, abs=1e-3 * y.std())
