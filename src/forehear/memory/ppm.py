"""Prediction by partial matching, with the decay of Harrison, Bianco, Chait and Pearce (2020)."""

import logging
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.errors import InputError, concerning
from forehear.core.expectations import BY_TIME, Output
from forehear.core.listener import Listener, Prepared, Setup
from forehear.core.results import settings_of
from forehear.core.settings import About, Free
from forehear.core.steps import Steps, as_sequences, as_steps, numbered

from . import ngrams
from .presets import FOREVER_S, WithPresets
from .trials import are_frames, by_group, onsets_in_order

logger = logging.getLogger("forehear")

_NAMES = ["short_s", "long_weight", "half_life_s", "noise", "carries"]
PRESETS = {
    "ideal": dict(zip(_NAMES, [0, 1, FOREVER_S, 0, False], strict=True)),
    "human": dict(zip(_NAMES, [0, 0.6, 3.5, 0.8, False], strict=True)),
    "long-term": dict(zip(_NAMES, [15, 0.02, 500, 1.3, True], strict=True)),
}
_MOST_NUMBERS = 500  # distinct values of a feature; any more, and they are measurements
_MANY_NUMBERS = 30  # so are this many, if most of them occur only once
_MOST_SYMBOLS = 100_000
_DECIMALS = 6
_RANKED = 256  # the latest surprisals, over which a change is sought
_RANK_SEED = 0
_FROM_PRESET: Any = None


