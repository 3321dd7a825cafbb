from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import plain_memory
import pytest
from numpy.testing import assert_allclose
from scipy.stats import mannwhitneyu

import forehear
from forehear import PPM, InputError, Steps

RNG = np.random.default_rng(0)
SYMBOLS, ONSETS_S = RNG.integers(3, size=70), RNG.uniform(0.05, 0.4, 70).cumsum()
PHASES = {"short_s": 2, "short_weight": 0.9, "long_weight": 0.3, "half_life_s": 1, "asymptote": 0.1}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"order": 0},
        {"preset": "human"},
        {"preset": "long-term", "buffer_items": 2},
        {**PHASES, "buffer_items": 5, "buffer_s": 1, "buffer_weight": 2},
        {**PHASES, "buffer_items": 0, "buffer_s": 0},
        {**PHASES, "buffer_s": 0.6, "within_buffer": True},
    ],
)
def test_the_running_sums_equal_a_search_of_every_ngram(settings):
    listener = PPM(**settings, alphabet_size=5)
    heard = listener.listen(Steps(SYMBOLS, time_s=ONSETS_S))
    assert_allclose(heard.joint_surprisal, plain_memory.ppm(SYMBOLS, ONSETS_S, 5, listener), 1e-6)


def test_order_one_learns_the_transition_probabilities():
    rng, x, p = np.random.default_rng(1), [0], np.array([[0.8, 0.2], [0.4, 0.6]])
    for draw in rng.random(8000):
        x.append(int(draw > p[x[-1], 0]))
    heard = PPM(order=1).listen(x).isel(time=slice(-50, None))
    assert_allclose(2**-heard.joint_surprisal, p[x[-51:-1], x[-50:]], atol=0.02)
    assert_allclose(heard.entropy[:, 0], -(p * np.log2(p)).sum(axis=1)[x[-51:-1]], atol=0.03)


def test_the_rank_statistic_is_the_largest_of_mann_whitneys():
    rng = np.random.default_rng(2)
    x = np.append(rng.integers(12, size=240), np.tile(rng.permutation(12), 5))
    heard = PPM(preset="human", noise_seed=0).listen(Steps(x, time_s=np.arange(300) * 0.05))
    for end in (30, 300):
        bits = heard.joint_surprisal.values[:end][-256:].round(9)
        k, n = np.arange(2, len(bits) - 1), len(bits)
        u = np.array([mannwhitneyu(bits[:i], bits[i:], method="asymptotic").statistic for i in k])
        z = (u - k * (n - k) / 2) / np.sqrt(k * (n - k) * (n + 1) / 12)
        assert heard.rank_statistic[end - 1] == pytest.approx(np.abs(z).max())
    assert heard.rank_statistic[:240].max() < 4 < heard.rank_statistic[-1]
    assert heard.surprisal_drop[239] < 0.5 < heard.surprisal_drop[-1]


def test_noise_follows_its_seed():
    steps = Steps(SYMBOLS, time_s=ONSETS_S)
    a, b, c = (PPM(preset="human", noise_seed=n).listen(steps).surprisal for n in (1, 1, 2))
    assert a.equals(b)
    assert not a.equals(c)


def test_by_default_surprisal_is_a_typical_listeners_and_the_rank_statistic_is_one_draws():
    steps = Steps(np.random.default_rng(0).integers(20, size=120), time_s=np.arange(120) * 0.05)
    heard = (listener := PPM(preset="human")).listen(steps)
    draws = [replace(listener, noise_seed=seed).listen(steps) for seed in range(40)]
    average = np.mean([each.joint_surprisal for each in draws[1:]], axis=0)
    assert np.corrcoef(heard.joint_surprisal, average)[0, 1] > 0.7
    assert np.corrcoef(draws[0].joint_surprisal, average)[0, 1] < 0.5
    assert heard.rank_statistic.equals(draws[0].rank_statistic)
    for signal in listener.outputs:
        assert_allclose(listener.course(steps, signal), heard[signal])


