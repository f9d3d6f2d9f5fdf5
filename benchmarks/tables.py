"""Reading wide feature tables and scoring a questionnaire, beside polars, pandas and R's psych."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import polars as pl
from timing import arguments, print_table, timed

from phonetrait.core.tables.reading import read_table
from phonetrait.core.tables.writing import write_csv
from phonetrait.traits.loading import load_traits
from phonetrait.traits.settings import TraitSettings
from phonetrait.traits.table import load_table

PSYCH = """
suppressMessages(library(psych)); files <- commandArgs(TRUE)
cat(system.time({
  answers <- read.csv(files[1]); keys <- as.list(read.csv(files[2])[-1])
  scoreItems(keys, answers[2:26], impute = "none", min = 1, max = 6)
})[["elapsed"]])
"""


def simulated_table(folder, people, features):
    path = folder / f"table-{people}x{features}.csv"
    if not path.exists():
        rng = np.random.default_rng(0)
        values = rng.lognormal(size=(people, features))
        values[rng.random(values.shape) < 0.2] = np.nan
        frame = pl.DataFrame(values, schema=[f"f{i}" for i in range(features)])
        people_and_trait = {
            "person": [f"p{i}" for i in range(people)],
            "E": rng.normal(size=people),
        }
        write_csv(pl.DataFrame(people_and_trait).hstack(frame), path)
    return path


def reading(path):
    return {
        "table": path.stem,
        "MB": path.stat().st_size / 2**20,
        "read_table, s": timed(lambda: read_table(path).name)[0],
        "with checks and join, s": timed(
            lambda: load_table(path, targets=["E"], predictors=["f*"]).notes
        )[0],
        "polars.read_csv, s": timed(lambda: pl.read_csv(path).shape)[0],
        "pandas.read_csv, s": timed(lambda: pd.read_csv(path).shape)[0],
    }


def scoring(folder, rscript):
    files = [folder / "bfi.csv", folder / "bfi.keys.csv"]
    settings = TraitSettings(file=files[0], key=files[1])
    row = {"questionnaire": "psych bfi, 2,800 x 25"}
    row["phonetrait, s"] = timed(lambda: load_traits(settings, number_rows=True), repeats=3)[0]
    if rscript:
        row["psych::scoreItems, s"] = float(subprocess.check_output([rscript, "-e", PSYCH, *files]))
    return row


def main():
    parser = arguments(__doc__)
    parser.add_argument("--large", action="store_true", help="add ten times the people (1.4 GB)")
    parser.add_argument("--rscript", default=shutil.which("Rscript"))
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    sizes = (624, 6240) if options.large else (624,)
    print_table([reading(simulated_table(options.work, people, 15_000)) for people in sizes])
    if (options.data / "psych-bfi").is_dir():
        print_table([scoring(options.data / "psych-bfi", options.rscript)])


if __name__ == "__main__":
    main()
