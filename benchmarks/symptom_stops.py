"""How often scoring and screening stop on simulated PHQ and GAD-7 answers, honest and miscoded."""

from collections import Counter

import numpy as np
from answer_stops import outcome
from timing import arguments, print_table

from phonetrait.analyses.screening.values import find_wild_scores
from phonetrait.traits.instruments import built_in

SIZES = (10, 20, 50, 100, 300, 1000, 3000)


def honest_answers(count, people, rng):
    """Draw a sample, from very healthy to clinical, whose last item is seldom endorsed."""
    loadings = rng.uniform(0.5, 0.85, count)
    pull = loadings * rng.normal(size=(people, 1))
    pull += np.sqrt(1 - loadings**2) * rng.normal(size=(people, count))
    pull += rng.uniform(-1.5, 1.2) + rng.normal(0, 0.3, count) - (np.arange(count) == count - 1)
    answers = np.digitize(pull, np.array([0, 1, 1.5]) * rng.uniform(0.8, 1.4)).astype(float)
    careless = rng.random(people) < rng.choice([0, 0.02, 0.1])
    answers[careless] = rng.integers(4, size=(careless.sum(), count))
    answers[rng.random(answers.shape) < rng.choice([0, 0.03])] = np.nan
    return answers


def stops(people, studies):
    """Count the stops among the studies of all three instruments."""
    found = Counter()
    for name in ("phq9", "phq8", "gad7"):
        count = len(built_in()[name].items)
        for seed in range(studies):
            answers = honest_answers(count, people, np.random.default_rng([seed, people, count]))
            found["studies"] += 1
            found["honest: scoring stops"] += bool(outcome(answers, name))
            found["honest: a wild score"] += bool(find_wild_scores(answers.sum(axis=1)[:, None]))
            found["coded from 1: stops"] += "--codes=1,2,3,4" in outcome(answers + 1, name)
            answers[:, -1] += 1
            found["one item from 1: stops"] += bool(outcome(answers, name))
    return {"people": people, **found}


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--studies", type=int, default=25)
    studies = parser.parse_args().studies
    print_table([stops(people, studies) for people in SIZES])
