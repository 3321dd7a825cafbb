import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import forehear
from forehear import DREX, InputError

RNG = np.random.default_rng(0)
MELODIES = {"a": RNG.normal(60, 2, 30), "b": RNG.normal(70, 5, 20)}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    for name, melody in MELODIES.items():
        np.savetxt(tmp_path / f"in/{name}.txt", melody)
    return tmp_path / "in"


def run(folder, **options):
    """Each input's fate, by name."""
    outcomes = forehear.expect_all(folder, folder.parent / "out", **options)
    return {o.source.name: o.error or ("skipped" if o.skipped else "done") for o in outcomes}


def test_files_are_heard_as_they_are_alone_and_a_bad_one_stops_nothing(folder):
    (folder / "bad.txt").write_text("1\n2\nthree\n")
    fates = run(folder)
    assert "bad.txt: row 3, column x: 'three' is not a number" in fates.pop("bad.txt")
    assert set(fates.values()) == {"done"}
    for name, melody in MELODIES.items():
        written = pd.read_csv(folder.parent / f"out/{name}.csv")
        assert_allclose(written.joint_surprisal, DREX().listen(melody).joint_surprisal)


def test_a_prior_is_pooled_on_request(folder):
    outcomes = forehear.expect_all(folder, prior_from=folder)
    for outcome, heard in zip(outcomes, DREX().listen_all(MELODIES.values()), strict=True):
        assert_allclose(outcome.result.joint_surprisal, heard.joint_surprisal)
        assert "Prior: from a.txt, b.txt" in forehear.summary(outcome.result)


def test_a_rerun_redoes_only_what_a_change_affects(folder):
    def fates(**options):
        return list(run(folder, **options).values())

    assert fates() == ["done", "done"]
    assert fates() == ["skipped", "skipped"]
    assert fates(force=True) == ["done", "done"]
    (folder.parent / "out/a.csv").unlink()
    assert fates() == ["done", "skipped"]
    assert fates(memory=10) == ["done", "done"]
    np.savetxt(folder / "b.txt", [1, 2, 3])
    assert fates(memory=10) == ["skipped", "done"]

    exposure = folder.parent / "exposure.txt"
    np.savetxt(exposure, [50, 60, 70])
    assert fates(prior_from=exposure) == ["done", "done"]
    np.savetxt(folder / "b.txt", [4, 5, 6])
    assert fates(prior_from=exposure) == ["skipped", "done"]
    np.savetxt(exposure, [50, 60, 80])
    assert fates(prior_from=exposure) == ["done", "done"]


def test_a_mended_file_is_heard_on_a_rerun(folder):
    (folder / "c.txt").write_text("1\nx\n")
    run(folder)
    assert run(folder)["a.txt"] == "skipped"
    (folder / "c.txt").write_text("1\n2\n")
    assert list(run(folder).values()) == ["skipped", "skipped", "done"]


def test_files_that_a_batch_did_not_write_are_kept(folder):
    run(folder)
    edited = folder.parent / "out/a.csv"
    edited.write_text("my notes")
    assert "was edited since it was written; choose another" in run(folder)["a.txt"]
    assert edited.read_text() == "my notes"
    assert run(folder, force=True)["a.txt"] == "done"


def test_outputs_beside_the_inputs_are_not_heard_on_a_rerun(folder):
    forehear.expect_all(folder, folder)
    assert [outcome.skipped for outcome in forehear.expect_all(folder, folder)] == [True, True]


def test_an_output_never_replaces_an_input(folder):
    (folder / "a.txt").rename(folder / "a.csv")
    with pytest.raises(InputError, match=r"a\.csv is an input"):
        forehear.expect_all(folder, folder, force=True)


def test_inputs_with_one_name_get_outputs_of_their_own(tmp_path):
    names = ["x/a.txt", "x/a.dat", "y/a.txt", "y/b.txt"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.savetxt(tmp_path / name, [1, 2, 4])
    outcomes = forehear.expect_all([tmp_path / name for name in names], tmp_path / "out")
    written = [outcome.outputs[0].relative_to(tmp_path / "out").as_posix() for outcome in outcomes]
    assert written == ["x/a.txt.csv", "a.dat.csv", "y/a.txt.csv", "b.csv"]


def test_a_table_that_describes_the_sounds_is_not_heard(folder):
    forehear.write_sound(forehear.stimuli.melody([300, 400, 350]), folder / "melody.WAV")
    assert run(folder) == {"melody.WAV": "done"}


def test_several_cores_give_what_one_does(folder):
    for number in range(60):
        np.savetxt(folder / f"{number}.txt", np.random.default_rng(number).normal(size=9))
    alone, together = (forehear.expect_all(folder, jobs=jobs) for jobs in (1, 2))
    assert all(a.result.identical(b.result) for a, b in zip(alone, together, strict=True))


def test_another_input_of_the_same_name_does_not_replace_a_result(folder):
    run(folder)
    other = folder.with_name("other")
    other.mkdir()
    np.savetxt(other / "a.txt", MELODIES["b"])
    assert "holds the results of other data" in run(other)["a.txt"]
    assert set(run(folder.rename(folder.with_name("moved"))).values()) == {"skipped"}
    assert run(other, force=True) == {"a.txt": "done"}


def test_reused_workers_follow_a_change_of_folder(tmp_path, monkeypatch):
    for mean in (60, 70):
        (tmp_path / f"{mean}/in").mkdir(parents=True)
        monkeypatch.chdir(tmp_path / str(mean))
        for n in range(60):  # enough to be worth processes
            np.savetxt(f"in/{n}.txt", [mean, mean + 1])
        forehear.expect_all("in", "out", jobs=2)
        assert pd.read_csv("out/0.csv").x[0] == mean
