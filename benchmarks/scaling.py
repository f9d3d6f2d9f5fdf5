"""Measure how `extract` scales: with a second core, and in memory with many people."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from commands import PHONETRAIT, SEED, command_line, simulated
from timing import arguments, print_table, timed_command

FEW_EVENTS = ("--people", 5000, "--days", 3, "--intensity", 0.1, "--seed", SEED)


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


PARTS = {part.__name__: part for part in (cores, memory)}

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--repeats", type=int, default=2, help="the shortest time counts")
    chosen = parser.parse_args()
    chosen.work.mkdir(parents=True, exist_ok=True)
    for part in chosen.parts:
        print(f"### {part}\n")
        PARTS[part](chosen)
