import numpy as np
import polars as pl

import phonetrait
from phonetrait.core.results import NOTES, notes_of
from phonetrait.study.privacy.disclosure import disclose
from phonetrait.study.stages.results import Sample
from phonetrait.study.steps import DATASET, STEPS
from phonetrait.study.store.cache import Cache
from phonetrait.study.store.migration import upgraded_tables

QUICK = {"predictors": "x*", "folds": 4, "repeats": 2, "permutations": 199, "quiet": True}


MODULE = '''
import polars as pl
from phonetrait.features.declaration import COMMUNICATION, measure
from phonetrait.features.summaries import TOTAL

@measure(COMMUNICATION, unit="calls", summaries=(TOTAL,))
def weighted(calls):
    """Calls, weighted."""
    return calls.with_columns(value=pl.lit(2.0))
'''
READING = MODULE.replace("2.0", "pl.read_csv(PATH, has_header=False).item()")


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def csv_files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.csv")}


def watch_steps(monkeypatch):
    """Return a list that collects the name of each step that is computed."""
    computed, put = [], Cache.put

    def recording(self, step, *arguments):
        computed.append(step.name)
        put(self, step, *arguments)

    monkeypatch.setattr(Cache, "put", recording)
    return computed


def disclosed(tables, dataset=None):
    """Put each table into the result of the step that declares it; return what may be shown."""
    held, notes = {}, notes_of(upgraded_tables(tables)[NOTES])
    for step in STEPS:
        own = {name: tables[name] for name in step.returns.roles() if name in tables}
        if step is DATASET and dataset:
            held[step] = Sample.of(dataset, **own, notes=notes)
        elif own and step is not DATASET:
            held[step] = step.returns(**own)
    return disclose(held)


def people_table(people=160, seed=0):
    """Simulate a table in which x0 carries E, x1 measures age, and age alone carries C."""
    rng = np.random.default_rng(seed)
    x, noise, age = rng.normal(size=(6, people)), rng.normal(size=(2, people)), rng.random(people)
    x[1] = age + 0.05 * x[1]
    return pl.DataFrame(
        {
            "person": [f"p{number}" for number in range(people)],
            **{f"x{number}": column for number, column in enumerate(x)},
            "age": 18 + 40 * age,
            "Sex": rng.choice(["female", "male"], people),
            "E": x[0] + noise[0],
            "C": 3 * age + noise[1],
        }
    )


def evaluated(table, targets="E", **options):
    """Run the models of `evaluate` alone."""
    options = QUICK | {"behaviours": False, "checks": False, "jobs": 1} | options
    return phonetrait.evaluate(table, targets, **options)
