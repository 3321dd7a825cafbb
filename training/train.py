"""Learn the tracker's evidence from simulated scenes, and write weights.npz.

Usage: python training/train.py [SCENES [STEPS]], with the extra "train" installed.

A network that tells which fundamental a frame came from, or that it had none, has the log
posterior ratio as its output. The simulated prior is nearly flat, so that serves as the evidence.
"""

import sys
from pathlib import Path

import numpy as np
import scenes
import torch
from torch import nn

from forehear import Sound
from forehear.pitch import tracker
from forehear.pitch.tracker.evidence import MARGIN, TEMPLATE_TAPS, planes, relative_db
from forehear.pitch.tracker.spectra import RATE_HZ, spectra, steps_of

WIDTHS = 24, 16, 12  # multiples of 4
BATCH, FRAMES, CANDIDATES = 12, 20, 190
LOWEST, HIGHEST = (int(steps_of(hz)) for hz in (24, 4200))
BLUR_STEPS = 0.7  # the SD of a target, so that the peak can be read between candidates


def example(rng, talkers):
    samples, f0_hz = scenes.scene(rng, talkers)
    ((spectrum, level_db),) = spectra(Sound(samples, RATE_HZ))
    return spectrum.astype(np.float16), relative_db(level_db, causal=rng.random() < 0.3), f0_hz


def crop(rng, spectrum, level_db, f0_hz):
    """Draw some frames, and a range of candidates that holds their pitches."""
    start = rng.integers(len(f0_hz) - FRAMES - 2 * MARGIN)
    rows = slice(start, start + FRAMES + 2 * MARGIN)
    targets_hz = f0_hz[rows][MARGIN:-MARGIN]
    known = targets_hz if targets_hz.any() else f0_hz if f0_hz.any() else np.array([200.0])
    middle = steps_of(np.median(known[known > 0])) + rng.uniform(-65, 65)
    low = int(np.clip(middle - CANDIDATES / 2, LOWEST, HIGHEST - CANDIDATES))
    wider = range(low - MARGIN, low + CANDIDATES + MARGIN)
    distances = np.arange(low, low + CANDIDATES) - steps_of(np.maximum(targets_hz, 1))[:, None]
    target = np.exp(-((distances / BLUR_STEPS) ** 2) / 2)
    target /= np.maximum(target.sum(axis=1, keepdims=True), 1)
    x = planes(spectrum[:, rows], level_db[rows], wider).astype(np.float32)
    tapped = np.array(
        [x[plane, :, start : start + len(wider)] for plane, _, start in TEMPLATE_TAPS]
    )
    return tapped, target.astype(np.float32)


def network():
    a, b, c = WIDTHS
    return nn.Sequential(
        *(nn.Conv2d(len(TEMPLATE_TAPS), a, 1), nn.BatchNorm2d(a), nn.ReLU()),
        *(nn.Conv2d(a, b, 3), nn.BatchNorm2d(b), nn.ReLU()),
        *(nn.Conv2d(b, c, 3, dilation=2), nn.BatchNorm2d(c), nn.ReLU()),
        nn.Conv2d(c, 1, 1),
    )


def loss(scores, target):
    """Compute the cross-entropy of pitch given voicing, and that of voicing."""
    voiced, total = target.sum(-1).clamp(max=1), scores.logsumexp(-1)
    pitch = -(target * (scores - total[..., None])).sum(-1)
    return (
        pitch + nn.functional.binary_cross_entropy_with_logits(total, voiced, reduction="none")
    ).mean()


def exported(net):
    """Arrange the weights for `evidence`: (output, tap and input), normalisation included."""
    net.eval()
    layers = [nn.utils.fuse_conv_bn_eval(net[n], net[n + 1]) for n in (0, 3, 6)] + [net[9]]
    weights = {}
    for name, layer in zip(("templates", "layer0", "layer1", "sum"), layers, strict=True):
        weights[name] = layer.weight.detach().permute(0, 2, 3, 1).flatten(1).numpy()
        weights[f"{name}_bias"] = layer.bias.detach().numpy()
    return weights


def train(count=6000, steps=14_000):
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    talkers = [scenes.unit(scenes.voice(rng)[0]) for _ in range(100)]
    examples, net, recent = [example(rng, talkers) for _ in range(count)], network(), []
    nn.init.constant_(net[9].bias, -5)
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 0.015, total_steps=steps, pct_start=0.1
    )
    for step in range(1, steps + 1):
        crops = [crop(rng, *examples[n]) for n in rng.integers(count, size=BATCH)]
        x, target = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
        value = loss(net(x.contiguous(memory_format=torch.channels_last))[:, 0], target)
        optimiser.zero_grad()
        value.backward()
        optimiser.step()
        schedule.step()
        recent.append(value.item())
        if step % 500 == 0:
            print(f"step {step}: loss {np.mean(recent[-500:]):.4f}", flush=True)
    np.savez(Path(tracker.__file__).with_name("weights.npz"), **exported(net))


if __name__ == "__main__":
    train(*map(int, sys.argv[1:]))
