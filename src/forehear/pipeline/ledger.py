"""Digests of inputs and settings, by which a rerun knows what it may skip."""

import hashlib
from pathlib import Path

import pandas as pd

from forehear.core.results import product_version
from forehear.core.sound import Sound
from forehear.features import Source
from forehear.io.digests import digest, file_digest

__all__ = ["cache_key", "content_digest", "digest"]


def content_digest(source: Source) -> str | None:
    """None if the file cannot be read, which its reader will then explain."""
    if isinstance(source, Sound):
        return digest(source.rate_hz, hashlib.sha256(source.samples.tobytes()).hexdigest())
    if isinstance(source, pd.DataFrame):
        return digest(source.to_csv())
    return file_digest(Path(source))


def cache_key(*parts: object) -> str:
    """A digest of all that a result depends on, which includes the version that computes it."""
    return digest(product_version(), *parts)
