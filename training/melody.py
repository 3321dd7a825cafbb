"""Train the melody listener on scores, and write its weights.npz.

Usage: python training/melody.py CORPUS, with the extra "train" installed.

CORPUS is a folder of scores, or a CSV file with a row for each melody. Its columns are midi_pitches
and ioi_quarters (each separated by spaces; a note's time to the next onset), and optionally split
("train" or "validation") and complete (0 if the melody was cut short).

The shipped weights were trained on the vocal lines of OpenScore Lieder (Gotham and Jonas; CC0) and
on those sopranos of the Open Hymnal Project (Brian J. Dumont) whose music is in the public domain.
Melodies that resemble any in the benchmarks were removed first. Do the same with any other corpus.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn

from forehear.melody import context, linear, networks
from forehear.melody.hearing import heard_in
from forehear.melody.keys import KEYS, fit_keys
from forehear.melody.learning import FIRST_NOTE, UNTIMED_SHARE, Corpus
from forehear.melody.memory import TRAINED_LENGTH, USUAL_MEMORY
from forehear.melody.networks import EMBEDDING, HIDDEN, OUTPUTS, Networks
from forehear.melody.notes import (
    CANDIDATES,
    INTERVALS,
    NO_INTERVAL,
    UNKNOWN_LENGTH,
    UNKNOWN_RATIO,
    joined,
    notes_of,
    without_timing,
)
from forehear.melody.predicting import Predictor
from forehear.melody.weights import SHIPPED_FILE, Weights

SEEDS = 0, 1, 2
LINEAR = linear.Schedule(epochs=4, rate=0.03, decay=0.05, batch=24)
RECURRENT = linear.Schedule(epochs=8, rate=0.012, decay=0.05, batch=24)
TOLD_SHARE = 0.3  # of notes, whose length the networks are told; a probe relies on it


def read(source):
    """Give a table with the opening notes of each melody, their lengths, and its other columns."""
    if source.is_dir():
        from forehear.workflows.learn import read_corpus

        melodies = [heard_in(steps, timing=True).notes for steps in read_corpus(source).split()]
        table = pd.DataFrame(index=range(len(melodies)))
        lengths = [notes.next_length_class for notes in melodies]
    else:
        table, melodies, lengths = pd.read_csv(source), [], []
        for pitches, iois in zip(table.midi_pitches, table.ioi_quarters, strict=True):
            # One more note marks the end of the last, and so gives its length.
            pitch = np.array([*pitches.split(), 0], int)
            gaps = np.log2(np.array([np.nan, *iois.split()], float))
            notes = notes_of(pitch, gaps, np.arange(len(pitch)))
            melodies.append(notes.rows(slice(-1)))
            lengths.append(notes.length_class[1:])
    is_short = np.array([len(notes.pitch) <= TRAINED_LENGTH for notes in melodies])
    return table.assign(
        notes=pd.Series([notes.rows(slice(TRAINED_LENGTH)) for notes in melodies]),
        length_class=pd.Series([each[:TRAINED_LENGTH] for each in lengths]),
        complete=is_short & (table.get("complete", 1) == 1),
        split=table.get("split", "train"),
    )


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.interval = nn.Embedding(NO_INTERVAL + 1, EMBEDDING)
        self.length = nn.Embedding(UNKNOWN_LENGTH + 1, EMBEDDING)
        self.ratio = nn.Embedding(UNKNOWN_RATIO + 1, EMBEDDING)
        self.context = nn.Linear(KEYS + context.SUMMARY, EMBEDDING)
        self.gru = nn.GRU(EMBEDDING, HIDDEN, batch_first=True)
        self.hidden = nn.Linear(HIDDEN + EMBEDDING, HIDDEN)
        self.coming = nn.Embedding(UNKNOWN_LENGTH + 1, HIDDEN)
        self.output = nn.Linear(HIDDEN, OUTPUTS)
        with torch.no_grad():
            for layer in (self.interval, self.length, self.ratio, self.output):
                layer.weight *= 0.3
            self.coming.weight *= 0.1
            self.output.bias[:] = 0
            self.output.bias[CANDIDATES + KEYS + context.KEY_FEATURE] = 2.5

    def forward(self, interval, length, ratio, numbers, features, beliefs, coming):
        dropout = nn.functional.dropout
        embedded = self.interval(interval) + self.length(length) + self.ratio(ratio)
        embedded = dropout(embedded + self.context(numbers), 0.09)
        hidden = self.hidden(torch.cat([self.gru(embedded)[0], embedded], -1)) + self.coming(coming)
        hidden = dropout(nn.functional.gelu(hidden, approximate="tanh"), 0.15)
        scores, liking, strengths = self.output(hidden).split([CANDIDATES, KEYS, context.COUNT], -1)
        keys = np.arange(KEYS)[:, None]
        turned = beliefs[..., keys // 12 * 12 + (keys - np.arange(12)) % 12]
        degrees = (liking[..., None] * turned).sum(-2)[..., INTERVALS % 12]
        return scores + degrees + (strengths[..., None] * features).sum(-2)

    def weights(self):
        """Arrange the weights as `Networks` has them. Two biases join the embeddings."""
        gru = self.gru
        return [
            each.detach().numpy()
            for each in Networks(
                interval=self.interval.weight,
                length=self.length.weight + self.context.bias,
                ratio=self.ratio.weight,
                context=self.context.weight.T,
                gates=gru.weight_ih_l0.T,
                gates_bias=gru.bias_ih_l0,
                recurrent=gru.weight_hh_l0.T,
                recurrent_bias=gru.bias_hh_l0,
                hidden=self.hidden.weight.T,
                coming=self.coming.weight + self.hidden.bias,
                output=self.output.weight.T,
                output_bias=self.output.bias,
            )
        ]


def train_network(notes, length_class, known, target, seed):
    torch.manual_seed(seed)
    rng, network, everything = np.random.default_rng(seed), Network(), slice(0, len(target))
    *classes, numbers = networks.inputs_of(notes, everything, known)
    real = numbers, known.features[:, : context.COUNT, :CANDIDATES], known.beliefs
    inputs = [*map(torch.as_tensor, classes), *(torch.tensor(x, dtype=torch.float32) for x in real)]
    starts, lengths = notes.starts, notes.stops - notes.starts
    batches = -(-len(starts) // RECURRENT.batch)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=RECURRENT.decay)
    pace = iter(linear.pace(RECURRENT.rate, RECURRENT.epochs * batches))
    for _ in range(RECURRENT.epochs):
        alike = np.array_split(np.argsort(lengths + rng.uniform(0, 4, len(lengths))), batches)
        for batch in (alike[n] for n in rng.permutation(batches)):
            steps = np.arange(1, lengths[batch].max())
            rows = starts[batch, None] + np.minimum(steps, lengths[batch, None] - 1)
            wanted = torch.as_tensor(np.where(steps < lengths[batch, None], target[rows], -1))
            coming = np.where(
                rng.random(rows.shape) < TOLD_SHARE, length_class[rows], UNKNOWN_LENGTH
            )
            scores = network(*(x[rows] for x in inputs), torch.as_tensor(coming))
            loss = nn.functional.cross_entropy(
                scores.flatten(0, 1), wanted.ravel(), ignore_index=-1
            )
            optimizer.zero_grad()
            loss.backward()
            optimizer.param_groups[0]["lr"] = next(pace)
            optimizer.step()
    return network.weights()


def train(melodies):
    rng, timed = np.random.default_rng(0), joined(melodies.notes)
    length_class, rows = np.concatenate([*melodies.length_class]), slice(0, len(timed.pitch))
    keys = fit_keys(timed, length_class, melodies.complete.to_numpy())
    notes = without_timing(timed, is_untimed := rng.random(len(melodies)) < UNTIMED_SHARE)
    length_class[np.repeat(is_untimed, notes.stops - notes.starts)] = UNKNOWN_LENGTH
    known = context.context_of(notes, rows, keys, context.Memory.empty(USUAL_MEMORY))
    design, start = context.design_of(notes, rows, known), np.zeros(context.LAYOUT.size)
    start[context.KEY_FEATURE], rates = 2.5, np.ones_like(start)
    for name in ("pitch", "interval_by_pitch_class"):  # so that transposition changes nothing
        context.LAYOUT.tables(rates)[name][:] = 0
    spans, corpus = np.column_stack([notes.starts, notes.stops]), Corpus(timed, None, rng)
    trained = [train_network(notes, length_class, known, design.target, seed) for seed in SEEDS]
    return Weights(
        first_note=FIRST_NOTE,
        keys=keys,
        pitch=linear.fit(design, spans, start, LINEAR, rng, rates),
        rhythm=corpus.learn_rhythm(np.ones(len(melodies), bool), LINEAR),
        openings=corpus.openings,
        networks=Networks(*map(np.stack, zip(*trained, strict=True))),
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    table = read(Path(sys.argv[1]))
    np.savez_compressed(SHIPPED_FILE, **(arrays := train(table[table.split == "train"]).arrays()))
    for split, melodies in table.groupby("split"):
        notes = joined(melodies.notes)
        predictor = Predictor(Weights.from_arrays(arrays, None), USUAL_MEMORY)
        heard = predictor.hear(notes, np.zeros(len(notes.pitch), bool))
        pitch, onset = heard["surprisal"][notes.position > 0], heard["ratio_surprisal"]
        print(f"{split}: {pitch.mean():.3f} bits for a pitch, {np.nanmean(onset):.3f} for an onset")
