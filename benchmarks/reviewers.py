"""False positives and coverage of the tests in docs/reviewers.md, and each analysis's time.

All rates are of simulated studies, for unadjusted p <= .05 and 95% intervals.
"""

import re
import shutil
import sys
from dataclasses import replace

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits
from timing import arguments, print_table, timed, timed_command

import phonetrait
from phonetrait.analyses.controls.run import controls
from phonetrait.analyses.controls.settings import ControlSettings
from phonetrait.analyses.subgroups.run import subgroups
from phonetrait.analyses.subgroups.settings import SubgroupSettings
from phonetrait.core.seeds import rng_for, seed_for
from phonetrait.core.statistics import skill, squared_error
from phonetrait.models.evaluation import evaluate, fit_predict
from phonetrait.models.settings import ModelSettings
from phonetrait.synthetic.table import Effect, simulate_table

FEATURES, EACH, NEW_PEOPLE = 50, 25, 4000
NEIGHBOURS = "sklearn.neighbors.KNeighborsRegressor"


def settings_of(model, **more):
    """Less work than the defaults. With alpha .025, one target's interval is a 95% one."""
    options = {"models": model, "folds": 5, "repeats": 2 if model == "ridge" else 1}
    return ModelSettings.parse(options | {"forest": {"trees": 30}} | more)


def study(people, r, seed, targets=EACH):
    effects = {f"t{number}": Effect(r) for number in range(targets)}
    return simulate_table(people, FEATURES, effects, seed=seed).dataset


def with_age(dataset, seed):
    """Let a skewed age, which five features measure well, explain a quarter of each target."""
    rng, x = rng_for(seed, "age"), dataset.x.copy()
    age = 18 + rng.gamma(2, 4, len(x))
    x[:, -5:] = age[:, None] + rng.normal(size=(len(x), 5))
    y = dataset.y + ((age - 26) / 32**0.5 / 3**0.5)[:, None]
    covariates = pl.DataFrame({"age": age, "gender": rng.choice(["f", "m"], len(x))})
    return replace(dataset, x=x, y=y, covariates=covariates)


def increments(people, model, seed, r=0.0):
    dataset, named = (
        with_age(study(people, r, seed), seed),
        ControlSettings(covariates="age,gender"),
    )
    return controls(dataset, settings_of(model), named, seed=seed).increments["p"] <= 0.05


