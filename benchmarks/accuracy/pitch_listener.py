"""Scoring 100 candidates through the ear: one fit for all, beside a bound for each."""

import time

import numpy as np
from timing import machine

from forehear import PitchListener, stimuli

paradigm = stimuli.AMTone()
sound, candidates = paradigm.render(paradigm.design().iloc[0]), np.geomspace(150, 300, 100)
print(machine())
seconds, nats = {}, {}
for method in ("variational", "bound"):
    listener, start = (
        PitchListener(sigma_ms=0.1, noise_variance=0.01, ear=True, method=method),
        time.perf_counter(),
    )
    nats[method] = listener.listen(sound, f0_hz=candidates).log_evidence.values
    seconds[method] = time.perf_counter() - start
    print(
        f"  {method:12}{seconds[method]:6.1f} s, best at {candidates[nats[method].argmax()]:.1f} Hz"
    )
best = np.argsort(-nats["bound"])[:3]
gaps = [each[best] - each[best[0]] for each in nats.values()]
print(f"  {seconds['bound'] / seconds['variational']:.0f} times as fast")
print(
    f"  among the best three, their gaps differ by up to {np.abs(gaps[0] - gaps[1]).max():.1f} nats"
)
