"""``forehear expect``. Its options are made from the settings of reading and of the listener."""

from pathlib import Path
from typing import Annotated, Any

import typer

from forehear.core.kinds import LISTENERS
from forehear.drex.settings import DrexSettings
from forehear.features.reading import Reading
from forehear.io.options import ReadOptions

from .batches import is_single, report
from .commands import parameters_in, run
from .console import print_table, printable, progress_bar, say
from .options import Force, Jobs, Scheduler, Text, Texts, given, option
from .settings import Options, listener_named_in

_USES = (
    "expect trumpet.ogg -o trumpet.csv -o trumpet.png",
    "expect fugue.mid --feature midi_pitch ioi_s --memory 50",
    "expect song.mid --listener melody -o song.csv -o song.png",
    "expect events.csv --feature frequency_hz --by run -o events_out.tsv",
    "expect recordings/ -o results/ --prior-from exposure/*.wav",
)
_LISTENER, _OUT = "The listener", "Output"
_OUTPUTS = (
    "Repeat for several: .csv, .tsv (BIDS events), .nc (complete), .mat, .json (the listener), "
    ".png, .pdf, .svg, or - for CSV on stdout. For many inputs, a folder. Default: a summary."
)


def expect(context: typer.Context) -> None:
    """Say how surprising each moment of a sound, a score or a table is to a listener."""
    name = listener_named_in(context.args) or "drex"
    kind = DrexSettings if name == "drex" else LISTENERS[name]  # which keeps the usual help quick
    left_out = [*ReadOptions.declared(), *getattr(kind, "unused_options", ())]
    heard = [s for n, s in Reading.declared().items() if n not in left_out]
    groups = (
        Options(heard, "What is heard", paired=False),
        Options(ReadOptions.declared().values(), "Reading tables"),
        Options(kind.declared().values(), _LISTENER, "expect"),
    )
    kinds = f"Of: {', '.join(LISTENERS.ours)}, or one installed. These options are for {name}."
    extras = f"Also compute these: {', '.join(kind.extras)}."

    def command(
        inputs: Annotated[
            list[Path], typer.Argument(help="Sounds, scores, tables or folders.", metavar="INPUT")
        ],
        listener: Annotated[Text, option(_LISTENER, kinds, metavar="NAME")] = None,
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
        options |= given(listener=listener, model=model, prior_from=prior_from, extras=extra)
        options |= given(threshold=threshold, changepoint_rule=changepoint_rule, force=force)
        outputs = output or []
        suffixes = {Path(f"x.{name}").suffix.lower() for name in [*outputs, *(formats or [])]}
        if (arrays := _arrays(listener or name, extra)) and not suffixes & {".nc", ".mat"}:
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

    inputs, *usual = (p for p in parameters_in(command) if p.name not in _unused_by(kind))
    first, reading, settings = (group.parameters for group in groups)
    parameters = [inputs, *first, *reading, *usual[:2], *settings, *usual[2:]]
    run(command, parameters, context.args, name="expect", about=expect.__doc__, uses=_USES)


def _unused_by(kind: Any) -> list[str]:
    """Name the options that a kind of listener would refuse."""
    if kind is DrexSettings:
        return []
    from forehear.core.listener import Listener

    unused = ["extra"] * (not kind.extras) + ["prior_from"] * (
        kind.exposed_to is Listener.exposed_to
    )
    return unused + ["threshold", "changepoint_rule"] * ("change_probability" not in kind.outputs)


def _arrays(listener: str, extras: Texts) -> list[str]:
    """Name the extras that have too many dimensions for a table."""
    outputs = LISTENERS[listener].outputs if extras else {}
    dims = {name: outputs[name].dims for name in extras or () if name in outputs}
    return sorted(name for name in dims if not {*dims[name]} <= {"time", "feature"})
