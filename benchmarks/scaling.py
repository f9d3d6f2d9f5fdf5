"""Measure how work scales with cores, people and targets, and set `run` beside another version."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
from commands import PHONETRAIT, SEED, command_line, simulated
from timing import arguments, print_table, timed_command

from phonetrait.synthetic.table import Effect, simulate_table

FEW_EVENTS = ("--people", 5000, "--days", 3, "--intensity", 0.1, "--seed", SEED)

DEFAULTS = """simulated = true
[logs]
path = "logs"
[traits]
file = "questionnaire.csv"
instrument = "bfi44"
"""


def extract(logs, jobs):
    """Return the seconds and peak MB of one extraction, and the number of its features."""
    with tempfile.TemporaryDirectory(dir=logs.parents[1]) as out:
        seconds, peak = timed_command(command_line("extract", [logs], {"out": out, "jobs": jobs}))
        with Path(out, "dictionary.csv").open(encoding="utf-8") as dictionary:
            return seconds, peak, sum(1 for _ in dictionary) - 1


def cores(options):
    """Set two cores beside what this machine's second core is worth: two extractions at once."""
    logs = simulated(options.work, "usual") / "logs"
    rounds = []
    for _ in range(options.repeats):
        with ThreadPoolExecutor(2) as pool:
            together = max(seconds for seconds, *_ in pool.map(extract, [logs] * 2, [1] * 2))
        rounds.append((extract(logs, 1)[0], extract(logs, 2)[0], together))
    one, two, together = map(min, zip(*rounds, strict=True))
    gain, possible = one / two, 2 * one / together
    row = {"one core, s": one, "two cores, s": two, "gain": gain, "two at once, s": together}
    print_table([row | {"their gain": possible, "share, %": 100 * gain / possible}])


def memory(options):
    """Set the peak for many people with few events beside the size of their features."""
    study, people = options.work / "study-few-events", FEW_EVENTS[1]
    if not (study / "study.toml").exists():
        timed_command([*PHONETRAIT, "simulate", "--out", study, *FEW_EVENTS])
    seconds, peak, features = extract(study / "logs", 2)
    row = {"people": f"{people:,}", "features": f"{features:,}", "s": seconds, "MB": peak}
    print_table([row | {"the matrix, MB": people * features * 8 / 2**20}])


def targets(options):
    """Time `evaluate`, to its report, on 300 people and 200 features. Half the targets are real."""
    rows = []
    for count in (50, 500):
        effects = {f"t{target}": Effect(0.4 * (target % 2)) for target in range(count)}
        data = simulate_table(300, 200, effects, seed=SEED).dataset
        table = pl.DataFrame(data.x, data.dictionary["feature"].to_list(), nan_to_null=True)
        with tempfile.TemporaryDirectory() as name:
            file, folder = Path(name, "table.parquet"), Path(name, "results")
            table.hstack(pl.DataFrame(data.y, list(data.targets))).write_parquet(file)
            data.dictionary.write_csv(listed := Path(name, "dictionary.csv"))
            flags = {"targets": "t*", "dictionary": listed, "out": folder}
            seconds, peak = timed_command(command_line("evaluate", [file], flags))
        rows.append({"targets": count, "s": seconds, "MB": peak})
    print_table([row | {"ratio": row["s"] / rows[0]["s"]} for row in rows])


def release(options):
    """Time a default `run` of both versions. A first one, on the small study, compiles."""
    if not options.release:
        print("Left out: no --release was given.\n")
        return
    versions = {"release": os.environ | {"PYTHONPATH": options.release}, "this": None}
    row = {}
    for version, variables in versions.items():
        for size in ("small", "usual"):
            (file := simulated(options.work, size) / "defaults.toml").write_text(DEFAULTS)
            with tempfile.TemporaryDirectory(dir=options.work) as out:
                found = timed_command(command_line("run", [file], {"out": out}), env=variables)
        row[f"{version}, s"], row[f"{version}, MB"] = found
    print_table([row | {"times faster": row["release, s"] / row["this, s"]}])


PARTS = {part.__name__: part for part in (cores, memory, targets, release)}

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--repeats", type=int, default=1, help="the shortest time counts")
    parser.add_argument("--release", help="the src folder of the version to compare with")
    chosen = parser.parse_args()
    chosen.work.mkdir(parents=True, exist_ok=True)
    for part in chosen.parts:
        print(f"### {part}\n")
        PARTS[part](chosen)
