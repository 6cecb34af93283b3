"""Timing work that runs behind the caller's back, in JAX or in PyTorch."""

import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np


class Seconds(NamedTuple):
    first: float
    warm: float

    @property
    def compiling(self) -> float:
        return max(self.first - self.warm, 0)


def seconds(work: Callable[[], object], repeats: int = 5) -> Seconds:
    """The time of the first call, which compiles, and the median of `repeats` more."""
    times, torch = [], sys.modules.get("torch")
    for _ in range(1 + repeats):
        start = time.perf_counter()
        jax.block_until_ready(work())
        if torch and torch.cuda.is_initialized():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return Seconds(times[0], float(np.median(times[1:])))


def epoch_seconds(train: Callable[..., object]) -> Seconds:
    """The same for the epochs of `train`, which is `jaxdx.training.fit` with all but `progress` given."""
    ends = [time.perf_counter()]
    train(progress=lambda *_: ends.append(time.perf_counter()))
    first, *later = np.diff(ends)
    return Seconds(first, float(np.median(later)))
