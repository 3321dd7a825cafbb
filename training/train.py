"""Learn the tracker's evidence from simulated scenes, and write weights.npz.

Usage: python training/train.py [STEPS [FILE]], with the extra "train" installed.

A network that tells which fundamental a frame came from, or that it had none, has the log
posterior ratio as its output. The simulated prior is nearly flat, so that serves as the evidence.
"""

import sys
from collections import deque
from pathlib import Path

import numpy as np
import scenes
import torch
import voices
from torch import nn

from forehear import Sound
from forehear.pitch import tracker
from forehear.pitch.tracker.evidence import (
    AHEAD,
    MARGIN,
    PAST,
    SQUARES,
    TEMPLATE_TAPS,
    planes,
    relative_db,
)
from forehear.pitch.tracker.spectra import RATE_HZ, spectra, steps_of, stretches

STEPS = 34_000
WIDTHS = 32, 16, 16, 16, 8  # multiples of `layers.GROUP`
BATCH, FRAMES, PAIRS = 8, 24, 80
LOWEST, HIGHEST = (int(steps_of(hz)) // 2 for hz in (24, 4200))
BLUR_STEPS = 0.7  # the SD of a target, so that the peak can be read between candidates
EDGE_WEIGHT = 0.3
POOL, STEPS_PER_SCENE = 800, 3  # the newest scenes are kept, and crops are drawn from them
CENTRE, SCALE = 2.5, 4.0  # of the inputs, roughly


def example(rng, talkers):
    """Simulate a scene's spectra and levels, and each frame's pitch with its weight in the loss.

    A frame next to a voiced one is also taught that pitch, since users interpolate between frames.
    """
    samples, f0_hz = scenes.scene(rng, talkers)
    ((spectrum, level_db),) = map(spectra, stretches(Sound(samples, RATE_HZ)))
    beside_hz = np.maximum(np.append(f0_hz[1:], 0), np.append(0, f0_hz[:-1]))
    weight = np.where(f0_hz > 0, 1, EDGE_WEIGHT * (beside_hz > 0))
    relative = relative_db(level_db, causal=rng.random() < 0.3)
    # As in the tracker, the first and last frames are repeated.
    frames = np.arange(-PAST, len(f0_hz) + AHEAD).clip(0, len(f0_hz) - 1)
    f0_hz = np.where(f0_hz > 0, f0_hz, beside_hz)
    return spectrum.take(frames, axis=-1), relative[frames], f0_hz, weight


def crop(rng, spectrum, level_db, f0_hz, weight):
    """Draw some frames and a range of candidates that mostly holds their pitches, with targets."""
    start = rng.integers(len(f0_hz) - FRAMES + 1)
    heard, judged = slice(start, start + PAST + FRAMES + AHEAD), slice(start, start + FRAMES)
    known = next(hz for hz in (f0_hz[judged], f0_hz, np.array([200.0])) if hz.any())
    reach = 60 if rng.random() < 0.9 else 240
    middle = steps_of(np.median(known[known > 0])) + rng.uniform(-reach, reach)
    low = int(np.clip((middle - PAIRS) / 2, LOWEST, HIGHEST - PAIRS))
    distances = np.arange(2 * low, 2 * (low + PAIRS)) - steps_of(f0_hz[judged, None].clip(1))
    target = np.exp(-((distances / BLUR_STEPS).clip(-9, 9) ** 2) / 2)
    target /= np.maximum(target.sum(axis=1, keepdims=True), 1)
    x = torch.from_numpy(planes(spectrum[..., heard], level_db[heard], range(low, low + PAIRS)))
    windows = ((x - CENTRE) / SCALE).bfloat16().unfold(1, PAIRS + 2 * MARGIN, 1).transpose(2, 3)
    return (
        windows[TEMPLATE_TAPS[:, 0], TEMPLATE_TAPS[:, 1]],
        torch.from_numpy(target * weight[judged, None]).float(),
        torch.from_numpy(target.sum(axis=1).clip(0, 1) * (weight[judged] == 1)).float(),
    )


class Network(nn.Module):
    """The layers of `evidence`. Each is a matrix of (plane, tap), which is what Muon works on."""

    def __init__(self):
        super().__init__()
        taps = [len(TEMPLATE_TAPS)]
        taps += [n * side**2 for n, (side, _, _) in zip(WIDTHS[:-1], SQUARES[:-1], strict=True)]
        self.weights = nn.ParameterList(
            torch.randn(n, k) / k**0.5 for n, k in zip(WIDTHS, taps, strict=True)
        )
        self.norms = nn.ModuleList(map(nn.BatchNorm2d, WIDTHS))
        self.last = nn.Linear(WIDTHS[-1], 2)
        nn.init.constant_(self.last.bias, -5)

    def forward(self, tapped):
        """Score (crop, tap, pair, frame), giving (crop, frame, candidate)."""
        first, *later = (weights.bfloat16() for weights in self.weights)
        x = (tapped.flatten(2).mT @ first.T).unflatten(1, tapped.shape[2:]).permute(0, 3, 1, 2)
        x = self.norms[0](x).relu_()
        for weights, norm, (side, *spacing) in zip(
            later, self.norms[1:], SQUARES[:-1], strict=True
        ):
            kernel = weights.unflatten(1, (side, side, -1)).permute(0, 3, 1, 2)
            x = norm(nn.functional.conv2d(x, kernel, dilation=spacing)).relu_()
        return self.last(x.permute(0, 3, 2, 1).float()).flatten(2)

    @torch.no_grad()
    def exported(self):
        """Give the weights for `evidence`, with all the normalisation folded into them."""
        layers = [
            nn.utils.fuse_linear_bn_weights(
                weights, None, n.running_mean, n.running_var, n.eps, n.weight, n.bias
            )
            for weights, n in zip(self.weights, self.norms, strict=True)
        ]
        weights, bias = layers[0]
        layers[0] = weights / SCALE, bias - weights.sum(1) * CENTRE / SCALE
        return {
            f"{name}{n}": values.detach().numpy()
            for n, layer in enumerate([*layers, (self.last.weight, self.last.bias)])
            for name, values in zip(("weights", "bias"), layer, strict=True)
        }


def loss(scores, target, voiced):
    """Compute the cross-entropy of pitch given voicing, and that of voicing."""
    total = scores.logsumexp(-1)
    pitch = -(target * (scores - total[..., None])).sum(-1).mean()
    return pitch + nn.functional.binary_cross_entropy_with_logits(total, voiced)


def learning_rate(step, steps):
    """Give the share of the full rate, which is held for half of the steps and then falls to 0."""
    return min((step + 1) / 30, 1, 2 * (1 - step / steps))


def train(steps, path):
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    talkers = [voices.talker(rng) for _ in range(400)]
    pool, net, recent = deque((example(rng, talkers) for _ in range(POOL)), POOL), Network(), []
    others = [*net.norms.parameters(), *net.last.parameters()]
    optimisers = [
        torch.optim.Muon(net.weights.parameters(), 0.01, weight_decay=0.02),
        torch.optim.AdamW(others, 0.003, weight_decay=0, fused=True),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda step: learning_rate(step, steps))
        for each in optimisers
    ]
    for step in range(1, steps + 1):
        if step % STEPS_PER_SCENE == 0:
            pool.append(example(rng, talkers))
        crops = [crop(rng, *pool[n]) for n in rng.integers(POOL, size=BATCH)]
        x, *targets = map(torch.stack, zip(*crops, strict=True))
        value = loss(net(x), *targets)
        value.backward()
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        recent.append(value.item())
        if step % 1000 == 0 or step == steps:
            print(f"step {step}: loss {np.mean(recent[-1000:]):.4f}", flush=True)
            np.savez(path, **net.exported())


if __name__ == "__main__":
    steps = int(sys.argv[1]) if sys.argv[1:] else STEPS
    train(steps, sys.argv[2] if sys.argv[2:] else Path(tracker.__file__).with_name("weights.npz"))
