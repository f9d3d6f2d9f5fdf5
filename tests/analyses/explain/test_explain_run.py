from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from phonetrait.analyses.explain import resampling
from phonetrait.analyses.explain.explained_models import models_to_explain
from phonetrait.analyses.explain.settings import ExplainSettings
from phonetrait.core.errors import InputError
from phonetrait.models.settings import ModelSettings

FEATURE_TABLES = {"feature_importance", "top_features", "ale"}
SUBSET_TABLES = {"class_subsets", "class_effects", "class_effects_by_target"}


class Threads:
    def __init__(self):
        self.announced, self.labels = [], []

    def map(self, label, work, shared, tasks, *, threads=False):
        self.labels.append(label)
        with ThreadPoolExecutor(3) as pool:
            return iter(list(pool.map(partial(work, shared), tasks[::-1]))[::-1])

    def announce(self, message):
        assert not self.labels
        self.announced.append(message)


@pytest.fixture(scope="module")
def planted(study):
    """E rises with f0 (communication) and less with f5 (apps); A is noise."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 20))
    e = x[:, 0] - 0.6 * x[:, 5] + 0.6 * rng.normal(size=200)
    return study(x, night=(3, 19), E=e, A=rng.normal(size=200))


def notes(tables):
    return " ".join(map(str, tables.notes))


@pytest.mark.parametrize("model", ["ridge", "forest", "net", "blend"])
def test_every_learner_recovers_planted_features_and_classes(planted, explained, model):
    tables = explained(planted, model, beat=["E"], subsets=False, design={"repeats": 1})

    top = tables.top_features.head(2)
    assert top["description"].to_list() == ["Feature 0", "Feature 5"]
    assert np.sign(top["spearman"]).to_list() == [1, -1]
    assert (top["low"] > 0).all()
    for measure in ("unique", "combined"):
        found = tables.class_importance.filter(pl.col(f"p_{measure}_holm") < 0.05)
        assert found["class"].to_list() == ["communication", "apps"]
        assert found[f"{measure}_relative"].sum() == pytest.approx(1, abs=0.15)
    assert set(tables.feature_importance["target"]) == {"E"}
    assert f"{model} was not shown to beat the baseline: A." in notes(tables)


def test_subsets_and_search_recover_the_order_of_classes(planted, explained):
    tables = explained(planted, beat=["E"])

    assert tables.class_subsets.group_by("target").len()["len"].to_list() == [64, 64]
    effects = tables.class_effects_by_target.filter(pl.col("low") > 0)
    assert effects.select("target", "class").rows() == [("E", "communication"), ("E", "apps")]
    common = tables.class_search.filter(pl.col("share") > 0.9)
    assert common["path"].to_list() == ["communication", "communication > apps"]


def test_a_night_effect_is_credited_to_its_class_and_to_day_night(planted, study, explained):
    x = planted.x
    tables = explained(study(x, night=(3, 19), E=x[:, 3] + planted.y[:, 1]), search_gain=0.05)

    found = tables.class_importance.filter(pl.col("p_combined_holm") < 0.05)
    assert found["class"].to_list() == ["communication", "day_night"]
    assert tables.class_search.row(0, named=True)["path"] == "communication+day_night"
    alone = tables.class_subsets.filter(subset="day_night")
    assert alone.select("features", "r2_vs_baseline").row(0) == (0, 0)


def test_day_night_can_be_a_class_apart(planted, explained):
    subsets = explained(planted, beat=[], night_features="apart").class_subsets
    sizes = dict(subsets["subset", "features"].rows())
    assert [sizes[name] for name in ("day_night", "phone", "phone+day_night")] == [2, 3, 5]


def test_results_do_not_depend_on_the_order_of_work(planted, explained):
    runner = Threads()
    serial, threaded = explained(planted, "forest"), explained(planted, "forest", runner=runner)

    for name in serial.tables():
        assert_frame_equal(getattr(serial, name), getattr(threaded, name), check_exact=True)
    assert len(set(runner.labels)) == len(runner.labels)
    assert runner.announced[0] == "Importance: 20 fits of forest."
    assert 'subset_model = "forest"' in notes(serial)


def test_with_nothing_predicted_only_subsets_are_compared(planted, explained):
    assert set(explained(planted, beat=[]).tables()) == SUBSET_TABLES | {"explain_protocol"}


def test_without_a_dictionary_features_are_still_explained(planted, study, explained):
    dataset = study(planted.x, classes=[None], E=planted.y[:, 0])
    tables = explained(replace(dataset, dictionary=dataset.dictionary.drop("description")))

    assert set(tables.tables()) == FEATURE_TABLES | {"explain_protocol"}
    assert tables.top_features["description"][0] == "f0"
    assert "no dictionary" in notes(tables)


def test_absent_and_unusable_classes_are_left_out(planted, study, explained):
    x = planted.x.copy()
    x[:, 15:] = np.nan
    tables = explained(study(x, classes=["apps", "sleep", None, "music"], E=planted.y[:, 0]))

    assert tables.class_importance["class"].to_list() == ["apps", "unclassified", "sleep"]
    assert tables.class_subsets.height == 8
    assert "communication, music, mobility, phone or day_night" in notes(tables)


def test_one_class_has_an_importance_but_no_subsets(planted, study, explained):
    tables = explained(study(planted.x, classes=["apps"], E=planted.y[:, 0]))
    assert tables.class_importance["combined_relative"].to_list() == [pytest.approx(1)]
    assert "this study has 1" in notes(tables)


def test_people_without_a_score_are_left_out_for_that_target(planted, study, explained):
    e = planted.y[:, 0].copy()
    e[:40] = np.nan
    both = explained(study(planted.x, E=e, A=planted.y[:, 1]))
    without = explained(study(planted.x[40:], E=e[40:]), subsets=False)

    for name in (*FEATURE_TABLES, "class_importance"):
        assert_frame_equal(both.tables()[name].filter(target="E"), without.tables()[name])
    assert both.class_effects["low"].null_count() == 0


@pytest.mark.parametrize("model", ["ridge", "forest"])
def test_a_tiny_study_left_out_one_by_one_gets_larger_folds(planted, study, explained, model):
    x = planted.x[:20].copy()
    x[::3, 1::2] = np.nan
    dataset = study(x, E=x[:, 0], A=np.arange(20.0) * (np.arange(20) < 4))
    tables = explained(dataset, model, design={"folds": 20})

    assert "6 folds instead of 20" in notes(tables)
    assert tables.top_features["feature"][0] == "f0"
    assert set(tables.class_effects["measure"]) == {"skill"}
    assert tables.class_effects["effect"].is_finite().all()


@pytest.mark.parametrize("groups", [3, 50])
def test_grouped_folds_are_explained(planted, explained, groups):
    dataset = replace(planted, covariates=pl.DataFrame({"site": np.arange(200) % groups}))
    tables = explained(dataset, beat=["E"], design={"groups": "site"})
    assert tables.class_importance["p_unique"][0] < 0.001
    assert tables.explain_protocol["folds"].to_list()[:2] == [min(groups, 5)] * 2
    assert tables.class_search.row(0, named=True)["path"] == "communication"


@pytest.mark.parametrize(
    ("evaluated", "settings", "used"),
    [(12, {}, 10), (2, {"repeats": 7}, 2), (3, {"repeats": 1}, 1)],
)
def test_the_work_follows_from_the_settings(planted, study, explained, evaluated, settings, used):
    dataset = study(planted.x[:, :8], classes=["apps", "music"], E=planted.y[:, 0])
    protocol = explained(dataset, design={"repeats": evaluated}, **settings).explain_protocol

    # Five folds, three subsets that are not empty, and ten halves.
    expected = [("importance", used, 5 * used), ("subsets", used, 15 * used), ("search", 10, 30)]
    assert protocol["analysis", "repeats", "fits"].rows() == expected


@pytest.mark.parametrize(("repeats", "used"), [(None, [3, 5]), (4, [4, 4])])
def test_a_forest_gets_fewer_repeats_than_ridge(planted, study, explained, repeats, used):
    dataset = study(planted.x[:, :4], classes=["apps", "music"], E=planted.y[:, 0])
    design = {"repeats": 5, "folds": 2, "forest": {"trees": 3}}
    protocol = explained(dataset, "forest", design=design, repeats=repeats).explain_protocol
    assert protocol["model"].to_list()[:2] == ["forest", "ridge"]
    assert protocol["repeats"].to_list()[:2] == used


@pytest.mark.parametrize(("minutes", "ran"), [(0.1, 1), (1.5, 2), (9, 3)])
def test_minutes_stop_after_whole_repeats(planted, study, explained, monkeypatch, minutes, ran):
    a = np.where(np.arange(200) < 9, np.nan, planted.y[:, 1])
    dataset = study(planted.x[:, :8], classes=["apps", "music"], E=planted.y[:, 0], A=a)
    expected = explained(dataset, design={"repeats": 3}, repeats=ran, search_resamples=ran)
    monkeypatch.setattr(resampling, "monotonic", count(step=60).__next__)  # A minute a repeat.

    found = explained(dataset, design={"repeats": 3}, minutes=minutes, search_resamples=3)

    for name, table in expected.tables().items():
        assert_frame_equal(found.tables()[name], table)
    stopped = [note.values["used"] for note in found.notes if note.code == "out_of_time"]
    assert stopped == ([ran] * 3 if ran < 3 else [])


def test_subsets_can_be_refitted_with_the_forest(planted, study, explained):
    dataset = study(planted.x[:, :8], classes=["apps", "music"], E=planted.x[:, 0] ** 2)
    effects = explained(dataset, beat=[], subset_model="Forest").class_effects
    assert effects["model"].to_list() == ["forest"] * 2
    assert effects["effect"][0] > 0.5


def test_pimp_is_labelled_and_bounded_by_its_permutations(planted, explained):
    tables = explained(planted, beat=["E"], class_test="PIMP", pimp_permutations=119, subsets=False)

    classes = tables.class_importance
    assert set(classes["test"]) == {"pimp"}
    assert classes["p_combined"].head(2).to_list() == pytest.approx([1 / 120] * 2)
    assert classes["p_combined"].max() > 0.2
    assert "unrelated to all features" in notes(tables)


PERFORMANCE = pl.DataFrame(
    {
        "target": ["E", "E1", "A"] * 3,
        "model": ["ridge"] * 3 + ["net"] * 3 + ["baseline"] * 3,
        "significant": [True, False, False] + [None] * 3 + [False] * 3,
    }
)


def chosen(**settings):
    models = ModelSettings(models=("ridge", "net"), primary="ridge")
    return models_to_explain(("E", "E1", "A"), PERFORMANCE, models, ExplainSettings.parse(settings))


def test_models_and_targets_are_chosen_by_verdict_or_by_name():
    assert chosen()[0] == {"ridge": [0]}
    assert chosen(models="net")[0] == {"net": [0]}
    assert chosen(targets="e*")[0] == {"ridge": [0, 1]}
    assert "on request, though ridge was not shown to beat the baseline: A." in str(
        chosen(targets="A")[1][-1]
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"targets": "E11"}, 'Did you mean "E1"'), ({"models": "forest"}, "It has ridge and net")],
)
def test_unknown_names_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        chosen(**settings)


def test_only_a_real_feature_stands_out_from_many(study, explained):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(200, 300)), rng.normal(size=(2, 200))
    dataset = study(x, E=x[:, 0] + 0.5 * noise[0], A=noise[1])
    top = explained(dataset, subsets=False, design={"folds": 10}).top_features
    assert (top.filter(target="A")["low"] > 0).any()
    assert top.filter(pl.col("p_holm") <= 0.05)["target", "feature"].rows() == [("E", "f0")]
