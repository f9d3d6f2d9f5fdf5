"""The honest protocol as one would write it with scikit-learn's Pipeline and GridSearchCV."""

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import r_regression
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from phonetrait.models.folds import make_folds


class TopCorrelated(TransformerMixin, BaseEstimator):
    """Keeps the features that correlate most with the scores, which ride in the last column."""

    def __init__(self, count=1):
        self.count = count

    def fit(self, X, y=None):
        """Rank the features on these rows."""
        with np.errstate(invalid="ignore"):
            strength = np.abs(r_regression(X[:, :-1], X[:, -1]))
        strength[np.ptp(X[:, :-1], axis=0) == 0] = 0
        self.columns_ = np.argsort(-strength.round(10), kind="stable")[: self.count]
        return self

    def transform(self, X):
        """Keep the best."""
        return X[:, self.columns_]


def predict_with_grid_search(x, scores, fold, settings, *, seed):
    """Return the test rows' predicted tertiles, and the chosen count, C and gamma."""
    labels = np.digitize(scores, np.percentile(scores[fold.train], [100 / 3, 200 / 3]) - 1e-9)
    inner = make_folds(len(fold.train), settings.inner_folds, seed=seed, strata=labels[fold.train])
    pipeline = Pipeline(
        [
            ("fill", SimpleImputer(strategy="median", keep_empty_features=True)),
            ("best", TopCorrelated()),
            ("scale", MinMaxScaler((-1, 1))),
            ("svm", SVC()),
        ]
    )
    grid = {"best__count": settings.features, "svm__C": settings.c, "svm__gamma": settings.gamma}
    search = GridSearchCV(
        pipeline,
        grid,
        cv=[(split.train, split.test) for split in inner],
        refit=lambda results: int(np.argmax(results["mean_test_score"].round(10))),
    )
    table = np.column_stack([x, scores])
    search.fit(table[fold.train], labels[fold.train])
    return search.predict(table[fold.test]), tuple(search.best_params_[name] for name in grid)
