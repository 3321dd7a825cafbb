"""How much likelier is each frame under each fundamental than under none?

No formula fits real voices and instruments in real noise, so the ratio is learned by simulation
(see training/). Each pair of neighbouring candidates is scored by templates over its harmonics and
the gaps between them. Small layers then pool those over nearby pairs and frames, which lets them
follow glides, and the bends in pitch where voicing starts and stops. All pairs share the weights.
"""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import chain

import numpy as np
from scipy.ndimage import maximum_filter1d

from forehear.core.arrays import Floats, Ints

from .layers import GROUP, LANES, weigh
from .spectra import BINS, STEPS_PER_OCTAVE, WINDOWS, Singles, spectra, steps_of

RATIOS = (1 / 3, 1 / 2, 2 / 3, 1, 4 / 3, *np.arange(1.5, 7, 0.5).tolist(), 7, 7.5, 8, 9, 10, 11, 12)
_OFFSETS = np.rint(STEPS_PER_OCTAVE * np.log2(RATIOS)).astype(int)
_BELOW, _ABOVE = -int(_OFFSETS[0] // 2), int(_OFFSETS[-1] // 2)  # in pairs
_SPECTRAL = 2 * len(WINDOWS)  # each spectrum's even bins make one plane, and its odd bins another
# What the templates read, as (plane, pair, frame) from a corner: the spectra at each ratio, and the
# other planes at the pair itself.
TEMPLATE_TAPS = np.array(
    [(plane + n % 2, _BELOW + n // 2, 0) for plane in range(0, _SPECTRAL, 2) for n in _OFFSETS]
    + [(plane, _BELOW, 0) for plane in range(_SPECTRAL, _SPECTRAL + 3)]
)
# The later layers read every plane in a square: its side, and its spacing in pairs and in frames.
SQUARES = ((1, 1, 1), (3, 1, 1), (3, 1, 2), (3, 2, 2), (1, 1, 1))
MARGIN = 4  # the pairs that they use up on each side
PAST, AHEAD = 7, 3  # and the frames

_PEAK_FRAMES = 200  # level is judged against the loudest frame this near
_QUIETEST_DB = -60.0
_CENTRE_STEPS = float(steps_of(200))


def planes(spectrum: Singles, level_db: Singles, pairs: range) -> Singles:
    """Stack the network's input, (plane, pair, frame), over the pairs' margins and ratios.

    Pair k is the candidates 2k and 2k + 1. After the spectra come planes of the pitch, its distance
    from 200 Hz, and the level.
    """
    low, high = pairs.start - MARGIN - _BELOW, pairs.stop + MARGIN + _ABOVE
    out = np.zeros((_SPECTRAL + 3, high - low + 1, len(level_db)), np.float32)
    first, last = max(low, 0), min(high, BINS // 2)
    for odd in (0, 1):
        out[odd:_SPECTRAL:2, first - low : last - low] = spectrum[:, 2 * first + odd : 2 * last : 2]
    octaves = (2 * np.arange(low, high + 1)[:, None] - _CENTRE_STEPS) / STEPS_PER_OCTAVE
    out[-3], out[-2], out[-1] = octaves, np.abs(octaves), level_db / 10
    return out


def relative_db(level_db: Singles, *, causal: bool) -> Singles:
    level = np.maximum(level_db, -500)
    size = 2 * _PEAK_FRAMES + 1 if not causal else _PEAK_FRAMES + 1
    peak = maximum_filter1d(level, size, origin=_PEAK_FRAMES // 2 * causal, mode="nearest")
    return np.asarray(np.maximum(level - peak, _QUIETEST_DB))


def log_ratios(
    stretches: Iterator[Singles], candidates: range, *, causal: bool
) -> Iterator[Floats]:
    """Yield each stretch's log-likelihood ratios, (frame, candidate); -inf in digital silence."""
    pairs = range(candidates.start // 2, (candidates.stop + 1) // 2)
    for spectrum, relative, silent in _in_context(map(spectra, stretches), causal=causal):
        scores = _scores(planes(spectrum, relative, pairs), len(pairs))
        scores[silent] = -np.inf
        yield scores[:, candidates.start % 2 :][:, : len(candidates)]


def _in_context(
    blocks: Iterator[tuple[Singles, Singles]], *, causal: bool
) -> Iterator[tuple[Singles, Singles, Ints]]:
    """Yield each block's spectra and relative levels, with margins, and its silent frames.

    The sound's first and last frames are repeated to fill the margins beyond them.
    """
    if (first := next(blocks, None)) is None:
        return
    spectrum, level_db = first
    past, past_db = spectrum[..., [0] * PAST], level_db[[0] * PAST]
    for after in chain(blocks, [None]):
        ahead, ahead_db = after or (spectrum[..., [-1] * AHEAD], level_db[[-1] * AHEAD])
        relative = relative_db(np.concatenate([past_db, level_db, ahead_db]), causal=causal)
        yield (
            np.concatenate([past[..., -PAST:], spectrum, ahead[..., :AHEAD]], axis=-1),
            relative[len(past_db) - PAST : len(past_db) + len(level_db) + AHEAD],
            np.flatnonzero(np.isinf(level_db)),
        )
        past, past_db, spectrum, level_db = spectrum, level_db, ahead, ahead_db


def _scores(inputs: Singles, pairs: int) -> Floats:
    """Run the network, giving (frame, candidate).

    A plane keeps its width from layer to layer, so the ends of its rows hold sums that are of no
    use. They feed only other such sums.
    """
    layers, (_, rows, frames) = _layers(), inputs.shape
    x, size = inputs.ravel(), rows * frames
    rows = pairs + 2 * MARGIN
    largest = max(len(bias) for _, _, bias in layers) * (rows * frames + 3 * LANES)
    spare = np.empty((2, largest), np.float32)
    for n, (taps, weights, bias) in enumerate(layers):
        distances = taps @ (size, frames, 1)
        rows -= taps[-1, 1] * (n > 0)
        size = (rows * frames // LANES + 1 | 1) * LANES  # odd, so planes do not share cache sets
        out = spare[n % 2, : len(bias) * size].reshape(-1, size)
        weigh(x, distances, weights, bias, 0.0 if n < len(layers) - 1 else -np.inf, out)
        x = spare[n % 2]
    scores = out[:2, : pairs * frames].reshape(2, pairs, frames)[..., : frames - PAST - AHEAD]
    return np.ascontiguousarray(scores.T, np.float64).reshape(-1, 2 * pairs)


@cache
def _layers() -> list[tuple[Ints, Singles, Singles]]:
    """Load each layer's taps, its weights as (plane, tap), and its biases."""
    with files(__package__).joinpath("weights.npz").open("rb") as file, np.load(file) as saved:
        weights = [saved[f"weights{n}"] for n in range(1 + len(SQUARES))]
        biases = [saved[f"bias{n}"] for n in range(1 + len(SQUARES))]
    taps = [TEMPLATE_TAPS]
    for (side, pair_spacing, frame_spacing), inputs in zip(SQUARES, biases, strict=False):
        pair, frame, plane = np.indices((side, side, len(inputs))).reshape(3, -1)
        taps.append(np.column_stack([plane, pair_spacing * pair, frame_spacing * frame]))
    weights[-1], biases[-1] = np.tile(weights[-1], (GROUP // 2, 1)), np.tile(biases[-1], GROUP // 2)
    return list(zip(taps, weights, biases, strict=True))
