import numpy as np
import polars as pl
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import brier_score_loss, roc_auc_score

import phonetrait
from phonetrait import InputError
from phonetrait.models.folds import make_folds
from phonetrait.models.held_out import HeldOut
from tests.study.support import evaluated, people_table

pytestmark = pytest.mark.usefixtures("svg_only")


def answers(yes, no, **options):
    said = pl.when(3 * pl.col("x0") + pl.col("E") > 2).then(pl.lit(yes)).otherwise(pl.lit(no))
    return people_table(**options).with_columns(smokes=said)


def auc_by_scikit_learn(predictions):
    repeats = predictions.partition_by("repeat")
    return np.mean([roc_auc_score(own["observed"], own["predicted"]) for own in repeats])


@pytest.fixture(scope="module")
def coded():
    return evaluated(answers(1, 0), "smokes,C", models="ridge,forest", forest={"trees": 20})


@pytest.mark.parametrize("model", ["ridge", "forest"])
def test_probabilities_their_folds_and_scores(coded, model):
    rows = coded.predictions.filter(target="smokes", model=model)
    (found,) = coded.performance.filter(target="smokes", model=model).to_dicts()
    assert rows["predicted"].is_between(0, 1, closed="none").all()
    assert (
        np.ptp(rows.group_by("repeat", "fold").agg(pl.sum("observed"))["observed"].to_numpy()) <= 1
    )
    assert found["auc"] == pytest.approx(auc_by_scikit_learn(rows))
    brier = [brier_score_loss(rows["observed"], rows[guess]) for guess in ("predicted", "baseline")]
    assert found["skill"] == pytest.approx(1 - brier[0] / brier[1])
    assert coded.performance.filter(target="C")["auc"].is_null().all()


@pytest.mark.parametrize(("yes", "no"), [("Ja", "Nein"), (2, 1), (True, False), ("m", "f")])
def test_any_two_labels_give_the_same(coded, yes, no):
    found = evaluated(answers(yes, no), "smokes")
    assert found.predictions.equals(coded.predictions.filter(target="smokes", model="ridge"))


@given(st.integers(0, 10**6), st.floats(0, 1), st.floats(0.002, 0.2))
def test_auc_and_its_interval_agree_with_p_also_with_ties(seed, signal, tail):
    rng = np.random.default_rng(seed)
    y = np.tile(np.arange(60.0)[None, :, None] % 3 == 0, (2, 1, 1)).astype(float)
    predicted = (signal * y + rng.normal(size=y.shape)).round()
    held_out = HeldOut(y, predicted, np.full_like(y, 1 / 3), None, yes_no=True)
    found = held_out.auc(0, tail)
    assert found["auc"] == pytest.approx(np.mean([roc_auc_score(y[0], p) for p in predicted]))
    assert found["auc_low"] <= found["auc"] <= found["auc_high"]
    assert (found["auc_low"] > 0.5) == (held_out.test.p[0] < tail)


def test_groups_are_stratified_too():
    groups = np.arange(120) // 3
    yes = (groups < 10).astype(int)
    folds = make_folds(120, 5, 3, seed=0, groups=groups, strata=yes)
    assert {int(yes[fold.test].sum()) for fold in folds} == {6}


@pytest.mark.parametrize(
    ("target", "values", "message"),
    [
        ("job", ["a", "b", "c", "a"], "job has 3 categories"),
        ("gender", [1, 2, 3, 1], "gender has 3 categories"),
        ("rare", [1] + [0] * 19, "each needs at least 10 people"),
        ("score", ["1", "2", "3", "tree"], 'is "tree"; expected a number'),
        ("same", ["yes"], "Everyone has the same"),
    ],
)
def test_other_outcomes_are_refused(target, values, message):
    table = people_table().drop("Sex").with_columns(pl.Series(target, np.resize(values, 160)))
    with pytest.raises(InputError, match=message):
        evaluated(table, target)


def test_interpretation_and_prediction_are_of_probabilities(tmp_path):
    evaluated(
        answers("yes", "no").with_columns(A=pl.col("E") - pl.col("x0")), "smokes,A", out=tmp_path
    )
    explained = phonetrait.explain(tmp_path, quiet=True, jobs=1)
    assert explained.top_features["feature"][0] == "x0"
    assert 0.6 < np.ptp(explained.ale.filter(feature="x0")["effect"].to_numpy()) < 1
    new = answers("YES", "no", seed=1).with_columns(A=pl.col("E") - pl.col("x0"))
    found = phonetrait.predict(tmp_path, new, traits=new, quiet=True, jobs=1)
    smokes, undetected = found.estimates.partition_by("target")
    assert smokes["estimate"].is_between(0, 1, closed="none").all()
    assert undetected["estimate"].is_null().all()
    assert found.validation["target", "n", "detected"].rows() == [
        ("smokes", 160, True),
        ("A", 160, False),
    ]
    expected = roc_auc_score(new["smokes"] == "YES", smokes["estimate"])
    assert found.validation["auc"].to_list() == [pytest.approx(expected), None]
    assert "it is “yes” and not “no”" in found.notes["note"][0]
    as_flags = new.with_columns(pl.col("smokes") == "YES")
    again = phonetrait.predict(tmp_path, new, traits=as_flags, quiet=True, jobs=1)
    assert again.validation.equals(found.validation)
    with pytest.raises(InputError, match='in the study it was "no" or "yes"'):
        phonetrait.predict(tmp_path, new, traits=answers(2, 1, seed=1), quiet=True, jobs=1)


def test_spss_labels_say_which_code_is_yes_and_name_the_subgroups(coded, tmp_path):
    table = answers(1, 2).with_columns(pl.col("Sex").replace_strict({"female": 1, "male": 2}))
    labels = {"smokes": {1: "Yes", 2: "No"}, "Sex": {1: "woman", 2: "man"}}
    pyreadstat.write_sav(table, tmp_path / "study.sav", variable_value_labels=labels)
    found = evaluated(tmp_path / "study.sav", "smokes", subgroups="gender")
    assert found.predictions.equals(coded.predictions.filter(target="smokes", model="ridge"))
    assert found.subgroups["level"].to_list() == ["man", "woman"]


def test_estimates_say_that_the_models_are_of_a_subgroup(tmp_path):
    evaluated(people_table(), only="gender=male", out=tmp_path)
    found = phonetrait.predict(tmp_path, people_table(seed=1), quiet=True, jobs=1)
    assert "one subgroup only: gender=male" in found.notes["note"][0]


def test_genders_auc_on_phonestudy_is_scikit_learns(real_data):
    folder = real_data / "phonestudy"
    options = {"dictionary": folder / "dictionary.csv", "predictors": ()}
    found = evaluated(folder / "phonestudy.csv.gz", "gender", **options)
    n, auc, low = found.performance["n", "auc", "auc_low"].row(0)
    assert (n, auc) == (620, pytest.approx(auc_by_scikit_learn(found.predictions)))
    assert low > 0.7
