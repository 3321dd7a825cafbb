"""Estimated responses over channels and time, and whether they differ from nothing."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import mne
import numpy as np
import pandas as pd
from scipy import sparse, stats

from forehear.core.arrays import Floats, Ints
from forehear.core.columns import column, numbers
from forehear.core.errors import InputError, check_choice, check_integer, listing
from forehear.core.report import Report
from forehear.core.rng import Seed, generator

from .channels import (
    KINDS,
    finite,
    give_positions,
    good_channels,
    has_positions,
    kind_of,
    merged_info,
)

_log = logging.getLogger(__name__)
PERMUTATIONS = 1000
REFERENCE = (
    "Maris, E., & Oostenveld, R. (2007). Nonparametric statistical testing of EEG- and MEG-data. "
    "Journal of Neuroscience Methods, 164(1), 177-190."
)
_FEWEST_TO_TRIANGULATE = 16
_AXES = ["predictor", "channel", "time_s"]
_CLUSTER = ["predictor", "start_s", "end_s", "peak_s", "peak_channel", "channels", "mass", "p"]


@dataclass(frozen=True, repr=False)
class Effects(Report):
    """The response to each predictor, at every channel and time.

    Attributes
    ----------
    estimates : (unit, predictor, channel, time)
        In volts or teslas. The units are independent, and their mean is the effect. They are the
        people of a group, or stretches of one person's recordings. A missing channel is NaN.
    predictors, time_s, info
        The predictors' names, the times after the event, and MNE's description of the channels.
    events
        How many events were used, or for response functions, how many seconds.
    rejections
        Why others were not used.
    per
        Whether a predictor's effect is per "unit", or per "unit and second".
    t : (predictor, channel, time) or None
        The t values, if the units that they came from were not kept.

    Examples
    --------
    >>> info = mne.create_info(["Cz"], 100, "eeg")
    >>> Effects(np.zeros((8, 1, 1, 2)), ["x"], np.array([0, 0.01]), info, 80)
    <Effects of x at 1 channel(s), from 0 to 0.01 s>
    """

    kind = "effects"

    estimates: Floats
    predictors: Sequence[str]
    time_s: Floats
    info: mne.Info
    events: int
    rejections: pd.DataFrame = field(default_factory=pd.DataFrame)
    per: str = "unit"
    t: Floats | None = None

    @classmethod
    def from_frame(cls, table: pd.DataFrame, **fields: Any) -> Self:
        """Rebuild the mean effects from their table, which does not have each unit's.

        Parameters
        ----------
        table
            As `to_frame` gives. EEG channels are placed on the scalp by their names.
        **fields
            ``events``, and optionally ``rejections`` and ``per``.

        Returns
        -------
        Effects
            With the mean as the only unit, and the table's ``t``.

        Examples
        --------
        >>> row = {"predictor": "x", "channel": "Cz", "time_s": [0, 0.01], "beta_uv": 2, "t": 4}
        >>> Effects.from_frame(pd.DataFrame(row), events=80).evoked("x").data.tolist()
        [[2e-06, 2e-06]]
        """
        kind = next((kind for kind in KINDS if f"beta_{kind.suffix}" in table), KINDS[0])
        labels = [column(table, name).unique() for name in _AXES]
        cells = table.drop_duplicates(_AXES).set_index(_AXES)
        cells, shape = cells.reindex(pd.MultiIndex.from_product([*labels])), [*map(len, labels)]
        beta, t = (numbers(cells, name).reshape(shape) for name in (f"beta_{kind.suffix}", "t"))
        time_s = np.asarray(labels[2], dtype=np.float64)
        rate_hz = round((len(time_s) - 1) / np.ptp(time_s), 6) if len(time_s) > 1 else 1000
        give_positions(info := mne.create_info(list(labels[1]), rate_hz, kind.name))
        return cls(beta[None] / kind.per_si, list(labels[0]), time_s, info, t=t, **fields)

    def _extent(self) -> str:
        span = f"from {self.time_s[0]:.3g} to {self.time_s[-1]:.3g} s"
        return f"of {listing(self.predictors, most=4)} at {self.info['nchan']} channel(s), {span}"

    def shown(self) -> list[pd.DataFrame | str]:
        """List what `forehear.summary` shows, which is each predictor's largest effect."""
        table = self.to_frame()
        peaks = table.iloc[:, 3].abs().groupby(table.predictor, sort=False).idxmax()
        return ["The largest effects, whose t allows for no search:", table.loc[peaks]]

    def averaged(self) -> "Effects":
        """Keep the mean as the only unit, which is all that `group` needs of a person.

        Returns
        -------
        Effects
            A smaller copy.

        Examples
        --------
        >>> sizes = 1e-6 * np.arange(1, 9).reshape(8, 1, 1, 1) * [0, 1]
        >>> effects = Effects(sizes, ["x"], np.array([0, 0.01]), mne.create_info(1, 100, "eeg"), 80)
        >>> effects.averaged().estimates.shape
        (1, 1, 1, 2)
        """
        return replace(self, estimates=np.nanmean(self.estimates, axis=0, keepdims=True))

    def evoked(self, predictor: str) -> mne.EvokedArray:
        """Give one predictor's mean effect as MNE's evoked response.

        Parameters
        ----------
        predictor
            One of the ``predictors``.

        Returns
        -------
        mne.EvokedArray
            Its data are (channel, time), in volts or teslas.

        Examples
        --------
        >>> sizes = 1e-6 * np.arange(1, 9).reshape(8, 1, 1, 1) * [0, 1]
        >>> effects = Effects(sizes, ["x"], np.array([0, 0.01]), mne.create_info(1, 100, "eeg"), 80)
        >>> effects.evoked("x").times.tolist()
        [0.0, 0.01]
        """
        return mne.EvokedArray(
            np.nanmean(self._of(predictor), axis=0),
            self.info,
            tmin=self.time_s[0],
            comment=predictor,
            nave=self.events,
            verbose="error",
        )

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the mean effects.

        Returns
        -------
        pandas.DataFrame
            A row for each ``predictor``, ``channel`` and ``time_s``, with the effect (``beta_uv``,
            ``beta_ft`` or ``beta_ft_cm``) and its ``t`` over the units.

        Examples
        --------
        >>> sizes = 1e-6 * np.arange(1, 9).reshape(8, 1, 1, 1) * [0, 1]
        >>> effects = Effects(sizes, ["x"], np.array([0, 0.01]), mne.create_info(1, 100, "eeg"), 80)
        >>> effects.to_frame().beta_uv.round(1).tolist()
        [0.0, 4.5]
        """
        kind, beta = kind_of(self.info), np.nanmean(self.estimates, axis=0)
        index = pd.MultiIndex.from_product(
            [list(self.predictors), self.info.ch_names, self.time_s.tolist()],
            names=_AXES,
        )
        t = _t(np.nan_to_num(self.estimates), _counts(self.estimates)) if self.t is None else self.t
        columns = {f"beta_{kind.suffix}": kind.per_si * beta.ravel(), "t": t.ravel()}
        return pd.DataFrame(columns, index).reset_index()

    def clusters(
        self, predictor: str, *, permutations: int = PERMUTATIONS, rng: Seed = 0
    ) -> pd.DataFrame:
        """Test a predictor by a two-sided cluster permutation test, which flips the units' signs.

        Parameters
        ----------
        predictor
            One of the ``predictors``.
        permutations, rng
            How many sets of signs to draw, and their seed.

        Returns
        -------
        pandas.DataFrame
            A row for each cluster, the lowest ``p`` first. That ``p`` allows for all channels and
            times, but it does not make a cluster's edges exact.

        References
        ----------
        Maris and Oostenveld (2007).

        Examples
        --------
        >>> sizes = 1e-6 * np.arange(1, 9).reshape(8, 1, 1, 1) * [0, 1]
        >>> effects = Effects(sizes, ["x"], np.array([0, 0.01]), mne.create_info(1, 100, "eeg"), 80)
        >>> effects.clusters("x").peak_s.tolist()
        [0.01]
        """
        units = self._of(predictor).transpose(0, 2, 1)
        names, counts = np.array(self.info.ch_names), _counts(units).ravel()
        if len(units) < 2:
            raise InputError("a cluster test needs each unit's estimate, but only the mean is kept")
        if (least_p := 2.0 ** (1 - len(units))) > 0.05:
            _log.warning(
                "with %d people no cluster can have a p under %.2g; at least 6 are needed for 0.05",
                len(units),
                least_p,
            )
        t, clusters, p_values, _ = mne.stats.spatio_temporal_cluster_1samp_test(
            np.nan_to_num(units),
            n_permutations=check_integer("permutations", permutations, 20, 10**6),
            adjacency=self._adjacency(),
            rng=generator(rng),
            stat_fun=lambda flipped: _t(flipped, counts),
            buffer_size=None,
            threshold=stats.t.isf(0.025, len(units) - 1),
            verbose="error",
        )
        rows = []
        for (times, channels), p in zip(clusters, p_values, strict=True):
            peak = np.abs(t[times, channels]).argmax()
            span = self.time_s[[times.min(), times.max(), times[peak]]]
            where = names[channels[peak]], " ".join(names[np.unique(channels)])
            rows.append((predictor, *span, *where, t[times, channels].sum(), p))
        table = pd.DataFrame(rows, columns=_CLUSTER)
        return table.sort_values(
            ["p", "mass"], key=np.abs, ascending=[True, False], ignore_index=True
        )

    def _of(self, predictor: str) -> Floats:
        check_choice("predictor", predictor, self.predictors)
        return self.estimates[:, self.predictors.index(predictor)]

    def _adjacency(self) -> sparse.coo_array:
        """MEG channels, a few of EEG, or those in unknown places, are all taken as neighbours."""
        count, kind = len(self.info.ch_names), kind_of(self.info)
        if kind.name == "eeg" and count >= _FEWEST_TO_TRIANGULATE and has_positions(self.info):
            with mne.use_log_level("error"):
                return sparse.coo_array(mne.channels.find_ch_adjacency(self.info, "eeg")[0])
        return sparse.coo_array(np.ones((count, count)))


def group(people: Sequence[Effects] | Sequence[mne.Evoked]) -> Effects:
    """Gather people's effects, with each person as one unit.

    Parameters
    ----------
    people
        Each person's `Effects`, or an evoked response of each. A channel is estimated from those
        who have it. Another rate than the first person's is interpolated.

    Returns
    -------
    Effects
        For `Effects.clusters` and `forehear.plot_effects`.

    Examples
    --------
    >>> info = mne.create_info(["Cz"], 100, "eeg")
    >>> people = [mne.EvokedArray([[size, 0.0]], info, verbose=False) for size in (1.0, 3.0)]
    >>> group(people).evoked("evoked").data.tolist()
    [[2.0, 0.0]]
    """
    each = [one if isinstance(one, Effects) else _single(one) for one in people]
    if len(each) < 2:
        raise InputError("a group needs at least two people")
    first = each[0]
    with mne.use_log_level("error"):
        info = merged_info([(_at_rate(one.info, first.info), one.info.ch_names) for one in each])
    means = np.full((len(each), len(first.predictors), info["nchan"], len(first.time_s)), np.nan)
    for number, (one, mean) in enumerate(zip(each, means, strict=True), 1):
        if one.predictors != first.predictors or kind_of(one.info) != kind_of(first.info):
            raise InputError(f"person {number} has other predictors or sensors than the first")
        slack_s = 1 / min(one.info["sfreq"], first.info["sfreq"])
        if np.abs(one.time_s[[0, -1]] - first.time_s[[0, -1]]).max() > slack_s:
            raise InputError(f"person {number} has another span than the first")
        rows = [info.ch_names.index(name) for name in one.info.ch_names]
        onto_first = np.array(
            [np.interp(first.time_s, one.time_s, x) for x in np.eye(len(one.time_s))]
        )
        mean[:, rows] = np.nanmean(one.estimates, axis=0) @ onto_first
    rejections = pd.concat([one.rejections for one in each])
    events = sum(one.events for one in each)
    return Effects(means, first.predictors, first.time_s, info, events, rejections, first.per)


def _at_rate(info: mne.Info, other: mne.Info) -> mne.Info:
    if info["sfreq"] == other["sfreq"]:
        return info
    return mne.EvokedArray(np.zeros((info["nchan"], 64)), info).resample(other["sfreq"]).info


def _single(evoked: mne.Evoked) -> Effects:
    good = evoked.copy().pick(good_channels(evoked.info))
    return Effects(finite(good.data)[None, None], ["evoked"], good.times, good.info, good.nave)


def _counts(estimates: Floats) -> Ints:
    return np.asarray(np.sum(~np.isnan(estimates), axis=0))


def _t(estimates: Floats, counts: Ints) -> Floats:
    """Compute t over the units, of which the missing are 0. A flat channel or one unit gives 0."""
    mean = estimates.sum(axis=0) / counts
    squares = np.einsum("u...,u...->...", estimates, estimates)
    scatter = squares - counts * mean**2
    error = np.sqrt(scatter.clip(0) / np.maximum(counts * (counts - 1), 1))
    return np.asarray(mean / np.where(scatter > 1e-14 * squares, error, np.inf))
