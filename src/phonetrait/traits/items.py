"""Finding an instrument's items among a file's columns."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from phonetrait.core.errors import InputError, listing
from phonetrait.core.names import select
from phonetrait.core.notes import Note, private_note
from phonetrait.core.tables.table import Table, fold, header_cell, is_unnamed, shown
from phonetrait.traits.instruments import Instrument, built_in
from phonetrait.traits.platforms import SurveyExport
from phonetrait.traits.settings import TraitSettings, UnsettledError, advice

_DOMAINS = {
    "O": ("o", "op", "opn", "ope", "open", "openness", "i", "int", "intellect"),
    "C": ("c", "co", "con", "csn", "cons", "consc", "conscientiousness"),
    "E": ("e", "ex", "ext", "extra", "extraversion"),
    "A": ("a", "ag", "agr", "agree", "agreeableness"),
    "N": ("n", "ne", "neu", "neur", "neuro", "neuroticism", "es", "est", "ems"),
}
_DOMAIN_OF = {word: domain for domain, words in _DOMAINS.items() for word in words}
_BY_DOMAIN = re.compile(
    rf"(|.*[\W_\d]|bfi|ipip|tipi)({'|'.join(_DOMAIN_OF)})[\W_]?(\d{{1,3}})[\W_]?(?:r|rev)?",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"(?<!\d)\d{1,3}(?!\d)")
_SOSCI_INVERTED = re.compile(r"(?i)\((reversed|inverted|invertiert)\)\s*$")
_RECODED = re.compile(r"(?i)(?<![a-z])(recoded?|umkodiert|umcodiert|rekodiert|recodiert)\W*$")
_REVERSE_KEYED = re.compile(
    r"(?i)(\d|\d[_. ]|[(\[_])(r|rev|reversed?|rec|inv|inverted|invertiert)[)\]]?\s*$"
)
_HOW_TO_NAME = (
    'Name them with --items or items = "...": a pattern such as "BFI_*", or "FIRST:LAST".'
)


@dataclass(frozen=True)
class ItemBlock:
    """Columns that differ only by a number, or by a number and the item's wording."""

    stem: str
    columns: Mapping[int, str]
    numbered_by: Literal["name", "wording", "domain"] = "name"

    def in_order(self) -> list[str]:
        """Return the columns by their number."""
        return [self.columns[number] for number in sorted(self.columns)]


def find_items(
    export: SurveyExport, instrument: Instrument, settings: TraitSettings
) -> tuple[dict[str, str], list[Note]]:
    """Map each item to its column, with a note if the columns' order and numbers disagree."""
    table, named = export.table, settings.items
    if not all(map(str.isdecimal, instrument.items)):
        return {item: table.require(item) for item in instrument.items}, []
    count = max(map(int, instrument.items))
    columns = _named_columns(table, named) if named else export.questions()
    found = [] if len(named) == count else complete_blocks(columns, export.wording, instrument)
    by_name = [block for block in found if _is_named_for(block, instrument)]
    found = by_name or [block for block in found if len(block.columns) == count] or found
    if len(found) > 1:
        spans = (f"{shown(b.columns[1])} to {shown(b.columns[count])}" for b in found)
        raise UnsettledError(
            f"{table.name}: the {instrument.title} items could be {listing(spans, last='or')}. "
            + _HOW_TO_NAME,
            "items",
        )
    if found and len(found[0].columns) > count and not by_name:
        first, last, end = (found[0].in_order()[place] for place in (0, count - 1, -1))
        raise UnsettledError(
            f"{table.name}: the {instrument.title} has {count} items, but the columns "
            f"{shown(first)} to {shown(end)} are {len(found[0].columns)}. If the first {count} are "
            f"the items and the rest is not scored, {advice('items', f'{first}:{last}')}.",
            "items",
        )
    if not found and not (named and len(columns) == count):
        raise InputError(f"{table.name}: {_why_not_found(columns, instrument, count)}")
    if not found and len(named) < count:
        runs = [b for b in _numbered_blocks({c: c for c in columns}) if len(b.columns) == count]
        found = runs[:1]
    ordered, notes = (
        _published_order(found[0], columns, export, settings) if found else (columns, [])
    )
    table.refuse_repeated(*ordered)
    if unscored := list(map(shown, ordered[count:])):
        template = "No part of the {instrument}'s score: {columns}."
        notes += [private_note("unscored", template, instrument=instrument.title, columns=unscored)]
    return {item: ordered[int(item) - 1] for item in instrument.items}, notes


