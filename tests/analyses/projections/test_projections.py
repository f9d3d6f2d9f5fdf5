from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats
from statsmodels.multivariate.cancorr import CanCorr

from phonetrait.analyses.projections.classification import ProjectionStudy, fit_and_classify
from phonetrait.analyses.projections.reductions import related_features, supervised
from phonetrait.analyses.projections.run import projections
from phonetrait.analyses.projections.settings import ProjectionSettings
from phonetrait.analyses.tertiles.settings import TertileSettings
from phonetrait.models.folds import make_folds
from phonetrait.models.preparation import SortedFeatures
from phonetrait.synthetic.table import Effect, simulate_table

ONE_CELL = TertileSettings(c=(1,), gamma=(0.3,), features=(3,))


def questionnaire(people, effect=0.85):
    """Simulate 44 items on five traits, every third reversed; behaviour predicts only E."""
    effects = dict.fromkeys("OCEAN", Effect(0)) | {"E": Effect(effect, terms=1)}
    dataset = simulate_table(people, 40, effects).dataset
    rng, places = np.random.default_rng(0), np.arange(44)
    signal = np.where(places % 3, 1, -1) * dataset.y[:, places % 5] * (1 - 0.1 * (places % 5))
    answers = np.clip(np.round(3 + signal + rng.normal(0, 0.6, signal.shape)), 1, 5)
    answers[rng.random(answers.shape) < 0.01] = np.nan
    names = [f"item{place}" for place in places]
    key = pl.DataFrame(
        {"item": names, "trait": ["OCEAN"[p % 5] for p in places], "reversed": places % 3 == 0}
    )
    facet = key.filter(trait="E").head(3).with_columns(trait=pl.lit("E1"))
    items = pl.DataFrame(answers, schema=names, nan_to_null=True)
    return replace(dataset, items=items, key=pl.concat([key, facet]))


def run(dataset, **options):
    return projections(dataset, ProjectionSettings(**options), ONE_CELL, seed=0)


@pytest.fixture(scope="module")
def related():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(150, 3)) + 5
    answers = x @ rng.normal(size=(3, 7)) * [0.9, 0.5, 0.1, 0.3, 0, 0, 0.2]
    answers += rng.normal(size=(150, 7)) * np.linspace(0.5, 2, 7)
    return answers - answers.mean(axis=0), x


def alternate(answers, x, earlier):
    """Appendix C: least squares for the model, then SLSQP for the unit vector, in turns."""
    design = np.column_stack([np.ones(len(x)), x])
    constraints = [{"type": "eq", "fun": lambda p: [p @ p - 1, *(p @ q for q in earlier)]}]
    p = np.ones(answers.shape[1]) / np.sqrt(answers.shape[1])
    for _ in range(150):
        fitted = design @ np.linalg.lstsq(design, answers @ p)[0]

        def unexplained(p, fitted=fitted):
            return np.sum((answers @ p - fitted) ** 2) / np.sum((answers @ p) ** 2)

        p = optimize.minimize(unexplained, p, method="SLSQP", constraints=constraints, tol=1e-14).x
    return p


def test_closed_form_equals_the_papers_alternating_optimisation(related):
    found = []
    for closed in supervised(*related, 2).T:
        found.append(alternate(*related, list(found)))
        assert closed * np.sign(closed @ found[-1]) == pytest.approx(found[-1], abs=2e-3)


def test_uncorrelated_components_are_the_canonical_variates(related):
    answers, x = related
    scores = answers @ supervised(answers, x, 3, uncorrelated=True)
    expected = answers @ CanCorr(answers, x).y_cancoef
    assert np.abs(np.corrcoef(scores.T, expected.T)[:3, 3:]) == pytest.approx(np.eye(3), abs=1e-6)


