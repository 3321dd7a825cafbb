"""Randomness comes from an ``rng`` argument, never from global state."""

from typing import TypeAlias

import numpy as np

from .errors import check_integer

Seed: TypeAlias = np.random.Generator | int | None


def generator(rng: Seed) -> np.random.Generator:
    """Turn a seed into a NumPy generator. A generator is passed on, and None seeds a new one."""
    if rng is not None and not isinstance(rng, np.random.Generator):
        check_integer("the seed", rng, 0)
        return np.random.default_rng(int(rng))  # a whole number may come as a float
    return np.random.default_rng(rng)
