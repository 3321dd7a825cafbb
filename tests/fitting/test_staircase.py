"""The transformed up-down staircase, against tracks worked by hand and Levitt's closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr, ndtri

from forehear import InputError, Staircase
from forehear.fitting.adaptive.storing import load_rule, save_rule

POOL = pd.DataFrame({"level_db": np.arange(41.0)})


def levels_heard(staircase, responses):
    for response in responses:
        staircase.update(staircase.next(), response)
    return staircase.trials().iloc[:, 0].tolist()


def test_steps_shrink_after_every_two_reversals_and_a_miss_changes_nothing(tmp_path):
    staircase = Staircase(POOL, "level_db", start=30, steps=(8, 2), reversals=4, seed=0)
    responses = [1, 1, 1, 0, 1, None, 1, 0, 0, 1, 1]
    assert levels_heard(staircase, responses) == [30, 30, 22, 22, 30, 30, 30, 28, 30, 32, 32]
    assert staircase.next() is None
    assert staircase.estimate() == {"threshold": 30}
    save_rule(staircase.rule, tmp_path / "rule.npz")
    rule = load_rule(tmp_path / "rule.npz")
    assert [rule.next(staircase.history[:n], 0) for n in (7, 11)] == [28, None]


def test_steps_may_be_factors_and_the_task_may_get_harder_upward():
    pool = pd.DataFrame({"gap_ms": 2.0 ** np.arange(8)})
    staircase = Staircase(pool, "gap_ms", down=1, steps=4, scale="log", falling=True)
    assert levels_heard(staircase, [1, 1, 0, 1, 0]) == [1, 4, 16, 4, 16]
    assert staircase.estimate()["threshold"] == pytest.approx(8)


@pytest.mark.parametrize(
    ("down", "up", "rate"), [(1, 1, 0.5), (2, 1, 0.7071), (3, 1, 0.7937), (1, 2, 0.2929)]
)
def test_it_converges_where_levitt_says(down, up, rate):
    rng, p = np.random.default_rng(0), ndtr((POOL.level_db.to_numpy() - 20) / 6)
    staircase = Staircase(POOL, "level_db", down=down, up=up)
    estimates = []
    for seed in range(6):
        session = staircase.restarted(seed)
        for _ in range(250):
            session.update(row := session.next(), int(rng.random() < p[row]))
        estimates.append(session.estimate()["threshold"])
    # One session's SD is about 0.6 dB, and the rules' targets are 1.6 dB apart or more.
    assert np.mean(estimates) == pytest.approx(20 + 6 * ndtri(rate), abs=0.6)


def test_a_listener_who_never_errs_is_flagged_and_never_called_precise():
    staircase = Staircase(POOL, "level_db", precision={"threshold": 1}, n_trials=40)
    assert levels_heard(staircase, [1] * 39)[-1] == 0
    assert not staircase.finished
    assert staircase.summary().at_bound.item()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start": 50}, "from 0 to 40"),
        ({"scale": "log"}, "levels must be above 0"),
        ({"steps": (4, 0)}, "a step must be above 0"),
        ({"down": 0}, "down must be a whole number"),
        ({"where": "level_db=3"}, "needs two"),
        ({"step": 2}, "each option must be one of"),
    ],
)
def test_what_cannot_be_a_staircase_is_explained(options, cause):
    with pytest.raises(InputError, match=cause):
        Staircase(POOL, "level_db", **options)
