"""How large is the page that plays, how long does it take to write, and how smoothly does it draw?

Usage: python benchmarks/page.py [SOUND]. By default the sound is an hour of tones in noise. It
needs Playwright and Chromium. A frame's time is the CPU time of the page's main thread.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import forehear

FRAMES = 60
DEVICES = {
    "desktop": {"viewport": {"width": 1360, "height": 960}},
    "phone": {"viewport": {"width": 390, "height": 844}, "device_scale_factor": 3},
}
ACTIONS = {
    "playing": "player.audio.paused && player.play()",
    "moving a view of 10 s": "player.show(n / 10, 10)",
    "moving a view of 90%": "player.show(n * player.whole.end / 1000, 0.9 * player.whole.end)",
}


def hour_of_tones():
    rng = np.random.default_rng(0)
    tones = forehear.stimuli.melody(440 * 2 ** rng.normal(0, 0.5, 24_000), rate_hz=16_000)
    return forehear.Sound(tones.samples + rng.normal(0, 0.003, tones.samples.shape), 16_000)


def time_frames(browser, path, device):
    page = browser.new_page(**DEVICES[device])
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy_s():
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

    page.goto(path.as_uri(), timeout=120_000)
    while not page.evaluate("!!window.player?.state && Bokeh.documents.every(d => d.is_idle)"):
        page.wait_for_timeout(100)
    print(f"{device}: opens in {busy_s():.1f} s")
    for name, action in ACTIONS.items():
        before_s = busy_s()
        page.evaluate(
            f"async () => {{ for (let n = 0; n < {FRAMES}; n++) {{ {action}; "
            "await new Promise(requestAnimationFrame); } player.audio.pause(); }"
        )
        print(f"  {name}: {1000 * (busy_s() - before_s) / FRAMES:.1f} ms a frame")
    page.close()


def main():
    sound = sys.argv[1] if sys.argv[1:] else hour_of_tones()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        result, start_s = forehear.expect(sound), time.process_time()
        forehear.save(forehear.play(result, sound=sound), path := Path(folder, "page.html"))
        print(f"{path.stat().st_size / 1e6:.1f} MB in {time.process_time() - start_s:.1f} s")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for device in DEVICES:
            time_frames(browser, path, device)


if __name__ == "__main__":
    main()
