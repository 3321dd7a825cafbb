"""The one rule for replacing a file, for every verb against every other verb's files."""

import json
import os
import re
import shutil
from hashlib import sha256
from pathlib import Path

import pandas as pd
import pytest
from product.verbs import COMMANDS, FIT, files_in

from forehear import InputError
from forehear.workflows.folder import Folder, Inputs
from forehear.workflows.listening import Listening

NAMED = [name for name, (command, _) in COMMANDS.items() if "out/a.csv" in command]
BATCHES = [name for name in COMMANDS if "batch" in name]
FOLDERS = [name for name in COMMANDS if name not in NAMED + BATCHES]
EEG, GPFA = COMMANDS["eeg"][0], COMMANDS["gpfa"][0]

pytestmark = pytest.mark.usefixtures("inputs")


@pytest.fixture
def done(run):
    def done(command):
        status, _, error = run(command)
        assert status == 0, error
        return error

    return done


@pytest.fixture
def refused(run):
    """Run a command that must fail and change nothing, and give its message."""

    def refused(command):
        before = files_in()
        status, _, error = run(command)
        assert (status, files_in() == before) == (1, True), command
        return error

    return refused


def aimed(name, table):
    """The command of a verb that can be made to write a table of any name."""
    command, usual = COMMANDS[name]
    if name in NAMED:
        return command.replace(f"out/{usual}", f"out/{table}")
    (sound := Path(table).with_suffix(".wav")).write_bytes(Path("tone.wav").read_bytes())
    return command.replace("tone.wav", str(sound))


def of_another_verb(name, others):
    return [other for other in others if other.split()[0] != name.split()[0]]


@pytest.mark.parametrize("first", COMMANDS)
def test_a_verb_replaces_its_own_unedited_files_and_no_one_else_may(done, refused, first):
    command, table = COMMANDS[first]
    done(command)
    for second in of_another_verb(first, NAMED + BATCHES):
        assert "--force" in refused(aimed(second, table))
    done(command)
    pd.read_csv(f"out/{table}").assign(rating=3).to_csv(f"out/{table}", index=False)
    assert f"{table} was edited since" in refused(command)


@pytest.mark.parametrize("second", FOLDERS)
def test_a_folder_of_results_replaces_no_file_of_another_verb(done, refused, second):
    command, table = COMMANDS[second]
    for first in NAMED + BATCHES:
        done(aimed(first, table))
        assert f"{table} was written by `forehear {first.split()[0]}`" in refused(command)
        shutil.rmtree("out")


@pytest.mark.parametrize("order", [FOLDERS, FOLDERS[::-1]])
def test_verbs_that_share_a_folder_leave_each_others_files(run, order):
    for name in order:
        before = files_in()
        status, _, error = run(COMMANDS[name][0])
        assert status == 0 or re.search("(scores.csv|methods.json) was written by", error)
        assert before.items() <= files_in().items()


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "recover"])
def test_a_users_own_file_needs_force(done, refused, name):
    command, table = COMMANDS[name]
    Path("out").mkdir()
    Path("out", table).write_text("listener,run,trial,block,joint_surprisal,f0_low_hz,p,response\n")
    assert f"{table} is in the way" in refused(command)
    done(f"{command} --force")
    done(command)


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("experiment", "experiment.json"),
        ("stimuli", "settings.json"),
        ("gpfa", "model.json"),
        ("gpfa", "result.nc"),
        ("replicate", "findings.json"),
        ("replicate", "oddball.png"),
    ],
)
def test_expect_replaces_no_description_model_or_figure(done, refused, name, file):
    done(COMMANDS[name][0])
    assert f"written by `forehear {name}`" in refused(f"expect tone.wav -o out/{file}")


def test_expect_replaces_no_fitted_listener(done, refused):
    done(FIT.replace("linear", "observer-fixed"))
    assert "--force" in refused("expect tone.wav -o out/listeners/trials.json")


def test_a_named_file_takes_another_inputs_result_but_a_batchs_does_not(done, refused):
    shutil.copy("events.csv", "other.csv")
    done("expect tone.wav -o out/tone.csv")
    done("expect other.csv --feature x -o out/tone.csv")
    assert "other data" in refused("expect tone.wav -o out/")
    done("expect tone.wav -o out/tone.csv")
    done("expect tone.wav -o out/")
    assert "other data" in refused("expect other.csv --feature x -o out/tone.csv")


@pytest.mark.parametrize(
    ("command", "old", "new"),
    [(EEG, "person_", "person2_"), (GPFA, "spikes", "spikes2"), (FIT, "trials", "trials2")],
)
def test_one_shared_input_does_not_make_them_the_same_data(done, refused, command, old, new):
    done(command)
    assert "results of other data" in refused(command.replace(old, new))
    done(f"{command.replace(old, new)} --force")


def test_results_belong_to_their_events_too(done, refused):
    done(EEG)
    pd.read_csv("events.csv")[1:].to_csv("others.csv", index=False)
    assert "results of other data" in refused(EEG.replace("events.csv", "others.csv"))


