"""One spelling for text that looks the same."""

import re
import unicodedata

_SPACE = re.compile(r"[^\S\t\n\r]")
# A soft hyphen, a zero-width space, marks of direction, a word joiner and a byte-order mark.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_FILE_NAME = re.compile(r".+\.[A-Za-z][A-Za-z\d]{1,3}")


def plain_text(text: str) -> str:
    """Remove the differences that cannot be seen, so that one name does not pass for two.

    Parameters
    ----------
    text
        What a cell holds.

    Returns
    -------
    str
        The text with ordinary spaces, none at its ends, no invisible marks, and each accent joined
        to its letter. A file's name is only trimmed, since it must match the one on the disk.

    Examples
    --------
    >>> plain_text("Ann\\N{NO-BREAK SPACE}Lee ")
    'Ann Lee'
    """
    text = text.rstrip("\0").strip()  # fixed-width exports pad with NUL
    if text.isascii() or _FILE_NAME.fullmatch(text):
        return text
    return unicodedata.normalize("NFC", _SPACE.sub(" ", _INVISIBLE.sub("", text))).strip()
