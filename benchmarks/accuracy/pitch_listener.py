"""Scoring 100 candidates through the ear: one fit for all, beside a bound for each."""

import numpy as np

from forehear import PitchListener, stimuli

paradigm = stimuli.AMTone()
sound, candidates = paradigm.render(paradigm.design().iloc[0]), np.geomspace(150, 300, 100)
nats = {}
for method in ("variational", "bound"):
    listener = PitchListener(sigma_ms=0.1, noise_variance=0.01, ear=True, method=method)
    nats[method] = listener.listen(sound, f0_hz=candidates).log_evidence.values
    print(f"{method}: best at {candidates[nats[method].argmax()]:.1f} Hz")
best = np.argsort(-nats["bound"])[:3]
gaps = [each[best] - each[best[0]] for each in nats.values()]
print(f"The gaps among the best three differ by up to {np.abs(gaps[0] - gaps[1]).max():.1f} nats")
