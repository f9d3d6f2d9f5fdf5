"""What might predict a trait in place of behaviour: the phone, the logging, the person's group."""

import numpy as np
import polars as pl
from scipy.special import chdtrc, fdtrc

from phonetrait.analyses.encoding import Covariate, encode
from phonetrait.core.covariates import (
    ALL_COVARIATES,
    STANDARD_COVARIATES,
    covariate_values,
    find_covariate,
)
from phonetrait.core.dataset import Dataset, Floats, Indices
from phonetrait.core.notes import Note, shareable_note
from phonetrait.core.rarity import CROWD, holders
from phonetrait.core.statistics import group_means
from phonetrait.models.preparation import SortedFeatures

BEHAVIOUR = ("friends",)


def association_p(covariate: Covariate, scores: Floats, groups: Indices | None = None) -> float:
    """F-test the linear relation between the columns' ranks and the scores that are known.

    With groups there are two independent tests, which Fisher's method joins: one of the
    groups' means, with a row a group, and one of the differences within groups.
    """
    rows = np.flatnonzero(np.isfinite(scores))
    train = covariate.training_set(rows)
    values = np.column_stack([train.rows.view("ranks", train.columns), scores[rows]])
    values = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-300)
    if groups is None:
        return _f_test(values, len(rows) - 1) or 1.0
    own = np.unique(groups[rows], return_inverse=True)[1]
    means = group_means(values, own)
    between = _f_test(means - means.mean(axis=0), len(means) - 1)
    within = _f_test(values - means[own], len(rows) - len(means))
    p = [p for p in (between, within) if p is not None]
    return float(chdtrc(2 * len(p), -2 * np.log(p).sum())) if p else 1.0


def _f_test(centred: Floats, freedom: int) -> float | None:
    """Regress the last column on the others, all in SDs; None if there is nothing to test."""
    directions, lengths, _ = np.linalg.svd(centred[:, :-1], full_matrices=False)
    y, used = centred[:, -1], int((lengths > 1e-8).sum())
    if used == 0 or freedom <= used or y @ y < 1e-16:
        return None
    explained = float(np.sum((y @ directions[:, :used]) ** 2))
    residual = max(float(y @ y) - explained, 1e-200) / (freedom - used)
    return max(float(fdtrc(used, freedom - used, explained / used / residual)), 1e-300)


def find_covariates(
    dataset: Dataset, groups: str | None = None
) -> tuple[dict[str, Covariate], list[Note]]:
    """Encode each covariate that varies, and all of them together; say which were unusable.

    The column of `groups` is none: a held-out group is never seen in training.
    """
    encoded, notes = {"missingness": _missing_shares(dataset)}, []
    kept_whole, groups = None, groups and find_covariate(groups, dataset.covariates.columns)
    for column in dataset.covariates.iter_columns():
        name = column.name.strip().lower()
        name = "coverage" if name == "observed_days" else name
        if column.name == groups:
            kept_whole = name
        if name in BEHAVIOUR or column.name == groups:
            continue
        if name in (*encoded, ALL_COVARIATES):
            name = f"{column.name} (covariate)"
        if (values := encode(covariate_values(column))) is None:
            template = '"{name}" was not checked: it has too many different values.'
            notes.append(shareable_note("many_values", template, name=column.name))
        else:
            encoded[name] = values
    order = [name for name in STANDARD_COVARIATES if name in encoded]
    order += [name for name in encoded if name not in STANDARD_COVARIATES]
    usable = {name: encoded[name] for name in order if _varies(encoded[name])}
    covered = (*usable, kept_whole)
    if absent := [words for name, words in STANDARD_COVARIATES.items() if name not in covered]:
        template = "Not checked, being unknown or the same for nearly everyone: {covariates}."
        notes.append(shareable_note("not_checked", template, covariates=absent))
    if len(usable) > 1:
        usable[ALL_COVARIATES] = np.hstack(list(usable.values()))
    return {name: Covariate(SortedFeatures(values)) for name, values in usable.items()}, notes


def _missing_shares(dataset: Dataset) -> Floats:
    """Return each person's share of missing features in each behaviour class."""
    classes = dataset.dictionary["class"].cast(pl.String).fill_null("").to_numpy()
    missing = ~np.isfinite(dataset.x)
    return np.column_stack([missing[:, classes == c].mean(axis=1) for c in sorted(set(classes))])


def _varies(values: Floats) -> bool:
    """A test of what fewer people have would give away their scores."""
    return bool((holders(values) >= CROWD).any())
