"""The methods text on the data: people, questionnaire, logs and features."""

from collections.abc import Iterable, Iterator

from phonetrait.core.errors import listing
from phonetrait.report import words
from phonetrait.report.findings import Findings
from phonetrait.report.references import FORMATS, INSTRUMENTS
from phonetrait.report.sections.sample import sample_sentences

SCORING_NOTES = (
    *("rows_left_out", "no_answer", "reversed_in_file", "unanswered", "doubtful_items"),
    "summed",
    "questionnaire",  # Any of them, in store format 1.
)
"""The codes of the notes that belong in a manuscript."""

_SAMPLE_NOTES = ("subgroup", "rows_without_values", "given_once", "no_predictors")
_SETS = {"stachl2020": "Stachl et al. (2020)", "monsted2018": "Mønsted et al. (2018)"}


def in_full(items: Iterable[object], last: str = "and") -> str:
    """List every item: a methods text may leave none out."""
    names = (f"{item:g}" if isinstance(item, float) else item for item in items)
    return listing(names, most=10_000, last=last)


def people(findings: Findings) -> Iterator[str]:
    """Say who was analysed."""
    about = findings.about
    if about.get("simulated"):
        yield "All data were simulated."
    if about.get("people") and about.get("features"):
        features = words.counted(about["features"], "behavioural feature")
        yield f"The data were {features} of {words.people(about['people'])}."
        for ran in findings.rows("protocol")[:1]:
            if ran["usable_features"] < ran["features"]:
                usable = words.count(ran["usable_features"])
                yield f"On the whole sample, {usable} features passed the filters described below."
    if findings.settings("columns"):
        yield "Features and scores had been computed beforehand, and were read from a table."
    if rules := list(_inclusion_rules(findings)):
        yield f"To be included, people needed {in_full(rules)}."
    yield from (row["note"] for row in findings.rows("notes") if row["code"] in _SAMPLE_NOTES)
    yield from sample_sentences(findings)


def _inclusion_rules(findings: Findings) -> Iterator[str]:
    rules = findings.settings("inclusion")
    if not rules or not findings.about.get("formats"):
        return
    logged = _logged(findings)

    def applied(stream: str) -> bool:
        return stream in logged or not rules["only_recorded"]

    if rules["min_days"]:
        yield f"at least {words.counted(rules['min_days'], 'observed day')}"
    for stream, least in rules["min_events"].items():
        if least and applied(stream):
            yield f"at least {words.counted(least, 'record')} of {stream}"
    yield from (f"a log of {stream}" for stream in rules["require"] if applied(stream))
    recorded = findings.about.get("friends_recorded")
    if rules["min_friends"] and (recorded or not rules["only_recorded"]):
        yield f"at least {words.counted(rules['min_friends'], 'friend')}"


def questionnaire(findings: Findings) -> Iterator[str]:
    """Say how the traits were scored."""
    if "reliability" not in findings or not (scoring := findings.settings("traits")):
        return
    instrument = findings.about.get("instrument")
    key = f"on the {INSTRUMENTS[instrument]}" if instrument else "by the study's own key"
    summed = findings.rows("notes", code="summed")
    yield (
        f"Traits were scored {key} as item {'sums' if summed else 'means'}, where at least "
        f"{words.whole_percent(scoring['min_answered'])} of a scale's items were answered. "
        "Internal consistency was measured by Cronbach's α."
    )
    if scoring["repeated"] != "stop":
        yield f"Of a person's repeated questionnaires, we used the {scoring['repeated']} finished."
    yield from (row["note"] for row in findings.rows("notes") if row["code"] in SCORING_NOTES)


