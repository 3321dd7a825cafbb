"""Simulating, fitting and choosing trials, and additive regression."""

import shutil
import subprocess
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from files import READ, READ_TABLE
from inputs import SEED, everyone, generator, public
from measuring import Cost, UnavailableError, command, per, row
from scipy.stats import norm

import forehear
from forehear import DREX, gp, stimuli
from forehear.goldstein.processor import _remembered_normals
from forehear.tasks.octave import evidence_for_high

ONE_PASS = "Floor: one `simulate` of the trials"
LEVELS = pd.DataFrame({"x": np.linspace(-3, 3, 8).repeat(40)})


@dataclass(frozen=True)
class Study:
    """A task, with one person's trials. Options are those of all verbs, and truth of `simulate`."""

    task: str
    paradigm: stimuli.Paradigm | None
    listeners: tuple[int, ...]
    options: dict = field(default_factory=dict)
    truth: dict = field(default_factory=dict)
    words: str = ""

    def design(self):
        return self.paradigm.design(rng=SEED) if self.paradigm else LEVELS

    def simulator(self, listeners):
        trials = everyone(self.design(), listeners)
        return afresh(forehear.simulate, self.task, trials, seed=SEED, **self.options | self.truth)


def afresh(verb, *arguments, **options):
    """Make a job that first forgets what the tasks `octave` and `two-notes` have computed."""

    def run(*more):
        evidence_for_high.cache_clear()
        _remembered_normals.cache_clear()
        return verb(*arguments, *more, **options)

    return run


PITCH = {"features": "pitch_st"}
STUDIES = {
    "change": Study(
        "change", stimuli.Fractal(), (1, 20), PITCH, {"memory": 30}, "--feature pitch_st"
    ),
    "speeded": Study(
        "change",
        stimuli.RandReg(kinds=["rand", "rand-reg"]),
        (1, 5),
        PITCH | {"ioi": 0.05, "speeded": True, "listener": "memory", "preset": "human"},
    ),
    "contraction": Study("contraction", stimuli.Contraction(), (1,)),
    "octave": Study("octave", stimuli.Octave(), (1, 20)),
    "precision": Study("precision", stimuli.Precision(), (1, 20), truth={"sd": 1.5}),
    "psychometric": Study("psychometric", None, (1, 200), truth={"threshold": 0, "width": 3}),
    "ratings": Study("ratings", stimuli.Fractal(), (1, 20), PITCH, words="--feature pitch_st"),
    "shepard": Study("shepard", stimuli.Shepard(repeats=2), (1, 20)),
    "two-notes": Study("two-notes", stimuli.TwoNotes(ears="diotic"), (1, 20)),
}


def fit(study, listeners):
    simulate = study.simulator(listeners)
    return afresh(forehear.fit, study.task, simulate(), **study.options), simulate


def fit_command(study, listeners):
    study.simulator(listeners)("in.csv")
    return command(f"fit {study.task} in.csv {study.words} -o out"), READ_TABLE


def simulate(study, listeners):
    run = study.simulator(listeners)
    return run, run().to_csv


for name, study in STUDIES.items():
    people = f"{{:,}} × {len(study.design())} trials"  # noqa: RUF001
    verb = "change, speeded" if name == "speeded" else name
    row(f"fit-{name}", f"`fit`, {verb}, {people}", ONE_PASS, *study.listeners)(partial(fit, study))
    row(f"simulate-{name}", f"`simulate`, {verb}, {people}", "Floor: pandas' `to_csv`", 3)(
        partial(simulate, study)
    )
    if name in ("change", "psychometric"):  # the command adds the same to every task
        row(f"fit-{name}-command", f"`forehear fit {name}`, {people}", READ, *study.listeners)(
            partial(fit_command, study)
        )


