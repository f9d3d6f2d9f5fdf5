"""Features and traits of the same people, side by side."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

import numpy as np
import polars as pl

from phonetrait.core.covariates import find_covariate
from phonetrait.core.dataset import Dataset, Features, Floats, Traits
from phonetrait.core.errors import InputError, listing
from phonetrait.core.names import select
from phonetrait.core.notes import Note, private_note, shareable_note
from phonetrait.core.people import IdMatch, lookalikes, match_ids, natural_order
from phonetrait.core.statistics import pairwise_pearson
from phonetrait.core.yes_no import coded, labels_of

COPY = 0.995
"""A correlation that no behaviour reaches with a questionnaire, but a rounded copy does."""
_FEWEST_FOR_COPY = 12
_BLOCK = 500
_MOST_IDS = 20


@dataclass(frozen=True)
class Joined:
    """A data set, and who is not in it."""

    dataset: Dataset
    people: pl.DataFrame
    """`person, has_features, has_traits` for everyone on either side."""

    notes: tuple[Note, ...]
    """How the two sides were read and matched, and who is on one side only."""

    featureless: tuple[str, ...]
    """Those with scores and a row of features in which every value is missing."""

    correlations: Floats
    """Pearson's r, features x targets, or 0 where too few people have both."""

    unused: pl.DataFrame
    """The tables' columns that have no role, row for row with the data set. Never stored."""

    places: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For "predictor" and "target", the file and line of each person, where known."""

    def rows(self, rows: Sequence[int]) -> "Joined":
        """Keep only these people in the data set."""
        unused = self.unused[list(rows)] if self.unused.width else self.unused
        return replace(self, dataset=self.dataset.rows(rows), unused=unused)

    def per_person(self) -> "Joined":
        """Keep one row a person: their means."""
        if not self.dataset.repeated:
            return self
        means = self.dataset.per_person
        correlations = _correlations(means.x, means.y)
        return replace(self.rows(self.dataset.first_rows), dataset=means, correlations=correlations)

    def with_covariate(self, name: str | None) -> "Joined":
        """Make an unused column a covariate, unless there is one of that name."""
        known = self.dataset.covariates
        if name is None or name not in self.unused or find_covariate(name, known.columns):
            return self
        covariates = pl.DataFrame([*known, self.unused[name]])
        return replace(self, dataset=replace(self.dataset, covariates=covariates))


def join(
    features: Features,
    traits: Traits,
    *,
    targets: Sequence[str] = (),
    covariates: pl.DataFrame | None = None,
    unused: pl.DataFrame | None = None,
    row_numbers: Sequence[int] | None = None,
) -> Joined:
    """Pair each person's features with their scores; refuse a target among the predictors.

    Args:
        features: The predictors. Their spelling of each ID is the one that is kept. A person
            with no value at all is left out.
        traits: The scores. A person with no score on any target is left out.
        targets: Names or glob patterns; all traits by default.
        covariates: `person` as in `features`, then what is known beside the questionnaire.
        unused: `person` as in `features`, then the other columns of their table.
        row_numbers: The place of each row of `features` in its table, if people may have several.
            The scores are then one row a person, or else those of the same rows.
    """
    scored = [name for name in traits.scores.columns if name != "person"]
    names = select(targets, scored, "target", "the trait scores") if targets else scored
    ids = features.values["person"].to_list()
    logged = list(dict.fromkeys(ids)) if row_numbers else _people(features.values, "features")
    same_rows = bool(row_numbers) and traits.scores["person"].to_list() == ids
    match = match_ids(logged, logged if same_rows else _people(traits.scores, "trait scores"))
    labels = {name: pair for name in names if (pair := labels_of(traits.scores[name]))}
    scores = traits.scores.with_columns(coded(traits.scores[n], pair) for n, pair in labels.items())
    y = _matrix(scores, names, range(scores.height))
    has_a_score = np.count_nonzero(~np.isnan(y), axis=1) > 0
    if y.size and not has_a_score.any():
        raise InputError(
            f"Nobody has a score on {listing(names, last='or')}: every value is empty or missing. "
            "Check the targets' columns, and any codes that were named as missing."
        )
    answered = scores["person"].filter(pl.Series(has_a_score)).unique(maintain_order=True)
    paired = set(match.mapping.values())
    only_scored = [person for person in answered if person not in paired]
    places = range(len(ids)) if same_rows else _positions(scores, map(match.mapping.get, ids))
    partner = {row: at for row, at in enumerate(places) if at is not None and has_a_score[at]}
    order = {person: natural_order(person) for person in logged}
    rows = sorted(partner, key=lambda row: order[ids[row]])
    unmatched = _unmatched(match, only_scored, anyone=bool(rows))
    x = _matrix(features.values, features.dictionary["feature"].to_list(), rows)
    answering = dict.fromkeys(ids[row] for row in rows)
    # With no value for anyone, the models say what is wrong with the predictors.
    has_a_value = ~np.isnan(x).all(axis=1)
    if has_a_value.any() and not has_a_value.all():
        rows, x = np.array(rows)[has_a_value].tolist(), x[has_a_value]
    people = [ids[row] for row in rows]
    featureless = tuple(sorted(answering.keys() - people, key=natural_order))
    respondents = [match.mapping[person] for person in people]

    def aligned(ours: pl.DataFrame | None, theirs: pl.DataFrame | None) -> pl.DataFrame:
        own = (
            None if ours is None else _rows(ours, rows if row_numbers else _positions(ours, people))
        )
        other = None if theirs is None else _rows(theirs, _positions(theirs, respondents))
        return _covariates([own, other], names)

    items = traits.items
    reliability = () if traits.reliability is None else traits.reliability["target", "alpha"].rows()
    dataset = Dataset(
        people=tuple(people),
        x=x,
        dictionary=features.dictionary,
        y=y[[partner[row] for row in rows]],
        targets=tuple(names),
        covariates=aligned(covariates, traits.covariates),
        items=None if items is None else _rows(items, _positions(items, respondents)),
        key=traits.key,
        reliability={name: alpha for name, alpha in reliability if alpha is not None},
        labels=labels,
        row_numbers=np.array(row_numbers)[rows] if row_numbers else None,
    )
    correlations = _correlations(dataset.x, dataset.y)
    _refuse_copies(dataset, scored, correlations)
    everyone = pl.DataFrame(
        [(person, True, person in answering) for person in logged]
        + [(person, False, True) for person in only_scored],
        schema={"person": pl.String, "has_features": pl.Boolean, "has_traits": pl.Boolean},
        orient="row",
    )
    left_out = {"features but no scores": len(logged) - len(answering)}
    left_out["scores but no features"] = len(only_scored)
    left_out["no value on any feature"] = len(featureless)
    template = "People with {what}, left out: {count}."
    notes = (
        *match.notes,
        *(shareable_note("left_out", template, what=w, count=n) for w, n in left_out.items() if n),
        *unmatched,
    )
    others = aligned(unused, traits.unused)
    return Joined(dataset, everyone, notes, featureless, correlations, others)


def is_among(name: str, patterns: Collection[str]) -> bool:
    """Tell whether a setting names a column, in any letter case or by a pattern."""
    return any(name == p or fnmatchcase(name.lower(), p.lower()) for p in patterns)


def _people(frame: pl.DataFrame, side: str) -> list[str]:
    people = frame["person"]
    if repeated := people.filter(people.is_duplicated()).unique(maintain_order=True).to_list():
        raise InputError(f"The {side} have more than one row for {listing(repeated)}. Keep one.")
    return people.to_list()


def _unmatched(match: IdMatch, only_scored: Sequence[str], *, anyone: bool) -> list[Note]:
    sides = (("features", match.unmatched), ("trait scores", only_scored))
    notes = [
        private_note("one_side_only", "Only in the {side}: {ids:20}.", side=side, ids=ids)
        for side, ids in sides
        if ids
    ]
    if pairs := lookalikes(match.unmatched[:_MOST_IDS], only_scored):
        alike = [f"{ours} = {theirs}" for ours, theirs in pairs.items()]
        notes.append(private_note("lookalikes", "Perhaps the same people: {ids:20}.", ids=alike))
    advice = private_note("spell_ids", "Spell each person's ID the same way in both files.")
    if match.ambiguous:
        problem = f"{listing(match.ambiguous)} could be matched in more than one way."
    elif not anyone:
        problem = "Nobody has both features and trait scores."
    else:
        return [*notes, advice] if match.unmatched and only_scored else notes
    raise InputError(" ".join(map(str, (problem, *notes, advice))))


def _positions(frame: pl.DataFrame, people: Iterable[str | None]) -> list[int | None]:
    position = {person: row for row, person in enumerate(frame["person"])}
    return [position.get(person) for person in people]


def _rows(frame: pl.DataFrame, positions: Sequence[int | None]) -> pl.DataFrame:
    rows = pl.Series(positions, dtype=pl.UInt32)
    return pl.DataFrame([column.gather(rows) for column in frame if column.name != "person"])


def _matrix(frame: pl.DataFrame, columns: Sequence[str], positions: Sequence[int]) -> Floats:
    """Copy a block of columns at a time, so that a wide table is never held three times."""
    rows = np.array(positions, dtype=np.intp)
    matrix = np.empty((len(rows), len(columns)))
    for start in range(0, len(columns), _BLOCK):
        block = [frame.get_column(name).to_numpy() for name in columns[start : start + _BLOCK]]
        matrix[:, start : start + _BLOCK] = np.array(block, dtype=np.float64)[:, rows].T
    return matrix


def _covariates(known: Sequence[pl.DataFrame | None], targets: Sequence[str]) -> pl.DataFrame:
    """Gather covariates from each source; the first to name one gives it."""
    columns: dict[str, pl.Series] = {}
    for frame in known:
        for column in () if frame is None else frame:
            if column.name not in targets and column.null_count() < len(column):
                columns.setdefault(column.name, column)
    return pl.DataFrame(columns)


def _refuse_copies(dataset: Dataset, traits: Sequence[str], correlations: Floats) -> None:
    features = dataset.dictionary["feature"].to_list()
    advice = "Take it out: a model would only read the answer back."
    if named := [name for name in traits if name in features]:
        raise InputError(f"{listing(named)}: a trait is also among the predictors. {advice}")
    if copies := _copies(dataset.x, dataset.y, np.abs(correlations)):
        found = (f"{features[f]} is a copy of {dataset.targets[t]}" for f, t in copies.items())
        raise InputError(
            f"Among the predictors, {listing(found)}, perhaps rescaled or reversed. {advice}"
        )


def _copies(x: Floats, y: Floats, strength: Floats) -> Mapping[int, int]:
    """Map each predictor that repeats a target, linearly or rank for rank, to that target."""
    return {
        feature: target
        for feature, target in np.argwhere(strength > 0.7).tolist()
        if strength[feature, target] > COPY or _same_ranks(x[:, feature], y[:, target])
    }


def _correlations(x: Floats, y: Floats) -> Floats:
    """Correlate over shared rows; 0 where so few are shared that chance could make a copy."""
    fewest = np.clip(np.isfinite(y).sum(axis=0) / 2, _FEWEST_FOR_COPY, 40)
    found = np.empty((x.shape[1], y.shape[1]))
    for start in range(0, x.shape[1], _BLOCK):
        r, n = pairwise_pearson(x[:, start : start + _BLOCK], y)
        found[start : start + _BLOCK] = np.where(n >= fewest, np.nan_to_num(r), 0.0)
    return found


def _same_ranks(x: Floats, y: Floats) -> bool:
    both = np.isfinite(x) & np.isfinite(y)
    ranks_x, ranks_y = (np.unique(values[both], return_inverse=True)[1] for values in (x, y))
    return np.array_equal(ranks_x, ranks_y) or np.array_equal(ranks_x, ranks_y.max() - ranks_y)
