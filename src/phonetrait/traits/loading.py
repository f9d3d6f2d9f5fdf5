"""From a questionnaire file to trait scores."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl

from phonetrait.core.covariates import numeric_codes, read_covariates
from phonetrait.core.dataset import Traits
from phonetrait.core.errors import InputError, listing
from phonetrait.core.names import select
from phonetrait.core.notes import private_note, shareable_note
from phonetrait.core.settings import TextSettings
from phonetrait.core.tables.reading import TableSource, read_table
from phonetrait.core.tables.table import Table, shown
from phonetrait.traits import rows as row_rules
from phonetrait.traits import scoring
from phonetrait.traits.answers import read_answers
from phonetrait.traits.codes import refuse_disorder
from phonetrait.traits.columns import to_scores, trait_columns
from phonetrait.traits.instruments import Instrument, built_in, read_key
from phonetrait.traits.items import find_items, marked_items
from phonetrait.traits.platforms import (
    RESPONSE_IDS,
    SurveyExport,
    read_export,
    response_counter,
)
from phonetrait.traits.rows import Exclude, Respondents
from phonetrait.traits.settings import TraitSettings, advice


def load_traits(
    settings: TraitSettings,
    source: TableSource = None,
    *,
    exclude: Exclude = None,
    number_rows: bool = False,
    real: Collection[str] = (),
) -> Traits:
    """Score a questionnaire, or read ready-made scores.

    Args:
        settings: The file, the instrument and the rules.
        source: A path or frame to read instead of `settings.file`.
        exclude: Tells from an ID whether to leave that person out of everything.
        number_rows: Whether a file with no person IDs is numbered by response or row. Such
            numbers must not be matched with logs, so by default the file is refused.
        real: Ready-made scores in which a value such as 99 is no code.
    """
    source = settings.file if source is None else source
    if source is None:
        raise InputError('No questionnaire is named. Set file = "..." under [traits].')
    export = _read(source, settings)
    table = export.table
    id_column = _id_column(export, settings.id, number_rows)
    instrument = built_in()[settings.instrument] if settings.instrument else None
    if settings.key:
        instrument = read_key(settings.key, TextSettings(encoding=settings.encoding))
    items: dict[str, str] = {}
    if instrument is None:
        columns = _score_columns(table, settings.scores, id_column)
        scales = [columns]
    else:
        items, remarks = find_items(export, instrument, settings)
        table = replace(table, notes=(*table.notes, *remarks))
        columns = list(items.values())
        if len(set(columns)) < len(columns):
            raise InputError(f"The key spells one item of {table.name} in two ways. Use one.")
        scales = [[items[item] for item in instrument.scales[d]] for d in instrument.domains]
        missing = (*settings.missing, *_platform_codes(export, columns, settings))
        settings = settings.model_copy(update={"missing": missing})
    rows = row_rules.identify(table, id_column, exclude)
    if not settings.id:
        rows = row_rules.as_responses(rows)
    rows = _one_row_each(rows, columns, scales, settings)
    if instrument is None:
        scores = [to_scores(rows.table, column, settings.missing, real) for column in columns]
        traits = Traits(pl.DataFrame([rows.people, *scores]))
    else:
        traits = _score(rows, instrument, items, settings, export)
    taken = {*columns, id_column or ""}
    notes, missing = list(rows.table.notes), settings.missing
    if missing:
        notes.append(shareable_note("no_answer", "Read as no answer: {codes}.", codes=missing))
    if ids := traits.scores.filter(pl.any_horizontal(pl.all().is_null()))["person"].to_list():
        notes.append(private_note("lacking_a_score", "Lacking a score: {ids:20}.", ids=ids))
    covariates = read_covariates(
        rows.table, rows.people, settings.covariates, taken, (*missing, *export.missing)
    )
    return replace(
        traits, covariates=covariates, unused=rows.unused(taken), remarks=(*notes, *traits.remarks)
    )


def list_ids(settings: TraitSettings) -> list[str]:
    """Return every ID in a table's file, whether or not its row would be used."""
    export = _read(settings.file, settings)
    rows = row_rules.identify(export.table, _id_column(export, settings.id, False), None)
    return rows.people.filter(rows.caseless().is_first_distinct()).drop_nulls().to_list()


