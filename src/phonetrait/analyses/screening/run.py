"""Run the stops on the people who are analysed, and word what they find."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from phonetrait.analyses.screening.clustering import find_clustering
from phonetrait.analyses.screening.parts import find_parts
from phonetrait.analyses.screening.settings import ScreeningSettings, how_to_say
from phonetrait.analyses.screening.twins import find_twins
from phonetrait.analyses.screening.values import Stray, find_codes, find_wild_scores
from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.errors import InputError, counted, listing
from phonetrait.core.joining import Joined, is_among
from phonetrait.core.tables.table import fold, shown
from phonetrait.models.design import label_groups

FEWEST_PEOPLE = 15
"""No analysis takes fewer."""

CHECKED = ("age", "gender", "education", "wave", "site", "os", "observeddays")
"""Ordinary covariates, which may truly relate to a trait. The artefact checks deal with them."""


def screen(joined: Joined, settings: ScreeningSettings, groups: str | None = None) -> None:
    """Stop, naming every cause at once, unless the settings say that the data are right."""
    rows, joined = joined, joined.per_person()
    labels = label_groups(joined.dataset, groups)
    if len(joined.dataset.people) < FEWEST_PEOPLE:
        return
    # Rows of one person under an unknown ID column are twins too, but that column is the cause.
    problems = list(_clustering(joined, settings, labels))
    problems += list(_wild_scores(rows, settings)) or _wild_scores(joined, settings)
    if joined.dataset.x.shape[1]:
        problems += [*_twins(joined, settings, labels), *_codes(rows, settings)]
        problems += _parts(joined, settings)
    if problems:
        raise InputError("\n".join(problems))


def _clustering(
    joined: Joined, settings: ScreeningSettings, labels: Indices | None
) -> Iterator[str]:
    dataset, rows = joined.dataset, None
    if labels is not None:
        # One member stands for each group that is kept whole anyway, if those are small.
        first, sizes = np.unique(labels, return_index=True, return_counts=True)[1:]
        rows = np.sort(first) if np.median(sizes) <= len(sizes) else None
    columns = {
        column.name: column for frame in (joined.unused, dataset.covariates) for column in frame
    }
    candidates = (
        column if rows is None else column.gather(rows)
        for name, column in columns.items()
        if fold(name) not in CHECKED and not is_among(name, settings.independent)
    )
    found = find_clustering(candidates, dataset.y if rows is None else dataset.y[rows])
    found = [c for c in found if labels is None or not _lies_within(columns[c.column], labels)]
    if not found:
        return
    best, names = found[0], [clustering.column for clustering in found]
    others = f" So it is with {listing(map(shown, names[1:]))}." if names[1:] else ""
    yield (
        f"The column {shown(best.column)} puts {best.people:,} rows into {best.groups:,} small "
        f"groups, whose members score alike on {dataset.targets[best.target]} (intraclass "
        f"correlation {best.correlation:.2f}).{others} If those are couples, households or one "
        "person's rows, a model that has seen one member would seem to predict the others. Keep "
        f'them together with --groups "{best.column}", or groups = "{best.column}" under [models]. '
        f"If they are independent people, {how_to_say('independent', *names)}."
    )


def _lies_within(column: pl.Series, labels: Indices) -> bool:
    """Whether keeping the groups whole keeps this column's groups whole too."""
    pairs = pl.DataFrame({"value": column, "group": labels}).drop_nulls()
    return pairs.n_unique() == pairs["value"].n_unique()


def _twins(joined: Joined, settings: ScreeningSettings, labels: Indices | None) -> Iterator[str]:
    if settings.distinct_people:
        return
    people = joined.dataset.people
    pairs = [
        f"{shown(people[a])} = {shown(people[b])}"
        for a, b in find_twins(joined.dataset.x, joined.dataset.y)
        if labels is None or labels[a] != labels[b]
    ]
    if pairs:
        yield (
            f"Under different IDs, {counted(len(pairs), 'pair of rows has', 'pairs of rows have')} "
            f"the same or nearly the same features: {listing(pairs, most=20)}. A model would seem "
            "to predict someone who was entered twice. Keep one row of each person, or name a "
            "column that is the same for their rows with --groups. If they are different people, "
            f"{how_to_say('distinct_people')}."
        )


def _wild_scores(joined: Joined, settings: ScreeningSettings) -> Iterator[str]:
    dataset = joined.dataset
    for stray in find_wild_scores(dataset.y):
        name = dataset.targets[stray.column]
        if not is_among(name, settings.real_values):
            cells = _cells(joined, stray, "target", name, dataset.y)
            yield (
                f"{cells} One such score can hide a trait. Correct it or empty the cell. "
                f"If it is right, {how_to_say('real_values', name)}."
            )


def _codes(joined: Joined, settings: ScreeningSettings) -> Iterator[str]:
    x, features = joined.dataset.x, joined.dataset.dictionary["feature"]
    strays = [s for s in find_codes(x) if not is_among(features[s.column], settings.real_values)]
    if not strays:
        return
    names = list(dict.fromkeys(features[stray.column] for stray in strays))
    codes = ",".join(dict.fromkeys(f"{x[s.rows[0], s.column]:g}" for s in strays))
    others = f" Such a code is also in {listing(names[1:])}." if names[1:] else ""
    cells = _cells(joined, strays[0], "predictor", names[0], x)
    yield (
        f"{cells}{others} If it means missing, empty such cells "
        f"or, for a table, give --missing={codes}. If it is a real value, "
        f"{how_to_say('real_values', *(names if len(names) <= 8 else ['*']))}."
    )


def _cells(joined: Joined, stray: Stray, role: str, name: str, table: Floats) -> str:
    dataset, values = joined.dataset, table[:, stray.column]
    place = joined.places.get(role, {}).get(dataset.people[stray.rows[0]])
    cells = listing((f"{values[r]:g} for {shown(dataset.people[r])}" for r in stray.rows), most=5)
    return (
        f"{f'{place}: ' if place else ''}{name} is {cells}, while the others run from "
        f"{stray.low:g} to {stray.high:g}."
    )


def _parts(joined: Joined, settings: ScreeningSettings) -> Iterator[str]:
    dataset, found = joined.dataset, dict[str, str]()
    features = dataset.dictionary["feature"].to_list()
    for feature, column, why in find_parts(dataset, joined.correlations):
        name, target = features[feature], dataset.targets[column]
        if not is_among(name, settings.real_predictors):
            found.setdefault(name, f"{name} looks like a facet, item or copy of {target} ({why})")
    if found:
        yield (
            f"Among the predictors, {listing(found.values())}. A model would only read the "
            "questionnaire back, so name the predictors without it. If it was measured apart from "
            f"the target, {how_to_say('real_predictors', *found)}."
        )
