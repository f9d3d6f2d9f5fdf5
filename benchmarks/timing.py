"""Clocks, memory readings and output that every benchmark shares."""

import argparse
import contextlib
import os
import subprocess
import tempfile
import time
from pathlib import Path

import psutil


def arguments(description):
    """Return a parser with the options that every benchmark takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("PHONETRAIT_DATA", Path(__file__).parents[2] / "shared" / "data"),
        help="folder of the public data sets",
    )
    parser.add_argument(
        "--work",
        type=Path,
        default=Path(tempfile.gettempdir()) / "phonetrait-benchmarks",
        help="folder for simulated inputs, which are reused between runs",
    )
    return parser


def timed(function, repeats=1):
    """Return the shortest wall time of `function` in seconds, and its last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def timed_command(argv, **options):
    """Run a command; return its wall seconds and the peak MB of all its processes together."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(list(map(str, argv)), stdout=output, stderr=output, **options)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            # Short commands need a fine clock; long ones should not share a core with us.
            time.sleep(min(0.1, (time.perf_counter() - start) / 50))
        seconds = time.perf_counter() - start
        if process.returncode:
            output.seek(0)
            print(output.read().decode(errors="replace"))
            raise subprocess.CalledProcessError(process.returncode, argv)
    return seconds, peak / 2**20


def print_table(rows):
    """Print dictionaries with the same keys as a Markdown table."""
    print("| " + " | ".join(rows[0]) + " |")
    print("|" + "---|" * len(rows[0]))
    for row in rows:
        print("| " + " | ".join(_cell(value) for value in row.values()) + " |", flush=True)
    print()


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value)
