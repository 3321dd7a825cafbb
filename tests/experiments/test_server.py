import json
import re
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import httpx
import pytest
from experiments.participants import Caller, rightly, rows, wrongly

import forehear
from forehear import InputError
from forehear.experiments import limits, store
from forehear.experiments.description import Description

YES = {"chosen": ["yes"], "times_s": [1]}


def test_fifty_at_once_lose_no_acknowledged_trial_when_the_server_is_killed(make, started):
    folder = make("contraction", repeats=8, block_trials=5)
    server, url = started(folder, "--port", 0)
    assert url.startswith("http://127.0.0.1:")
    callers, acknowledged = [], count(1)

    def take_part(n):
        callers.append(caller := Caller(url, folder, f"simulated-{n}"))
        while "ending" not in caller.state:
            caller.answer(wrongly if n % 2 else rightly)
            if next(acknowledged) == 130:
                server.kill()

    with ThreadPoolExecutor(50) as pool:
        taking_part = [pool.submit(take_part, n) for n in range(50)]
        server.wait(timeout=120)
        again, _ = started(folder, "--port", httpx.URL(url).port)
        for each in taking_part:
            each.result()

    trials = forehear.responses(folder).trials
    stored = [list(zip(t.design_trial, t.choice, strict=True)) for _, t in trials.groupby("run")]
    sent = [[(n, answer["chosen"][0]) for n, answer in each.acknowledged] for each in callers]
    assert sorted(stored) == sorted(sent)
    assert len(trials) == 400
    assert len({tuple(n for n, _ in order) for order in stored}) > 45  # each has their own order
    assert any(caller.retries for caller in callers)
    assert rows(folder, "PRAGMA integrity_check") == [("ok",)]

    again.send_signal(signal.SIGINT)
    assert again.communicate() == ("", None)  # so no address is in a log
    assert again.returncode == 0
    assert b"127.0.0.1" not in (folder / "responses.sqlite").read_bytes()


def test_an_answer_is_stored_once_and_only_for_the_trial_that_is_due(make, served):
    folder = make("change")
    client = Caller(served(folder), folder).client
    first = client.put("api/run/trials/0", json=YES)
    assert client.put("api/run/trials/0", json=YES).json() == first.json()
    assert client.put("api/run/trials/0", json=YES | {"chosen": ["no"]}).status_code == 409
    for step in (2, 10**30):
        assert client.put(f"api/run/trials/{step}", json=YES).status_code == 409
    again = {"participant": "other", "edition": "an earlier one"}
    assert client.put("api/run", json=again).json() == first.json()["state"]
    for step in (1, 2, 3):
        client.put(f"api/run/trials/{step}", json=YES)
    assert client.put("api/run/trials/4", json=YES).status_code == 409
    assert rows(folder, "SELECT run, step FROM trials") == [(1, 0), (1, 1), (1, 2), (1, 3)]


def test_knowing_an_id_gives_no_way_into_its_run(make, served, caplog):
    folder = make("change")
    url = served(folder)
    owner = Caller(url, folder, "P1")
    owner.answer()
    other = Caller(url, folder, "P1")
    assert other.state["step"] == 0
    other.answer(wrongly)
    unknown = {"authorization": f"Bearer {'0' * 32}"}
    assert owner.client.get("api/run", headers=unknown).json() is None
    assert owner.client.put("api/run/trials/1", json=YES, headers=unknown).status_code == 403
    assert httpx.put(f"{url}api/run/trials/1", json=YES, trust_env=False).status_code == 401
    owner.finish()

    assert owner.key.encode() not in (folder / "responses.sqlite").read_bytes()
    assert forehear.responses(folder).trials.correct.tolist() == [1, 1, 1, 1]
    assert "started more than once, so perhaps practised: P1" in caplog.text


def test_only_the_public_folder_is_served(make, served):
    folder = make("change")
    (folder / "public" / "link").symlink_to(folder / "design.csv")
    client = Caller(served(folder), folder).client
    assert client.get("").text.startswith("<!doctype html>")
    for name in ("responses.sqlite", "experiment.json", "design.csv", "texts.toml"):
        for path in (name, f"%2e%2e/{name}", f"sounds/..%2f..%2f{name}"):
            assert client.get(path).status_code == 404
    for path in ("sounds/", "link", "api/run/trials/0", "api/runs", "%00"):
        assert client.get(path).status_code == 404


def test_the_page_learns_nothing_of_a_trial_or_the_ending_beforehand(make, served):
    folder = make("change", feedback=False, block_trials=2)
    with (folder / "texts.toml").open("r+") as file:
        text = file.read().replace('completion_url = ""', 'completion_url = "https://a.test/C0DE"')
        file.seek(0)
        file.write(text.replace("You have finished, and", "Your code is C0DE, and"))
    caller = Caller(served(folder), folder)
    told = [caller.client.get("api/experiment").text]
    while "ending" not in caller.state:
        told.append(json.dumps(caller.state))
        assert caller.state["accuracy"] is None
        assert caller.answer() is None
    for secret in ("C0DE", "incr", "control", "right_choice", "change_s", "pitch_st", "seed"):
        assert secret not in "".join(told)
    assert "C0DE" in caller.state["ending"]
    assert caller.state["link"] == "https://a.test/C0DE"


