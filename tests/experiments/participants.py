"""Simulated participants: one who speaks to the server directly, and one who uses the page."""

import hashlib
import secrets
import sqlite3
import time
from contextlib import closing

import httpx
from playwright.sync_api import expect

from forehear.experiments.description import Description

_BRIEF = {"tone_s": 0.01, "ramp_s": 0.002}
SHORT = {
    "change": {"repeats": 1, "betas": [2.5], "tones": [8], "ioi_s": 0.01, **_BRIEF},
    "contraction": {"repeats": 4, "gap_s": 0.01, **_BRIEF},
    "shepard": {"repeats": 1, "context_tones": [0, 2], "context_s": [0.01], "gaps_s": [0.01]}
    | {"silence_s": 0.01, "envelope_sd_oct": 0.8, **_BRIEF},
    "octave": {"repeats": 1, "kappas": [0.2, 0.8], "brightnesses": ["dark", "broad"]}
    | {"gap_s": 0.01, **_BRIEF},
    "two-notes": {"ears": ["by-note"], "notes_hz": [200, 250, 300], "harmonics": [3]}
    | {"margin_s": 0.01, **_BRIEF},
    "n-back": {"repeats": 1, "tones": 8, "ioi_s": 0.04, **_BRIEF},
    "precision": {"repeats": 1, "ioi_s": 0.02, **_BRIEF},
}


def rightly(question, trial):
    """The best answer. Where none is right, the first choice in odd trials of the design."""
    if question.kind == "choice":
        chosen = (trial.get("right_choice") or question.choices[1 - trial["trial"] % 2]).split()
        return {"chosen": chosen, "times_s": [1.0] * len(chosen)}
    if question.kind in ("buttons", "rating"):
        return {"chosen": [trial.get("right_answer") or question.choices[0]], "times_s": [1.0]}
    if question.kind == "speeded":
        return {"times_s": [trial["change_s"] + 0.01] if trial["change"] else []}
    if question.kind == "matches":
        steps = [step for step, is_target in enumerate(trial["is_target"]) if is_target]
        return {"times_s": [(step + 0.5) * question.ioi_s for step in steps]}
    left, right = question.ends
    share = (trial[question.feature][trial["probe_step"]] - left) / (right - left)
    return {"position": round(share * (len(question.sounds) - 1)), "times_s": [1.0]}


def wrongly(question, trial):
    other = next(name for name in question.choices if name != trial["right_choice"])
    return {"chosen": [other], "times_s": [1.0]}


def by_level(is_right):
    """A way of answering with two buttons, which is right if ``is_right(level_db)``."""

    def how(question, trial):
        (wrong,) = {*question.choices} - {trial["right_answer"]}
        chosen = trial["right_answer"] if is_right(trial["level_db"]) else wrong
        return {"chosen": [chosen], "times_s": [1.0]}

    return how


def trials_by_sound(folder):
    phases = Description.read(folder).phases
    return {t["stimulus"]: (phase.question, t) for phase in phases for t in phase.trials}


def sounds_by_digest(folder):
    return {
        ",".join(map(str, hashlib.sha1(path.read_bytes()).digest())): f"sounds/{path.name}"
        for path in (folder / "public" / "sounds").iterdir()
    }


def edit(folder, old, new):
    text = (folder / "texts.toml").read_text("utf-8")
    assert old in text
    (folder / "texts.toml").write_text(text.replace(old, new), "utf-8")


def rows(folder, query):
    with closing(sqlite3.connect(folder / "responses.sqlite")) as database, database:
        return database.execute(query).fetchall()


class Caller:
    """Does as the page does, and so keeps trying while the server is away or busy."""

    def __init__(self, url, folder, participant="", *, key=None, **answers):
        self.key, self._trials = key or secrets.token_hex(16), trials_by_sound(folder)
        headers = {"authorization": f"Bearer {self.key}"}
        self.client = httpx.Client(base_url=url, headers=headers, verify=False, trust_env=False)
        self.retries, self.acknowledged = 0, []
        edition = self._ask("GET", "api/experiment")["edition"]
        self.joining = {"edition": edition, "participant": participant, "answers": answers}
        self.state = self._ask("PUT", "api/run", self.joining)

    @property
    def due(self):
        return self._trials[self.state["sounds"][0]]

    def answer(self, how=rightly):
        question, trial = self.due
        answer = how(question, trial)
        reply = self._ask("PUT", f"api/run/trials/{self.state['step']}", answer)
        self.acknowledged.append((trial["trial"], answer))
        self.state = reply["state"]
        return reply["feedback"]

    def finish(self, how=rightly):
        while "ending" not in self.state:
            self.answer(how)
        return self

    def _ask(self, method, path, body=None):
        for _ in range(600):
            try:
                reply = self.client.request(method, path, json=body, timeout=30)
                if reply.status_code != 429:
                    return reply.raise_for_status().json()
            except httpx.TransportError:
                self.retries += 1
            time.sleep(0.1)
        raise TimeoutError(path)


