"""Write a melody with a change in it: 40 low tones close together, then 40 high and scattered."""

import sys

import numpy as np

import forehear

rng = np.random.default_rng(1)
semitones = np.r_[rng.normal(-5, 1, 40), rng.normal(9, 4, 40)].round()
sound = forehear.stimuli.melody(440 * 2 ** (semitones / 12), tone_s=0.15)
forehear.write_sound(sound, sys.argv[1])