def test_answers_that_the_question_does_not_allow_are_refused(make, served):
    folder = make("change")
    client = Caller(served(folder), folder).client
    for body in (
        '{"chosen": ["=cmd"], "times_s": [1]}',
        '{"chosen": ["yes", "no"], "times_s": [1, 1]}',
        '{"chosen": ["yes"], "times_s": []}',
        '{"chosen": ["yes"], "times_s": [NaN]}',
        '{"chosen": ["yes"], "times_s": [-1]}',
        '{"chosen": ["yes"], "times_s": [1], "correct": true}',
        "[" * 5000,
        "",
    ):
        assert client.put("api/run/trials/0", content=body).status_code == 422
    for long in ({"participant": "x" * 201}, {"query": "x" * 4001}):
        assert client.put("api/run", json={"edition": ""} | long).status_code == 422
    assert rows(folder, "SELECT * FROM trials") == []


def test_size_and_rate_are_limited(make, served, monkeypatch):
    monkeypatch.setattr(limits, "REQUESTS", "7 per hour")
    monkeypatch.setattr(limits, "RUNS", "1 per hour")
    folder = make("change")
    client = Caller(served(folder), folder).client
    large = b" " * (limits.MOST_BODY_BYTES + 1)
    assert client.put("api/run/trials/0", content=large).status_code == 413
    assert client.put("api/run/trials/0", content=iter([large])).status_code == 413
    assert client.put("api/run", json={"edition": ""}).status_code == 429
    assert [client.get("").status_code for _ in range(3)] == [200, 200, 429]
    assert 0 < int(client.get("api/run").headers["retry-after"]) <= 3600
    behind_a_proxy = {"x-forwarded-for": "192.0.2.1"}
    assert client.get("", headers=behind_a_proxy).status_code == 200


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a second loopback address")
@pytest.mark.parametrize(("is_named", "status"), [(False, 429), (True, 200)])
def test_people_behind_a_proxy_have_their_own_limits_once_it_is_named_as_the_docs_say(
    make, started, monkeypatch, is_named, status
):
    docs = (Path(__file__).parents[2] / "docs/tutorials/experiments.md").read_text("utf-8")
    if is_named:
        monkeypatch.setenv(re.search(r"(\w+)=\S+ forehear serve", docs)[1], "127.0.0.2")
    folder = make("change")
    caller = Caller(started(folder, "--port", 0)[1], folder)
    address = httpx.HTTPTransport(local_address="127.0.0.2")
    with httpx.Client(transport=address, headers=caller.client.headers) as proxy:

        def join(person):
            url, headers = caller.client.base_url.join("api/run"), {"x-forwarded-for": person}
            return proxy.put(url, json=caller.joining, headers=headers).status_code

        assert [join("192.0.2.1") for _ in range(301)] == [200] * 300 + [429]
        assert join("192.0.2.2") == status


def test_every_write_asks_for_a_full_sync(make, served):
    served(folder := make("change"))
    with store._transaction(folder / "responses.sqlite") as database:
        asked = [
            database.execute(f"PRAGMA {n}").fetchone()[0] for n in ("synchronous", "fullfsync")
        ]
    assert asked == [3, 1]


def test_no_one_inherits_the_trials_of_a_deleted_run(make, served):
    folder = make("change")
    Caller(url := served(folder), folder).finish()
    rows(folder, "DELETE FROM runs")
    assert Caller(url, folder).state["step"] == 0


@pytest.mark.parametrize(
    ("marks", "settings", "outcome"),
    [
        ("1111", {}, "test"),
        ("110111", {}, "test"),
        ("11011011", {}, "screened out"),
        ("11011011", {"screening": False}, "test"),
    ],
)
def test_training_ends_by_the_pass_rule(make, served, marks, settings, outcome):
    folder = make("contraction", training_trials=4, pass_streak=3, most_training=8, **settings)
    caller = Caller(served(folder), folder)
    for mark in marks:
        assert caller.state["phase"] == "training"
        assert caller.answer(rightly if mark == "1" else wrongly)["right"] == (mark == "1")
    (run,) = forehear.responses(folder).runs.itertuples()
    assert caller.state.get("phase", run.status) == outcome
    assert run.training_passed == marks.endswith("111")


def test_failing_the_headphone_check_ends_the_run_without_feedback(make, served):
    folder = make("contraction", headphone_trials=2, rate_hz=8000)
    caller = Caller(served(folder), folder)
    assert [caller.answer(how) for how in (rightly, wrongly, wrongly, rightly)] == [None] * 4
    assert "Thank you for trying" in caller.state["ending"]


def test_nothing_is_acknowledged_that_cannot_be_stored(make, served, caplog):
    folder = make("change")
    client = Caller(served(folder), folder).client
    (folder / "responses.sqlite").rename(folder / "moved")
    assert client.put("api/run/trials/0", json=YES).status_code == 503
    assert "cannot be used as a database of responses" in caplog.text
    (folder / "moved").rename(folder / "responses.sqlite")
    assert client.put("api/run/trials/0", json=YES).status_code == 200


def test_a_server_of_an_experiment_that_was_made_again_starts_no_run(make, served, caplog):
    url = served(make("change"))
    folder = make("change", seed=2, force=True)
    with pytest.raises(httpx.HTTPStatusError, match="503"):
        Caller(url, folder)
    assert "restart the server" in caplog.text


def test_what_stops_it_from_starting_is_explained(make, run):
    folder = make("change")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = run(f"serve study --port {taken.getsockname()[1]}")
    assert status == 1
    assert "still has gaps to fill in" in err
    assert "choose another --port" in err
    assert "has no experiment.json; make one" in run("serve elsewhere")[2]
    (folder / "public" / Description.read(folder).volume).unlink()
    with pytest.raises(InputError, match=r"\.flac is missing; run the same"):
        forehear.serve(folder)
