"""Users' names, as text that can be drawn and stored."""


def legible(name: str) -> str:
    """Spell out the bytes of a file's name that are not UTF-8, which no font or table can hold.

    Examples
    --------
    >>> print(legible(b"caf\\xe9.wav".decode(errors="surrogateescape")))
    caf\\xe9.wav
    """
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
