"""Calls and texts: how much, with whom, how regularly, and how promptly answered."""

import polars as pl

from phonetrait.core.units import DAY, MINUTE, SECOND
from phonetrait.features.batch import Batch
from phonetrait.features.days import integers
from phonetrait.features.declaration import COMMUNICATION, Grid, Split, derived, measure
from phonetrait.features.episodes.spells import gaps
from phonetrait.features.overlap import jaccard
from phonetrait.features.settings import FeatureSettings
from phonetrait.features.summaries import (
    AUTOCORRELATION,
    AUTOREGRESSION,
    DAILY,
    DAILY_MEAN,
    DAILY_QN,
    DAILY_SD,
    DISTINCT,
    IRREGULARITY,
    JACCARD,
    MEAN,
    MEDIAN,
    ORDINARY,
    PER_EVENT,
    QN,
    RATE,
    SD,
    SHARE,
    TOTAL,
    VALUE,
    VARIETY,
)
from phonetrait.features.windows import (
    ALL_PARTS,
    LOCAL,
    TIME,
    WEEK_PARTS,
    WEEKEND,
    falls_on,
    in_units,
)

IN_OUT = Split("direction", {"incoming": "incoming", "outgoing": "outgoing"})
COUNTS = (TOTAL, *DAILY, SHARE, IRREGULARITY)
CONTACTS = (*VARIETY, PER_EVENT)
GAPS = (MEAN, SD, MEDIAN)
OUTGOING = pl.col("direction") == "outgoing"


