"""Decide which models are explained, and say why the others are not."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import polars as pl

from phonetrait.analyses.explain.settings import ExplainSettings
from phonetrait.core.errors import InputError, listing, suggestion
from phonetrait.models.settings import BASELINE, ModelSettings

_MOST_NAMED = 40


def choose(
    targets: Sequence[str],
    performance: pl.DataFrame,
    model_settings: ModelSettings,
    settings: ExplainSettings,
) -> tuple[dict[str, list[int]], list[str]]:
    """Return the positions of the targets to explain under each model's name, and notes."""
    scored = performance.filter(pl.col("model") != BASELINE)
    evaluated = scored["model"].unique(maintain_order=True).to_list()
    notes = []
    if settings.models:
        models = _matching(settings.models, evaluated, "an evaluated model")
    else:
        models = [model_settings.primary] if model_settings.primary else evaluated
        if others := [model for model in evaluated if model not in models]:
            notes.append(
                f"Only the primary model, {models[0]}, is explained. To explain {listing(others)} "
                "too, list the models under [explain]."
            )
    asked = _matching(settings.targets, targets, "a target of this study")
    # A model beside the primary one has no verdict of its own, and follows the primary's.
    beat = scored.filter(
        pl.col("significant").fill_null(pl.col("significant").any().over("target"))
    )
    chosen = {}
    for model in models:
        predicted = set(beat.filter(model=model)["target"])
        if places := [place for place, name in enumerate(targets) if name in (asked or predicted)]:
            chosen[model] = places
        if missed := [name for name in asked or targets if name not in predicted]:
            names = listing(missed, most=_MOST_NAMED)
            notes.append(
                f"Explained on request, though {model} was not shown to beat the baseline: "
                f"{names}. What such a model relies on may be noise."
                if asked
                else f"Not explained, because {model} was not shown to beat the baseline: {names}. "
                "Name them as targets of explain to see them anyway."
            )
    return chosen, notes


def _matching(patterns: Sequence[str], known: Sequence[str], kind: str) -> list[str]:
    found: set[str] = set()
    for pattern in patterns:
        if pattern in known:
            found.add(pattern)
            continue
        matches = [name for name in known if fnmatchcase(name, pattern)] or [
            name for name in known if fnmatchcase(name.lower(), pattern.lower())
        ]
        if not matches:
            hint = suggestion(pattern, known) or f" Expected {listing(known, last='or')}."
            raise InputError(f'Cannot explain "{pattern}": it is not {kind}.{hint}')
        found.update(matches)
    return [name for name in known if name in found]
