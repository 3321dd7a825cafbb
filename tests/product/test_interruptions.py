"""After Ctrl-C or kill -9, the same command finishes the job, and nothing is left behind."""

import errno
import gc
import itertools
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from product.verbs import COMMANDS, files_in

import forehear
from forehear.workflows.folder import Folder, Inputs

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs POSIX signals"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]
OLD = {"a.csv": "old", "gone.csv": "old", "same.csv": "same"}
NEW = {"a.csv": "new", "in/b.csv": "new", "same.csv": "same"}
PATIENCE_S = 120


def stop_at_rename(patch, number, stop):
    replace, count = os.replace, itertools.count()

    def counted(*paths):
        replace(*paths)
        if next(count) == number:
            stop()

    patch(os, "replace", counted)


def is_killed(work, number):
    """Do the work in a child, which kills itself after that rename, if there are so many."""
    gc.freeze()  # a decoder that the child collected would wait for the parent's threads
    if not (child := os.fork()):
        try:
            signal.alarm(PATIENCE_S)
            stop_at_rename(setattr, number, lambda: signal.raise_signal(signal.SIGKILL))
            work()
        finally:
            os._exit(0)
    gc.unfreeze()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return bool(status)


def leftovers():
    return [*Path("out").rglob("*partial*")]


def folder():
    return Folder("out", ["*.csv", "in/*.csv"], Inputs([], [], ["data"]), False, verb="fit")


def visible():
    return {name: data.decode() for name, data in files_in().items() if name[0] != "."}


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "recover"])
def test_a_verb_that_is_killed_while_writing_is_resumed(run, inputs, name):
    command = COMMANDS[name][0].replace("--seed 1", "")  # so that a rerun's bytes may differ
    assert run(command)[0] == 0
    whole = len(files_in())
    for number in (0, 2):
        shutil.rmtree("out")
        assert is_killed(lambda: run(command), number)
        status, _, error = run(command)
        assert (status, leftovers(), len(files_in())) == (0, [], whole), error


def test_old_and_new_files_are_never_mixed_and_the_next_run_restores_the_old(run):
    folder().write(OLD)
    before = files_in()
    for number in itertools.count():
        if not is_killed(lambda: folder().write(NEW), number):
            break
        assert visible().items() <= OLD.items() or visible().items() <= NEW.items()
        is_killed(folder, number % 3)  # as it restores them
        folder()
        assert (files_in(), leftovers()) == (before, [])
    assert (visible(), number > 10) == (NEW, True)


def test_a_file_that_was_edited_after_the_kill_is_kept(run):
    folder().write(OLD)
    for number in itertools.count():
        assert is_killed(lambda: folder().write(NEW), number)
        if visible().get("a.csv") == "new":
            break
    Path("out/a.csv").write_text("mine")
    with pytest.raises(forehear.InputError, match=r"a\.csv was edited"):
        folder()
    assert visible() == OLD | {"a.csv": "mine"}


@pytest.mark.parametrize("mishap", [KeyboardInterrupt(), OSError(errno.EACCES, "In use")])
def test_ctrl_c_or_an_error_between_two_files_changes_nothing(run, monkeypatch, mishap):
    def stop():
        raise mishap

    folder().write(OLD)
    before = files_in()
    for number in range(11):
        with monkeypatch.context() as patch:
            stop_at_rename(patch.setattr, number, stop)
            with pytest.raises((KeyboardInterrupt, forehear.InputError), match=r"^$|In use"):
                folder().write(NEW)
        assert (files_in(), leftovers()) == (before, [])


def test_a_scratch_folder_is_cleared_after_a_kill_but_not_while_it_is_in_use(run):
    def fill():
        with folder().scratch() as scratch:
            (scratch / "a").touch()
            (scratch / "a").replace(scratch / "b")

    assert is_killed(fill, 0)
    assert leftovers()
    with folder().scratch() as scratch:
        folder()
        assert [path for path in leftovers() if path.is_dir()] == [scratch]
    assert not leftovers()


def test_replicate_goes_on_from_the_last_finished_study(run, monkeypatch):
    def interrupt(rng):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("forehear.studies.pattern.run", interrupt)
        assert run("replicate oddball pattern -o out")[0] != 0
    monkeypatch.setattr("forehear.studies.oddball.run", interrupt)
    status, out, _ = run("replicate oddball pattern -o out")
    assert (status, "oddball" in out, "pattern" in out) == (0, True, True)
    for option in ("--force", "--seed 1"):
        assert run(f"replicate oddball -o out {option}")[0] != 0


@pytest.mark.parametrize(
    ("send", "sent"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)], ids=["^C", "kill"]
)
def test_no_worker_outlives_a_batch_and_a_rerun_does_the_rest(run, send, sent):
    Path("in").mkdir()
    for n in range(200):
        np.savetxt(f"in/{n}.txt", np.random.default_rng(n).normal(size=9))
    command = [sys.executable, "-m", "forehear", "expect", "in", "-o", "out/", "--jobs", "2"]
    batch = subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        while len([*Path("out").glob("*.csv")]) < 10:
            assert batch.poll() is None
            time.sleep(0.01)
        send(batch.pid, sent)
        # The pipe stays open for as long as any worker lives, and an idle one waits 300 s.
        said = batch.communicate(timeout=PATIENCE_S)[1]
    except BaseException:
        with suppress(ProcessLookupError):
            os.killpg(batch.pid, signal.SIGKILL)
        raise
    if sent == signal.SIGINT:
        assert (leftovers(), b"Traceback" in said) == ([], False)
    outcomes = forehear.expect_all("in", "out", jobs=1)
    assert [outcome.error for outcome in outcomes if outcome.error] == []
    assert 8 <= sum(outcome.skipped for outcome in outcomes) < 200
    assert (leftovers(), len(visible())) == ([], 200)
