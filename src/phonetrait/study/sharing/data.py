"""The analysed rows under new IDs, and the commands that analyse them again."""

import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from phonetrait.core.dataset import PERSON
from phonetrait.core.errors import InputError
from phonetrait.core.settings import Settings
from phonetrait.models.design import label_groups
from phonetrait.models.settings import MODELS as LEARNERS
from phonetrait.study.recipe import Agenda
from phonetrait.study.stages.results import Sample
from phonetrait.study.steps import BEHAVIOURS, CHECKS, DATASET, EXPLAIN, MODELS, TERTILES

DATA, DICTIONARY = "data/features_and_scores.csv", "data/dictionary.csv"
RERUN = "../phonetrait-rerun"
"""Outside the shared folder, so that a trial before the upload adds nothing to it."""

_RANDOM = secrets.SystemRandom()
"""Never the study's seed, which is published."""


def pseudonymous(sample: Sample, dictionary: pl.DataFrame, agenda: Agenda) -> pl.DataFrame:
    """Return new IDs, recoded groups, scores and the dictionary's features, in a new order."""
    if dictionary.is_empty():
        raise InputError("No feature is common enough to be shared. Leave out --with-data.")
    dataset = sample.dataset
    names = dataset.dictionary["feature"]
    common = names.is_in(dictionary["feature"].implode())
    codes = {PERSON: _recoded(dataset.people, "r")}
    for name, column in _group_columns(sample, agenda).items():
        if column != PERSON and (labels := label_groups(dataset, name)) is not None:
            codes[column] = _recoded(labels.tolist(), "g")
    x = pl.DataFrame(dataset.x[:, common.to_numpy()], names.filter(common).to_list(), orient="row")
    rows = pl.DataFrame([*pl.DataFrame(codes), *sample.y, *x])
    # Shuffled first, or a person's rows would still run in the order of their days.
    order = _RANDOM.sample(range(rows.height), rows.height)
    return rows[order].sort(PERSON, maintain_order=True)


def _recoded(labels: Sequence[object], letter: str) -> list[str]:
    distinct = set(labels)
    codes = dict(zip(distinct, _RANDOM.sample(range(16**10), len(distinct)), strict=True))
    return [f"{letter}{codes[label]:010x}" for label in labels]


def _group_columns(sample: Sample, agenda: Agenda) -> dict[str, str]:
    """Name a column for each grouping of folds, which the checks take for no usual covariate."""
    taken = {name.casefold() for name in (*sample.y.columns, *sample.dictionary["feature"])}
    free = (name for n in range(len(taken) + 2) if (name := f"group{n or ''}") not in taken)
    used = (_groups_of(agenda, step.name) for step in (MODELS, TERTILES))
    named = filter(None, dict.fromkeys(used))
    repeated = sample.dataset.repeated
    return {name: PERSON if repeated or name.lower() == PERSON else next(free) for name in named}


def _groups_of(agenda: Agenda, step: str) -> str | None:
    if (recipe := agenda.recipes.get(step)) is None:
        return None
    models = recipe.settings.get("models")
    groups: str | None = models.groups if models else recipe.values["models.groups"]
    return groups


def rerun_commands(sample: Sample, agenda: Agenda) -> Iterator[str]:
    """Give a command for each analysis that needs no more than the shared data."""
    recipes, columns = agenda.recipes, _group_columns(sample, agenda)
    screening = _changed(recipes[DATASET.name].settings["screening"])
    # The data have passed these stops, and the settings that lifted them may name rare features.
    lifted = {key: "*" for key in ("real_values", "real_predictors") if key in screening}
    twins = bool(sample.rare.features or "distinct_people" in screening)
    table: dict[str, Any] = {"dictionary": DICTIONARY, "targets": sample.dataset.targets}
    table |= {"out": RERUN} | lifted | ({"distinct_people": True} if twins else {})
    for step, command in ((MODELS, "evaluate"), (EXPLAIN, "explain"), (TERTILES, "tertiles")):
        if recipe := recipes.get(step.name):
            options = _changed(recipe.settings[step.name]) | {"seed": recipe.values["seed"]}
            if step is EXPLAIN:
                yield _command(command, RERUN, options)
                continue
            if groups := _groups_of(agenda, step.name):
                options["groups"] = columns[groups]
            if step is MODELS:
                options |= {s.name: False for s in (BEHAVIOURS, CHECKS) if s.name not in recipes}
            yield _command(command, DATA, table | options)


def _changed(settings: Settings) -> dict[str, Any]:
    """Return what differs from the defaults, less the user's own models: they are not shared."""
    values = settings.model_dump(exclude_defaults=True, exclude={"enabled", "own"})
    if values.get("primary") not in LEARNERS:
        values.pop("primary", None)
    ours = tuple(name for name in values.pop("models", ()) if name in LEARNERS)
    return values | ({"models": ours} if ours else {})


def _command(name: str, source: str, options: Mapping[str, Any]) -> str:
    """Spell a call for any shell, or for Python if a setting has no flag or an odd value."""
    flags = [_flag(key.replace("_", "-"), value) for key, value in options.items()]
    if all(flags):
        return " ".join(["phonetrait", name, source, *flags])
    keywords = ", ".join(f"{key}={value!r}" for key, value in options.items())
    return f"import phonetrait; phonetrait.{name}({source!r}, {keywords})"


def _flag(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    items = list(map(str, value if isinstance(value, tuple) else [value]))
    if not items or not all(re.fullmatch(r"[\w.*][\w./* -]*", item) for item in items):
        return ""
    text = ",".join(items)
    return f"--{name} {text}" if re.fullmatch(r"[\w./-]+", text) else f'--{name} "{text}"'
