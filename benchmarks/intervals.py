"""How often `predict`'s 90% intervals hold the scores of new simulated people."""

import tempfile

import polars as pl
from timing import arguments, print_table

import phonetrait
from phonetrait.synthetic.table import Effect, simulate_table

NEW_PEOPLE = 2000


def coverage(people, seed):
    """Return the share of new people covered; None if the study detected nothing."""
    dataset = simulate_table(people + NEW_PEOPLE, 100, {"E": Effect(0.5)}, seed=seed).dataset
    names = dataset.dictionary["feature"].to_list()
    table = pl.DataFrame(dataset.x, names, orient="row").with_columns(
        person=pl.Series(dataset.people), E=dataset.y[:, 0]
    )
    study, new = table.head(people), table.tail(NEW_PEOPLE)
    with tempfile.TemporaryDirectory() as out:
        phonetrait.evaluate(study, "E", out, predictors=names, checks=False, quiet=True)
        results = phonetrait.predict(out, new, traits=new.select("person", "E"), quiet=True)
    return results.validation["coverage"].first()


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--studies", type=int, default=20)
    studies, rows = parser.parse_args().studies, []
    for people in (150, 600):
        shares = pl.Series([coverage(people, seed) for seed in range(studies)]).drop_nulls()
        spread = {"mean": shares.mean(), "lowest": shares.min(), "highest": shares.max()}
        rows.append({"people": people, "studies with estimates": len(shares), **spread})
    print_table(rows)
