"""From one channel, its speed and its fault orders to a verdict, with no training."""

from dataclasses import dataclass

import numpy as np

from jaxdx.bearing.evidence import FAULT_STRENGTH, HARMONICS, Evidence, deepest_line, impact_orders, weigh
from jaxdx.bearing.geometry import FaultOrders
from jaxdx.bearing.lines import BandLines, find_lines
from jaxdx.bearing.speed import speed_in_spectra
from jaxdx.bearing.survey import MAX_BLOCK_SAMPLES, Survey, survey
from jaxdx.errors import InputError, check_positive

MIN_REVOLUTIONS = 12

_UNEXPLAINED_DEPTH = FAULT_STRENGTH / 2
# Twice the fourth moment of Gaussian noise.
_MAX_KURTOSIS = 2.0
# Rolling elements slip by up to 2%. A speed that the signal does not confirm may be off by as much again.
_SLIP = 0.02
# A band holds a fault's second harmonic only if it is about five times as wide as the fault's frequency.
_BAND_WIDTHS = 5
# Housings ring at a few kHz; a recording that ends below that can show a fault but not rule one out.
_MIN_FS_FOR_NORMAL = 5000.0
_MIN_BROADBAND = 1e-7


@dataclass(frozen=True, eq=False)
class Verdict:
    """What one channel says of its bearing.

    Attributes:
        label: "normal", "inner", "outer", "ball", "cage" or "unknown".
        reason: One sentence that says why.
        rpm: The shaft speed that was used.
        rpm_confirmed: Whether it was found in the signal, rather than taken as given.
        evidence: The case for each fault, the best first; empty if the signal could not be analysed.
        spectrum: The envelope spectrum that the verdict rests on.
        seconds: How much of the signal was analysed.
    """

    label: str
    reason: str
    rpm: float
    rpm_confirmed: bool = False
    evidence: tuple[Evidence, ...] = ()
    spectrum: BandLines | None = None
    seconds: float = 0.0


def diagnose_signal(x: np.ndarray, fs: float, rpm: float, orders: FaultOrders) -> Verdict:
    """Diagnose one channel (n,) sampled at `fs` Hz, on a shaft that turns steadily within 10% of `rpm`.

    This drives compiled functions from the host, and cannot itself be traced.
    """
    x, fs, rpm = np.asarray(x), float(fs), float(rpm)
    check_positive(fs=fs, rpm=rpm)
    rates = impact_orders(orders)
    if x.ndim != 1 or x.dtype.kind not in "fiu":
        raise InputError(f"a channel is a 1-D array of real numbers, not {x.dtype} of shape {x.shape}")
    if x.size and not np.isfinite([x.min(), x.max()]).all():
        raise InputError("the signal holds NaN or infinite samples: cut them out or record again")
    if not rates or min(rates.values()) <= 0:
        raise InputError(f"at least one fault order is needed, and all must be positive: got {orders}")

    # The floor of 3 keeps the shaft's first harmonics in view when only the cage's order is known.
    highest = max(*rates.values(), 3.0)
    if obstacle := _obstacle(len(x), fs, rpm, highest):
        return Verdict("unknown", obstacle, rpm)
    max_order = (HARMONICS + 0.2) * highest
    found = survey(x, fs, rpm, 1.1 * max_order)
    if found is None:
        return Verdict("unknown", "The signal is constant: the sensor is dead or not connected.", rpm)
    if found.broadband < _MIN_BROADBAND:
        return Verdict("unknown", "The signal is pure tones, without the noise of any running machine.", rpm)

    min_width = _BAND_WIDTHS * highest * rpm / 60
    rpm, confirmed = _speed(found, rpm)
    spectra = find_lines(found, rpm, max_order, min_width)
    evidence = weigh(spectra, orders, _SLIP if confirmed else 2 * _SLIP)
    label, reason, spectrum = _decide(evidence, spectra, fs)
    return Verdict(label, reason, rpm, confirmed, tuple(evidence), spectrum, found.seconds)