def complete_blocks(
    columns: Sequence[str], wording: Mapping[str, str], instrument: Instrument
) -> list[ItemBlock]:
    """Return every set of columns that is numbered as the instrument's questions are."""
    count = max(map(int, instrument.items))
    numberings = [set(range(1, count + more + 1)) for more in range(instrument.unscored + 1)]
    worded = {c: wording[c] for c in columns if c in wording}
    for headers, is_wording in (({c: c for c in columns}, False), (worded, True)):
        blocks = list(_numbered_blocks(headers))
        if is_wording:
            blocks = [replace(block, numbered_by="wording") for block in blocks]
        blocks += _domain_blocks(headers, instrument)
        blocks = [block for block in blocks if not _is_named_for_another(block, instrument)]
        complete = {tuple(b.in_order()): b for b in blocks if set(b.columns) in numberings}
        if complete:
            return list(complete.values())
    return []


def marked_items(
    export: SurveyExport, instrument: Instrument, columns: Sequence[str]
) -> tuple[list[str], bool]:
    """Return the columns that the file says it has reversed, and whether it hints at others.

    A mark such as the R of `BFI_2R` is only a hint: it also stands on items yet to be reversed.
    """
    is_keyed = dict(zip(columns, instrument.signs().min(axis=0) < 0, strict=True))

    def marked(mark: re.Pattern[str]) -> list[str]:
        return [c for c in columns if mark.search(c) or mark.search(export.wording.get(c, ""))]

    recoded = marked(re.compile(r"(?i)\(umgepolt\)"))
    if export.platform == "SoSci Survey":
        recoded += marked(_SOSCI_INVERTED)
    # On a forward item too, "recoded" means something else, such as labels made into numbers.
    if all(is_keyed[column] for column in marked(_RECODED)):
        recoded += marked(_RECODED)
    hinted = [column for column in marked(_REVERSE_KEYED) if column not in recoded]
    return recoded, bool(hinted) and all(is_keyed[column] for column in hinted)


def _published_order(
    block: ItemBlock, columns: Sequence[str], export: SurveyExport, settings: TraitSettings
) -> tuple[list[str], list[Note]]:
    """Choose between the order in which the columns stand and that of their numbers."""
    by_number = block.in_order()
    in_file = [column for column in columns if column in block.columns.values()]
    if in_file == by_number or (block.numbered_by == "domain" and settings.item_order != "file"):
        return by_number, []
    early, late = next(pair for pair in zip(in_file, by_number, strict=True) if pair[0] != pair[1])
    finding = (
        f"{export.table.name}: the items' order and their numbers disagree, as {shown(early)} "
        f"stands before {shown(late)}."
    )
    is_range = any(_is_range(name, export.table) for name in settings.items)
    if is_range:
        is_doubtful = in_file == sorted(in_file)  # Q1, Q10, Q2: a program has sorted the names.
    else:
        is_moved = block.numbered_by == "name" and in_file != by_number[::-1]
        is_doubtful = export.numbers_items and is_moved
    if is_doubtful and not settings.item_order:
        raise UnsettledError(
            f"{finding} A survey keeps an item's number when the item is moved. If the columns "
            f"stand in the published order, {advice('item_order', 'file')}. If their numbers are "
            f"the published ones, {advice('item_order', 'numbers')}.",
            "item_order",
        )
    if (settings.item_order or ("file" if is_range else "numbers")) == "file":
        template = "{finding} They were read in the file's order."
        return in_file, [private_note("items_in_file_order", template, finding=finding)]
    template = '{finding} They were read by number; item_order = "file" keeps their order.'
    return by_number, [private_note("items_by_number", template, finding=finding)]


def _is_range(name: str, table: Table) -> bool:
    return name.count(":") == 1 and name not in table.frame and "*" not in name


