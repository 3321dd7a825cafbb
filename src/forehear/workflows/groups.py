"""Conditions and groups in a fit: who is fitted apart, and what is reported of them together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from forehear.core.errors import InputError, listing
from forehear.core.prose import counted, quoted, series
from forehear.fitting.folds import GROUP, PERSON, people_in
from forehear.fitting.layout import units_of
from forehear.fitting.model import Model
from forehear.fitting.population import Population
from forehear.fitting.selection import random_effects
from forehear.tasks.findings import Findings, Fitted

from .posteriors import checks, inference_data
from .trials import Trials, answering

F = TypeVar("F", bound=Findings)

SIMULATED_PEOPLE = 200  # of each group, who are stored for `simulate`
_MOST_GROUPS = 50
_OUR_COLUMNS = {
    *("model", "trials", "missed", "p", "fold", "stimulus", "parameter", "mean", "sd"),
    *("difference", "low", "high", "differs", "reference"),
}


@dataclass(frozen=True)
class Grouping:
    """The trials, in which each of a person's conditions is a listener of its own.

    ``units`` has a row for each such listener, with the person and their value in each column.
    ``groups`` has a row for each combination of those values. The ``within`` columns vary within
    some person, and the column ``compare`` is the one whose values are compared.
    """

    trials: pd.DataFrame
    units: pd.DataFrame
    groups: pd.DataFrame
    within: list[str]
    compare: str | None

    @classmethod
    def of(cls, read: Trials, by: Sequence[str], compare: str | None) -> Self:
        trials = read.frame
        names = [*dict.fromkeys([*(x for x in by if x != "listener"), *filter(None, [compare])])]
        if compare == "listener":
            raise InputError("compare a column of groups or conditions, and not of listeners")
        labels = pd.DataFrame({name: read.column(name) for name in names}, trials.index)
        people = trials.listener
        within = [name for name in names if labels[name].groupby(people).nunique().max() > 1]
        if within and not read.task.has_conditions:
            raise InputError(f"to compare listeners, each must have one value of {within[0]}")
        groups = pd.DataFrame()
        if names:
            groups = labels.drop_duplicates().sort_values(names, ignore_index=True)
        if len(groups) > _MOST_GROUPS:
            raise InputError(
                f"{listing(names)} has {len(groups):,} values, over the limit of {_MOST_GROUPS}"
            )
        if compare and groups[compare].nunique() < 2:
            raise InputError(f"a comparison needs two groups, but {compare} has one value")
        if names:
            trials = trials.assign(**{GROUP: pd.Categorical(_joined(labels), _joined(groups))})
        if within:
            split = people + " [" + _joined(labels[within]) + "]"
            trials = trials.assign(listener=split, **{PERSON: people})
        identities = labels.assign(listener=people)[["listener", *names]]
        units = identities.groupby(trials.listener.to_numpy(), sort=False).first()
        if within:
            trials = answering(trials, read.response.columns, quietly=True)
        return cls(trials, units, groups, within, compare)

    def check_sizes(self, trials: pd.DataFrame) -> None:
        """Refuse to fit a population to a group of one."""
        groups = trials.get(GROUP, trials.scored | True)
        sizes = trials.listener.groupby(groups, observed=False).nunique()
        if sizes.min() < 2:
            which = f"; {sizes.idxmin()} has {sizes.min()}" * (GROUP in trials)
            raise InputError(f"a population needs two or more listeners in each group{which}")

    def described(self) -> list[str]:
        """Say how the listeners or their trials were divided, for the methods."""
        sentences = []
        if between := [name for name in self.groups.columns if name not in self.within]:
            sizes = self.units.groupby(between).listener.nunique().reset_index()
            groups = series(map("{} (n = {})".format, _joined(sizes[between]), sizes.listener))
            sentences.append(f"By {quoted(between)}, the listeners fell into {groups}.")
        if self.within:
            count = counted(len(self.groups.drop_duplicates(self.within)), "condition")
            names = quoted(self.within)
            sentences.append(f"Listeners had separate parameters in {count}, by {names}.")
        return sentences

    def completed(self, findings: F, fitted: Fitted, check: Sequence["pd.Series[Any]"]) -> F:
        """Add what is known of the groups to the findings, and name people as the input did."""
        models = {model.name: model for model in fitted.models}
        ranked = [models[name] for name in findings.scores.model if name in models]
        listener = fitted.trials.listener.iloc[0]
        first = {model.name: fitted.fits[model.name, listener] for model in ranked}
        added: dict[str, Any] = {"scores": _with_frequencies(findings.scores, fitted)}
        populations: dict[str, Any] = dict(findings.populations(fitted))
        if pooled := next((model for model in ranked if first[model.name].population), None):
            populations = {pooled.name: first[pooled.name].population, **populations}
            if fitted.method.population:
                added["people"] = self._people(pooled, populations[pooled.name], fitted)
        shown = self._renamed({p.name for model in ranked for p in model.parameters} | _OUR_COLUMNS)
        if populations:
            added |= shown._population_tables(populations)
        if drawn := next((model for model in ranked if first[model.name].draws), None):
            added["posterior"] = inference_data(fitted, drawn.name)
            added["checks"] = checks(fitted, drawn.name, check)
        elif check:
            raise InputError("a check needs a model with parameters, whose posterior it draws from")
        added["saved"] = {name: x | self._identity(name) for name, x in findings.saved.items()}
        return shown._relabelled(replace(findings, **added))

    def _renamed(self, taken: set[str]) -> Self:
        """Call a column "by_NAME" in the tables, if they have a column of their own by its name."""
        names = {name: f"by_{name}" for name in taken}
        return replace(
            self,
            units=self.units.rename(columns=names),
            groups=self.groups.rename(columns=names),
            compare=names.get(self.compare or "", self.compare),
        )

    def _population_tables(self, populations: dict[str, Population]) -> dict[str, pd.DataFrame]:
        tables, comparisons = [], []
        for name, population in populations.items():
            table = population.table()
            labels = self.groups.reindex(table.pop("group")).reset_index(drop=True)
            tables.append(labels.join(table).assign(model=name))
            if self.compare:
                comparisons.append(self._comparison(population).assign(model=name))
        comparison = pd.concat(comparisons, ignore_index=True) if comparisons else pd.DataFrame()
        return {"population": pd.concat(tables, ignore_index=True), "comparison": comparison}

    def _comparison(self, population: Population) -> pd.DataFrame:
        """Compare each group with the first that is like it in all other columns."""
        others = self.groups.drop(columns=self.compare)
        references = self.groups.index.to_series().groupby(_joined(others)).transform("first")
        table = population.comparison({g: first for g, first in references.items() if g != first})
        compared = self.groups[self.compare]
        labels = {end: compared[table[end]].to_numpy() for end in ("group", "reference")}
        others = others.loc[table.group].rename(columns={"group": "by_group"})
        return table.join(others.reset_index(drop=True)).assign(**labels)

    def _people(self, model: Model, population: Population, fitted: Fitted) -> list[dict[str, Any]]:
        """Draw new people from the population, as the records of listeners."""
        values = population.people(SIMULATED_PEOPLE, np.random.default_rng(0))
        shared = fitted.fits[model.name, fitted.trials.listener.iloc[0]].values
        shared = shared | {p.name: p.normal[0] for p in model.free if p.group and p.normal}
        between = self.groups.drop(columns=self.within)
        conditions = self.groups.to_dict("records")
        records = []
        for g, name in enumerate(_joined(between) if conditions else [""]):
            labels = {"conditions": conditions[g]} if conditions else {}
            for n in range(SIMULATED_PEOPLE):
                person = " ".join(filter(None, ["simulated", name, str(n + 1)]))
                drawn = {key: float(each[n, g]) for key, each in values.items()}
                saved = model.saved(shared | drawn)
                records.append({"task": fitted.task, "listener": person, **labels, **saved})
        return records

    def _identity(self, unit: str) -> dict[str, Any]:
        (row,) = self.units.loc[[unit]].to_dict("records")
        return {"listener": row.pop("listener")} | ({"conditions": row} if row else {})

    def _relabelled(self, findings: F) -> F:
        """Give each table of listeners the person's own name, and their group and condition."""
        tables: dict[str, Any] = {}
        for name, table in findings.tables().items():
            has_units = "listener" in table and table.listener.isin(self.units.index).all()
            if has_units and len(self.groups):
                labels = self.units.loc[table.listener].set_axis(table.index)
                rest = table.drop(columns=labels.columns, errors="ignore")
                tables[name] = pd.concat([labels, rest], axis=1)
                if name in ("listeners", "fits"):  # each person's conditions together, in order
                    numbered = labels.assign(listener=pd.factorize(labels.listener)[0])
                    order = numbered.sort_values([*labels], kind="stable").index
                    tables[name] = tables[name].loc[order].reset_index(drop=True)
        return replace(findings, **tables)


def _joined(labels: pd.DataFrame) -> "pd.Series[str]":
    return units_of(labels, list(labels.columns))


def _with_frequencies(scores: pd.DataFrame, fitted: Fitted) -> pd.DataFrame:
    """Add random-effects selection, with each person's held-out log-likelihood as the evidence."""
    trials = fitted.trials
    names = [model.name for model in fitted.models]
    people = people_in(trials)
    if len(names) < 2 or people.nunique() < 2:
        return scores
    nats = pd.DataFrame({name: fitted.by_trial(name, lambda fit: fit.nats) for name in names})
    return scores.join(random_effects(nats[trials.scored].groupby(people).sum()), on="model")
