"""Item columns as numbers on the instrument's scale."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from phonetrait.core.covariates import numeric_codes
from phonetrait.core.dataset import Floats
from phonetrait.core.errors import InputError, listing
from phonetrait.core.tables.numbers import MISSING, to_numbers
from phonetrait.core.tables.table import Table, shown
from phonetrait.traits import codes as code_rules
from phonetrait.traits.codes import Coded, Scale
from phonetrait.traits.instruments import Instrument
from phonetrait.traits.labels import NO_ANSWER, label_numbers, words
from phonetrait.traits.settings import TraitSettings, UnsettledError, advice

_LETTERED = re.compile(r"([A-Za-z]{1,2})(\d{1,3})")


@dataclass(frozen=True)
class Answers:
    """What people ticked, and how the file held it."""

    ticked: Floats
    """People x items, with NaN for no answer."""

    scale: Scale
    turned: np.ndarray
    """Marks the items that the file holds reversed."""

    bare_codes: Coded | None
    """The file's numbers, if neither labels nor the user say which answer each one is."""


def read_answers(
    table: Table,
    columns: Sequence[str],
    instrument: Instrument,
    settings: TraitSettings,
    recoded: Collection[str],
) -> Answers:
    """Read a column for each item; `recoded` names those that the file says it has reversed."""
    texts, settings = _without_letters([table.text(column) for column in columns], settings)
    scale = _stated_scale(instrument, settings)
    read = _listed_codes if settings.codes else _labels
    meanings = read(table, texts, settings, scale)
    respelled = [text.replace(meanings) for text in texts] if meanings else texts
    spelled = replace(table, frame=pl.DataFrame(respelled))
    numbers = np.column_stack([to_numbers(spelled, column).to_numpy() for column in columns])
    # A label says what was ticked, whichever way its code runs.
    labels = [] if settings.codes else [label for label, number in meanings.items() if number]
    is_labelled = np.array([bool(labels) and text.is_in(labels).any() for text in texts])
    if not (settings.already_reversed or settings.codes):
        for position, column in enumerate(columns):
            is_labelled[position] |= _follow_value_labels(
                table, column, numbers[:, position], scale, settings.missing
            )
    signs = instrument.signs()
    turned = np.isin(columns, list(recoded)) & ~is_labelled
    turned |= settings.already_reversed & (signs < 0).any(axis=0)
    missing = () if settings.codes else settings.missing
    coded = Coded(table, columns, numbers, missing, np.where(turned, -signs, signs))
    answers = coded.answers
    if np.isnan(answers).all():
        raise InputError(f"{table.name} holds no answer to any item. Export it again.")
    scale = scale or code_rules.evident_scale(coded)
    is_bare = not (settings.codes or is_labelled.any())
    if inside := [f"{code:g}" for code in numeric_codes(missing) if scale[0] <= code <= scale[1]]:
        raise InputError(
            f"{listing(inside)} cannot mean no answer on a scale from {scale[0]:g} to {scale[1]:g}."
            " If the real answers have other codes, list those with --codes or codes = [...]."
        )
    if (instrument.summed or settings.scoring == "sum") and not settings.codes:
        # A common label says what was ticked; a number, or one given to a label, may be off by one.
        numbered = np.column_stack([text.str.contains(r"\d").fill_null(False) for text in texts])
        code_rules.refuse_count_from_one(coded, scale, numbered | bool(settings.labels))
    if is_bare:
        code_rules.refuse_gaps(coded, scale)
    code_rules.refuse_outside(coded, scale, is_fixed=instrument.summed)
    # Only reversal needs the top of the scale, which a healthy sample's symptoms may never reach.
    if instrument.has_reversed_items and not (settings.scale or settings.codes):
        code_rules.refuse_shorter_scale(coded, scale)
    ticked = np.where(turned, sum(scale) - answers, answers)
    return Answers(ticked, scale, turned, coded if is_bare else None)


def _stated_scale(instrument: Instrument, settings: TraitSettings) -> Scale | None:
    scale, count = settings.scale or instrument.scale, len(settings.codes)
    if instrument.summed and instrument.scale and scale != instrument.scale:
        low, high = instrument.scale
        raise InputError(
            f"The {instrument.title} counts its answers from {low:g} to {high:g}, so another scale "
            "would give another total. Leave out scale, and list the file's code for each answer, "
            f"from the lowest to the highest: {advice('codes', [1, 2, 3, 4])}, for example."
        )
    if count and scale and count != scale[1] - scale[0] + 1:
        raise InputError(
            f"codes lists {count} answers, but the scale runs from {scale[0]:g} to {scale[1]:g}. "
            "List one code for each answer, even if nobody chose it, or set scale too."
        )
    return scale or ((1.0, float(count)) if count else None)


