"""What `expect --threshold 0.5` decides on frames, by default and at the orders 1 and 2."""

import numpy as np
import pandas as pd
from scipy.signal import butter, lfilter, sosfilt

import forehear
from forehear import Sound, stimuli

RATE_HZ, REPEATS = 16_000, 10
TIME_S = np.arange(12 * RATE_HZ) / RATE_HZ
IS_AFTER = TIME_S > 6
ORDERS = {"default": {}, "2": {"order": 2}, "1": {"order": 1}}


def tone(hz):
    return np.sin(2 * np.pi * np.cumsum(np.broadcast_to(hz, TIME_S.shape)) / RATE_HZ)


def sounds(rng):
    """Give each sound's kind, whether it changes at 6 s, and its samples."""
    noise, hz = rng.normal(size=len(TIME_S)), rng.uniform(300, 1000)
    steady = [
        noise,
        lfilter([0.1], [1, -0.99], noise),
        sosfilt(butter(2, [950, 1050], "band", fs=RATE_HZ, output="sos"), noise),
        noise * (1 + 0.5 * np.sin(2 * np.pi * rng.uniform(1, 4) * TIME_S)),
        tone(hz),
    ]
    for x in steady:
        yield "Steady noise or tone", False, x
        for db in (6, 10, 20):
            yield f"A step of {db} dB", True, x * 10 ** (db * IS_AFTER / 20)
    yield "A step of an octave", True, tone(hz * 2**IS_AFTER)
    for length_s in (0.2, 0.5):
        each = rng.normal(size=60)[(TIME_S / length_s).astype(int)]
        yield "Tones at random levels", False, tone(hz) * 10 ** (6 * each / 20)
        yield "Tones at random pitches", False, tone(hz * 2 ** (4 * each / 12))
    melodies = stimuli.Fractal(repeats=1, rate_hz=RATE_HZ)
    for _, trial in melodies.design(rng=rng).query("change == 0").iterrows():
        yield "Fractal melodies with no change", False, melodies.render(trial).samples


def decisions(rng):
    for kind, changes, x in sounds(rng):
        for name, options in ORDERS.items():
            heard = forehear.expect(Sound(0.01 * x, RATE_HZ), threshold=0.5, **options)
            says = bool(heard.change_detected)
            if says and changes:
                says = bool(5.9 < heard.time_s[int(heard.changepoint)] < 8)
            yield kind, name, says


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    rows = [row for _ in range(REPEATS) for row in decisions(rng)]
    table = pd.DataFrame(rows, columns=["sound", "order", "says"])
    print(table.pivot_table("says", "sound", "order", ["sum", "count"], sort=False).to_string())