def gain_coverage(people, model, seed, r):
    """The truth is the gain in new people, of models fitted to as many as a fold trains on."""
    everyone = with_age(study(people + NEW_PEOPLE, r, seed, targets=1), seed)
    dataset, settings = everyone.rows(range(people)), settings_of(model, alpha=0.025)
    found = controls(dataset, settings, ControlSettings(covariates="age"), seed=seed).increments
    train, new = (
        everyone.rows(range(people * 4 // 5)),
        everyone.rows(range(people, len(everyone.y))),
    )
    line = np.poly1d(np.polyfit(train.covariates["age"], train.y[:, 0], 1))
    left_over = replace(train, y=train.y - line(train.covariates["age"].to_numpy())[:, None])
    alone = line(new.covariates["age"].to_numpy())[:, None]
    both = alone + fit_predict(left_over, settings, model, new.x, seed=seed)
    baseline = squared_error(new.y, train.y.mean())
    skills = [skill(squared_error(new.y, guess), baseline)[0] for guess in (alone, both)]
    return [found["low"][0] <= skills[1] - skills[0] <= found["high"][0]]


def differences(people, model, seed, r):
    """Three sites of unequal size and mean, with one accuracy."""
    dataset, settings = study(people, r, seed), settings_of(model)
    site = rng_for(seed, "site").permutation(np.repeat([0, 0, 0, 1, 1, 2], people // 6))
    y, covariates = dataset.y + 0.3 * site[:, None], pl.DataFrame({"site": site})
    dataset = replace(dataset, y=y, covariates=covariates)
    predictions = evaluate(dataset, settings, seed=seed).predictions
    found = subgroups(dataset, predictions, settings, SubgroupSettings(by="site"), seed=seed)
    return found.subgroups.unique("target")["p_difference"] <= 0.05


def cut(dataset, share):
    return replace(dataset, y=(dataset.y > np.quantile(dataset.y, 1 - share, axis=0)).astype(float))


def detected(dataset, model, seed):
    found = evaluate(dataset, settings_of(model), seed=seed).performance
    return found.filter("primary")["p"] <= 0.05


def yes_no(people, model, seed, share):
    return detected(cut(study(people, 0, seed), share), model, seed)


def own_model(people, model, seed):
    return detected(study(people, 0, seed), model, seed)


def auc_coverage(people, model, seed, r):
    everyone = cut(study(people + NEW_PEOPLE, r, seed, targets=1), 0.3)
    settings, new = settings_of(model, alpha=0.025), everyone.rows(range(people, len(everyone.y)))
    found = evaluate(everyone.rows(range(people)), settings, seed=seed).performance
    predicted = fit_predict(
        everyone.rows(range(people * 4 // 5)), settings, model, new.x, seed=seed
    )
    truth = roc_auc_score(new.y[:, 0], predicted[:, 0])
    return [found["auc_low"][0] <= truth <= found["auc_high"][0]]


def drifting(rng, persons, columns):
    """Give each person a level and a trend of their own, and noise that lingers."""
    values = rng.normal(size=(len(persons), columns))
    for row in np.flatnonzero(np.diff(persons) == 0) + 1:
        values[row] = 0.7 * values[row - 1] + 0.51**0.5 * values[row]
    time = (np.arange(len(persons)) - persons.searchsorted(persons))[:, None] / 20
    level, trend = rng.normal(size=(2, persons.max() + 1, columns))
    return values + level[persons] + trend[persons] * time / 2


def repeated(people, model, seed, level, *, stable=False):
    """People have 2 to about 80 rows, 15 on average."""
    rng = rng_for(seed, "rows")
    persons = np.repeat(np.arange(people), 2 + rng.geometric(1 / 13, people))
    y = rng.normal(size=(people, EACH))[persons] if stable else drifting(rng, persons, EACH)
    dataset = replace(study(people, 0, seed).rows(persons), x=drifting(rng, persons, FEATURES), y=y)
    found = evaluate(dataset, settings_of(model, groups="person"), seed=seed)
    table = (
        found.within_between.filter(level=level) if level else found.performance.filter("primary")
    )
    return table["p"] <= 0.05


def rate(measure, count, *given, **options):
    found, number = [], 0
    while len(found) < count:
        found += list(measure(*given, seed_for(2, measure.__name__, *given, number), **options))
        number += 1
    return f"{np.mean(found):.1%}"


def rates(count, only):
    small = {increments: 60, differences: 150, yes_no: 80, repeated: 20}
    cells = {
        "Gain over controls that behaviour measures": (increments, {}),
        "Subgroups' difference, r = 0": (differences, {"r": 0}),
        "Subgroups' difference, r = .5": (differences, {"r": 0.5}),
        "Yes/no, 50% yes": (yes_no, {"share": 0.5}),
        "Yes/no, 15% yes": (yes_no, {"share": 0.15}),
        "Repeated rows, a stable trait": (repeated, {"level": None, "stable": True}),
        "Repeated rows, all rows": (repeated, {"level": None}),
        "Repeated rows, within people": (repeated, {"level": "within"}),
        "Repeated rows, between people": (repeated, {"level": "between"}),
    }
    rows = []
    for name, (measure, options) in cells.items():
        if not re.search(only, name):
            continue
        few, many = small[measure], 100 if measure is repeated else 600
        runs = {"ridge, few": (few, "ridge"), "ridge, many": (many, "ridge")}
        runs["forest, few"] = few, "forest"
        found = {key: rate(measure, count, *run, **options) for key, run in runs.items()}
        rows.append({"False positives": name, "people": f"{few}; {many}"} | found)
        print(rows[-1], file=sys.stderr)
    print_table(rows)


def coverage(count):
    print(f"Nearest neighbours, 100 people: {rate(own_model, count, 100, NEIGHBOURS)}\n")
    print_table(
        [
            {"Coverage, 300 people": name, "true r": r}
            | {model: rate(measure, count // 5, 300, model, r=r) for model in ("ridge", "forest")}
            for name, measure in (("gain", gain_coverage), ("AUC", auc_coverage))
            for r in (0, 0.3, 0.6)
        ]
    )


def times(options):
    """Time each request on PhoneStudy's five domains, and a table of days, with the defaults."""
    folder, out = options.data / "phonestudy", options.work / "reviewers"
    phonestudy = {"table": folder / "phonestudy.csv.gz", "dictionary": folder / "dictionary.csv"}
    domains = phonestudy | {"targets": "O,C,E,A,ES"}
    requests = {
        "evaluate alone": domains,
        "with controls": domains | {"controls": "age,gender"},
        "with subgroups": domains | {"subgroups": "age,gender"},
        "one subgroup only": domains | {"only": "gender=f"},
        "yes/no target": phonestudy | {"targets": "gender"},
        "own model, SVR": domains | {"models": "sklearn.svm.SVR"},
    }
    options.work.mkdir(parents=True, exist_ok=True)
    for people in (624, 6240) if options.large else (624,):
        persons, days = np.arange(people).repeat(30), options.work / f"days-{people}.parquet"
        values = drifting(rng_for(0, "days"), persons, 151)
        frame = pl.DataFrame(values, ["mood", *(f"x{n}" for n in range(150))], orient="row")
        frame.with_columns(person=persons).write_parquet(days)
        request = {"table": days, "targets": "mood", "predictors": "x*", "groups": "person"}
        requests[f"{people:,} people x 30 days x 150 features"] = request
    rows = []
    for name, request in requests.items():
        flags = [f"--{key}={value}" for key, value in request.items() if key != "table"]
        command = [sys.executable, "-m", "phonetrait", "evaluate", request["table"], *flags]
        shutil.rmtree(out, ignore_errors=True)
        seconds, megabytes = timed_command([*command, "--out", out])
        in_python, _ = timed(lambda request=request: phonetrait.evaluate(**request, quiet=True))
        rows.append({"Request": name, "command, s": seconds, "MB": megabytes, "API, s": in_python})
    print_table(rows)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument(
        "--parts", nargs="+", choices=("rates", "coverage", "times"), default=["times"]
    )
    parser.add_argument("--targets", type=int, default=1000, help="null targets a cell")
    parser.add_argument("--only", default="", help="a pattern for the rates' rows")
    parser.add_argument("--large", action="store_true", help="add ten times the people's days")
    options = parser.parse_args()
    if "rates" in options.parts:
        with threadpool_limits(1):
            rates(options.targets, options.only)
    if "coverage" in options.parts:
        with threadpool_limits(1):
            coverage(options.targets)
    if "times" in options.parts:
        times(options)
