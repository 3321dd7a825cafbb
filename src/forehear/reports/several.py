"""The expectations of several listeners that heard the same input."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd
import xarray as xr

from forehear.core.report import Report
from forehear.core.results import settings_of

from .summary import summary
from .table import to_frame


class Listeners(Report, dict[str, xr.Dataset]):
    """A dictionary with each listener's expectations under its name.

    Its table has ``time_s``, and then each listener's columns with its name before theirs. Where
    listeners take different steps, such as frames and notes, each has rows of its own.
    """

    kind = "listeners"

    def to_frame(self) -> pd.DataFrame:
        tables = [
            to_frame(each).set_index("time_s").add_prefix(f"{n}_") for n, each in self.items()
        ]
        if all(table.index.equals(tables[0].index) for table in tables):
            return pd.concat(tables, axis=1).reset_index()
        return pd.concat(tables).sort_index(kind="stable").reset_index()

    def shown(self) -> list[pd.DataFrame | str]:
        summaries = [f"[{name}] {summary(each, recommend=False)}" for name, each in self.items()]
        return [*summaries, comparison_caveat(self)]

    def _extent(self) -> str:
        return f"named {', '.join(self)}"


def numbered(names: Sequence[str]) -> list[str]:
    """Tell apart any names that are the same, as "drex1" and "drex2"."""
    uses = Counter(names)
    apart = [
        f"{name}{names[: n + 1].count(name)}" if uses[name] > 1 else name
        for n, name in enumerate(names)
    ]
    return apart if len({*apart}) == len(apart) else numbered(apart)  # one was "drex1" already


def comparison_caveat(results: Mapping[str, xr.Dataset]) -> str:
    """Say so, if the listeners' surprisals are of different things."""
    heard = {
        (settings_of(each)["surprisal_of"], each.sizes["time"], *each.feature.values)
        for each in results.values()
        if "joint_surprisal" in each
    }
    return (len(heard) > 1) * (
        "These listeners' surprisals are of different things, so compare where they peak, "
        "and not how many bits they have."
    )
