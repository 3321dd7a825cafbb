"""The melody listener, as `expect` and its users see it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from forehear.core.arrays import Flags
from forehear.core.errors import InputError, check_integer, check_number, listing
from forehear.core.listener import Listener, Panel
from forehear.core.notices import notify
from forehear.core.results import settings_of
from forehear.core.rng import Seed, generator
from forehear.core.settings import About
from forehear.core.steps import Feature, Steps, as_steps
from forehear.io.files import PathLike
from forehear.io.midi_writing import write_midi
from forehear.io.results import saved_model

from . import result as results
from .hearing import IOI, Heard, gaps_s, heard_in, note_rows, notify_if_inaudible, pitch_column
from .learning import Corpus
from .memory import USUAL_MEMORY
from .notes import joined, openings
from .panels import panels, steps_in
from .stream import Stream, sampled
from .weights import Weights, shipped

_FOR_FRAMES = ("hop_s", "bands", "full_scale_db", "scale")


@dataclass(frozen=True, kw_only=True)
class MelodyListener(Listener):
    """Predict each note of a melody, as someone who knows Western song would.

    The listener infers the key, notices what repeats, and has learned the habits of 1,521 songs and
    hymns. `forehear.learn` makes one that knows other music. It is causal, and neither the tempo
    nor, after the first note, a transposition changes its predictions.

    `listen` takes one pitch in MIDI numbers, where NaN is a rest. Times help to predict it. To have
    the times predicted too, add the feature ``ioi_s``, as `expect` and `with_derived` do.

    Parameters
    ----------
    probe
        Whether each melody's last note is a probe: one that is rated or sung, with silence after
        it. The listener then expects a long note there, which favours the stable degrees of a key.
    timing
        Whether to use the times of the notes, where there are any.
    memory
        How many notes back it looks for repetitions.
    learned
        What `forehear.learn` took from a corpus. By default, the listener is the shipped one.

    References
    ----------
    The manual defines the model. Its key filter follows Temperley (2008), and its short-term
    memory follows the prediction by partial match of Pearce (2005).

    Examples
    --------
    >>> heard = MelodyListener().listen([60, 62, 64, 65, 67, 69, 71, 72, 66])
    >>> str(heard.key.values[7]), int(heard.joint_surprisal.argmax("time"))
    ('C major', 8)
    """

    kind = "melody"
    description = (
        "forehear's melody listener, which predicts each note from the key, from what has repeated "
        "and from the melodies that it has learned"
    )
    surprisal_of = "probability"
    uses_clock = hears_groups = True
    extras = ("distribution", "ratio_distribution", "keys", "terms")
    outputs = results.OUTPUTS
    coordinates = results.COORDINATES
    unused_options = _FOR_FRAMES
    default_reading: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "table": {"features": ["midi_pitch"]},
        "sound": {"features": ["midi_pitch"], "notes": True},
    }

    probe: Annotated[bool, About("Each melody's last note is rated or sung, and ends it.")] = False
    timing: Annotated[bool, About("Use the times of the notes, and predict them.")] = True
    memory: Annotated[
        int, About("How many notes back it looks for repetitions.", 2, 10_000, unit="notes")
    ] = USUAL_MEMORY
    learned: Mapping[str, Any] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.timing and self.weights.rhythm is None:
            raise InputError("this listener learned from melodies without times; use --no-timing")

    @cached_property
    def weights(self) -> Weights:
        """All that the listener has learned."""
        return shipped() if self.learned is None else Weights.from_record(self.learned)

    @classmethod
    def load(cls, path: PathLike, **settings: Any) -> Self:
        """Open a listener that `forehear.learn` or `forehear.save` wrote.

        Parameters
        ----------
        path
            Its JSON file.
        **settings
            Any that should differ from those in the file.

        Returns
        -------
        MelodyListener
            The saved listener.

        Examples
        --------
        >>> import forehear
        >>> forehear.save(MelodyListener(memory=50).listen([60, 62]), "listener.json")
        >>> MelodyListener.load("listener.json", probe=True)
        MelodyListener(probe=True, timing=True, memory=50)
        """
        if (saved := saved_model(path)).get("kind", cls.kind) != cls.kind:
            raise InputError(f"{path} is a listener of the kind {saved['kind']}, not {cls.kind}")
        return cls.from_dict(saved["model"] | settings)

    def hear(self, steps: Steps, **extras: bool) -> Mapping[str, ArrayLike]:
        """Hear every melody among the steps. Call `listen`, which makes a Dataset of this."""
        heard = heard_in(steps, timing=self.timing)
        self._notify_if_trained_on(steps, heard)
        notify_if_inaudible(heard)
        if self.probe and not (self.weights.base or self.weights).networks:
            notify("--probe changes nothing for a listener that learned from nothing")
        return self._outputs(steps, heard, extras)

    def check(self, steps: Steps) -> None:
        """Refuse steps that have anything but one pitch, and perhaps ``ioi_s``."""
        pitch_column(steps)
        if len(steps.features) > 1 and not self.timing:
            raise InputError(f"a listener without timing cannot hear {IOI}")

    def with_derived(self, steps: Steps) -> Steps:
        """Add the feature ``ioi_s`` to timed steps, so that their onsets are predicted too.

        Parameters
        ----------
        steps
            Pitches, with their times.

        Returns
        -------
        Steps
            The same, with the seconds since the onset of the note before. Steps that have no times
            or have that feature already are returned as they are.

        Examples
        --------
        >>> steps = Steps([60, 62, 64], "midi_pitch", time_s=[0, 0.5, 1.5])
        >>> MelodyListener().with_derived(steps).values[:, 1].tolist()
        [nan, 0.5, 1.0]
        """
        self.check(steps)
        if len(steps.features) > 1 or not (self.timing and steps.is_timed):
            return steps
        (rows, position), gaps = note_rows(steps), np.full(len(steps), np.nan)
        gaps[rows] = gaps_s(steps, rows, position).round(12)
        values, features = np.column_stack([steps.values, gaps]), (*steps.features, Feature(IOI))
        return replace(steps, values=values, features=features)

    def exposed_to(self, material: Sequence[Steps]) -> Self:
        """Adapt the shipped listener to other melodies, as `forehear.learn` does by default.

        Parameters
        ----------
        material
            The melodies. Each group of steps is one.

        Returns
        -------
        MelodyListener
            A new listener. If the material has no times, it ignores times too.

        Examples
        --------
        >>> whole_tones = [Steps(np.arange(60, 73, 2) + n) for n in range(12)]
        >>> int(MelodyListener().exposed_to(whole_tones).listen([60, 62, 64, 66]).predicted[3, 0])
        66
        """
        if self.learned:
            raise InputError("this listener has learned a corpus already; give both to learn")
        if not material:
            raise InputError("there are no melodies to learn from")
        notes = joined(heard_in(steps, timing=self.timing).notes for steps in material)
        return replace(self, **settings_for(Corpus(notes, shipped(), generator(0)).learn()))

    def stream(self) -> Stream:
        """Start hearing a melody live, a note at a time.

        Returns
        -------
        Stream
            It gives the same numbers as `listen`, and its memory does not grow. It cannot know
            which note is the last, so mark a probe in `Stream.step`.

        Examples
        --------
        >>> stream = MelodyListener().stream()
        >>> [round(stream.step(pitch).surprisal) for pitch in (67, 65)]
        [4, 4]
        """
        return Stream(self.weights, self.memory, timing=self.timing)

    def sample(
        self,
        n: int,
        path: PathLike | None = None,
        *,
        rng: Seed = None,
        opening: Steps | ArrayLike | None = None,
        beat_s: float = 0.5,
    ) -> Steps:
        """Imagine a melody, by drawing each onset and pitch from its prediction.

        Parameters
        ----------
        n
            How many notes to draw.
        path
            A MIDI file to write. Like `forehear.save`, this replaces whatever file is there.
        rng
            A seed or a NumPy generator.
        opening : Steps or (note,)
            Notes to continue. Without times, they are a beat apart.
        beat_s
            The beat, in seconds. A drawn note lasts from a quarter of a beat to four beats, or one
            beat if the listener has no timing.

        Returns
        -------
        Steps
            The opening and the new notes, with ``midi_pitch``, their times and their durations.

        Examples
        --------
        >>> MelodyListener().sample(20, "tune.mid", rng=1, opening=[60, 64, 67])
        <Steps: 23 of midi_pitch, timed>
        """
        count, beat_s = check_integer("n", n, 1, 100_000), check_number("beat_s", beat_s, 0.02, 10)
        given = None if opening is None else as_steps(opening)
        melody = sampled(self.stream(), count, given, beat_s, generator(rng))
        if path is not None:
            write_midi(melody, path, beat_s=beat_s)
        return melody

    @classmethod
    def remarks(cls, result: xr.Dataset) -> list[str]:
        """Say what the listener has learned from, and which keys it heard."""
        model = settings_of(result)["model"]
        known = "as shipped" if (learned := model.get("learned")) is None else "adapted to a corpus"
        known = "learned from a corpus" if learned and learned["start"] == "nothing" else known
        flags = [", last notes are probes"] * model["probe"] + [", no timing"] * (
            not model["timing"]
        )
        flags += [", with each melody held out"] * ("folds" in settings_of(result))
        keys = result.key.to_series().loc[lambda names: names != ""].value_counts(normalize=True)
        shares = (f"{name} at {share:.0%}" for name, share in keys.head(3).items())
        return [
            f"Listener: melody, {known}{''.join(flags)}",
            f"Likeliest key: {listing(shares)} of the notes",
        ]

    @classmethod
    def recommendation(cls, result: xr.Dataset) -> str | None:
        """Mention this listener where another has heard a melody's pitches."""
        if "midi_pitch" not in result.feature.values.tolist():
            return None
        return "For tonal music, --listener melody knows keys and style, and is closer to people."

    @classmethod
    def panels(cls, result: xr.Dataset, features: Sequence[str]) -> list[Panel]:
        """Offer a piano roll over the predicted distribution, and the likeliest keys."""
        if "folds" in settings_of(result):  # the listeners that heard it were not kept
            return []
        listener, steps = cls.from_dict(settings_of(result)["model"]), steps_in(result)
        heard = heard_in(steps, timing=listener.timing)
        return panels(result, steps, listener._outputs(steps, heard, ["distribution", "keys"]))

    def _outputs(self, steps: Steps, heard: Heard, extras: Collection[str]) -> dict[str, Any]:
        return results.outputs_of(steps, heard, self.weights, self.memory, self.probe, extras)

    def _notify_if_trained_on(self, steps: Steps, heard: Heard) -> None:
        known = np.append(self.weights.openings, (self.weights.base or self.weights).openings)
        notify_if_known(steps, heard, np.isin(openings(heard.notes), known))


def settings_for(weights: Weights) -> dict[str, Any]:
    """Give the settings of a listener that has these learned weights."""
    return {"learned": weights.record(), "timing": weights.rhythm is not None}


def notify_if_known(steps: Steps, heard: Heard, is_known: Flags) -> None:
    """Tell the user which melodies the listener was trained on, if any are marked."""
    if not is_known.any():
        return
    subject = "this melody opens"
    if steps.groups is not None and len(is_known) > 1:
        names = listing(steps.groups[heard.rows[heard.notes.starts[is_known]]], most=3)
        subject = f"{is_known.sum()} of {len(is_known)} melodies ({names}) each open"
    notify(
        f"{subject} like one that the listener was trained on, so the surprisal may be too low; "
        "forehear learn --start nothing --folds 10 scores every melody held out"
    )
