"""What a listener hears: a value of each feature at each step."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .arrays import Floats, Ints
from .errors import InputError, listing


@dataclass(frozen=True)
class Feature:
    """One thing that is heard at each step, such as a pitch or a level.

    Parameters
    ----------
    name
        Its name, which by convention ends in its unit, as "level_db" does.
    kind
        "continuous", "counts" of events, or "categories".
    categories
        The labels of categories. Each value is the position of one of them.
    scale
        "semitones" if its values were turned from hertz to MIDI numbers, and otherwise "linear".
    resolution
        About the least difference that people detect, or 0 if that is not known. Like ``least_sd``,
        it is in semitones for any frequency.
    least_sd
        The least spread that a listener should expect of it.
    usual
        For frames of sound, a few values that have the mean and SD of everyday sounds.
    band_hz
        The centre frequency, if the feature is the level in a cochlear band.
    is_level
        Whether it rises with the level at which the sound is played.

    Examples
    --------
    >>> Feature("level_db", resolution=0.5).kind
    'continuous'
    """

    name: str
    _: KW_ONLY
    kind: str = "continuous"
    categories: tuple[str, ...] = ()
    scale: str = "linear"
    resolution: float = 0.0
    least_sd: float = 0.0
    usual: tuple[float, ...] = ()
    band_hz: float | None = None
    is_level: bool = False


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Steps:
    """A sequence for a listener to hear, with the time of each step if that is known.

    Parameters
    ----------
    values : (time,) or (time, feature)
        In the unit heard, so that a frequency is in semitones. NaN is a missing value.
    features
        A name or a `Feature` for each column. A DataFrame supplies its own names.
    time_s, duration_s : (time,)
        When each step starts, and how long it lasts, in seconds.
    groups : (time,)
        A label for each step, such as its trial. A listener starts afresh in each group.
    columns
        Any other values for each step, by name, such as a table's other columns.

    Attributes
    ----------
    values : (time, feature)
        A private copy of the values.
    features : tuple of Feature
        What each column is.

    Examples
    --------
    >>> steps = Steps([60, 62, 64], "midi_pitch", time_s=[0, 0.5, 1.5])
    >>> steps
    <Steps: 3 of midi_pitch, timed>
    >>> steps.values.shape
    (3, 1)
    """

    values: Floats
    features: tuple[Feature, ...]
    time_s: Floats | None
    duration_s: Floats | None
    groups: NDArray[Any] | None
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    def __init__(
        self,
        values: ArrayLike,
        features: str | Iterable[str | Feature] | None = None,
        *,
        time_s: ArrayLike | None = None,
        duration_s: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        columns: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        x = as_matrix(values)
        features = getattr(values, "columns", None) if features is None else features

        per_step = partial(_per_step, len(x))
        vars(self).update(
            values=x,
            features=as_features(features, x.shape[1]),
            time_s=per_step("time_s", time_s, np.float64),
            duration_s=per_step("duration_s", duration_s, np.float64),
            groups=per_step("groups", groups),
            columns={name: per_step(name, column) for name, column in (columns or {}).items()},
        )
        for feature, codes in zip(self.features, x.T, strict=True):
            count = len(feature.categories)
            if count and not np.isin(np.nan_to_num(codes, nan=0), range(count)).all():
                raise InputError(f"{feature.name} has {count} labels, numbered 0 to {count - 1}")

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"<Steps: {len(self):,} of {listing(self.names)}{', timed' * self.is_timed}>"

    @property
    def names(self) -> list[str]:
        """The features' names."""
        return [feature.name for feature in self.features]

    @property
    def is_timed(self) -> bool:
        """Whether the steps have times."""
        return self.time_s is not None

    @cached_property
    def rows_by_group(self) -> dict[object, Ints]:
        """The rows of each group, in order of first appearance. Without groups, the key is None."""
        return rows_by_group(self.groups, len(self))

    @cached_property
    def in_order(self) -> tuple[Ints, Ints]:
        """The rows, group after group, and the position among them at which each group ends."""
        return _in_order(self.groups, len(self))

    def symbols(self, feature: int) -> NDArray[Any]:
        """Give one feature's values, as its labels if it has categories.

        Parameters
        ----------
        feature
            Its position, from 0.

        Returns
        -------
        (time,)
            NaN is missing.

        Examples
        --------
        >>> syllable = Feature("syllable", kind="categories", categories=("ba", "ku"))
        >>> Steps([1, 0, 1], [syllable]).symbols(0).tolist()
        ['ku', 'ba', 'ku']
        """
        values, labels = self.values[:, feature], self.features[feature].categories
        if not labels:
            return values
        return np.array([*labels, np.nan], object)[np.nan_to_num(values, nan=-1).astype(np.int64)]

    def relabelled(self, known: Sequence[Sequence[str]]) -> Self:
        """Number each feature's categories so that some that are already known come first.

        Parameters
        ----------
        known
            For each feature, labels in the order wanted. A feature of numbers stays as it is.

        Returns
        -------
        Steps

        Examples
        --------
        >>> Steps.of_labels(["ku", "ba"]).relabelled([["ti", "ku"]]).features[0].categories
        ('ti', 'ku', 'ba')
        """
        if not any(feature.categories for feature in self.features):
            return self
        values, features = self.values.copy(), list(self.features)
        for f, (feature, first) in enumerate(zip(self.features, known, strict=True)):
            if feature.categories:
                labels = tuple(dict.fromkeys([*first, *feature.categories]))
                values[:, f] = numbered(self.symbols(f), labels)
                features[f] = replace(feature, categories=labels)
        return replace(self, values=values, features=tuple(features))

    @classmethod
    def of_labels(cls, labels: Iterable[str | None], name: str = "x", **options: Any) -> Self:
        """Make steps from a sequence of labels, such as syllables.

        Parameters
        ----------
        labels
            A text for each step, or None for a silence.
        name
            The feature's name.
        **options
            ``time_s``, ``duration_s``, ``groups`` and ``columns``.

        Returns
        -------
        Steps

        Examples
        --------
        >>> Steps.of_labels("ABAB").values[:, 0].tolist()
        [0.0, 1.0, 0.0, 1.0]
        >>> len(Steps.of_labels("tu pi ro"))
        3
        """
        if isinstance(labels, str) and len(labels.split()) > 1:  # "A B A B" has four steps
            labels = labels.split()
        texts = pd.Series(list(labels), dtype=object).map(str, na_action="ignore")
        feature = Feature(
            name, kind="categories", categories=tuple(sorted(texts.dropna().unique()))
        )
        return cls(numbered(texts, feature.categories), [feature], **options)

    def split(self) -> list[Self]:
        """Give each group as a separate sequence.

        Returns
        -------
        list of Steps
            In the order in which the groups first appear.

        Examples
        --------
        >>> [len(part) for part in Steps([60, 62, 64], groups=["a", "b", "b"]).split()]
        [1, 2]
        """
        if self.groups is None:
            return [self]
        return [
            replace(
                self,
                values=self.values[rows],
                time_s=None if self.time_s is None else self.time_s[rows],
                duration_s=None if self.duration_s is None else self.duration_s[rows],
                groups=None,
                columns={name: column[rows] for name, column in self.columns.items()},
            )
            for rows in self.rows_by_group.values()
        ]