# Notes each sound that starts, by the digest of the file that it was decoded from.
EARS = """
window.heard = [];
const { decodeAudioData } = AudioContext.prototype, { start } = AudioBufferSourceNode.prototype;
AudioContext.prototype.decodeAudioData = async function (bytes) {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-1", bytes)).join();
  return Object.assign(await decodeAudioData.call(this, bytes), { digest });
};
AudioBufferSourceNode.prototype.start = function (onset) {
  start.call(this, onset);
  heard.push(this.buffer.digest);
  const trial = document.querySelector(".trial");
  if (!trial || trial.dataset.sound) return;
  trial.dataset.sound = this.buffer.digest;
  window.playing = { context: this.context, onset };
  // Presses stamped with set times on the audio clock, so that no test races a sound.
  for (const time of window.presses?.[this.buffer.digest] ?? []) setTimeout(() => {
    const contextTime = this.context.currentTime - 0.2;  // as with wireless headphones
    const stamp = { contextTime, performanceTime: performance.now() };
    this.context.getOutputTimestamp = () => stamp;
    const value = stamp.performanceTime + 1000 * (onset + time - stamp.contextTime);
    const event = new KeyboardEvent("keydown", { key: " ", code: "Space" });
    document.dispatchEvent(Object.defineProperty(event, "timeStamp", { value }));
    delete this.context.getOutputTimestamp;
  });
};
"""
# Skips the waits against double clicks and for reading feedback, to keep the tests quick.
HURRY = """
const wait = setTimeout;
window.setTimeout = (then, ms) => wait(then, [400, 500, 1000, 3500].includes(ms) ? 0 : ms);
"""
NEXT = """() => {
  const trial = document.querySelector(".trial");
  if (document.querySelector("button.primary:enabled")) return "screen";
  if (!trial) return document.querySelector("section:not(:has(button, progress))") && "end";
  const isOpen = trial.querySelector(".answer:enabled, .slider:not(.unseen)");
  if (!isOpen || trial.dataset.seen) return false;
  trial.dataset.seen = true;
  return trial.dataset.sound;
}"""
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}


class Visitor:
    """Knows a trial only by the sound that is played, and answers by keyboard or by touch."""

    def __init__(self, browser, folder, *, touch=False, hurried=True, **device):
        self.touch, self.context = touch, browser.new_context(**(PHONE if touch else {}) | device)
        self.context.add_init_script(EARS + (HURRY if hurried else ""))
        self.requests, self.errors, self.screens, self.answered = [], [], [], []
        self.context.on("request", lambda request: self.requests.append(request.url))
        self.context.on("weberror", lambda error: self.errors.append(error.error))
        self.context.on("console", self._logged)
        self.page = self.context.new_page()
        self.names = sounds_by_digest(folder)
        self._trials = trials_by_sound(folder)
        is_slider = Description.read(folder).phase("test").question.kind in ("slider", "scale")
        self._onward = "Space" if is_slider else "Enter"  # whichever is not an answer
        self._keys = {"yes": "y", "no": "n", "first": "1", "second": "2"}
        self._keys |= {"up": "ArrowUp", "high": "ArrowUp", "down": "ArrowDown", "low": "ArrowDown"}

    def _logged(self, message):
        if message.type in ("error", "warning"):
            self.errors.append(message.text)

    def press(self, name):
        target = self.page.get_by_role("button", name=name)
        target.tap() if self.touch else target.click()

    def arrive(self, url, **answers):
        self.page.goto(url)
        self.join(**answers)
        self.set_volume()

    def join(self, **answers):
        self.press("I agree")
        for name, text in answers.items():
            self.page.fill(f"[name={name}]", text)
        self.press("Continue")

    def come_back(self):
        """From the screen that follows a reload, to the instructions."""
        expect(self.page.locator("h1")).to_have_text("Welcome back")
        self.press("Continue")
        self.set_volume()

    def set_volume(self):
        self.press("Play the sound")
        self.press("Continue")

    def time_presses(self, how):
        """For tasks that are answered during the sound."""
        times = {
            digest: how(*self._trials[name])["times_s"]
            for digest, name in self.names.items()
            if name in self._trials
        }
        self.context.add_init_script(f"window.presses = {times}")

    def next_trial(self):
        """Go through any screens, to a trial that can be answered. None at the end."""
        while True:
            found = self.page.wait_for_function(NEXT, polling=5).json_value()
            if found not in ("screen", "end"):
                return self._trials[self.names[found]]
            self.screens.append(self.page.inner_text("section h1"))
            if found == "end":
                return None
            self.page.locator("button.primary").tap() if self.touch else self.key(self._onward)

    def key(self, name):
        self.page.keyboard.press(name)

    def give(self, question, trial, how=rightly):
        answer = how(question, trial)
        for name in answer.get("chosen", []):
            if self.touch:
                self.page.locator(".answer").nth(question.choices.index(name)).tap()
            else:
                self.key(self._keys.get(name, name[-1]))
        if "position" in answer:
            nudge = 1 if answer["position"] else -1
            self.page.fill("input", str(answer["position"] - nudge))
            self.key("ArrowRight" if nudge > 0 else "ArrowLeft")
            self.page.wait_for_selector(".answer:enabled")
            self.page.locator(".answer").tap() if self.touch else self.key("Enter")
        self.answered.append(trial["trial"])

    def finish(self, how=rightly):
        while due := self.next_trial():
            self.give(*due, how)
