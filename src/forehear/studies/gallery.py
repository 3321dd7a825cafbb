"""The findings as a page, for a browser or for Markdown.

The page is written once, as Markdown, from which the HTML is rendered.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from markdown_it import MarkdownIt

_VERDICTS = {
    "reproduced": "Reproduced",
    "partly": "Partly reproduced",
    "not reproduced": "Not reproduced",
}
_PARTS = {"published": "Published", "obtained": "Obtained here", "rule": "Rule"}
_INTRODUCTION = (
    "Each study reruns a published result on simulated listeners, and tests the source's claims. "
    "A claim is reproduced if every part of its rule holds, and partly reproduced if some of the "
    "effects that it names are found. The rules are ours, and so are any values that the sources "
    "leave out. Unless a study says otherwise, error bars and bands are 95% bootstrap intervals."
)
_STYLE = """
body { font: 17px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.3rem; margin-top: 3rem; padding-top: 1.5rem; border-top: 1px solid #ccc }
a { color: #0063a0; text-decoration: none }
img { max-width: 100% }
ul { margin-top: -.7rem; color: #444; font-size: .92rem }
table { border-collapse: collapse }
td, th { border-top: 1px solid #ddd; padding: .2rem .8rem .2rem 0; text-align: left }
"""


def as_markdown(studies: dict[str, Any]) -> str:
    claims = [claim for study in studies.values() for claim in study["claims"]]
    rows = [
        f"| [{_title(study)}](#{_anchor(_title(study))}) | {_tally(study['claims'])} |"
        for study in studies.values()
    ]
    paragraphs = [
        "# Replications",
        _INTRODUCTION,
        f"Of {len(claims)} claims, the verdicts are: {_tally(claims)}.",
        "\n".join(["| Study | Claims |", "|---|---|", *rows]),
        *(paragraph for pair in studies.items() for paragraph in _section(*pair)),
    ]
    return "\n\n".join(paragraphs) + "\n"


def as_html(studies: dict[str, Any]) -> str:
    markdown = MarkdownIt("js-default")  # in which HTML is only text
    tokens = markdown.parse(as_markdown(studies))
    for opening, text in pairwise(tokens):
        if opening.type == "heading_open":
            opening.attrSet("id", _anchor(text.content))
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Replications</title>\n'
        f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style>\n'
        f"{markdown.renderer.render(tokens, markdown.options, {})}</html>\n"
    )


def _section(name: str, study: dict[str, Any]) -> Iterator[str]:
    yield f"## {_title(study)}"
    yield f"[![{name}]({name}.png)]({name}.png)"
    if study.get("caption"):
        yield _plain(study["caption"])
    for claim in study["claims"]:
        yield f"**{_VERDICTS[claim['verdict']]}.** {_plain(claim['claim'])}"
        yield "\n".join(
            f"- *{label}:* {_plain(claim[part]).rstrip('.')}." for part, label in _PARTS.items()
        )
    yield (
        f"**Method.** {_plain(study['method'])} To rerun it, use `forehear replicate {name} --seed "
        f"{study['seed']}`. [The numbers]({name}.csv) are in a table."
    )


def _tally(claims: Iterable[dict[str, str]]) -> str:
    counts = Counter(claim["verdict"] for claim in claims)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in _VERDICTS if counts[verdict])


def _title(study: dict[str, Any]) -> str:
    return _plain(study["title"].rstrip("."))


def _anchor(title: str) -> str:
    """Name a heading as MkDocs and GitHub do, so that one link serves in all three."""
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def _plain(text: str) -> str:
    return re.sub(r"[*|\[\]]", r"\\\g<0>", text)
