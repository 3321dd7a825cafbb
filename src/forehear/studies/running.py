"""A folder of replications: each study's figure and numbers, and a summary of all run there."""

import importlib
import inspect
import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd

from forehear.core.columns import names_in
from forehear.core.errors import InputError, MissingExtra, check_choice, concerning
from forehear.core.parallel import Progress, unreported
from forehear.core.results import product_version
from forehear.core.rng import generator
from forehear.io.digests import cache_key, file_digest
from forehear.io.files import PathLike
from forehear.io.outputs import Draft, Outputs
from forehear.io.results import read_record, write_record
from forehear.io.tables import table_text
from forehear.reports.style import styled, write_figure
from forehear.studies import NAMES, Findings

from .gallery import as_html, as_markdown

_log = logging.getLogger(__name__)
_RECORD = "findings.json"
_ENDS = (".png", ".csv")
_PAGES = ("summary.csv", "index.html", "gallery.md")


def replicate(
    names: str | Iterable[str] = NAMES,
    output: PathLike | None = None,
    *,
    seed: int = 0,
    force: bool = False,
    progress: Progress = unreported,
) -> pd.DataFrame:
    """Rerun published studies, and say which of their claims hold.

    Parameters
    ----------
    names
        The studies to run, from ``forehear.studies.NAMES``. By default, all are run.
    output
        A folder, in which each study writes NAME.png and NAME.csv. Its summary.csv, index.html and
        gallery.md cover every study that has been run there.
    seed
        For the stimuli. A study that is in the folder with this seed is not run again.
    force
        Run every study again, and replace files that were edited or that something else wrote.
    progress
        A function that wraps the work as it is done, to show progress.

    Returns
    -------
    pandas.DataFrame
        A row for each claim: its ``study``, the ``claim``, the ``published`` and ``obtained``
        values, and the ``verdict``.

    Examples
    --------
    >>> replicate("oddball").verdict.tolist()
    ['reproduced']
    """
    chosen = [check_choice("a study", name, NAMES) for name in dict.fromkeys(names_in(names))]
    generator(seed)
    outputs, studies = _opened(Path(output), force) if output is not None else (None, {})
    waiting = chosen.copy()
    if outputs:
        waiting = [name for name in chosen if not _is_done(outputs, name, seed, studies)]
        files = [outputs.folder / f"{name}{end}" for name in waiting for end in _ENDS]
        outputs.check([*files, *(outputs.folder / name for name in (*_PAGES, _RECORD) if files)])
    for name in progress(iter(waiting), len(waiting), "Replicating"):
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
        if outputs:
            _write(
                outputs, name, findings, {name: studies[name] for name in NAMES if name in studies}
            )
    return _summary({name: studies[name] for name in chosen})


def title_of(name: str) -> str:
    return (_module(name).__doc__ or "").partition("\n")[0]


def _module(name: str) -> Any:
    return importlib.import_module(f"forehear.studies.{name.replace('-', '_')}")


def _opened(folder: Path, force: bool) -> tuple[Outputs, dict[str, Any]]:
    """Give the folder's outputs, and the studies that have been run there."""
    outputs = Outputs(folder=folder, verb="replicate", force=force)
    outputs.recover()
    with concerning(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with suppress(InputError):  # a record that is not ours is a file in the way, like any other
        if "forehear_version" in (record := read_record(folder / _RECORD)):
            studies = record.get("studies", {})
            # Its studies are carried over, and so nothing is lost with it or the pages it gives.
            pages = [sha256(text.encode()).hexdigest() for text in _pages(studies).values()]
            return replace(outputs, adopted=[file_digest(folder / _RECORD), *pages]), studies
    return outputs, {}


def _for_study(outputs: Outputs, name: str, seed: int) -> Outputs:
    return replace(outputs, cache_key=cache_key(name, int(seed)))


def _is_done(outputs: Outputs, name: str, seed: int, studies: dict[str, Any]) -> bool:
    files = [outputs.folder / f"{name}{end}" for end in _ENDS]
    is_listed = name in studies and all(
        outputs.is_ours(outputs.folder / page) for page in (*_PAGES, _RECORD)
    )
    return is_listed and _for_study(outputs, name, seed).are_current(files)


def _described(name: str, findings: Findings, seed: int) -> dict[str, Any]:
    parts = ("claim", "rule", "published", "obtained", "verdict")
    title, caption, *method = inspect.cleandoc(_module(name).__doc__).split("\n\n")
    return {
        "title": title,
        "caption": " ".join(caption.split()),
        "method": " ".join(" ".join(method).split()),
        "seed": int(seed),
        "forehear_version": product_version(),
        "claims": [{part: getattr(claim, part) for part in parts} for claim in findings.claims],
    }


def _write(outputs: Outputs, name: str, findings: Findings, studies: dict[str, Any]) -> None:
    contents: dict[str, Draft] = {
        f"{name}.png": partial(write_figure, findings.figure),
        f"{name}.csv": table_text(findings.numbers.round(4)),
        _RECORD: partial(write_record, {"studies": studies}),
        **_pages(studies),
    }
    _for_study(outputs, name, studies[name]["seed"]).write(
        {outputs.folder / file: content for file, content in contents.items()}
    )


def _pages(studies: dict[str, Any]) -> dict[str, str]:
    texts = table_text(_summary(studies)), as_html(studies), as_markdown(studies)
    return dict(zip(_PAGES, texts, strict=True))


def _summary(studies: dict[str, Any]) -> pd.DataFrame:
    rows = [
        claim | {"study": name, "claim": f"{claim['claim']} Rule: {claim['rule']}"}
        for name, study in studies.items()
        for claim in study["claims"]
    ]
    return pd.DataFrame(rows, columns=["study", "claim", "published", "obtained", "verdict"])
