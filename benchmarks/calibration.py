"""False positives, power and coverage of the default test, in simulated studies of 100 features.

Each cell is printed as it ends. A true r is the population correlation of a trait with its signal:
a ceiling, which a model that has to find the signal does not reach.
"""

import re
import time
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits
from timing import arguments

from phonetrait.core.seeds import rng_for, seed_for
from phonetrait.models.design import Design
from phonetrait.models.evaluation import evaluate, fit_predict
from phonetrait.models.held_out import HeldOut
from phonetrait.models.settings import MODELS, ModelSettings
from phonetrait.synthetic.table import Effect, simulate_table

FEATURES = 100
NEW_PEOPLE = 3000
GROUPS = ("households", "sites", "waves")
KINDS = ("normal", "skewed", "unequal variances", *GROUPS)


def null_settings(model, people, kind):
    """Less work than the defaults, except for ridge on normal targets."""
    options = {"models": model, "groups": "group" if kind in GROUPS else None}
    if model == "ridge":
        return ModelSettings.parse(options | {"repeats": 10 if kind == "normal" else 2})
    folds, repeats, trees = (5, 2, 50) if people < 100 else (5 if kind == "normal" else 3, 1, 20)
    options |= {"folds": folds, "repeats": repeats, "forest": {"trees": trees}}
    return ModelSettings.parse(options | {"net": {"penalties": 30, "mixings": (0.1, 1.0)}})


def groups_of(kind, people, rng):
    if kind == "households":
        return np.repeat(np.arange(people), rng.integers(1, 5, people))[:people]
    shares = np.array([0.5, 0.3, 0.2]) if kind == "waves" else np.linspace(1, 3, 15)
    return np.searchsorted(np.cumsum(shares / shares.sum()), (np.arange(people) + 0.5) / people)


def null_study(kind, people, targets, seed):
    """Return a study in which no feature says anything about any target's mean."""
    effects = {f"t{number}": Effect(0) for number in range(targets)}
    dataset, rng = simulate_table(people, FEATURES, effects, seed=seed).dataset, rng_for(seed, kind)
    y = dataset.y
    if kind == "skewed":
        y = np.exp(y)
    elif kind == "unequal variances":
        # The first feature is standard normal: one SD more of it doubles the targets' SD.
        y = y * 2 ** np.nan_to_num(dataset.x[:, :1])
    elif kind in GROUPS:
        group = groups_of(kind, people, rng)
        shared = simulate_table(people, FEATURES, effects, missing=0, seed=seed + 1).dataset
        x, y = dataset.x + shared.x[group], y + shared.y[group]
        dataset = replace(dataset, x=x, covariates=pl.DataFrame({"group": group}))
    return replace(dataset, y=y)


def false_positives(model, people, kind, options):
    settings = null_settings(model, people, kind)
    # blend pools a study's targets, so it gets as many as a real study has.
    each = 5 if model == "blend" else 50
    p = []
    for study in range(-(-options.targets // each)):
        seed = seed_for(options.seed, model, people, kind, study)
        found = evaluate(null_study(kind, people, each, seed), settings, seed=seed)
        p += found.performance.filter(model=model)["p"].to_list()
    shares = {f"p ≤ {level}": f"{np.mean(np.array(p) <= level):.1%}" for level in (0.05, 0.01)}
    return {"targets": len(p), **shares}


def power(model, people, true_r, options):
    """Coverage is of the r that the model, fitted on the whole study, reaches in new people."""
    settings, share, rows = ModelSettings(models=model), 0.5, []
    if model == "forest":
        trees = 300 if true_r < 0.5 else 50
        settings, share = ModelSettings(models=model, repeats=1, forest={"trees": trees}), 0.2
    effects = {f"t{number}": Effect(true_r) for number in range(10)}
    for study in range(max(1, round(share * options.targets / len(effects)))):
        seed = seed_for(options.seed, model, people, str(true_r), study)
        whole = simulate_table(people + NEW_PEOPLE, FEATURES, effects, seed=seed).dataset
        dataset, new = whole.rows(range(people)), slice(people, None)
        predictions = evaluate(dataset, settings, seed=seed).predictions
        tests = [h.test for h in HeldOut.each(Design(dataset, settings, seed=seed), predictions)]
        predicted = fit_predict(dataset, settings, model, whole.x[new], seed=seed)
        for test, scores, guesses in zip(tests, whole.y[new].T, predicted.T, strict=True):
            low, high = test.interval()
            reached = np.corrcoef(scores, guesses)[0, 1]
            rows.append([test.r[0], reached, test.p[0], low[0] <= reached <= high[0]])
    r, reached, p, covered = np.transpose(rows)
    return {
        "targets": len(p),
        "held-out r": f"{r.mean():.2f}",
        "r in new people": f"{reached.mean():.2f}",
        **{f"p ≤ {level}": f"{np.mean(p <= level):.1%}" for level in (0.05, 0.01)},
        "95% interval covers": f"{covered.mean():.1%}",
    }


def cells():
    for people, model in product((40, 600), MODELS):
        yield false_positives, model, people, "normal"
    for (people, true_r), model in product([(600, 0.3), (600, 0.6), (40, 0.6)], MODELS[:2]):
        yield power, model, people, true_r
    yield power, "ridge", 600, 0.2
    for people, model, kind in product((40, 600), MODELS[:2], KINDS[1:]):
        yield false_positives, model, people, kind


def main():
    parser = arguments(__doc__)
    parser.add_argument("--targets", type=int, default=50, help="in a null cell; the docs use 1000")
    parser.add_argument("--only", default="", help="a pattern for cells, such as 'power ridge 600'")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with threadpool_limits(1):
        for measure, *cell in cells():
            name, start = " ".join(map(str, [measure.__name__, *cell])), time.process_time()
            if re.search(options.only, name):
                found = measure(*cell, options) | {"CPU s": round(time.process_time() - start, 1)}
                print(f"{name}:", "; ".join(f"{k} {v}" for k, v in found.items()), flush=True)


if __name__ == "__main__":
    main()
