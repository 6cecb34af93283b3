"""From a survey to a verdict, by the network that ships with the package."""

import numpy as np

from jaxdx.bearing.calibration import CALIBRATION, Calibration
from jaxdx.bearing.combs import SUSPECTS, find_combs, over_orders
from jaxdx.bearing.evidence import Evidence, band_spectrum, evidence_for
from jaxdx.bearing.geometry import FAULTS, FaultOrders, impact_orders
from jaxdx.bearing.network import logits_of, shipped_weights
from jaxdx.bearing.readings import read
from jaxdx.bearing.speed import NAMEPLATE_TOLERANCE, speed_of
from jaxdx.bearing.surveying import Survey
from jaxdx.bearing.verdict import Verdict
from jaxdx.errors import InputError

MIN_REVOLUTIONS = 12
_MIN_SNAPSHOT_REVOLUTIONS = 2
# A band holds a fault's second harmonic only if it is about five times as wide as the fault's frequency.
_BAND_WIDTHS = 5
_USUAL_HIGHEST_ORDER = 5.0
# Housings ring at a few kHz; a recording that ends below that can show a fault but not rule one out.
_MIN_FS_FOR_NORMAL = 5000.0
# Slower than this, the impacts of a defect are often too soft for an accelerometer.
_MIN_RPM_FOR_NORMAL = 100.0
_MIN_BROADBAND = 1e-7
_NAMES = {"inner": "an inner-race", "outer": "an outer-race", "ball": "a rolling-element", "cage": "a cage"}


def judge(
    found: Survey,
    orders: FaultOrders | None,
    *,
    tolerance: float = NAMEPLATE_TOLERANCE,
    calibration: Calibration = CALIBRATION,
) -> Verdict:
    """The verdict on a survey, or on a `pool` of them.

    The true speed is sought within `tolerance` (a share) of the survey's. Without `orders`, the faults are
    told by the pattern of their lines.

    Example:
        >>> x = np.asarray(simulate(jax.random.key(0), "outer", rpm=1500, fs=12_000, seconds=4, shaft=1))
        >>> snapshots = [survey(part, 12_000, 1500) for part in x.reshape(16, -1)]
        >>> judge(pool(snapshots), orders_of("6205")).label
        'outer'
    """
    if reason := obstacle(found.seconds, found.fs, found.rpm, orders):
        return Verdict("unknown", reason, found.rpm)
    if found.rpm / 60 / found.resolution < _MIN_SNAPSHOT_REVOLUTIONS:
        reason = f"Too short: each snapshot needs at least {_MIN_SNAPSHOT_REVOLUTIONS} revolutions."
        return Verdict("unknown", reason, found.rpm)
    if np.sort(found.profile[1])[-4] < _MIN_BROADBAND / found.profile.shape[1]:
        reason = "The signal is pure tones, without the noise of any running machine."
        return Verdict("unknown", reason, found.rpm, stopped=True)

    rpm, confirmed = speed_of(found, tolerance)
    verdict = _at_speed(found, rpm, confirmed, orders, calibration)
    # A bearing's own lines can pass for the shaft's. If they fit the stated speed, that speed stands.
    if orders and abs(rpm / found.rpm - 1) > 0.02 and not verdict.is_fault:
        stated = _at_speed(found, found.rpm, False, orders, calibration)
        case = stated.evidence[0]
        if stated.label in ("inner", "outer") and stated.confidence > 0.9 and case.expected:
            turns = case.order * found.rpm / rpm
            if abs(case.order / case.expected - 1) < 0.015 and abs(turns / round(turns or 1) - 1) > 0.005:
                return stated
    return verdict


def obstacle(seconds: float, fs: float, rpm: float, orders: FaultOrders | None) -> str:
    """Why such a recording cannot be judged, or empty."""
    rates = impact_orders(orders)
    if min(rates.values(), default=1) <= 0:
        raise InputError(f"fault orders must be positive: got {orders}")
    if seconds * rpm / 60 < MIN_REVOLUTIONS:
        return (
            f"Too short: {seconds * rpm / 60:.1f} revolutions, where at least {MIN_REVOLUTIONS} "
            f"({MIN_REVOLUTIONS * 60 / rpm:.3g} s) are needed."
        )
    needed_fs = 2 * _BAND_WIDTHS * max([*rates.values(), 3.0 if rates else _USUAL_HIGHEST_ORDER]) * rpm / 60
    if fs <= needed_fs:
        return f"Sampled too slowly: this speed and bearing need more than {needed_fs:.0f} Hz."
    return ""


