"""The options of `regress_eeg` and `fit_gpfa`. They import nothing numerical, so help is quick."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Annotated, Any

from forehear.core.settings import About, Settings
from forehear.io.options import ReadOptions

File = str | PathLike[str] | None
Pair = tuple[float, float] | None
Names = Sequence[str]


@dataclass(frozen=True, kw_only=True)
class GpfaOptions(ReadOptions):
    """How spike trains are read and fitted. `forehear.fit_gpfa` describes each option."""

    latents: Annotated[
        Sequence[int], About("How many; of several, the best is used.", unit="K")
    ] = ()
    model: Annotated[File, About("Apply this saved model.")] = None
    duration_s: Annotated[
        float | None, About("Of a trial, if there is no duration_s.", unit="s", flag="duration")
    ] = None
    start_s: Annotated[float, About("When each trial begins.", unit="s", flag="start")] = 0
    step_s: Annotated[float | None, About("Between the results' rows.", unit="s", flag="step")] = (
        None
    )


@dataclass(frozen=True, kw_only=True)
class StudyOptions(Settings):
    """Which recordings are analysed, and whose they are."""

    task: Annotated[str | None, About("Which task of a BIDS folder.")] = None
    subjects: Annotated[Names, About("Only these people.", unit="label", flag="subject")] = ()
    sessions: Annotated[Names, About("Only these sessions.", unit="label", flag="session")] = ()
    processing: Annotated[str | None, About("Use the copies named proc-LABEL.", unit="label")] = (
        None
    )
    group: Annotated[bool, About("Each file is another person.")] = False


@dataclass(frozen=True, kw_only=True)
class EventOptions(Settings):
    """What the events are, and when they happened."""

    results: Annotated[
        File, About("A folder from expect. Events say when each sound began.", unit="dir")
    ] = None
    features: Annotated[
        Names, About("Columns for a listener to hear in each run.", unit="column", flag="feature")
    ] = ()
    triggers: Annotated[
        Sequence[int | str] | None, About("Place the events at these, or at all.", unit="code")
    ] = None
    time_zero: Annotated[
        str | None, About("Where times start, if in doubt.", choices=("acquisition", "file"))
    ] = None
    delay_s: Annotated[
        float, About("Add this to their times.", -1e6, 1e6, unit="s", flag="delay")
    ] = 0
    maps: Any = None
    listener: Any = None
    model: Any = None


@dataclass(frozen=True, kw_only=True)
class CleaningOptions(Settings):
    """Which channels are used, and how they are filtered and screened."""

    channel_type: Annotated[
        str | None, About("eeg, mag, grad or meg (the first that there is).", unit="type")
    ] = None
    bads: Annotated[Sequence[str], About("Channels to leave out.", flag="bad")] = ()
    band_hz: Annotated[Pair, About("The filter, in Hz.", unit="low high", flag="band")] = (0.1, 30)
    reject: Any = True


@dataclass(frozen=True, kw_only=True)
class RegressionOptions(Settings):
    """What is fitted, and what is written besides the findings."""

    method: Annotated[
        str | None, About("By default trf for frames of sound, else erp.", choices=("trf", "erp"))
    ] = None
    span_s: Annotated[
        Pair, About("Lags in s (-0.1 0.4 for trf, -0.1 0.8 for erp).", unit="from to", flag="span")
    ] = None
    overlap: Annotated[bool, About("Correct for overlap, or fit each epoch alone.")] = True
    seed: Annotated[int, About("For the permutations.", 0)] = 0
    regressors: Annotated[
        str | None, About("Also write each recording's signals.", choices=("impulse", "step"))
    ] = None
    controls: Any = ()


@dataclass(frozen=True, kw_only=True)
class EegOptions(StudyOptions, EventOptions, CleaningOptions, RegressionOptions, ReadOptions):
    """All the options of `forehear.regress_eeg`, which describes each.

    A field of the type Any takes objects or False in Python, so the command spells it differently.
    """
