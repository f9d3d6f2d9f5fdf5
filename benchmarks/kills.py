"""Kill a study at random moments, resume it, and compare every file with an unbroken run's."""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import arguments, print_table, timed_command

PHONETRAIT = (sys.executable, "-m", "phonetrait")
STUDY = """
[logs]
path = "logs"
[traits]
file = "questionnaire.csv"
instrument = "bfi44"
[features]
max_apps = 20
[models]
repeats = 2
[explain]
targets = "E"
repeats = 1
search_resamples = 10
[tertiles]
enabled = true
repeats = 1
sizes = []
"""


def files(folder):
    visible = (path for path in folder.rglob("[!.]*") if ".phonetrait" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in visible if path.is_file()}


def killed(command, after):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            status = process.wait(after)
        except subprocess.TimeoutExpired:
            process.kill()
            return True
    if status:
        raise subprocess.CalledProcessError(status, command)
    return False


def main(options, folder):
    timed_command([*PHONETRAIT, "simulate", "--out", folder, "--people", 90, "--days", 14])
    (folder / "study.toml").write_text(STUDY)
    run = [*PHONETRAIT, "run", str(folder / "study.toml"), "--out"]
    timed_command([*run, folder / "one", "--jobs", 1])
    seconds, _ = timed_command([*run, folder / "two", "--jobs", 2])
    expected, rng = files(folder / "one"), random.Random(options.seed)
    rows = [{"run": "two cores", "kills": 0, "same files": files(folder / "two") == expected}]
    while sum(row["kills"] for row in rows) < options.kills:
        out, kills = folder / f"broken-{len(rows)}", 0
        while killed([*run, str(out)], rng.uniform(0.02, 0.4) * seconds):
            kills += 1
        rows.append({"run": out.name, "kills": kills, "same files": files(out) == expected})
    print_table(rows)
    return all(row["same files"] for row in rows)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--kills", type=int, default=20, help="go on until this many")
    parser.add_argument("--seed", type=int, default=1)
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(parser.parse_args(), Path(temporary)))
