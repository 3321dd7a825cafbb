"""How much likelier is each frame under each fundamental than under none?

No formula fits real voices and instruments in real noise, so the ratio is learned by simulation
(see training/). A candidate is scored by 24 templates over its harmonics and the gaps between them,
and two small layers pool those over neighbouring frames and candidates, which lets them follow
glides. All candidates share the same weights.
"""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files

import numpy as np
from scipy.ndimage import maximum_filter1d

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import WIDTH, allocate, fill, kernel, maximum, padded, view
from forehear.core.sound import SoundSource

from .spectra import CHANNELS, STEPS_PER_OCTAVE, Singles, spectra, steps_of

RATIOS = (1 / 3, 1 / 2, 2 / 3, 1, 4 / 3, *np.arange(1.5, 7, 0.5).tolist(), 7, 7.5, 8, 9, 10, 11, 12)
OFFSETS = np.rint(STEPS_PER_OCTAVE * np.log2(RATIOS)).astype(np.int64)
# What each layer reads, as (plane, frame, bin) from a corner. The first reads the spectra at each
# ratio and the other planes at the candidate. The next two read every plane at 3 by 3 places.
TEMPLATE_TAPS = np.array(
    [(plane, 0, offset) for offset in OFFSETS - OFFSETS[0] for plane in range(CHANNELS)]
    + [(plane, 0, -OFFSETS[0]) for plane in range(CHANNELS, CHANNELS + 3)]
)
_SPACINGS = (1, 2)
MARGIN = 3  # of frames and of candidates, which those use up on each side

_PEAK_FRAMES = 200  # level is judged against the loudest frame this near
_QUIETEST_DB = -60.0
_CHUNK_FRAMES = 32  # so that a layer's input stays in the processor's cache


def planes(spectrum: Singles, level_db: Singles, candidates: range) -> Floats:
    """Stack the network's input, (plane, frame, bin), over all the candidates' ratios.

    Besides the spectra, there are planes of the pitch, its distance from 200 Hz, and the level.
    """
    bins = np.arange(candidates.start + OFFSETS[0], candidates.stop + OFFSETS[-1])
    inside = (bins >= 0) & (bins < spectrum.shape[-1])
    out = np.empty((CHANNELS + 3, len(level_db), len(bins)))
    np.multiply(spectrum.take(bins, axis=-1, mode="clip"), inside / 8, out=out[:CHANNELS])
    octaves = (bins - steps_of(200)) / STEPS_PER_OCTAVE
    out[-3], out[-2], out[-1] = octaves / 2, np.abs(octaves) / 2, level_db[:, None] / 30
    return out


def relative_db(level_db: Singles, *, causal: bool) -> Singles:
    level = np.maximum(level_db, -500)
    size = 2 * _PEAK_FRAMES + 1 if not causal else _PEAK_FRAMES + 1
    peak = maximum_filter1d(level, size, origin=_PEAK_FRAMES // 2 * causal, mode="nearest")
    return np.asarray(np.maximum(level - peak, _QUIETEST_DB))


def log_ratios(sound: SoundSource, candidates: range, *, causal: bool) -> Iterator[Floats]:
    """Yield log-likelihood ratios in blocks of (frame, candidate); -inf in digital silence."""
    wider = range(candidates.start - MARGIN, candidates.stop + MARGIN)
    for spectrum, level_db, middle in _with_neighbours(spectra(sound)):
        relative, parts = relative_db(level_db, causal=causal), []
        for start in range(middle.start, middle.stop, _CHUNK_FRAMES):
            stop = min(start + _CHUNK_FRAMES, middle.stop)
            rows = np.arange(start - MARGIN, stop + MARGIN).clip(0, len(level_db) - 1)
            parts.append(_scores(planes(spectrum[:, rows], relative[rows], wider), len(wider)))
        yield np.where(np.isfinite(level_db[middle])[:, None], np.concatenate(parts), -np.inf)


def _with_neighbours(
    blocks: Iterator[tuple[Singles, Singles]],
) -> Iterator[tuple[Singles, Singles, slice]]:
    """Yield each block joined to those on either side, and where it lies among them."""
    before: list[tuple[Singles, Singles]] = []
    current = next(blocks, None)
    while current is not None:
        after = next(blocks, None)
        joined = [*before, current, *([after] if after else [])]
        start = len(before[0][1]) if before else 0
        spectrum = np.concatenate([block[0] for block in joined], axis=1)
        level_db = np.concatenate([block[1] for block in joined])
        yield spectrum, level_db, slice(start, start + len(current[1]))
        before, current = [current], after


def _scores(x: Floats, candidates: int) -> Floats:
    weights, frames = _weights(), x.shape[1]
    x = _layer(
        x, TEMPLATE_TAPS, weights["templates"], weights["templates_bias"], frames, candidates
    )
    for n, spacing in enumerate(_SPACINGS):
        frames, candidates = frames - 2 * spacing, candidates - 2 * spacing
        frame, step, plane = np.indices((3, 3, len(x))).reshape(3, -1)
        taps = np.column_stack([plane, spacing * frame, spacing * step])
        x = _layer(x, taps, weights[f"layer{n}"], weights[f"layer{n}_bias"], frames, candidates)
    return np.asarray(np.tensordot(weights["sum"][0], x, 1)[:, :candidates] + weights["sum_bias"])


def _layer(
    x: Floats, taps: Ints, weights: Floats, bias: Floats, frames: int, candidates: int
) -> Floats:
    """Apply a layer, giving (plane, frame, candidate) padded to a whole number of lanes."""
    out, flat = allocate(len(weights), frames, padded(candidates)), np.append(x, np.zeros(WIDTH))
    _weigh(flat, np.ravel_multi_index(tuple(taps.T), x.shape), x.shape[2], weights, bias, out)
    return out


@kernel
def _weigh(x: Floats, taps: Ints, row: int, weights: Floats, bias: Floats, out: Floats) -> None:
    """Rectify weighted sums, four planes at a time, so that each tap is loaded less often."""
    for frame in range(out.shape[1]):
        for i in range(out.shape[2] // WIDTH):
            corner = frame * row + i * WIDTH
            for p in range(0, len(out), 4):
                a, b, c, d = fill(bias[p]), fill(bias[p + 1]), fill(bias[p + 2]), fill(bias[p + 3])
                for k in range(len(taps)):
                    value = view(x, corner + taps[k])[0]
                    a, b = a + weights[p, k] * value, b + weights[p + 1, k] * value
                    c, d = c + weights[p + 2, k] * value, d + weights[p + 3, k] * value
                for n, total in enumerate((a, b, c, d)):
                    view(out[p + n], frame)[i] = maximum(total, 0.0)


@cache
def _weights() -> dict[str, Floats]:
    with files(__package__).joinpath("weights.npz").open("rb") as file, np.load(file) as saved:
        return {name: np.ascontiguousarray(saved[name], dtype=np.float64) for name in saved}
