"""The page as it first arrives, in the participant's language before any script has run."""

import html
import re
import unicodedata
from collections import Counter

from .texts import Texts


def translated(page: str, texts: Texts) -> str:
    """Put the language, its direction, the title and the loading text into an index.html."""
    words = {name: html.escape(word) for name, word in texts["words"].items()}
    parts = {
        r'<html lang="[^"]*"': f'<html lang="{words["language"]}" dir="{_direction(texts)}"',
        r"<title>.*?</title>": f"<title>{words['title']}</title>",
        r'<p class="waiting">.*?</p>': f'<p class="waiting">{words["opening"]}</p>',
    }
    for pattern, part in parts.items():
        page = re.sub(pattern, part.replace("\\", r"\\"), page, count=1, flags=re.DOTALL)
    return page


def _direction(texts: Texts) -> str:
    """Tell which way most letters of the instructions run."""
    letters = Counter(map(unicodedata.bidirectional, texts["task"]["instructions"]))
    return "rtl" if letters["R"] + letters["AL"] > letters["L"] else "ltr"
