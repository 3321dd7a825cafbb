"""What every page has in common: its templates, its look, and its ban on outside requests."""

import hashlib
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from forehear.core.results import product_version

_FOLDER = Path(__file__).parent
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_DOCUMENT = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{{ policy }}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="forehear {{ version }}">
<title>{{ title }}</title>
<link rel="icon" href="data:,">
{% for style in styles %}
<style>{{ style | safe }}</style>
{% endfor %}
</head>
<body>
{{ body }}
{% for script in scripts %}
<script>{{ script | safe }}</script>
{% endfor %}
</body>
</html>
"""


def document(
    title: str, body: Markup, *, styles: Sequence[str] = (), scripts: Sequence[str] = ()
) -> str:
    """Wrap a ``body`` from `rendered` into a whole page, with the usual style and any others.

    The browser is told to fetch nothing, and to run these ``scripts`` and no others. They and the
    ``styles`` are source code, and must hold no text of a user's.
    """
    digests = [b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts]
    allowed = " ".join(f"'sha256-{digest}'" for digest in digests) or "'none'"
    policy = (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; "
        "img-src data: blob:; media-src blob:; base-uri 'none'; form-action 'none'"
    )
    page = _TEMPLATES.from_string(_DOCUMENT).render(
        title=title,
        body=body,
        policy=policy,
        version=product_version(),
        styles=[asset("style.css"), *styles],
        scripts=scripts,
    )
    return page.encode(errors="replace").decode()  # a file's name need not be valid Unicode


def rendered(template: str, **values: Any) -> Markup:
    """Fill in a template of this folder. Every value is escaped, unless it is `Markup`."""
    return Markup(_TEMPLATES.get_template(template).render(values))


def asset(name: str) -> str:
    """Read a style sheet or a script of this folder."""
    return (_FOLDER / name).read_text(encoding="utf-8")
