"""The command line: a file per verb, which parses, calls and prints.

A verb imports what it needs only when it runs, so that ``--help`` is instant.
"""

import atexit
import gc
import sys
from collections.abc import Sequence
from functools import partial
from typing import Annotated

import typer

from forehear.core.errors import InputError
from forehear.core.results import product_version

from . import (
    eeg,
    expect,
    experiment,
    gpfa,
    learn,
    pitch,
    replicate,
    responses,
    serve,
    stimuli,
    trials,
)
from .commands import CONTEXT, Command, Deferred, Group
from .console import notices_printed, say
from .options import examples

app = typer.Typer(
    cls=Group,
    add_completion=False,
    no_args_is_help=True,
    epilog=examples("expect melody.wav -o melody.png", "expect --help"),
    pretty_exceptions_enable=False,
    context_settings=CONTEXT,
)
_verb = partial(app.command, cls=Command, no_args_is_help=True)
app.command(cls=Deferred)(expect.expect)
app.command(cls=Deferred)(learn.learn)
_verb(epilog=pitch.EXAMPLES)(pitch.pitch)
app.command(cls=Deferred)(stimuli.stimuli)
app.command(cls=Deferred)(experiment.experiment)
_verb(epilog=serve.EXAMPLES)(serve.serve)
_verb(epilog=responses.EXAMPLES)(responses.responses)
for name, verb in trials.VERBS.items():
    app.add_typer(verb, name=name)
trials.VERBS["simulate"].command(
    "eeg", cls=Command, no_args_is_help=True, epilog=eeg.SIMULATE_EXAMPLES
)(eeg.simulate)
_verb(epilog=eeg.EXAMPLES)(eeg.eeg)
_verb(epilog=eeg.REGRESSORS_EXAMPLES)(eeg.regressors)
_verb(epilog=gpfa.EXAMPLES)(gpfa.gpfa)
_verb(epilog=replicate.EXAMPLES, no_args_is_help=False)(replicate.replicate)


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
    """Run `main` as the whole process, where collecting garbage would mostly scan the imports."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    main()
