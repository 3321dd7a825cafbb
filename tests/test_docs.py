import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# Its commands wait for participants, so tests/experiments runs them beside a scripted one.
SERVED = ROOT / "docs/tutorials/experiments.md"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[#)]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.docs
@pytest.mark.parametrize("page", [p for p in PAGES if p != SERVED], ids=lambda page: page.name)
def test_examples_run_in_order(page, run):
    names = {}
    for language, example in re.findall(r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.S):
        if language == "python":
            exec(example, names)
            continue
        for line in example.replace("\\\n", "").splitlines():
            program, *words = shlex.split(line, comments=True)
            status, _, error = run("", *words)
            assert (program, status) == ("forehear", 0), f"{line}\n{error}"