def _read(source: TableSource, settings: TraitSettings) -> SurveyExport:
    return read_export(read_table(source, typed=False, sheet=settings.sheet, saved=settings))


def _id_column(export: SurveyExport, named: str | None, number_rows: bool) -> str | None:
    if named:
        return export.column(named)
    table = export.table
    if column := row_rules.find_id(table):
        return column
    counter, asking = response_counter(table), export.id_questions()
    if number_rows:
        is_sure = len(asking) == 1 and not table.text(asking[0]).has_nulls()
        if counter:
            return asking[0] if is_sure else counter
        return row_rules.find_id(table, *RESPONSE_IDS)
    hint = f"It has {listing(map(shown, table.frame.columns))}."
    if asking:
        question = shown(export.wording.get(asking[0], asking[0]))
        hint = f'Did you mean id = "{asking[0]}"? It asks {question}.'
    if counter:
        hint += (
            f" The column {shown(counter)} is the survey's count of responses. Only if the logs "
            f'use the same numbers, set id = "{counter}".'
        )
    raise InputError(
        f"{table.name}: no column is named as person IDs usually are. Name it with "
        f'id = "..." under [traits]. {hint}'
    )


def _platform_codes(
    export: SurveyExport, columns: Sequence[str], settings: TraitSettings
) -> list[str]:
    """Return the platform's codes for no answer that occur, unless the user makes them answers."""
    if not export.missing:
        return []
    cells = pl.concat(export.table.text(column) for column in columns).unique()
    found = set(cells.str.replace(r"[.,]0+$", "")) - {*settings.missing, *settings.codes}
    low, high = settings.scale or (np.inf, np.inf)
    return [
        code
        for code in export.missing
        if code in found and not any(low <= number <= high for number in numeric_codes([code]))
    ]


def _score_columns(table: Table, patterns: Sequence[str], id_column: str | None) -> list[str]:
    others = [column for column in table.frame.columns if column not in (id_column, "person")]
    columns = select(patterns, others, "score", table.name) if patterns else trait_columns(table)
    if not columns:
        raise InputError(
            f"{table.name}: say what it holds. Under [traits], set instrument (one of "
            f"{listing(built_in(), most=20, last='or')}), key for another questionnaire, or "
            "scores for columns of ready-made scores."
        )
    return columns


def _one_row_each(
    rows: Respondents,
    columns: Sequence[str],
    scales: Sequence[Sequence[str]],
    settings: TraitSettings,
) -> Respondents:
    rows = row_rules.matching(rows, settings.where)
    answered = row_rules.answered(rows.table, columns, settings)
    rows = row_rules.without_spare_blanks(rows, answered)
    row_rules.refuse_blank_ids(rows)
    if rows.people.is_empty():
        raise InputError(f"{rows.table.name} has no row left to score.")
    if rows.caseless().is_unique().all():
        return rows
    abandoned = _abandoned(rows, scales, settings)
    if settings.repeated != "stop":
        rows = rows.filter(~abandoned, "as unfinished, where the person has a finished one")
        ids = rows.caseless()
        keep = ids.is_first_distinct() if settings.repeated == "first" else ids.is_last_distinct()
        return rows.filter(keep, f"because only each person's {settings.repeated} is used")
    remedy = f'Remove the extra rows, or {advice("repeated", "first")}, or "last" instead.'
    if abandoned.any():
        lines = listing(rows.table.lines.filter(abandoned))
        remedy += f" Either passes over what is unfinished: {rows.table.unit} {lines}."
    if waves := row_rules.find_waves(rows, columns):
        column, values = waves
        remedy = (
            f"They differ in {column} ({listing(values)}). Say which to use: "
            f'--where "{column}={values[0]}", or where = {{ "{column}" = "{values[0]}" }} '
            "under [traits]."
        )
    row_rules.refuse_repeats(rows, remedy)
    return rows


def _abandoned(
    rows: Respondents, scales: Sequence[Sequence[str]], settings: TraitSettings
) -> pl.Series:
    """Mark the rows that cannot give every score, of people who have a row that can."""
    finished = pl.repeat(True, len(rows.people), eager=True)
    for columns in scales:
        finished &= row_rules.answered(rows.table, columns, settings, settings.min_answered)
    ids = rows.caseless()
    return ~finished & ids.is_in(ids.filter(finished).to_list())


