"""The nested tertile search beside scikit-learn's, and Mønsted's findings on PhoneStudy."""

from dataclasses import replace

import numpy as np
import polars as pl
from tertiles_peer import predict_with_grid_search
from threadpoolctl import threadpool_limits
from timing import arguments, print_table, timed

from phonetrait.analyses.tertiles.labels import label
from phonetrait.analyses.tertiles.protocols import TertileClassifier
from phonetrait.analyses.tertiles.run import tertiles
from phonetrait.analyses.tertiles.settings import TertileSettings
from phonetrait.core.dataset import Dataset
from phonetrait.models.folds import make_folds
from phonetrait.models.preparation import SortedFeatures
from phonetrait.synthetic.table import Effect, simulate_table

DOMAINS = ("O", "C", "E", "A", "ES")


def phonestudy(data):
    """Return the five domains with the communication and mobility columns."""
    table = pl.read_csv(data / "phonestudy" / "phonestudy.csv.gz", infer_schema_length=None)
    dictionary = pl.read_csv(data / "phonestudy" / "dictionary.csv").filter(
        pl.col("class").is_in(["communication", "mobility"])
    )
    x = table[dictionary["feature"].to_list()].cast(pl.Float64).to_numpy()
    people = tuple(map(str, range(len(table))))
    return Dataset(people, x, dictionary, table[list(DOMAINS)].to_numpy(), DOMAINS)


def side_by_side(dataset, people):
    """Time one cross-validation of extraversion with the default grid, on one core."""
    x, scores = dataset.x[:people], dataset.y[:people, DOMAINS.index("E")]
    settings = TertileSettings()
    folds = make_folds(people, 5, seed=0, strata=label(scores, scores))

    def ours():
        classifier = TertileClassifier(SortedFeatures(x), scores, settings)
        return [classifier.honest(fold, seed=0).predictions for fold in folds]

    def peer():
        return [predict_with_grid_search(x, scores, fold, settings, seed=0)[0] for fold in folds]

    (our_time, our_labels), (peer_time, peer_labels) = timed(ours, repeats=2), timed(peer)
    return {
        "People": people,
        "phonetrait, s": our_time,
        "Pipeline + GridSearchCV, s": peer_time,
        "Times faster": peer_time / our_time,
        "Same predictions": int(np.sum(np.concatenate(our_labels) == np.concatenate(peer_labels))),
    }


def findings(dataset, settings):
    """Print both protocols and the overfitting experiment."""
    seconds, tables = timed(lambda: tertiles(dataset, settings, seed=0))
    print_table(tables.tertiles.drop("note", "p_permutation").to_dicts())
    print_table(tables.overfitting_mean.to_dicts())
    print(f"{seconds:.0f} s on one core\n")


def false_alarms(people, traits=300):
    """Test many simulated traits that are pure noise, on a small grid."""
    effects = {f"t{trait}": Effect(0) for trait in range(traits)}
    dataset = simulate_table(people, 100, effects, seed=1).dataset
    settings = TertileSettings(c=(1,), gamma=(0.3,), features=(2, 5), sizes=())
    rows = tertiles(dataset, settings, seed=0).tertiles.filter(protocol="honest")
    return {
        "People": people,
        "Mean improvement": rows["improvement"].mean(),
        "Share with p <= .05": (rows["p"] <= 0.05).mean(),
    }


def main():
    parser = arguments(__doc__)
    parser.add_argument("--findings", action="store_true", help="run the default analysis")
    parser.add_argument("--noise", action="store_true", help="run it on simulated random traits")
    parser.add_argument("--calibration", action="store_true", help="count false alarms")
    options = parser.parse_args()
    dataset = phonestudy(options.data)
    with threadpool_limits(1):
        if options.findings:
            findings(dataset, TertileSettings())
        if options.noise:
            noise = replace(dataset, y=np.random.default_rng(0).normal(size=dataset.y.shape))
            findings(noise, TertileSettings(sizes=(20, *TertileSettings().sizes)))
        if options.calibration:
            print_table([false_alarms(people) for people in (38, 120)])
        if not (options.findings or options.noise or options.calibration):
            print_table([side_by_side(dataset, people) for people in (38, len(dataset.people))])


if __name__ == "__main__":
    main()
