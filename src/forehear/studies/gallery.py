"""The findings as a page, for a browser or for Markdown."""

from collections import Counter
from html import escape
from typing import Any

_COLUMNS = ("claim", "rule", "published", "obtained", "verdict")
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.2rem; margin-top: 3rem }
img { max-width: 100%; max-height: 40rem }
nav a { margin-right: 1em; white-space: nowrap }
table { border-collapse: collapse; font-size: .9rem; width: 100% }
td, th { border-top: 1px solid #ccc; padding: .4rem .6rem; text-align: left; vertical-align: top }
td:last-child { font-weight: 600; white-space: nowrap }
.reproduced td:last-child { color: #006b4e }
.partly td:last-child { color: #8a5d00 }
.not td:last-child { color: #b04000 }
"""


def as_html(studies: dict[str, Any]) -> str:
    lines = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Replications</title>',
        f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style>',
        f"<h1>Replications</h1><p>{_overview(studies)}</p><nav>",
        *(f'<a href="#{name}">{name}</a>' for name in studies),
        "</nav>",
    ]
    for name, study in studies.items():
        title = escape(study["title"])
        lines += [
            f'<h2 id="{name}">{title}</h2>',
            f'<p>{escape(_method(name, study))} <a href="{name}.csv">The numbers</a>.</p>',
            f'<img src="{name}.png" alt="{title}">',
            "<table><tr>" + "".join(f"<th>{column.title()}</th>" for column in _COLUMNS) + "</tr>",
        ]
        for claim in study["claims"]:
            cells = "".join(f"<td>{escape(claim[column])}</td>" for column in _COLUMNS)
            lines.append(f'<tr class="{escape(claim["verdict"].split()[0])}">{cells}</tr>')
        lines.append("</table>")
    return "\n".join([*lines, "</html>\n"])


def as_markdown(studies: dict[str, Any]) -> str:
    lines = ["# Replications", "", _overview(studies)]
    for name, study in studies.items():
        rows = [[column.title() for column in _COLUMNS], ["---"] * len(_COLUMNS)]
        rows += [[claim[column] for column in _COLUMNS] for claim in study["claims"]]
        lines += ["", f"## {study['title'].rstrip('.')}", ""]
        lines += [f"{_method(name, study)} [The numbers]({name}.csv).", ""]
        lines += [f"![{name}]({name}.png)", "", *(f"| {' | '.join(row)} |" for row in rows)]
    return "\n".join([*lines, ""])


def _overview(studies: dict[str, Any]) -> str:
    counts = Counter(claim["verdict"] for study in studies.values() for claim in study["claims"])
    return (
        f"Published claims: {counts['reproduced']} reproduced, {counts['partly']} partly, "
        f"{counts['not reproduced']} not. A claim is partly reproduced if some parts of its rule "
        "hold. The rules, and values that the sources omit, are ours. Error bars and bands are "
        "95% bootstrap intervals."
    )


def _method(name: str, study: dict[str, Any]) -> str:
    return f"{study['method']} Made by: forehear replicate {name} --seed {study['seed']}."
