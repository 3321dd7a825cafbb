"""Writing an experiment's folder."""

import hashlib
import logging
import secrets
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from forehear.core.errors import InputError, check_choice, check_integer, concerning
from forehear.core.parallel import Progress, unreported
from forehear.core.sound import Sound
from forehear.fitting.adaptive.rules import Rule
from forehear.fitting.adaptive.storing import save_rule
from forehear.io.digests import file_digest
from forehear.io.files import PathLike
from forehear.io.outputs import Outputs
from forehear.io.tables import table_text
from forehear.stimuli import Paradigm
from forehear.stimuli.sets import write_at_one_gain

from . import jspsych
from .choosing import Choosing, chosen_by
from .description import (
    DATABASE,
    DESCRIPTION,
    DESIGN,
    PAGE,
    PUBLIC,
    RULE,
    TEXTS,
    Description,
    Phase,
)
from .procedures import PROCEDURES, Procedure, paradigm_named
from .recordings import Recordings, SoundFiles
from .store import Store
from .texts import first_texts, parse_texts, read_texts

logger = logging.getLogger("forehear")


def experiment(
    task: str,
    output: PathLike,
    *,
    trials: PathLike | pd.DataFrame | None = None,
    paradigm: str | Paradigm | None = None,
    adaptive: bool = False,
    staircase: str | None = None,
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
        "change", "contraction", "shepard", "octave", "two-notes", "n-back" or "precision"; or
        "custom", for your sounds and your question.
    output
        The folder. Nothing is written unless all can be.
    trials
        For "custom": a table, or its file, with a sound file for each trial in ``stimulus``. Paths
        start from the table's folder. The optional columns are ``right_answer``, ``block``,
        ``training`` and ``order``. Any others are carried through to `responses`.
    paradigm
        The stimuli, if not the task's usual ones: a name, or an instance of any subclass of
        `forehear.stimuli.Paradigm` that has the columns which the task needs.
    adaptive
        Choose each trial of the test for its information, as `Adaptive` does. The design is then
        the pool. The setting ``model`` is the task of `fit` that chooses, or a model of your own.
    staircase
        Choose each trial of the test by a `Staircase` on this column of the design.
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
        The task's and the paradigm's, as ``forehear experiment TASK --help`` lists them. Chosen
        trials also take ``n_trials``, ``precision`` and the other options of those two classes.

    Returns
    -------
    DataFrame
        The trials of the test, or the pool that they are chosen from, as in ``design.csv``.

    Examples
    --------
    >>> trials = experiment("contraction", "study", seed=1, repeats=4, rate_hz=8000)
    >>> len(trials)
    4

    With sound files, and a question of your own:

    >>> from forehear.stimuli import Contraction, write
    >>> _ = write(Contraction(repeats=2, rate_hz=8000), "pairs", seed=1)
    >>> asking = {"answer": "rating", "prompt": "How alike were the tones?", "headphone_trials": 0}
    >>> experiment("custom", "rated", trials="pairs/trials.csv", **asking).source_file.tolist()
    ['contraction_001.wav', 'contraction_002.wav']

    A staircase that ends after eight reversals, with a pool of 20 pairs of tones:

    >>> stepping = {"staircase": "difference_percent", "reversals": 8, "headphone_trials": 0}
    >>> len(experiment("contraction", "stairs", repeats=20, rate_hz=8000, **stepping))
    20
    """
    procedure, source, others = _sorted_out(task, paradigm, trials, settings)
    known = [*procedure.setting_names(), *source.setting_names()]
    choosing, options = chosen_by(adaptive, staircase, others, known)
    stimuli: Any = (
        source.read(jobs=jobs, progress=progress) if isinstance(source, SoundFiles) else source
    )
    inputs, peak = (stimuli.inputs, stimuli.peak) if isinstance(stimuli, Recordings) else ([], 0)
    folder = Path(output)
    for path in inputs:
        if path.resolve().is_relative_to((folder / PUBLIC).resolve()):
            raise InputError(f"{path}: participants can fetch what is there; move it elsewhere")
    outputs = Outputs(folder=folder, verb="experiment", force=force, inputs=inputs)
    outputs.recover()
    old = Description.read(folder) if (folder / DESCRIPTION).exists() else None
    if seed is None:
        seed = old.seed if old else secrets.randbelow(2**31)
    seed, sounds = check_integer("the seed", seed, 0), _Sounds(peak)
    volume = sounds.name(partial(procedure.volume_sample, stimuli, seed))
    *before, test = procedure.phases(stimuli, seed, sounds.name)
    marks_training = all(phase.feedback for phase in before if phase.name == "training")
    rule = None
    if choosing:
        rule, test = _with_rule(choosing, options, procedure, test, stimuli)
    draft = Description(
        task=task,
        paradigm=getattr(source, "name", type(source).__name__),
        seed=seed,
        gain_db=0,
        settings=source.to_dict(),
        procedure=asdict(procedure) | (choosing.recorded(options) if choosing else {}),
        screening=procedure.screening,
        volume=volume,
        phases=[*before, test],
        first_texts=first_texts(
            *procedure.wording(stimuli, test.question),
            marks_training=marks_training,
            may_end_sooner=bool(rule and rule.has_goal),
        ),
    )
    keeps_texts = _has_edited_texts(folder, old)
    if keeps_texts:
        read_texts(folder, draft)
    else:
        parse_texts(draft.first_texts, draft)  # which may hold a prompt that the user gave
    page = {name: (PAGE / name).read_bytes() for name in ("index.html", "style.css")}
    page["jspsych.js"] = jspsych.script()
    contents = {folder / PUBLIC / name: data for name, data in page.items()}
    outputs.check_contents(contents)

    with outputs.scratch() as scratch:
        with concerning(folder):
            if rule:
                save_rule(rule, scratch / RULE)
                draft = draft.with_rule(str(file_digest(scratch / RULE)))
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
        rendered |= {folder / RULE: scratch / RULE} if rule else {}
        earlier = [*(folder / PUBLIC).glob("sounds/*"), folder / RULE]
        outputs.check_contents({**rendered, **contents})
        if (folder / DATABASE).exists():
            Store(folder / DATABASE, new)  # which refuses if it has responses to another design
        outputs.write({**rendered, **contents}, obsolete=earlier)
    if keeps_texts:
        logger.warning("kept your %s", folder / TEXTS)
    return design


def _with_rule(
    choosing: Choosing,
    options: Mapping[str, Any],
    procedure: Procedure,
    test: Phase,
    stimuli: Paradigm | Recordings,
) -> tuple[Rule, Phase]:
    """Make a test's trials a pool. That comes before the sounds, so that a mistake costs little."""
    trials = [trial | procedure.levels(trial) for trial in test.trials]
    pool = pd.DataFrame(trials).drop(columns="stimulus")
    if isinstance(stimuli, Recordings):  # which a model may listen to
        files = dict(zip(stimuli.table.text("stimulus"), stimuli.files, strict=True))
        pool["stimulus"] = [str(files[name].resolve()) for name in pool.source_file]
    rule, chosen = choosing.rule_for(procedure, test, pool, options)
    return rule, test.model_copy(update={"trials": trials, "chosen": chosen})


def _design_of(description: Description) -> pd.DataFrame:
    design = pd.DataFrame(description.phase("test").trials)
    return design.assign(stimulus=f"{PUBLIC}/" + design.stimulus)


class _Sounds:
    """Sounds are numbered until they are rendered, and then named after their contents.

    So a name says nothing of a trial, and two designs that sound different never compare equal.
    """

    def __init__(self, known_peak: float) -> None:
        self._known_peak = known_peak
        self._prefix = f"sounds/{secrets.token_hex(8)}-"  # which no cell of a user's table holds
        self._renderers: dict[str, Callable[[], Sound]] = {}

    def name(self, render: Callable[[], Sound]) -> str:
        name = f"{self._prefix}{len(self._renderers)}.flac"
        self._renderers[name] = render
        return name

    def write(
        self, draft: Description, public: Path, jobs: int | None, progress: Progress
    ) -> Description:
        paths = {public / name: render for name, render in self._renderers.items()}
        gain_db = write_at_one_gain(
            paths, jobs=jobs, progress=progress, known_peak=self._known_peak
        )
        names = {}
        for n, name in enumerate(self._renderers):
            salt = f"{draft.seed} sounds/{n}.flac".encode()
            digest = hashlib.sha256(salt + (public / name).read_bytes())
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


def _sorted_out(
    name: str, paradigm: str | Paradigm | None, trials: object, settings: Mapping[str, Any]
) -> tuple[Procedure, Paradigm | SoundFiles, dict[str, Any]]:
    """Share the settings out between the task and its stimuli, and give those that are left."""
    procedure_class = PROCEDURES[check_choice("the task", name, PROCEDURES)]
    if isinstance(paradigm, type) and issubclass(paradigm, Paradigm):
        paradigm = paradigm()
    is_built = isinstance(paradigm, Paradigm)
    kind: Any = type(paradigm) if is_built else paradigm_named(procedure_class, paradigm)  # type: ignore[arg-type]
    names = procedure_class.setting_names()
    if trials is not None:
        if kind is not SoundFiles:
            raise InputError("a table of trials is for the task custom, in place of a paradigm")
        settings = {**settings, "trials": trials}
    procedure = procedure_class(**{k: v for k, v in settings.items() if k in names})
    others = {k: v for k, v in settings.items() if k not in names}
    left = {k: others.pop(k) for k in [*others] if k not in kind.setting_names()}
    if not isinstance(paradigm, Paradigm):
        return procedure, kind(**others), left
    procedure.check(paradigm := replace(paradigm, **others))
    return procedure, paradigm, left


def _has_edited_texts(folder: Path, old: Description | None) -> bool:
    with concerning(path := folder / TEXTS):
        return path.exists() and not (old and path.read_bytes() == old.first_texts.encode())