def test_features_are_ranked_by_the_product_of_p_values_even_where_it_underflows():
    rng = np.random.default_rng(0)
    trait = rng.normal(size=(500, 1))
    answers = trait + rng.normal(size=(500, 44))
    x = trait * [0, 0.7, 1.5, 0.1, 1] + rng.normal(size=(500, 5))
    p = np.array([[stats.pearsonr(f, item).pvalue for item in answers.T] for f in x.T])
    assert (p.prod(axis=1) == 0).sum() > 1
    chosen, _ = related_features(SortedFeatures(x), answers, np.arange(500), 4)
    assert chosen.tolist() == np.argsort(np.log(p).sum(axis=1))[:4].tolist()


@pytest.mark.parametrize("method", ["pca", "ica", "fa", "sdr", "sdr_uncorrelated"])
def test_test_rows_do_not_shape_a_projection(method):
    dataset, fold = questionnaire(80), make_folds(80, 4, seed=0)[0]
    answers = dataset.items.to_numpy().copy()
    study = ProjectionStudy(
        SortedFeatures(dataset.x),
        answers,
        np.empty((44, 0)),
        {method: 2},
        ProjectionSettings(),
        ONE_CELL,
        0,
    )
    before = fit_and_classify(study, (method, fold))["weights"]
    answers[fold.test], dataset.x[fold.test] = 5, 1e6
    study = replace(study, features=SortedFeatures(dataset.x))
    assert fit_and_classify(study, (method, fold))["weights"].equals(before)


def test_the_most_predictable_component_is_the_planted_trait():
    tables = run(questionnaire(300), repeats=1)
    scores = tables.projections
    assert scores.filter(method="big_five")["component"].to_list() == list("OCEAN")
    best = scores.filter("best")
    assert best["closest_trait"].to_list() == ["E"] * 6
    assert best["improvement"].min() > 0.3
    assert best["closest_r"].min() > 0.6
    loadings = tables.projection_loadings.join(best, on=["method", "component"], how="semi")
    assert set(loadings.filter(pl.col("trait_mean").abs() > 0.22)["trait"]) == {"E"}
    # Keyed, and matched in sign and order over the splits, E's items all load one way.
    assert loadings.filter(method="ica", trait="E")["weight"].min() > 0.2
    overlap = dict(tables.projection_summary["method", "mean_abs_r"].rows())
    assert overlap["sdr"] > overlap["sdr_uncorrelated"]
    assert "regularised" not in "".join(map(str, tables.notes))


def test_few_people_are_regularised_and_noise_stays_undetected():
    tables = run(questionnaire(38, effect=0))
    assert "sdr was regularised: with 30 training people for 44" in "".join(map(str, tables.notes))
    assert len(tables.projection_summary) == 6
    assert tables.projection_summary["improvement_low"].max() < 0


def test_few_people_without_shrinkage_are_refused():
    tables = run(questionnaire(38), shrinkage=0, methods=("pca", "sdr"))
    assert "sdr was refused" in str(tables.notes[0])
    assert set(tables.projections["method"]) == {"big_five", "pca"}


@pytest.mark.parametrize(
    ("dataset", "reason"),
    [(simulate_table(40, 50).dataset, "single items"), (questionnaire(12), "at least 15")],
)
def test_impossible_projections_leave_only_the_reason(dataset, reason):
    tables = run(dataset)
    assert not tables.tables()
    assert reason in str(tables.notes[0])


def test_no_key_and_constant_or_unanswered_items():
    dataset = questionnaire(60)
    items = dataset.items.with_columns(item0=3, item1=None, item2="item3")
    scores = run(replace(dataset, items=items, key=None), repeats=1).projections
    assert len(scores) == 25
    assert scores["improvement"].is_finite().all()


def test_a_symptom_scale_is_not_called_big_five():
    dataset = questionnaire(38)
    key = dataset.key.filter(trait="E").with_columns(trait=pl.lit("PHQ9"))
    scores = run(replace(dataset, key=key), methods=("pca",), repeats=1).projections
    assert set(scores["method"]) == {"own_scales", "pca"}
    assert set(scores["closest_trait"]) == {"PHQ9"}
