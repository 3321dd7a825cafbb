"""Does a predictor improve the prediction of held-out data beyond the acoustics?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from forehear.core.arrays import Floats
from forehear.core.errors import listing
from forehear.core.report import Report


@dataclass(frozen=True, repr=False)
class Gain(Report):
    """Held-out correlations between predicted and recorded signals.

    Attributes
    ----------
    r_controls : (unit, channel)
        The correlations from the controls alone. The units are stretches of one person's
        recordings, or the people of a group. A channel that a unit lacks is NaN.
    r_full : (predictor, unit, channel)
        Those from the controls and each predictor.
    predictors, channels
        Their names.
    inflation
        A factor that widens the standard error, for units that are not independent.

    Examples
    --------
    >>> gain = Gain(np.zeros((3, 1)), np.array([[[0.1], [0.2], [0.3]]]), ["surprisal"], ["Cz"])
    >>> gain.to_frame().round(3).values.tolist()
    [['surprisal', 0.0, 0.2, 0.037]]
    """

    kind = "gain"

    r_controls: Floats
    r_full: Floats
    predictors: Sequence[str]
    channels: Sequence[str]
    inflation: float = 1.0

    def to_frame(self, *, by_channel: bool = False) -> pd.DataFrame:
        """Test each predictor's gain over the controls.

        Parameters
        ----------
        by_channel
            Test each channel apart, instead of their mean.

        Returns
        -------
        pandas.DataFrame
            A row for each predictor, with ``r_controls``, ``r_full`` and ``p``. That is from a
            one-sided t test of the units' gains, and allows for no other row.

        Examples
        --------
        >>> gain = Gain(np.zeros((3, 1)), np.array([[[0.1], [0.2], [0.3]]]), ["surprisal"], ["Cz"])
        >>> gain.to_frame(by_channel=True).channel.tolist()
        ['Cz']
        """
        r = self._labelled() if by_channel else self._labelled().mean("channel")
        gain = r.r_full - r.r_controls
        count = gain.count("unit")
        error = gain.where(count > 1).std("unit") / np.sqrt(np.maximum(count - 1, 1))
        t = gain.mean("unit") / (self.inflation * error.where(error > 0))
        p = t.copy(data=stats.t.sf(t, count - 1)).fillna(1.0)
        order = ["predictor", "channel"][: 1 + by_channel]
        return r.mean("unit").assign(p=p).to_dataframe(order).reset_index()

    def _extent(self) -> str:
        return f"from {listing(self.predictors, most=4)} at {len(self.channels)} channel(s)"

    def _labelled(self) -> xr.Dataset:
        return xr.Dataset(
            {
                "r_controls": (("unit", "channel"), self.r_controls),
                "r_full": (("predictor", "unit", "channel"), self.r_full),
            },
            {"predictor": list(self.predictors), "channel": list(self.channels)},
        )


def gain_tables(
    people: Mapping[str, Gain], channels: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """Test the gains overall, by person, by channel and by both. In a group, people are units."""
    whole = next(iter(people.values()))
    if len(people) > 1:
        means = [one._labelled().mean("unit").reindex(channel=channels) for one in people.values()]
        r = xr.concat(means, "unit").transpose("predictor", "unit", "channel")
        whole = Gain(r.r_controls.values, r.r_full.values, whole.predictors, channels)

    def each(by_channel: bool) -> pd.DataFrame:
        tables = {name: one.to_frame(by_channel=by_channel) for name, one in people.items()}
        return pd.concat(tables, names=["person"]).reset_index(0).reset_index(drop=True)

    by_channel = whole.to_frame(by_channel=True)
    return whole.to_frame(), {
        "person": each(False),
        "channel": by_channel,
        "person_and_channel": each(True),
    }
