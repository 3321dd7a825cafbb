"""The report that `fit` and `eeg` write: its verdict, its tables, its methods and its page."""

import base64
import json
import re
import shutil
from contextlib import chdir
from dataclasses import dataclass
from html import unescape
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browsers import chromium
from scipy import stats
from scipy.special import ndtr

import forehear
from forehear import Free, InputError, eeg, stimuli
from forehear.core.kinds import LISTENERS, TASKS
from forehear.core.methods import cited_by
from forehear.reports.fits import plot_predictions
from forehear.reports.html.tables import readable
from forehear.tasks.verdicts import on_rivals

QUICK = {"folds": 3, "jobs": 1}
COARSE = {"x": "level", "grid": {"threshold": 20, "width": 10, "lapse": 2}, **QUICK}
MARKUP = "<img src=x onerror=alert(1)>"
OLD = Path(__file__).parent / "format-1"


def answers(thresholds, slope=0.4):
    """Simulate 120 trials of each listener. Every other one is a musician."""
    rng, level = np.random.default_rng(0), np.repeat(np.arange(0, 24, 4), 20)
    return pd.concat(
        pd.DataFrame(
            {"listener": f"s{n}", "group": ["other", "musician"][n % 2], "level": level}
        ).assign(response=1.0 * (rng.random(120) < ndtr(slope * (level - threshold))))
        for n, threshold in enumerate(thresholds)
    ).reset_index(drop=True)


def text_of(page):
    body = re.sub(r"<(style|script)>.*?</\1>", "", page.read_text("utf-8"), flags=re.DOTALL)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", body)).split())


def assert_all_cited(methods):
    """Each citation in the text has a reference, and each reference is cited."""
    text = " ".join(methods.paragraphs)
    cited = re.findall(r"([A-Z][\w-]+)(?: et al\.| & \w+)?,? \(?((?:19|20)\d\d)[);]", text)
    listed = [re.match(r"([\w-]+).*?\((\d{4})\)", each) for each in methods.references]
    assert set(cited) == {each.groups() for each in listed if each}


@pytest.fixture(scope="module")
def groups(tmp_path_factory):
    trials = answers([12, 7] * 4).replace({"listener": {"s0": MARKUP}}).assign(part="main")
    trials.loc[[130, 131, 132], "response"] = np.nan
    extra = pd.DataFrame({"listener": ["s1", "lone"], "part": ["practice", "main"]})
    trials = pd.concat([trials, extra.assign(group="musician", level=4, response=1)])
    folder = tmp_path_factory.mktemp("groups")
    options = {"compare": "group", "where": "part=main", "ranges": {"threshold": (1, 19)}}
    return forehear.fit("psychometric", trials, folder, **options, **COARSE), folder


def test_the_verdict_comes_first_and_the_methods_last(groups):
    fits, folder = groups
    text, verdict = text_of(folder / "report.html"), fits.verdict()
    assert "reliably better than a baseline" in verdict[0]
    assert verdict[1].startswith("The mean threshold is higher for other than for musician")
    places = [
        text.index(x) for x in (verdict[0], "Each fitted function", fits.methods.paragraphs[0])
    ]
    assert places == sorted(places)


def test_the_methods_are_those_of_the_run(groups):
    text = str(groups[0].methods)
    for part in [
        "957 responses from 8 listeners (117 to 120 each)",
        "another 3 trials, which had no response",
        "Only the rows with part=main",
        "1 further listener with fewer than two responses",
        "musician (n = 4) and other (n = 4)",
        "threshold, with a uniform prior from 1 to 19 (20 cells)",
        "Where a prior was log-uniform, the mean and interval were of the logarithm",
        "partially pooled",
        "3-fold",
        f"forehear {version('forehear')}",
        f"NumPy {np.__version__}",
    ]:
        assert part in text
    assert "Laplace" not in text


