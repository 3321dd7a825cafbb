"""A folder of replications: each study's figure and numbers, and a summary of all run there."""

import importlib
import inspect
import logging
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from forehear.core.columns import names_in
from forehear.core.errors import InputError, MissingExtra, check_choice, concerning
from forehear.core.parallel import Progress, unreported
from forehear.core.results import product_version
from forehear.core.rng import generator
from forehear.io.files import PathLike, write_text, written_whole
from forehear.io.results import read_record, write_record
from forehear.io.tables import table_text
from forehear.reports.style import styled, write_figure
from forehear.studies import NAMES, Findings

from .gallery import as_html, as_markdown

_log = logging.getLogger(__name__)
_RECORD = "findings.json"
_PAGES = ("summary.csv", "index.html", "gallery.md")


def replicate(
    names: str | Iterable[str] = NAMES,
    output: PathLike | None = None,
    *,
    seed: int = 0,
    force: bool = False,
    progress: Progress = unreported,
) -> pd.DataFrame:
    """Run studies (by default, all), and return a row for each claim, with its verdict.

    In the folder ``output``, each writes NAME.png and NAME.csv. Its summary.csv, index.html and
    gallery.md cover every study that has been run there. A file of those names that was not
    written in this way is replaced only with ``force``.
    """
    chosen = [check_choice("a study", name, NAMES) for name in dict.fromkeys(names_in(names))]
    generator(seed)
    folder = None if output is None else Path(output)
    studies = _studies_in(folder, chosen, force) if folder else {}
    for name in progress(iter(chosen.copy()), len(chosen), "Replicating"):
        try:
            with styled():
                findings = _module(name).run(generator(seed))
        except MissingExtra as error:
            if len(chosen) == 1:
                raise
            _log.warning("%s is left out, as %s", name, error)
            chosen.remove(name)
            continue
        studies[name] = _described(name, findings, seed)
        if folder:
            _write(
                folder, name, findings, {name: studies[name] for name in NAMES if name in studies}
            )
    return _summary({name: studies[name] for name in chosen})


def title_of(name: str) -> str:
    return (_module(name).__doc__ or "").partition("\n")[0]


def _module(name: str) -> Any:
    return importlib.import_module(f"forehear.studies.{name.replace('-', '_')}")


def _studies_in(folder: Path, chosen: list[str], force: bool) -> dict[str, Any]:
    """The studies already run in a folder, once it is known that no other file is in the way."""
    with concerning(folder):
        folder.mkdir(parents=True, exist_ok=True)
    studies: dict[str, Any] = {}
    with suppress(InputError):  # a record that is not ours is a file in the way, like any other
        if "forehear_version" in (record := read_record(folder / _RECORD)):
            studies = record.get("studies", {})
    new = [name + end for name in chosen if name not in studies for end in (".png", ".csv")]
    for file in new if studies else [*new, *_PAGES, _RECORD]:
        if (folder / file).exists() and not force:
            raise InputError(
                f"{folder / file} is in the way; choose another folder, or use --force"
            )
    return studies


def _described(name: str, findings: Findings, seed: int) -> dict[str, Any]:
    parts = ("claim", "rule", "published", "obtained", "verdict")
    return {
        "title": title_of(name),
        "method": " ".join(inspect.cleandoc(_module(name).__doc__).partition("\n")[2].split()),
        "seed": int(seed),
        "forehear_version": product_version(),
        "claims": [{part: getattr(claim, part) for part in parts} for claim in findings.claims],
    }


def _write(folder: Path, name: str, findings: Findings, studies: dict[str, Any]) -> None:
    with written_whole(folder / _RECORD) as scratch:
        write_record({"studies": studies}, scratch)
    with written_whole(folder / f"{name}.png") as scratch:
        write_figure(findings.figure, scratch)
    write_text(folder / f"{name}.csv", table_text(findings.numbers.round(4)))
    texts = table_text(_summary(studies)), as_html(studies), as_markdown(studies)
    for page, text in zip(_PAGES, texts, strict=True):
        write_text(folder / page, text)


def _summary(studies: dict[str, Any]) -> pd.DataFrame:
    rows = [
        claim | {"study": name, "claim": f"{claim['claim']} Rule: {claim['rule']}"}
        for name, study in studies.items()
        for claim in study["claims"]
    ]
    return pd.DataFrame(rows, columns=["study", "claim", "published", "obtained", "verdict"])
