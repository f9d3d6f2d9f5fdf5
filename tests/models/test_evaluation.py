from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from phonetrait.core.errors import InputError
from phonetrait.core.statistics import holm
from phonetrait.core.work import Runner
from phonetrait.models import permutation
from phonetrait.models.design import Design
from phonetrait.models.evaluation import evaluate, fit_predict
from phonetrait.models.fitting import predict_with
from phonetrait.models.settings import MODELS, ModelSettings
from phonetrait.synthetic.table import Effect, simulate_table
from phonetrait.traits.table import load_table

EFFECTS = {"E": Effect(0.7), "A": Effect(0)}


def study(people=60, effects=EFFECTS, seed=0):
    return simulate_table(people, 25, effects, seed=seed).dataset


def quick(**options):
    small = {"folds": 4, "repeats": 2, "forest": {"trees": 20}, "net": {"penalties": 20}}
    return ModelSettings.parse(small | options)


def rows_of(tables, model="ridge"):
    return tables.performance.filter(model=model)


def in_waves(dataset, labels):
    return replace(dataset, covariates=pl.DataFrame({"wave": labels}))


@pytest.fixture(scope="module")
def all_models():
    return evaluate(replace(study(240), reliability={"E": 0.81}), quick(models=MODELS))


def test_every_model_finds_the_planted_effect_and_no_other(all_models):
    found = all_models.performance.filter("significant")
    assert found.select("target", "model").rows() == [("E", model) for model in MODELS]
    assert found["r_median"].is_between(0.4, 0.75).all()
    np.testing.assert_allclose(found["r_disattenuated"], found["r_median"] / 0.9)
    assert found["test"].to_list() == ["held_out_r"] * 4
    assert all_models.protocol["permutations"].item() == 0
    assert all_models.comparisons.height == 12


def test_the_summary_follows_from_the_predictions(all_models):
    keys = ["target", "model"]
    error, naive = (pl.col("observed") - pl.col(name) for name in ("predicted", "baseline"))
    by_fold = all_models.predictions.group_by(*keys, "repeat", "fold")
    r = by_fold.agg(r=pl.corr("observed", "predicted")).filter(target="E")
    expected = (
        all_models.predictions.group_by(keys)
        .agg(
            skill=1 - (error**2).sum() / (naive**2).sum(),
            r=(naive * (naive - error)).sum()
            / ((naive**2).sum() * ((naive - error) ** 2).sum()).sqrt(),
            rmse=(error**2).mean().sqrt(),
            mae=error.abs().mean(),
            n=pl.n_unique("person").cast(pl.Int64),
        )
        .join(r.group_by(keys).agg(r_median=pl.median("r"), r_sd=pl.std("r")), on=keys)
    )
    found = all_models.performance.join(expected, on=keys, how="semi").select(expected.columns)
    assert_frame_equal(found, expected, check_row_order=False)


def test_holm_covers_all_models_unless_one_is_primary(all_models):
    tested = all_models.performance.drop_nulls("p")
    np.testing.assert_allclose(tested["p_holm"], holm(tested["p"].to_numpy()))
    tables = evaluate(study(), quick(models="ridge,forest", primary="forest"))
    forest = rows_of(tables, "forest")
    np.testing.assert_allclose(forest["p_holm"], holm(forest["p"].to_numpy()))
    assert rows_of(tables).select("p_holm", "significant").rows() == [(None, None)] * 2


def test_changing_a_test_folds_rows_changes_nothing_that_was_fitted():
    settings = quick(models=MODELS, preparation={"max_correlation": 0.7})
    dataset, probe = study(), study(seed=1).x
    split = Design(dataset, settings, seed=0).splits[0]

    def probed(changed_rows):
        x, y = dataset.x.copy(), dataset.y.copy()
        x[changed_rows], y[changed_rows] = 1e3 * probe[changed_rows], 50
        fold = Design(replace(dataset, x=x, y=y), settings, seed=0).prepare(split)
        new = fold.train.prepare(probe)
        return predict_with(MODELS, settings, fold.train, fold.y_train, fold.seeds, new)

    untouched = probed([])
    np.testing.assert_array_equal(probed(split.test), untouched)
    assert not any(map(np.allclose, probed(split.train[:1]), untouched))


