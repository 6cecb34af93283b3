"""From a recording to the network's inputs. Training and prediction share this one path."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jaxdx.blocks import Result, map_blocks
from jaxdx.classifier.familiarity import level_drops, spectral_shapes
from jaxdx.data import Recording, resample
from jaxdx.errors import InputError
from jaxdx.features.protocol import Features, require_length
from jaxdx.features.windows import Windows


class Passage(NamedTuple):
    """The windows in some seconds of a recording, over which the gate takes its votes."""

    recording: Recording
    starts: np.ndarray
    length: int
    inputs: np.ndarray  # (windows, ...) for the network
    shapes: np.ndarray  # (windows, channels, bins) for the gate
    drops: np.ndarray  # (windows,) in dB below the loudest lasting part of the recording


@dataclass(frozen=True, eq=False)
class Frontend:
    """The features, and the recordings that they expect.

    Attributes:
        passage_seconds: A recording is cut into equal passages of at most this length.
        least_rate: Of `fs`. The missing sliver lies where anti-aliasing filters close anyway.
    """

    features: Features
    fs: float
    num_channels: int
    passage_seconds: float = 20.0
    least_rate: float = 0.95

    def conform(self, recording: Recording) -> Recording:
        """The recording at the model's sample rate, or an error that says what it lacks."""
        if len(recording.signal) != self.num_channels:
            raise InputError(
                f"{recording.path}: the model takes {self.num_channels} channel(s), not "
                f"{len(recording.signal)}; name them with --channel"
            )
        if recording.fs < self.least_rate * self.fs:
            raise InputError(
                f"{recording.path}: sampled at {recording.fs:g} Hz, it lacks the band up to "
                f"{self.fs / 2:g} Hz that the model uses; train with it as --target, or with "
                f"--rate {recording.fs:g}"
            )
        recording = resample(recording, self.fs)
        require_length(self.features, recording)
        return recording

    def over_passages(self, part: Windows, task: Callable[[Passage], Result]) -> list[Result]:
        """`task` of each passage of these windows. Few are in memory at once, however long the recording."""
        recording, length = part.recording, self.features.window(part.recording)
        count = min(math.ceil(recording.seconds / self.passage_seconds), len(part.starts))
        drops = level_drops(recording.signal, part.starts, length)

        def of_passage(rows: np.ndarray) -> Result:
            windows = Windows(recording, starts := part.starts[rows]).cut(length)
            inputs = np.asarray(self.features.extract(windows, recording))
            return task(Passage(recording, starts, length, inputs, spectral_shapes(windows), drops[rows]))

        return list(map_blocks(of_passage, np.array_split(np.arange(len(drops)), count)))

    def passages(self, part: Windows) -> list[Passage]:
        return self.over_passages(part, lambda passage: passage)
