"""Random streams that depend on what a task is, never on when or where it runs."""

import hashlib
import json

import numpy as np


def seed_for(seed: int, *identity: str | int) -> int:
    """Derive a 32-bit seed from the study's seed and the names that identify a task."""
    words = json.dumps([str(part) for part in (seed, *identity)])
    return int.from_bytes(hashlib.blake2b(words.encode(), digest_size=4).digest())


def rng_for(seed: int, *identity: str | int) -> np.random.Generator:
    """Return the generator of one task."""
    return np.random.default_rng(seed_for(seed, *identity))