def test_the_page_holds_the_folders_own_figures(groups):
    embedded = re.findall(r'base64,([^"]*)', (groups[1] / "report.html").read_text("utf-8"))
    figures = {file.read_bytes() for file in groups[1].glob("*.png")}
    assert len(figures) == 3
    assert {base64.b64decode(each) for each in embedded} == figures


def test_a_reopened_folder_gives_the_same_report_in_a_line(groups, tmp_path):
    forehear.save(forehear.load(groups[1]), tmp_path / "again.html")
    assert text_of(tmp_path / "again.html") == text_of(groups[1] / "report.html")
    with pytest.raises(InputError, match=r"not read back from \.html"):
        forehear.load(tmp_path / "again.html")


def test_with_no_effect_the_verdict_says_so_and_gives_no_estimate():
    fits = forehear.fit("psychometric", answers([0] * 3, slope=0), method="laplace", **COARSE)
    assert fits.verdict()[0].startswith("No effect was found")
    assert not re.search(r"\d", "".join(fits.verdict()))
    assert "Laplace approximation" in str(fits.methods)
    assert "cells" not in str(fits.methods)


def test_the_estimates_from_chosen_trials_are_shown_though_no_model_beats_the_baseline(tmp_path):
    trials = answers([0], slope=0).assign(chosen_by="adaptive")
    fits = forehear.fit("psychometric", trials, tmp_path, **COARSE)
    assert not fits.beats_baseline
    assert re.search(r"threshold = .* \(95% interval", fits.verdict()[1])
    assert "mean little" not in text_of(tmp_path / "report.html")


def test_a_simulated_probability_is_not_suspected_of_naming_listeners(caplog):
    design = answers([0])[["level"]]
    trials = forehear.simulate("psychometric", design, x="level", threshold=9, width=9, seed=0)
    forehear.fit("psychometric", trials, **COARSE)
    assert "one listener" not in caplog.text


def test_conditions_are_drawn_in_the_order_of_their_numbers():
    names = ["fall-2", "fall-10", "gap=-10", "gap=-2", "gap=0.25", "gap=0.5", "gap=2", "gap=10"]
    table = pd.DataFrame({"listener": "a", "condition": names[::-1], "response": 1.0, "p": 0.5})
    assert [x.get_text() for x in plot_predictions(table).axes[0].get_xticklabels()] == names


def test_a_report_names_a_saved_listener_without_its_folder(tmp_path):
    forehear.expect(
        pd.DataFrame({"pitch_st": [0, 3, -5]}), saved := tmp_path / "mine.json", features="pitch_st"
    )
    design = stimuli.Fractal(repeats=4, tones=8).design(rng=0)
    trials = forehear.simulate("ratings", design, features="pitch_st", seed=0)
    fits = forehear.fit("ratings", trials, features="pitch_st", listener=str(saved), **QUICK)
    assert "listener = mine.json" in fits.methods.facts["Options"]
    assert tmp_path.name not in repr(fits.methods)


def test_a_fit_of_change_without_conditions_reopens_with_all_its_tables(tmp_path):
    design = stimuli.Fractal(repeats=2, tones=8).design(rng=0).drop(columns="condition")
    trials = forehear.simulate("change", design, features="pitch_st", seed=0)
    options = {"features": "pitch_st", "order": 1, "grid": {"memory": 2, "noise": 2}, **QUICK}
    fits = forehear.fit("change", trials, tmp_path, **options)
    assert type(again := forehear.load(tmp_path)) is type(fits)
    assert again.conditions.empty
    assert "settings" not in again.methods.facts["Options"]


def test_groups_that_are_alike_are_not_said_to_differ():
    fits = forehear.fit("psychometric", answers([10] * 6), compare="group", **COARSE)
    assert fits.verdict()[1].startswith("No difference between the groups was found")


