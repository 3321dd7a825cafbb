"""What every listener to a sequence has in common. A new one need only say how it hears."""

import inspect
import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from .arrays import Floats, Ints
from .errors import InputError, check_choice
from .expectations import USUAL_OUTPUTS, Output, as_dataset
from .kinds import LISTENERS
from .methods import Described
from .results import product_version, settings_of
from .settings import Settings
from .steps import Feature, Steps, as_steps


class Setup(NamedTuple):
    """What a listener may know before `expect` or a task gives it the ``steps``.

    ``exposure`` is other material to learn from. ``decides`` says that a threshold will be put on
    the change probability. The steps are ``louder_db`` above those that it was saved with.
    """

    steps: Steps
    exposure: Sequence[Steps] = ()
    decides: bool = False
    louder_db: float = 0.0


class Prepared(NamedTuple):
    """A listener that is ready for an input, with what to tell the user and what to record."""

    listener: "Listener"
    notices: Sequence[str] = ()
    record: Mapping[str, Any] = {}


@dataclass(frozen=True, kw_only=True)
class Panel:
    """A picture of a listener's inner state over time, for the figure of its result.

    ``shades`` is (column, bin). A column starts at a row in ``starts``, which count the result's
    rows group after group, unless ``edges_s`` has the columns' edges in seconds. The bins lie
    between ``edges`` on a ``scale`` that is "linear", "log" or "counts", and may have ``ticks``.

    If a ``feature`` is named, the shades are its prediction, and are drawn behind what was heard,
    or behind ``heard`` in place of that. Otherwise they are probabilities, in a separate panel.
    A prediction that ``is_roll`` is drawn as a piano roll, where each note lasts from its onset.
    """

    shades: Floats
    starts: ArrayLike
    edges: Floats
    label: str = ""
    bar_label: str = ""
    feature: str | None = None
    scale: str = "linear"
    ticks: Sequence[str] = ()
    edges_s: Floats | None = None
    heard: Floats | None = None
    is_roll: bool = False


def column_starts(result: xr.Dataset, steps: int, most: int = 1200) -> Ints:
    """Divide steps evenly among a `Panel`'s columns. A page, which zooms, asks for more of them."""
    most = max(most, settings_of(result).get("picture_columns", 0))
    return np.unique(np.linspace(0, steps, most, endpoint=False, dtype=np.int64))