def _obstacle(samples: int, fs: float, rpm: float, highest: float) -> str:
    needed_seconds = MIN_REVOLUTIONS * 60 / rpm
    needed_fs = 2 * _BAND_WIDTHS * highest * rpm / 60
    if samples < needed_seconds * fs:
        return (
            f"Too short: {samples / fs * rpm / 60:.1f} revolutions, where at least {MIN_REVOLUTIONS} "
            f"({needed_seconds:.3g} s) are needed."
        )
    if fs <= needed_fs:
        return f"Sampled too slowly: this speed and bearing need more than {needed_fs:.0f} Hz."
    if needed_seconds * fs > MAX_BLOCK_SAMPLES:
        return (
            f"Too many samples a revolution: resample to below {MAX_BLOCK_SAMPLES / needed_seconds:.0f} Hz."
        )
    return ""


def _speed(found: Survey, rpm: float) -> tuple[float, bool]:
    widest = [row for row, band in enumerate(found.bands) if band.kind == "whitened"][:4]
    power = np.stack([found.vibration, found.power[widest].mean(axis=0)])
    refined, confirmed = speed_in_spectra(power, found.step, found.resolution, rpm)
    return (float(refined), True) if confirmed else (rpm, False)


def _decide(
    evidence: list[Evidence], spectra: list[BandLines], fs: float
) -> tuple[str, str, BandLines | None]:
    """The label, its reason and the spectrum that shows it. "normal" has to be earned as a fault does."""
    best = evidence[0]
    if best.proves:
        reason = (
            f"Impacts repeat {best.order:.2f} times a revolution; {_name(best)} gives {best.expected:.2f}."
        )
        return best.fault, reason, best.spectrum

    whitened = [spectrum for spectrum in spectra if spectrum.whitened]
    stranger = deepest_line(whitened, 0.25)
    doubts = [case for case in evidence if case.leaves_doubt]
    is_suspect = stranger and any(
        abs(line.order - stranger.order) < 0.01 * stranger.order
        for case in doubts
        for line in case.lines.values()
    )
    if stranger and stranger.depth >= _UNEXPLAINED_DEPTH and not is_suspect:
        reason = (
            f"A rhythm at order {stranger.order:.2f} fits no fault pattern: check the speed and the bearing."
        )
        return "unknown", reason, next(spectrum for spectrum in whitened if stranger in spectrum.lines)
    if doubts:
        case = doubts[0]
        return (
            "unknown",
            f"Lines at order {case.order:.2f} fit {_name(case)}, but are {case.remark}.",
            case.spectrum,
        )
    roughest = max(
        (spectrum for spectrum in spectra if spectrum.above_tones), key=lambda spectrum: spectrum.kurtosis
    )
    if roughest.kurtosis > _MAX_KURTOSIS:
        return "unknown", "There are impacts, but not in the rhythm of a bearing fault.", roughest

    keenest = min(whitened, key=lambda spectrum: float(np.median(spectrum.limit)))
    if np.median(keenest.limit) > FAULT_STRENGTH:
        return "unknown", "No fault shows, but the recording is too short to rule one out.", keenest
    if fs < _MIN_FS_FOR_NORMAL:
        reason = (
            f"No fault shows, but ruling one out takes a sample rate of {_MIN_FS_FOR_NORMAL:.0f} Hz or more."
        )
        return "unknown", reason, keenest
    checked = sorted(case.fault for case in evidence)
    limits = "" if len(checked) == 4 else f" (only {', '.join(checked)} checked)"
    return "normal", f"No band shows the rhythm of a bearing fault{limits}.", keenest


def _name(case: Evidence) -> str:
    names = {
        "inner": "an inner-race",
        "outer": "an outer-race",
        "ball": "a rolling-element",
        "cage": "a cage",
    }
    return f"{names[case.fault]} fault"
