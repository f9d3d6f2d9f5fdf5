"""Item columns as numbers on the instrument's scale."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats
from phonetrait.core.errors import InputError, listing
from phonetrait.core.tables.numbers import MISSING, to_numbers
from phonetrait.core.tables.table import Table, shown
from phonetrait.traits.columns import numeric_codes
from phonetrait.traits.labels import NO_ANSWER, label_numbers, words
from phonetrait.traits.settings import TraitSettings

Scale = tuple[float, float]
_HOW_TO_SET_SCALE = (
    "give the lowest and highest answer: --scale {0:g},{1:g} or scale = [{0:g}, {1:g}]"
)


def read_answers(
    table: Table, columns: Sequence[str], settings: TraitSettings, scale: Scale | None
) -> tuple[Floats, Scale]:
    """Return people x items with NaN for no answer, and the lowest and highest possible answer."""
    texts = [table.text(column) for column in columns]
    meanings = _meanings(table, texts, settings, scale)
    spelled = replace(table, frame=pl.DataFrame([text.replace(meanings) for text in texts]))
    answers = np.column_stack([to_numbers(spelled, column).to_numpy() for column in columns])
    codes = numeric_codes(settings.missing)
    answers[np.isin(answers, codes)] = np.nan
    if not settings.already_reversed:
        for position, column in enumerate(columns):
            _follow_value_labels(table, column, answers[:, position], scale)
    if np.isnan(answers).all():
        raise InputError(f"{table.name} holds no answer to any item. Export it again.")
    scale = scale or _evident_scale(table.name, answers)
    if inside := [f"{code:g}" for code in codes if scale[0] <= code <= scale[1]]:
        raise InputError(
            f"{listing(inside)} cannot mean no answer on a scale from {scale[0]:g} to {scale[1]:g}."
        )
    _refuse_outside(table, columns, answers, scale)
    if settings.scale is None:
        _refuse_shorter_scale(table.name, answers, scale)
    return answers, scale


def _meanings(
    table: Table, texts: Sequence[pl.Series], settings: TraitSettings, scale: Scale | None
) -> Mapping[str, str | None]:
    """Map each text answer in the file to its number, or to None if it means no answer."""
    distinct = pl.concat(texts).drop_nulls().unique(maintain_order=True)
    own = {words(label): number for label, number in settings.labels.items()}
    is_text = distinct.str.contains(r"\p{L}") & distinct.cast(pl.Float64, strict=False).is_null()
    worded = [code for code in settings.missing if not numeric_codes([code])]
    labels = distinct.filter(is_text | distinct.is_in([*settings.labels, *worded]))
    no_answer = NO_ANSWER | set(map(words, [*worded, *MISSING]))
    meanings: dict[str, str | None] = {label: None for label in labels if words(label) in no_answer}
    meanings |= {label: str(own[words(label)]) for label in labels if words(label) in own}
    rest = [label for label in labels if label not in meanings]
    common = label_numbers(rest, scale)
    if unknown := [label for label in rest if label not in common]:
        rows = ((text.is_in(unknown).arg_true(), text) for text in texts)
        row, text = min(((found[0], t) for found, t in rows if len(found)), key=lambda at: at[0])
        expected = f"a number from {scale[0]:g} to {scale[1]:g}" if scale else "a number"
        raise InputError(
            f"{table.place(row)}: {text.name} is {shown(text[row])}; expected {expected} or a "
            "label from one common set for that scale. Give each label's number under "
            "[traits.labels] in study.toml or, if it means no answer, pass it to --missing."
        )
    return meanings | {label: str(number) for label, number in common.items()}


def _follow_value_labels(table: Table, column: str, answers: Floats, scale: Scale | None) -> None:
    """Recode in place where SPSS labels show codes such as 1 for "strongly agree" or 11 to 15."""
    labels = dict(table.labels.get(column, {}))
    for code in [code for code, label in labels.items() if words(label) in NO_ANSWER]:
        answers[answers == code] = np.nan
        del labels[code]
    numbers = label_numbers(list(labels.values()), scale)
    recode = {code: numbers[label] for code, label in labels.items() if label in numbers}
    if all(code == number for code, number in recode.items()):
        return
    codes = answers.copy()
    for row in np.flatnonzero(~np.isnan(codes) & ~np.isin(codes, list(recode)))[:1].tolist():
        raise InputError(
            f"{table.place(row)}: {column} is {codes[row]:g}, which has no known label, while the "
            "labelled codes are not the usual ones. Recode the item, or pass the code to --missing."
        )
    for code, number in recode.items():
        answers[codes == code] = number


def _evident_scale(name: str, answers: Floats) -> Scale:
    """Take the range from the answers only if every step from 1 up is well used."""
    values, counts = np.unique(answers[~np.isnan(answers)], return_counts=True)
    is_full = np.array_equal(values, np.arange(1, len(values) + 1))
    if not is_full or counts.sum() < 200 or counts.min() < 0.02 * counts.sum():
        raise InputError(
            f"{name}: the answers run from {values[0]:g} to {values[-1]:g}, which does not settle "
            f"the scale. Name any code for no answer with --missing, and "
            f"{_HOW_TO_SET_SCALE.format(1, 5)}, for example."
        )
    return 1.0, float(values[-1])


def _refuse_outside(table: Table, columns: Sequence[str], answers: Floats, scale: Scale) -> None:
    low, high = scale
    for row, position in np.argwhere((answers < low) | (answers > high))[:1].tolist():
        value, seen = answers[row, position], (np.nanmin(answers), np.nanmax(answers))
        advice = f"If it means no answer, pass --missing={value:g} or set missing = [{value:g}]."
        if seen in ((low - 1, high - 1), (low, high + 2)):
            advice += f" If the scale was another, {_HOW_TO_SET_SCALE.format(*seen)}."
        raise InputError(
            f"{table.place(row)}: {columns[position]} is {value:g}; expected {low:g} to {high:g}. "
            + advice
        )


def _refuse_shorter_scale(name: str, answers: Floats, scale: Scale) -> None:
    """Stop at 1-5 answers to a 1-7 instrument, whose reversed items would all be 2 too high."""
    top, count = np.nanmax(answers), np.count_nonzero(~np.isnan(answers))
    is_short = top <= scale[1] - 2 or (top < scale[1] and count >= 1000)
    if is_short and count >= 100 and np.count_nonzero(answers == top) >= 15:
        raise InputError(
            f"{name}: none of {count:,} answers is above {top:g}, though the scale runs to "
            f"{scale[1]:g}. Check the instrument, then {_HOW_TO_SET_SCALE.format(*scale)}, "
            "or whichever they were."
        )
