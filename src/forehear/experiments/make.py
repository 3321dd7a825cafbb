"""Writing an experiment's folder."""

import hashlib
import logging
import secrets
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from forehear.core.errors import InputError, check_choice, check_integer, concerning, listing
from forehear.core.parallel import Progress, unreported
from forehear.core.sound import Sound
from forehear.io.files import PathLike
from forehear.io.outputs import Outputs
from forehear.io.tables import table_text
from forehear.stimuli import Paradigm
from forehear.stimuli.sets import write_at_one_gain

from . import jspsych
from .description import DATABASE, DESCRIPTION, DESIGN, PAGE, PUBLIC, TEXTS, Description
from .procedures import PROCEDURES, Procedure, paradigm_named
from .store import Store
from .texts import first_texts, read_texts

logger = logging.getLogger("forehear")


def experiment(
    task: str,
    output: PathLike,
    *,
    paradigm: str | Paradigm | None = None,
    seed: int | None = None,
    force: bool = False,
    jobs: int | None = None,
    progress: Progress = unreported,
    **settings: Any,
) -> pd.DataFrame:
    """Write a browser experiment into a folder, for `serve` to run.

    The page uses jsPsych, which is fetched through npm, so Node.js must be installed.

    Parameters
    ----------
    task
        "change", "contraction", "shepard", "octave", "two-notes", "n-back" or "precision".
    output
        The folder. Nothing is written unless all can be.
    paradigm
        The stimuli, if not the task's usual ones: a name, or one from `forehear.stimuli`.
    seed
        The same seed gives the same trials. By default the folder's seed is kept, or one is drawn.
    force
        Replace a different experiment, unless it has responses, and any other file in the way.
        Edited texts are always kept.
    jobs
        How many cores render the sounds; by default, all.
    progress
        A function that wraps each stage's results to show progress. By default, none is shown.
    **settings
        The task's and the paradigm's, as ``forehear experiment TASK --help`` lists them.

    Returns
    -------
    DataFrame
        The trials of the test, as in the folder's table of the design.

    Examples
    --------
    >>> trials = experiment("contraction", "study", seed=1, repeats=4, rate_hz=8000)
    >>> len(trials)
    4
    """
    procedure, stimuli = _chosen(task, paradigm, settings)
    folder = Path(output)
    outputs = Outputs(folder=folder, verb="experiment", force=force)
    outputs.recover()
    old = Description.read(folder) if (folder / DESCRIPTION).exists() else None
    if seed is None:
        seed = old.seed if old else secrets.randbelow(2**31)
    sounds = _Sounds()
    draft = Description(
        task=task,
        paradigm=stimuli.name,
        seed=check_integer("the seed", seed, 0),
        gain_db=0,
        settings=asdict(stimuli),
        procedure=asdict(procedure),
        screening=procedure.screening,
        volume=sounds.name(partial(procedure.volume_sample, stimuli, seed)),
        phases=procedure.phases(stimuli, seed, sounds.name),
        first_texts=first_texts(*procedure.wording(stimuli)),
    )
    keeps_texts = _has_edited_texts(folder, old)
    if keeps_texts:
        read_texts(folder, draft)
    page = {name: (PAGE / name).read_bytes() for name in ("index.html", "style.css")}
    page["jspsych.js"] = jspsych.script()
    contents = {folder / PUBLIC / name: data for name, data in page.items()}
    outputs.check_contents(contents)

    with outputs.scratch() as scratch:
        with concerning(folder):
            new = sounds.write(draft, scratch, jobs, progress)
        if old and not force and not old.runs_like(new):
            raise InputError(
                f"{folder}: it already has a different experiment; choose another folder, or use "
                "--force if it has no responses"
            )
        contents[folder / DESIGN] = table_text(design := _design_of(new)).encode()
        if not keeps_texts:
            contents[folder / TEXTS] = new.first_texts.encode()
        contents[folder / DESCRIPTION] = new.model_dump_json().encode()  # after all that it names
        rendered = {folder / PUBLIC / sound: scratch / sound for sound in sorted(new.sounds)}
        earlier = (folder / PUBLIC).glob("sounds/*")
        outputs.check_contents({**rendered, **contents})
        if (folder / DATABASE).exists():
            Store(folder / DATABASE, new)  # which refuses if it has responses to another design
        outputs.write({**rendered, **contents}, obsolete=earlier)
    if keeps_texts:
        logger.warning("kept your %s", folder / TEXTS)
    return design


def _design_of(description: Description) -> pd.DataFrame:
    design = pd.DataFrame(description.phase("test").trials)
    return design.assign(stimulus=f"{PUBLIC}/" + design.stimulus)


class _Sounds:
    """Sounds are numbered until they are rendered, and then named after their contents.

    So a name says nothing of a trial, and two designs that sound different never compare equal.
    """

    def __init__(self) -> None:
        self._renderers: dict[str, Callable[[], Sound]] = {}

    def name(self, render: Callable[[], Sound]) -> str:
        name = f"sounds/{len(self._renderers)}.flac"
        self._renderers[name] = render
        return name

    def write(
        self, draft: Description, public: Path, jobs: int | None, progress: Progress
    ) -> Description:
        paths = {public / name: render for name, render in self._renderers.items()}
        gain_db, names = write_at_one_gain(paths, jobs=jobs, progress=progress), {}
        for name in self._renderers:
            digest = hashlib.sha256(f"{draft.seed} {name}".encode() + (public / name).read_bytes())
            names[name] = f"sounds/{digest.hexdigest()[:20]}.flac"
            (public / name).rename(public / names[name])
        renamed = _renamed(draft.model_dump(mode="json"), names)
        return Description.model_validate(renamed | {"gain_db": gain_db})


def _renamed(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _renamed(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [_renamed(item, names) for item in value]
    return names.get(value, value)


def _chosen(
    name: str, paradigm: str | Paradigm | None, settings: Mapping[str, Any]
) -> tuple[Procedure, Paradigm]:
    procedure_class = PROCEDURES[check_choice("the task", name, PROCEDURES)]
    if isinstance(paradigm, Paradigm):
        if not isinstance(paradigm, procedure_class.paradigms):
            known = listing(kind.name for kind in procedure_class.paradigms)
            raise InputError(f"the paradigm of {name} must be one of {known}; got {paradigm.name}")
        kind, preset = type(paradigm), asdict(paradigm)
    else:
        kind, preset = paradigm_named(procedure_class, paradigm), {}
    names = procedure_class.setting_names()
    for setting in settings:
        check_choice("each setting", setting, [*names, *kind.setting_names()])
    procedure = procedure_class(**{k: v for k, v in settings.items() if k in names})
    return procedure, kind(**preset | {k: v for k, v in settings.items() if k not in names})


def _has_edited_texts(folder: Path, old: Description | None) -> bool:
    with concerning(path := folder / TEXTS):
        return path.exists() and not (old and path.read_bytes() == old.first_texts.encode())
