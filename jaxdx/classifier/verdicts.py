"""Verdicts on recordings, window by window and as a whole."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from jaxdx.classifier.model import UNKNOWN, Model, Outputs
from jaxdx.data import Recording
from jaxdx.data.pieces import steady_pieces
from jaxdx.data.steadying import steadied
from jaxdx.features.view_features import WHAT_RPM_ADDS, Views
from jaxdx.features.windows import covering

LASTING = 3  # windows in a row; as they overlap by half, fewer can be one accident seen twice
Label = TypeVar("Label")


class Stretch(NamedTuple):
    """A run of windows with one label, in seconds from the start of the recording."""

    start: float
    end: float
    label: str

    def __str__(self) -> str:
        return f"{self.label} from {self.start:.2f} to {self.end:.2f} s"


@dataclass(frozen=True, eq=False)
class Prediction:
    """The verdict on one recording.

    Attributes:
        label: The likeliest class, or "unknown" if most windows have earned none. A recording that is normal
            but for a sure fault in one part gets that fault.
        confidence: The chance that the class is right; for "unknown", the share that is in doubt.
        probabilities: The mean probability of each class.
        window_starts, window_labels, window_confidences: The same for each window; starts in seconds.
        notes: What limits this verdict.
    """

    path: str
    label: str
    confidence: float
    probabilities: dict[str, float]
    window_seconds: float
    window_starts: np.ndarray = field(repr=False)
    window_labels: tuple[str, ...] = field(repr=False)
    window_confidences: np.ndarray = field(repr=False)
    notes: tuple[str, ...] = ()

    @property
    def seconds(self) -> float:
        return float(self.window_starts[-1] + self.window_seconds)

    @property
    def passing(self) -> list[Stretch]:
        """Lasting stretches that differ from most of the recording, such as a fault that comes and goes."""
        counts, starts = Counter(self.window_labels), self.window_starts.tolist()
        usual = max(counts, key=lambda label: (counts[label], label == self.label))
        return [
            Stretch(starts[run.start], starts[run.stop - 1] + self.window_seconds, label)
            for label, run in _lasting(self.window_labels)
            if label != usual
        ]

    def to_dict(self) -> dict[str, Any]:
        names = ("path", "label", "confidence", "probabilities", "seconds", "window_seconds", "notes")
        return {name: getattr(self, name) for name in names} | {
            "windows": len(self.window_labels),
            "passing": [stretch._asdict() for stretch in self.passing],
        }

    def to_row(self) -> dict[str, Any]:
        """A row of a spreadsheet."""
        return {
            "path": self.path,
            "label": self.label,
            "confidence": round(self.confidence, 4),
            "passing": "; ".join(map(str, self.passing)),
            "notes": "; ".join(self.notes),
        }


def judge(model: Model, recording: Recording) -> Prediction:
    """The verdict on one recording in memory."""
    return examine(model, recording)[0]


def examine(model: Model, recording: Recording) -> tuple[Prediction, Outputs]:
    """That verdict, and what the network made of each window, whether or not the gate let it count."""
    whole, features = steadied(recording), model.frontend.features
    conformed = model.frontend.conform(whole.recording)
    applied, starts, lengths = [], [], []
    for piece in steady_pieces(recording, whole, 1.5 * features.shortest(conformed) / conformed.fs):
        steady = conformed if piece is whole else model.frontend.conform(piece.recording)
        part = covering(steady, length := features.window(steady))
        applied.append(model.apply(part))
        starts += [piece.original_time(start) for start in part.starts / steady.fs]
        lengths.append(length / steady.fs)
    outputs = Outputs(*map(np.concatenate, zip(*applied, strict=True)))
    answered = outputs.confidences > 0
    chosen = np.where(answered, outputs.probabilities.argmax(1), -1)
    label, confidence, notes = _overall(model, outputs, chosen)
    if isinstance(features, Views) and features.speed == "given" and conformed.rpm is None:
        notes.append(f"judged by its spectrum alone; {WHAT_RPM_ADDS}")
    names = np.array([*model.classes, UNKNOWN], object)
    mean = (outputs.probabilities * outputs.recognised[:, None]).mean(0)
    prediction = Prediction(
        recording.path,
        names[label],
        confidence,
        dict(zip(model.classes, mean.tolist(), strict=True)),
        float(np.median(lengths)),
        np.array(starts),
        tuple(names[chosen]),
        np.where(answered, outputs.confidences, 1.0),
        tuple(notes),
    )
    return prediction, outputs


def _overall(model: Model, outputs: Outputs, chosen: np.ndarray) -> tuple[int, float, list[str]]:
    """The class of the whole recording, or -1 for unknown as in `chosen`; its confidence; and the notes."""

    def commonest_reason(windows: np.ndarray) -> list[str]:
        return [reason for reason, _ in Counter(outputs.reasons[windows]).most_common(1) if reason]

    refused = chosen < 0
    if refused.mean() > 0.5:
        return -1, float(refused.mean()), commonest_reason(refused)
    label = int(
        max(np.unique(chosen[~refused]), key=lambda each: outputs.probabilities[~refused, each].sum())
    )
    confidence = float((outputs.confidences * (chosen == label)).mean())
    kinds, limits = model.gate.portraits.kinds, model.gate.limits
    if kinds[label] != "normal":
        return label, confidence, commonest_reason(chosen == label)

    # "normal" has to hold for all of the recording.
    runs = [(each, run) for each, run in _lasting(chosen.tolist()) if each < 0 or kinds[each] != "normal"]
    sureness, fault = max(((outputs.confidences[run].mean(), each) for each, run in runs), default=(0, -1))
    if sureness >= limits.naming:
        return fault, float(sureness), ["most of the recording is normal, but not all"]
    doubted = sum(run.stop - run.start for _, run in runs) / len(chosen)
    least = limits.least_advised_normal if model.gate.advises else limits.least_normal
    if doubted > limits.most_doubted or sureness >= limits.doubting or confidence < least:
        return (
            -1,
            1 - confidence,
            ["likeliest to be normal, but too unsure to say so", *commonest_reason(refused)],
        )
    return label, confidence, commonest_reason(chosen == label)


def _lasting(labels: Sequence[Label]) -> Iterator[tuple[Label, slice]]:
    first = 0
    for label, run in itertools.groupby(labels):
        last = first + len(list(run))
        if last - first >= LASTING:
            yield label, slice(first, last)
        first = last
