"""The methods of an analysis of EEG or MEG, as it was run."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from forehear.core.errors import listing
from forehear.core.listener import Listener
from forehear.core.methods import Methods, cited_by, departures, software
from forehear.core.prose import assignments, brief, counted, series
from forehear.core.text import legible
from forehear.eeg import averages, effects, response_functions
from forehear.eeg import regression as rerp
from forehear.eeg.channels import kind_of

from .events import EventReader
from .findings import Regression
from .person import Analysis
from .placing import Placed
from .playlist import SILENT
from .verdicts import span_in_ms

_SENSORS = {"eeg": "EEG channel", "mag": "magnetometer", "grad": "gradiometer"}
_MOST_NAMED = 8
_MNE = (
    "Gramfort, A., Luessi, M., Larson, E., Engemann, D. A., Strohmeier, D., Brodbeck, C., Goj, R., "
    "Jas, M., Brooks, T., Parkkonen, L., & Hämäläinen, M. (2013). MEG and EEG data analysis with "
    "MNE-Python. Frontiers in Neuroscience, 7, 267."
)


def methods_of(
    placed: Sequence[Placed], reader: EventReader, analysis: Analysis, regression: Regression
) -> Methods:
    """Describe the data, the predictors, the regression and its tests."""
    data = [*_recordings(placed, analysis, regression), *_rejection(placed, analysis, regression)]
    fitting = [*_events(reader, analysis), *_predictors(reader.listeners, analysis)]
    references = [_MNE, *cited_by(*reader.listeners[:1])]
    if analysis.method == "trf":
        fitting += _response_functions(analysis, regression)
        references.append(response_functions.REFERENCE)
    else:
        fitting += [*_regression_erps(analysis, regression), *_plain_erps(analysis, regression)]
        references += [rerp.REFERENCE, effects.REFERENCE]
    versions = ["Recordings were read with MNE-Python (Gramfort et al., 2013).", software("MNE")]
    facts = _facts(placed, analysis, regression)
    return Methods.of([data, fitting, versions], references, facts)


def _recordings(
    placed: Sequence[Placed], analysis: Analysis, regression: Regression
) -> Iterator[str]:
    info = regression.effects.info
    rates = series(map(brief, sorted({each.rate_hz for each in placed})))
    minutes = sum(each.length / each.rate_hz for each in placed) / 60
    people = counted(len(regression.people), "person", "people")
    yield (
        f"We analysed {counted(info['nchan'], _SENSORS[kind_of(info).name])} in "
        f"{counted(len(placed), 'recording')} from {people} ({minutes:,.1f} minutes in all, "
        f"sampled at {rates} Hz)."
    )
    if bads := analysis.options.bads:
        yield f"We marked {series(bads)} as bad."
    yield (
        "Channels that were marked as bad or had no signal were left out, and any projectors were "
        "applied. The data were not re-referenced."
    )
    bands = [band for band in dict.fromkeys(analysis.band_at(x.rate_hz) for x in placed) if band]
    text = "Each unbroken stretch had its mean removed, and was not filtered."
    if bands:
        ((low_hz, high_hz),) = bands
        how = f"band-pass filtered from {low_hz:g} to" if low_hz else "low-pass filtered at"
        some = " if its sample rate was high" * any(not analysis.band_at(x.rate_hz) for x in placed)
        text = (
            f"Each unbroken stretch had its mean removed, and was {how} {high_hz:g} Hz{some}, "
            "with the response of MNE's default zero-phase FIR filter."
        )
    yield text
    if any(each.rate_hz != info["sfreq"] for each in placed):
        yield f"Responses were estimated at {brief(info['sfreq'])} Hz."


def _rejection(
    placed: Sequence[Placed], analysis: Analysis, regression: Regression
) -> Iterator[str]:
    fitted, reject, is_erp = regression.effects, analysis.options.reject, analysis.method == "erp"
    kind, windows = kind_of(fitted.info), "Epochs" if is_erp else "One-second windows"
    text = f"{windows} were to be rejected if they crossed a break or a gap"
    if reject:
        limit = kind.artefact if reject is True else float(reject)
        text += f", or if any channel spanned over {limit:g} {kind.unit} in them"
        text += " (or four times the median span, if that was more)" * (
            reject is True and not is_erp
        )
    yield f"{text}."
    if fitted.rejections.empty:
        yield "Nothing was rejected."
    elif len(noisy := fitted.rejections.query("channel_left_out")):
        yield (
            f"For being noisy, {series(noisy.cause.unique(), most=_MOST_NAMED)} had to be left out "
            f"of some recordings ({counted(len(noisy), 'case')})."
        )
    if not is_erp:
        yield f"That left {fitted.events:,} s of data."
    elif analysis.options.results:
        yield f"That left {counted(fitted.events, 'event')}."
    else:
        total = sum(len(x.events) - x.events.filter([SILENT]).to_numpy().sum() for x in placed)
        yield f"That left {fitted.events:,} of {counted(int(total), 'event')}."


def _events(reader: EventReader, analysis: Analysis) -> Iterator[str]:
    options = analysis.options
    what = "Sounds" if options.results else "Events"
    where = "at their stated times" if reader.is_timed else "at the recordings' triggers"
    delay = f", plus {options.delay_s:g} s" if options.delay_s else ""
    yield f"{what} were placed {where}{delay}."
    if options.where:
        yield f"Only those with {series(options.where)} were used."


def _predictors(listeners: Sequence[Listener], analysis: Analysis) -> Iterator[str]:
    names, options = analysis.predictors, analysis.options
    yield f"The {'predictor was' if len(names) == 1 else 'predictors were'} {series(names)}."
    if options.results:
        yield "The values for each sound had been computed beforehand by forehear's expect."
    if listeners:
        # A setting that was estimated from each table may differ between them.
        first, *others = map(departures, listeners)
        shared = {k: v for k, v in first.items() if all(each.get(k) == v for each in others)}
        what = listeners[0].description.rstrip(".") or f"of the kind {listeners[0].kind}"
        settings = f", with {series(assignments(shared))}" if shared else ""
        yield (
            f"The model listener was {what}. It heard {series(options.features)} afresh in each "
            f"run{settings}."
        )


def _span(regression: Regression) -> str:
    return span_in_ms(*regression.effects.time_s[[0, -1]])


def _units(regression: Regression) -> str:
    if (people := len(regression.people)) > 1:
        return f"the {people} people"
    return f"{len(regression.effects.estimates)} stretches of the data"


def _response_functions(analysis: Analysis, regression: Regression) -> Iterator[str]:
    yield (
        "Temporal response functions (Crosse et al., 2016) were fitted to each person by ridge "
        f"regression on standardised regressors, over lags {_span(regression)}. Contiguous parts "
        "of the data were held out in turn, and predicted with the penalty that did best in the "
        "rest."
    )
    if controls := [name for name in analysis.controls if name not in analysis.predictors]:
        yield (
            f"The controls were {series(controls)}, with whether a sound was playing and, given "
            "ten or more sounds, when each began. A predictor's gain was the held-out correlation "
            "between the data and their prediction from that predictor and the controls, less "
            "that from the controls alone, averaged over channels."
        )
    else:
        yield (
            "There were no controls, so a predictor's gain was the held-out correlation between "
            "the data and their prediction from it, averaged over channels."
        )
    widened = f", whose standard error was widened by {response_functions.INFLATION:g} as they "
    widened = (widened + "are not independent") * (len(regression.people) == 1)
    yield f"It was tested by a one-sided t test over {_units(regression)}{widened}."
    yield "There was no correction for testing several predictors." * (len(analysis.predictors) > 1)


def _regression_erps(analysis: Analysis, regression: Regression) -> Iterator[str]:
    overlap = "with" if analysis.options.overlap else "without"
    yield (
        "Regression ERPs (Smith & Kutas, 2015) were fitted to each person by least squares, "
        f"{_span(regression)}, on an intercept and the centred predictors, {overlap} correction "
        "for the overlap of responses to neighbouring events."
    )
    flips = 2 ** (len(regression.effects.estimates) - 1)
    how = f"{effects.PERMUTATIONS:,} permutations, with the seed {analysis.options.seed}"
    yield (
        "Each predictor was tested by a two-sided cluster permutation test over channels and times "
        f"(Maris & Oostenveld, 2007), which flipped the signs of {_units(regression)} "
        f"({f'all {flips} permutations' if flips <= effects.PERMUTATIONS else how}). Clusters were "
        "formed from t values with p < 0.05, and scored by their sum."
    )
    yield "There was no correction for testing several predictors." * (len(analysis.predictors) > 1)


def _plain_erps(analysis: Analysis, regression: Regression) -> Iterator[str]:
    if not (factors := analysis.factors):
        return
    channels = averages.chosen_channels(factors.channels, regression.effects.info.ch_names)
    windows = series(f"{1000 * start:g} to {1000 * end:g} ms" for start, end in factors.windows_s)
    yield (
        f"Plain ERPs were also averaged by {series(factors.rules)}, less the mean of the "
        f"{1000 * averages.BASELINE_S:g} ms before each event. Their mean amplitudes were measured "
        f"at {windows}, over {series(channels)}."
    )
    if len(regression.erp_tests):
        yield (
            "These were compared by repeated-measures ANOVAs with the Greenhouse-Geisser "
            "correction, and with no correction for the number of tests."
        )


def _facts(placed: Sequence[Placed], analysis: Analysis, regression: Regression) -> dict[str, str]:
    fitted, filters = regression.effects, (analysis.filter_at(each.rate_hz) for each in placed)
    facts = {
        "Recordings": legible(listing(each.recording.file.name for each in placed)),
        "People": str(len(regression.people)),
        "Filter": "; or ".join(dict.fromkeys(filters)),
    }
    if analysis.method == "trf":
        facts |= {"Seconds used": f"{fitted.events:,}", "Effects are per": fitted.per}
        facts["Controls"] = listing(analysis.controls) or "none"
    else:
        overlap = "corrected" if analysis.options.overlap else "not corrected"
        facts |= {"Events used": f"{fitted.events:,}", "Overlap": overlap}
    if analysis.factors:
        channels = averages.chosen_channels(analysis.factors.channels, fitted.info.ch_names)
        facts["Channels of the plain ERPs"] = ", ".join(channels)
    options = departures(analysis.options, ["model"])
    if results := analysis.options.results:  # a whole path could tell more than its owner wishes
        options["results"] = Path(results).name
    options |= {"maps": maps} if (maps := analysis.options.maps) else {}
    return facts | {"Options": legible("; ".join(assignments(options)))}
