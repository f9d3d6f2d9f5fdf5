"""Small simulated studies, taken through the real analyses so that their tables cannot drift."""

import numpy as np
import polars as pl

from phonetrait.analyses.behaviours.run import behaviours
from phonetrait.analyses.behaviours.settings import BehaviourSettings
from phonetrait.analyses.checks.run import checks
from phonetrait.analyses.checks.settings import CheckSettings
from phonetrait.analyses.descriptives.run import describe
from phonetrait.analyses.explain.run import explain
from phonetrait.analyses.explain.settings import ExplainSettings
from phonetrait.analyses.projections.run import projections
from phonetrait.analyses.projections.settings import ProjectionSettings
from phonetrait.analyses.tertiles.run import tertiles
from phonetrait.analyses.tertiles.settings import TertileSettings
from phonetrait.core.dataset import CLASSES, Dataset
from phonetrait.core.results import NOTES, notes_as_table
from phonetrait.features.settings import FeatureSettings
from phonetrait.ingest.settings import InclusionSettings
from phonetrait.models.evaluation import evaluate
from phonetrait.models.settings import ModelSettings
from phonetrait.traits.settings import TraitSettings
from tests.study.support import disclosed

SETTINGS = {
    "inclusion": InclusionSettings(min_days=9, min_events={"calls": 5}),
    "features": FeatureSettings(night_start="21:30"),
    "traits": TraitSettings(instrument="bfi44"),
    "models": ModelSettings(folds=5, repeats=2, permutations=199),
    "explain": ExplainSettings(shuffles=2, search_resamples=20),
    "tertiles": TertileSettings(
        c=[1], gamma=[0.3], features=[2], repeats=1, sizes=[30], subsamples=3
    ),
    "projections": ProjectionSettings(methods=["pca", "sdr"], components=2, features=3, repeats=1),
    "checks": CheckSettings(shuffles=39),
}
MARKUP = "<b>x</b>"
FORMULA = "=1+1"
MATHS = r"$\frac{a$ & $b_$"
END_OF_SCRIPT = "</script><!-- 電話 \x0b"

ENTRIES = [
    ("call_count__day__total", "Calls, by day: total", "day/night"),
    ("call_count__night__daily_mean", "Calls, at night: mean per day", "day/night"),
    ("call_count__night__total", "Calls, at night: total", "day/night"),
    ("late_talk", "Calls at night", ""),
    ("mean_dur_call_out", "", ""),
    ("app_simi_dayNight", "app_simi_dayNight", ""),
    ("battery_level", "Charge", "%"),
    ("num_com.amazonmusic", "", ""),
    ("夜の電話", "", ""),
]
SEARCHES = {
    "night calls": [2, 1, 3, 0],
    '"Calls", at night': [2, 1, 3, 0],
    "nights": [2, 5, 1, 3, 0],
    "batteries": [6],
    "outgoing call duration": [4],
    "music": [7],
    "電話": [8],
    "call_count__night__daily_mean": [1],
    "at": [3, 2, 1],
    "night batteries": [],
    " ": [*range(9)],
}
"""What each query should find among the entries, in order."""


def dictionary_of(size):
    return pl.DataFrame(
        {
            "feature": [f"measure_{n}__outgoing__weekend__daily_mean" for n in range(size)],
            "class": [CLASSES[n % 5] for n in range(size)],
            "day_night": [n % 3 == 0 for n in range(size)],
            "unit": "s",
            "description": [
                f"Time spent on activity {n}, outgoing only, at weekends: mean per observed day"
                for n in range(size)
            ],
        }
    )