@row("fit-two-octaves", "`fit contraction` on two_octaves, defaults", READ, quick=False, warm=True)
def two_octaves():
    shutil.copy(public("contraction/two_octaves.csv"), "in.csv")
    forehear.fit("contraction", pd.read_csv("in.csv").head(300), folds=2)  # compiles
    return command("fit contraction in.csv -o out"), READ_TABLE


@row(
    "fit-search",
    "The search over 32 variants",
    "The filter for each setting",
    quick=False,
    warm=True,
)
def search():
    """Skerritt-Davis's search: 18 listeners, 200 melodies. The filter runs 100 of the settings."""
    rng, features, sds = generator(), ["pitch_st", "azimuth_deg"], np.array([3, 15])
    melodies = stimuli.NSP().design(rng=rng)
    simulate = partial(forehear.simulate, "change", features=features, seed=rng)
    trials = pd.concat(
        simulate(melodies.assign(listener=n), memory=rng.integers(15, 60, 2), noise=noise * sds)
        for n, noise in enumerate(rng.uniform(0, 0.4, 18))
    )
    fit = partial(forehear.fit, "change", features=features, models="all")
    few = trials[trials.listener == 0].groupby("response").head(2)
    priors = fit(few, folds=2).priors  # compiles, and counts the cells
    # Softness and lapse are searched too, but Skerritt-Davis (2020) had neither.
    cells = priors[~priors.parameter.isin(["softness", "lapse"])].groupby("model").cells.prod()
    tones = stimuli.by_tone(melodies)
    x = tones[features].to_numpy()

    def listener(name):
        stage, orders, operator = name.lower().split("_")
        return DREX(
            order=[int(orders[1]), int(orders[2])],
            memory=int(np.exp(rng.uniform(np.log(4), np.log(61)))),
            noise=rng.uniform(0, 1, 2) * sds,
            integration=stage,
            operator=operator,
            weight=0.3 if operator == "wavg" else None,
        ).with_prior_from([x])

    sample = [listener(name) for name in rng.choice(cells.index, 100, p=cells / cells.sum())]

    def filters():
        for each in sample:
            each.listen(x, groups=tones.trial)

    filters()  # compiles
    return partial(fit, trials), per(len(sample) / cells.sum(), filters)


@row("fit-psignifit", "`fit`, psychometric, each of {} × 320 trials", "psignifit", 1, 50)  # noqa: RUF001
def beside_psignifit(listeners):
    import psignifit

    trials = STUDIES["psychometric"].simulator(listeners)()
    counts = trials.head(len(LEVELS)).groupby("x").response.agg(["sum", "size"]).reset_index()
    return (
        per(listeners, partial(forehear.fit, "psychometric", trials)),
        partial(psignifit.psignifit, counts.to_numpy(), experiment_type="equal asymptote"),
    )


@row("fit-groups", "`fit` with `compare`, {} people", "Floor: fitting each alone", 8, 48)
def two_groups(listeners):
    trials = STUDIES["psychometric"].simulator(listeners)()
    trials["group"] = pd.factorize(trials.listener)[0] % 2
    fit = partial(forehear.fit, "psychometric", trials)
    return partial(fit, compare="group"), fit


@row("simulate-command", "`forehear simulate change`, a group of {}", READ, 1, 50)
def simulate_command(listeners):
    STUDIES["change"].simulator(listeners)("in.csv")
    words = "simulate change in.csv --feature pitch_st --memory 30"
    return command(f"{words} --seed {SEED} -o out.csv"), READ_TABLE


@row("recover", "`recover`, change, {} listeners", "Floor: fitting as many", 5, 50)
def recover(listeners):
    study = STUDIES["change"]
    ours = partial(forehear.recover, "change", study.design(), listeners=listeners, **PITCH)
    return ours, fit(study, listeners)[0]


@row("recover-command", "`forehear recover psychometric`, {} listeners", READ, 5, 200)
def recover_command(listeners):
    LEVELS.to_csv("in.csv", index=False)
    return command(f"recover psychometric in.csv --listeners {listeners} -o out"), READ_TABLE


