"""The result of `forehear.regress_eeg`, in words and read back from its folder."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import unescape
from pathlib import Path
from typing import Any, Self

import pandas as pd

from forehear import eeg
from forehear.core.errors import InputError, concerning
from forehear.core.methods import METHODS_FILE, Methods
from forehear.core.report import REPORT_FILE, Report
from forehear.eeg.averages import MEAN
from forehear.io.files import read_text
from forehear.reports.load import read_frame

from . import verdicts
from .verdicts import SIGNIFICANT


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
    methods
        The methods of this analysis, as its report gives them. Print it for the text.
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
    methods: Methods = field(default_factory=Methods)
    erp: pd.DataFrame = field(default_factory=pd.DataFrame)
    erp_windows: pd.DataFrame = field(default_factory=pd.DataFrame)
    erp_tests: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def facts(self) -> Mapping[str, str]:
        """The details of the analysis by name, such as its filter."""
        return self.methods.facts

    @property
    def has_effect(self) -> bool:
        """Whether any predictor's gain or cluster is significant."""
        return bool((self.to_frame().filter(["p"]) < SIGNIFICANT).to_numpy().any())

    @property
    def tests_of_mean(self) -> pd.DataFrame:
        """The rows of ``erp_tests`` for the mean of the chosen channels."""
        tests = self.erp_tests
        return tests[tests.channel == MEAN].drop(columns="channel") if len(tests) else tests

    @classmethod
    def patterns(cls) -> list[str]:
        tables = ["rerp.csv", "trf.csv", "gain_by_*.csv", "rejected.csv", "regressors/run-*.csv"]
        return [*super().patterns(), *tables]

    @classmethod
    def restored(cls, folder: Path, fields: dict[str, Any]) -> Self:
        methods = fields.pop("methods", None)
        if methods is None:
            methods = _listed_in(folder / REPORT_FILE)
        facts = methods.facts
        gain_by = {
            f.stem.removeprefix("gain_by_"): read_frame(f) for f in folder.glob("gain_by_*.csv")
        }
        people = (
            gain_by["person"].person.unique()
            if gain_by
            else range(1, int(facts.get("People", 1)) + 1)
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
        return cls(effects, [*map(str, people)], **fields, gain_by=gain_by, methods=methods)

    def to_frame(self) -> pd.DataFrame:
        return (self.gain if len(self.gain) else self.clusters).copy()

    def verdict(self) -> list[str]:
        """Say what was found for each predictor, or that nothing was.

        Returns
        -------
        list of str
            The sentences with which the report opens.
        """
        if len(self.gain):
            return [*verdicts.on_gains(self.gain, self.gain_by["person"])]
        predictors, people = self.effects.predictors[1:], len(self.people)
        return [
            *verdicts.on_clusters(self.clusters, predictors, people),
            *(verdicts.on_erps(self.tests_of_mean) if len(self.erp) else ()),
        ]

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
            verdict = "improves" if row.p < SIGNIFICANT else "does not reliably improve"
            lines.append(
                f"{row.predictor} {verdict} the held-out prediction: r = {row.r_full:.4f} with it "
                f"and {row.r_controls:.4f} without; p = {row.p:.2g}"
            )
            if len(self.people) > 1:
                count = (people.p[people.predictor == row.predictor] < SIGNIFICANT).sum()
                lines.append(f"  {count} of {len(self.people)} people have a gain with p < 0.05")
        return lines

    def _clusters(self) -> list[str]:
        lines = []
        for name in self.effects.predictors[1:]:
            clusters = self.clusters[self.clusters.predictor == name]
            significant = clusters[clusters.p < SIGNIFICANT]
            lines.append(f"{name}:" + " no cluster has p < 0.05; nearest are" * significant.empty)
            for _, row in (significant if len(significant) else clusters.head(2)).iterrows():
                sign = "positive" if row.mass > 0 else "negative"
                when = f"{1000 * row.start_s:.0f} to {1000 * row.end_s:.0f} ms"
                lines.append(f"  {sign} from {when}, most at {row.peak_channel}; p = {row.p:.3f}")
        return lines


def _listed_in(page: Path) -> Methods:
    """Read the facts of a folder from release 0.1.0, which kept them only in its page."""
    text = read_text(page)
    if "<dl>" in text:
        raise InputError(f"{page.with_name(METHODS_FILE)} is missing; run the analysis again")
    pairs = re.findall(r"<li>(.*?): (.*?)</li>", text, re.DOTALL)
    return Methods(facts={"People": "1"} | {name: unescape(fact) for name, fact in pairs})