@pytest.mark.parametrize("people", [40, 200])
def test_shuffled_traits_score_at_chance(people):
    dataset, rng = study(people), np.random.default_rng(0)
    y = np.column_stack([rng.permutation(dataset.y[:, 0]) for _ in range(60)])
    dataset = replace(dataset, y=y, targets=tuple(map(str, range(60))))
    default = rows_of(evaluate(dataset, quick()))
    assert (default["p"] < 0.05).sum() <= 4
    assert not default["significant"].any()
    tables = evaluate(dataset, quick(test="permutation"))
    table = rows_of(tables)
    assert tables.protocol["permutations"].item() == 1499
    assert abs(table["r_mean"].mean()) < 0.06
    assert table["skill"].mean() < 0.005
    assert 0.38 < table["p"].mean() < 0.62
    assert (table["p_corrected_t"] < 0.05).sum() <= 3
    assert not table["significant"].any()


def test_the_permutation_test_equals_cross_validating_each_shuffle(monkeypatch):
    monkeypatch.setattr(permutation, "RIDGE_CELLS", 500)
    monkeypatch.setitem(permutation.COLUMNS_A_TASK, "ridge", 10)
    dataset, settings = study(effects={"A": Effect(0)}), quick(test="permutation", permutations=29)
    orders = permutation.shuffled_orders(
        Design(dataset, settings, seed=0), np.arange(60), range(30)
    )
    shuffled = replace(dataset, y=dataset.y[orders, 0], targets=tuple(map(str, range(30))))
    skill = rows_of(evaluate(shuffled, quick(repeats=1)))["skill"]
    assert rows_of(evaluate(dataset, settings))["p"].item() == (skill >= skill[0]).mean()


def test_any_model_can_be_tested_by_permutation():
    settings = quick(models="blend", test="permutation", permutations=19, alpha=0.2, folds=2)
    found = rows_of(evaluate(study(100), settings), "blend")["p"]
    assert found[0] == 0.05 < found[1]


def test_a_difference_between_waves_is_no_prediction_under_grouped_folds():
    dataset, wave = study(200, {"A": Effect(0)}), np.arange(200) % 4
    fingerprint = np.random.default_rng(0).normal(size=(4, 25))[wave]
    y = dataset.y + 2 * (wave[:, None] % 2)
    dataset = in_waves(replace(dataset, x=dataset.x + 9 * fingerprint, y=y), wave)
    assert rows_of(evaluate(dataset, quick()))["significant"].item()
    grouped = evaluate(dataset, quick(groups="wave"))
    assert rows_of(grouped).select("significant", "folds").row(0) == (False, 4)
    assert grouped.notes[-1].code == "left_out_once"


@pytest.mark.parametrize("groups", [None, 3, 40])
@pytest.mark.parametrize("primary", [None, "forest"])
def test_a_trait_is_predicted_exactly_when_its_interval_excludes_zero(groups, primary):
    effects = {f"t{n}": Effect(r, terms=1) for n, r in enumerate(np.linspace(0, 0.8, 17))}
    dataset = in_waves(study(120, effects), np.arange(120) % (groups or 1))
    dataset.y[:9, 8] = np.nan
    settings = quick(models="ridge,forest", primary=primary, groups=groups and "wave")
    tables = evaluate(dataset, settings)
    table = tables.performance.filter("primary")
    assert 0 < table["significant"].mean() < 1
    assert (table["significant"] == (table["p_holm"] <= 0.05)).all()
    assert (table["significant"] == ((table["r_low"] > 0) | (table["r_high"] < 0))).all()
    assert table["r"].is_between(table["r_low"], table["r_high"]).all()
    assert table["skill"].is_between(table["skill_low"], table["skill_high"]).all()
    np.testing.assert_allclose(table["confidence"], 1 - 0.1 / (~table["significant"]).sum())
    assert ("within_groups" in [note.code for note in tables.notes]) == (groups == 3)


def test_copies_of_a_person_are_no_new_evidence():
    dataset = study()
    copies = in_waves(dataset.rows(np.arange(60).repeat(5)), np.arange(60).repeat(5))
    table = rows_of(evaluate(copies, quick(groups="wave")))
    assert (np.arctanh(table["r_high"]) - np.arctanh(table["r"]) > 1.64 * np.sqrt(1 / 60)).all()
    assert not table["significant"][1]


def test_a_person_who_lacks_a_target_is_left_out_for_that_target_only():
    dataset, settings = study(), quick(models="ridge,forest")
    y = dataset.y.copy()
    y[:7, 0] = np.nan
    found = evaluate(replace(dataset, y=y), settings).predictions
    without = replace(dataset, people=dataset.people[7:], x=dataset.x[7:], y=y[7:])
    for target, expected in (("E", without), ("A", dataset)):
        same = evaluate(expected, settings).predictions
        assert_frame_equal(found.filter(target=target), same.filter(target=target))