def _per_step(steps: int, name: str, given: ArrayLike | None, dtype: Any = None) -> Any:
    if given is not None and np.shape(given) != (steps,):
        what = "a label" if name == "groups" else "a value"
        raise InputError(f"{name} needs {what} for each of {steps} steps; got {np.size(given)}")
    return None if given is None else np.asarray(given, dtype)


def numbered(symbols: Any, known: Sequence[Any]) -> Floats:
    """Give each symbol's position among those ``known``, or NaN if it is not there."""
    positions = pd.Index(known).get_indexer(symbols)
    return np.where(positions < 0, np.nan, positions)


def as_steps(x: Steps | ArrayLike, features: Any = None, groups: ArrayLike | None = None) -> Steps:
    """Take `Steps` as they are, or make them from an array."""
    if not isinstance(x, Steps):
        return Steps(x, features, groups=groups)
    if features is not None or groups is not None:
        raise InputError("Steps have their own features and groups; leave those arguments out")
    return x


def as_matrix(x: ArrayLike) -> Floats:
    """Make a private (time, feature) copy of ``x``, with NaN for what is missing or masked."""
    try:
        if np.iscomplexobj(x):
            raise TypeError("it is complex")
        steps = np.array(x, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        remedy = "for labels, use Steps.of_labels"
        raise InputError(
            f"the input must be an array of real numbers ({remedy}): {error}"
        ) from None
    if isinstance(x, np.ma.MaskedArray):
        steps[np.ma.getmaskarray(x)] = np.nan
    if steps.ndim not in (1, 2):
        raise InputError(f"the input must be (time,) or (time, feature); got shape {steps.shape}")
    if steps.size == 0:
        raise InputError("the input is empty")
    steps = steps.reshape(len(steps), -1)
    if np.count_nonzero(np.isinf(steps)):
        step = np.isinf(steps).any(axis=1).argmax()
        raise InputError(f"value number {step + 1} is infinite; a missing value is written NaN")
    return steps


def as_features(given: str | Iterable[str | Feature] | None, count: int) -> tuple[Feature, ...]:
    """Make ``count`` features from names. Without any, they are called x, or x1, x2 and so on."""
    if given is None:
        given = ["x"] if count == 1 else [f"x{number + 1}" for number in range(count)]
    features = tuple(
        one if isinstance(one, Feature) else _named(str(one))
        for one in ([given] if isinstance(given, str) else given)
    )
    names = [feature.name for feature in features]
    if not len(set(names)) == len(names) == count:
        raise InputError(f"{count} features need {count} different names; got {listing(names)}")
    return features


_named = lru_cache(maxsize=256)(Feature)


def as_sequences(sequences: Iterable[Any]) -> Sequence[Any]:
    """Check that this is a list of sequences, and not a single one."""
    given = [sequences] if isinstance(sequences, Steps) else list(sequences)
    if getattr(sequences, "ndim", None) == 2:
        raise InputError(
            "a list of sequences is needed; write [x] if x is (time, feature), "
            "or list(x) if each row is a sequence"
        )
    if not given or not (isinstance(given[0], Steps) or np.ndim(given[0])):
        raise InputError("a list of sequences is needed; write [x] for one")
    return given


def rows_by_group(groups: ArrayLike | None, steps: int) -> dict[object, Ints]:
    """List the rows that carry each label, with the labels in order of first appearance."""
    order, ends = _in_order(groups, steps)
    bounds = [0, *ends.tolist()]
    labels = [None] if groups is None else np.asarray(groups)[order[bounds[:-1]]].tolist()
    return {label: order[a:b] for label, (a, b) in zip(labels, pairwise(bounds), strict=True)}


def _in_order(groups: ArrayLike | None, steps: int) -> tuple[Ints, Ints]:
    if groups is None:
        return np.arange(steps), np.array([steps])
    codes, _ = pd.factorize(np.asarray(groups))
    if (codes < 0).any():
        raise InputError(f"step number {codes.argmin() + 1} has no group")
    return np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()
