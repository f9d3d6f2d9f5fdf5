"""Stops for answer codes that are not the scale's numbers, each with the setting that mends it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from phonetrait.core.covariates import numeric_codes
from phonetrait.core.dataset import Floats
from phonetrait.core.errors import InputError, listing
from phonetrait.core.tables.table import Table, shown
from phonetrait.traits.code_order import best_order
from phonetrait.traits.settings import UnsettledError, advice

Scale = tuple[float, float]
_LARGEST_CODE = 60
_WELL_USED = 10
_FEWEST_AT_FLOOR = 25
_LOOK_UP = "Look up in the survey which code each answer has, from the lowest answer to the highest"


@dataclass(frozen=True)
class Coded:
    """Item columns as the file's numbers."""

    table: Table
    columns: Sequence[str]
    numbers: Floats
    """People x items, with the declared codes for no answer still in place."""

    missing: Sequence[str]
    signs: Floats
    """Domains x items: 1 where a higher code means more of the trait, -1 where less, else 0."""

    @cached_property
    def answers(self) -> Floats:
        """The numbers with NaN for no answer."""
        return np.where(np.isin(self.numbers, numeric_codes(self.missing)), np.nan, self.numbers)


def evident_scale(coded: Coded) -> Scale:
    """Take the range from the answers only if every step from 1 up is well used."""
    answers = coded.answers
    values, counts = np.unique(answers[~np.isnan(answers)], return_counts=True)
    is_full = np.array_equal(values, np.arange(1, len(values) + 1))
    if not is_full or counts.sum() < 200 or counts.min() < 0.02 * counts.sum():
        raise InputError(
            f"{coded.table.name}: the answers run from {values[0]:g} to {values[-1]:g}, which does "
            "not settle the scale. Name any code for no answer with --missing, and give the "
            f"lowest and highest answer: {advice('scale', [1, 5])}, for example. If the codes "
            "have gaps, list them with --codes instead."
        )
    return 1.0, float(values[-1])


def refuse_count_from_one(coded: Coded, scale: Scale, numbered: np.ndarray) -> None:
    """Stop if a scale from 0 may be coded from 1, which stays in range while the top is unused.

    `numbered` marks the answers that only a number tells the meaning of.
    """
    answers, steps = np.where(numbered, coded.answers, np.nan), _steps(scale)
    if scale[0] != 0 or not steps or np.isnan(answers).all():
        return
    is_zero, given = answers == 0, ~np.isnan(answers)
    if not is_zero.any() and (1 in answers or np.nanmax(answers) <= scale[1] + 1):
        raise UnsettledError(
            f"{coded.table.name}: no answer is 0, though the scale runs from 0 to {scale[1]:g}. "
            f"Surveys often count from 1, which would make every total too high. {_LOOK_UP}. If "
            f"the lowest is 1, {advice('codes', [step + 1 for step in steps])}. If it is 0 and "
            f"nobody chose it, {advice('codes', steps)}.",
            "codes",
        )
    # Of those who answer 0 to most items, some do so to any one item that runs the same way.
    at_floor = given & (is_zero.mean(axis=1, keepdims=True) > 0.5)
    is_odd = ~is_zero.any(axis=0) & (at_floor.sum(axis=0) >= _FEWEST_AT_FLOOR)
    if names := list(compress(coded.columns, is_odd & (coded.signs >= 0).all(axis=0))):
        raise UnsettledError(
            f"{coded.table.name}: nobody answered 0 to {listing(map(shown, names))}, though many "
            "did to most other items. If that question counts from 1, recode it or export the "
            f"answers as text labels. If the data are right, {advice('codes', steps)}.",
            "codes",
        )


def refuse_gaps(coded: Coded, scale: Scale) -> None:
    """Stop where a code of the scale is skipped and another follows on, as in 1, 3, 4, 5, 6."""
    numbers, answers, steps = coded.numbers, coded.answers, _steps(scale)
    used, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    count = dict(zip(used.tolist(), counts.tolist(), strict=True))
    beyond = [code for code in count if scale[1] < code <= _LARGEST_CODE and code % 1 == 0]
    kept = [code for code in beyond if code in answers]
    inside = [code for code in steps if code in count]
    skipped = [code for code in steps if code not in count]
    # An answer that nobody chose is common at a scale's end, and rare in its middle.
    is_hole = bool(inside) and any(inside[0] < hole < inside[-1] for hole in skipped)
    following = count.get(scale[1] + 1, 0)
    follows_on = following >= 3 and (is_hole or scale[1] + 1 in kept)
    is_frequent = sum(count[code] for code in kept) >= max(_WELL_USED, 0.1 * counts.sum())
    if not (skipped and (follows_on or is_frequent)):
        return
    found = inside + (kept if len(inside + kept) == len(steps) else beyond)
    if len(found) == len(steps):
        order = best_order(np.where(np.isin(numbers, found), numbers, np.nan), coded.signs, found)
        others = [code for code in coded.missing if not set(numeric_codes([code])) & set(found)]
        remedy = f"If they are {_listed(order)}, {advice('codes', order)}"
        remedy += ", and take them out of missing." if others != list(coded.missing) else "."
    else:
        remedy = "Give them with --codes or codes = [...]."
    raise UnsettledError(
        f"{coded.table.name}: the answers are coded {_listed(found)}, with no "
        f"{_listed(skipped, 'or')}, where the scale runs from {scale[0]:g} to "
        f"{scale[1]:g}. A survey numbers answers so when they are edited. {_LOOK_UP}. {remedy} "
        f"If the survey does have the codes {_listed(steps)}, give those as codes, and name its "
        "code for no answer as missing.",
        "codes",
    )


