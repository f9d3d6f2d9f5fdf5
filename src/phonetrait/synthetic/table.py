"""A simulated feature table whose best possible predictions are known."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl

from phonetrait.core.dataset import CLASSES, Dataset, Floats, Indices
from phonetrait.core.errors import InputError
from phonetrait.core.seeds import rng_for

FAMILY = 5
"""Neighbouring features measure the same behaviour, in families of this size."""
LOADING = 0.9
"""The correlation of a feature's normal score with its family's behaviour."""


@dataclass(frozen=True)
class Effect:
    """How a target depends on the behaviours behind the features."""

    r: float
    """Population correlation of the target with its signal: a ceiling for any model."""

    shape: Literal["linear", "u", "step", "interaction"] = "linear"
    """A `u` or an `interaction` is uncorrelated with every single behaviour."""

    classes: tuple[str, ...] = CLASSES
    """The behaviour classes that carry the signal."""

    terms: int = 4
    """How many behaviours (pairs of them for an interaction) carry an equal share."""


@dataclass(frozen=True)
class SimulatedTable:
    """A dataset and the truth behind it."""

    dataset: Dataset
    signal: Floats
    """People x targets: the part of each target that behaviour decides."""

    active: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By target, the features that measure the behaviours in its signal."""


DEFAULT_EFFECTS = {
    "O": Effect(0.35, classes=("music", "apps")),
    "C": Effect(0.45, "u", ("phone",), terms=1),
    "E": Effect(0.5, classes=("communication",)),
    "A": Effect(0.0),
    "N": Effect(0.25),
}


def simulate_table(
    people: int = 400,
    features: int = 200,
    effects: Mapping[str, Effect] = DEFAULT_EFFECTS,
    *,
    missing: float = 0.15,
    seed: int = 0,
) -> SimulatedTable:
    """Simulate correlated, heavy-tailed features with gaps, and targets of mean 0 and SD 1.

    Each feature rises with its family's behaviour. Families take the classes in turn, and every
    third is flagged `day_night`. A family is missing as a whole, at random, for a share
    `missing` of people on average, as when a stream was never logged.
    """
    family = np.arange(features) // FAMILY
    x, behaviours = _features(people, family, missing, rng_for(seed, "table"))
    dictionary = _dictionary(family)
    signal, y, active = [], [], {}
    for target, effect in effects.items():
        own = rng_for(seed, "table", target)
        chosen = _choose_families(effect, behaviours.shape[1], own)
        signal.append(effect.r * _signal(behaviours[:, chosen], effect))
        y.append(signal[-1] + np.sqrt(1 - effect.r**2) * own.standard_normal(people))
        carries = np.isin(family, chosen) & (effect.r != 0)
        active[target] = tuple(dictionary["feature"].filter(carries))

    dataset = Dataset(_ids(people), x, dictionary, np.column_stack(y), tuple(effects))
    return SimulatedTable(dataset, np.column_stack(signal), active)


def simulate_signals(
    people: int, family: Indices, count: int, *, missing: float, seed: int
) -> tuple[Dataset, Floats]:
    """Simulate features in any families, and `count` linear signals whose population SD is 1.

    Each signal weights all behaviours at random, and more so those that more features measure.
    The dataset's one target is noise.
    """
    rng = rng_for(seed, "signals")
    x, behaviours = _features(people, family, missing, rng)
    sizes = np.bincount(family)
    weights = np.sqrt(sizes)[:, None] * rng.standard_normal((len(sizes), count))
    noise = rng.standard_normal((people, 1))
    dataset = Dataset(_ids(people), x, _dictionary(family), noise, ("noise",))
    return dataset, behaviours @ (weights / np.linalg.norm(weights, axis=0))


def families_of(features: int, behaviours: int) -> Indices:
    """Number each feature's family, so that there are this many behaviours in effect (Kish).

    Real features overlap unevenly. So for fewer behaviours than families of the usual size give,
    the families keep their number, and their sizes follow a power law.
    """
    from scipy.optimize import brentq

    columns, usual = np.arange(features), -(-features // FAMILY)
    if behaviours >= usual:
        return columns * behaviours // features

    def shares(exponent: float) -> Floats:
        sizes = np.arange(1.0, usual + 1) ** -exponent
        return np.asarray(sizes / sizes.sum())

    exponent = brentq(lambda tried: 1 / np.square(shares(tried)).sum() - behaviours - 1e-6, 0, 40)
    family = np.searchsorted(shares(exponent).cumsum(), (columns + 0.5) / features)
    return np.unique(family, return_inverse=True)[1]


def behaviours_like(features: int, dimensions: float) -> int:
    """Return the effective number of behaviours that gives features' ranks this many dimensions.

    Those are the squared sum of the principal components' variances over the sum of their squares.
    """
    spearman = 6 / np.pi * np.arcsin(LOADING**2 / 2)
    size = 1 + max(features / dimensions - 1, 0) / spearman**2
    return max(1, round(features / float(size)))


def _ids(people: int) -> tuple[str, ...]:
    return tuple(f"p{number:05d}" for number in range(1, people + 1))


def _features(
    people: int, family: Indices, missing: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return the features, and the behaviours that they measure."""
    behaviours = rng.standard_normal((people, family[-1] + 1))
    noise = rng.standard_normal((people, len(family)))
    x = _skewed(LOADING * behaviours[:, family] + np.sqrt(1 - LOADING**2) * noise)
    gaps = rng.random(behaviours.shape) < missing * rng.uniform(0.5, 1.5, behaviours.shape[1])
    x[gaps[:, family]] = np.nan
    return x, behaviours


def _skewed(scores: Floats) -> Floats:
    """Give normal scores the shapes of real features, keeping their order."""
    x = scores.copy()
    x[:, 1::FAMILY] = np.exp(scores[:, 1::FAMILY])
    x[:, 2::FAMILY] = 600 * np.exp(2 * scores[:, 2::FAMILY])
    x[:, 3::FAMILY] = np.floor(np.exp(0.5 + scores[:, 3::FAMILY]))
    x[:, 4::FAMILY] = 1 / (1 + np.exp(-scores[:, 4::FAMILY]))
    return x


def _dictionary(family: Indices) -> pl.DataFrame:
    classes = [CLASSES[number % len(CLASSES)] for number in family]
    return pl.DataFrame(
        {
            "feature": [f"{name}_{column:04d}" for column, name in enumerate(classes)],
            "class": classes,
            "day_night": family % 3 == 2,
            "unit": "",
            "description": [f"Simulated measure of behaviour {number + 1}." for number in family],
        }
    )


def _choose_families(effect: Effect, families: int, rng: np.random.Generator) -> Indices:
    allowed = [n for n in range(families) if CLASSES[n % len(CLASSES)] in effect.classes]
    each = 2 if effect.shape == "interaction" else 1
    terms = min(effect.terms, len(allowed) // each)
    if terms < 1:
        raise InputError(f"Too few features to plant an effect in {', '.join(effect.classes)}.")
    return rng.choice(allowed, terms * each, replace=False)


def _signal(behaviours: Floats, effect: Effect) -> Floats:
    """Sum independent terms of variance 1 to a signal of variance 1."""
    match effect.shape:
        case "linear":
            terms = behaviours
        case "u":
            terms = (np.abs(behaviours) - np.sqrt(2 / np.pi)) / np.sqrt(1 - 2 / np.pi)
        case "step":
            terms = np.sign(behaviours)
        case "interaction":
            terms = behaviours[:, ::2] * behaviours[:, 1::2]
    return np.asarray(terms.sum(axis=1) / np.sqrt(terms.shape[1]))
