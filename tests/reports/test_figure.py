import numpy as np
import pytest
from numpy.testing import assert_allclose

import forehear
from forehear import DREX

COUNTS = 1.0 + np.random.default_rng(0).poisson(4, 3000)


@pytest.mark.parametrize("steps", [90, 3000])
def test_panels_are_the_results_own_beliefs_and_densities_thinned(steps):
    listener = DREX(memory=50, hazard=np.linspace(0.01, 0.1, steps))
    options = {"groups": np.arange(steps) % 3}
    density, beliefs = DREX.panels(heard := listener.listen(COUNTS[:steps], **options), ["x"])
    grid = (density.edges[1:] + density.edges[:-1]) / 2
    whole = listener.listen(COUNTS[:steps], extras=["beliefs"], grid=grid, **options)
    rows = np.argsort(heard.group_of_step.values, kind="stable")[density.starts]
    assert_allclose(density.shades, whole.density[rows, 0], atol=1e-4)
    firsts = np.ceil(beliefs.edges[:-1]).astype(int)
    assert_allclose(
        beliefs.shades, np.add.reduceat(whole.beliefs[rows].values, firsts, 1), atol=1e-9
    )


def test_thinning_keeps_the_peak_of_surprisal():
    x = np.random.default_rng(0).normal(size=20_000)
    x[12_345] = 30
    heard = DREX(memory=10).listen(x)
    times, bits = forehear.plot(heard).axes[2].lines[0].get_data()
    assert len(times) <= 6000
    assert (times[bits.argmax()], bits.max()) == (12_345, heard.joint_surprisal.max())


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("SVG", b"<?xml")]
)
def test_every_family_is_drawn_in_every_format(tmp_path, suffix, start):
    x = np.tile(COUNTS[:30, None], 4)
    x[[3, 5]] = np.nan
    listener = DREX(["gaussian", "lognormal", "mixture", "poisson"], order=[2, 2, 1, 3])
    heard = listener.listen(x, features=["$^$", "<b>", "c_hz", "d"], threshold=0)
    forehear.save(heard, tmp_path / f"a.{suffix}")
    assert (tmp_path / f"a.{suffix}").read_bytes().startswith(start)


def test_a_single_step_is_drawn():
    heard = DREX().with_prior_from([COUNTS]).listen([3])
    labels = [ax.get_ylabel() for ax in forehear.plot(heard).axes[:3]]
    assert labels == ["x", "Context length (steps)", "Surprisal (bits)"]
