"""How a result was obtained, in words that a paper can use."""

import platform
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Self

from .prose import series, written
from .results import product_version
from .settings import Settings

METHODS_FILE = "methods.json"


class Described:
    """A model, a listener or a task, which may say what a report's methods should say of it."""

    @property
    def description(self) -> str:
        """What a report's methods say of it. A subclass may simply assign a text to this name."""
        return ""

    @property
    def references(self) -> Sequence[str]:
        """The full reference of each work that the ``description`` cites."""
        return ()


@dataclass(frozen=True)
class Methods:
    """The ``paragraphs`` that describe one run, and the ``references`` that they cite.

    ``facts`` are further details by name, such as its files and options. It is empty, and false,
    for a result that was saved without them.
    """

    paragraphs: Sequence[str] = field(default_factory=list)
    references: Sequence[str] = field(default_factory=list)
    facts: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        paragraphs: Iterable[Iterable[str]],
        references: Iterable[str],
        facts: Mapping[str, str],
    ) -> Self:
        """Join each paragraph's sentences, and leave out whatever is empty or repeated."""
        texts = [" ".join(filter(None, sentences)) for sentences in paragraphs]
        return cls(texts, sorted({*references}), {k: v for k, v in facts.items() if v})

    def __bool__(self) -> bool:
        return bool(self.paragraphs)

    def __str__(self) -> str:
        return "\n\n".join([*self.paragraphs, *filter(None, ["\n".join(self.references)])])


def cited_by(*things: Described) -> list[str]:
    """List the references of all of these, though one may have given a single text."""
    each = (thing.references for thing in things)
    return [text for texts in each for text in ([texts] if isinstance(texts, str) else texts)]


def departures(settings: Settings, without: Collection[str] = ()) -> dict[str, str]:
    """Write out the settings that differ from their defaults, less those that are named."""
    changed = {}
    for name, setting in settings.declared().items():
        if name not in without and setting.about.verbs != ("none",):
            value = getattr(settings, name) if hasattr(settings, name) else settings.to_dict()[name]
            if (text := written(value)) not in (written(setting.default), ""):
                changed[name] = text
    return changed


def software(*packages: str) -> str:
    """Say which versions of forehear, Python and these packages are running."""
    versions = [f"{name} {version(name)}" for name in ("NumPy", "SciPy", *packages)]
    python = f"Python {platform.python_version()}"
    return f"The analysis used forehear {product_version()}, with {series([python, *versions])}."
