"""Temporal response functions (Crosse et al. 2016): how EEG follows continuous sound.

A positive lag means that the EEG comes after the sound. MNE's ``ReceptiveField`` and mTRFpy fit the
same model, but take neither rejected samples nor a channel that is bad in only one recording, and
read all the data again for each fold.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import mne
import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from forehear.core.arrays import Floats, Ints
from forehear.core.columns import names_in, numbers
from forehear.core.errors import InputError, check_number
from forehear.core.report import Report

from . import signals
from .artefacts import Screening, screen
from .effects import Effects
from .events import lags_in, samples_of
from .gain import Gain
from .recordings import Raws, Tables, about, divided, kept_info, paired, read
from .ridge import PENALTIES, Sums, cross_validated

DEFAULT_SPAN_S = (-0.1, 0.4)
_STRETCHES = 20
_FEWEST_SECONDS, _FEWEST_STARTS = 20, 10
_MOST_UNKNOWNS = 2500
_ROWS_AT_ONCE = 4096
# Each stretch helps to train the others' models, so their gains are correlated (Bengio and
# Grandvalet 2004). On EEG with no response, that makes the SD of their t about 1.6, not 1.
INFLATION = 1.6
REFERENCE = (
    "Crosse, M. J., Di Liberto, G. M., Bednar, A., & Lalor, E. C. (2016). The multivariate "
    "temporal response function (mTRF) toolbox: A MATLAB toolbox for relating neural signals to "
    "continuous stimuli. Frontiers in Human Neuroscience, 10, 604."
)


@dataclass(frozen=True, repr=False)
class TRF(Report):
    """One person's response functions, and the verdict on each predictor.

    Attributes
    ----------
    effects
        The functions of all predictors and controls together, in volts or teslas per unit and
        second.
    gain
        How much each predictor improves the prediction of held-out data.
    penalty
        The ridge penalty of the functions, relative to the variance of a regressor.

    Examples
    --------
    >>> from forehear import eeg
    >>> frames = pd.DataFrame({"time_s": np.arange(3000) / 100, "x": np.sin(np.arange(3000) ** 2)})
    >>> raw = eeg.simulate(frames, {"x": (0.125, 2)}, rng=0).pick(["FCz"])
    >>> trf(raw, frames, "x", controls=()).to_frame().predictor.tolist()
    ['x']
    """

    kind = "trf"

    effects: Effects
    gain: Gain
    penalty: float

    def to_frame(self) -> pd.DataFrame:
        """Give the verdict on each predictor, as `Gain.to_frame` does."""
        return self.gain.to_frame()

    def _extent(self) -> str:
        return self.effects._extent()


def trf(
    raws: Raws,
    frames: Tables,
    predictors: str | Sequence[str],
    *,
    controls: Sequence[str] = signals.CONTROLS,
    span_s: tuple[float, float] = DEFAULT_SPAN_S,
    reject: float | bool = True,
    penalty: float | None = None,
) -> TRF:
    """Fit how one person's EEG follows a sound, and test each predictor against the acoustics.

    Parameters
    ----------
    raws
        The person's filtered recording or recordings, such as `prepare` gives.
    frames
        For each recording, the rows of the sounds that were played, such as `forehear.played`
        gives. They are placed by their ``time_s``, or by an ``mne_sample`` if they have one.
    predictors
        The columns to test, such as "joint_surprisal".
    controls
        The columns that a predictor must improve on. With any, the model also knows when a sound
        is playing, and when one starts. Without, ``r_controls`` is 0.
    span_s
        The first and the last lag.
    reject
        A second of data is left out if a channel spans more than this in it. By default that is
        100 µV, 4000 fT or 4000 fT/cm, or four times the usual span if that is more.
    penalty
        The ridge penalty, relative to the variance of a regressor. By default it is chosen on
        held-out stretches. mTRFpy's is this times the seconds of data, for standardised regressors.

    Returns
    -------
    TRF
        ``gain.to_frame()`` is the verdict, and ``effects`` are the response functions.

    References
    ----------
    Crosse et al. (2016).

    Examples
    --------
    >>> from forehear import eeg
    >>> x = np.random.default_rng(0).normal(size=6000)
    >>> frames = pd.DataFrame({"time_s": 1 + np.arange(6000) / 100, "x": x})
    >>> raw = eeg.simulate(frames, {"x": (0.125, 2)}, rng=0).pick(["FCz"])
    >>> float(trf(raw, frames, "x", controls=()).effects.evoked("x").get_peak()[1])
    0.125
    """
    raws, tables = paired(raws, frames)
    tested, rate_hz = names_in(predictors), raws[0].info["sfreq"]
    controls = [name for name in names_in(controls) if name not in tested]
    if not tested or len(set(tested)) < len(tested):
        raise InputError("give one or more different predictors")
    lags = lags_in(span_s, rate_hz)
    places = []
    for number, (raw, table) in enumerate(zip(raws, tables, strict=True)):
        with about(raw, number):
            places.append(samples_of(raw, table) - raw.first_samp)
    regressors, names, touched = _regressors(raws, tables, places, tested, controls, lags)
    if (unknowns := len(names) * len(lags)) > _MOST_UNKNOWNS:
        raise InputError(
            f"regressors times lags make {unknowns:,}, over {_MOST_UNKNOWNS:,}; low-pass the "
            "recording further, or shorten the span"
        )
    screenings, used = [], []
    for number, (raw, samples) in enumerate(zip(raws, touched, strict=True)):
        with about(raw, number):
            second = min(round(rate_hz), raw.n_times)
            windows, window = np.unique(samples // second, return_inverse=True)
            starts = np.minimum(windows * second, raw.n_times - second)
            screenings.append(screen(raw, starts, second, reject, windows="seconds", adaptive=True))
            used.append(samples[screenings[-1].kept[window]])
    if (seconds := sum(map(len, used)) / rate_hz) < _FEWEST_SECONDS:
        raise InputError(
            f"only {seconds:.0f} s of sound are left to use; {_FEWEST_SECONDS} are needed"
        )
    sds = np.vstack([x[samples] for x, samples in zip(regressors, used, strict=True)]).std(axis=0)
    if constant := [name for name, sd in zip(tested, sds, strict=False) if sd < 1e-12]:
        raise InputError(f"{constant[0]} does not vary over the sounds that are used")
    sds[sds < 1e-12] = np.inf
    info = kept_info(raws, screenings)
    sums = _sums(raws, [x / sds for x in regressors], used, screenings, lags, info.ch_names)

    penalties = PENALTIES if penalty is None else [check_number("penalty", penalty, 1e-12)]
    of = 1 + np.arange(unknowns).reshape(len(names), len(lags))
    control = of[len(tested) :].ravel()
    whole = cross_validated(sums, of.ravel(), penalties)
    each = [whole]
    if len(tested) > 1:
        each = [
            cross_validated(sums, np.append(lagged, control), penalties)
            for lagged in of[: len(tested)]
        ]
    r_controls = cross_validated(sums, control, penalties).r if controls else 0 * whole.r
    # A channel that is good in one fold alone cannot be tested.
    is_known = ~np.isnan(whole.r).all(axis=0)
    info, r_full = mne.pick_info(info, np.flatnonzero(is_known)), np.array([fit.r for fit in each])
    gain = Gain(r_controls[:, is_known], r_full[..., is_known], tested, info.ch_names, INFLATION)
    weights = whole.weights[..., is_known].reshape(len(whole.weights), *of.shape, -1).swapaxes(2, 3)
    shown = len(tested) + len(controls)
    effects = Effects(
        (rate_hz * weights / sds[:, None, None])[:, :shown],
        names[:shown],
        lags / rate_hz,
        info,
        round(seconds),
        pd.concat([each.rejections for each in screenings]),
        "unit and second" if signals.are_continuous(places[0], rate_hz) else "unit",
    )
    return TRF(effects, gain, whole.penalty)


def _regressors(
    raws: list[mne.io.BaseRaw],
    tables: list[pd.DataFrame],
    places: list[Floats],
    tested: list[str],
    controls: list[str],
    lags: Ints,
) -> tuple[list[Floats], list[str], list[Ints]]:
    """Give each recording's (sample, regressor), their names, and the samples a sound may affect.

    ``places`` are the samples of each table's rows. Values are centred, and are 0 between sounds.
    The control "playing" makes that choice harmless.
    """
    given = [np.column_stack([numbers(t, name) for name in tested + controls]) for t in tables]
    means, regressors, touched = pd.DataFrame(np.vstack(given)).mean().to_numpy(), [], []
    for raw, at, values in zip(raws, places, given, strict=True):
        rate_hz = raw.info["sfreq"]
        values = np.c_[np.nan_to_num(values - means), np.ones(len(values))]
        starts = np.rint(at).astype(np.int64)
        if signals.are_continuous(at, rate_hz):
            x = signals.interpolated(at, values, raw.n_times)
        else:  # of unit area, so that a response is per unit, not per unit and second
            x = signals.pulses(starts, rate_hz * values, raw.n_times)
        touched.append(np.flatnonzero(_lagged(x[:, -1:] > 0, lags).any(axis=(1, 2))))
        starts = starts[signals.sound_starts(at)]
        regressors.append(np.c_[x, signals.pulses(starts, np.ones((len(starts), 1)), raw.n_times)])
    names = [*tested, *controls]
    if controls:
        has_starts = sum(x[:, -1].sum() for x in regressors) >= _FEWEST_STARTS
        names += ["playing", "start"][: 1 + has_starts]
    return [x[:, : len(names)] for x in regressors], names, touched


def _lagged(x: np.ndarray, lags: Ints) -> np.ndarray:
    """View x as (sample, regressor, lag), with 0 beyond its ends."""
    reach = np.abs(lags).max()
    windows = sliding_window_view(np.pad(x, [(reach, reach), (0, 0)]), len(lags), axis=0)
    return windows[reach - lags[-1] :][: len(x), :, ::-1]


def _sums(
    raws: list[mne.io.BaseRaw],
    regressors: list[Floats],
    used: list[Ints],
    screenings: list[Screening],
    lags: Ints,
    channels: list[str],
) -> Sums:
    counts, is_good = divided(screenings, [*map(len, used)], _STRETCHES, channels)
    sums, stretch = Sums.zeros(is_good, 1 + regressors[0].shape[1] * len(lags)), 0
    for raw, x, samples, each, count in zip(
        raws, regressors, used, screenings, counts, strict=True
    ):
        lagged = _lagged(x, lags)
        for part in np.array_split(samples, count):
            for rows in np.array_split(part, 1 + len(part) // _ROWS_AT_ONCE):
                design = np.c_[np.ones(len(rows)), lagged[rows].reshape(len(rows), -1)]
                y = read(raw, each.channels, rows, channels)
                sums.add(stretch, _products(design, rows, len(lags)), design, y)
            stretch += 1
    return sums


def _products(design: Floats, rows: Ints, lags: int) -> Floats:
    """Give ``design.T @ design`` for an intercept and lagged regressors at these samples.

    One lag later in both columns, a sum of products is the same but for the ends of each run of
    samples: one sample enters before the run, and its last leaves.
    """
    xx = np.empty((design.shape[1],) * 2)
    breaks = np.flatnonzero(np.diff(rows) > 1)
    entering, leaving = design[np.r_[0, breaks + 1]], np.roll(design[np.r_[breaks, -1]], 1, axis=1)
    np.matmul(np.r_[entering, leaving].T, np.r_[entering, -leaving], out=xx)
    first = np.r_[0, 1 : len(xx) : lags]  # the intercept, and each regressor's first lag
    xx[first] = design[:, first].T @ design
    xx[:, first] = xx[first].T
    by_lag = xx[1:, 1:].reshape(len(first) - 1, lags, -1, lags)  # a view
    for lag in range(1, lags):
        by_lag[:, lag, :, 1:] += by_lag[:, lag - 1, :, :-1]
    return xx
