"""The shipped measures and derived tables, and the user's own measures."""

import inspect
from collections.abc import Collection, Iterable, Mapping, Sequence

from phonetrait.core.errors import InputError, suggestion_or_all
from phonetrait.core.stream_declaration import Streams
from phonetrait.core.user_code import declared_in, run_module
from phonetrait.features.batch import CONTEXT, evidence_of
from phonetrait.features.behaviours import (
    activity,
    apps,
    communication,
    keyboard,
    mobility,
    music,
    phone,
    proximity,
    rest_activity,
    rhythm,
    routine,
    sleep,
    surroundings,
)
from phonetrait.features.declaration import Derived, Measure
from phonetrait.features.episodes import app_use, places, sessions, tracks, waking
from phonetrait.features.summaries import Level

_BEHAVIOURS = (
    *(communication, proximity, apps, music, mobility, routine, phone, rhythm, rest_activity),
    *(surroundings, keyboard, activity, sleep),
)
MEASURES = tuple(declared_in(Measure, *_BEHAVIOURS))
TABLES: Mapping[str, Derived] = {
    table.name: table
    for table in declared_in(Derived, sessions, app_use, waking, tracks, places, *_BEHAVIOURS)
}


def is_shipped(measure: Measure) -> bool:
    """Tell a built-in measure from a user's."""
    return any(measure is ours for ours in MEASURES)


def run_modules(modules: Sequence[tuple[str, bytes]]) -> list[Measure]:
    """Run the text of users' modules and return their measures."""
    measures = []
    for name, source in modules:
        module = run_module(name, source)
        found = [m for m in declared_in(Measure, module) if not is_shipped(m)]
        if not found:
            raise InputError(f"{name} declares no measure. Put @measure(...) above a function.")
        measures.extend(found)
    return measures


def tables_of(measure: Measure) -> tuple[str, ...]:
    """Return the streams and derived tables that a measure reads."""
    return tuple(name for name in measure.inputs if name not in CONTEXT)


def behind(names: Iterable[str]) -> list[str]:
    """List tables together with all that they are built from."""
    found = []
    for name in names:
        found.append(name)
        if table := TABLES.get(name):
            found += behind(inspect.signature(table.function).parameters)
    return found


def streams_of(measure: Measure) -> list[str]:
    """Return the streams behind a measure."""
    each = (TABLES[name].streams if name in TABLES else [name] for name in tables_of(measure))
    return list(dict.fromkeys(stream for streams in each for stream in streams))


def sources_of(measure: Measure) -> list[str]:
    """Name the streams whose events a measure counts, or else `people`.

    A table that any of several streams observes pools the events of all that it reads. To other
    tables a further stream only says when something ended.
    """

    def sources(name: str) -> set[str]:
        if (table := TABLES.get(name)) is None:
            return {name} - set(CONTEXT)
        pooled = inspect.signature(table.function).parameters if table.observed == "any" else ()
        return set(table.streams).union(*map(sources, pooled))

    return sorted(set().union(*map(sources, measure.inputs))) or ["people"]


def is_available(measure: Measure, streams: Collection[str]) -> bool:
    """Tell whether these streams can give the measure any value."""

    def has(name: str) -> bool:
        if name not in TABLES:
            return name in streams
        enough = any if TABLES[name].observed == "any" else all
        return enough(stream in streams for stream in TABLES[name].streams)

    return all(map(has, tables_of(measure)))


def class_of(measure: Measure, declared: Streams) -> str:
    """Return the behaviour class that a measure names, or else the one that its streams have."""
    classes = {declared[stream].behaviour for stream in streams_of(measure)}
    if measure.behaviour is None and len(classes) != 1:
        raise InputError(
            f"Measure {measure.name}: no one behaviour class follows from its streams. Name one,"
            ' as in @measure("phone").'
        )
    return measure.behaviour or classes.pop()


def checked(measures: Sequence[Measure], declared: Streams) -> Sequence[Measure]:
    """Refuse measures that share a name or ask for what does not exist."""
    known, names = [*declared, *TABLES, *CONTEXT], set()
    for measure in measures:
        if not isinstance(measure, Measure):
            raise InputError(f"{measure!r} is not a measure. Put @measure(...) above it.")
        place = f"Measure {measure.name}"
        if measure.name in names:
            raise InputError(f"{place}: another measure has this name. Rename yours.")
        names.add(measure.name)
        for name in measure.inputs:
            if name not in known:
                hint = suggestion_or_all(name, known)
                raise InputError(f'{place}: "{name}" is no stream or derived table.{hint}')
        for what in measure.needs:
            if all(evidence_of(declared[name], what) is None for name in streams_of(measure)):
                raise InputError(f'{place}: needs "{what}", which none of its streams has.')
        levels = {summary.level for grid in measure.grids for summary in grid.summaries}
        if levels & {Level.KEYS, Level.KEYS_A_DAY} and not measure.key:
            raise InputError(f'{place}: say what to count distinct values of, as in key="contact".')
    return measures
