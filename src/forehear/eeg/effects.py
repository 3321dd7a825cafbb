"""Estimated responses over channels and time, and whether they differ from nothing."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import mne
import numpy as np
import pandas as pd
from scipy import sparse, stats

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError, check_choice, check_integer
from forehear.core.rng import Seed, generator

from .channels import finite, good_channels, has_positions, kind_of, merged_info

_log = logging.getLogger(__name__)
_FEWEST_TO_TRIANGULATE = 16
_CLUSTER = ["predictor", "start_s", "end_s", "peak_s", "peak_channel", "channels", "mass", "p"]


@dataclass(frozen=True)
class Effects:
    """``estimates`` is (unit, predictor, channel, time), in volts or teslas.

    The units are independent, and their mean is the effect. They are the people of a group, or
    stretches of one person's recordings. A channel that a unit lacks is NaN. ``events`` is the
    number that were used (for response functions, the seconds), and ``rejections`` says why others
    were not. A predictor's effect is ``per`` "unit", or per "unit and second".
    """

    estimates: Floats
    predictors: Sequence[str]
    time_s: Floats
    info: mne.Info
    events: int
    rejections: pd.DataFrame = field(default_factory=pd.DataFrame)
    per: str = "unit"

    def averaged(self) -> "Effects":
        """With the mean as the only unit, which is all that `group` needs of a person."""
        return replace(self, estimates=np.nanmean(self.estimates, axis=0, keepdims=True))

    def evoked(self, predictor: str) -> mne.EvokedArray:
        return mne.EvokedArray(
            np.nanmean(self._of(predictor), axis=0),
            self.info,
            tmin=self.time_s[0],
            comment=predictor,
            nave=self.events,
            verbose="error",
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each predictor, channel and time, with the effect and its t."""
        kind, beta = kind_of(self.info), np.nanmean(self.estimates, axis=0)
        index = pd.MultiIndex.from_product(
            [list(self.predictors), self.info.ch_names, self.time_s.tolist()],
            names=["predictor", "channel", "time_s"],
        )
        columns = {
            f"beta_{kind.suffix}": kind.per_si * beta.ravel(),
            "t": _t(np.nan_to_num(self.estimates), _counts(self.estimates)).ravel(),
        }
        return pd.DataFrame(columns, index).reset_index()

    def clusters(self, predictor: str, *, permutations: int = 1000, rng: Seed = 0) -> pd.DataFrame:
        """A two-sided cluster permutation test, which flips the units' signs. The surest is first.

        ``p`` allows for all channels and times. It does not make a cluster's edges exact.
        """
        own = self._of(predictor).transpose(0, 2, 1)
        names, counts = np.array(self.info.ch_names), _counts(own).ravel()
        if (least_p := 2.0 ** (1 - len(own))) > 0.05:
            _log.warning(
                "with %d people no cluster can have a p under %.2g; at least 6 are needed for 0.05",
                len(own),
                least_p,
            )
        t, found, chances, _ = mne.stats.spatio_temporal_cluster_1samp_test(
            np.nan_to_num(own),
            n_permutations=check_integer("permutations", permutations, 20, 10**6),
            adjacency=self._adjacency(),
            rng=generator(rng),
            stat_fun=lambda flipped: _t(flipped, counts),
            buffer_size=None,
            threshold=stats.t.isf(0.025, len(own) - 1),
            verbose="error",
        )
        rows = []
        for (times, channels), p in zip(found, chances, strict=True):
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
    """Over the units, of which the missing are 0. It is 0 for a flat channel, or a single unit."""
    mean = estimates.sum(axis=0) / counts
    squares = np.einsum("u...,u...->...", estimates, estimates)
    scatter = squares - counts * mean**2
    error = np.sqrt(scatter.clip(0) / np.maximum(counts * (counts - 1), 1))
    return np.asarray(mean / np.where(scatter > 1e-14 * squares, error, np.inf))
