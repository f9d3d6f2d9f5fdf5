"""Whether `plan` is right, how much its assumptions matter, and how long it takes.

fresh: beside simulated studies, each with its own table and seed, run through `evaluate`.
real: beside random subsamples of PhoneStudy, with the whole study as the pilot.
pilots: what small simulated pilots say of the true r and of the number of behaviours.
assumptions: power under other features and other signals, at one size and one true r.
time: the command, at the largest usual request.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits
from timing import arguments, print_table, timed_command

import phonetrait
from phonetrait.analyses.planning.simulation import held_out_ridge
from phonetrait.core.seeds import rng_for, seed_for
from phonetrait.core.statistics import centred_ranks, holm
from phonetrait.models.design import Design
from phonetrait.models.settings import ModelSettings
from phonetrait.synthetic.table import Effect, simulate_table

QUIETLY = {"jobs": 1, "quiet": True}
CELLS = [  # people, features, true r, traits, traits with the effect
    (40, 50, 0.7, 1, 1),
    (100, 100, 0.55, 5, 5),
    (200, 200, 0.45, 5, 5),
    (200, 200, 0.45, 5, 1),
    (600, 100, 0.25, 5, 5),
    (200, 2000, 0.8, 5, 5),
]
DOMAINS = ["O", "C", "E", "A", "ES"]


def evaluate(x, y, out=None, **options):
    targets = [f"t{number}" for number in range(y.shape[1])]
    names = [f"x{number}" for number in range(x.shape[1])]
    table = pl.DataFrame(np.hstack([x, y]), [*names, *targets], orient="row").fill_nan(None)
    options |= {"predictors": "x*", "checks": False, "behaviours": False, **QUIETLY}
    return phonetrait.evaluate(table, targets, out, **options).performance.filter(model="ridge")


def simulated(people, features, true_rs, seed):
    effects = {f"t{number}": Effect(r) for number, r in enumerate(true_rs)}
    dataset = simulate_table(people, features, effects, seed=seed).dataset
    return dataset.x, dataset.y


def beside(power, r, studies):
    """Compare a plan's figures with the mean over studies, and give that mean's standard error."""
    found = np.array([one.select(pl.mean("significant", "r")).row(0) for one in studies])
    mean, error = found.mean(axis=0), found.std(axis=0, ddof=1) / len(found) ** 0.5
    return {
        "Studies": len(found),
        "Power: plan": f"{power:.0%}",
        "Power: found": f"{mean[0]:.0%} ± {100 * error[0]:.0f}",
        "r: plan": f"{r:.3f}",
        "r: found": f"{mean[1]:.3f} ± {error[1]:.3f}",
        "Within 10 points": bool(abs(power - mean[0]) <= 0.1),
    }


def fresh(options):
    for people, features, r, traits, real in CELLS:
        made = phonetrait.plan(r=r, people=people, features=features, traits=traits, **QUIETLY)
        power, expected = ("power" if real == traits else "power_alone"), "r_expected"
        true_rs, studies = [r] * real + [0] * (traits - real), []
        for study in range(options.studies * (3 if real == 1 else 1)):
            seed = seed_for(options.seed, "fresh", people, features, real, study)
            studies.append(evaluate(*simulated(people, features, true_rs, seed), seed=seed)[:real])
        cell = {
            "People": people,
            "Features": features,
            "True r": r,
            "Traits": f"{real} of {traits}",
        }
        yield cell | beside(*made.plan.select(power, expected).row(0), studies)


def phonestudy(options):
    table = pl.read_csv(options.data / "phonestudy" / "phonestudy.csv.gz", infer_schema=False)
    numbers = table.cast(pl.Float64, strict=False)
    return numbers[:, : table.columns.index("age")].to_numpy(), numbers[DOMAINS].to_numpy()


def real(options):
    """Each domain gets its own plan, and is tested at Holm's strictest step."""
    x, y = phonestudy(options)
    sizes, plans = [100, 200, 300], []
    with tempfile.TemporaryDirectory() as pilot:
        for target in evaluate(x, y, pilot)["target"]:
            plans.append(phonetrait.plan(pilot=pilot, targets=target, people=sizes, **QUIETLY).plan)
    for people in sizes:
        expected = pl.concat(plans).filter(people=people).select("power_alone", "r_expected").mean()
        rng = rng_for(options.seed, "real", people)
        draws = (rng.choice(len(x), people, replace=False) for _ in range(options.studies // 2))
        alone = pl.col("p") <= 0.05 / len(DOMAINS)
        studies = [evaluate(x[rows], y[rows]).with_columns(significant=alone) for rows in draws]
        yield {"People": people} | beside(*expected.row(0), studies)


def pilots(options):
    people, r, found = 80, 0.45, []
    for study in range(options.studies * 2 // 3):
        seed = seed_for(options.seed, "pilots", study)
        with tempfile.TemporaryDirectory() as pilot:
            evaluate(*simulated(people, 200, [r] * 5, seed), pilot, seed=seed)
            made = phonetrait.plan(pilot=pilot, people=20, seed=seed, **QUIETLY)
        found.append(made.plan_assumptions.select("^r_true.*$", "behaviours").row(0))
    estimate, low, high, behaviours = np.transpose(found)
    yield {
        "People": people,
        "Pilots": len(found),
        "True r": r,
        "Estimates: quartiles": np.quantile(estimate, [0.25, 0.5, 0.75]).round(2).tolist(),
        "80% interval covers": f"{np.mean((low <= r) & (r <= high)):.0%}",
        "Behaviours (truly 40)": f"{behaviours.min():.0f} to {behaviours.max():.0f}",
    }


def assumptions(options, people=300, r=0.4, count=250, tables=4):
    for given in (
        {},
        {"behaviours": 10},
        {"features": 2000},
        {"features": 2000, "behaviours": 40},
        {"missing": 0},
        {"features": 987, "behaviours": 44, "missing": 0.22},
    ):
        power, found = phonetrait.plan(r=r, people=people, **given, **QUIETLY).plan[0, 1:3].row(0)
        yield {"Case": given or "The defaults", "Power": f"{power:.0%}", "r": f"{found:.2f}"}

    def simulated_signal(**effect):
        def make(seed):
            effects = {str(number): Effect(1, **effect) for number in range(count)}
            table = simulate_table(people, 200, effects, seed=seed)
            return table.dataset.x, table.signal

        return make

    def real_signal(first, last):
        x, _ = phonestudy(options)
        axes, lengths, _ = np.linalg.svd(centred_ranks(x), full_matrices=False)

        def make(seed):
            rng = rng_for(seed, "signal")
            components = (axes * lengths)[:, first:last]
            signal = components @ rng.standard_normal((components.shape[1], count))
            rows = rng.choice(len(x), people, replace=False)
            return x[rows], (signal / signal.std(axis=0))[rows]

        return make

    cases = {
        "Signal in 1 behaviour": simulated_signal(terms=1),
        "U-shaped signal": simulated_signal(shape="u"),
        "PhoneStudy's features, signal spread over all": real_signal(0, None),
        "PhoneStudy's features, signal in components 1 to 5": real_signal(0, 5),
        "PhoneStudy's features, signal in components 51 to 100": real_signal(50, 100),
    }
    for name, make in cases.items():
        rs, detected = [], []
        for seed in (seed_for(options.seed, "assumptions", table) for table in range(tables)):
            x, signal = make(seed)
            y = r * signal + (1 - r**2) ** 0.5 * rng_for(seed, "y").standard_normal(signal.shape)
            names = simulate_table(people, x.shape[1], {"t": Effect(0)}).dataset
            dataset = replace(names, x=x)
            found, p = held_out_ridge(Design(dataset, ModelSettings(repeats=2), seed=seed), y)
            rs.append(found)
            detected += [holm(study) <= 0.05 for study in p.reshape(-1, 5)]
        yield {"Case": name, "Power": f"{np.mean(detected):.0%}", "r": f"{np.mean(rs):.2f}"}


def time(options):
    for sizes in ("100,200,300,500,750,1000", "500,600,700,800,900,1000"):
        with tempfile.TemporaryDirectory() as folder:
            asked = ["--r", 0.4, "--people", sizes, "--features", 2000, "--out", Path(folder)]
            seconds, megabytes = timed_command([sys.executable, "-m", "phonetrait", "plan", *asked])
        yield {"People (2,000 features)": sizes, "Seconds": seconds, "Peak MB": megabytes}


def main():
    parts = {part.__name__: part for part in (fresh, real, pilots, assumptions, time)}
    parser = arguments(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--studies", type=int, default=30, help="in a cell with five effects")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with threadpool_limits(1):
        for name in options.parts:
            print_table(list(parts[name](options)))


if __name__ == "__main__":
    main()