def test_data_may_be_moved_mended_or_added_to_but_not_left_out(done, refused):
    done(FIT)
    Path("data").mkdir()
    shutil.move("trials.csv", "data")
    done(whole := FIT.replace("trials.csv", "data"))
    pd.read_csv("data/trials.csv")[1:].to_csv("data/trials.csv", index=False)
    done(whole)
    shutil.move("trials2.csv", "data")
    done(whole)
    assert "results of other data" in refused(FIT.replace("trials.csv", "data/trials.csv"))


def test_other_rows_of_one_table_are_other_data(done, refused):
    tables = [pd.read_csv(f"trials{n}.csv").assign(listener=f"s{n}") for n in ("", "2")]
    pd.concat(tables).to_csv("trials.csv", index=False)
    done(f"{FIT} --where listener=s")
    assert "results of other data" in refused(f"{FIT} --where listener=s2")


@pytest.mark.parametrize("name", ["stimuli", "experiment", "responses"])
def test_the_same_bytes_need_no_record(done, name):
    done(COMMANDS[name][0])
    before = files_in()
    shutil.rmtree("out/.forehear")
    done(COMMANDS[name][0])
    assert files_in() == before


def test_the_check_comes_before_the_work_and_again_after_it(run, monkeypatch):
    Path("a.csv").touch()  # as from mktemp
    listen, heard = Listening.hear, []

    def listen_while_the_user_saves(*arguments):
        heard.append(Path("a.csv").write_text("mine"))
        return listen(*arguments)

    monkeypatch.setattr(Listening, "hear", listen_while_the_user_saves)
    for _ in range(2):
        assert "a.csv is in the way" in run("expect tone.wav -o b.csv -o a.csv")[2]
    assert (len(heard), Path("a.csv").read_text(), Path("b.csv").exists()) == (1, "mine", False)


def test_force_replaces_no_input_and_no_folder(refused):
    Path("out/latents.csv").mkdir(parents=True)
    Path("out/latents.csv/mine.txt").write_text("mine")
    assert "this is a folder" in refused(f"{GPFA} --force")
    shutil.copy("model.json", "out")
    assert "is an input" in refused(f"{GPFA.replace('model.json', 'out/model.json')} --force")


def test_a_named_link_is_written_through(done):
    Path("out").mkdir()
    Path("link.csv").symlink_to("out/a.csv")
    for memory in (5, 6):
        done(f"expect tone.wav --memory {memory} -o link.csv")
    assert Path("link.csv").is_symlink()
    assert "joint_surprisal" in pd.read_csv("out/a.csv")


def test_a_batch_hears_the_sounds_that_another_verb_wrote(done):
    done(COMMANDS["stimuli"][0])
    assert "1 done" in done("expect out -o out/")


def test_people_who_share_a_folder_share_its_records(done):
    Path("out").mkdir()
    Path("out").chmod(0o1777)
    done("expect tone.wav -o out/a.csv")
    assert Path("out/.forehear").stat().st_mode == Path("out").stat().st_mode


def test_a_folder_takes_finished_files_from_its_scratch():
    folder = Folder("out", ["big/*"], Inputs([], [], []), False, verb="eeg")
    with folder.scratch() as scratch:
        (scratch / "x").write_text("large")
        (scratch / "unused").touch()
        inode = (scratch / "x").stat().st_ino
        folder.write({"big/1.csv": scratch / "x", "big/2.bin": b"small"})
    assert Path("out/big/1.csv").stat().st_ino == inode
    assert sorted(os.listdir("out")) == [".forehear", "big"]  # noqa: PTH208
    Path("out/big/1.csv").write_text("edited")
    with pytest.raises(InputError, match="was edited"):
        Folder("out", ["big/*"], Inputs([], [], []), False, verb="eeg")


def as_release_one_left(name, cause, origin):
    """A file with its record. A sample cannot be stored, as the record names full paths."""
    Path("out/.forehear").mkdir(parents=True)
    Path("out", name).write_text("earlier")
    record = {
        "output": name,
        "cause": cause,
        "origin": [sha256(part).hexdigest() for part in origin],
        "content": sha256(b"earlier").hexdigest(),
    }
    file = f"out/.forehear/{sha256(name.encode()).hexdigest()[:32]}.json"
    Path(file).write_text(json.dumps(record))


def place(name):
    return os.fsencode(Path(name).resolve())


def test_an_analysis_knows_its_folder_from_the_first_release(done, refused):
    origin = [place("spikes.csv"), place("model.json"), Path("spikes.csv").read_bytes()]
    as_release_one_left("latents.csv", "", origin)
    assert "--force" in refused(GPFA.replace("spikes", "spikes2"))
    assert "--force" in refused("expect spikes.csv --feature time_s -o out/latents.csv")
    done(GPFA)


def test_a_batch_of_the_first_release_needs_force_once_as_its_verb_is_unknown(done, refused):
    as_release_one_left("tone.csv", "key", [place("tone.wav"), Path("tone.wav").read_bytes()])
    assert "no record that this command wrote it" in refused("pitch tone.wav -o out/")
    done("expect tone.wav -o out/ --force")
    assert "1 skipped" in done("expect tone.wav -o out/")