@row("adaptive", "An adaptive trial among {} levels", "questplus, on the same grid", 41, 201)
def adaptive(count):
    import questplus

    levels, trials = np.linspace(-10, 10, count), 10
    session = forehear.Adaptive("psychometric", pd.DataFrame({"x": levels}))
    threshold, width, lapse = (each.values for each in session.rule.tables[0].parameters)
    quest = questplus.QuestPlus(
        stim_domain={"intensity": levels},
        param_domain={"mean": threshold, "sd": width / 3.2897, "lapse_rate": lapse / 2},
        outcome_domain={"response": ["Yes", "No"]},
        func="norm_cdf_2",
        stim_scale="linear",
    )

    def ours():
        run = session.restarted(SEED)
        for _ in range(trials):
            run.update(chosen := run.next(), levels[chosen] > 1)

    def theirs():
        quest.posterior = quest.prior.copy()
        for _ in range(trials):
            chosen = quest.next_stim
            quest.update(
                stim=chosen, outcome={"response": "Yes" if chosen["intensity"] > 1 else "No"}
            )

    return per(trials, ours), per(trials, theirs)


def choices(count):
    """Trials of 40 people, each with a slope, and two smooth biases that all share."""
    rng = generator()
    trials = pd.DataFrame(rng.normal(size=(count, 3)), columns=["delta", "d1", "dinf"])
    trials["listener"] = rng.integers(40, size=count)
    drive = trials.delta * rng.uniform(0.5, 2, 40)[trials.listener]
    drive += trials.d1 * np.exp(-(trials.d1**2)) + np.tanh(trials.dinf) / 3
    return trials.assign(response=1 * (drive > rng.normal(size=count)))


def additive(trials):
    terms = [gp.Slopes("delta", "listener"), gp.Smooth("d1"), gp.Smooth("dinf")]
    return lambda: gp.AdditiveClassifier(terms).fit(trials, trials.response)


@row("gp", "Additive regression, {:,} trials", "pyGAM, with fixed smoothing", 2000, 25_000)
def beside_pygam(count):
    from pygam import GAM, l, s
    from pygam.links import Link

    class Probit(Link):
        def link(self, mu, dist):
            return norm.ppf(mu)

        def mu(self, lp, dist):
            return norm.cdf(lp).clip(1e-9, 1 - 1e-9)

        def gradient(self, mu, dist):
            return 1 / norm.pdf(norm.ppf(mu))

    trials = choices(count)
    slopes = pd.get_dummies(trials.listener).to_numpy() * trials[["delta"]].to_numpy()

    def theirs():
        terms = sum((l(2 + n, lam=0) for n in range(slopes.shape[1])), s(0) + s(1))
        model = GAM(terms, distribution="binomial", link=Probit(name="probit"))
        model.fit(np.c_[trials.d1, trials.dinf, slopes], trials.response)

    return additive(trials), theirs


MGCV = """
library(mgcv, quietly = TRUE)
trials <- read.csv("in.csv"); trials$listener <- factor(trials$listener)
model <- response ~ delta:listener + s(d1, k = 20) + s(dinf, k = 20)
fit <- function() bam(model, binomial("probit"), trials, discrete = TRUE)
cat(min(replicate(2, sum(system.time(fit())[1:2]))))
"""


@row("gp-mgcv", "Additive regression, 25,000 trials", "R's mgcv, discrete `bam`", quick=False)
def beside_mgcv():
    if not shutil.which("Rscript"):
        raise UnavailableError("Rscript with mgcv")
    (trials := choices(25_000)).to_csv("in.csv")
    return additive(trials), lambda: Cost(float(subprocess.check_output(["Rscript", "-e", MGCV])))


@row(
    "gp-growth", "Additive regression, each of a million", "Floor: a trial in 100,000", quick=False
)
def additive_growth():
    return [per(count, additive(choices(count))) for count in (1_000_000, 100_000)]
