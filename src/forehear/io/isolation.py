"""Running a reader in another process, for formats whose libraries trust what they read.

One wrong byte can crash SciPy's reader of MATLAB files, or send HDF5 round a loop for ever, and
neither can be caught. The process is kept for the next file, and ends when this one does. It is a
plain subprocess, because `multiprocessing` may not be used in a cluster's workers.
"""

import atexit
import faulthandler
import os
import pickle
import signal
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import TypeVar, cast

from forehear.core.errors import InputError

T = TypeVar("T")

_PATIENCE_S, _PATIENCE_S_PER_MB = 30.0, 2.0
_idle: dict[int, list[Popen[bytes]]] = defaultdict(list)  # by parent, so that a fork shares none


def read_isolated(read: Callable[[Path], T], path: Path, *, kind: str) -> T:
    """Call ``read(path)``.

    If it fails, crashes or hangs, refuse the file as not of that ``kind``.
    """
    with path.open("rb") as file:  # so that a missing file is not called damaged
        patience_s = _PATIENCE_S + _PATIENCE_S_PER_MB * os.fstat(file.fileno()).st_size / 1e6
    worker = _worker()
    assert worker.stdin
    assert worker.stdout
    try:
        pickle.dump((read, path.absolute(), patience_s), worker.stdin)
        worker.stdin.flush()
        if isinstance(answer := pickle.load(worker.stdout), Exception):
            raise answer
    except BaseException as error:
        _stop(worker)  # its memory may be corrupt
        if isinstance(error, EOFError | pickle.UnpicklingError):
            raise InputError(f"this is not a {kind} that can be read, or it is damaged") from None
        raise
    _idle[os.getpid()].append(worker)
    return cast(T, answer)


def _worker() -> Popen[bytes]:
    with suppress(IndexError):
        if (worker := _idle[os.getpid()].pop()).poll() is None:
            return worker
        _stop(worker)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    command = [sys.executable, "-P", "-m", __name__]
    return Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment)


def _stop(worker: Popen[bytes]) -> None:
    with suppress(OSError), worker:
        worker.kill()


@atexit.register
def _stop_idle() -> None:
    for worker in _idle.pop(os.getpid(), []):
        _stop(worker)


def _serve() -> None:
    """Answer requests until the pipe closes. Any unforeseen error ends the process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing that a library prints is taken for an answer
    while True:
        try:
            read, path, patience_s = pickle.load(sys.stdin.buffer)
            faulthandler.dump_traceback_later(patience_s, exit=True)  # needs no interpreter lock
            answer = read(path)
        except (InputError, ImportError) as error:
            answer = error
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
        del answer


if __name__ == "__main__":
    _serve()
