"""Who a contact is: one phone number under its several spellings, or the person themselves."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from phonetrait.core.stream_declaration import HASH, Procedure, Streams
from phonetrait.ingest.people.roster import Person
from phonetrait.ingest.staged_rows import Lane, StagedRows
from phonetrait.ingest.translate.columns import Codebook, without_decimals

_INTERNATIONAL = r"^(?:\(?(?:\+|00)\d[\d ()/.-]{6,24}|[1-9]\d{10,14})$"
"""The second form has lost its plus sign, as in a spreadsheet."""

_SERIAL = r"^(?:\d{1,6}|\w)$"
_SAME_EVENT = 30_000
_CONTACT = pl.col("contact")


@dataclass
class PhoneBook:
    """The numbers that are written with their country code. Only their hashes are ever stored."""

    serials: set[int] = field(default_factory=set)
    """The hashes of a few of the contacts that are short numbers or letters."""

    _seen: set[str] = field(default_factory=set, repr=False)
    _others: list[pl.DataFrame] = field(default_factory=list)

    def add(self, contacts: pl.Series, codebook: Codebook) -> None:
        """Take contacts as they are written."""
        contacts = without_decimals(contacts)
        self._seen.update(contacts.filter(contacts.str.contains(_INTERNATIONAL)))
        serials = contacts.filter(contacts.str.contains(_SERIAL)).head(2)
        self.serials.update(codebook.hashes(serials))

    def absorb(self, table: pl.DataFrame, serials: set[int]) -> None:
        """Take the `table` and `serials` of another book with the same hash key."""
        self._others.append(table)
        self.serials |= serials

    def table(self, codebook: Codebook) -> pl.DataFrame:
        """Return `contact` as written, the `number` that it is, and each `spelling` of that."""
        schema = dict.fromkeys(("contact", "number", "spelling"), pl.String)
        rows = pl.DataFrame(list(_spellings(self._seen)), schema, orient="row")
        own = pl.DataFrame(codebook.hashes(texts).alias(texts.name) for texts in rows)
        return pl.concat([own, *self._others]).unique()


def _spellings(written: Iterable[str]) -> Iterator[tuple[str, str, str]]:
    for text in written:
        import phonenumbers  # Most logs hold only hashes, and never need it.

        try:
            number = phonenumbers.parse("+" + text.lstrip("(+0"))
        except phonenumbers.NumberParseException:
            continue
        national = phonenumbers.national_significant_number(number)
        region = phonenumbers.region_code_for_country_code(number.country_code or 0)
        trunk = phonenumbers.ndd_prefix_for_region(region, True) or ""
        whole = f"{number.country_code}{national}"
        for spelling in {text, whole, f"00{whole}", f"011{whole}", national, trunk + national}:
            yield text, whole, spelling


def unify_numbers(lanes: dict[Lane, pl.DataFrame], book: pl.DataFrame) -> None:
    """Give all spellings of a number one hash, where the person's own logs show its country."""
    named = [lane for lane, rows in lanes.items() if "contact" in rows.columns]
    if book.is_empty() or not named:
        return
    known = pl.concat(lanes[lane].select("person", "contact") for lane in named).unique()
    meanings = (
        known.join(book, "contact")
        .select("person", "number", contact="spelling")
        .unique()
        .unique(["person", "contact"], keep="none")
    )
    for lane in named:
        rows = lanes[lane].join(meanings, ["person", "contact"], "left", maintain_order="left")
        lanes[lane] = rows.with_columns(contact=pl.coalesce("number", "contact")).drop("number")


def mark_own_ids(
    streams: Streams,
    people: Sequence[Person],
    book: PhoneBook,
    codebook: Codebook,
    staged: StagedRows,
) -> None:
    """Set everyone's `as_contact`.

    Contact 1 of person 1 is just the first in a list, unless contacts are participants.
    """
    ids = pl.Series([one.id.removeprefix(one.prefix) for one in people], dtype=pl.String)
    own, serial = codebook.hashes(ids), ids.str.contains(_SERIAL) & (len(book.serials) > 1)
    two_way = [name for name, one in streams.items() if Procedure.TO_ONESELF in one.rules]
    trusted = serial.any() and _contacts_are_participants(own, staged.scans(two_way))
    for one, hashed, is_serial in zip(people, own, serial, strict=True):
        one.as_contact = hashed if trusted or not is_serial else None


def _contacts_are_participants(own: pl.Series, staged: Sequence[pl.LazyFrame]) -> bool:
    """They are if most of what goes out to a participant's ID arrives in that person's log."""
    scans = [
        rows.select("person", "time", "direction", "contact").filter(_CONTACT.is_in(own.implode()))
        for rows in staged
        if "contact" in rows.collect_schema()
    ]
    is_sent = pl.col("direction") == "outgoing"
    frames = [rows.with_columns(direction=is_sent).collect() for rows in scans]
    if not frames:
        return False
    rows = pl.concat(frames)
    rows = rows.with_columns(me=own.gather(rows["person"])).filter(pl.col("me") != _CONTACT)
    sent, received = (rows.filter(direction=way).sort("time") for way in (True, False))
    arrived = sent.join_asof(
        received.select("time", me="contact", contact="me", arrived=True),
        on="time",
        by=["me", "contact"],
        strategy="nearest",
        tolerance=_SAME_EVENT,
        check_sortedness=False,
    )["arrived"]
    return 2 * arrived.count() > len(arrived)


def to_oneself(rows: pl.DataFrame, people: Sequence[Person]) -> pl.Series:
    """Mark the calls or texts whose contact is the person."""
    own = pl.Series([one.as_contact for one in people], dtype=HASH)
    return rows["contact"] == own.gather(rows["person"])
