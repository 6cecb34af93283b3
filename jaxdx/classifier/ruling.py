"""Whether a network's answer counts, and how far to trust it: the one place that decides on both."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jaxdx.bearing import Verdict
from jaxdx.classifier.likeness import ANY_SPEED, NOMINAL_SLIP
from jaxdx.classifier.portraits import Portraits, finding
from jaxdx.classifier.testimony import Testimony
from jaxdx.features.view_features import orders_in
from jaxdx.messages import quote

UNFAMILIAR = "unlike anything in training: check the sensor, and give rpm and bearing"
SILENT = "the signal dies away: the sensor is dead or has come off, or the machine has stopped"
_JUDGE = "`jaxdx diagnose`"


class Limits(NamedTuple):
    """The gate's constants. A model keeps those that it was trained with."""

    foreign_db: float = 5.5  # CWRU and HIT-SM differ by 6.2
    marked_line: float = 10.0  # times the floor; noise reaches it in one bin of a thousand, in one window
    tone_share: float = 0.9
    noise_fit: float = 3.0  # how much better than any labelled recording plain noise has to fit
    familiar_db: float = 4.6  # how far speed and load move a spectrum
    drop_db: float = 30.0  # within a recording; more than a fault adds, or a change of load
    alike: float = 1.0  # in traits; a class at another speed stays below, and one that was left out above
    close: float = 0.7
    same: float = 0.3  # no nearer counts for more: a faded fault is nearest to the healthy class
    slack: float = 1.2  # for one segment among others that are alike
    better: float = 0.75  # of the distance at the stated speed, for another speed to be believed
    sharpness: float = 10.0  # the log odds that a unit of squared distance is worth
    sure: float = 0.9  # the confidence at which a change of class, or the judge's objection, counts
    doubt: float = 0.02  # the least chance that a network is wrong
    even_odds: float = 1.15  # the distance at which the nearest class is right half of the time
    fading: float = 0.12  # and the distance over which those odds fall by e
    # For a recording that is mostly normal:
    naming: float = 0.85  # the confidence at which a passing fault names it
    doubting: float = 0.6  # and at which one bars "normal"
    most_doubted: float = 0.1  # its share in lasting stretches of something else
    least_normal: float = 0.5  # its own confidence
    least_advised_normal: float = 0.7  # with advice, a healthy recording reaches more


class Ruling(NamedTuple):
    """For each window; see `Outputs`."""

    probabilities: np.ndarray
    recognised: np.ndarray
    confidences: np.ndarray
    reasons: np.ndarray


