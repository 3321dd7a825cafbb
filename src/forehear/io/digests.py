"""Short, fixed-length names for contents and settings, by which a change is noticed."""

import hashlib
import json
import os
from pathlib import Path

from forehear.core.results import product_version

_SALT = "0.1.0"  # stored records and the names of some files depend on this, so it never changes


def digest(*parts: object) -> str:
    """Compute the SHA-256 of any values that JSON can hold."""
    return hashlib.sha256(json.dumps([_SALT, *parts], sort_keys=True).encode()).hexdigest()


def cache_key(*parts: object) -> str:
    """Digest all that a result depends on, which includes the version that computes it."""
    return digest(product_version(), *parts)


def file_digest(path: Path) -> str | None:
    """Compute a file's SHA-256, or give None if it cannot be read or, like a pipe, only once."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def place_digest(path: Path) -> str:
    """Compute the SHA-256 of a file's full path, so that a record does not reveal it."""
    return hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
