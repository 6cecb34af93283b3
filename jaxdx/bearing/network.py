"""The judge's network, for NumPy's arrays and JAX's alike. `runs/train_judge.py` makes its weights.

It is so small that the host answers sooner than JAX could be imported.
"""

import itertools
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from jaxdx.bearing.geometry import FAULTS
from jaxdx.bearing.readings import Readings

WEIGHTS = Path(__file__).with_name("judge.safetensors")
# "other" is a strong rhythm or impacts that are not this bearing's, and "faint" a defect whose lines are no
# deeper than those of some sound bearings.
STATES = (*FAULTS, "stopped", "other", "faint")
WIDTH = 48
Weights = dict[str, Any]


def network(dense: Callable[[Any, int], Any], readings: Readings) -> tuple[Any, Any, Any]:
    """One scorer reads every suspect's bands, and a head weighs the suspects against each other.

    Each call of `dense(x, width)` is the next layer. The result is the logits of `STATES`, for each fault the
    logit that it is there, alone or not, and the features behind both.
    """
    bands, combs, machine = readings
    xp = bands.__array_namespace__()

    def layer(x: Any, times: int = 1) -> Any:
        return xp.maximum(dense(x, times * WIDTH), 0)

    context = layer(xp.concatenate([combs, xp.repeat(machine[..., None, :], combs.shape[-2], -2)], -1))
    rows = layer(xp.maximum(dense(bands, WIDTH) + dense(context, WIDTH)[..., None, :], 0))
    suspects = layer(xp.concatenate([rows.mean(axis=-2), rows.max(axis=-2), context], axis=-1))
    joint = xp.concatenate([suspects.reshape(*machine.shape[:-1], -1), machine], axis=-1)
    features = layer(layer(joint, 2), 2)
    logits = dense(features, len(STATES) + len(FAULTS) - 1)
    return logits[..., : len(STATES)], logits[..., len(STATES) :], features


@cache
def shipped_weights() -> Weights:
    return read_weights(WEIGHTS)


def read_weights(path: Path) -> Weights:
    """`scales/` has the mean and spread of each reading, and `params/` those of several networks, stacked."""
    return {name: each.astype(np.float32) for name, each in load_file(path).items()}


def logits_of(weights: Weights, readings: Readings) -> tuple[Any, Any]:
    """The mean logits of the networks, for readings with any leading axes."""
    count, layers = len(weights["params/Dense_0/bias"]), itertools.count()

    def dense(x: Any, width: int) -> Any:
        name = f"params/Dense_{next(layers)}"
        rows = x.reshape(count, -1, x.shape[-1]) @ weights[f"{name}/kernel"]
        return (rows + weights[f"{name}/bias"][:, None]).reshape(*x.shape[:-1], width)

    scaled = standard(readings, {name: weights[f"scales/{name}"] for name in Readings._fields})
    states, present, _ = network(dense, Readings(*(part[None].repeat(count, 0) for part in scaled)))
    return states.mean(axis=0), present.mean(axis=0)


def standard(readings: Readings, scales: dict[str, Any]) -> Readings:
    parts = []
    for name, part in readings._asdict().items():
        mean, spread = scales[name].reshape(2, *[1] * (part.ndim - 1), -1)
        parts.append((part - mean) / spread)
    return Readings(*parts)