@dataclass(frozen=True)
class Listener(Settings, Described):
    """A model that hears a sequence, and says what it expected at each step.

    To write one, subclass this as a frozen dataclass whose fields are its settings, name its
    ``kind``, and define `hear`. It then works in `expect`, and in `fit`, `simulate` and `recover`
    for the task "change". A field that is annotated with `Free` is fitted.

    Attributes
    ----------
    kind
        The name by which it is chosen and saved.
    version
        Any text that changes when its code does. Without one, its results are never reused.
    description, references
        For a report's methods: a phrase that completes "The listener was", and the full reference
        of each work that it cites.
    needs_clock
        Whether it refuses steps that have no times.
    uses_clock
        Whether times make a difference to it, though it can do without them.
    hears_groups
        Whether `hear` takes all the groups at once, which is faster when they are many and short.
    takes_categories
        Whether it can hear a column of labels, such as syllables. See `Feature`.
    surprisal_of
        "density" or "probability". Surprisals of the two sorts cannot be compared.
    signal
        The output on which it decides whether a sequence changed, unless the user names another.
    extras
        Outputs that it computes only on request. `hear` gets each as a keyword that is True.
    outputs
        The dimensions, unit and meaning of any outputs besides the usual ones.
    coordinates
        The values along any further dimensions of those outputs, by name.
    default_reading
        For a "sound", a "score" or a "table", the options of `expect` that suit it, such as its
        ``features``. The user's options override them.
    unused_options
        The options of `expect` for reading an input that it refuses, and leaves out of its help.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> @dataclass(frozen=True)
    ... class Echo(Listener):
    ...     kind = "echo"
    ...     surprisal_of = "probability"
    ...     p_same: float = 0.75
    ...     def hear(self, steps):
    ...         x = steps.values[:, 0]
    ...         last = np.append(x[0], x[:-1])
    ...         p = np.where(x == last, self.p_same, 1 - self.p_same)
    ...         return {"surprisal": -np.log2(p), "predicted": last}
    >>> Echo().listen([0, 0, 1]).joint_surprisal.values.round(2).tolist()
    [0.42, 0.42, 2.0]
    """

    kind: ClassVar[str]
    version: ClassVar[str | None] = None
    needs_clock: ClassVar[bool] = False
    uses_clock: ClassVar[bool] = False
    hears_groups: ClassVar[bool] = False
    takes_categories: ClassVar[bool] = False
    surprisal_of: ClassVar[str] = "density"
    signal: ClassVar[str] = "joint_surprisal"
    extras: ClassVar[tuple[str, ...]] = ()
    outputs: ClassVar[Mapping[str, Output]] = {}
    coordinates: ClassVar[Mapping[str, Sequence[Any]]] = {}
    default_reading: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    unused_options: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            LISTENERS.add(cls.kind, cls)
        elif not hasattr(cls, "kind"):
            raise TypeError(f'{cls.__name__} needs a name to be saved under: kind = "..."')

    def hear(self, steps: Steps) -> Mapping[str, ArrayLike]:
        """Hear one sequence from its start. This is the method that a new listener defines.

        Parameters
        ----------
        steps
            The sequence. It has no groups, unless the listener ``hears_groups``.

        Returns
        -------
        dict of arrays
            ``surprisal`` in bits, and optionally ``predicted``, each (time, feature) or for one
            feature (time,). ``joint_surprisal`` is by default the sum over the features. Any other
            array with a number or a label for each step becomes a column of the result.
        """
        raise NotImplementedError(f"{type(self).__name__} must define hear(self, steps)")

    def listen(self, x: Steps | ArrayLike, *, extras: Collection[str] = ()) -> xr.Dataset:
        """Hear a sequence, starting afresh in each of its groups.

        Parameters
        ----------
        x : Steps, or (time,) or (time, feature)
            What is heard. NaN is a missing value.
        extras
            Any of the listener's ``extras``.

        Returns
        -------
        xarray.Dataset
            ``input``, ``surprisal`` and ``predicted`` (time, feature), ``joint_surprisal`` (time),
            and whatever else `hear` gives. Its ``settings`` attribute holds this listener.
        """
        steps, wanted = as_steps(x), self.checked_extras(extras)
        self.check(steps)
        if self.hears_groups:
            outputs = self.checked_outputs(steps, wanted)
            return self.as_result(steps, [{}], surprisal_of=self.surprisal_of, **outputs)
        runs = [self.checked_outputs(part, wanted) for part in steps.split()]
        return self.as_result(steps, runs, surprisal_of=self.surprisal_of)

    def with_derived(self, steps: Steps) -> Steps:
        """Add any features that the listener works out from an input, before `expect` hears it.

        Parameters
        ----------
        steps
            The input as it was read.

        Returns
        -------
        Steps
            The same steps, with any new features after the others. By default there are none.

        Examples
        --------
        >>> Listener().with_derived(Steps([60, 62]))
        <Steps: 2 of x>
        """
        return steps

    def check(self, steps: Steps) -> None:
        """Refuse steps that this listener cannot hear. `listen` calls this first.

        Parameters
        ----------
        steps
            The whole input, with any groups.

        Raises
        ------
        InputError
            By default, only if the listener ``needs_clock`` and the steps have no times.

        Examples
        --------
        >>> Listener().check(Steps([60, 62]))
        """
        if self.needs_clock and not steps.is_timed:
            raise InputError(
                f"the listener {self.kind} needs the time of each step; give a column time_s, or "
                "the time between steps (--frame, or in a task --ioi)"
            )

    def exposed_to(self, material: Sequence[Steps]) -> Self:
        """Give this listener as it is after hearing other material, such as a corpus.

        A listener that defines this method takes ``prior_from`` in `expect`.

        Parameters
        ----------
        material
            The sequences to learn from. Each may have groups.

        Returns
        -------
        Listener
            A new listener. This one is unchanged.

        Examples
        --------
        >>> import forehear
        >>> forehear.DREX().exposed_to([Steps([60, 62, 65, 61])]).prior is None
        False
        """
        raise InputError(f"the listener {self.kind} does not learn from other material")

    @property
    def learns_order(self) -> bool:
        """Whether `exposed_to` learns what follows what, so that groups must be kept apart."""
        return True

    @classmethod
    def stated(cls, settings: Mapping[str, Any], features: Sequence[Feature]) -> Self:
        """Build the listener with these settings, and with defaults that suit these features.

        `expect` calls this before it reads any input, so that a bad setting is refused at once.

        Parameters
        ----------
        settings
            The settings that the user gave, by name.
        features
            What will be heard, as far as that is known. It may be empty.

        Returns
        -------
        Listener
            By default, the same as ``from_dict(settings)``.

        Examples
        --------
        >>> import forehear
        >>> forehear.DREX.stated({"order": 1}, [Feature("level_db")]).order
        1
        """
        return cls.from_dict(settings)

    @classmethod
    def prepared(cls, settings: Mapping[str, Any], setup: Setup) -> Prepared:
        """Build the listener with these settings, and with all else that it needs for an input.

        Parameters
        ----------
        settings
            The settings that the user gave, by name.
        setup
            The ``steps`` that are about to be heard, and any ``exposure`` to learn from first.

        Returns
        -------
        Prepared
            The ``listener``, any ``notices`` for the user, and a ``record`` that joins the result's
            settings. By default, the listener is that of `stated`, after `exposed_to`.

        Examples
        --------
        >>> import forehear
        >>> forehear.DREX.prepared({}, Setup(Steps([60, 62, 65]))).record["prior_origin"]
        'input'
        """
        listener = cls.stated(settings, setup.steps.features)
        return Prepared(listener.exposed_to(setup.exposure) if setup.exposure else listener)

    @classmethod
    def remarks(cls, result: xr.Dataset) -> list[str]:
        """Describe the listener of a result, in lines for its summary.

        Parameters
        ----------
        result
            What this kind of listener gave, which may have been saved and loaded since.

        Returns
        -------
        list of str
            The first line names the listener, near the top of the summary. Any others end it.

        Examples
        --------
        >>> import forehear
        >>> forehear.DREX.remarks(forehear.DREX().listen([60, 62, 65]))[0][:25]
        'Listener: family gaussian'
        """
        settings = settings_of(result)
        plain = {k: v for k, v in settings["model"].items() if not isinstance(v, dict | None)}
        return [f"Listener: {cls.described({'kind': settings['kind'], **plain})}"]

    @classmethod
    def recommendation(cls, result: xr.Dataset) -> str | None:
        """Suggest this listener in the summary of another's result, if it would suit the input.

        Parameters
        ----------
        result
            What another kind of listener gave.

        Returns
        -------
        str or None
            A line for the end of the summary. Only forehear's listeners are asked.

        Examples
        --------
        >>> import forehear
        >>> Listener.recommendation(forehear.DREX().listen([60, 62, 65])) is None
        True
        """
        return None

    @staticmethod
    def described(settings: Mapping[str, Any]) -> str:
        """Put settings into words, for a summary.

        Parameters
        ----------
        settings
            Numbers, texts or lists of them, by name. None is shown as "unlimited".

        Returns
        -------
        str
            Each name followed by its value.

        Examples
        --------
        >>> Listener.described({"order": 2, "noise": [0.5, 0.1]})
        'order 2, noise 0.5/0.1'
        """

        def shown(value: Any) -> str:
            if not isinstance(value, list):
                text = f"{value:.4g}" if isinstance(value, float) else str(value)
                return "unlimited" if value is None else text
            each = [*map(shown, value)]
            return each[0] if len({*each}) == 1 else "/".join(each) if len(each) < 9 else "varying"

        return ", ".join(f"{name} {shown(value)}" for name, value in settings.items())

    @classmethod
    def panels(cls, result: xr.Dataset, features: Sequence[str]) -> list[Panel]:
        """Offer pictures of the listener's predictions or inner state, for a result's figure.

        Parameters
        ----------
        result
            What this kind of listener gave.
        features
            The names of the features that the figure draws.

        Returns
        -------
        list of Panel
            By default, none.

        Examples
        --------
        >>> import forehear
        >>> forehear.DREX.panels(forehear.DREX().listen([60, 62, 65]), ["x"])[0].feature
        'x'
        """
        return []

    @classmethod
    def code_version(cls) -> str | None:
        """Give a text that tells this code from its other versions, so that results can be reused.

        Returns
        -------
        str or None
            The listener's ``version``, or forehear's for one of its listeners. With None, a result
            is never taken to be up to date.

        Examples
        --------
        >>> Listener.code_version() == product_version()
        True
        """
        return cls.version or (
            product_version() if cls.__module__.startswith("forehear.") else None
        )

    @classmethod
    def checked_extras(cls, extras: Collection[str]) -> list[str]:
        """Refuse any name that is not among the listener's ``extras``.

        Parameters
        ----------
        extras
            One name, or several.

        Returns
        -------
        list of str
            The same names.

        Examples
        --------
        >>> import forehear
        >>> forehear.DREX.checked_extras("entropy")
        ['entropy']
        """
        names = [extras] if isinstance(extras, str) else list(extras)
        if names and not cls.extras:
            raise InputError(f"the listener {cls.kind} has no extras; got {names[0]!r}")
        return [check_choice("each extra", name, cls.extras) for name in names]

    def as_result(
        self, steps: Steps, runs: Sequence[dict[str, Any]], *, surprisal_of: str, **shared: Floats
    ) -> xr.Dataset:
        """Assemble a listener's outputs as a Dataset. Only one that overrides `listen` calls this.

        Parameters
        ----------
        steps
            The whole input.
        runs
            The outputs of each group by name, in the order of ``steps.split()``. They are emptied.
        surprisal_of
            "density" or "probability".
        **shared
            Outputs that belong to the whole input, and not to one group.

        Returns
        -------
        xarray.Dataset
            The outputs in the order of the steps, with this listener among the settings.

        Examples
        --------
        >>> import forehear
        >>> run = {"joint_surprisal": np.ones(2)}
        >>> list(forehear.DREX().as_result(Steps([60, 62]), [run], surprisal_of="density"))
        ['input', 'joint_surprisal']
        """
        settings: dict[str, Any] = {
            "kind": self.kind,
            "model": self.to_dict(),
            "surprisal_of": surprisal_of,
        }
        if labels := {each.name: each.categories for each in steps.features if each.categories}:
            settings["categories"] = labels
        result = as_dataset(steps, runs, shared, {**USUAL_OUTPUTS, **self.outputs}, settings)
        along = {dim: list(each) for dim, each in self.coordinates.items() if dim in result.dims}
        return result.assign_coords(along) if along else result

    def checked_outputs(self, steps: Steps, extras: Collection[str] = ()) -> dict[str, Any]:
        """Call `hear`, check what it gives, and add the outputs that it may leave out.

        Parameters
        ----------
        steps, extras
            The sequence for `hear`, and the names of any further outputs.

        Returns
        -------
        dict of arrays
            One of the runs that `as_result` takes.

        Examples
        --------
        >>> import forehear
        >>> forehear.MelodyListener().checked_outputs(Steps([60, 62]))["joint_surprisal"].shape
        (2,)
        """
        heard = self.hear(steps, **dict.fromkeys(extras, True))
        if not isinstance(heard, Mapping) or "surprisal" not in heard:
            raise InputError(f"{self.kind} must hear a dict of arrays, one of them named surprisal")
        shape = steps.values.shape
        arrays = {"predicted": np.full(shape, np.nan)} | {
            k: np.asarray(v) for k, v in heard.items()
        }
        for name, array in arrays.items():
            if name in ("surprisal", "predicted", "entropy") and array.shape == (np.prod(shape),):
                array = arrays[name] = array[:, None]
            allowed = [shape] if name in ("surprisal", "predicted") else [shape[:1], shape]
            if array.shape not in allowed and name not in self.outputs:
                raise InputError(f"{self.kind} gave {name} the shape {array.shape}, not {shape}")
        bits = arrays["surprisal"] = arrays["surprisal"].astype(np.float64)
        arrays["predicted"] = arrays["predicted"].astype(np.float64)
        if np.isinf(bits).any():
            step = np.isinf(bits).any(axis=1).argmax() + 1
            raise InputError(f"{self.kind} found step number {step} impossible: infinite surprisal")
        joint = np.where(np.isnan(bits).all(axis=1), np.nan, np.nansum(bits, axis=1))
        return {"joint_surprisal": joint} | arrays


