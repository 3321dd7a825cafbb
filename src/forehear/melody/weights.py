"""All that a melody listener has learned, and how that is stored.

The shipped weights are arrays in ``weights.npz``. Those learned from a user's corpus travel in the
listener's settings, as Base64 of little-endian arrays. Either way, numbers have 16 bits.
"""

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.core.simd import allocate

from . import context, rhythm
from .keys import KEYS, KeyModel
from .networks import Networks
from .notes import CANDIDATES, PITCHES, UNKNOWN_LENGTH

SHIPPED_FILE = Path(__file__).with_name("weights.npz")
_SHAPES = {
    "first_note": (PITCHES,),
    "pitch": (context.LAYOUT.size,),
    "rhythm": (rhythm.LAYOUT.size,),
    "key_first": (KEYS,),
    "key_moves": (KEYS, CANDIDATES),
    "key_lengths": (KEYS, UNKNOWN_LENGTH + 1),
    "openings": (-1,),
}


@dataclass(frozen=True, eq=False)
class Weights:
    """The parts of a listener. There are three sorts.

    The shipped one mixes its ``networks``, its log-linear ``pitch`` weights and its ``keys``. One
    that was learned from nothing has no networks. One that was adapted corrects its ``base``.
    """

    first_note: Floats
    keys: KeyModel
    pitch: Floats
    rhythm: Floats | None
    openings: NDArray[np.uint32]  # of the melodies that it was trained on
    networks: Networks | None = None
    base: "Weights | None" = None

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Give the arrays that are stored, by name. Probabilities are stored as logarithms."""
        real = {"first_note": np.log(self.first_note), "pitch": self.pitch}
        if self.rhythm is not None:
            real["rhythm"] = self.rhythm
        if not self.base:
            real |= {f"key_{name}": np.log(p) for name, p in self.keys._asdict().items()}
        if self.networks:
            real |= {f"network_{name}": each for name, each in self.networks._asdict().items()}
        stored = {**real, "openings": np.unique(self.openings)}
        return {name: each.astype(_type_of(name)) for name, each in stored.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], base: "Weights | None") -> "Weights":
        """Undo `arrays`."""

        def real(name: str) -> Floats:
            (aligned := allocate(*arrays[name].shape))[:] = arrays[name]
            return aligned

        def shares(name: str) -> Floats:
            p = np.exp(real(name))
            return np.asarray(p / p.sum(axis=-1, keepdims=True))

        keys = base.keys if base else None
        has_networks = "network_output" in arrays
        networks = [real(f"network_{name}") for name in Networks._fields if has_networks]
        return cls(
            first_note=shares("first_note"),
            keys=keys
            or KeyModel(shares("key_first"), shares("key_moves"), np.exp(real("key_lengths"))),
            pitch=real("pitch"),
            rhythm=real("rhythm") if "rhythm" in arrays else None,
            openings=arrays["openings"],
            networks=Networks(*networks) if networks else None,
            base=base,
        )

    def record(self) -> dict[str, Any]:
        """Give learned weights in the types that JSON has."""
        texts = {k: base64.b64encode(v.tobytes()).decode() for k, v in self.arrays().items()}
        return {"start": _shipped_name() if self.base else "nothing", "weights": texts}

    @classmethod
    def from_record(cls, record: Any) -> "Weights":
        """Undo `record`, and refuse anything that it did not write."""
        try:
            if (start := record["start"]) not in ("nothing", _shipped_name()):
                raise ValueError("they adapt weights that this version of forehear does not have")
            arrays = {
                name: np.frombuffer(base64.b64decode(text), _type_of(name)).reshape(_SHAPES[name])
                for name, text in record["weights"].items()
            }
            if not all(np.isfinite(each).all() for each in arrays.values()):
                raise ValueError("some are not finite")
            return cls.from_arrays(arrays, None if start == "nothing" else shipped())
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"the learned weights cannot be used ({error}); make them again with forehear learn"
            ) from None


@cache
def shipped() -> Weights:
    """Load the weights that come with the package."""
    with np.load(SHIPPED_FILE) as arrays:
        return Weights.from_arrays(dict(arrays), None)


@cache
def _shipped_name() -> str:
    return f"shipped-{hashlib.sha256(SHIPPED_FILE.read_bytes()).hexdigest()[:8]}"


def _type_of(name: str) -> str:
    return "<u4" if name == "openings" else "<f2"