@dataclass(frozen=True)
class Hearing:
    """One passage before the gate."""

    portraits: Portraits
    limits: Limits
    advises: bool
    classes: Sequence[str]
    testimony: Testimony

    def rule(
        self,
        probabilities: np.ndarray,
        by_spectrum: np.ndarray | None,
        recognised: np.ndarray,
        dead: np.ndarray,
        decibels: np.ndarray,
    ) -> Ruling:
        limits, segments, kinds = self.limits, self.testimony.segments, np.array(self.portraits.kinds)
        held, place = np.unique(segments, return_inverse=True)
        decibels = np.array([np.median(decibels[segments == each]) for each in held])[place]
        distances = self._distances(decibels)
        if self.advises:
            floor = limits.doubt / (len(kinds) - 1)
            probabilities = _softmax(
                np.log(probabilities + floor) - limits.sharpness * distances.clip(limits.same) ** 2
            )
        likeliest = probabilities.argmax(1)
        distance, healthy = distances[np.arange(len(segments)), likeliest], kinds[likeliest] == "normal"
        alike = distance <= limits.alike
        if by_spectrum is not None:
            alike &= ~healthy | (kinds[by_spectrum.argmax(1)] == "normal")
        trust = 1 / (1 + np.exp((np.minimum(distance, 3) - limits.even_odds) / limits.fading))
        ruling = Ruling(
            probabilities.copy(),
            recognised.copy(),
            probabilities.max(1) * trust * (alike & recognised),
            np.where(alike & recognised, "", UNFAMILIAR).astype(object),
        )
        _refuse(ruling, dead, SILENT)
        if names := self.portraits.other_channel(self.testimony.recording.channels):
            reason = "the channel is {}, but the model was trained on {}".format(*map(quote, names))
            _refuse(ruling, ~dead, reason)
            return ruling

        # On another machine a class that the judge can name needs the judge, however alike it seems.
        foreign = (
            (decibels > limits.foreign_db) & (kinds[likeliest] != "") & bool(self.testimony.recording.rpm)
        )
        strange = ~dead & (~alike | ~recognised | foreign)
        for windows, verdict in self._judged(~dead & ~strange & (healthy | (distance > limits.close))):
            self._cross_check(ruling, windows, verdict, distance)
            self._check_speed(ruling, windows, verdict, distance)
        for windows, verdict in self._judged(strange):
            self._defer(ruling, windows, verdict, alike & healthy & (distance <= limits.close))
            self._check_speed(ruling, windows, verdict, distance)
        return ruling

    def _distances(self, decibels: np.ndarray) -> np.ndarray:
        """`(windows, classes)`. Without traits, only the spectrum can say how far the source is."""
        limits = self.limits
        healthy = np.array(self.portraits.kinds) == "normal"
        if self.portraits.traits is None:
            return decibels[:, None] / np.where(healthy, limits.familiar_db, limits.foreign_db)
        distances = self.portraits.distances(self.testimony, limits.close)
        steadied = np.minimum(distances, np.median(distances, 0))
        # Faults come in bursts. In a healthy recording, a segment that stands out may be one.
        allowed = limits.slack * np.where(healthy, steadied, np.maximum(steadied, limits.alike))
        return np.where(distances <= allowed, steadied, distances)[self.testimony.segments]

    def _judged(self, windows: np.ndarray) -> list[tuple[np.ndarray, Verdict]]:
        """Each unbroken run of these windows as a mask, with the judge's verdict if there is a speed."""
        testimony, segments = self.testimony, self.testimony.segments
        return [
            (windows & (first <= segments) & (segments < last), verdict)
            for first, last in testimony.runs(windows)
            if (verdict := testimony.verdict(first, last))
        ]

    def _cross_check(
        self, ruling: Ruling, windows: np.ndarray, verdict: Verdict, distance: np.ndarray
    ) -> None:
        """These windows are like their class, which the judge can still contradict."""
        found = finding(verdict)
        fitting = [
            not found or found in heard or kind in (found, *verdict.also)
            for kind, heard in zip(self.portraits.kinds, self.portraits.heard, strict=True)
        ]
        likeliest, limits = ruling.probabilities.argmax(1), self.limits
        contradicted = windows & ~np.take(fitting, likeliest)
        if found == "stopped":  # a quiet machine can pass for one at rest
            overruled = contradicted = contradicted & (distance > limits.close)
        else:
            # Without the bearing's orders any rhythm can pass for a fault, and any rough fault for a ball's.
            sure = verdict.confidence >= limits.sure and orders_in(self.testimony.recording) is not None
            healthy = np.take(self.portraits.kinds, likeliest) == "normal"
            overruled = contradicted & sure & (healthy | (found != "ball"))
        ruling.confidences[contradicted] *= 1 - verdict.confidence / 3
        ruling.reasons[contradicted] = f"{_JUDGE} has doubts: {verdict.reason}"
        _refuse(ruling, overruled, f"{_JUDGE} disagrees: {verdict.reason}")

    def _defer(self, ruling: Ruling, windows: np.ndarray, verdict: Verdict, like_healthy: np.ndarray) -> None:
        """These windows are unlike their class, so only the judge can earn them a verdict."""
        of_kind = np.array(self.portraits.kinds) == verdict.label
        _refuse(ruling, windows, f"unlike the classes in training; {_JUDGE} says: {verdict.reason}")
        if self.advises:
            self._lean_on(verdict, ruling, windows)
        if not of_kind.any():
            return
        agreed = windows & of_kind[ruling.probabilities.argmax(1)] & (verdict.is_fault | like_healthy)
        if self.advises:
            ruling.recognised[agreed] = True
        agreed &= ruling.recognised
        # Nothing here tells classes of one kind apart, such as two sizes of a fault.
        ruling.confidences[agreed] = verdict.confidence / of_kind.sum()
        ruling.reasons[agreed] = (
            f"unlike the labelled recordings, as from another machine or bearing; {_JUDGE} agrees"
        )

    def _lean_on(self, verdict: Verdict, ruling: Ruling, windows: np.ndarray) -> None:
        """Share the judge's probabilities among the classes of each kind."""
        if not verdict.evidence:
            return
        kinds = np.array(self.portraits.kinds)
        chances = np.array([verdict.probabilities[kind or "unknown"] for kind in kinds])
        ours = ruling.probabilities[windows] + 1e-9
        of_kind = ours @ (kinds[:, None] == kinds)
        odds = (chances + 1e-9) * ours / of_kind * (of_kind + 0.5)
        ruling.probabilities[windows] = odds / odds.sum(1, keepdims=True)

    def _check_speed(
        self, ruling: Ruling, windows: np.ndarray, verdict: Verdict, distance: np.ndarray
    ) -> None:
        """Refuse these windows if they fit a class much better at a speed far from the stated one."""
        portraits, stated = self.portraits, self.testimony.recording.rpm or 0
        if not portraits.timed or (at_stated := np.median(distance[windows])) < self.limits.close:
            return
        found = portraits.compare(self.testimony.traits, ANY_SPEED)
        apart, speed = (np.median(each[self.testimony.segments[windows]], 0) for each in found)
        best = int(apart.argmin())
        # The same fault in another bearing has other orders too.
        if abs(np.log(speed[best])) < 1.5 * NOMINAL_SLIP or portraits.kinds[best] == verdict.label:
            return
        if apart[best] < min(self.limits.alike, self.limits.better * at_stated):
            reason = (
                f"the signal contradicts the stated {stated:.0f} rpm: it is like {self.classes[best]} at "
                f"about {stated * speed[best]:.0f} rpm; check the speed and the bearing"
            )
            _refuse(ruling, windows, reason)


def _refuse(ruling: Ruling, windows: np.ndarray, reason: str) -> None:
    ruling.confidences[windows], ruling.reasons[windows] = 0, reason


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)