def test_a_corpus_is_learned_by_label_and_every_group_starts_from_it():
    familiar = PPM(order=1).exposed_to([Steps.of_labels("XYZ" * 20)])
    heard = familiar.listen(Steps.of_labels("YZYZ" * 2, groups=[0] * 4 + [1] * 4))
    assert_allclose(heard.joint_surprisal[:4], heard.joint_surprisal[4:])
    assert heard.joint_surprisal[1] < 0.1 < 5 < heard.joint_surprisal[2]
    assert forehear.to_frame(heard).x_predicted[2] == "X"
    assert PPM.from_dict(familiar.to_dict()) == familiar


def test_carried_counts_are_those_of_a_corpus_and_decay_in_the_pause():
    listener = PPM(preset="long-term", buffer_items=0)
    first, second = (Steps(SYMBOLS[r], time_s=ONSETS_S[r]) for r in (slice(35), slice(35, None)))
    both = Steps(SYMBOLS, time_s=ONSETS_S, groups=np.arange(70) // 35)
    exposed = listener.exposed_to([first]).listen(second).joint_surprisal
    assert_allclose(listener.listen(both).joint_surprisal[35:], exposed)
    later = replace(listener, pause_s=1e6).listen(both).joint_surprisal[35:]
    assert_allclose(later, listener.listen(second).joint_surprisal, atol=1e-6)


def test_no_context_spans_a_silence():
    heard = PPM(order=3).listen(Steps.of_labels([*"ABC" * 9, None, "A"])).joint_surprisal
    assert np.isnan(heard[-2])
    assert heard[-1] == pytest.approx(np.log2(3))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: PPM().listen(np.linspace(0, 1, 600)), "use the listener memory or drex"),
        (lambda: PPM(alphabet_size=2).listen([1, 2, 3]), "3 symbols, but alphabet_size is 2"),
        (lambda: PPM(alphabet=[["A"]]).listen([1, 2]), "labels in one place and numbers"),
        (lambda: PPM(preset="human").listen([1, 2]), "needs the time of each step"),
        (lambda: PPM(asymptote=2), "weights cannot grow"),
        (lambda: PPM(corpus=[{"symbols": [[3]], "time_s": [0]}]), "as exposed_to made it"),
    ],
)
def test_refusals(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_the_command_hears_syllables_and_points_to_ppm_without_it(run):
    Path("heard.csv").write_text("syllable\n" + "tu\npi\nro\n" * 20)
    Path("test.csv").write_text("syllable\nro\ntu\nro\n")
    assert "give --listener ppm" in run("expect test.csv --feature syllable")[2]
    assert "give --listener ppm" in run("expect test.csv")[2]
    status, _, _ = run("expect test.csv --listener ppm --prior-from heard.csv -o a.csv -o a.png")
    table = pd.read_csv("a.csv")
    assert (status, table.syllable_predicted[1:].tolist()) == (0, ["tu", "pi"])
    assert table.syllable.tolist() == ["ro", "tu", "ro"]
    Path("test.csv").write_text("syllable\ntu\nro\n")
    assert forehear.to_frame(forehear.expect("test.csv", listener="ppm")).syllable[0] == "tu"
    assert table.joint_surprisal[1] < 0.1 < 5 < table.joint_surprisal[2]


@pytest.mark.parametrize("listener", [forehear.PPM(), forehear.MemoryListener(learn=1)])
def test_material_may_be_given_as_listen_takes_it(listener):
    tones = [60, 75, 66] * 4
    expected = listener.exposed_to([forehear.Steps(tones)])
    assert listener.exposed_to([tones]) == listener.exposed_to(forehear.Steps(tones)) == expected
    with pytest.raises(forehear.InputError, match="a list of sequences"):
        listener.exposed_to([])


def test_measurements_that_never_recur_are_noted(caplog):
    forehear.expect(pd.DataFrame({"x": np.tile(np.arange(40), 2)}), listener="ppm")
    assert "occur once" not in caplog.text
    forehear.expect(pd.DataFrame({"x": np.arange(80)}), listener="ppm")
    assert "occur once" in caplog.text
