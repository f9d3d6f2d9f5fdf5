"""Write a simulated study: raw logs, questionnaire answers and the true traits."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import polars as pl

from phonetrait.core.errors import InputError
from phonetrait.core.streams import STREAMS
from phonetrait.core.work import SERIAL, Runner, Tables, gather
from phonetrait.synthetic.apps import app_market
from phonetrait.synthetic.aware import TABLES as AWARE_TABLES
from phonetrait.synthetic.aware import aware_tables
from phonetrait.synthetic.logs import World, person_logs
from phonetrait.synthetic.music import song_library
from phonetrait.synthetic.people import Person, answer_questionnaire, draw_person

FORMATS = ("plain", "aware")
MOST_PEOPLE = 100_000
MOST_DAYS = 1_100
MOST_INTENSITY = 10
PERSON_DAYS_PER_BATCH = 500
MIXED_IOS_SHARE = 0.4

NOTICE = "SIMULATED.txt"
"""Says what the files are, and marks a folder whose files may be replaced."""


@dataclass(frozen=True)
class _Recipe:
    world: World
    format: str
    seed: int
    ios_share: float
    phone_effect: float


def simulate(
    folder: Path | str,
    *,
    people: int,
    days: int,
    format: str = "plain",
    seed: int = 0,
    intensity: float = 1.0,
    apps: pl.DataFrame | None = None,
    phone_effect: float = 0.0,
    ios_share: float | None = None,
    runner: Runner = SERIAL,
) -> None:
    """Write `logs/`, `questionnaire.csv` and `truth.csv` into a folder.

    Args:
        folder: Where to write. Only an earlier simulated study is ever replaced.
        people: How many people. A person's data do not depend on this number.
        days: Days of logging for each person.
        format: `plain` or `aware`.
        seed: The same seed gives the same files.
        intensity: Scales how often the screen is used and the sensors sample.
        apps: A catalogue (`package, category`) from which app names are taken.
        phone_effect: How many SDs higher iPhone owners score on agreeableness, which then
            shows in the logs through the phone type alone.
        ios_share: The share of iPhones; by default 0.4 for `aware` or a `phone_effect`, else 0.
        runner: Runs the batches of people.
    """
    if format not in FORMATS:
        raise InputError(f'format is "{format}"; expected {" or ".join(FORMATS)}.')
    if ios_share is None:
        ios_share = MIXED_IOS_SHARE if format == "aware" or phone_effect else 0.0
    _check_range("people", people, 1, MOST_PEOPLE)
    _check_range("days", days, 1, MOST_DAYS)
    _check_range("intensity", intensity, 0.01, MOST_INTENSITY)
    _check_range("phone_effect", phone_effect, -10, 10)
    _check_range("ios_share", ios_share, 0, 1)

    folder = Path(folder)
    _claim(folder, f"Simulated data: {people} people, {days} days, seed {seed}. Nobody is real.\n")
    world = World(days, intensity, app_market(apps), song_library())
    recipe = _Recipe(world, format, seed, ios_share, phone_effect)
    size = max(1, min(50, int(PERSON_DAYS_PER_BATCH / (days * intensity))))
    batches = [range(first, min(first + size, people)) for first in range(0, people, size)]
    _write(folder, runner.map("Simulating", _simulate_batch, recipe, batches, threads=True))


def _check_range(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InputError(f"{name} is {value}; expected a number from {least} to {most:,}.")


def _claim(folder: Path, notice: str) -> None:
    """Make room for the study without touching a file that is not an earlier simulation's."""
    logs = folder / "logs"
    if folder.is_file() or logs.is_file():
        raise InputError(f"{logs if logs.is_file() else folder} is a file; choose another folder.")
    found = [*logs.glob("*"), *folder.glob("questionnaire.csv"), *folder.glob("truth.csv")]
    ours = {f"{name}.csv" for name in (*STREAMS, *AWARE_TABLES, "people", "questionnaire", "truth")}
    for path in found:
        if not (folder / NOTICE).is_file() or path.name not in ours:
            raise InputError(f"{path} is not from an earlier simulation; choose an empty folder.")
    for path in found:
        path.unlink()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    logs.mkdir(mode=0o700, exist_ok=True)
    (folder / NOTICE).write_text(notice, encoding="utf-8")


def _simulate_batch(recipe: _Recipe, numbers: range) -> Tables:
    people = [draw_person(recipe.seed, n, recipe.ios_share, recipe.phone_effect) for n in numbers]
    logs = gather(_export(person, recipe) for person in people)
    truth = pl.DataFrame([{"person": person.id, **person.traits} for person in people])
    return logs | {
        "questionnaire": pl.DataFrame([answer_questionnaire(person) for person in people]),
        "truth": truth.with_columns(pl.exclude("person").round(4)),
    }


def _export(person: Person, recipe: _Recipe) -> Tables:
    logs = person_logs(person, recipe.world)
    if recipe.format == "aware":
        return aware_tables(person, logs)
    return logs | {"people": pl.DataFrame([_enrolment(person, recipe.world.days)])}


def _enrolment(person: Person, days: int) -> dict[str, object]:
    return {
        "person": person.id,
        "timezone": person.town.timezone,
        "start": person.start,
        "end": person.start + timedelta(days=days - 1),
        "os": "ios" if person.ios else "android",
        "friends": round(person.scale("friends", 220, 0.6)),
    }


def _write(folder: Path, batches: Iterable[Tables]) -> None:
    """Append each batch to its files, so that memory does not grow with the study."""
    with ExitStack() as stack:
        files = {}
        for tables in batches:
            for name, table in tables.items():
                is_new = name not in files
                if is_new:
                    parent = folder if name in ("questionnaire", "truth") else folder / "logs"
                    files[name] = stack.enter_context((parent / f"{name}.csv").open("wb"))
                table.write_csv(files[name], include_header=is_new)
