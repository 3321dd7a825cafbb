"""Plain ERPs for each combination of some columns (Skerritt-Davis 2020, figure 3-5a).

Each person's averages are put on one grid of times, so that recordings at any rate can be joined.
"""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import mne
import numpy as np
import pandas as pd
from scipy.interpolate import make_interp_spline

from forehear.core.errors import InputError, check_choice, listing

from .channels import kind_of
from .events import epochs

WINDOWS_S = ((0.09, 0.15), (0.17, 0.26))  # about the N1 and the P2
MEAN = "mean"  # in place of a channel's name, for the mean of the chosen ones
COLUMNS = ("person", "channel", "time_s", "start_s", "end_s", "events", "people", "total")

_log = logging.getLogger(__name__)
_RATE_HZ = 250
BASELINE_S, _AFTER_S = 0.05, 0.05
_FRONTAL = re.compile(r"(AF|F|FC)[z1-4]", re.IGNORECASE)
Windows = Sequence[tuple[float, float]]


def averaged(
    raws: Sequence[mne.io.BaseRaw],
    tables: Sequence[pd.DataFrame],
    factors: Sequence[str],
    *,
    windows_s: Windows,
    reject: float | bool,
) -> pd.DataFrame:
    """Average one person's epochs, less the 50 ms before each, for each combination of factors.

    There is a row for each combination, ``channel`` and ``time_s``, with its amplitude and
    ``events``. An event that lacks a factor is left out.
    """
    end_s = max(end for _, end in windows_s) + _AFTER_S
    time_s = np.arange(-int(BASELINE_S * _RATE_HZ), int(end_s * _RATE_HZ) + 1) / _RATE_HZ
    kind, parts = kind_of(raws[0].info), []
    for raw, table in zip(raws, tables, strict=True):
        if (known := table.dropna(subset=factors)).empty:
            continue
        span: Any = {"span_s": (-BASELINE_S, end_s), "baseline_s": (None, 0)}
        cut = epochs(raw, known, reject=reject, preload=False, **span)
        for levels, rows in cut.metadata.reset_index(drop=True).groupby(list(factors)):
            mean = cut[rows.index.to_numpy()].average(picks="all").data
            waves = make_interp_spline(cut.times, kind.per_si * mean, axis=1)(time_s)
            index = pd.MultiIndex.from_product([cut.ch_names, time_s], names=["channel", "time_s"])
            part = pd.DataFrame({"total": len(rows) * waves.ravel(), "events": len(rows)}, index)
            parts.append(part.reset_index().assign(**dict(zip(factors, levels, strict=True))))
    if not parts:
        raise InputError(f"no event has a chosen value of {' and '.join(factors)}")
    sums = pd.concat(parts).groupby([*factors, "channel", "time_s"]).sum()
    return sums.assign(
        **{f"amplitude_{kind.suffix}": sums.pop("total") / sums.events}
    ).reset_index()


def chosen_channels(asked: Sequence[str], present: Sequence[str]) -> list[str]:
    """Check the channels to be averaged. By default they are the frontal ones, or else all."""
    named = [check_choice("each of the ERP's channels", name, present) for name in asked]
    return named or [*filter(_FRONTAL.fullmatch, present)] or [*present]


def erp_tables(
    people: Mapping[str, pd.DataFrame],
    factors: Sequence[str],
    windows_s: Windows,
    channels: Sequence[str],
) -> dict[str, pd.DataFrame]:
    """From each person's averages, make the grand averages, the windows' means and their tests."""
    table = pd.concat(people, names=["person"]).reset_index("person")
    amplitude, cell = table.columns[-1], ["person", *factors]
    mean = table[table.channel.isin(channels)].groupby([*cell, "time_s"], as_index=False)
    mean_rows = mean.agg({"events": "max", amplitude: "mean"}).assign(channel=MEAN)
    table = pd.concat([mean_rows, table])
    erp = table.groupby([*factors, "channel", "time_s"], sort=False)
    spans = {
        (start_s, end_s): table[table.time_s.between(start_s - 1e-9, end_s + 1e-9)]
        .groupby([*cell, "channel"], sort=False)
        .agg({amplitude: "mean", "events": "max"})
        for start_s, end_s in windows_s
    }
    windows = pd.concat(spans, names=["start_s", "end_s"]).reset_index()
    counts: Any = {"people": ("person", "size"), "events": ("events", "sum")}
    tests = [
        (*place, *test)
        for place, rows in windows.groupby(["start_s", "end_s", "channel"], sort=False)
        for test in _tests(rows.pivot_table(amplitude, "person", list(factors)))
    ]
    names = ["start_s", "end_s", "channel", "effect", "people", "f", "df", "df_error", "p"]
    if len(people) > 1 and not tests:
        _log.warning(
            "the ERPs are not tested, as no two people have every combination of %s; choose values "
            "as in NAME=1,4",
            listing(factors),
        )
    return {
        "erp": erp.agg(**{amplitude: (amplitude, "mean")}, **counts).reset_index(),
        "erp_windows": windows,
        "erp_tests": pd.DataFrame(tests, columns=names) if tests else pd.DataFrame(),
    }


def label(level: object) -> str:
    return f"{level:g}" if isinstance(level, float) else str(level)


def _tests(cells: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """Yield repeated-measures ANOVAs of a table with a row for each person.

    With two factors, the second is also tested at each level of the first.
    """
    if not isinstance(index := cells.columns, pd.MultiIndex):
        yield from _anova(cells, {"A": str(index.name)}, [len(index)])
        return
    first, second = map(str, index.names)
    crossed = cells.reindex(columns=pd.MultiIndex.from_product(index.levels))
    effects = {"A": first, "B": second, "A:B": f"{first} by {second}"}
    yield from _anova(crossed, effects, index.levshape)
    for level in index.levels[0]:
        effect = {"A": f"{second} at {first} {label(level)}"}
        yield from _anova(pd.DataFrame(crossed[level]), effect, index.levshape[1:])


def _anova(
    cells: pd.DataFrame, effects: Mapping[str, str], shape: Sequence[int]
) -> Iterator[tuple[Any, ...]]:
    """Test each effect on those who have every cell, with Greenhouse and Geisser's correction."""
    if len(whole := cells.dropna().to_numpy()) < 2 or min(shape) < 2 or not np.ptp(whole):
        return
    for code, name in effects.items():
        f, p = mne.stats.f_mway_rm(whole, list(shape), code, correction=True)
        df = int(np.prod([shape["AB".index(factor)] - 1 for factor in code.split(":")]))
        yield name, len(whole), f.item(), df, df * (len(whole) - 1), p.item()
