"""The result of `forehear.regress_eeg`, in words and read back from its folder."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import unescape
from pathlib import Path
from typing import Any, Self

import pandas as pd

from forehear import eeg
from forehear.core.errors import concerning
from forehear.core.report import Report
from forehear.eeg.averages import MEAN
from forehear.io.files import read_text
from forehear.reports.load import read_frame

_SIGNIFICANT = 0.05


@dataclass(frozen=True, repr=False)
class Regression(Report):
    """The result of `forehear.regress_eeg`.

    Attributes
    ----------
    effects
        The regression ERPs or the response functions.
    people
        The labels of the people who were analysed.
    clusters, gain
        The verdict on regression ERPs, and that on response functions. One of them is empty.
    gain_by
        The gains by "person", by "channel" and by "person_and_channel".
    facts
        What the report says about the analysis, such as its filter.
    erp, erp_windows, erp_tests
        With ``erp_by``: the plain ERPs, each person's mean in each window, and for a group the
        ANOVAs of those. The channel named "mean" is the mean of the chosen ones.
    """

    kind, figures = "eeg", ("rerp", "trf", "gain", "erp")

    effects: eeg.Effects
    people: list[str]
    clusters: pd.DataFrame = field(default_factory=pd.DataFrame)
    gain: pd.DataFrame = field(default_factory=pd.DataFrame)
    gain_by: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    facts: Mapping[str, str] = field(default_factory=dict)
    erp: pd.DataFrame = field(default_factory=pd.DataFrame)
    erp_windows: pd.DataFrame = field(default_factory=pd.DataFrame)
    erp_tests: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def tests_of_mean(self) -> pd.DataFrame:
        """The rows of ``erp_tests`` for the mean of the chosen channels."""
        tests = self.erp_tests
        return tests[tests.channel == MEAN].drop(columns="channel") if len(tests) else tests

    @classmethod
    def patterns(cls) -> list[str]:
        tables = ["rerp.csv", "trf.csv", "gain_by_*.csv", "rejected.csv", "regressors/run-*.csv"]
        return [*super().patterns(), *tables, "report.html"]

    @classmethod
    def restored(cls, folder: Path, fields: dict[str, Any]) -> Self:
        page = read_text(folder / "report.html")
        facts = {k: unescape(v) for k, v in re.findall(r"<li>(.*?): (.*?)</li>", page, re.DOTALL)}
        facts.setdefault("People", "1")
        gain_by = {
            f.stem.removeprefix("gain_by_"): read_frame(f) for f in folder.glob("gain_by_*.csv")
        }
        people = (
            gain_by["person"].person.unique() if gain_by else range(1, int(facts["People"]) + 1)
        )
        used = facts.get("Seconds used") or facts.get("Events used", "0")
        rejected = folder / "rejected.csv"
        table = read_frame(file := folder / ("trf.csv" if gain_by else "rerp.csv"))
        with concerning(file):
            effects = eeg.Effects.from_frame(
                table,
                events=int(used.split()[0].replace(",", "")),
                rejections=read_frame(rejected) if rejected.exists() else pd.DataFrame(),
                per=facts.get("Effects are per", "unit"),
            )
        return cls(effects, [*map(str, people)], **fields, gain_by=gain_by, facts=facts)

    def to_frame(self) -> pd.DataFrame:
        return (self.gain if len(self.gain) else self.clusters).copy()

    def shown(self) -> list[pd.DataFrame | str]:
        whose = f", from {len(self.people)} people" * (len(self.people) > 1)
        used, lines = ("s of data", self._gains) if len(self.gain) else ("events", self._clusters)
        verdict = "\n".join([f"{self.effects.events:,} {used} were used{whose}.", *lines()])
        return [verdict, self.tests_of_mean]

    def _extent(self) -> str:
        return f"{self.effects._extent()}, from {len(self.people)} person(s)"

    def _gains(self) -> list[str]:
        lines, people = [], self.gain_by["person"]
        for _, row in self.gain.iterrows():
            verdict = "improves" if row.p < _SIGNIFICANT else "does not reliably improve"
            lines.append(
                f"{row.predictor} {verdict} the held-out prediction: r = {row.r_full:.4f} with it "
                f"and {row.r_controls:.4f} without; p = {row.p:.2g}"
            )
            if len(self.people) > 1:
                count = (people.p[people.predictor == row.predictor] < _SIGNIFICANT).sum()
                lines.append(f"  {count} of {len(self.people)} people have a gain with p < 0.05")
        return lines

    def _clusters(self) -> list[str]:
        lines = []
        for name in self.effects.predictors[1:]:
            clusters = self.clusters[self.clusters.predictor == name]
            significant = clusters[clusters.p < _SIGNIFICANT]
            lines.append(f"{name}:" + " no cluster has p < 0.05; nearest are" * significant.empty)
            for _, row in (significant if len(significant) else clusters.head(2)).iterrows():
                sign = "positive" if row.mass > 0 else "negative"
                when = f"{1000 * row.start_s:.0f} to {1000 * row.end_s:.0f} ms"
                lines.append(f"  {sign} from {when}, most at {row.peak_channel}; p = {row.p:.3f}")
        return lines
