"""A finished page, which a notebook shows inline."""

from dataclasses import dataclass, field
from html import escape


@dataclass(frozen=True)
class Player:
    """A page that plays. A notebook shows it inline, and `forehear.save` writes it as ``.html``.

    Parameters
    ----------
    html
        The whole page, which needs no other file.
    height_px
        How tall it is in a notebook.

    Examples
    --------
    >>> import forehear
    >>> forehear.play(forehear.DREX().listen([60, 62, 75])).html[:15]
    '<!doctype html>'
    """

    html: str = field(repr=False)
    height_px: int

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="forehear" sandbox="allow-scripts" srcdoc="{escape(self.html)}" '
            f'style="width: 100%; height: {self.height_px}px; border: 0"></iframe>'
        )
