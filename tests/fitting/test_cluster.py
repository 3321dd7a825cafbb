"""A real Dask scheduler and two workers, on loopback."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import forehear
from forehear import stimuli


@pytest.fixture
def cluster(tmp_path_factory):
    """The scheduler's address, and the workers, which run in a folder of their own."""
    elsewhere = tmp_path_factory.mktemp("workers")
    with LocalCluster(
        n_workers=0, host="127.0.0.1", protocol="tcp", dashboard_address="127.0.0.1:0"
    ) as local:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        command += ["--no-nanny", "--no-dashboard", "--nthreads", "1", "--host", "127.0.0.1"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        workers = [
            subprocess.Popen(command, cwd=elsewhere, stderr=subprocess.DEVNULL) for _ in range(2)
        ]
        try:
            with Client(local, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
            yield local.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def killing(worker, *, during):
    """A progress report that kills the worker once the first result is in."""

    def progress(results, total, stage):
        for result in results:
            if stage == during:
                worker.kill()
            yield result

    return progress


def test_a_fit_survives_the_loss_of_a_worker(cluster):
    address, workers = cluster
    melodies = (stimuli.Fractal(repeats=6).design(rng=n).assign(listener=n) for n in range(16))
    trials = forehear.simulate(
        "change", pd.concat(melodies), features="pitch_st", memory=30, seed=0
    )
    here = forehear.fit("change", trials, features="pitch_st")
    progress = killing(workers[0], during="Fitting")
    there = forehear.fit(
        "change", trials, features="pitch_st", scheduler=address, progress=progress
    )
    assert [worker.poll() is None for worker in workers] == [False, True]
    pd.testing.assert_frame_equal(there.listeners, here.listeners)


def test_a_batch_survives_it_too(cluster, run, tmp_path):
    address, workers = cluster
    (tmp_path / "in").mkdir()
    for n in range(12):
        np.savetxt(f"in/{n}.txt", np.random.default_rng(n).normal(size=3000))
    run("expect in -o here")
    forehear.expect_all(
        "in", "there", scheduler=address, progress=killing(workers[0], during="Listening")
    )
    assert run(f"expect in -o again --scheduler {address}")[0] == 0
    for n in range(12):
        assert (
            len({(tmp_path / f"{out}/{n}.csv").read_bytes() for out in ("here", "there", "again")})
            == 1
        )


def test_a_groups_people_are_shared_among_the_workers(cluster, run):
    events = pd.DataFrame({"time_s": 2 + np.arange(80) / 2, "x": np.sin(np.arange(80) ** 2)})
    events.to_csv("events.csv", index=False)
    for n in range(3):
        raw = forehear.eeg.simulate(events, {"x": (0.1, 9)}, rng=n).pick(["Cz", "Oz"])
        raw.save(f"{n}_raw.fif", verbose="error")
    command = "eeg 0_raw.fif 1_raw.fif 2_raw.fif --group --events events.csv --predictor x"
    assert run(f"{command} -o here")[1] == run(f"{command} -o there --scheduler {cluster[0]}")[1]
    pd.testing.assert_frame_equal(pd.read_csv("here/rerp.csv"), pd.read_csv("there/rerp.csv"))
