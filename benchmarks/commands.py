"""Time every command through the command line and the API, on simulated studies of several sizes.

Each figure comes from a fresh process, with the peak memory of all its processes. The API's
time leaves out starting Python and importing the function; it writes the same files.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from timing import arguments, print_table, timed_command

PHONETRAIT = (sys.executable, "-m", "phonetrait")
SEED = 20270
"""No default or fast path was tuned on studies of this seed."""

SIZES = {"small": (60, 14), "usual": (624, 30), "days": (62, 300), "people": (6240, 30)}
BARE_READ = """
import sys, time, pathlib, polars as pl
start = time.perf_counter()
rows = sum(pl.read_csv(path).height for path in pathlib.Path(sys.argv[1]).glob("*.csv"))
pathlib.Path(sys.argv[2]).write_text(f"{time.perf_counter() - start} {rows}")
"""
API_CALL = """
import sys, time, pathlib
from phonetrait import {name}
start = time.perf_counter()
{name}(*{positional!r}, **{options!r})
pathlib.Path(sys.argv[1]).write_text(str(time.perf_counter() - start))
"""


def simulated(work, size):
    people, days = SIZES[size]
    folder = work / f"study-{people}x{days}"
    if not (folder / "study.toml").exists():
        shape = ("--people", people, "--days", days, "--seed", SEED)
        timed_command([*PHONETRAIT, "simulate", "--out", folder, *shape])
    return folder


def reported(script, *inputs, **options):
    """Run a script in a fresh process, and return the numbers that it writes."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "numbers")
        timed_command([sys.executable, "-c", script, *inputs, file], **options)
        return [float(number) for number in file.read_text().split()]


def command_line(name, positional, options):
    flags = [part for key, value in options.items() for part in (f"--{key}", value)]
    return [*PHONETRAIT, name, *positional, *flags]


def start_up(options):
    rows = []
    for line in ("--help", "run --help"):
        seconds = min(timed_command([*PHONETRAIT, *line.split()])[0] for _ in range(5))
        rows.append({"command": f"`{line}`", "s": seconds})
    with tempfile.TemporaryDirectory() as folder:
        cold = os.environ | {"NUMBA_CACHE_DIR": folder}
        for number, label in enumerate(("`demo`, compiling first", "`demo`, compiled")):
            demo = [*PHONETRAIT, "demo", "--out", Path(folder, str(number))]
            rows.append({"command": label, "s": timed_command(demo, env=cold)[0]})
    print_table(rows)


def extraction(options):
    rows = []
    for size in options.sizes:
        logs = simulated(options.work, size) / "logs"
        for jobs in (1, 2) if size == "usual" else (2,):
            threads = os.environ | {"POLARS_MAX_THREADS": str(jobs)}
            bare, events = min(reported(BARE_READ, logs, env=threads) for _ in range(3))
            with tempfile.TemporaryDirectory(dir=options.work) as out:
                extract = command_line("extract", [logs], {"out": out, "jobs": jobs})
                seconds, peak = timed_command(extract)
                with Path(out, "dictionary.csv").open(encoding="utf-8") as dictionary:
                    features = sum(1 for _ in dictionary) - 1
            row = {"people x days": "{} x {}".format(*SIZES[size]), "events": events, "cores": jobs}
            row |= {"features": f"{features:,}", "bare read s": bare, "extract s": seconds}
            rows.append(row | {"ratio": seconds / bare, "MB": peak})
    print_table(rows)


def monitoring(options):
    """Set `monitor` beside `extract`, on the same logs and cores."""
    rows = []
    for size in options.sizes:
        logs = simulated(options.work, size) / "logs"
        row = {"people x days": "{} x {}".format(*SIZES[size])}
        with tempfile.TemporaryDirectory(dir=options.work) as out:
            for name in ("extract", "monitor"):
                line = command_line(name, [logs], {"out": Path(out, name), "jobs": 2})
                row[f"{name} s"], row[f"{name} MB"] = timed_command(line)
            row["page MB"] = Path(out, "monitor", "monitor.html").stat().st_size / 1e6
        rows.append(row)
    print_table(rows)


def calls(study, out, left_out):
    """List each command with its inputs, in an order in which each finds what it needs."""
    file, logs, results = study / "study.toml", study / "logs", out / "results"
    table = {"traits": results / "scores.csv", "targets": "O,C,E,A,N"}
    table["dictionary"] = results / "dictionary.csv"
    features = [results / "features.csv"]
    every = [
        ("init", [logs], {"out": out / "study.toml"}),
        ("check", [file], {}),
        ("monitor", [file], {"out": out / "monitoring"}),
        ("score", [study / "questionnaire.csv"], {"instrument": "bfi44", "out": out / "s.csv"}),
        ("run", [file], {"out": results}),
        ("run", [file], {"out": results}),
        ("status", [results], {}),
        ("evaluate", features, table | {"out": out / "evaluation"}),
        ("explain", [out / "evaluation"], {}),
        ("tertiles", features, table | {"out": out / "tertiles"}),
        ("predict", [results, *features], {"out": out / "estimates"}),
        ("forget", ["p0001", out / "evaluation"], {}),
    ]
    return [call for call in every if call[0] not in left_out]


def every_command(options):
    for size in options.sizes:
        study, rows = simulated(options.work, size), []
        with tempfile.TemporaryDirectory(dir=options.work) as folder:
            for name, positional, more in calls(study, Path(folder, "cli"), options.without):
                seconds, peak = timed_command(command_line(name, positional, more))
                again = any(row["command"] == f"`{name}`" for row in rows)
                rows.append({"command": f"`{name}`" + " again" * again, "s": seconds, "MB": peak})
            shutil.rmtree(Path(folder, "cli"))
            again = calls(study, Path(folder), options.without)
            for row, (name, positional, more) in zip(rows, again, strict=True):
                if size in options.api:
                    texts = {key: str(value) for key, value in more.items()}
                    script = API_CALL.format(
                        name=name, positional=list(map(str, positional)), options=texts
                    )
                    row["API s"] = reported(script)[0]
        print("{} people x {} days\n".format(*SIZES[size]))
        print_table(rows)


def phonestudy(options):
    folder = options.data / "phonestudy"
    columns = {
        "dictionary": folder / "dictionary.csv",
        "targets": "O,C,E,A,ES,[OCEA][1-6].*,ES[1-6].*",
    }
    rows = []
    for jobs in (1, 2):
        with tempfile.TemporaryDirectory() as out:
            more = columns | {"out": out, "jobs": jobs}
            lines = {"evaluate": command_line("evaluate", [folder / "phonestudy.csv.gz"], more)}
            if jobs == 2:
                lines["explain"] = command_line("explain", [out], {})
            for name, line in lines.items():
                seconds, peak = timed_command(line)
                rows.append({"command": f"`{name}`", "cores": jobs, "s": seconds, "MB": peak})
    print_table(rows)


PARTS = {
    part.__name__: part for part in (start_up, extraction, monitoring, every_command, phonestudy)
}

if __name__ == "__main__":
    parser = arguments(__doc__)
    usual = [name for name in PARTS if name != "monitoring"]  # `every_command` has it too.
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=usual)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["small", "usual"])
    parser.add_argument(
        "--api", nargs="*", default=["small"], help="sizes to time through the API too"
    )
    parser.add_argument("--without", nargs="+", default=[], help="commands to leave out")
    chosen = parser.parse_args()
    chosen.work.mkdir(parents=True, exist_ok=True)
    for part in chosen.parts:
        print(f"### {part}\n")
        PARTS[part](chosen)