def _score(
    rows: Respondents,
    instrument: Instrument,
    columns: Mapping[str, str],
    settings: TraitSettings,
    export: SurveyExport,
) -> Traits:
    names, name = list(columns.values()), rows.table.name
    recoded, is_hinted = marked_items(export, instrument, names)
    read = read_answers(rows.table, names, instrument, settings, recoded)
    answers, scale = read.ticked, read.scale
    as_filed = np.where(read.turned, sum(scale) - answers, answers)
    varied = scoring.varied_rows(answers) * scoring.varied_rows(as_filed)
    items_of = {t: scoring.keyed(answers, instrument, t, scale) for t in instrument.scales}
    if not instrument.has_reversed_items:
        # One box throughout is then an honest answer, and leaving out those with no symptom would
        # set the others' items against each other.
        varied = np.ones_like(varied)
    evidence = {domain: items_of[domain] * varied for domain in instrument.domains}
    if settings.check_keying:
        if read.bare_codes:
            refuse_disorder(read.bare_codes, scale, instrument.signs())
        remedy = _reversal_remedy(settings.already_reversed, recoded)
        is_hinted &= not read.turned.any()
        scoring.refuse_double_reversal(evidence, instrument, name, remedy, hinted=is_hinted)
        scoring.refuse_opposed_items(evidence, instrument, columns, name)
    method = settings.scoring or ("sum" if instrument.summed else "mean")
    score = scoring.sum_score if method == "sum" else scoring.mean_score
    scores = {t: score(items, settings.min_answered) for t, items in items_of.items()}
    # An item's number is its name, so that no questionnaire wording travels into results.
    item_names = {item: f"item_{item}" if item.isdecimal() else item for item in instrument.items}
    key = [
        (item_names[item], trait, is_reversed)
        for trait, items in instrument.scales.items()
        for item, is_reversed in items.items()
    ]
    template = (
        "{instrument}: a score is the {method} of its items, answered from {scale[0]:g} to "
        "{scale[1]:g}, for those who answered at least {share:.0%} of them."
    )
    rule = {"instrument": instrument.title, "scale": scale, "share": settings.min_answered}
    notes = [private_note("scoring_rule", template, method=method, **rule)]
    if method == "sum":
        template = (
            "Answers counted from {scale[0]:g} to {scale[1]:g}. A sum with unanswered items was "
            "prorated: the mean of the answered items times the number of items, unrounded."
        )
        notes.append(shareable_note("summed", template, scale=scale))
    if recoded and read.turned.any() and not settings.already_reversed:
        template = "The file says that it holds these items reversed already: {items:60}."
        turned = list(compress(item_names.values(), read.turned))
        notes.append(shareable_note("reversed_in_file", template, items=turned))
    if blanks := int(np.isnan(answers).sum()):
        template = "Unanswered items: {items}. People who lack a score as a result: {people}."
        lacking = np.isnan([scores[domain] for domain in instrument.domains]).any(axis=0).sum()
        notes.append(shareable_note("unanswered", template, items=blanks, people=int(lacking)))
    if doubtful := scoring.opposed_items(evidence, instrument, below=0, errors=1.645):
        template = "Negative item-rest correlation, so check the coding: {items}."
        listed = [item_names[item] for item in doubtful]
        notes.append(shareable_note("doubtful_items", template, items=listed))
    return Traits(
        scores=pl.DataFrame({"person": rows.people, **scores}).fill_nan(None),
        items=pl.DataFrame(
            {"person": rows.people, **dict(zip(item_names.values(), answers.T, strict=True))}
        ).fill_nan(None),
        key=pl.DataFrame(key, schema=["item", "trait", "reversed"], orient="row"),
        reliability=scoring.reliability(items_of),
        remarks=tuple(notes),
    )


def _reversal_remedy(already_reversed: bool, recoded: Sequence[str]) -> str:
    say_so = "pass --already-reversed or set already_reversed = true."
    if already_reversed:
        return (
            "The file seems to hold raw answers: leave out --already-reversed (already_reversed)."
        )
    if recoded:
        return (
            f"The header says that {listing(map(shown, recoded))} are reversed already. If they "
            "hold raw answers, take that mark out of it. If the other reverse-keyed items are "
            f"recoded too, {say_so}"
        )
    return f"They seem to be reversed already: {say_so}"
