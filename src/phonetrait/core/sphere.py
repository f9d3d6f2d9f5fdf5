"""Places on Earth as unit vectors, for which no meridian or pole is special."""

import numpy as np
from numpy.typing import ArrayLike

from phonetrait.core.dataset import Floats
from phonetrait.core.units import EARTH_METRES


def unit_vectors(latitude: ArrayLike, longitude: ArrayLike) -> Floats:
    """Return one row of x, y and z for each fix."""
    north, east = np.radians(np.asarray(latitude)), np.radians(np.asarray(longitude))
    ring = np.cos(north)
    return np.column_stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)])


def arc_metres(squared_chord: Floats) -> Floats:
    """Turn squared straight distances between unit vectors into great-circle distances."""
    return 2 * EARTH_METRES * np.arcsin(np.minimum(np.sqrt(squared_chord) / 2, 1))
