"""Laws that hold for every kind that is registered, including any that is added later."""

import json

import numpy as np
import outsiders
import pytest
from numpy.testing import assert_allclose

import forehear
from forehear import Steps, stimuli
from forehear.core.kinds import LISTENERS, TASKS
from forehear.core.listener import Setup
from forehear.experiments.procedures import PROCEDURES

RNG = np.random.default_rng(0)
PITCHES, TIMES_S = 60 + RNG.integers(-5, 6, 40), RNG.uniform(0.1, 0.6, 40).cumsum()
NAMES = [*LISTENERS.ours, outsiders.FadingCounts.kind]
OBSERVERS = [TASKS[name].observer for name in TASKS.ours if hasattr(TASKS[name], "observer")]


def melody(rows=slice(None), **options):
    return Steps(PITCHES[rows], "midi_pitch", time_s=TIMES_S[rows], **options)


@pytest.fixture(params=NAMES)
def listener(request):
    return LISTENERS[request.param].prepared({}, Setup(melody())).listener


def through_json(settings):
    return type(settings).from_dict(json.loads(json.dumps(settings.to_dict())))


def test_a_listener_survives_json(listener):
    assert through_json(listener).listen(melody()).identical(listener.listen(melody()))


@pytest.mark.parametrize(
    "kind",
    [*OBSERVERS, forehear.PitchListener, *stimuli.PARADIGMS.values(), *PROCEDURES.values()],
    ids=lambda kind: kind.__name__,
)
def test_other_settings_survive_json(kind):
    assert through_json(kind()) == kind()


@pytest.mark.parametrize("count", [1, 2, 17])
def test_later_steps_change_no_earlier_surprisal(listener, count):
    whole, opening = listener.listen(melody()), listener.listen(melody(slice(count)))
    assert_allclose(whole.surprisal[:count], opening.surprisal, atol=1e-9)
    assert_allclose(whole.predicted[:count], opening.predicted, atol=1e-9)


def test_a_listener_starts_afresh_in_each_group(listener):
    grouped = listener.listen(melody(groups=np.arange(40) // 25))
    assert_allclose(grouped.surprisal[25:], listener.listen(melody(slice(25, None))).surprisal)


def test_a_result_names_its_kind_and_can_be_shown_and_stored(listener, tmp_path):
    heard = listener.listen(melody())
    settings = json.loads(heard.attrs["settings"])
    assert (heard.attrs["kind"], settings["kind"]) == ("expectations", listener.kind)
    assert settings["surprisal_of"] in ("density", "probability")
    assert listener.signal in heard
    forehear.save(heard, tmp_path / "heard.nc", tmp_path / "heard.png")
    assert forehear.summary(forehear.load(tmp_path / "heard.nc")) == forehear.summary(heard)
