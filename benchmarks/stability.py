"""Time the comparison of sensors and the analysis of stability, beside the extraction.

Each figure is one step of a single `run` on a simulated study, with the writing of its files. A
small study runs first, so that no step pays for imports and compiled code.
"""

import tempfile
import time

from periods import simulated
from timing import arguments, print_table

import phonetrait
from phonetrait.study.pipeline import Pipeline

STEPS = {"features": "Extraction", "sensors": "Sensors", "stability": "Stability"}
OFF = {"enabled": False}


def seconds_by_step(folder, jobs):
    """Return the wall and CPU seconds of each step."""
    seconds, make = {}, Pipeline.make

    def clocked(pipeline, recipe, **given):
        wall, cpu = time.perf_counter(), time.process_time()
        result = make(pipeline, recipe, **given)
        seconds.setdefault(recipe.name, (time.perf_counter() - wall, time.process_time() - cpu))
        return result

    others = {"models": {"repeats": 1}, "behaviours": OFF, "explain": OFF, "checks": OFF}
    study = phonetrait.Study(folder / "study.toml", stability={"enabled": True}, **others)
    Pipeline.make = clocked
    with tempfile.TemporaryDirectory() as out:
        study.run(out, jobs=jobs, quiet=True)
    Pipeline.make = make
    return seconds


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--people", type=int, default=624)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    seconds_by_step(simulated(options.work, 25, 9), options.jobs)
    found = seconds_by_step(simulated(options.work, options.people, options.days), options.jobs)
    wall, cpu = found["features"]
    print_table(
        [
            {
                "Step": title,
                "Seconds": found[name][0],
                "Extractions": found[name][0] / wall,
                "CPU seconds": found[name][1],
                "Extractions, by CPU": found[name][1] / cpu,
            }
            for name, title in STEPS.items()
        ]
    )