def refuse_outside(coded: Coded, scale: Scale, *, is_fixed: bool) -> None:
    """Stop at an answer off the scale; `is_fixed` if scores on another range would be wrong."""
    answers, (low, high) = coded.answers, scale
    is_outside = (answers < low) | (answers > high)
    if not is_outside.any():
        return
    row, position = np.argwhere(is_outside)[0].tolist()
    used, outside = np.unique(answers[~np.isnan(answers)]), np.unique(answers[is_outside])
    affected = np.asarray(is_outside.any(axis=0))
    is_run = np.array_equal(used, np.arange(used[0], used[-1] + 1))
    span = [float(used[0]), float(used[-1])]
    setting = "missing"
    remedy = f"If {_listed(outside, 'or')} means no answer, "
    remedy += f"{advice('missing', [*coded.missing, *outside[:20].tolist()])}."
    if is_run and low == 0 and span == [0, high + 1]:
        remedy += (
            f" If the answers are coded from 1 and it is 0 that means no answer, "
            f"{advice('codes', used[1:].tolist())}, with 0 as missing. If only some items count "
            "from 1, recode them."
        )
    elif is_run and len(used) == len(_steps(scale)):
        setting = "codes"
        rescaled = f"For scores on that range instead, {advice('scale', span)}. " * (not is_fixed)
        remedy = (
            f"If the answers are coded {span[0]:g} to {span[1]:g} from the lowest to the highest, "
            f"{advice('codes', used.tolist())}. {rescaled}Name a code for no answer with --missing."
        )
    elif is_run and used[0] == low and len(outside) > 1 and not is_fixed:
        setting = "scale"
        remedy = (
            f"If the survey had a longer scale, {advice('scale', span)}. If the codes above "
            f"{high:g} mean no answer, name them with --missing."
        )
    elif _has_codes_of_its_own(answers, affected, scale):
        names = [column for column, is_odd in zip(coded.columns, affected, strict=True) if is_odd]
        remedy = (
            f"The codes of {listing(map(shown, names))} have a gap that the other items' do not. "
            "Export the answers as text labels, or recode these items in the survey. If the "
            "survey does give that code to no answer, name it with --missing."
        )
    raise UnsettledError(
        f"{coded.table.place(row)}: {coded.columns[position]} is {answers[row, position]:g}; "
        f"expected {low:g} to {high:g}. {remedy}",
        setting,
    )


def _has_codes_of_its_own(answers: Floats, affected: np.ndarray, scale: Scale) -> bool:
    theirs = answers[:, affected]
    beyond = np.count_nonzero((theirs > scale[1]) & (theirs <= _LARGEST_CODE))
    lacking = [step for step in _steps(scale)[1:] if step not in theirs]
    return bool(beyond >= 3 and np.isin(lacking, answers[:, ~affected]).any())


def refuse_shorter_scale(coded: Coded, scale: Scale) -> None:
    """Stop at 1-5 answers to a 1-7 instrument, whose reversed items would all be 2 too high."""
    answers = coded.answers
    top, count = np.nanmax(answers), np.count_nonzero(~np.isnan(answers))
    is_short = top <= scale[1] - 2 or (top < scale[1] and count >= 1000)
    if is_short and count >= 100 and np.count_nonzero(answers == top) >= 15:
        raise UnsettledError(
            f"{coded.table.name}: none of {count:,} answers is above {top:g}, though the scale "
            f"runs to {scale[1]:g}. Check the instrument. If the survey's scale ended at {top:g}, "
            f"{advice('scale', [scale[0], top])}. If nobody chose the highest answers, "
            f"{advice('scale', scale)}.",
            "scale",
        )


def refuse_disorder(coded: Coded, scale: Scale, key: Floats) -> None:
    """Stop if the answers put the codes in another order, as when neutral was added last.

    `key` holds the instrument's signs. What double reversal explains better is left to its check.
    """
    steps = _steps(scale)
    order = best_order(coded.answers, coded.signs, steps, rival=coded.signs * key)
    if order != steps:
        raise UnsettledError(
            f"{coded.table.name}: the rest of a scale should rise with an item's code, but here "
            f"it rises in the order {_listed(order)}. A survey numbers answers so when they are "
            f"added or moved. {_LOOK_UP}. If that is their order, {advice('codes', order)}. If "
            f"the data are right as they are, {advice('codes', steps)}.",
            "codes",
        )


def _steps(scale: Scale) -> list[float]:
    """Return the whole answers of a rating scale; a slider has none to speak of."""
    is_rating = scale[1] - scale[0] <= _LARGEST_CODE
    return [float(step) for step in np.arange(scale[0], scale[1] + 1)] if is_rating else []


def _listed(codes: Iterable[float], last: str = "and") -> str:
    return listing((f"{code:g}" for code in codes), most=12, last=last)
