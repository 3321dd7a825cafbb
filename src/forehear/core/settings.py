"""Each setting is declared once, as an annotated field of a dataclass.

Its check, its option and help on the command line, its axis label, its range in a fit and its JSON
all follow from that declaration. Nothing here imports a numerical library, so help is quick.
"""

import inspect
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, MISSING, asdict, dataclass, fields
from functools import lru_cache
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    Self,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from .errors import InputError, check_choice, check_integer, check_number

T = TypeVar("T")

_PLAIN = {bool, int, float, str, NoneType}
_cached: Callable[[Callable[[Any], T]], Callable[[Any], T]] = lru_cache(None)


@dataclass(frozen=True)
class About:
    """What a setting means, and which values it may have.

    Parameters
    ----------
    meaning
        A sentence for the help of the setting's option.
    low, high
        The limits of a number.
    choices
        The only words that a text may be.
    unit
        The unit of a number, or a word for what a text names. Help and axis labels show it.
    flag
        The option's name, if that is not the setting's.
    verbs
        The only verbs that offer the option. By default, all do.
    per_step
        Whether `expect` may take a value for each step from a table's column.
    may_be_infinite
        Whether infinity is allowed, besides the finite numbers within the limits.

    Examples
    --------
    >>> from typing import Annotated
    >>> Decay = Annotated[float, About("How long a tone is remembered.", 0, 3600, unit="s")]
    """

    meaning: str = ""
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str, ...] = ()
    _: KW_ONLY
    unit: str = ""
    flag: str = ""
    verbs: tuple[str, ...] = ()
    per_step: bool = False
    may_be_infinite: bool = False


@dataclass(frozen=True)
class Free:
    """Mark a parameter as one to be fitted, and give the range in which it is sought.

    Parameters
    ----------
    low, high
        The ends of the range, in the parameter's unit.
    scale
        How the cells of a grid are spaced: "linear", "sqrt", "log" or "logit". The prior is
        log-uniform on the log scale, and uniform on the others.
    cells
        How many cells a grid has along this parameter. By default, there are fewer the more
        parameters the model has.
    typical
        The range from which `recover` draws simulated listeners. By default, it is the whole range.
    by
        The column, or columns, for each of whose values the parameter is fitted separately. With
        None, all the listeners share one value.
    whole
        Whether the parameter is a whole number.
    optional
        For a listener's setting: whether it stays fixed unless the user gives it a range.

    Examples
    --------
    >>> Free(0.2, 20, scale="log").high
    20
    """

    low: float
    high: float
    _: KW_ONLY
    scale: str = "linear"
    cells: int | None = None
    typical: tuple[float, float] | None = None
    by: str | Sequence[str] | None = "listener"
    whole: bool = False
    optional: bool = False


Lapse = Annotated[float, About("The share of responses that are guesses.", 0, 1, unit="P")]


@dataclass(frozen=True)
class Setting:
    """One declared field.

    ``types`` are those of a single value, and ``words`` are texts that may stand in place of a
    number. ``forms`` holds any of "one", "list" and "mapping"; a list may have a fixed ``length``.
    """

    name: str
    default: Any
    about: About
    free: Free | None
    types: frozenset[Any]
    words: tuple[str, ...]
    forms: frozenset[str]
    length: int | None = None

    def checked(self, value: Any) -> Any:
        """Check a value. A list becomes a tuple, or its only item if that is allowed too."""
        if value is None and NoneType in self.types:
            return None
        if "mapping" in self.forms:
            if not isinstance(value, Mapping):
                raise InputError(f"{self.name} must map names to values; got {value!r}")
            return {name: self._checked_one(item) for name, item in value.items()}
        if "list" not in self.forms:
            return self._checked_one(value)
        is_list = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
        values = tuple(map(self._checked_one, value if is_list and _ndim(value) else [value]))
        if self.length not in (None, len(values)):
            raise InputError(f"{self.name} needs {self.length} values; got {len(values)}")
        if not values and self.default:
            raise InputError(f"{self.name} needs at least one value")
        return values[0] if len(values) == 1 and "one" in self.forms else values

    def _checked_one(self, value: Any) -> Any:
        value = value.item() if _ndim(value) == 0 else value  # a NumPy scalar
        types, about = self.types, self.about
        others = tuple(types - _PLAIN - {Any, os.PathLike})
        if Any in types or isinstance(value, others) or (value is None and NoneType in types):
            return value
        if isinstance(value, str) and value in self.words:
            return value
        if about.may_be_infinite and isinstance(value, float) and value == math.inf:
            return value
        if types & {int, float} and not (str in types and isinstance(value, str)):
            check = check_number if float in types else check_integer
            return check(self.name, value, about.low, about.high)
        if about.choices:
            return check_choice(self.name, value, about.choices)
        if os.PathLike in types:
            return os.fspath(value or "")
        if bool in types and value not in (0, 1):
            raise InputError(f"{self.name} must be true or false; got {value!r}")
        return bool(value) if bool in types else str(value)