def _at_speed(
    found: Survey, rpm: float, confirmed: bool, orders: FaultOrders | None, calibration: Calibration
) -> Verdict:
    spectra = over_orders(found, rpm)
    combs = find_combs(spectra, orders, confirmed)
    readings, lines = read(spectra, combs, confirmed)
    states, each = logits_of(shipped_weights(), readings)
    *named, stopped, other, faint = calibration.probabilities(states).tolist()
    probabilities = dict(zip(FAULTS, named, strict=True)) | {"unknown": stopped + other + faint}
    present = dict(zip(FAULTS[1:], calibration.presence(each).tolist(), strict=True))
    label, confidence, also = calibration.decide(probabilities, present)

    *cases, stranger = (
        evidence_for(suspect, present.get(suspect, other), comb, lines, spectra)
        for suspect, comb in zip(SUSPECTS, combs, strict=True)
    )
    cases.sort(key=lambda case: (case.fault == label, case.probability), reverse=True)
    shown, at_rest = cases[0], label == "unknown" and stopped > 0.5
    doubt = shown.probability + faint
    if label == "normal" and (lacking := _lacking_for_normal(found.fs, rpm)):
        probabilities |= {"normal": 0.0, "unknown": probabilities["unknown"] + confidence}
        label, reason = "unknown", f"No fault shows, but ruling one out takes {lacking}."
    elif label == "normal":
        reason = "The machine runs, and no band shows the impacts of a bearing fault."
    elif label != "unknown":
        reason = " ".join([_fault_reason(shown), *(f"There is {_NAMES[fault]} fault too." for fault in also)])
    elif sum(named[1:]) >= calibration.fault and cases[1].probability > 0.1:
        reason = (
            f"A fault is likely, but not whether it is {_NAMES[shown.fault]} or {_NAMES[cases[1].fault]} one."
        )
    elif stopped > max(other, doubt):
        reason = "Nothing shows that the machine is running: it may be at rest, or the sensor loose."
    elif stranger.strength > (shown.strength if other > doubt else 0.2 + 2 * shown.strength):
        shown = stranger
        reason = (
            f"A rhythm at order {shown.order:.2f} fits no fault pattern: check the speed and the bearing."
        )
    elif other > doubt:
        reason = "There are impacts, but not in the rhythm of a bearing fault."
    elif shown.lines:
        reason = f"Lines at order {shown.order:.2f} may be {_NAMES[shown.fault]} fault, but do not prove it."
    else:
        reason = "No fault shows clearly, but the signal is too unsettled or too short to rule one out."
    highest = max(case.expected or 0 for case in cases)
    spectrum = band_spectrum(spectra, shown.band, max(4.2 * max(highest, shown.order), 12))
    return Verdict(
        label,
        reason,
        rpm,
        confirmed,
        tuple(cases),
        spectrum,
        found.seconds,
        confidence,
        probabilities,
        also,
        at_rest,
    )


def _lacking_for_normal(fs: float, rpm: float) -> str:
    if fs < _MIN_FS_FOR_NORMAL:
        return f"a sample rate of {_MIN_FS_FOR_NORMAL:.0f} Hz"
    return f"a speed of {_MIN_RPM_FOR_NORMAL:.0f} rpm" if rpm < _MIN_RPM_FOR_NORMAL else ""


def _fault_reason(case: Evidence) -> str:
    name = f"{_NAMES[case.fault]} fault"
    if case.fault == "ball" and not case.strength:
        return f"Impacts come in bursts, as those of {name} do."
    if case.expected is None:
        return f"Impacts repeat {case.order:.2f} times a revolution, in the pattern of {name}."
    return f"Impacts repeat {case.order:.2f} times a revolution; {name} gives {case.expected:.2f}."
