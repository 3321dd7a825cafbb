"""What the figures of the pitch and Shepard studies must show."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from forehear import PitchListener, goldstein
from forehear.reports.style import styled
from forehear.studies import pitch_zoo, shepard_extensions, simultaneous_pitch


def findings_of(study):
    with styled():
        return study.run(np.random.default_rng(0))


def test_each_shepard_listener_keeps_its_colour_and_has_error_bars():
    findings = findings_of(shepard_extensions)
    axes = findings.figure.axes
    assert len({tuple(line.get_color() for line in ax.lines[:2]) for ax in axes}) == 1
    assert all(len(ax.collections) == 2 for ax in axes)
    # With one context tone at each position, as in the source, the bias reverses halfway.
    for spacing in (0.5, 1, 2):
        rows = findings.numbers.query(f"varied == 'spacing {spacing}' and listener == 'extended'")
        assert_allclose(rows.set_index("value").p[[3, 9]], [1, 0], atol=0.05)


def test_two_notes_are_shown_with_the_noise_function_and_stay_above_the_line_for_guessing():
    _, noise, _, distance = findings_of(simultaneous_pitch).figure.axes
    true, recovered = noise.lines
    for line, tolerance in (true, 1e-9), (recovered, 0.1):
        hz, percent = line.get_xydata().T
        assert_allclose(percent, 100 * goldstein.CodingNoise()(hz), rtol=tolerance)
    *curves, guessing = distance.lines
    assert list(guessing.get_ydata()) == [0.1, 0.1]
    assert min(min(curve.get_ydata()) for curve in curves) > 0.5


def test_each_panel_of_the_zoo_has_a_mean_curve_and_the_predicted_pitches(monkeypatch):
    without_ear = PitchListener(sigma_ms=0.1, noise_variance=0.01)  # which is far quicker
    for name, (listener, _) in (pitch_zoo.LISTENERS | {"Full model": (without_ear, 0)}).items():
        monkeypatch.setitem(pitch_zoo.LISTENERS, name, (listener, 40))
    axes = findings_of(pitch_zoo).figure.axes
    for ax, predicted_hz in zip(axes, [[250], [250], [192, 213.3, 174.5]] * 3, strict=True):
        hearings, mean, marks = ax.lines[:5], ax.lines[5], ax.lines[6:]
        assert_allclose(mean.get_ydata(), np.mean([x.get_ydata() for x in hearings], axis=0))
        assert [x.get_xdata()[0] for x in marks] == pytest.approx(predicted_hz, abs=0.1)