@dataclass(frozen=True)
class Settings:
    """A base for frozen dataclasses whose fields are checked as they are declared.

    A field that has neither an `About` nor a plain type is left to the subclass to check.
    """

    def __new__(cls, *values: Any, **named: Any) -> Self:
        if unknown := named.keys() - _field_names(cls):
            check_choice(f"each setting of {cls.__name__}", min(unknown), _field_names(cls))
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for setting in _declared(type(self)):
            vars(self)[setting.name] = setting.checked(getattr(self, setting.name))

    @classmethod
    def declared(cls) -> dict[str, Setting]:
        """List the declarations of the settings, by name.

        Returns
        -------
        dict
            Each checked field's default, meaning, limits and range in a fit.
        """
        return {setting.name: setting for setting in _declared(cls)}

    @classmethod
    def setting_names(cls) -> list[str]:
        """List the names that `from_dict` takes.

        Returns
        -------
        list of str
            The names, in the order of their declaration.
        """
        return list(_field_names(cls))

    @classmethod
    def from_dict(cls, model: Mapping[str, Any]) -> Self:
        """Build an instance from what `to_dict` gave. Settings left out take their defaults.

        Parameters
        ----------
        model
            The settings, by name. An unknown name is refused.

        Returns
        -------
        Settings
            An instance of this class.
        """
        for name in model:
            check_choice("each setting of a model", name, cls.setting_names())
        return cls(**model)

    def to_dict(self) -> dict[str, Any]:
        """Give the settings in the types that JSON has.

        Returns
        -------
        dict
            The settings by name, as `from_dict` takes them.
        """
        try:
            return dict(as_json(asdict(self)))
        except AttributeError as error:
            raise InputError(
                f"the settings of {type(self).__name__} must be numbers, texts, lists or arrays, "
                f"so that they can be saved; one is a {type(error.obj).__name__}"
            ) from None


def as_json(value: Any) -> Any:
    """Copy a value in the types that JSON has. An array becomes a list."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, dict):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return json.loads(json.dumps(value, default=lambda array: array.tolist()))


def _ndim(value: object) -> int:
    return int(getattr(value, "ndim", 1))


@_cached
def _field_names(cls: Any) -> dict[str, None]:
    return {field.name: None for field in fields(cls) if field.init}


@_cached
def _declared(cls: Any) -> tuple[Setting, ...]:
    hints, declared = get_type_hints(cls, include_extras=True), []
    for name in inspect.get_annotations(cls).keys() - cls.__dataclass_fields__.keys():
        if get_origin(hints[name]) is not ClassVar:
            raise TypeError(f"{cls.__name__} has settings, so it needs @dataclass(frozen=True)")
    for field in fields(cls):
        hint = hints[field.name]
        hint, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        about = [note for note in notes if isinstance(note, About)]
        free = [note for note in notes if isinstance(note, Free)]
        forms, leaves = zip(*_leaves(hint, "one"), strict=True)
        types = frozenset(leaf for leaf in leaves if not isinstance(leaf, str))
        if field.init and (about or (types <= _PLAIN and set(forms) == {"one"})):
            pairs = list(zip(forms, leaves, strict=True))
            declared.append(
                Setting(
                    name=field.name,
                    default=None if field.default is MISSING else field.default,
                    about=about[-1] if about else About(),
                    free=free[-1] if free else None,
                    types=types,
                    words=tuple(leaf for leaf in leaves if isinstance(leaf, str)),
                    forms=frozenset(form for form, leaf in pairs if leaf is not NoneType),
                    length=forms.count("list") if "tuple[" in str(hint) else None,
                )
            )
    return tuple(declared)


def _leaves(hint: Any, form: str) -> Iterator[tuple[str, Any]]:
    """Walk a type hint, and yield each type or literal word with the form in which it is held."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Literal:
        yield from ((form, word) for word in parts)
    elif origin in (Union, UnionType):
        yield from (leaf for part in parts for leaf in _leaves(part, form))
    elif origin in (Sequence, Iterable, tuple):
        yield from (leaf for part in parts for leaf in _leaves(part, "list"))
    elif origin is Mapping:
        yield from _leaves(parts[1], "mapping")
    else:
        yield form, origin or hint