def _named_columns(table: Table, named: Sequence[str]) -> list[str]:
    columns, patterns = table.frame.columns, []
    for name in named:
        if _is_range(name, table):
            first, last = (columns.index(table.require(end)) for end in name.split(":"))
            if first > last:
                raise InputError(
                    f"{table.name}: {shown(columns[last])} stands before {shown(columns[first])}. "
                    "Write the range from the first item column in the file to the last."
                )
            patterns += columns[first : last + 1]
        else:
            patterns.append(name)
    return select(patterns, columns, "item", table.name)


def _numbered_blocks(headers: Mapping[str, str]) -> Iterator[ItemBlock]:
    by_stem: dict[str, list[tuple[int, str, str, str]]] = {}
    for column, header in headers.items():
        is_nameless = is_unnamed(column) or header_cell(column) != column
        for digits in () if is_nameless and header == column else _NUMBER.finditer(header[:300]):
            start, ending = header[: digits.start()], fold(header[digits.end() :])
            by_stem.setdefault(fold(start), []).append((int(digits[0]), start, ending, column))
    for stem, entries in by_stem.items():
        if len({number for number, *_ in entries}) == len(entries):
            yield ItemBlock(stem, {number: column for number, *_, column in entries})
            continue
        # A number comes twice, as in BFI_1_pre and BFI_1_post: the ending tells the blocks apart.
        by_ending: dict[str, dict[int, str]] = {}
        # Of PHQ_9 and a total called PHQ9, the one that is spelled like the others is the item.
        starts = Counter(start for _, start, *_ in entries)
        for number, _, ending, column in sorted(entries, key=lambda entry: starts[entry[1]]):
            by_ending.setdefault(ending, {})[number] = column
        yield from (ItemBlock(stem, columns) for columns in by_ending.values())


def _domain_blocks(headers: Mapping[str, str], instrument: Instrument) -> Iterator[ItemBlock]:
    """Read names such as E1, numbered within each domain or through the whole instrument."""
    items_of = {
        _DOMAIN_OF.get(domain.lower(), domain): sorted(map(int, instrument.scales[domain]))
        for domain in instrument.domains
    }
    within = {(d, k): item for d, items in items_of.items() for k, item in enumerate(items, 1)}
    throughout = {(domain, item): item for domain, items in items_of.items() for item in items}
    by_stem: dict[str, dict[tuple[str, int], str]] = {}
    for column, header in headers.items():
        if parts := _BY_DOMAIN.fullmatch(header):
            place = (_DOMAIN_OF.get(parts[2].lower(), ""), int(parts[3]))
            places = by_stem.setdefault(fold(parts[1]), {})
            # Of E2 and its recoded twin E2R, the plain one holds the answer.
            places[place] = min(places.get(place, column), column, key=len)
    for stem, places in by_stem.items():
        for numbering in (within, throughout):
            if places.keys() == numbering.keys():
                columns = {numbering[place]: column for place, column in places.items()}
                yield ItemBlock(stem, columns, "domain")


def _is_named_for(block: ItemBlock, instrument: Instrument) -> bool:
    """Tell whether the columns' names hold that of the instrument's family, such as PHQ."""
    family = re.search("bfi|tipi|ipip|phq|gad", instrument.title.lower())
    return family is not None and family[0] in block.stem


def _is_named_for_another(block: ItemBlock, instrument: Instrument) -> bool:
    """With its unscored question, a GAD-7 is as long as a PHQ-8, and that as long as a PHQ-9."""
    if not instrument.summed:
        return False
    if _is_named_for(block, instrument):
        return "phq8" in block.stem and len(instrument.items) > 8
    return any(_is_named_for(block, other) for other in built_in().values())


def _why_not_found(columns: Sequence[str], instrument: Instrument, count: int) -> str:
    wanted = f"the {instrument.title} has {count} items"
    blocks = _numbered_blocks({column: column for column in columns})
    best = max(blocks, key=lambda block: len(block.columns), default=None)
    if best is None or len(best.columns) < 3:
        return f"{wanted}, but no columns are numbered 1 to {count}. {_HOW_TO_NAME}"
    ordered = best.in_order()
    span = f"{shown(ordered[0])} to {shown(ordered[-1])}"
    absent = [number for number in range(1, count + 1) if number not in best.columns]
    lacking = f", with no item {listing(absent, last='or')}" if absent else ""
    return (
        f"{wanted}, but the columns {span} are {len(ordered)}{lacking}. Check the instrument and "
        f"that every item was exported. {_HOW_TO_NAME}"
    )