@pytest.mark.parametrize("gain", [0, 0.5, 1, 2])
def test_a_model_is_ahead_of_its_rival_as_a_paired_t_test_has_it(gain):
    gaps = np.random.default_rng(1).normal(gain, 1, 8)
    scores = pd.DataFrame({"model": ["a", "b"], "listeners_best": [5, 3]})
    scores = scores.assign(difference=[0, -abs(gaps.mean())], standard_error=[0, stats.sem(gaps)])
    (sentence,) = on_rivals(scores)
    assert ("not reliably" in sentence) == (stats.ttest_1samp(gaps, 0).pvalue > 0.05)


@pytest.mark.parametrize(("pull", "opening"), [(0, "No bias"), (0.15, "Earlier tones bias")])
def test_contraction_is_told_from_merely_following_the_tones(pull, opening):
    design = stimuli.Contraction(repeats=500).design(rng=0)[["f1_hz", "f2_hz"]]
    first, second = np.log2(design.to_numpy()).T
    p = ndtr(8 * (first - pull * (first - first.mean()) - second))
    trials = design.assign(response=np.random.default_rng(0).random(len(p)) < p)
    fits = forehear.fit("contraction", trials, models="no-bias,linear", **QUICK)
    assert fits.verdict()[0].startswith(opening)
    assert (fits.beats_baseline, fits.has_effect) == (True, bool(pull))
    assert_all_cited(fits.methods)


def test_an_outside_model_and_task_describe_themselves():
    def curve(trials, values):
        return forehear.Bernoulli(ndtr(0.4 * (trials.level.to_numpy() - values["centre"])))

    told = {"description": "a probit (Doe, 2020).", "references": "Doe, J. (2020). Probits."}

    @dataclass(frozen=True, kw_only=True)
    class Loudness(forehear.Task, listed=False):
        name = "loudness"
        description = "Listeners said whether a tone was loud."

        def models(self, trials):
            free = Free(0, 20, cells=20)
            return {
                "a": forehear.model(curve, centre=free, **told),
                "b": forehear.model(curve, centre=free),
            }

    methods = forehear.fit(Loudness(), answers([10]), **QUICK).methods
    assert methods.paragraphs[0] == (
        "Listeners said whether a tone was loud. We fitted 120 responses from 1 listener. "
        'The model "a" was a probit (Doe, 2020). The model "b" was defined outside forehear.'
    )
    assert methods.references == ["Doe, J. (2020). Probits."]
    with pytest.raises(InputError, match="give a parameter another name"):
        forehear.model(curve, description=Free(0, 1))


def test_each_of_our_tasks_and_listeners_is_described_with_its_references():
    for thing in [*(TASKS[x]() for x in TASKS.ours), *(LISTENERS[x]() for x in LISTENERS.ours)]:
        years = re.findall(r"\d{4}(?=\))", thing.description)
        assert thing.description
        assert years == re.findall(r"(?<=\()\d{4}(?=\))", " ".join(cited_by(thing)))


def test_a_table_has_words_intervals_and_few_digits():
    table = pd.DataFrame(
        {
            "listener": ["007", "b"],
            "standard_hz": [1000.5, 250],
            "centre": [1000.4321, 998.1],
            "centre_low": [1000.11, 997.7],
            "centre_high": [1000.72, 998.5],
            "memory": [np.inf, 12.3456],
            "p": [1e-7, 0.04321],
            "beats_baseline": [True, False],
            "at_bound": ["", ""],
        }
    )
    assert {column.heading: column.cells for column in readable(table).columns} == {
        "Listener": ["007", "b"],
        "Standard (Hz)": ["1000.5", "250"],
        "Centre, with 95% interval": [
            "1,000.43 (1,000.11 to 1,000.72)",
            "998.10 (997.70 to 998.50)",
        ],
        "Memory": ["unlimited", "12.3"],
        "p": ["< 0.001", "0.043"],
        "Beats the baseline": ["yes", "no"],
    }
    long = readable(pd.DataFrame({"n": range(2000)}))
    assert (len(long.columns[0].cells), long.length) == (500, 2000)


