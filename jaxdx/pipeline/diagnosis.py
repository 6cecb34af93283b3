"""Diagnosing recordings from their speed and bearing, with no training."""

from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

from jaxdx.bearing import Evidence, FaultOrders, Verdict, diagnose_signal
from jaxdx.bearing.geometry import UnlistedBearingError
from jaxdx.bearing.speed import NAMEPLATE_TOLERANCE
from jaxdx.data import Data, Entry, Overrides, Recording, find
from jaxdx.data.batch import Failure, for_each
from jaxdx.data.entry import NO_OVERRIDES
from jaxdx.data.steadying import Steadied, steadied
from jaxdx.errors import InputError
from jaxdx.messages import Progress, naming, quote
from jaxdx.monitoring.levels import levels_of

# A measured speed is only fine-tuned.
_MEASURED_TOLERANCE = {"tachometer": 0.005, "speed channel": 0.03}


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """The answer for one recording.

    Attributes:
        verdict: That of the deciding channel, with its evidence.
        channel: The name of that channel; empty if it is the only one and has none.
        channel_labels: The name and label of every channel.
        nominal_rpm: The speed that was given or measured, or the middle of its range.
        speed_source: "given", "tachometer", "speed channel", "tracked" or "range".
        rpm_varied: The lowest and highest speed, if the recording was resampled by angle.
        levels: Those of the deciding channel, as `jaxdx.monitoring.levels_of` gives them.
        notes: What weakens the verdict.
    """

    path: str
    verdict: Verdict = field(repr=False)
    channel: str
    channel_labels: tuple[tuple[str, str], ...]
    nominal_rpm: float
    speed_source: str = "given"
    rpm_varied: tuple[float, float] | None = None
    levels: dict[str, Any] | None = field(default=None, repr=False)
    notes: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        """One of normal, inner, outer, ball, cage and unknown."""
        return self.verdict.label

    @property
    def confidence(self) -> float:
        return self.verdict.confidence

    @property
    def probabilities(self) -> dict[str, float]:
        return self.verdict.probabilities

    @property
    def reason(self) -> str:
        """Why, and where in a long recording."""
        stretches = self.verdict.stretches
        named = "; ".join(map(str, stretches[:3])) + (
            f"; and {len(stretches) - 3} more" * (len(stretches) > 3)
        )
        return self.verdict.reason + (f" Along the recording: {named}." if stretches else "")

    @property
    def headline(self) -> str:
        """The label, with any further fault."""
        return " + ".join([self.label, *self.verdict.also])

    @property
    def conditions(self) -> str:
        """What was analysed, and at which speed."""
        verdict = self.verdict
        source = {
            "given": f"found in the signal; {self.nominal_rpm:g} given"
            if verdict.rpm_confirmed
            else "as given; the signal does not confirm it",
            "tracked": "tracked in the signal",
            "range": "within the given range",
        }.get(self.speed_source, f"by the {self.speed_source}")
        if self.rpm_varied:
            source += "; the mean of {:.0f} to {:.0f}".format(*self.rpm_varied)
        text = f"{verdict.seconds:.4g} s analysed at {verdict.rpm:.0f} rpm ({source})."
        if len(self.channel_labels) > 1:
            labels = ", ".join(f"{name}: {label}" for name, label in self.channel_labels)
            text += f" Channel {self.channel} decides ({labels})."
        return text

    def level_summary(self) -> str:
        """The main levels on one line; empty without them."""
        levels = self.levels or {}
        unit = f" {levels['unit']}" if levels.get("unit") else ""
        shown = {
            "rms": "RMS {:.3g}",
            "peak": "peak {:.3g}",
            "crest_factor": "crest factor {:.1f}",
            "kurtosis": "kurtosis {:.1f}",
            "velocity_rms": "velocity {:.3g} mm/s",
            "zone": "ISO zone {}",
        }
        return ", ".join(
            form.format(levels[name]) + unit * (name in ("rms", "peak"))
            for name, form in shown.items()
            if levels.get(name) is not None
        )

    def evidence_rows(self) -> list[dict[str, str]]:
        """The evidence as a table for people to read, the best first."""
        return [
            {
                "fault": case.fault,
                "probability": f"{case.probability:.0%}",
                "order": f"{case.expected:.3f}" if case.expected else "",
                "found": f"{case.order:.3f}" if case.lines else "",
                "lines": " ".join(case.lines),
                "strength": f"{case.strength:.2f}",
                "band": str(case.band) if case.lines else "",
            }
            for case in self.verdict.evidence
        ]

    def to_dict(self) -> dict[str, Any]:
        verdict = self.verdict
        return {
            "path": self.path,
            "label": self.label,
            "confidence": self.confidence,
            "probabilities": self.probabilities,
            "also": list(verdict.also),
            "reason": self.reason,
            "stretches": [stretch._asdict() for stretch in verdict.stretches],
            "notes": list(self.notes),
            "rpm": verdict.rpm,
            "rpm_confirmed": verdict.rpm_confirmed,
            "nominal_rpm": self.nominal_rpm,
            "speed_source": self.speed_source,
            "rpm_varied": self.rpm_varied and list(self.rpm_varied),
            "seconds_analysed": verdict.seconds,
            "channel": self.channel,
            "channels": [{"name": name, "label": label} for name, label in self.channel_labels],
            "evidence": [_evidence_dict(case) for case in verdict.evidence],
            "levels": self.levels,
        }

    def to_row(self) -> dict[str, Any]:
        levels = self.levels or {}
        return {
            "path": self.path,
            "label": self.label,
            "confidence": round(self.confidence, 4),
            "also": " ".join(self.verdict.also),
            **{f"p_{label}": round(chance, 4) for label, chance in self.probabilities.items()},
            "rpm": round(self.verdict.rpm, 1),
            "channel": self.channel,
            **{
                name: levels.get(name) for name in ("unit", "rms", "peak", "kurtosis", "velocity_rms", "zone")
            },
            "reason": self.reason,
            "passing": "; ".join(map(str, self.verdict.stretches)),
            "notes": "; ".join(self.notes),
        }


