"""What a passage says for itself, with no network: its traits, and the judge's verdict."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from jaxdx.bearing import Verdict, diagnose_signal
from jaxdx.classifier.frontend import Passage
from jaxdx.classifier.traits import Traits, stacked, traits_of
from jaxdx.features.view_features import orders_in
from jaxdx.features.windows import normalised

SEGMENT_REVOLUTIONS = 24  # enough to part a fault's line from its sidebands
SEGMENT_SAMPLES = 6144  # and to tell a resonance from noise
NOMINAL_RPM = 1500.0  # where there is no speed; lines are then compared at any


class Testimony:
    """A passage in segments.

    Args:
        cuts: The windows at which another state seems to begin. No segment reaches across one.

    Attributes:
        spans: `(segments, 2)`, in samples.
        segments: For each window, the segment nearest to its middle.
    """

    def __init__(self, passage: Passage, cuts: Sequence[int] = ()) -> None:
        self.recording, length = passage.recording, passage.length
        self.per_revolution = 60 * self.recording.fs / (self.recording.rpm or NOMINAL_RPM)
        least = max(SEGMENT_REVOLUTIONS * self.per_revolution, SEGMENT_SAMPLES, length)
        spans: list[tuple[int, int]] = []
        segments = []
        for index, starts in enumerate(np.split(passage.starts, cuts)):
            first, last = starts[0], starts[-1] + length
            # The windows beside a cut may hold some of both states.
            margin = min(length, (last - first - length) // 2)
            first, last = first + margin * (index > 0), last - margin * (index < len(cuts))
            edges = np.linspace(first, last, max(int((last - first) / least), 1) + 1).astype(int)
            segments.append(len(spans) + np.searchsorted(edges[1:-1], starts + length // 2))
            spans += pairwise(edges)
        self.spans, self.segments = np.array(spans), np.concatenate(segments)

    def __len__(self) -> int:
        return len(self.spans)

    def traits_in(self, segment: int, speed: float = 1.0) -> Traits:
        """`speed` is a factor on the stated or nominal one."""
        signal = normalised(self.recording.signal[:, slice(*self.spans[segment])])
        return traits_of(signal, self.per_revolution / speed)

    def traits_at(self, speed: float) -> Traits:
        return stacked(self.traits_in(segment, speed) for segment in range(len(self)))

    @cached_property
    def traits(self) -> Traits:
        return self.traits_at(1.0)

    def verdict(self, first: int, last: int) -> Verdict | None:
        """The judge's on the segments from `first` up to `last`, in the channel that looks worst."""
        recording, span = self.recording, slice(self.spans[first, 0], self.spans[last - 1, 1])
        if not (rpm := recording.rpm):
            return None
        verdicts = [
            diagnose_signal(x[span], recording.fs, rpm, orders_in(recording)) for x in recording.signal
        ]
        return max(verdicts, key=lambda each: each.urgency)

    def runs(self, windows: np.ndarray) -> list[tuple[int, int]]:
        """The unbroken runs of segments that hold one of these windows, given as a mask."""
        held = np.isin(np.arange(len(self)), self.segments[windows])
        return list(pairwise(np.flatnonzero(np.diff(held, prepend=False, append=False)).tolist()))[::2]
