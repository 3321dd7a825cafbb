"""Firefox and WebKit, each driven through the protocol that Debian's package speaks.

Both give `go(url)`, `evaluate(script)` and `act(actions)`, whose arguments are WebDriver's.
"""

import json
import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import httpx

_FIREFOX_PREFERENCES = {
    "marionette.port": 0,  # any that is free
    "network.dns.disabled": True,  # so that it reaches nothing but an address that it is given
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "app.normandy.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
}


def eventually(attempt, patience_s=60):
    """Repeat an attempt until it gives something."""
    deadline = time.monotonic() + patience_s
    while time.monotonic() < deadline:
        with suppress(FileNotFoundError, httpx.ConnectError):
            if result := attempt():
                return result
        time.sleep(0.02)
    raise TimeoutError


@contextmanager
def _running(command, home, **variables):
    """Run a program with its own home, and afterwards end it and all that it started."""
    variables |= {"PATH": os.environ["PATH"], "HOME": str(home), "XDG_RUNTIME_DIR": str(home)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=variables, start_new_session=True, **quiet) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGTERM)


@contextmanager
def _silent_sound_card(home):
    """Without a sound card, Firefox's audio clock stands still."""
    modules = ["--load=module-null-sink", "--load=module-native-protocol-unix"]
    with _running(["pulseaudio", "-n", "--exit-idle-time=-1", *modules], home):
        eventually((home / "pulse" / "native").exists)
        yield


@contextmanager
def firefox(program, home):
    """Marionette sends JSON over a socket, each message after its length and a colon."""
    lines = (f'user_pref("{k}", {json.dumps(v)});\n' for k, v in _FIREFOX_PREFERENCES.items())
    (home / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--profile", home]
    with _silent_sound_card(home), _running(command, home):
        port = int(eventually((home / "MarionetteActivePort").read_text))
        with (
            socket.create_connection(("127.0.0.1", port), 120) as line,
            line.makefile("rb") as file,
        ):

            def receive():
                length = b"".join(iter(lambda: file.read(1) or b":", b":"))
                return json.loads(file.read(int(length)))

            def ask(command, **parameters):
                message = json.dumps([0, 1, f"WebDriver:{command}", parameters])
                line.sendall(f"{len(message)}:{message}".encode())
                *_, error, result = receive()
                assert not error, error
                return result.get("value")

            receive()
            ask("NewSession")
            yield SimpleNamespace(
                go=lambda url: ask("Navigate", url=url),
                evaluate=lambda script: ask("ExecuteScript", script=script, args=[]),
                act=lambda actions: ask("PerformActions", actions=actions),
            )


@contextmanager
def webkit(program, home):
    """Its small browser asks nothing of any host by itself. It needs a display."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    display = ["xvfb-run", "--auto-servernum"]
    with (
        _running([*display, program, f"--port={port}"], home, WEBKIT_DISABLE_COMPOSITING_MODE="1"),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
    ):

        def ask(path, **parameters):
            reply = client.post(path, json=parameters)
            assert reply.is_success, reply.text
            return reply.json()["value"]

        session = "/session/" + eventually(lambda: ask("/session", capabilities={}))["sessionId"]
        yield SimpleNamespace(
            go=lambda url: ask(f"{session}/url", url=url),
            evaluate=lambda script: ask(f"{session}/execute/sync", script=script, args=[]),
            act=lambda actions: ask(f"{session}/actions", actions=actions),
        )