@derived("calls", "texts")
def interactions(calls: pl.DataFrame, texts: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Calls and texts together, while both are observed. A missed call is incoming."""
    direction = pl.when(OUTGOING).then(pl.lit("outgoing")).otherwise(pl.lit("incoming"))
    both = pl.concat(
        rows.select(
            "person", "time", "local", "contact", direction=direction, is_call=pl.lit(rows is calls)
        )
        for rows in (calls, texts)
    ).sort("person", "time")
    return both.filter(batch.spans("calls", "texts").holds(both))


def _gaps_by_direction(events: pl.DataFrame) -> pl.DataFrame:
    """Return gaps between all events, with no direction, and gaps within each direction."""
    within = [gaps(rows) for rows in events.partition_by("direction")]
    no_direction = pl.lit(None, events["direction"].dtype)
    return pl.concat([gaps(events).with_columns(direction=no_direction), *within])


def _with_replies(events: pl.DataFrame) -> pl.DataFrame:
    """Add `delay`, the ms until the next outgoing event to the same contact, if any.

    `is_last` marks the latest event before that reply.
    """
    ordered = events.drop_nulls("contact").sort("person", "contact", "time", OUTGOING)
    replies = ordered.select(
        person=pl.when(OUTGOING).then("person"),
        contact=pl.when(OUTGOING).then("contact"),
        time=pl.when(OUTGOING).then(TIME),
    ).fill_null(strategy="backward")
    same = (pl.col("person") == replies["person"]) & (pl.col("contact") == replies["contact"])
    return ordered.with_columns(
        delay=pl.when(same).then(replies["time"] - TIME), is_last=OUTGOING.shift(-1)
    ).filter(~OUTGOING)


def _matched(events: pl.DataFrame) -> pl.DataFrame:
    """Leave out the people whose contacts have one hash coming in and another going out."""
    sent, received = pl.col("sent"), pl.col("received")
    by_contact = events.drop_nulls("contact").group_by("person", "contact")
    mismatched = (
        by_contact.agg(sent=OUTGOING.sum(), received=(~OUTGOING).sum())
        .group_by("person")
        .agg(sent.sum(), received.sum(), matched=(sent * (received > 0)).sum())
        .filter(sent >= 10, received >= 10, 20 * pl.col("matched") < sent)
    )
    return events.join(mismatched, "person", "anti", maintain_order="left")


@derived("texts", observed="people")
def matched_texts(texts: pl.DataFrame) -> pl.DataFrame:
    """Texts of the people whose senders and recipients can be matched.

    Some loggers hash a number with its country code when it comes in and without when it goes out.
    That is taken to be so if there are ten texts each way, and under 5% of those sent go to a
    contact who ever wrote.
    """
    return _matched(texts)


@derived("calls", observed="people")
def matched_calls(calls: pl.DataFrame) -> pl.DataFrame:
    """Calls of the people whose callers and callees can be matched, by the same rule."""
    return _matched(calls)


@derived("calls", "texts", observed="people")
def matched_interactions(interactions: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Calls and texts together, of the people whose contacts can be matched in both."""
    return batch.days("matched_calls", "matched_texts").keep(interactions)


def _among(rows: pl.DataFrame) -> pl.Expr:
    return pl.col("person").is_in(rows["person"].unique().implode())


def _contacts_by_direction(events: pl.DataFrame, matched: pl.DataFrame) -> pl.DataFrame:
    """Return the events, and again with no direction: unknown there if contacts count twice."""
    no_direction = pl.lit(None, events["direction"].dtype)
    together = events.with_columns(direction=no_direction, value=pl.when(_among(matched)).then(1.0))
    return pl.concat([together, events.with_columns(value=1.0)])


@derived("texts", observed="people")
def received_texts(matched_texts: pl.DataFrame) -> pl.DataFrame:
    """Incoming texts: the ms of `delay` until a reply, and whether each `is_last` before it."""
    return _with_replies(matched_texts)


@derived("calls")
def missed_calls(calls: pl.DataFrame) -> pl.DataFrame:
    """Missed calls: the ms of `delay` until a call back, and whether each `is_last` before it."""
    return _with_replies(calls.filter(pl.col("direction") != "incoming"))


def _in_time(settings: FeatureSettings) -> pl.Expr:
    return (pl.col("delay") <= settings.response_minutes * MINUTE).fill_null(False)


@measure(COMMUNICATION, by="direction", windows=ALL_PARTS, summaries=(*COUNTS, AUTOCORRELATION))
def call_count(calls: pl.DataFrame) -> pl.DataFrame:
    """Calls.

    Without a direction, missed ones count too.
    """
    return calls


@measure(
    COMMUNICATION,
    unit="s",
    by=IN_OUT,
    windows=ALL_PARTS,
    summaries=(TOTAL, *ORDINARY, DAILY_MEAN, DAILY_SD),
    needs="duration",
    in_periods="across",
)
def call_duration(calls: pl.DataFrame) -> pl.DataFrame:
    """Talk time of calls longer than 0 s."""
    talked = (pl.col("duration") > 0).fill_null(True) & (pl.col("direction") != "missed")
    return calls.filter(talked).with_columns(value="duration")


@measure(
    COMMUNICATION,
    windows=ALL_PARTS,
    summaries=(*DAILY, IRREGULARITY, AUTOCORRELATION),
    recorded="incoming",
)
def ring_count(calls: pl.DataFrame) -> pl.DataFrame:
    """Times the phone rang: incoming and missed calls."""
    return calls.filter(~OUTGOING)


@measure(COMMUNICATION, unit="s", summaries=(MEAN, MEDIAN, QN, DAILY_QN), needs="ringing")
def ring_duration(calls: pl.DataFrame) -> pl.DataFrame:
    """Time the phone rang before a call was answered or missed."""
    return calls.filter(~OUTGOING).with_columns(value="ringing")


@measure(COMMUNICATION, key="contact", summaries=VARIETY, needs="contact", recorded="incoming")
def ring_contacts(calls: pl.DataFrame) -> pl.DataFrame:
    """Contacts who called, answered or not."""
    return calls.filter(~OUTGOING)


@measure(
    COMMUNICATION,
    key="contact",
    by="direction",
    windows=ALL_PARTS,
    summaries=CONTACTS,
    needs="contact",
    apart=True,
)
def call_contacts(calls: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Contacts in calls."""
    return _contacts_by_direction(calls, batch.get("matched_calls"))


@measure(COMMUNICATION, unit="s", by="direction", apart=True, summaries=GAPS)
def call_gap(calls: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Time between the starts of successive calls."""
    return _gaps_by_direction(batch.unbroken(calls, "calls"))


@measure(COMMUNICATION, summaries=(RATE, DAILY_MEAN), needs="contact", recorded="missed")
def call_response(
    missed_calls: pl.DataFrame, matched_calls: pl.DataFrame, settings: FeatureSettings
) -> pl.DataFrame:
    """Missed calls that were returned in time.

    In time is within `response_minutes`, by a call to the same contact.
    """
    return missed_calls.filter(_among(matched_calls)).with_columns(value=_in_time(settings))


@measure(COMMUNICATION, unit="s", summaries=(MEAN, MEDIAN), needs="contact")
def callback_time(missed_calls: pl.DataFrame) -> pl.DataFrame:
    """Time from a missed call to calling back.

    Over calls returned within 24 hours; each call back counts once, from the latest missed call.
    """
    returned = missed_calls.filter("is_last", pl.col("delay") <= DAY)
    return returned.with_columns(value=in_units(pl.col("delay"), SECOND))


@measure(COMMUNICATION, by="direction", windows=ALL_PARTS, summaries=(*COUNTS, AUTOCORRELATION))
def text_count(texts: pl.DataFrame) -> pl.DataFrame:
    """Texts."""
    return texts


@measure(
    COMMUNICATION,
    unit="characters",
    by="direction",
    summaries=(*ORDINARY, DAILY_MEAN, DAILY_SD),
    needs="length",
)
def text_length(texts: pl.DataFrame) -> pl.DataFrame:
    """Length of texts."""
    return texts.with_columns(value="length")


@measure(
    COMMUNICATION,
    key="contact",
    by="direction",
    windows=ALL_PARTS,
    summaries=CONTACTS,
    needs="contact",
    apart=True,
)
def text_contacts(texts: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Contacts in texts."""
    return _contacts_by_direction(texts, batch.get("matched_texts"))


@measure(COMMUNICATION, unit="s", by="direction", apart=True, summaries=GAPS)
def text_gap(texts: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Time between successive texts."""
    return _gaps_by_direction(batch.unbroken(texts, "texts"))


@measure(
    COMMUNICATION,
    summaries=(RATE, DAILY_MEAN),
    windows=ALL_PARTS,
    needs="contact",
    recorded="incoming",
)
def text_response(received_texts: pl.DataFrame, settings: FeatureSettings) -> pl.DataFrame:
    """Incoming texts that were answered in time.

    In time is within `response_minutes`, by a text to the same contact.
    """
    return received_texts.with_columns(value=_in_time(settings))


@measure(COMMUNICATION, unit="s", summaries=GAPS, needs="contact")
def text_latency(received_texts: pl.DataFrame, settings: FeatureSettings) -> pl.DataFrame:
    """Time taken to answer a text.

    Over replies within `response_minutes`; each counts once, from the latest incoming text.
    """
    answered = received_texts.filter("is_last", _in_time(settings))
    return answered.with_columns(value=in_units(pl.col("delay"), SECOND))


@measure(COMMUNICATION, by=IN_OUT, windows=ALL_PARTS, summaries=(*COUNTS, AUTOREGRESSION))
def interaction_count(interactions: pl.DataFrame) -> pl.DataFrame:
    """Calls and texts together."""
    return interactions


@measure(
    COMMUNICATION,
    key="contact",
    windows=WEEK_PARTS,
    summaries=CONTACTS,
    also=[Grid(CONTACTS, by=IN_OUT)],
    needs="contact",
)
def interaction_contacts(matched_interactions: pl.DataFrame) -> pl.DataFrame:
    """Contacts in calls and texts together."""
    return matched_interactions


@measure(COMMUNICATION, unit="s", by=IN_OUT, apart=True, summaries=GAPS)
def interaction_gap(interactions: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Time between successive calls or texts."""
    return _gaps_by_direction(batch.unbroken(interactions, "interactions"))


@measure(COMMUNICATION, key="contact", summaries=(DISTINCT,), needs="contact", in_periods="never")
def early_contacts(matched_interactions: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Contacts in calls and texts in the first three months.

    These are the 90 days from the person's first observed day, or as many as were logged.
    """
    days = batch.days("interactions")
    first_day = days.day[days.starts[integers(matched_interactions["person"])]]
    return matched_interactions.filter(pl.Series(first_day + 90) > LOCAL // DAY)


@measure(COMMUNICATION, unit="share", summaries=(JACCARD,), needs="contact")
def call_in_out_similarity(matched_calls: pl.DataFrame) -> pl.DataFrame:
    """Similarity of the contacts who called and those who were called."""
    return jaccard(matched_calls, "contact", OUTGOING)


@measure(COMMUNICATION, unit="share", summaries=(JACCARD,), needs="contact")
def text_in_out_similarity(matched_texts: pl.DataFrame) -> pl.DataFrame:
    """Similarity of the contacts who texted and those who were texted."""
    return jaccard(matched_texts, "contact", OUTGOING)


@measure(COMMUNICATION, unit="share", summaries=(JACCARD,), needs="contact")
def call_text_similarity(matched_interactions: pl.DataFrame) -> pl.DataFrame:
    """Similarity of the contacts in calls and in texts."""
    return jaccard(matched_interactions, "contact", pl.col("is_call"))


@measure(COMMUNICATION, unit="share", summaries=(JACCARD,), needs="contact", clock=True)
def call_week_similarity(matched_calls: pl.DataFrame) -> pl.DataFrame:
    """Similarity of the contacts in calls on weekdays and at weekends."""
    return jaccard(matched_calls, "contact", falls_on(WEEKEND))


@measure(COMMUNICATION, by="event", overall=False, summaries=(DAILY_MEAN,), needs="event")
def address_book_changes(contacts: pl.DataFrame) -> pl.DataFrame:
    """Changes to the address book."""
    return contacts


@measure(COMMUNICATION, summaries=(MEDIAN,), needs="total")
def address_book_size(contacts: pl.DataFrame) -> pl.DataFrame:
    """Entries in the address book."""
    return contacts.with_columns(value="total")


@measure(COMMUNICATION, summaries=(VALUE,), in_periods="never")
def friends(people: pl.DataFrame) -> pl.DataFrame:
    """Friends on a social network, as the people table gives them."""
    return people.select("person", value=people.get_column("friends", default=None))
