"""Finding an instrument's items among a file's columns."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from phonetrait.core.errors import InputError, listing
from phonetrait.core.names import select
from phonetrait.core.tables.table import Table, fold, is_unnamed, shown
from phonetrait.traits.instruments import Instrument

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
_HOW_TO_NAME = (
    'Name them with --items or items = "...": a pattern such as "BFI_*", or "FIRST:LAST".'
)


@dataclass(frozen=True)
class Block:
    """Columns that differ only by a number, or by a number and the item's wording."""

    stem: str
    columns: Mapping[int, str]

    def in_order(self) -> list[str]:
        """Return the columns by their number."""
        return [self.columns[number] for number in sorted(self.columns)]


def find_items(
    table: Table, instrument: Instrument, named: Sequence[str], wording: Mapping[str, str]
) -> dict[str, str]:
    """Map each item to its column.

    Args:
        table: The answers.
        instrument: Its items are numbers or, from a key file, column names.
        named: The user's patterns, `FIRST:LAST` ranges or names, if any.
        wording: A second header row, used if the column names do not number the items.
    """
    if not all(map(str.isdecimal, instrument.items)):
        return {item: table.require(item) for item in instrument.items}
    count = max(map(int, instrument.items))
    columns = _named_columns(table, named) if named else table.frame.columns
    found = [] if len(named) == count else complete_blocks(columns, wording, instrument)
    if len(found) > 1:
        found = [block for block in found if _is_named_for(block, instrument)] or found
    if len(found) > 1:
        spans = (f"{shown(b.columns[1])} to {shown(b.columns[count])}" for b in found)
        raise InputError(
            f"{table.name}: the {instrument.title} items could be {listing(spans, last='or')}. "
            + _HOW_TO_NAME
        )
    if not found and not (named and len(columns) == count):
        raise InputError(f"{table.name}: {_why_not_found(columns, instrument, count)}")
    if not found and len(named) < count:
        runs = [b for b in _numbered_blocks({c: c for c in columns}) if len(b.columns) == count]
        found = runs[:1]
    ordered = found[0].in_order() if found else columns
    return {item: ordered[int(item) - 1] for item in instrument.items}


def complete_blocks(
    columns: Sequence[str], wording: Mapping[str, str], instrument: Instrument
) -> list[Block]:
    """Return every set of columns that is numbered exactly as the instrument's items are."""
    numbers = set(range(1, max(map(int, instrument.items)) + 1))
    for headers in ({c: c for c in columns}, {c: wording[c] for c in columns if c in wording}):
        blocks = [*_numbered_blocks(headers), *_domain_blocks(headers, instrument)]
        complete = {tuple(b.in_order()): b for b in blocks if b.columns.keys() == numbers}
        if complete:
            return list(complete.values())
    return []


def _named_columns(table: Table, named: Sequence[str]) -> list[str]:
    columns, patterns = table.frame.columns, []
    for name in named:
        if name.count(":") == 1 and name not in columns and "*" not in name:
            first, last = (columns.index(table.require(end)) for end in name.split(":"))
            patterns += columns[first : last + 1]
        else:
            patterns.append(name)
    return select(patterns, columns, "item", table.name)


def _numbered_blocks(headers: Mapping[str, str]) -> Iterator[Block]:
    by_stem: dict[str, list[tuple[int, str, str]]] = {}
    for column, header in headers.items():
        for digits in () if is_unnamed(column) else _NUMBER.finditer(header[:300]):
            entry = (int(digits[0]), fold(header[digits.end() :]), column)
            by_stem.setdefault(fold(header[: digits.start()]), []).append(entry)
    for stem, entries in by_stem.items():
        if len({number for number, _, _ in entries}) == len(entries):
            yield Block(stem, {number: column for number, _, column in entries})
            continue
        # A number comes twice, as in BFI_1_pre and BFI_1_post: the ending tells the blocks apart.
        by_ending: dict[str, dict[int, str]] = {}
        for number, ending, column in entries:
            by_ending.setdefault(ending, {})[number] = column
        yield from (Block(stem, columns) for columns in by_ending.values())


def _domain_blocks(headers: Mapping[str, str], instrument: Instrument) -> Iterator[Block]:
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
                yield Block(stem, {numbering[place]: column for place, column in places.items()})


def _is_named_for(block: Block, instrument: Instrument) -> bool:
    family = re.search("bfi|tipi|ipip", instrument.title.lower())
    return family is not None and family[0] in block.stem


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
