"""A trained model."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import flax.linen as nn
import numpy as np

from jaxdx.classifier.frontend import Frontend
from jaxdx.classifier.gate import Gate, Screened
from jaxdx.features import Views, Windows
from jaxdx.models import infer

UNKNOWN = "unknown"


class Outputs(NamedTuple):
    """What the model makes of some windows."""

    features: np.ndarray  # (windows, features)
    probabilities: np.ndarray  # (windows, classes), whether or not they earn a verdict
    recognised: np.ndarray  # (windows,) False where they mean nothing
    confidences: np.ndarray  # (windows,) the chance that the likeliest class is right; 0 if it is refused
    reasons: np.ndarray  # (windows,) why it is refused, or what limits it; empty if nothing


@dataclass(frozen=True, eq=False)
class Model:
    """A front end, a network with its weights, the names of the classes, and a gate.

    Attributes:
        channels: The names of the channels it was trained on, which it prefers in a file with several.
        trained_on: For the `fingerprint` of each recording in training, "source" or "target".
        settings: How it was trained, for the record.
        landmarks: For "source" and "target", the marks by which a part of their samples is recognised.
    """

    frontend: Frontend
    network: nn.Module
    variables: dict[str, Any]
    classes: tuple[str, ...]
    gate: Gate
    channels: tuple[str, ...]
    trained_on: dict[str, str]
    settings: dict[str, Any]
    landmarks: dict[str, np.ndarray] = field(default_factory=dict)

    def apply(self, part: Windows) -> Outputs:
        """Run the model on windows of a recording that is at its sample rate."""
        features = self.frontend.features
        outputs = self.frontend.over_passages(
            part, lambda each: self.classify(self.gate.screen(features, each))
        )
        return Outputs(*map(np.concatenate, zip(*outputs, strict=True)))

    def classify(self, screened: Screened) -> Outputs:
        """Run the network on one passage."""
        features, probabilities = infer(self.network, self.variables, screened.inputs)
        views, by_spectrum = self.frontend.features, None
        if self.gate.portraits.traits is None and isinstance(views, Views):
            _, by_spectrum = infer(
                self.network, self.variables, views.only(screened.inputs, (True, False, False))
            )
        return Outputs(features, *self.gate.rule(screened, self.classes, probabilities, by_spectrum))

    def save(self, path: str | Path) -> None:
        """Write the model file, which `jaxdx.load_model` opens."""
        from jaxdx.classifier.file import save_model  # which builds models, and so imports this module

        save_model(self, path)
