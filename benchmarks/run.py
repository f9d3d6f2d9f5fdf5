"""Run every timing benchmark in turn. Peers that are not installed are left out, with a word."""

import shutil
import subprocess
import sys
from itertools import dropwhile
from pathlib import Path

from timing import arguments

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--rscript", default="Rscript", help="an Rscript with ranger and glmnet")
    parser.add_argument(
        "--peers", help="the folder of environments that feature_peers.py describes"
    )
    parser.add_argument("--large", action="store_true", help="add ten times the days and people")
    parser.add_argument("--release", help="the src folder of a version to compare `run` with")
    parser.add_argument("--first", default="readers", help="the script to start or go on with")
    options = parser.parse_args()
    with_r = shutil.which(options.rscript) and ["--rscript", options.rscript]
    large = ["--parts", "extraction", "monitoring", "--sizes", "days", "people"]
    benchmarks = [
        ("readers", []),
        ("streams", []),
        ("tables", with_r or []),
        ("feature_peers", options.peers and ["--peers", options.peers]),
        ("periods", []),
        ("periods", options.peers and ["--peers", options.peers]),
        ("ridge", []),
        ("forest", with_r and [*with_r, "--accuracy"]),
        ("net", with_r),
        ("tertiles", []),
        ("reviewers", ["--large"] if options.large else []),
        ("stability", []),
        ("planning", ["--parts", "time"]),
        ("commands", []),
        *([("commands", large)] if options.large else []),
        ("scaling", ["--release", options.release] if options.release else []),
    ]
    for name, more in dropwhile(lambda one: one[0] != options.first, benchmarks):
        print(f"## {name}\n", flush=True)
        if more is None:
            print("Left out: its peer was not found. See --help.\n")
            continue
        script = Path(__file__).with_name(f"{name}.py")
        shared = ["--data", options.data, "--work", options.work]
        subprocess.run([sys.executable, script, *shared, *more], check=True)
