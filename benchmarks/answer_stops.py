"""How often scoring stops on honest simulated answers, and on miscoded ones."""

import re
from collections import Counter

import numpy as np
import polars as pl
from timing import arguments, print_table

from phonetrait.core.errors import InputError
from phonetrait.traits.instruments import built_in
from phonetrait.traits.loading import load_traits
from phonetrait.traits.settings import TraitSettings

SIZES = (10, 15, 20, 30, 50, 100, 300, 1000, 3000)
PERSONALITY = {name: key for name, key in built_in().items() if not key.summed}
STOPS = {"code order": "should rise", "reversal": "run against", "one item": "ran against"}


def honest_answers(instrument, people, rng):
    """Draw a study with its own reliability, skew, response styles and careless people."""
    points, count = int(instrument.scale[1]), len(instrument.items)
    strength, skew, yea = rng.uniform(0.45, 0.8), rng.uniform(0, 1.2), rng.uniform(0, 0.3)
    pull = np.empty((people, count))
    for domain in instrument.domains:
        trait, desirability = rng.normal(size=people), skew * rng.choice([-1, 1, 1])
        for item, is_reversed in instrument.scales[domain].items():
            loading = min(strength + rng.uniform(-0.15, 0.15), 0.9)
            lean = loading * trait + np.sqrt(1 - loading**2) * rng.normal(size=people)
            lean += desirability + rng.normal(0, 0.3)
            pull[:, int(item) - 1] = -lean if is_reversed else lean
    pull += rng.uniform(0, 0.5) + yea * rng.normal(size=(people, 1))
    pull *= rng.lognormal(0, rng.uniform(0, 0.5), (people, 1))
    answers = 1.0 + np.digitize(pull, np.linspace(-1, 1, points - 1) * rng.uniform(1, 2))
    if rng.random() < 0.25:  # An option that nobody but the careless uses.
        unused = rng.choice([1, 2, (points + 1) // 2])
        answers[answers == unused] = unused + 1
    for person in np.flatnonzero(rng.random(people) < rng.choice([0, 0.05, 0.1, 0.2])):
        boxes = (range(1, points + 1), [rng.integers(points) + 1], [1, points], [2, 3, 4])
        answers[person] = rng.choice(boxes[rng.integers(4)], count)
    answers[rng.random(answers.shape) < rng.choice([0, 0.03])] = np.nan
    return answers


def outcome(answers, name):
    """Return the message of the stop, or an empty text."""
    frame = pl.DataFrame(answers, [f"i{i + 1}" for i in range(answers.shape[1])], orient="row")
    try:
        load_traits(TraitSettings(instrument=name), frame.fill_nan(None), number_rows=True)
    except InputError as error:
        return str(error)
    return ""


def false_stops(people, studies):
    """Count the stops among honest studies of every instrument."""
    stops = Counter()
    for name, instrument in PERSONALITY.items():
        for seed in range(studies):
            rng = np.random.default_rng([seed, people, len(instrument.items)])
            if message := outcome(honest_answers(instrument, people, rng), name):
                stops[next((stop for stop in STOPS if STOPS[stop] in message), "other")] += 1
    counts = {stop: stops[stop] for stop in (*STOPS, "other")}
    return {"people": people, "honest studies": studies * len(PERSONALITY), **counts}


def power(name, people, studies):
    """Return how often a neutral answer coded last, and recoded items, stop scoring."""
    instrument, found = built_in()[name], Counter()
    top = int(instrument.scale[1])
    codes = np.insert(np.arange(1, top), top // 2, top)
    flipped = [int(i) - 1 for d in instrument.domains for i, r in instrument.scales[d].items() if r]
    for seed in range(studies):
        answers = honest_answers(instrument, people, np.random.default_rng([seed, people]))
        message = outcome(np.interp(answers, np.arange(1, top + 1), codes), name)
        advised = re.search(r"--codes=([\d,]+\d)", message)
        found["neutral last: stops"] += bool(message)
        found["with the right codes"] += bool(advised) and advised[1] == ",".join(map(str, codes))
        answers[:, flipped] = top + 1 - answers[:, flipped]
        found["recoded: stops"] += "--already-reversed" in outcome(answers, name)
    return {"instrument": name, "people": people, **{k: n / studies for k, n in found.items()}}


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--studies", type=int, default=25)
    studies = parser.parse_args().studies
    print_table([false_stops(people, studies) for people in SIZES])
    names = ("bfi10", "tipi", "bfi44")
    print_table([power(name, people, studies) for name in names for people in (20, 50, 300)])
