"""``forehear serve``."""

from pathlib import Path
from typing import Annotated

import typer

from .console import say
from .options import examples

EXAMPLES = examples("serve study/", "serve study/ --port 8001")


def serve(
    folder: Annotated[Path, typer.Argument(help="What `experiment` wrote.", metavar="DIR")],
    host: Annotated[
        str, typer.Option(help="0.0.0.0 lets other computers in.", metavar="ADDRESS")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 takes any that is free.", metavar="N")] = 8000,
) -> None:
    """Run an experiment, and store each trial as it ends."""
    from forehear.experiments.server import serve

    serve(folder, host=host, port=port, ready=lambda url: say(f"serving {url} (Ctrl+C stops it)"))
