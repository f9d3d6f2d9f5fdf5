import numpy as np
import polars as pl
import pytest

from phonetrait.traits.instruments import built_in


@pytest.fixture
def simulate():
    """Raw answers of simulated people, in the columns person, BFI_1, BFI_2 and so on."""

    def simulate(name="bfi44", people=60, seed=0):
        rng, instrument, answers = np.random.default_rng(seed), built_in()[name], {}
        low, high = instrument.scale
        for domain in instrument.domains:
            trait = rng.normal(size=people)
            for item, is_reversed in instrument.scales[domain].items():
                pull = (-trait if is_reversed else trait) * 0.7 + rng.normal(size=people) * 0.8
                answer = (low + high) / 2 + pull * (high - low) / 4
                answers[item] = np.clip(np.round(answer), low, high).astype(int)
        columns = {f"BFI_{item}": answers[item] for item in instrument.items}
        return pl.DataFrame({"person": [f"{i:03}" for i in range(people)], **columns})

    return simulate
