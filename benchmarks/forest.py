"""Our random forest beside ranger: time a tree on one thread, and held-out accuracy.

Both sides get the same imputed table, and both times include sorting it. With importance, ranger
shuffles each feature once in each tree's out-of-bag rows, and we shuffle each feature as often as
`explain` does by default, in a held-out tenth.
"""

import subprocess
import time

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits
from timing import arguments, print_table

from phonetrait.analyses.explain.settings import ExplainSettings
from phonetrait.models.learners.forest.learner import Forest
from phonetrait.models.learners.ridge import Ridge
from phonetrait.models.preparation import SortedFeatures
from phonetrait.models.settings import ForestSettings, PreparationSettings
from phonetrait.models.training import training_set

TURNS = 3
RANGER = """
suppressMessages(library(ranger))
a <- commandArgs(TRUE); n <- as.integer(a[2:6])
d <- matrix(readBin(a[1], "double", n[1] * n[2]), n[1], byrow = TRUE)
colnames(d) <- paste0("x", seq_len(n[2]))
train <- seq_len(n[3]); x <- d[train, -1]; y <- d[train, 1]
start <- proc.time()
fit <- ranger(x = x, y = y, num.trees = n[4], mtry = n[5], num.threads = 1, seed = 1,
              importance = a[7], oob.error = a[7] != "none", verbose = FALSE)
cat(sum((proc.time() - start)[1:2]), predict(fit, d[-train, -1], num.threads = 1)$predictions)
"""


def ranger(options, x, y, rows, trees, mtry, importance="none"):
    script, table = options.work / "forest.R", options.work / "forest.bin"
    script.write_text(RANGER)
    np.column_stack([y, x]).tofile(table)
    sizes = [len(x), x.shape[1] + 1, rows, trees, mtry]
    command = [options.rscript, script, table, *map(str, sizes), importance]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    seconds, *predicted = map(float, printed.split())
    return seconds, np.array(predicted)


def ours(x, y, rows, trees, mtry):
    """Return the CPU seconds of a fit, its predictions, the model and the held-out rows."""
    keep_all = PreparationSettings(near_zero_variance=False)
    train = training_set(SortedFeatures(x), np.arange(rows), keep_all, seed=1)
    start = time.process_time()
    fitted = Forest(ForestSettings(trees=trees, mtry=mtry)).fit(train, y[:rows, None], [1])
    seconds, test = time.process_time() - start, train.prepare(x[rows:])
    return seconds, fitted.predict(test)[:, 0], fitted, test


def r_squared(y, predicted):
    return float(1 - np.mean((y - predicted) ** 2) / y.var())


def compare(options, name, x, y, rows, trees, mtry):
    """Let the two take turns, since a shared machine's speed drifts. The shortest times count."""
    task = x, y, rows, trees, mtry
    turns = [(ours(*task)[:2], ranger(options, *task)) for _ in range(TURNS)]
    (seconds, predicted), (peer_seconds, peer_predicted) = (
        min(side, key=lambda turn: turn[0]) for side in zip(*turns, strict=True)
    )
    return {
        "data": name,
        "people × features": f"{rows:,} × {x.shape[1]:,}",
        "mtry": mtry,
        "trees": trees,
        "ours, ms a tree": 1000 * seconds / trees,
        "ranger, ms a tree": 1000 * peer_seconds / trees,
        "times faster": peer_seconds / seconds,
        "our R²": r_squared(y[rows:], predicted),
        "ranger's R²": r_squared(y[rows:], peer_predicted),
    }


def importance(options, x, y, rows):
    fit_seconds, _, fitted, test = ours(x, y, rows, 500, 42)
    rng, columns = np.random.default_rng(1), np.arange(x.shape[1])
    start = time.process_time()
    orders = [rng.permutation(len(test)) for _ in range(ExplainSettings().shuffles)]
    fitted.changes(test, [test.shuffled(columns, order) for order in orders], 0)
    seconds = time.process_time() - start
    peer_seconds, _ = ranger(options, x, y, rows, 500, 42, "permutation")
    return {
        "our fit, s": fit_seconds,
        "our importance, s": seconds,
        "ranger's fit with importance, s": peer_seconds,
        "times faster": peer_seconds / (fit_seconds + seconds),
    }


def ridge(options, raw, y, rows):
    """Time one fold of 35 targets. ranger grows a forest for each, so one is timed for all."""
    targets = np.column_stack([np.roll(y, shift) for shift in range(35)])[:rows]
    for _ in range(2):  # The first pass compiles.
        start = time.process_time()
        train = training_set(SortedFeatures(raw), np.arange(rows), PreparationSettings(), seed=1)
        Ridge().fit(train, targets, range(35)).predict(train.prepare(raw[rows:]))
        seconds = time.process_time() - start
    peer_seconds = 35 * ranger(options, imputed(raw, rows), y, rows, 500, 42)[0]
    return {
        "ridge, s": seconds,
        "ranger x 35, s": peer_seconds,
        "times faster": peer_seconds / seconds,
    }


def accuracy(options, x, y):
    """Cross-validate both forests on the same ten folds."""
    predicted = np.empty((2, len(y)))
    for test in np.array_split(np.arange(len(y)), 10):
        rows = len(y) - len(test)
        order = np.concatenate([np.delete(np.arange(len(y)), test), test])
        fold = imputed(x[order], rows), y[order], rows, 500, 42
        predicted[:, test] = ours(*fold)[1], ranger(options, *fold)[1]
    return {
        "our R², 10 folds": r_squared(y, predicted[0]),
        "ranger's R²": r_squared(y, predicted[1]),
        "correlation of predictions": float(np.corrcoef(predicted)[0, 1]),
    }


def imputed(x, rows):
    return np.where(np.isnan(x), np.nanmedian(x[:rows], axis=0), x)


def phonestudy(folder):
    table = pl.read_csv(folder / "phonestudy.csv.gz", infer_schema_length=None, null_values="NA")
    table = table.sample(fraction=1, shuffle=True, seed=1)
    return table[:, :1821].cast(pl.Float64).to_numpy(), table["E"].to_numpy()


def dense(rows, columns):
    """Simulate continuous features with no ties, and 1,000 more people to test on."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=(rows + 1000, columns))
    return x, 2 * x[:, 0] + x[:, 1] * x[:, 2] + np.abs(x[:, 3]) + rng.normal(size=len(x))


def main():
    parser = arguments(__doc__)
    parser.add_argument("--rscript", default="Rscript", help="an Rscript that has ranger")
    parser.add_argument("--accuracy", action="store_true", help="cross-validate on PhoneStudy too")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    *_, fitted, test = ours(*dense(40, 5), 40, 1, 1)  # Compile before the clock starts.
    fitted.changes(test, [test], 0)

    raw, y = phonestudy(options.data / "phonestudy")
    x = imputed(raw, 562)
    rows = [compare(options, "PhoneStudy", x, y, 562, *size) for size in ((500, 42), (100, 607))]
    shapes = ((40, 1000, 500), (600, 30, 500), (600, 2000, 300), (3000, 300, 100), (20000, 100, 20))
    for people, columns, trees in shapes:
        x_dense, y_dense = dense(people, columns)
        mtry = int(columns**0.5)
        rows.append(compare(options, "dense, simulated", x_dense, y_dense, people, trees, mtry))
    print_table(rows)
    print_table([importance(options, x, y, 562)])
    with threadpool_limits(1):
        print_table([ridge(options, raw, y, 562)])
    if options.accuracy:
        print_table([accuracy(options, raw, y)])


if __name__ == "__main__":
    main()