def regression(size, people=1, **options):
    rng = np.random.default_rng(0)
    events = pd.DataFrame({"time_s": 1 + np.arange(120) / 3, "pitch_st": rng.normal(0, 2, 120)})
    events.to_csv("events.csv", index=False)
    files = [f"sub-{n}_raw.fif" for n in range(people)]
    for n, file in enumerate(files):
        raw = eeg.simulate(events, {"pitch_st": (0.1, size)}, rate_hz=128, rng=n)
        raw.pick(["Cz", "Fz"]).save(file, verbose=False)
    return forehear.regress_eeg(files, "events.csv", span_s=(0, 0.25), **options)


@pytest.mark.parametrize("method", ["erp", "trf"])
@pytest.mark.parametrize("size", [0, 5])
def test_the_verdict_on_eeg_follows_the_planted_effect(tmp_path, method, size):
    with chdir(tmp_path):
        found = regression(size, predictors="pitch_st", method=method)
    assert found.verdict()[0].startswith("No effect of pitch_st") == (size == 0) != found.has_effect
    assert ("Crosse" in str(found.methods)) == (method == "trf") != ("Kutas" in str(found.methods))
    assert_all_cited(found.methods)


def test_the_methods_of_eeg_are_those_of_the_run(tmp_path):
    options = {"band_hz": (0.5, 20), "reject": 150, "overlap": False, "delay_s": 0.01}
    with chdir(tmp_path):
        found = regression(0, 2, features="pitch_st", model=forehear.DREX(memory=9), **options)
    assert found.verdict()[0].startswith("There are too few people for a verdict")
    for part in [
        "2 EEG channels in 2 recordings from 2 people",
        "from 0.5 to 20 Hz",
        "over 150 µV",
        "of 240 events",
        "plus 0.01 s",
        "memory = 9",
        "from 0 to 250 ms",
        "without correction for the overlap",
    ]:
        assert part in str(found.methods)
    assert_all_cited(found.methods)


def test_a_folder_of_format_1_gets_a_report_that_invents_no_methods(tmp_path):
    for kind in ("fit", "contraction", "eeg"):
        forehear.save(forehear.load(OLD / kind), tmp_path / kind)
        assert "saved without its methods" in text_of(tmp_path / kind / "report.html")
    assert forehear.load(tmp_path / "eeg").facts["Filter"] == "1 to 30 Hz"
    (tmp_path / "eeg/methods.json").unlink()
    with pytest.raises(InputError, match=r"methods\.json is missing"):
        forehear.load(tmp_path / "eeg")


def test_stored_methods_open_and_damaged_ones_are_refused(tmp_path):
    shutil.copytree(OLD / "fit", folder := tmp_path / "fit")
    stored = json.loads(Path(shutil.copy(OLD / "methods.json", folder)).read_text("utf-8"))
    assert forehear.load(folder).methods.paragraphs == stored["paragraphs"]
    (folder / "methods.json").write_text(json.dumps(stored | {"facts": 3}))
    with pytest.raises(InputError, match=r"methods\.json: its paragraphs"):
        forehear.load(folder)


def test_in_a_phones_browser_the_page_fits_fetches_nothing_and_copies_its_methods(groups):
    fits, address = groups[0], (groups[1] / "report.html").as_uri()
    with chromium() as browser:
        device = {
            "viewport": {"width": 360, "height": 700},
            "permissions": ["clipboard-read", "clipboard-write"],
        }
        page, seen = browser.new_context(**device).new_page(), []
        page.on("request", lambda request: seen.append(request.url))
        page.on("console", lambda message: seen.append(message.text))
        page.goto(address)
        assert page.get_by_role("cell", name=MARKUP).count() == 1
        assert (
            page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
        )
        picture = page.locator("img").first
        assert picture.bounding_box()["width"] < 360
        picture.click()
        assert picture.bounding_box()["width"] > 700
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.get_by_role("button", name="Copy the methods").click()
        page.get_by_role("button", name="Copied").wait_for()
        assert page.evaluate("navigator.clipboard.readText()").split() == str(fits.methods).split()
        assert [each for each in seen if not each.startswith("data:")] == [address]