def logs(findings: Findings) -> Iterator[str]:
    """Say how the logs were cleaned, and what counted as observed."""
    if not findings.settings("features"):
        return
    names = (FORMATS.get(name, f"{name} format") for name in findings.about.get("formats", ()))
    formats = in_full(f"the {name}" for name in names)
    yield f"Features were computed from phone logs{formats and f' in {formats}'}."
    yield (
        "We set aside duplicates, rows without a valid time or value, and rows outside the study "
        "period. A silence of 3 hours or more counted as an outage only if it was implausible for "
        "that person's own log. No event in observed time was a zero, whereas outages and streams "
        "that a phone did not log were missing."
    )


def features(findings: Findings) -> Iterator[str]:
    """Define the features, as far as those of the analysed streams need it."""
    if not (settings := findings.settings("features")):
        return
    streams = _streams(findings)
    if paper := _SETS.get(settings["set"]):
        yield f"We built counterparts of the features of {paper}."
    if any(settings[key] for key in ("include", "exclude", "streams", "exclude_streams")):
        yield "The study's settings narrowed the catalogue of features."
    if streams:
        titles = in_full(sorted(_in_sentence(words.stream(name)) for name in streams))
        yield f"The features drew on these logs: {titles}."
    yield (
        "Each summarised one measure of a person, overall or within a window on their local "
        f"clock; night ran from {settings['night_start'][:5]} to {settings['night_end'][:5]}. "
        "Means per day used every observed hour, and other summaries over days used the days that "
        "were at least 90% observed."
    )
    if "screen" in streams:
        yield (
            "A screen session ran from switching on or unlocking to switching off or locking, and "
            f"was set aside if it lasted over {settings['max_screen_hours']:g} hr."
        )
    if "apps" in streams:
        catalogue = "the study's own" if findings.about.get("own_catalogue") else "a model-labelled"
        yield (
            "Where no duration was logged, an app was in use until the next one started, while the "
            f"screen was on, for at most {settings['max_app_minutes']:g} min at a stretch. Apps "
            f"were categorised by {catalogue} catalogue."
        )
    if streams & {"calls", "texts"}:
        yield (
            "A text or missed call counted as answered if a reply came within "
            f"{settings['response_minutes']:g} min."
        )
    if "bluetooth" in streams:
        least = words.amount(settings["min_rssi"])
        yield f"A Bluetooth signal counted as near if it was {least} dBm or more, or unknown."


def locations(findings: Findings) -> Iterator[str]:
    """Say how fixes became tracks, places and a home."""
    settings, reading = findings.settings("features"), findings.settings("logs")
    if not settings or not reading or "locations" not in _streams(findings):
        return
    radius = f"{settings['place_metres']:,g} m"
    yield (
        "GPS fixes were set aside if their stated accuracy was worse than "
        f"{reading['max_accuracy']:,g} m, or if they were spikes: leaps of over 1 km and back, at "
        "over 100 m/s both ways or 400 m/s one way. To remove jitter, successive fixes within "
        f"{radius} (or twice their accuracy) of their running mean were moved to it, and distance "
        "was summed between these waypoints. For the other measures of mobility, the track was "
        f"thinned to fixes at least {settings['thinning_seconds']:,g} s apart. Each counted until "
        "the next, for at most 1 hr, and was stationary if the mean speed to the next was at most "
        f"{settings['stationary_speed']:g} m/s. Places were clusters of stationary fixes, found by "
        f"DBSCAN (Ester et al., 1996) with a radius of {radius} and a minimum of "
        f"{words.counted(settings['place_fixes'], 'fix', 'fixes')}. Home was the place that was "
        "the main one on most nights from Sunday to Thursday."
    )


def _logged(findings: Findings) -> set[str]:
    return {row["stream"] for row in findings.rows("coverage_summary") if row["people"]}


def _streams(findings: Findings) -> set[str]:
    """Name the logged streams on which features rest. Store format 1 does not say which do."""
    logged = _logged(findings)
    entries = findings.get("common_features")
    if "stream" not in entries:
        return logged
    return logged & set(entries["stream"].unique().str.split("+").explode())


def _in_sentence(title: str) -> str:
    return title if title.startswith(("Bluetooth", "Wi-Fi")) else title.lower()
