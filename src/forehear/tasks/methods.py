"""The methods of a fit, put together from what its task and its models say of themselves."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from forehear.core.methods import Methods, cited_by, software
from forehear.core.prose import assignments, brief, counted, quoted, series
from forehear.fitting import pooling, selection
from forehear.fitting.folds import people_in
from forehear.fitting.layout import normal_prior
from forehear.fitting.model import Model
from forehear.fitting.parameters import Parameter

from .findings import Findings, Fitted
from .task import Task

_MOST_PRIORS = 16  # in the text; more are left to the table
_MOST_NAMED = 8
_EACH = "each listener's responses"
_SCALES = {"linear": "", "sqrt": "square root", "log": "logarithm", "logit": "logit"}
_CRITERIA = {
    "posterior": "Estimates are posterior means, with the shortest intervals that hold 95% of the "
    "posterior, and the cells were divided wherever it was too narrow for them.",
    "likelihood": "Estimates are those of the cell with the greatest likelihood.",
}


def methods_of(
    task: Task,
    fitted: Fitted,
    findings: Findings,
    *,
    selected: Sequence[str],
    facts: Mapping[str, str],
) -> Methods:
    """Describe a fit. ``selected`` has sentences on how its trials were chosen and grouped."""
    models, references = fitted.models, cited_by(task, *fitted.models)
    data = [task.description, _data(fitted), *selected, *_models(models)]
    priors = _grouped(models, lambda m: "\n".join(_prior(p, m, fitted) for p in m.parameters))
    fitting = [*_engines(fitted), *_priors(priors, len(models))]
    if fitted.method.population and any(m.free and fitted.method.uses_grid(m) for m in models):
        fitting.append(pooling.DESCRIPTION)
    tests = [*_validation(fitted), *_groups(findings), *findings.analyses()]
    if "frequency" in findings.scores:
        tests.append(selection.DESCRIPTION)
        references += selection.REFERENCES
    tests += ["Any random numbers came from fixed seeds.", software("Numba")]
    details = {f"Parameters of {quoted(names)}": text for text, names in priors.items()}
    details |= {f"Settings of {quoted(names)}": text for text, names in _stated(models).items()}
    return Methods.of([data, fitting, tests], references, {**facts, **details})


def _data(fitted: Fitted) -> str:
    trials, people = fitted.trials, people_in(fitted.trials)
    sizes = trials.scored.groupby(people).sum()
    each = " to ".join(f"{n:,}" for n in sorted({sizes.min(), sizes.max()}))
    text = f"We fitted {counted(sizes.sum(), 'response')} from {counted(len(sizes), 'listener')}"
    text += f" ({each} each)." if len(sizes) > 1 else "."
    missed = trials[fitted.response.columns[0]].isna()
    if count := missed.sum():
        text += f" We did not score another {counted(count, 'trial')}, which had no response."
    if count := (~trials.scored & ~missed).sum():
        text += f" Another {counted(count, 'trial')} served only as history."
    return text


def _grouped(models: Sequence[Model], text_of: Callable[[Model], str]) -> dict[str, list[str]]:
    """Give the models' names by a text about each, so that each text is written once."""
    groups = defaultdict(list)
    for model in models:
        groups[text_of(model)].append(model.name)
    return {text: names for text, names in groups.items() if text}


def _stated(models: Sequence[Model]) -> dict[str, list[str]]:
    return _grouped(models, lambda model: series(assignments(model.stated_settings())))


def _subject(names: Sequence[str]) -> str:
    if len(names) == 1:
        return f"The model {quoted(names)} was"
    return f"The models {quoted(names, most=_MOST_NAMED)} were each"


def _models(models: Sequence[Model]) -> Iterator[str]:
    for text, names in _grouped(models, lambda m: m.description.strip().rstrip(".")).items():
        yield f"{_subject(names)} {text}."
    if names := [model.name for model in models if not model.description]:
        yield f"{_subject(names)} defined outside forehear."
    if len(stated := _stated(models)) > _MOST_NAMED:
        yield "Their other settings are listed in the report of the analysis."
    elif len(models) == len(stated) == 1:
        yield f"Besides the default settings, it had {next(iter(stated))}."
    elif stated:
        clauses = (f"{quoted(names)} had {text}" for text, names in stated.items())
        yield f"Besides the default settings, {'; '.join(clauses)}."