def dataset_of(targets, dictionary, people=150):
    """The first two targets depend on features 0 and 1; the last differs by operating system."""
    rng = np.random.default_rng(5)
    x = rng.normal(size=(people, dictionary.height))
    y = rng.normal(size=(people, len(targets)))
    y[:, :2] += x[:, :2] + 0.5 * x[:, 2:4]
    android = rng.random(people) < 0.5
    y[:, -1] += 2 * android
    x[:, 4] += 4 * android
    x[:, 1] = 300 * np.exp(2 * x[:, 1])
    items = np.repeat(y, 3, axis=1) + rng.normal(size=(people, 3 * len(targets)))
    names = [f"q{n}" for n in range(items.shape[1])]
    return Dataset(
        people=tuple(map(str, range(people))),
        x=x,
        dictionary=dictionary,
        y=y,
        targets=tuple(targets),
        covariates=pl.DataFrame({"os": np.where(android, "android", "ios")}),
        items=pl.DataFrame(items, schema=names),
        key=pl.DataFrame({"item": names, "trait": np.repeat(targets, 3), "reversed": False}),
    )


def log_tables(targets, category):
    streams = {"stream": ["calls", "wifi"]}
    days = [(stream, day, 150 - day) for stream in streams["stream"] for day in range(1, 31)]
    return {
        "flow": pl.DataFrame({"step": ["in the logs", "analysed"], "people": [160, 150]}),
        "exclusions": pl.DataFrame({"reason": ["fewer than 9 observed days"], "people": [10]}),
        "coverage_summary": pl.DataFrame(
            streams
            | {"people": 150, "median_days": 28.5, "min_days": 9, "max_days": 30, "events": 12345}
        ),
        "coverage": pl.DataFrame(streams | {"events": 1}).join(
            pl.DataFrame({"person": range(150)}), how="cross"
        ),
        "coverage_by_day": pl.DataFrame(days, ["stream", "study_day", "people"], orient="row"),
        "row_counts": pl.DataFrame(streams | {"read": 12400, "kept": 12345, "set_aside": 55}),
        "audit_summary": pl.DataFrame(streams | {"reason": "duplicate", "rows": 55, "people": 7}),
        "app_time_summary": pl.DataFrame(
            {"category": [category, "uncategorised"], "share": [0.9, 0.1], "people": 150}
        ),
        "reliability": pl.DataFrame(
            {
                "target": targets,
                "items": 3,
                "n": 150,
                "alpha": 0.65,
                "alpha_low": 0.6,
                "alpha_high": 0.7,
            }
        ),
    }


def analyse(dataset, **about):
    """Return what may be shown, and the facts about the run."""
    models = SETTINGS["models"]
    scores = evaluate(dataset, models, seed=3)
    results = {
        "models": scores,
        "behaviours": behaviours(dataset, models, BehaviourSettings(), seed=3),
        "explain": explain(dataset, scores.performance, models, SETTINGS["explain"], seed=3),
        "tertiles": tertiles(dataset, SETTINGS["tertiles"], seed=3),
        "projections": projections(dataset, SETTINGS["projections"], SETTINGS["tertiles"], seed=3),
        "checks": checks(dataset, models, SETTINGS["checks"], seed=3),
        "descriptives": describe(dataset),
    }
    tables = log_tables(list(dataset.targets), dataset.targets[0])
    for result in results.values():
        tables |= result.tables()
    notes = [note.about(step) for step, result in results.items() for note in result.notes]
    tables[NOTES] = notes_as_table(notes)
    return disclosed(tables, dataset), {
        "title": "A simulated study",
        "simulated": True,
        "seed": 3,
        "versions": {"phonetrait": "9.8.7", "python": "3.11.0"},
        "formats": ["aware"],
        "instrument": "bfi44",
        "people": len(dataset.people),
        "features": dataset.dictionary.height,
        "settings": {step: values.model_dump(mode="json") for step, values in SETTINGS.items()},
        **about,
    }


def plain_study():
    return analyse(dataset_of(["E", "C", "A", "N"], dictionary_of(10)))


def oddly_named_study():
    odd = [MARKUP, MATHS, END_OF_SCRIPT, FORMULA, "_WIDE MAMMOTH" * 12]
    dictionary = dictionary_of(5).with_columns(
        feature=pl.Series(odd), description=pl.Series(odd), unit=pl.Series(odd)
    )
    return analyse(dataset_of([MARKUP, MATHS, "WELLBEING_" * 6, FORMULA], dictionary), title=MARKUP)
