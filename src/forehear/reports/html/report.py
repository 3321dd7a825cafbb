"""The report of an analysis: its verdict, then its figures and tables, then its methods."""

import struct
from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from .document import asset, document, rendered
from .tables import Table, readable

_MOST_UNFOLDED = 12  # rows
_PIXELS_PER_DOT = 0.72  # on the page, so that a figure's labels are a little smaller than the text


class Topic(NamedTuple):
    """A part of a report. Its ``name`` is that of its table, or of its figure, or of both.

    ``caption`` explains the figure, and ``note`` the table.
    """

    name: str
    heading: str
    caption: str = ""
    note: str = ""
    is_folded: bool = False


class _Picture(NamedTuple):
    file: str
    data: str
    width: int
    height: int


class _Section(NamedTuple):
    topic: Topic
    pictures: list[_Picture]
    table: Table | None
    is_folded: bool


def report_page(
    title: str,
    report: Any,
    topics: Sequence[Topic],
    *,
    has_effect: bool,
    figures: Mapping[str, bytes],
    tables: Mapping[str, pd.DataFrame],
    headings: Mapping[str, Mapping[str, str]],
) -> str:
    """Lay out the ``figures`` and ``tables`` by topic. Any that has no topic comes last.

    ``headings`` has, by a table's name, those of its columns that the usual ones do not suit.
    """
    known = {topic.name for topic in topics}
    owners = {file: _topic_of(file, known) for file in figures}
    others = [name for name in dict.fromkeys([*owners.values(), *tables]) if name not in known]
    sections = []
    for topic in [*topics, *(Topic(name, name.replace("_", " ").capitalize()) for name in others)]:
        pictures = [
            _picture(file, png) for file, png in figures.items() if owners[file] == topic.name
        ]
        frame = tables.get(topic.name, pd.DataFrame())
        table = readable(frame, headings.get(topic.name, {})) if len(frame) else None
        if pictures or table:
            is_folded = topic.is_folded or len(frame) > _MOST_UNFOLDED
            sections.append(_Section(topic, pictures, table, is_folded))
    body = rendered(
        "report.html",
        title=title,
        verdict=report.verdict(),
        has_effect=has_effect,
        sections=sections,
        methods=report.methods,
    )
    return document(title, body, styles=[asset("report.css")], scripts=[asset("report.js")])


def _topic_of(file: str, known: set[str]) -> str:
    """A figure such as curves_lags.png belongs with curves.png."""
    name = file.removesuffix(".png")
    return first if name not in known and (first := name.partition("_")[0]) in known else name


def _picture(file: str, png: bytes) -> _Picture:
    width, height = (round(_PIXELS_PER_DOT * dots) for dots in struct.unpack(">II", png[16:24]))
    return _Picture(file, b64encode(png).decode(), width, height)