def listener_of(result: xr.Dataset) -> type[Listener]:
    """Find the class of a result's listener, or the base class if this program does not have it."""
    try:
        kind: type[Listener] = LISTENERS[settings_of(result)["kind"]]
    except InputError:
        return Listener
    return kind


def refused_by(kind: type[Listener]) -> set[str]:
    """Name the options of `expect` that a kind of listener has no use for."""
    unused = [*kind.unused_options, *["extras"] * (not kind.extras)]
    unused += ["prior_from"] * (kind.exposed_to is Listener.exposed_to)
    return {
        *unused,
        *["threshold", "changepoint_rule"] * ("change_probability" not in kind.outputs),
    }


def chosen_listener(
    listener: "str | type[Listener] | Listener | None",
    saved: Mapping[str, Any],
    *,
    also: Collection[str] = (),
) -> tuple[type[Listener], dict[str, Any]]:
    """Settle the kind of listener, from a name, a class or an instance, and a ``saved`` record.

    Return its class, and the record with an instance's settings under "model". Settings that follow
    a name, as in "ppm:order=1", go there too. They are the listener's, or among those in ``also``.
    """
    kind: Any = listener or saved.get("class") or saved.get("kind", "drex")
    if isinstance(listener, str) and ":" in listener:
        name, *pairs = listener.split(":")
        kind = LISTENERS[name]
        written = dict(_written_setting(pair, name, [*kind.declared(), *also]) for pair in pairs)
        saved = {**saved, "model": {**saved.get("model", {}), **written}}
    if isinstance(kind, Listener):
        saved, kind = {**saved, "model": kind.to_dict() | saved.get("model", {})}, type(kind)
    kind = kind if inspect.isclass(kind) else LISTENERS[kind]
    if not issubclass(kind, Listener):
        raise InputError(f"a {kind.__name__} does not listen to sequences; subclass Listener")
    if saved.get("kind", kind.kind) != kind.kind:
        raise InputError(f"the model is a listener of the kind {saved['kind']}, not {kind.kind}")
    return kind, dict(saved)


def _written_setting(pair: str, kind: str, known: Sequence[str]) -> tuple[str, Any]:
    """Read one setting that follows a listener's name, such as "order=2"."""
    name, _, text = pair.partition("=")
    name = check_choice(f"a setting of {kind}", name.replace("-", "_"), known)
    if not text:
        raise InputError(f"after a listener's name and a colon, write NAME=VALUE; got {pair}")
    try:
        return name, json.loads(re.sub("^(inf|unlimited)$", "Infinity", text.lower()))
    except ValueError:
        return name, text
