"""The studies beside an independent prototype's figures, and the folder that they are shown in."""

import ast
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import forehear
from forehear.studies import NAMES, Claim, feature_integration, shepard_network, slow_texture
from forehear.studies.gallery import as_html

R, P, N = "reproduced", "partly", "not reproduced"
# All 32 take as long as every other study together. These are the five that score best.
CLOSEST_VARIANTS = "Late_D22_MAX,Late_D22_AVG,Late_D22_wAVG,Early_D22_MIN,Late_D12_AVG"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replications")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(feature_integration.SEARCH, "models", CLOSEST_VARIANTS)
        forehear.replicate(output=folder)
    return folder


def test_the_verdicts_include_the_failures(folder):
    summary = pd.read_csv(folder / "summary.csv")
    assert list(summary.columns) == ["study", "claim", "published", "obtained", "verdict"]
    assert summary.claim.str.contains(" Rule: ").all()
    assert summary.groupby("study").verdict.agg(list).to_dict() == {
        "everyday-scenes": [R, R, R, R, P, R, R],
        "oddball": [R],
        "roving": [R, N],
        "pattern": [R],
        "predictability": [R, R],
        "change-context": [R, P],
        "gaussian-context": [R, R],
        "rand-reg": [R, R],
        "pattern-length": [R],
        "fractal-change": [P, R, P, R, P, R, N],
        "listener-fits": [R, R, R],
        "feature-integration": [R, P, R],
        "slow-texture": [R, R, R],
        "pitch-zoo": [R, R, R, P, P, P],
        "brightness": [R, R],
        "contraction": [R, R, R, R],
        "shepard-context": [R, R, R, R],
        "shepard-extensions": [R, R, P, R, P],
        "shepard-network": [P, R, P, R],
        "simultaneous-pitch": [R, R, R, R, N],
        "neural-surprisal": [R, R, R, R, R],
        "gpfa": [R, R],
    }


@pytest.mark.parametrize(
    ("study", "by", "prototype", "bits"),
    [
        ("oddball", "deviant_st", [0.3, 1.0, 2.8, 5.2], 0.2),
        ("roving", ["tone", "train_tones"], [4.6, 5.1, 7.6, 3.7, 2.6, 1.4], 0.3),
        ("pattern-length", "condition", [6.1, 2.6, 2.8, 2.4], 0.1),
    ],
)
def test_surprisals_match_the_prototype(folder, study, by, prototype, bits):
    numbers = pd.read_csv(folder / f"{study}.csv")
    assert_allclose(numbers.groupby(by)[numbers.columns[-1]].mean(), prototype, atol=bits)


def test_change_detection_matches_the_prototype(folder):
    sweep = pd.read_csv(folder / "fractal-change.csv")
    rows = sweep.query("hazard == 0.01 and threshold == 0.5 and noise == 0")
    rows = rows.set_index(["order", "memory"])
    # Each side's sampling error is about 0.2.
    assert_allclose(rows.d_prime[1], [0, 0.8, 1.6, 1.6, 1.6, 1.3, 1.0, 0.4], atol=0.4)
    assert_allclose(rows.d_prime[2], [0, 0.9, 1.4, 1.7, 2.2, 2.7, 3.0, 3.2], atol=0.4)
    assert_allclose([rows.hit_rate[1, 20], rows.false_alarm_rate[1, 20]], [1, 0.78], atol=0.03)


def test_short_melodies_lose_their_negative_d_prime_against_controls_in_halves(folder):
    short = pd.read_csv(folder / "fractal-change.csv").query("tones == 20").groupby("part")
    means = short[["hit_rate", "false_alarm_rate", "d_prime"]].mean()
    assert (means.hit_rate < 0.05).all()
    assert means.d_prime["experiment 2"] < 0 <= means.d_prime["joined controls"]


def test_the_pages_show_every_study_and_escape_its_text(folder):
    page, gallery = ((folder / name).read_text("utf-8") for name in ("index.html", "gallery.md"))
    for name in NAMES:
        assert f'src="{name}.png"' in page
        assert f"({name}.png)" in gallery
        assert (folder / f"{name}.png").stat().st_size > 10_000
    assert "p &lt; 0.0001" in page
    assert re.findall('href="#(.*?)"', page) == re.findall('<h2 id="(.*?)"', page)