@pytest.mark.parametrize("folds", [10, 30])
def test_small_studies_lead_with_skill(folds):
    table = rows_of(evaluate(study(30), quick(folds=folds, test="corrected_t")))
    assert set(table.select("lead", "test").rows()) == {("skill", "corrected_t_squared_error")}
    assert not table.select(pl.any_horizontal(pl.col("skill", "p").is_null())).to_series().any()


def test_results_do_not_depend_on_the_workers():
    class Backwards(Runner):
        def map(self, label, work, shared, tasks, *, threads=False):
            with ThreadPoolExecutor(3) as pool:
                return reversed(list(pool.map(lambda task: work(shared, task), tasks[::-1])))

    settings = quick(models=MODELS, repeats=1)
    expected = evaluate(study(), settings).tables()
    for name, table in evaluate(study(), settings, runner=Backwards()).tables().items():
        assert_frame_equal(table, expected[name], check_exact=True)


def test_new_people_are_predicted():
    table = simulate_table(400, 25, {"E": Effect(0.7)})
    whole = table.dataset
    known = replace(whole, people=whole.people[:300], x=whole.x[:300], y=whole.y[:300])
    predicted = fit_predict(known, quick(), "blend", whole.x[300:])
    assert np.corrcoef(predicted[:, 0], table.signal[300:, 0])[0, 1] > 0.8


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda d: study(19), {}, "at least 20 .* E has 19"),
        (lambda d: d, {"folds": 61}, "61 folds need"),
        (lambda d: replace(d, y=d.y * [1, 0] + 3), {}, "same score on A"),
        (lambda d: replace(d, y=d.y * [1e200, 1]), {}, "scores on E are too large"),
        (lambda d: replace(d, x=d.x * 0), {}, "None of the 25 predictors"),
        (lambda d: in_waves(d, [1, 2] * 30), {"groups": "waves"}, 'Did you mean "wave"'),
        (lambda d: in_waves(d, [1] * 60), {"groups": "wave"}, "two groups"),
        (lambda d: in_waves(d, [1] * 55 + [2] * 5), {"groups": "wave"}, "leave 5 people"),
        (lambda d: in_waves(d, [" "] + ["a"] * 59), {"groups": "wave"}, "missing for p00001"),
        (lambda d: d, {"models": "forrest"}, 'Did you mean "forest"'),
        (lambda d: d, {"primary": "net"}, "models has only ridge"),
    ],
)
def test_refusals_name_the_cause(change, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(change(study()), quick(**options))


def test_the_preset_is_the_papers_protocol():
    settings = ModelSettings.parse(ModelSettings.presets["stachl2020"])
    assert (settings.primary, settings.folds, settings.repeats) == ("forest", 10, 10)
    table = rows_of(evaluate(study(120), quick(test=settings.test)))
    assert set(table.select("test", "confidence").rows()) == {("corrected_t_r2", None)}
    assert table["p"].equals(table["p_corrected_t"], check_names=False)
    np.testing.assert_allclose((table["r_low"] + table["r_high"]) / 2, table["r_mean"])


def test_phonestudy_predicts_extraversion_and_not_agreeableness(real_data):
    folder = real_data / "phonestudy"
    joined = load_table(
        folder / "phonestudy.csv.gz", targets=["E", "A"], dictionary=folder / "dictionary.csv"
    )
    table = rows_of(evaluate(joined.dataset, ModelSettings(repeats=2)))
    assert dict(table.select("target", "significant").rows()) == {"E": True, "A": False}
    assert table.filter(target="E")["r_median"].item() == pytest.approx(0.35, abs=0.06)


def test_shuffles_keep_groups_together_and_swap_only_small_ones():
    wave = np.array([0] * 20 + [1] * 20 + list(np.arange(4, 24) // 2))
    design = Design(in_waves(study(), wave), quick(groups="wave"), seed=0)
    orders = permutation.shuffled_orders(design, np.arange(60), range(20))
    assert (orders[:, 0] == np.arange(60)).all()
    assert (np.arange(60) == np.sort(orders, axis=0).T).all()
    assert (wave[:40] == wave[orders[:40]].T).all()
    assert (wave[orders[40::2]] == wave[orders[41::2]]).all()
    assert len(set(wave[orders[40]])) > 4


def test_one_tiny_group_makes_skill_lead():
    dataset = in_waves(study(122), np.arange(122) // 60)
    assert set(rows_of(evaluate(dataset, quick(groups="wave")))["lead"]) == {"skill"}