def _distinct(texts: Sequence[pl.Series]) -> pl.Series:
    return pl.concat(texts).drop_nulls().unique(maintain_order=True)


def _without_letters(
    texts: list[pl.Series], settings: TraitSettings
) -> tuple[list[pl.Series], TraitSettings]:
    """Read LimeSurvey's A1 or AO01 as the code 1, in the file and in the settings."""
    found = [match for text in _distinct(texts) if (match := _LETTERED.fullmatch(text))]
    if len({match[1].upper() for match in found}) != 1 or settings.labels:
        return texts, settings

    def bare(code: str) -> str:
        match = _LETTERED.fullmatch(code)
        return str(int(match[2])) if match and match[1].upper() == found[0][1].upper() else code

    spelling = {match[0]: bare(match[0]) for match in found}
    update = {name: tuple(map(bare, getattr(settings, name))) for name in ("codes", "missing")}
    return [text.replace(spelling) for text in texts], settings.model_copy(update=update)


def _listed_codes(
    table: Table, texts: Sequence[pl.Series], settings: TraitSettings, scale: Scale | None
) -> Mapping[str, str | None]:
    """Map each answer in the file to its place in `codes`, or to None if it means no answer."""

    def key(code: str) -> float | str:
        number = [] if code.lower() in MISSING else numeric_codes([code.replace(",", ".")])
        return number[0] if number else words(code)

    low = scale[0] if scale else 1.0
    listed = {key(code): str(low + place) for place, code in enumerate(settings.codes)}
    declared = set(map(key, settings.missing))
    if len(listed) < len(settings.codes) or declared & listed.keys():
        raise InputError("A code is listed twice under codes and missing. Give each one meaning.")
    known = dict.fromkeys((*NO_ANSWER, *map(key, MISSING), *declared)) | listed
    distinct = _distinct(texts)
    if unknown := [text for text in distinct if key(text) not in known]:
        raise UnsettledError(
            f"{_first_cell(table, texts, unknown)}; expected one of the codes "
            f"{listing(settings.codes, most=12, last='or')}. Correct codes or, if it means no "
            "answer, add it to --missing or missing = [...].",
            "codes",
        )
    return {text: known[key(text)] for text in distinct}


def _labels(
    table: Table, texts: Sequence[pl.Series], settings: TraitSettings, scale: Scale | None
) -> Mapping[str, str | None]:
    """Map each text answer in the file to its number, or to None if it means no answer."""
    distinct = _distinct(texts)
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
        expected = f"a number from {scale[0]:g} to {scale[1]:g}" if scale else "a number"
        raise UnsettledError(
            f"{_first_cell(table, texts, unknown)}; expected {expected} or a label from one "
            "common set for that scale. List the labels from the lowest answer to the highest "
            'with --codes "A,B,..." or codes = [...], or give each one\'s number under '
            "[traits.labels] in study.toml. If it means no answer, pass it to --missing.",
            "codes",
        )
    return meanings | {label: str(number) for label, number in common.items()}


def _first_cell(table: Table, texts: Sequence[pl.Series], among: Sequence[str]) -> str:
    rows = ((text.is_in(among).arg_true(), text) for text in texts)
    row, text = min(((found[0], t) for found, t in rows if len(found)), key=lambda at: at[0])
    return f"{table.place(row)}: {text.name} is {shown(text[row])}"


def _follow_value_labels(
    table: Table, column: str, answers: Floats, scale: Scale | None, missing: Sequence[str]
) -> bool:
    """Recode in place by SPSS labels, such as 1 for "strongly agree"; tell if any is known."""
    labels = dict(table.labels.get(column, {}))
    if not labels:
        return False
    unanswered = [code for code, label in labels.items() if words(label) in NO_ANSWER]
    for code in (*unanswered, *numeric_codes(missing)):
        answers[answers == code] = np.nan
        labels.pop(code, None)
    numbers = label_numbers(list(labels.values()), scale)
    recode = {code: numbers[label] for code, label in labels.items() if label in numbers}
    if all(code == number for code, number in recode.items()):
        return bool(recode)
    if len(recode) == 2 and all(recode.get(number) == code for code, number in recode.items()):
        answers[:] = sum(recode) - answers  # Only the ends are labelled, and they are swapped.
        return True
    codes = answers.copy()
    for row in np.flatnonzero(~np.isnan(codes) & ~np.isin(codes, list(recode)))[:1].tolist():
        raise InputError(
            f"{table.place(row)}: {column} is {codes[row]:g}, which has no known label, while the "
            "labelled codes are not the usual ones. Recode the item, or pass the code to --missing."
        )
    for code, number in recode.items():
        answers[codes == code] = number
    return True
