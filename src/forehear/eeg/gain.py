"""Does a predictor improve the prediction of held-out data beyond the acoustics?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from forehear.core.arrays import Floats


@dataclass(frozen=True)
class Gain:
    """Held-out correlations between predicted and recorded signals.

    ``r_controls`` is (unit, channel), from the controls alone. ``r_full`` is (predictor, unit,
    channel), from the controls and that predictor. The units are stretches of one person's
    recordings, or the people of a group. A channel that a unit lacks is NaN.
    ``inflation`` widens the standard error, for units that are not independent.

    Examples
    --------
    >>> gain = Gain(np.zeros((3, 1)), np.array([[[0.1], [0.2], [0.3]]]), ["surprisal"], ["Cz"])
    >>> gain.to_frame().round(3).values.tolist()
    [['surprisal', 0.0, 0.2, 0.037]]
    """

    r_controls: Floats
    r_full: Floats
    predictors: Sequence[str]
    channels: Sequence[str]
    inflation: float = 1.0

    def to_frame(self, *, by_channel: bool = False) -> pd.DataFrame:
        """A row for each predictor, over all channels or ``by_channel``.

        ``p`` is from a one-sided t test of the units' gains. It allows for no other row.
        """
        r = self._labelled() if by_channel else self._labelled().mean("channel")
        gain = r.r_full - r.r_controls
        count = gain.count("unit")
        error = gain.where(count > 1).std("unit") / np.sqrt(np.maximum(count - 1, 1))
        t = gain.mean("unit") / (self.inflation * error.where(error > 0))
        p = t.copy(data=stats.t.sf(t, count - 1)).fillna(1.0)
        order = ["predictor", "channel"][: 1 + by_channel]
        return r.mean("unit").assign(p=p).to_dataframe(order).reset_index()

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
    """The verdict, and the same by person, by channel and by both. In a group, people are units."""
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
