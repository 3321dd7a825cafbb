"""The answer keys that a browser can report, by the names of its keyboard events."""

import unicodedata
from collections.abc import Mapping
from itertools import permutations
from string import ascii_uppercase, digits

from forehear.core.errors import InputError, check_choice

from .description import Description

# Keys named by their place, each with what it types on a US keyboard.
_PLACES = {
    **{f"Key{letter}": letter for letter in ascii_uppercase},
    **{f"Numpad{digit}": digit for digit in digits},
    **{"NumpadAdd": "+", "NumpadSubtract": "-", "NumpadMultiply": "*", "NumpadDivide": "/"},
    **{"NumpadDecimal": ".", "NumpadEnter": "Enter", "ShiftLeft": "Shift", "ShiftRight": "Shift"},
    **{"Space": " ", "Comma": ",", "Period": ".", "Slash": "/", "Semicolon": ";", "Quote": "'"},
    **{"BracketLeft": "[", "BracketRight": "]", "Backslash": "\\", "Backquote": "`"},
    **{"Minus": "-", "Equal": "="},
}
# Control, Alt and Meta are absent, since the page leaves them to the browser's shortcuts.
NAMES = (
    *("ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Enter", "Shift", "Tab", "CapsLock"),
    *("Backspace", "Delete", "Insert", "Home", "End", "PageUp", "PageDown", "Escape"),
    *(f"F{n}" for n in range(1, 13)),
    *_PLACES,
)
_TYPED = {name.lower(): _PLACES.get(name, name).lower() for name in NAMES}


def check_keys(choices: Mapping[str, Mapping[str, str]], description: Description) -> None:
    """Refuse a key that could never be pressed, or that would give two answers at once."""
    for name, choice in choices.items():
        if (key := choice["key"]) and key.lower() not in _TYPED and not _can_be_typed(key):
            raise InputError(
                f"no browser reports the key {key!r} of choices.{name}; use the character that it "
                "types, or one of ArrowLeft, ArrowRight, ArrowUp, ArrowDown, Space and Enter"
            )
    for phase in description.phases:
        keys = [choices[name]["key"].lower() for name in getattr(phase.question, "choices", [])]
        for key, other in permutations(filter(None, keys), 2):
            if key in (other, _TYPED.get(other)):
                raise InputError(f"two choices have the key {key!r}; give each its own")


def check_key_names(names: object) -> None:
    """Refuse a translation for a key that does not exist."""
    if not isinstance(names, dict) or not all(isinstance(name, str) for name in names.values()):
        raise InputError('[keys] must be a section of lines such as Space = "Leertaste"')
    for key in names:
        if key.lower() not in _TYPED and not _can_be_typed(key):
            check_choice("each name in [keys]", key, NAMES)


def _can_be_typed(key: str) -> bool:
    """Tell whether one stroke types a key, unlike an arrow, an accent or a Chinese character."""
    if len(key) != 1 or not key.isprintable() or unicodedata.east_asian_width(key) in ("W", "F"):
        return False
    is_text = unicodedata.category(key).startswith(("L", "N", "P"))
    return is_text or key.isascii() or key in "£€¤¬°±"
