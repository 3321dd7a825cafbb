"""Estimated responses over channels and time, and whether they differ from nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import mne
import numpy as np
import pandas as pd
from scipy import sparse, stats

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_choice, check_integer
from forehear.core.rng import Seed, generator

from .channels import finite, good_channels, has_positions, kind_of

_FEWEST_TO_TRIANGULATE = 16
_CLUSTER = ["predictor", "start_s", "end_s", "peak_s", "peak_channel", "channels", "mass", "p"]


@dataclass(frozen=True)
class Effects:
    """``estimates`` is (unit, predictor, channel, time), in volts or teslas.

    The units are independent, and their mean is the effect. They are the people of a group, or
    stretches of one person's recordings. ``events`` is the number that were used.
    """

    estimates: Floats
    predictors: Sequence[str]
    time_s: Floats
    info: mne.Info
    events: int

    def evoked(self, predictor: str) -> mne.EvokedArray:
        return mne.EvokedArray(
            self._of(predictor).mean(axis=0),
            self.info,
            tmin=self.time_s[0],
            comment=predictor,
            nave=self.events,
            verbose="error",
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each predictor, channel and time, with the effect and its t."""
        kind, beta = kind_of(self.info), self.estimates.mean(axis=0)
        index = pd.MultiIndex.from_product(
            [list(self.predictors), self.info.ch_names, self.time_s.tolist()],
            names=["predictor", "channel", "time_s"],
        )
        columns = {
            f"beta_{kind.suffix}": kind.per_si * beta.ravel(),
            "t": _t(self.estimates).ravel(),
        }
        return pd.DataFrame(columns, index).reset_index()

    def clusters(self, predictor: str, *, permutations: int = 1000, rng: Seed = 0) -> pd.DataFrame:
        """A two-sided cluster permutation test, which flips the units' signs. The surest is first.

        ``p`` allows for all channels and times. It does not make a cluster's edges exact.
        """
        own = self._of(predictor).transpose(0, 2, 1)
        names = np.array(self.info.ch_names)
        t, found, chances, _ = mne.stats.spatio_temporal_cluster_1samp_test(
            own,
            n_permutations=check_integer("permutations", permutations, 20, 10**6),
            adjacency=self._adjacency(),
            rng=generator(rng),
            stat_fun=_t,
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
    """Each person's `Effects`, or an evoked response of each, as the units of a group."""
    each = [one if isinstance(one, Effects) else _single(one) for one in people]
    if len(each) < 2:
        raise InputError("a group needs at least two people")
    first = each[0]
    for number, one in enumerate(each, 1):
        if (one.info.ch_names, one.predictors) != (first.info.ch_names, first.predictors):
            raise InputError(
                f"person {number} has other channels or predictors than the first; "
                "interpolate bad channels"
            )
        if not np.array_equal(one.time_s.round(6), first.time_s.round(6)):
            raise InputError(f"person {number} has another rate or span than the first")
    means = np.array([one.estimates.mean(axis=0) for one in each])
    return Effects(means, first.predictors, first.time_s, first.info, sum(e.events for e in each))


def _single(evoked: mne.Evoked) -> Effects:
    good = evoked.copy().pick(good_channels(evoked.info))
    return Effects(finite(good.data)[None, None], ["evoked"], good.times, good.info, good.nave)


def _t(estimates: Floats) -> Floats:
    """Over the units. A flat channel, such as the reference, has 0."""
    error = estimates.std(axis=0, ddof=1) / np.sqrt(len(estimates))
    return np.asarray(estimates.mean(axis=0) / np.where(error > 0, error, np.inf))
