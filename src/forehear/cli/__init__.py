"""The command line: a file per verb, which parses, calls and prints.

A verb imports what it needs only when it runs, so that ``--help`` is instant.
"""

import atexit
import gc
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from forehear.core.errors import InputError
from forehear.core.results import product_version

from . import eeg, expect, experiment, gpfa, pitch, replicate, responses, serve, stimuli, trials
from .console import notices_printed, say
from .options import SeveralValues, examples

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    epilog=examples("expect melody.wav -o melody.png", "expect --help"),
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("expect", cls=SeveralValues, no_args_is_help=True, epilog=expect.EXAMPLES)(
    expect.expect
)
app.command(no_args_is_help=True, epilog=pitch.EXAMPLES)(pitch.pitch)
app.command(context_settings=stimuli.CONTEXT)(stimuli.stimuli)
app.command(context_settings=stimuli.CONTEXT)(experiment.experiment)
app.command(no_args_is_help=True, epilog=serve.EXAMPLES)(serve.serve)
app.command(no_args_is_help=True, epilog=responses.EXAMPLES)(responses.responses)
for name, verb in trials.VERBS.items():
    app.add_typer(verb, name=name)
app.command(cls=eeg.Command, no_args_is_help=True, epilog=eeg.EXAMPLES)(eeg.eeg)
app.command(cls=eeg.Command, no_args_is_help=True, epilog=eeg.REGRESSORS_EXAMPLES)(eeg.regressors)
trials.VERBS["simulate"].command("eeg", no_args_is_help=True, epilog=eeg.SIMULATE_EXAMPLES)(
    eeg.simulate
)
app.command(cls=gpfa.Command, no_args_is_help=True, epilog=gpfa.EXAMPLES)(gpfa.gpfa)
app.command(epilog=replicate.EXAMPLES)(replicate.replicate)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"forehear {product_version()}")
        raise typer.Exit


@app.callback()
def _forehear(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Bayesian models of hearing: what a listener expects and perceives."""


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        with notices_printed():
            app(arguments, prog_name="forehear")
    except (InputError, OSError, MemoryError) as error:  # the last two are the machine's limits
        say(f"error: {str(error) or 'there is not enough memory'}")
        sys.exit(1)


def program() -> None:
    """`main` in a process of its own, where collecting garbage would mostly scan the imports."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    main()
