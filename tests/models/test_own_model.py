import json

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import phonetrait
from phonetrait import InputError
from phonetrait.analyses.explain.run import explain
from phonetrait.analyses.explain.settings import ExplainSettings
from phonetrait.models import own_model
from phonetrait.models.evaluation import evaluate
from phonetrait.models.settings import ModelSettings
from phonetrait.study.config.study_file import load_study
from phonetrait.synthetic.table import Effect, simulate_table
from tests.study.support import evaluated, people_table

pytestmark = pytest.mark.usefixtures("svg_only")

MODULE = """
from sklearn.dummy import DummyRegressor
MINE = DummyRegressor(strategy="constant", constant=1.0)
"""


class Constant(RegressorMixin, BaseEstimator):
    def __init__(self, value=0.0):
        self.value = value

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), self.value + 0)


def test_it_gets_the_same_folds_and_is_fitted_on_training_rows_alone():
    table = people_table()
    found = evaluated(table, models={"ridge": "ridge", "near": KNeighborsRegressor(7)})
    ours, hers = found.predictions.partition_by("model")
    assert ours["person", "fold"].equals(hers["person", "fold"])
    assert found.performance["test"][:2].to_list() == ["held_out_r"] * 2
    test = hers.filter(repeat=1, fold=1).join(table, "person")
    train = table.join(test, "person", "anti")
    seen, new = (side.select("^x.$").to_numpy() for side in (train, test))
    new = new.clip(seen.min(axis=0), seen.max(axis=0))
    fitted = KNeighborsRegressor(7).fit(seen / seen.std(axis=0), train["E"])
    assert test["predicted"].to_list() == pytest.approx(fitted.predict(new / seen.std(axis=0)))


def test_a_model_with_no_seed_gets_the_studys():
    first, second = (evaluated(people_table(), models=ExtraTreesRegressor(3)) for _ in range(2))
    assert first.predictions.equals(second.predictions)
    assert first.predictions["model"][0] == "ExtraTreesRegressor"


def test_a_black_box_is_interpreted_as_the_linear_model_inside_it():
    dataset = simulate_table(80, 25, {"E": Effect(0.8, terms=1)}).dataset
    models = {"open": Ridge(30), "boxed": make_pipeline(Ridge(30))}
    settings = ModelSettings.parse({"models": models, "folds": 3, "repeats": 1})
    wanted = ExplainSettings(subsets=False, shuffles=2)
    found = explain(dataset, evaluate(dataset, settings).performance, settings, wanted)
    for table, column in (
        (found.top_features, "importance"),
        (found.ale, "effect"),
        (found.class_importance, "unique"),
    ):
        opened, boxed = (own[column].to_list() for own in table.partition_by("model"))
        assert opened == pytest.approx(boxed, abs=1e-6)


def search():
    return GridSearchCV(Ridge(), {"alpha": np.linspace(1, 20, 4)}, cv=KFold(2, shuffle=True))


@pytest.mark.parametrize("given", [make_pipeline(MinMaxScaler((-1, 2)), Ridge(3)), search()])
def test_a_scikit_learn_estimator_is_kept_as_plain_settings(given, monkeypatch):
    kept = ModelSettings.parse({"models": {"mine": given}}).model_dump_json(exclude_unset=True)
    monkeypatch.setattr(own_model, "_PASSED", {})
    assert repr(ModelSettings.parse(json.loads(kept)).own[0].build()) == repr(given)


def test_a_searchs_shuffled_folds_get_the_studys_seed():
    first, second = (evaluated(people_table(60), models=search()) for _ in range(2))
    assert first.predictions.equals(second.predictions)


def test_no_other_process_reuses_the_results_of_code_that_may_have_changed(monkeypatch):
    first, again = (ModelSettings.parse({"models": Constant()}).own[0].revision for _ in range(2))
    monkeypatch.setattr(own_model, "_PROCESS", "another")
    assert first == again != ModelSettings.parse({"models": Constant()}).own[0].revision


def test_later_commands_and_other_parameters(tmp_path):
    table = people_table()
    for value in (0.0, 2.0):
        models = {"flat": Constant(value), "line": LinearRegression()}
        found = evaluated(table, models=models, out=tmp_path)
        assert set(found.predictions.filter(model="flat")["predicted"]) == {value}
    estimates = phonetrait.predict(tmp_path, people_table(seed=1), quiet=True, jobs=1).estimates
    assert set(estimates["model"]) == {"line"}


def test_the_study_file_names_one_by_import_path_or_in_a_file(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "her_models.py").write_text(MODULE)
    (tmp_path / "study.toml").write_text(
        '[logs]\npath = "."\n[models]\n'
        'models = ["ridge", "sklearn.svm.SVR", "her_models:MINE", "a", "b"]\n'
        '[models.own.a]\nestimator = "sklearn.svm.SVR"\nparameters = { C = 3 }\n'
        '[models.own.b]\nestimator = "MINE"\nfile = "her_models.py"\n'
    )
    before = load_study(tmp_path / "study.toml", {}).models
    built = {model.name: model.build() for model in before.own}
    assert before.models == ("ridge", "SVR", "MINE", "a", "b")
    assert (built["SVR"].C, built["a"].C, built["b"].constant, built["MINE"].constant) == (
        1,
        3,
        1,
        1,
    )
    (tmp_path / "her_models.py").write_text(MODULE.replace("1.0", "2.0"))
    assert load_study(tmp_path / "study.toml", {}).models.own[-1] != before.own[-1]


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ({"mine": LogisticRegression()}, "is no regressor"),
        ({"mine": Ridge}, "with its brackets"),
        ({"Forest": Ridge()}, "already names a model"),
        ("sklearn.svm.Nothing", "cannot be made"),
        ({"mine": Constant(np.nan)}, "missing or infinite"),
        ({"mine": Constant("a")}, '"mine" failed: TypeError'),
        ("rigde", 'Did you mean "ridge"'),
    ],
)
def test_a_model_that_cannot_serve(models, message):
    with pytest.raises(InputError, match=message):
        evaluated(people_table().head(40), models=models)
