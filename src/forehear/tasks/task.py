"""What `fit`, `simulate` and `recover` ask of a task."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Self

import pandas as pd

from forehear.core.errors import InputError, check_choice, listing
from forehear.core.kinds import TASKS
from forehear.core.methods import Described
from forehear.core.settings import About, Setting, Settings
from forehear.fitting.layout import labels_of
from forehear.fitting.model import Model, Values
from forehear.fitting.parameters import Adjustments
from forehear.fitting.responses import Bernoulli, Response

from .findings import Findings, Fits, Fitted
from .tables import TrialTable


@dataclass(frozen=True, kw_only=True)
class Task(Settings, Described, ABC):
    """How to read a table of trials, and which models answer them.

    To write one, subclass this as a frozen dataclass whose fields are its options, give it a
    ``name``, and define `models`. Define `read` too, to check the table or derive columns from it.

    Parameters
    ----------
    settings
        Values for the models' parameters or settings, by name. A fit leaves these as they are.

    Attributes
    ----------
    name
        The name by which it is chosen.
    description, references
        For a report's methods: sentences on what people did, and the full reference of each work
        that those cite.
    response
        The class of its models' predictions. By default, a model is tried out to find that.
    methods
        The methods of fitting that its help offers.
    has_conditions
        Whether a listener's trials may be split by a column, and each part fitted alone.
    result
        The class of what `fit` returns.

    Examples
    --------
    >>> import forehear
    >>> class Guessing(Task):
    ...     name = "guessing"
    ...     def models(self, trials):
    ...         def coin(trials, values):
    ...             return forehear.Bernoulli(values["p"])
    ...         return {"coin": forehear.model(coin, p=forehear.Free(0, 1))}
    >>> trials = pd.DataFrame({"trial": range(100), "response": [1, 1, 1, 0] * 25})
    >>> forehear.fit(Guessing(), trials).listeners.p.round(2).item()
    0.75
    """

    name: ClassVar[str]
    response: ClassVar[type[Response] | None] = None
    methods: ClassVar[tuple[str, ...]] = ("posterior", "likelihood", "laplace")
    has_conditions: ClassVar[bool] = True
    result: ClassVar[type[Findings]] = Fits

    settings: Annotated[
        Mapping[str, Any], About("Any setting of the models.", unit="name=value", flag="set")
    ] = field(default_factory=dict)

    def __init_subclass__(cls, listed: bool = True) -> None:
        if "name" in vars(cls) and listed:
            TASKS.add(cls.name, cls)

    @abstractmethod
    def models(self, trials: pd.DataFrame) -> Mapping[str, Model]:
        """Give the models by name. Unless a user chooses among them, `usual` says which to fit.

        Parameters
        ----------
        trials
            A row for each trial, as `read` gave it.

        Returns
        -------
        dict of Model
            Every model that the task offers for these trials.
        """

    def read(self, table: TrialTable) -> pd.DataFrame:
        """Give a row for each trial, with what the models need. By default, that is every column.

        The listener and the response are read apart from this. A column ``signal``, with 1 where
        response 1 is right and 0 elsewhere, gives each listener a d'.

        Parameters
        ----------
        table
            One table of trials.

        Returns
        -------
        pandas.DataFrame
            A row for each of the table's rows, in their order.
        """
        return table.frame()

    @property
    def columns(self) -> Sequence[str]:
        """The columns that it reads, if it reads only some."""
        return ()

    def stimulus_columns(self, table: TrialTable) -> Sequence[str]:
        """Name the columns that say what was heard. A row with all of them empty is no trial.

        Parameters
        ----------
        table
            One table of trials.

        Returns
        -------
        sequence of str
            The columns' names. By default there are none.
        """
        return ()

    def responses(self, table: TrialTable, response: type[Response]) -> pd.DataFrame:
        """Read the responses, with NaN where one was missed.

        Parameters
        ----------
        table
            One table of trials.
        response
            The class of the models' predictions, which says what kind of response to read.

        Returns
        -------
        pandas.DataFrame
            A row for each trial, with that class's ``columns``.
        """
        if issubclass(response, Bernoulli):
            return pd.DataFrame({"response": table.responses()})
        return pd.DataFrame({name: table.answers(name) for name in response.columns})

    def measures(self, table: TrialTable, trials: pd.DataFrame) -> dict[str, Any]:
        """Read more columns, which come with responses and so are only for a fit.

        Parameters
        ----------
        table
            One table of trials.
        trials
            What has been read of that table so far.

        Returns
        -------
        dict
            The further columns by name, such as reaction times. By default there are none.
        """
        return {}

    def prepared(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Give the trials to be fitted, with any columns that follow from their responses.

        Parameters
        ----------
        trials
            Every listener's trials, with their responses and whether each is ``scored``.

        Returns
        -------
        pandas.DataFrame
            The trials, of which some may be left out. By default they are unchanged.
        """
        return trials

    def numbers(self, trials: pd.DataFrame) -> "pd.Series[Any] | None":
        """Number the trials for their folds, if not by each listener's order.

        Parameters
        ----------
        trials
            The trials, as `prepared` gave them.

        Returns
        -------
        pandas.Series or None
            A number for each trial, or None to count each listener's trials in order.
        """
        return None

    def may_repeat(self, trials: pd.DataFrame) -> bool:
        """Say whether an adaptive session may present the same trial again, unless a user says.

        Parameters
        ----------
        trials
            A row for each candidate trial, as `read` gave it.

        Returns
        -------
        bool
            By default, True unless a trial holds an array or an object, such as a melody, which a
            person could come to know.
        """
        return all(pd.api.types.is_scalar(x) or isinstance(x, tuple) for x in trials.iloc[0])

    def right_answers(self, trials: pd.DataFrame) -> "pd.Series[Any] | None":
        """Give the right answers, which an adaptive session keeps about equally common.

        Parameters
        ----------
        trials
            A row for each candidate trial, as `read` gave it.

        Returns
        -------
        pandas.Series or None
            Each trial's, or NaN if it has none. By default they are any column ``signal``.
        """
        return trials.get("signal")

    def usual(self, trials: pd.DataFrame, verb: str) -> list[Model]:
        """List the models that a verb uses by default.

        Parameters
        ----------
        trials
            A row for each trial, as `read` gave it.
        verb
            "fit", "simulate" or "recover".

        Returns
        -------
        list of Model
            Unless a task says otherwise, all its `models`.
        """
        return self.named(trials, "all")

    def named(self, trials: pd.DataFrame, name: str) -> list[Model]:
        """List the models that a name stands for.

        Parameters
        ----------
        trials
            A row for each trial, as `read` gave it.
        name
            The name of one of the `models`, or "all".

        Returns
        -------
        list of Model
            The models, each under its name in the task.
        """
        models = self.models(trials)
        names = models if name == "all" else [check_choice("a model", name, models)]
        return [replace(models[each], name=each) for each in names]

    def model_of(self, trials: pd.DataFrame, given: object) -> list[Model]:
        """List the models that an object stands for, such as a listener with its settings.

        Parameters
        ----------
        trials
            A row for each trial, as `read` gave it.
        given
            What a user gave among the ``models`` in place of a name.

        Returns
        -------
        list of Model
            By default, the object itself, which must be a `Model`.
        """
        if not isinstance(given, Model):
            raise InputError(f"the task {self.name} cannot fit a {type(given).__name__}")
        return [given]

    def chosen(
        self, trials: pd.DataFrame, given: Sequence[Any], adjustments: Adjustments, verb: str
    ) -> list[Model]:
        """List the models that a user chose, with any changes to their parameters.

        Parameters
        ----------
        trials
            A row for each trial, as `read` gave it.
        given
            Names or objects, or none for the `usual` models. A name may end in fixed values, as
            "D2:noise=0" does.
        adjustments
            The user's fixed values, ranges, numbers of cells and true values.
        verb
            "fit", "simulate" or "recover".

        Returns
        -------
        list of Model
            The models, ready to be fitted or simulated.
        """
        models: dict[str, Model] = {}
        words = [
            w for x in given for w in (x.replace(" ", "").split(",") if isinstance(x, str) else [x])
        ]
        for word in words or [""]:
            if isinstance(word, str):
                stem, *fixed = word.split(":")
                meant = self.named(trials, stem) if stem else self.usual(trials, verb)
            else:
                meant, fixed = self.model_of(trials, word), []
            by_name = Adjustments(fix=dict(map(_assignment, fixed)))
            for model in meant:
                by_name.check_names(model.parameters)
                label = ":".join([model.name, *fixed])
                if label in models and not isinstance(word, str):
                    raise InputError(f"two models are named {label}; give each a name of its own")
                changes = Adjustments(fix=self._fixed()), adjustments, by_name
                models[label] = replace(model.adjusted(*changes), name=label)
        parameters = [p for model in models.values() for p in model.parameters]
        adjustments.check_names(parameters)
        Adjustments(fix=self._fixed()).check_names(parameters)
        return list(models.values())

    def simulated(self, trials: pd.DataFrame, saved: Mapping[str, Any]) -> Response:
        """Predict the trials for a ``saved`` listener, whose values the ``settings`` override.

        Parameters
        ----------
        trials
            A row for each trial, as `read` gave it.
        saved
            A listener's record, as `Model.saved` makes it.

        Returns
        -------
        Response
            The distribution from which the responses are drawn.
        """
        model = (
            saved.get("object")
            or self.chosen(trials, [saved.get("name", "")], Adjustments(), "simulate")[0]
        )
        values = {p.name: p.plain(p.low) for p in model.parameters if p.is_fixed}
        values |= {p.name: 0.0 for p in model.free if p.name == "lapse"}
        values |= {**saved.get("model", {}), **self.settings}
        Adjustments(fix={name.partition("[")[0]: 0 for name in values}).check_names(
            model.parameters
        )
        for p in model.parameters:
            if p.name not in values and any(name.startswith(f"{p.name}[") for name in values):
                values[p.name] = pd.Series(labels_of(p, trials)).map(values).to_numpy(float)
        if absent := [p.name for p in model.parameters if pd.isna([values.get(p.name)]).any()]:
            raise InputError(f"to simulate {model.name}, give a value for {listing(absent)}")
        response: Response = model.predict(trials, values)
        return response

    def like(self, saved: Mapping[str, Any]) -> Self:
        """Give this task as it must be to read what a saved listener heard.

        Parameters
        ----------
        saved
            A listener's record, as `Model.saved` makes it.

        Returns
        -------
        Task
            By default, this task unchanged.
        """
        return self

    def model_settings(self, verb: str) -> dict[str, Setting | None] | None:
        """List the ``settings`` that a verb takes, with any declarations, if they are known.

        Parameters
        ----------
        verb
            "fit", "simulate" or "recover".

        Returns
        -------
        dict or None
            Each setting's declaration or None, by name. If the whole result is None, as it is by
            default, the ``settings`` are the models' parameters.
        """
        return None

    @classmethod
    def options_of_models(cls, verb: str, **options: Any) -> list[Setting | None]:
        """List the `model_settings` that the command offers as options, besides ``--set``.

        Parameters
        ----------
        verb
            "fit", "simulate" or "recover".
        **options
            The task's options, on which the models may depend.

        Returns
        -------
        list
            The settings' declarations. By default there are none.
        """
        return []

    def details(self, model: Model, values: Values, trials: pd.DataFrame) -> pd.DataFrame:
        """Say more about each trial, for a fitted listener.

        Parameters
        ----------
        model
            The listener's best model.
        values
            Its fitted parameters, by name.
        trials
            The listener's trials.

        Returns
        -------
        pandas.DataFrame
            Further columns for the ``predictions``, with the index of the trials.
        """
        return pd.DataFrame(index=trials.index)

    def report(self, fitted: Fitted) -> Findings:
        """Make the tables that `fit` returns.

        Parameters
        ----------
        fitted
            The trials, the models, and every listener's fit under each model.

        Returns
        -------
        Report
            An instance of the task's ``result``.
        """
        return Fits.of(fitted, self.details)

    def _fixed(self) -> Mapping[str, Any]:
        """Give the settings that fix parameters, for a task whose models have no others."""
        return self.settings if self.model_settings("fit") is None else {}


@dataclass(frozen=True, kw_only=True)
class AnyTable(Task, listed=False):
    """The task of models that are given alone, and read whichever columns they like."""

    name = "custom"

    given: Sequence[Model]

    def models(self, trials: pd.DataFrame) -> Mapping[str, Model]:
        models = {model.name: model for model in self.given}
        if len(models) < len(self.given):
            raise InputError("two models have the same name; give each a name of its own")
        return models


def _assignment(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name, float(value.replace("unlimited", "inf"))
    except ValueError:
        raise InputError(
            f"after a model's name and a colon, write NAME=NUMBER; got {text}"
        ) from None
