"""``forehear expect``. Its options are made from the settings of reading and of the listener."""

from pathlib import Path
from typing import Annotated, Any

import typer

from forehear.core.kinds import LISTENERS, is_listener_file
from forehear.drex.settings import DrexSettings
from forehear.features.reading import Reading
from forehear.io.options import ReadOptions

from .batches import is_single, report
from .commands import parameters_in, run
from .console import print_table, printable, progress_bar, say
from .options import Force, Jobs, Scheduler, Text, Texts, given, option
from .settings import Options, kind_saved_in, listeners_named_in

_USES = (
    "expect trumpet.ogg -o trumpet.csv -o trumpet.png",
    "expect fugue.mid --feature midi_pitch ioi_s --memory 50",
    "expect song.mid --listener melody -o song.csv -o song.png",
    "expect song.wav --listener drex melody -o song.html",
    "expect events.csv --feature frequency_hz --by run -o events_out.tsv",
    "expect recordings/ -o results/ --prior-from exposure/*.wav",
)
_IN_PYTHON = {"extra": "extras"}
_LISTENER, _OUT = "The listener", "Output"
_OUTPUTS = (
    "Repeat for several: .csv, .tsv (BIDS events), .nc (complete), .mat, .json (the listener), "
    ".png, .pdf, .svg, .html (a page that plays), or - for CSV on stdout. For many inputs, a "
    "folder. Default: a summary."
)


def expect(context: typer.Context) -> None:
    """Say how surprising each moment of a sound, a score or a table is to a listener."""
    kinds = [*dict.fromkeys(map(_kind, listeners_named_in(context.args) or ["drex"]))]
    left_out = {*ReadOptions.declared(), *set.intersection(*map(_refused_by, kinds))}
    heard = [s for n, s in Reading.declared().items() if n not in left_out]
    groups = (
        Options(heard, "What is heard", paired=False),
        Options(ReadOptions.declared().values(), "Reading tables"),
        Options(
            {n: s for kind in kinds for n, s in kind.declared().items()}.values(),
            _LISTENER,
            "expect",
        ),
    )
    names = [getattr(kind, "kind", "drex") for kind in kinds]
    choices = (
        f"One or more of: {', '.join(LISTENERS.ours)}, or any installed. "
        f"These options are for {' and '.join(names)}."
    )
    extras = f"Also compute these: {', '.join(name for kind in kinds for name in kind.extras)}."

    def command(
        inputs: Annotated[
            list[Path], typer.Argument(help="Sounds, scores, tables or folders.", metavar="INPUT")
        ],
        listener: Annotated[Texts, option(_LISTENER, choices, metavar="NAME...")] = None,
        model: Annotated[
            Path | None,
            option(_LISTENER, "A saved listener, which options override.", metavar="FILE.json"),
        ] = None,
        prior_from: Annotated[
            list[Path] | None,
            option(_LISTENER, "Learn first from these files or folders.", metavar="FILE..."),
        ] = None,
        output: Annotated[Texts, option(_OUT, _OUTPUTS, "--output", "-o", metavar="OUT")] = None,
        formats: Annotated[
            Texts, option(_OUT, "What to write in a folder (csv).", "--format", metavar="EXT...")
        ] = None,
        extra: Annotated[Texts, option(_OUT, extras, metavar="NAME...")] = None,
        threshold: Annotated[
            float | None, option(_OUT, "Decide on a change at this probability.", metavar="P")
        ] = None,
        changepoint_rule: Annotated[
            Text, option(_OUT, "The lasting crossing (the default) or the first.", metavar="RULE")
        ] = None,
        force: Force = False,
        jobs: Jobs = None,
        scheduler: Scheduler = None,
        **values: Any,
    ) -> None:
        import forehear

        options = {k: v for group in groups for k, v in group.taken_from(values).items()}
        options |= given(listener=listener[0] if listener and len(listener) == 1 else listener)
        options |= given(model=model, prior_from=prior_from, extras=extra)
        options |= given(threshold=threshold, changepoint_rule=changepoint_rule, force=force)
        outputs = output or []
        suffixes = {Path(f"x.{name}").suffix.lower() for name in [*outputs, *(formats or [])]}
        if (arrays := _arrays(names, extra)) and not suffixes & {".nc", ".mat"}:
            say(f"note: only .nc and .mat hold {' and '.join(arrays)}")
        if not is_single(inputs, outputs, formats):
            options |= given(formats=formats, jobs=jobs, scheduler=scheduler, progress=progress_bar)
            report(forehear.expect_all(inputs, outputs[0] if outputs else None, **options))
            return
        result = forehear.expect(inputs[0], *(path for path in outputs if path != "-"), **options)
        if "-" in outputs:
            print_table(forehear.to_frame(result))
        elif not outputs:
            print(printable(forehear.summary(result)))

    inputs, *usual = (
        p for p in parameters_in(command) if _IN_PYTHON.get(p.name, p.name) not in left_out
    )
    first, reading, settings = (group.parameters for group in groups)
    parameters = [inputs, *first, *reading, *usual[:2], *settings, *usual[2:]]
    run(command, parameters, context.args, name="expect", about=expect.__doc__, uses=_USES)


def _kind(word: str) -> Any:
    """Find the kind of listener from its name, with any settings after it, or from its file."""
    if is_listener_file(word):
        word = kind_saved_in(word) or "drex"
    name = word.partition(":")[0]
    return DrexSettings if name == "drex" else LISTENERS[name]  # which keeps the usual help quick


def _refused_by(kind: Any) -> set[str]:
    if kind is DrexSettings:
        return set()
    from forehear.core.listener import refused_by

    return refused_by(kind)


def _arrays(listeners: list[str], extras: Texts) -> list[str]:
    """Name the extras that have too many dimensions for a table."""
    outputs = {k: v for n in listeners for k, v in LISTENERS[n].outputs.items()} if extras else {}
    dims = {name: outputs[name].dims for name in extras or () if name in outputs}
    return sorted(name for name in dims if not {*dims[name]} <= {"time", "feature"})