def _engines(fitted: Fitted) -> Iterator[str]:
    def engine(model: Model) -> str:
        if not model.free:
            return ""
        if method.uses_grid(model):
            criterion = _CRITERIA.get(method.name) or (
                f'Estimates are those of the cell with the least loss by the criterion "'
                f'{method.name}", and the likelihood settled ties.'
            )
            return f"to {_EACH} on a grid of parameter values. {criterion}"
        whom = "all listeners jointly" if model.is_pooled and is_group else _EACH
        pooled = series((p.name for p in model.free if p.spread and is_group), most=_MOST_NAMED)
        return (
            f"to {whom} by the Laplace approximation"
            + f", with partial pooling of {pooled}" * bool(pooled)
            + ". Estimates are at the posterior's peak, with 95% intervals from its curvature."
        )

    method, is_group = fitted.method, len(fitted.rows) > 1
    for text, names in _grouped(fitted.models, engine).items():
        subject = _subject(names)
        if len(names) == len(fitted.models):
            subject = "Each model was" if len(names) > 1 else "The model was"
        yield f"{subject} fitted {text}"
    if on_grid := [m for m in fitted.models if method.name == "posterior" and m.has_grid]:
        if any(p.scale == "log" for m in on_grid if method.uses_grid(m) for p in m.free):
            yield "Where a prior was log-uniform, the mean and interval were of the logarithm."
        if any(type(model).overdispersion is not Model.overdispersion for model in on_grid):
            yield "Intervals were widened for any overdispersion of the responses."
        if not all(model.is_independent for model in on_grid):
            yield "Intervals were widened by the design effect of responses that share noise."


def _priors(lists: Mapping[str, Sequence[str]], models: int) -> Iterator[str]:
    if sum(len(text.splitlines()) for text in lists) > _MOST_PRIORS:
        yield "The parameters' ranges and priors are listed in the report of the analysis."
        return
    for text, names in lists.items():
        whose = f" of {quoted(names, most=_MOST_NAMED)}" * (models > 1)
        yield f"The parameters{whose} were: {'; '.join(text.splitlines())}."


def _prior(p: Parameter, model: Model, fitted: Fitted) -> str:
    unit = f" {p.unit}" * (p.unit not in ("", "P", "the unit heard"))
    if p.is_fixed:
        return f"{p.name}, fixed at {brief(p.low)}{unit}"
    span = f"from {brief(p.low)} to {brief(p.high)}{unit}"
    if fitted.method.uses_grid(model):
        prior = "log-uniform prior " if p.scale == "log" else "uniform prior "
        prior = f"with a {prior}" * (fitted.method.name == "posterior")
        return f"{p.name}, {prior}{span} ({len(p.values)} cells)"
    mean, sd = (brief(round(x, 12)) for x in normal_prior(p))
    by = series(name.replace("_", " ") for name in p.by)
    whose = "" if by == "listener" else f" for each {by}" if by else " (shared)"
    scale = f" on its {_SCALES[p.scale]}" * bool(_SCALES[p.scale])
    scale += ", for the group's mean" * bool(p.spread)
    return f"{p.name}{whose}, {span}, with a normal prior{scale} (mean {mean}, SD {sd})"


def _validation(fitted: Fitted) -> Iterator[str]:
    response, models = fitted.response, len(fitted.models)
    folds = fitted.trials.fold[fitted.trials.scored].nunique()
    baseline = "the best of the fitted models when given the stimuli of other trials"
    baseline = response.baseline_description if response.has_baseline else baseline
    yield (
        f"Predictions were scored by their log-likelihood in {folds}-fold cross-validation, with "
        f"each listener's trials assigned to the folds in turn. The baseline was {baseline}."
    )
    corrected = f" (with Bonferroni's correction for {models} models)" * (models > 1)
    yield (
        "A model was taken to beat the baseline if the 95% interval of its mean gain over trials "
        f"lay above 0{corrected}, and it made the held-out responses at least 20 times as likely."
    )
    if models > 1 and people_in(fitted.trials).nunique() > 1:
        yield "The best model was compared with each other one by a paired t test over listeners."


def _groups(findings: Findings) -> Iterator[str]:
    if len(findings.comparison):
        yield (
            "Groups were taken to differ in a parameter if the 95% posterior interval of the "
            "difference between their means excluded 0, with no correction for multiple "
            "comparisons."
        )
    if len(findings.checks):
        yield (
            f"The mean response at each value of {series(findings.checks.column.unique())} was "
            "checked against the 95% band of responses drawn from the posterior."
        )