def test_each_study_leads_with_its_figure_and_one_sentence(folder):
    gallery = (folder / "gallery.md").read_text("utf-8")
    for name, study in json.loads((folder / "findings.json").read_text("utf-8"))["studies"].items():
        assert f"({name}.png)\n\n{study['caption']}\n\n**" in gallery
        assert (study["caption"].count("."), bool(study["method"])) == (1, True), name


def test_markup_in_a_record_stays_text():
    text = "<script>alert(1)</script> *a* | [b](c)"
    claim = dict.fromkeys(["claim", "rule", "published", "obtained"], text) | {"verdict": P}
    study = dict.fromkeys(["title", "caption", "method"], text) | {"seed": 0, "claims": [claim]}
    assert (
        as_html({"oddball": study}).count("&lt;script&gt;alert(1)&lt;/script&gt; *a* | [b](c)") == 8
    )


def test_the_guide_lists_every_study():
    guide = (Path(__file__).parents[1] / "docs/guides/replicate.md").read_text("utf-8")
    assert [name for name in NAMES if f"`{name}`" not in guide] == []


def test_clouds_that_never_change_bear_out_no_claim_about_layers(monkeypatch):
    monkeypatch.setattr(slow_texture, "cloud", lambda rng, drifts: rng.normal(69, 4, 640))
    monkeypatch.setattr(slow_texture, "CLOUDS", 20)
    monkeypatch.setattr(slow_texture, "drawn", lambda *_: None)
    claims = slow_texture.run(np.random.default_rng(0)).claims
    assert [claim.verdict for claim in claims] == [N, N, N]


def test_models_that_guess_bear_out_no_claim_of_a_bias_or_of_a_difference():
    levels = {
        "context_st": range(12),
        "gap_s": [0.5, 32, 64],
        "spacing_oct": [2, 4],
        "design": "ab",
    }
    means = {
        (varied, model): pd.Series(0.5, list(values))
        for varied, values in levels.items()
        for model in ("tracking", "network")
    }
    # The third claim is that the network has no bias.
    assert [claim.verdict for claim in shepard_network.claims(means)] == [N, N, R, N]


@pytest.mark.parametrize("name", NAMES)
def test_a_study_imports_only_public_names(name):
    source = Path(forehear.studies.__file__).with_name(name.replace("-", "_") + ".py")
    for node in ast.walk(ast.parse(source.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and (node.level or "forehear" in node.module):
            assert node.module in ("forehear", "forehear.studies")


@pytest.mark.parametrize(
    ("checks", "controls", "verdict"),
    [
        ([1, 1], [], R),
        ([0, 1], [], P),
        ([0, 0], [], N),
        ([1], [1], R),
        ([1], [0], P),
        ([0], [1], N),
    ],
)
def test_a_verdict_follows_from_the_checks(checks, controls, verdict):
    texts = dict.fromkeys(["claim", "published", "obtained", "rule"], "")
    assert Claim(**texts, checks=checks, controls=controls).verdict == verdict


def test_a_folder_gathers_studies_and_a_seed_settles_each(run):
    assert "not reproduced" in run("replicate roving oddball -o one")[1]
    run("replicate oddball -o two")
    run("replicate roving -o two")
    assert Path("one/summary.csv").read_bytes() == Path("two/summary.csv").read_bytes()
    run("replicate oddball -o two --seed 1")
    assert Path("one/oddball.csv").read_bytes() != Path("two/oddball.csv").read_bytes()


def test_a_file_of_the_users_is_not_replaced(run):
    Path("summary.csv").write_text("mine")
    status, _, err = run("replicate oddball -o .")
    assert (status, "summary.csv is in the way" in err) == (1, True)
    assert Path("summary.csv").read_text() == "mine"
    assert run("replicate oddball -o . --force")[0] == 0


def test_listing_and_mistakes(run):
    assert all(f"  {name} " in run("replicate")[1] for name in NAMES)
    assert "Did you mean oddball?" in run("replicate odball")[2]
    assert "names of studies or --all" in run("replicate -o out")[2]