def _evidence_dict(case: Evidence) -> dict[str, Any]:
    return {
        "fault": case.fault,
        "probability": case.probability,
        "expected_order": case.expected,
        "strength": case.strength,
        "band": case.band._asdict(),
        "lines": {name: asdict(line) for name, line in case.lines.items()},
    }


def diagnose(
    data: Data,
    overrides: Overrides = NO_OVERRIDES,
    *,
    levels: bool = True,
    modes: bool = True,
    machine_group: str | None = None,
    processes: bool = False,
    progress: Progress | None = None,
) -> list[Diagnosis | Failure]:
    """One diagnosis for each recording, in order. Among several, one that cannot be used gives a `Failure`.

    Args:
        data: A file, a folder, a manifest, a `Recording` made from an array, or a list of these.
        overrides: Sample rate, speed, channel, and the bearing or its orders, where the data lacks them.
        levels, modes: Whether to measure the levels too, and among them those of the VMD modes.
        machine_group: Such as "2-rigid", for the ISO zone among the levels.
        processes: As for `predict`.

    Example:
        >>> x = simulate(jax.random.key(0), "inner", rpm=1500, fs=12_000, seconds=4, shaft=1)
        >>> diagnose(Recording(x, fs=12_000, rpm=1500, bearing="6205"))[0].label
        'inner'
    """
    work = partial(_diagnose_one, with_levels=levels, modes=modes, machine_group=machine_group)
    return for_each(find(data, overrides), work, progress, processes)


def ranked(results: list[Diagnosis | Failure]) -> list[Diagnosis | Failure]:
    """Faults first, the surest of them at the top; then "unknown", "normal" and the failures."""
    return sorted(
        results,
        key=lambda each: each.verdict.urgency if isinstance(each, Diagnosis) else (-1, 0),
        reverse=True,
    )


def _diagnose_one(entry: Entry, with_levels: bool, modes: bool, machine_group: str | None) -> Diagnosis:
    recording = entry.load()
    speed = steadied(recording)
    with naming(recording.path):
        orders, notes = _orders(recording)
        verdicts = _verdicts(speed, orders)
    names = recording.channels or [str(i + 1) if len(verdicts) > 1 else "" for i in range(len(verdicts))]
    row, verdict = max(enumerate(verdicts), key=lambda pair: pair[1].urgency)
    stretches = tuple(
        each._replace(start=speed.original_time(each.start), end=speed.original_time(each.end))
        for each in verdict.stretches
    )
    rpm, levels = speed.recording.rpm, None
    if with_levels:
        # Lines are smeared where the speed varies, and resampling would change the velocity.
        at = verdict.rpm if rpm and not speed.varied else None
        levels = levels_of(
            recording.signal[row], recording.fs, at, orders, recording.unit, machine_group, modes=modes
        )
    scale = verdict.rpm / rpm if rpm else 1
    return Diagnosis(
        recording.path,
        replace(verdict, stretches=stretches),
        names[row],
        tuple((name, each.label) for name, each in zip(names, verdicts, strict=True)),
        recording.rpm or rpm or verdict.rpm,
        speed.source,
        speed.varied and (scale * speed.varied[0], scale * speed.varied[1]),
        levels,
        notes,
    )


def _orders(recording: Recording) -> tuple[FaultOrders | None, tuple[str, ...]]:
    lacking = "no bearing was given"
    try:
        if orders := recording.orders:
            return orders, ()
    except UnlistedBearingError:
        lacking = f"bearing {quote(recording.bearing)} is not in the table"
    note = (
        f"{lacking}, so the pattern of the lines alone decides; its orders or geometry make the verdict surer"
    )
    return None, (note,)


def _verdicts(speed: Steadied, orders: FaultOrders | None) -> list[Verdict]:
    recording = speed.recording
    if recording.rpm:
        tolerance = _MEASURED_TOLERANCE.get(speed.source, NAMEPLATE_TOLERANCE)
        return [
            diagnose_signal(x, recording.fs, recording.rpm, orders, tolerance=tolerance)
            for x in recording.signal
        ]
    if recording.rpm_range:
        low, high = recording.rpm_range
        fits = " and ".join(f"{rpm:.0f}" for rpm in speed.candidates[:3])
        why = (
            f"{fits} rpm fit about equally well"
            if fits
            else f"no shaft lines show from {low:g} to {high:g} rpm"
        )
        verdict = Verdict(
            "unknown", f"The speed is ambiguous: {why}. Give it, or a narrower range.", (low + high) / 2
        )
    elif recording.speed is not None:
        verdict = Verdict("unknown", "The speed channel says that the machine is at rest.", 0.0, stopped=True)
    else:
        raise InputError("diagnosis needs the shaft speed (--rpm, or --tach), as an option or in a manifest")
    return [verdict] * len(recording.signal)
