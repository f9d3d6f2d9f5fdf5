"""Predictors that are part of a target: its facets or items."""

import re
from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np
from scipy.special import gammaln

from phonetrait.analyses.screening.values import is_on_a_scale
from phonetrait.core.big_five import domain_named, facet_named
from phonetrait.core.dataset import Dataset, Floats
from phonetrait.core.joining import COPY
from phonetrait.core.statistics import fisher_interval, spearman
from phonetrait.core.tables.table import fold
from phonetrait.traits.instruments import built_in

LEVEL = 0.002
"""The accepted chance of a false stop, for each rule that tests a correlation."""

NAMED = 0.4
"""The least correlation of a predictor that is named after the target."""

ON_ITS_SCALE, BEHAVIOUR = 0.6, 0.3
"""The least correlation of one on the target's scale, and what that must clearly exceed."""

MOST_PARTS = 12


def find_parts(dataset: Dataset, r: Floats) -> Iterator[tuple[int, int, str]]:
    """Yield a suspect, its target and the evidence; `r` is Pearson's, features x targets."""
    x, y, targets = dataset.x, dataset.y, dataset.targets
    features = dataset.dictionary["feature"].to_list()
    scales = (name for instrument in built_in().values() for name in instrument.scales)
    facets = {fold(facet.title): facet.domain for facet in map(facet_named, scales) if facet}
    named_facets = {f: own.domain for f, own in enumerate(map(facet_named, features)) if own}
    mentioned = cache(lambda feature: _mentions(features[feature], facets))
    for target, (name, domain) in enumerate(dataset.levels["target", "domain"].rows()):
        strength = np.abs(r[:, target])
        stem = re.compile(rf"(?:{re.escape(name)}|{domain or re.escape(name)})(?:[\W_]|\d)")
        named = [
            feature
            for feature in np.flatnonzero(strength > NAMED / 2).tolist()
            if stem.match(features[feature]) or (domain and domain in mentioned(feature))
        ]
        for feature, own in named_facets.items():
            if own == domain:
                yield feature, target, "by its name"
        scores = y[:, target]
        top = [f for f in np.argsort(-strength)[:MOST_PARTS].tolist() if strength[f] > 0.25]
        alike = [feature for feature in top if _share_a_scale(x[:, feature], scores)]
        rules = [(named, NAMED, 0.0, len(named)), (alike, ON_ITS_SCALE, BEHAVIOUR, len(features))]
        for suspects, least, bound, tests in rules:
            for feature in suspects:
                rho, n = _spearman(x[:, feature], scores)
                by_chance = fisher_interval(bound, n, 1 - LEVEL / (tests * len(targets)))[1]
                if abs(rho) > max(least, by_chance):
                    yield feature, target, f"they correlate {rho:.2f}"
        for feature in top:
            if _chance_of_cut(x[:, feature], scores) * len(features) * len(targets) < LEVEL / 100:
                yield feature, target, "it is the target, rounded or cut into classes"
        if domain or alike or sum(_is_an_answer(x[:, feature]) for feature in top) > 1:
            for place in _summands(x[:, top], scores):
                yield top[place], target, "with others, it adds up to the target"


def _shared(x: Floats, y: Floats) -> Floats:
    return np.column_stack([x, y])[np.isfinite(x) & np.isfinite(y)]


def _is_an_answer(x: Floats) -> bool:
    """Whether values could be those of an item that is summed: whole numbers from 0 to 10."""
    return bool(np.isin(x[np.isfinite(x)], range(11)).all())


def _share_a_scale(x: Floats, y: Floats) -> bool:
    """Whether both look like ratings, and the target's mean lies among the predictor's values."""
    x, y = _shared(x, y).T
    if not (len(x) and is_on_a_scale(x) and is_on_a_scale(y)):
        return False
    return bool(abs(x.mean() - y.mean()) < 1.5 * x.std() < 5 * y.std())


def _chance_of_cut(x: Floats, y: Floats) -> float:
    """If a coarser `x` rises or falls with `y` without exception, the chance of that; else 1.

    A class of a few people proves nothing: the most extreme score may go with a rare behaviour.
    """
    x, y = _shared(x, y).T
    sizes = np.unique(x, return_counts=True)[1]
    if len(sizes) >= len(np.unique(y)) or len(x) - sizes.max(initial=0) < 10:
        return 1.0
    steps = np.diff(x[np.argsort(y)])
    ties = np.diff(np.sort(y)) == 0
    if steps[ties].any() or steps.min() < 0 < steps.max():
        return 1.0
    return float(2 * np.exp(gammaln(sizes + 1).sum() - gammaln(len(x) + 1)))


def _mentions(name: str, facets: Mapping[str, str]) -> list[str | None]:
    """Return the domains that a name, or a word in it, stands for."""
    words = [name, *re.findall(r"[^\W\d_]{5,}", name)]
    return [facets.get(fold(word)) or domain_named(word) for word in words]


def _spearman(x: Floats, y: Floats) -> tuple[float, int]:
    """Return rho, and the people that it rests on: a rare value has only those who have it."""
    both = _shared(x, y)
    if len(both) < 4:
        return 0.0, 0
    off_mode = min(len(both) - np.unique(c, return_counts=True)[1].max() for c in both.T)
    return spearman(*both.T), min(len(both), 2 * int(off_mode))


def _summands(x: Floats, y: Floats) -> list[int]:
    """Return the columns whose weighted sum is a copy of the target, if there are such."""
    complete = np.flatnonzero(np.isfinite(x).mean(axis=0) > 0.9)
    rows = np.isfinite(y) & np.isfinite(x[:, complete]).all(axis=1)
    kept = complete[: max(0, (len(np.unique(y[rows])) > 5) * (rows.sum() - 12) // 2)]
    if len(kept) < 2:
        return []
    values, scores = x[np.ix_(rows, kept)], y[rows] - y[rows].mean()
    values = values - values.mean(axis=0)
    weights = np.linalg.lstsq(values, scores)[0]
    # Medians, so that one extreme person who is fitted exactly does not count as a fit.
    left = np.median(np.abs(scores - values @ weights))
    spread = np.median(np.abs(scores - np.median(scores)))
    if left >= np.sqrt(1 - COPY**2) / 2 * spread:
        return []
    return [int(c) for c in kept[np.abs(weights) * values.std(axis=0) > 0.03 * scores.std()]]