@dataclass(frozen=True, kw_only=True)
class PPM(WithPresets, Listener):
    """Predict each symbol from what followed the same context before, with counts that may decay.

    Contexts of every length up to ``order`` are blended, the longest having the most say. Labels
    are symbols, and so is each distinct number. Several features are predicted independently.
    A setting that is left out takes its value from the ``preset``.

    Parameters
    ----------
    preset
        "ideal" has no decay and no noise. "human" is PPM-Decay as Harrison et al. (2020) fitted
        it, and "long-term" is as Bianco et al. (2020) did.
    order
        The longest context. With 1, the listener learns transition probabilities.
    buffer_items, buffer_s, buffer_weight
        An n-gram weighs ``buffer_weight`` until its first symbol is ``buffer_items`` back, or
        ``buffer_s`` seconds old.
    within_buffer
        Whether only n-grams and contexts that are shorter than ``buffer_s`` are used.
    short_weight, short_s, long_weight
        Its weight then falls exponentially from the first to the last, in ``short_s`` seconds.
    half_life_s, asymptote
        After that, it falls toward the ``asymptote`` with this half-life.
    noise, noise_seed
        Each retrieval adds the absolute value of a normal number with this SD to a weight. With
        a seed, every output comes from that draw. By default the noise's mean is added, which gives
        a typical listener. Only ``rank_statistic`` then comes from a draw, that of the seed 0,
        because its published threshold assumes random noise.
    carries, pause_s
        Whether the counts last from one group of steps, or trial, to the next; and the time from a
        trial's last onset to the next trial's first.
    smoothing
        The weight of the latest surprisal in ``surprisal_drop``.
    alphabet_size
        How many symbols are possible, if that is more than occur.
    alphabet
        Each feature's symbols. Any others that the input holds are added.
    corpus
        Sequences that are heard before the input, as `exposed_to` records them.

    Notes
    -----
    Besides the usual outputs, a result has each feature's ``entropy``, and two signals of change.
    ``rank_statistic`` is the largest standardised Mann-Whitney statistic over all splits of the
    latest 256 surprisals. ``surprisal_drop`` is how far their leaky mean is below that of a guess.

    References
    ----------
    Harrison, Bianco, Chait and Pearce (2020), "PPM-Decay: A computational model of auditory
    prediction with memory decay". docs/models/ppm.md has the equations.

    Examples
    --------
    >>> heard = PPM(order=1).listen(Steps.of_labels("ABABABAA"))
    >>> heard.joint_surprisal.values.round(1).tolist()[-2:]
    [0.3, 2.9]
    """

    kind = "ppm"
    description = (
        "prediction by partial matching, which predicts each symbol from what followed the same "
        "context before, with any decay of memory as in PPM-Decay (Harrison et al., 2020)"
    )
    references = (
        "Harrison, P. M. C., Bianco, R., Chait, M., & Pearce, M. T. (2020). PPM-Decay: A "
        "computational model of auditory prediction with memory decay. PLOS Computational "
        "Biology, 16(11), e1008304.",
    )
    signal = "rank_statistic"
    surprisal_of = "probability"
    takes_categories = True
    presets = PRESETS
    outputs: ClassVar[Mapping[str, Output]] = {
        "rank_statistic": Output(BY_TIME, "SD", "evidence that the surprisal has risen or fallen"),
        "surprisal_drop": Output(BY_TIME, "bits", "a guess's surprisal, less the leaky mean"),
    }

    preset: Annotated[
        str, About("The values of the settings that are left out.", choices=tuple(PRESETS))
    ] = "ideal"
    order: Annotated[
        int, About("The longest context.", 0, 32, unit="symbols"), Free(0, 6, optional=True)
    ] = 4
    buffer_items: Annotated[
        int, About("How many symbols the buffer holds.", 0, 1e9), Free(0, 30, optional=True)
    ] = 15
    buffer_s: Annotated[
        float, About("How long it holds them, at most.", 0, FOREVER_S, unit="s")
    ] = FOREVER_S
    within_buffer: Annotated[bool, About("Use only n-grams shorter than that.")] = False
    buffer_weight: Annotated[float, About("An n-gram's weight in the buffer.", 0, 1e6)] = 1.0
    short_weight: Annotated[float, About("Its weight on leaving the buffer.", 1e-12, 1e6)] = 1.0
    short_s: Annotated[
        float, About("The time in which that falls to the long weight.", 0, FOREVER_S, unit="s")
    ] = _FROM_PRESET
    long_weight: Annotated[
        float,
        About("Its weight after that time.", 1e-12, 1e6),
        Free(0.01, 1, scale="log", optional=True),
    ] = _FROM_PRESET
    half_life_s: Annotated[
        float,
        About("The half-life of the long weight, or inf.", 1e-3, FOREVER_S, unit="s"),
        Free(0.2, 100, scale="log", optional=True),
    ] = _FROM_PRESET
    asymptote: Annotated[float, About("The weight that never decays.", 0, 1e6)] = 0.0
    noise: Annotated[
        float, About("The SD of the noise in each weight.", 0, 1e6), Free(0, 3, optional=True)
    ] = _FROM_PRESET
    noise_seed: Annotated[
        int | None, About("Draws that noise at random; by default its mean is used.", 0, 2**53)
    ] = None
    carries: Annotated[bool, About("Keep the counts from trial to trial.")] = _FROM_PRESET
    pause_s: Annotated[float, About("The time between trials.", 0, FOREVER_S, unit="s")] = 1.0
    smoothing: Annotated[
        float,
        About("The latest surprisal's weight in surprisal_drop.", 1e-6, 1),
        Free(0.02, 0.8, scale="log", optional=True),
    ] = 0.15
    alphabet_size: Annotated[
        int | None, About("How many symbols are possible (those heard).", 1, _MOST_SYMBOLS)
    ] = None
    alphabet: Sequence[Sequence[Any]] | None = field(default=None, repr=False)
    corpus: Sequence[Mapping[str, Any]] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.asymptote > self.long_weight or (
            self.short_s and self.long_weight > self.short_weight
        ):
            raise InputError("weights cannot grow: short_weight >= long_weight >= asymptote")
        try:
            alphabet = tuple(tuple(dict.fromkeys(each)) for each in self.alphabet or ())
            for each in self.corpus:
                codes, times_s = (
                    np.array(each["symbols"], np.int64),
                    np.array(each["time_s"], float),
                )
                is_known = (codes >= -1) & (codes < [len(symbols) for symbols in alphabet])
                if codes.shape != (len(times_s), len(alphabet)) or not is_known.all():
                    raise ValueError
        except (KeyError, TypeError, ValueError):
            raise InputError(
                "alphabet must list each feature's symbols, and corpus be as exposed_to made it"
            ) from None
        vars(self).update(alphabet=alphabet or None, corpus=tuple(self.corpus))

    @property
    def needs_clock(self) -> bool:  # type: ignore[override]
        """Whether any weight depends on time."""
        return bool(self.short_s) or min(self.half_life_s, self.buffer_s) < FOREVER_S

    def exposed_to(self, material: Iterable[Steps | ArrayLike]) -> Self:
        """Give this listener as it is after hearing other material, such as a familiarisation.

        Parameters
        ----------
        material
            Sequences in the order heard. No context spans two of them, or two of their groups.

        Returns
        -------
        PPM
            It begins every input with those counts, ``pause_s`` after the last of them.

        Examples
        --------
        >>> familiar = PPM(order=1).exposed_to([Steps.of_labels("ABC" * 30)])
        >>> familiar.listen(Steps.of_labels("CAC")).joint_surprisal.values.round(1).tolist()
        [1.6, 0.0, 6.5]
        """
        sequences = [as_steps(x) for x in as_sequences(material)]
        listener, corpus = self._knowing(sequences), list(self.corpus)
        for part in (part for steps in sequences for part in steps.split()):
            times_s = onsets_in_order(part, 1.0)[1]
            corpus.append({"symbols": listener._codes(part).tolist(), "time_s": times_s.tolist()})
        return replace(listener, corpus=corpus)

    def listen(self, x: Steps | ArrayLike, *, extras: Collection[str] = ()) -> xr.Dataset:
        """Hear a sequence. Each of its groups is a trial, and they are heard in order.

        Parameters
        ----------
        x : Steps, or (time,) or (time, feature)
            Labels or numbers. NaN is a silence, which no context spans.
        extras
            It has none.

        Returns
        -------
        xarray.Dataset
            ``input``, ``surprisal``, ``entropy`` and the likeliest symbol as ``predicted`` (time,
            feature), and ``joint_surprisal``, ``rank_statistic`` and ``surprisal_drop`` (time).

        Examples
        --------
        >>> PPM().listen([60, 64, 67, 60, 64, 67]).predicted.values[-1].item()
        67.0
        """
        self.checked_extras(extras)
        listener = self._knowing([steps := as_steps(x)])
        steps = steps.relabelled(listener.alphabet or ())
        outputs = listener._outputs(steps, self.noise_seed)
        if self.noise and self.noise_seed is None:
            outputs["rank_statistic"] = listener._outputs(steps, _RANK_SEED)["rank_statistic"]
        return listener.as_result(steps, by_group(outputs, steps), surprisal_of=self.surprisal_of)

    def course(self, steps: Steps, signal: str) -> Floats | None:
        """Give one signal of change alone, in less time than `listen` takes. A fit uses this.

        Parameters
        ----------
        steps
            What is heard.
        signal
            The name of an output.

        Returns
        -------
        (time,) or None
            Its values, group after group, or None if it is not one of the two signals of change.

        Examples
        --------
        >>> PPM().course(Steps([60, 75, 66] * 6), "surprisal_drop").shape
        (18,)
        """
        if signal not in self.outputs:
            return None
        listener, seed = self._knowing([steps]), self.noise_seed
        if seed is None and signal == "rank_statistic":
            seed = _RANK_SEED
        return listener._outputs(steps.relabelled(listener.alphabet or ()), seed)[signal]

    @classmethod
    def prepared(cls, settings: Mapping[str, Any], setup: Setup) -> Prepared:
        """Build the listener with the alphabet of the input, and of any material it learns from."""
        listener = cls.from_dict(settings)
        listener = listener.exposed_to(setup.exposure) if setup.exposure else listener
        listener = replace(listener, carries=False) if are_frames(setup.steps) else listener
        listener = listener._knowing([setup.steps])
        for f, feature in enumerate(setup.steps.features):
            counts = pd.Series(_symbols(setup.steps, f)).value_counts()
            if not feature.categories and len(counts) > _MANY_NUMBERS and counts.median() == 1:
                logger.warning(
                    "most values of %s occur once, and ppm cannot tell that two are alike; round "
                    "them, or use the listener memory or drex",
                    feature.name,
                )
        return Prepared(listener)

    @classmethod
    def remarks(cls, result: xr.Dataset) -> list[str]:
        """Describe the listener of a result, and its alphabet."""
        listener = cls.from_dict(model := settings_of(result)["model"])
        shown = {"kind": cls.kind, **cls._departures(model), "order": model["order"]}
        return [f"Listener: {cls.described(shown | {'symbols': listener._sizes})}"]

    @property
    def _sizes(self) -> list[int]:
        return [max(len(symbols), self.alphabet_size or 1) for symbols in self.alphabet or ()]

    def _knowing(self, material: Sequence[Steps]) -> Self:
        """Give this listener with every symbol of the material in its alphabet."""
        alphabet = [list(each) for each in self.alphabet or [()] * len(material[0].features)]
        for steps in material:
            self.check(steps)
            if len(alphabet) != len(steps.features):
                raise InputError(
                    f"the alphabet is for {len(alphabet)} feature(s), not {len(steps.features)}"
                )
            for f, (feature, known) in enumerate(zip(steps.features, alphabet, strict=True)):
                heard = pd.Series(_symbols(steps, f)).dropna().unique().tolist()
                known += sorted({*heard} - {*known})
                with concerning(feature.name):
                    self._check_symbols(known, are_labels=bool(feature.categories))
        return replace(self, alphabet=alphabet)

    def _check_symbols(self, symbols: Sequence[Any], *, are_labels: bool) -> None:
        if any(isinstance(symbol, str) != are_labels for symbol in symbols):
            raise InputError("its symbols are labels in one place and numbers in another")
        if len(symbols) > (self.alphabet_size or _MOST_SYMBOLS):
            most = self.alphabet_size or _MOST_SYMBOLS
            raise InputError(f"it has {len(symbols):,} symbols, but alphabet_size is {most:,}")
        if len(symbols) > _MOST_NUMBERS and not (are_labels or self.alphabet_size):
            raise InputError(
                f"ppm takes each distinct value as a symbol, and there are {len(symbols):,}; round "
                "them, use the listener memory or drex, or if they are codes, give --alphabet-size"
            )

    def _codes(self, steps: Steps) -> Ints:
        codes = [numbered(_symbols(steps, f), known) for f, known in enumerate(self.alphabet or ())]
        return np.nan_to_num(np.column_stack(codes), nan=-1).astype(np.int64)

    def _outputs(self, steps: Steps, seed: int | None) -> dict[str, Floats]:
        """Hear the steps, group after group. With no ``seed``, the noise is at its mean."""
        _, onsets_s, is_last = onsets_in_order(steps, 1.0)
        codes = self._codes(steps)[steps.in_order[0]]
        heard = [self._hear(f, each, onsets_s, is_last, seed) for f, each in enumerate(codes.T)]
        bits, predicted, entropy = np.transpose(heard, (2, 1, 0))
        for f, (feature, known) in enumerate(zip(steps.features, self.alphabet or (), strict=True)):
            symbols = [*(range(len(known)) if feature.categories else known), np.nan]
            predicted[:, f] = np.take(symbols, predicted[:, f].astype(np.int64), mode="clip")
        joint = np.where((codes < 0).all(axis=1), np.nan, np.nansum(bits, axis=1))
        signals = np.empty((len(joint), 2))
        ngrams.detect(joint, is_last, self.smoothing, np.empty((2, _RANKED)), signals)
        return {
            "surprisal": bits,
            "predicted": predicted,
            "entropy": entropy,
            "joint_surprisal": joint,
            "rank_statistic": signals[:, 0],
            "surprisal_drop": np.log2(self._sizes).sum() - signals[:, 1],
        }

    def _hear(
        self, f: int, codes: Ints, onsets_s: Floats, is_last: Flags, seed: int | None
    ) -> Floats:
        """Give one feature's surprisal, likeliest symbol and entropy: (time, 3)."""
        size, out = self._sizes[f], np.empty((len(codes), 3))
        corpus = [
            (np.array(each["symbols"])[:, f], np.array(each["time_s"])) for each in self.corpus
        ]
        cuts = np.flatnonzero(is_last)[:-1] + 1
        trials = list(zip(np.split(codes, cuts), np.split(onsets_s, cuts), strict=True))
        symbols, times_s, ends = _end_to_end([*corpus, *trials], self.pause_s)
        known = len(symbols) - len(codes)
        tree, work = ngrams.Tree.with_room(len(symbols), self.order, size), np.empty((2, size))
        decay = self._decay()
        rng = np.random.default_rng([seed + 1, f]) if self.noise and seed is not None else None
        for first, last in pairwise([0, *([] if self.carries else cuts.tolist()), len(codes)]):
            if known and first:  # each trial takes the place of the first, just after the corpus
                here, there = slice(known, known + last - first), slice(first, last)
                symbols[here], ends[here] = codes[there], is_last[there]
                times_s[here] = times_s[known] + onsets_s[there] - onsets_s[first]
            span = (0, known, known + last - first) if known else (first, first, last)
            ngrams.hear(symbols, times_s, ends, span, decay, tree, rng, work, out[first:last])
        return out

    def _decay(self) -> ngrams.Decay:
        falling = math.log(self.short_weight / self.long_weight)
        return ngrams.Decay._make(
            [
                *(getattr(self, name) for name in ngrams.Decay._fields[:-2]),
                falling / self.short_s if self.short_s else 0.0,
                math.log(2) / self.half_life_s * (self.half_life_s < FOREVER_S),
            ]
        )


def _symbols(steps: Steps, f: int) -> Any:
    """Give a feature's labels, or its numbers without the rounding errors of a change of unit."""
    return steps.symbols(f) if steps.features[f].categories else steps.symbols(f).round(_DECIMALS)


def _end_to_end(parts: Sequence[tuple[Ints, Floats]], pause_s: float) -> tuple[Ints, Floats, Flags]:
    """Join sequences of symbols on one clock, and mark the last step of each."""
    symbols, onsets_s = map(np.concatenate, zip(*parts, strict=True))
    is_last = np.zeros(len(symbols), bool)
    is_last[np.cumsum([len(each) for each, _ in parts]) - 1] = True
    gaps_s = np.where(is_last[:-1], pause_s, np.diff(onsets_s))
    return symbols, np.append(0.0, gaps_s.cumsum()), is_last
