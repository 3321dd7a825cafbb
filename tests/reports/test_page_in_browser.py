"""The page that plays, used in Chromium with a mouse, a keyboard and fingers."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from browsers import chromium
from playwright.sync_api import expect

import forehear
from forehear import stimuli

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
DRAWN = (
    "window.player?.audio.readyState && player.charts[0].plot && !player.frame"
    " && Bokeh.documents.every(each => each.is_idle)"
)
MARKUP = "<img src=x onerror=alert(1)></script>$$a$$"
AUDIO = "document.querySelector('audio')"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def melody(tmp_path_factory):
    """Make the page of six seconds of tones, with one odd tone at 4 s."""
    hz = np.where(np.arange(24) == 16, 1760, 440 + 20 * (np.arange(24) % 2))
    sound, path = stimuli.melody(hz, tone_s=0.25), tmp_path_factory.mktemp("page") / "a.html"
    return path, forehear.expect(sound, path, features="centroid_hz", frame_s=0.25)


@contextmanager
def opened(browser, path, **device):
    """Open a page, which must log no error and ask for nothing but itself."""
    with browser.new_context(**device) as context:
        page, faults = context.new_page(), []
        page.on("request", lambda r: r.url.startswith(("blob:", "data:")) or faults.append(r.url))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.goto(path.as_uri())
        until(page.frames[-1], DRAWN)
        yield page
        assert faults == [path.as_uri()]


def until(page, condition):
    """Wait, without Playwright's own way, which needs the eval that the page forbids."""
    for _ in range(1500):
        if page.evaluate(condition):
            return
        page.wait_for_timeout(20)
    pytest.fail(f"never true: {condition}")


def point_at(page, share):
    box = page.locator(".surface").first.bounding_box()
    return box["x"] + share * box["width"], box["y"] + box["height"] / 2


def view_of(page):
    return page.evaluate("[player.view.start, player.view.end]")


def test_mouse_and_keyboard(browser, melody):
    path, result = melody
    with opened(browser, path, viewport={"width": 1100, "height": 900}) as page:
        # What Bokeh drew lies exactly under the surface that takes the clicks.
        frames = page.evaluate(
            "Promise.all(player.charts.filter(c => c.plot).map("
            "async c => (await c.shown).frame.bbox)).then(all => all.map(b => [b.left, b.width]))"
        )
        assert frames == [page.evaluate("[player.gutter, player.pixels]")] * 4
        image = page.evaluate("[...player.charts[0].picture.data.image[0]]")
        loudest = (np.reshape(image, (-1, frames[0][1])) & 0xFF00).argmax(axis=0)
        high = np.flatnonzero(loudest > 1.5 * np.median(loudest))
        assert 6 * np.median(high) / len(loudest) == pytest.approx(4.125, abs=0.03)

        page.mouse.click(*point_at(page, 0.5))
        assert page.evaluate(f"{AUDIO}.currentTime") == pytest.approx(3, abs=0.01)
        page.mouse.move(*point_at(page, 4.1 / 6))
        bits = f"{result.joint_surprisal[16].item():.4g}"
        expect(page.locator(".chart", has_text="Surprisal").locator("data")).to_have_text(bits)
        expect(page.locator("#tip")).to_contain_text("Level (dB FS)")
        page.mouse.down()
        page.mouse.move(*point_at(page, 1 / 6), steps=2)
        page.mouse.up()
        assert view_of(page) == pytest.approx([1, 4.1], abs=0.02)

        for key in ("0", "Home", ".", ".", "+"):
            page.keyboard.press(key)
        expect(page.locator("#now")).to_have_text("0.50 s")
        assert np.ptp(view_of(page)) == pytest.approx(3)
        page.keyboard.press("Space")
        until(page, f"{AUDIO}.currentTime > 0.6 && player.place > 0.6")
        page.keyboard.press("Space")
        expect(page.locator("#play")).to_have_text("Play")

        expect(page.locator("nav time").first).to_have_text("4.00 s")
        started_s = page.evaluate("player.playNext(1), player.place")
        assert started_s == pytest.approx(2)
        page.evaluate(f"{AUDIO}.playbackRate = 4")
        until(page, f"{AUDIO}.paused")
        assert page.evaluate(f"{AUDIO}.currentTime") >= 5
        assert page.evaluate("player.stopAt") == pytest.approx(5)


def test_on_a_phone(browser, melody):
    with opened(browser, melody[0], **PHONE) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.touchscreen.tap(*point_at(page, 0.5))
        assert page.evaluate("player.place") == pytest.approx(3, abs=0.05)
        touch = page.context.new_cdp_session(page)
        for kind, shares in [("Start", (0.4, 0.6)), ("Move", (0.2, 0.8)), ("End", ())]:
            points = [dict(zip("xy", point_at(page, share), strict=True)) for share in shares]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        assert view_of(page) == pytest.approx([2, 4], abs=0.05)
        page.locator("nav button").first.tap()
        until(page, f"{AUDIO}.played.length")


def test_in_a_notebook_several_listeners_show_and_labels_stay_text(browser, tmp_path):
    table = pd.DataFrame({MARKUP: [MARKUP, "b", "c"] * 4, "trial": [MARKUP] * 6 + ["b"] * 6})
    table.to_csv(path := tmp_path / "<b>&amp;.csv", index=False)
    both = forehear.expect(path, features=[MARKUP], by="trial", listener=["ppm", "memory"])
    (notebook := tmp_path / "notebook.html").write_text(forehear.play(both)._repr_html_(), "utf-8")
    with opened(browser, notebook) as page:
        frame = page.frames[-1]
        assert frame.locator("h1").text_content() == path.name
        assert frame.locator("h2").all_text_contents() == ["ppm", "memory"]
        assert frame.locator("figcaption b").first.text_content() == MARKUP
        assert (
            frame.locator(".key", has_text="heard").locator("data").first.text_content() == MARKUP
        )
        assert frame.locator("img").count() == 0
        frame.locator("#play").click()
        until(frame, "player.place > 0.5")


def test_a_pitch_track(browser, run, tmp_path):
    phase = 2 * np.pi * 200 * np.arange(8000) / 16_000
    sound = forehear.Sound(sum(0.1 * np.sin(n * phase) for n in (1, 2, 3)), 16_000)
    forehear.write_sound(sound, "a.wav")
    assert run("pitch a.wav -o a.html")[0] == 0
    with opened(browser, tmp_path / "a.html") as page:
        page.mouse.move(*point_at(page, 0.5))
        expect(page.locator(".key data").first).to_have_text("200")
