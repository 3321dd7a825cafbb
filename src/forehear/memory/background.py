"""The pool of values from which a new tone is taken to come: the memory listener's prior."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from forehear.core.errors import InputError, concerning
from forehear.core.simd import allocate, padded
from forehear.core.steps import Steps

from .filtering import Background

Pool: TypeAlias = Mapping[str, Any]

_MOST_POINTS = 256  # a pool of more distinct values is binned


def pools_of(material: Sequence[Steps]) -> tuple[Pool, ...]:
    """Count each feature's distinct values, or its labels, in all of the material."""
    if len({tuple(bool(f.categories) for f in steps.features) for steps in material}) > 1:
        raise InputError("the sequences must have the same features, as labels or as numbers")
    pools = []
    for f, feature in enumerate(material[0].features):
        counts = pd.Series(np.concatenate([steps.symbols(f) for steps in material])).value_counts()
        if not len(counts):
            raise InputError(f"every value of {feature.name} is missing")
        points, weights = (counts := counts.sort_index()).index.to_numpy(), counts.to_numpy()
        pool: dict[str, Any] = {}
        if not feature.categories and len(points) > _MOST_POINTS:
            grid, pool["spacing"] = np.linspace(points[0], points[-1], _MOST_POINTS, retstep=True)
            bins = np.rint((points - points[0]) / pool["spacing"]).astype(np.int64)
            points, weights = grid, np.bincount(bins, weights, _MOST_POINTS)
        pool["labels" if feature.categories else "values"] = points[weights > 0].tolist()
        pools.append(pool | {"weights": (weights[weights > 0] / weights.sum()).tolist()})
    return tuple(pools)


def checked_pools(prior: Any) -> tuple[Pool, ...]:
    """Check a pool, or one for each feature. Weights that are left out are equal."""
    pools = []
    for pool in [prior] if isinstance(prior, Mapping) else prior:
        try:
            (name,) = {*pool} - {"weights", "spacing"}
            points: Any = np.array(pool[name], {"values": np.float64, "labels": str}[name], ndmin=1)
            weights = np.array(pool.get("weights", np.ones(len(points))), np.float64)
            spacing = {"spacing": float(pool["spacing"])} if "spacing" in pool else {}
            numbers = np.hstack([weights, *spacing.values(), *[points] * (name == "values")])
            is_sound = np.isfinite(numbers).all() and weights.min() >= 0 < weights.max()
            is_sound &= points.shape == weights.shape == (len(points),)
        except (TypeError, ValueError, KeyError):
            is_sound = False
        if not is_sound:
            with concerning("prior"):
                raise InputError(
                    'each feature needs a pool, such as {"values": [60, 62], "weights": [3, 1]} '
                    'or {"labels": ["A", "B"]}'
                )
        pools.append({**spacing, name: points.tolist(), "weights": weights.tolist()})
    if not pools:
        raise InputError("the prior has no feature")
    return tuple(pools)


def background_of(pools: Sequence[Pool], label_counts: Sequence[int]) -> Background:
    """Lay pools out for the filter. For labels, ``spacing`` is how many of them there are."""
    values, weights = allocate(2, len(pools), padded(max(len(pool["weights"]) for pool in pools)))
    for f, pool in enumerate(pools):
        count = len(pool["weights"])
        values[f, :count] = pool.get("values", range(count))
        weights[f, :count] = np.divide(pool["weights"], sum(pool["weights"]))
    mean = (values * weights).sum(axis=1)
    sd = np.sqrt(((values - mean[:, None]) ** 2 * weights).sum(axis=1))
    spacing = [n or pool.get("spacing", 0) for pool, n in zip(pools, label_counts, strict=True)]
    return Background(values, weights, np.array(spacing, np.float64), mean, sd)
