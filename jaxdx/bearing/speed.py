"""The true shaft speed, from a nominal one or a range, and the shaft's harmonics in the signal."""

from typing import Any

import numpy as np

from jaxdx.bearing.surveying import Survey
from jaxdx.signal.tracking import on_mains

NAMEPLATE_TOLERANCE = 0.1
_HARMONICS = 8
# A speed this close to the stated one is believed on little evidence.
_NEAR = 0.02
# Within a range, a speed must score this much more than any other.
_LEAD = 1.3


def speed_of(found: Survey, tolerance: float = NAMEPLATE_TOLERANCE) -> tuple[float, bool]:
    """`refine_speed` for a survey: the speed in rpm, and whether the signal confirms it."""
    power = _shaft_spectra(found, found.rpm * (1 + tolerance))
    rpm, confirmed = near_nominal(
        np, power, found.step, found.resolution, found.averages, found.rpm, tolerance
    )
    return float(rpm), bool(confirmed)


def speeds_within(found: Survey, low: float, high: float) -> list[float]:
    """The speeds from `low` to `high` rpm that explain the lines about equally well, the best first."""
    hz = np.geomspace(0.99 * low, 1.01 * high, 100 + int(4000 * np.log(high / low))) / 60
    power = _shaft_spectra(found, high)
    score, anchored, rival = _scores(np, power, found.step, found.resolution, found.averages, hz)
    score, speeds = np.where(anchored, score - rival, 0), []
    least = max(score.max() / _LEAD, 1.5)
    while score.max() >= least:
        best = hz[score.argmax()]
        speeds.append(float(60 * best))
        score[np.abs(hz / best - 1) < _NEAR] = 0
    return speeds


def _shaft_spectra(found: Survey, highest_rpm: float) -> np.ndarray:
    bins = int((_HARMONICS + 1) * highest_rpm / 60 / found.step) + 32
    widest = [row for row, band in enumerate(found.bands) if band.kind == "whitened"][:3]
    return np.stack([found.vibration[:bins], found.power[widest, :bins].mean(axis=0)])


def near_nominal(xp: Any, power: Any, step: Any, resolution: Any, averages: Any, rpm: Any, reach: Any) -> Any:
    """The speed and whether it was found. `xp` is NumPy or jax.numpy."""
    change = reach * xp.linspace(-1, 1, 801, dtype=power.dtype)
    score, anchored, rival = _scores(xp, power, step, resolution, averages, rpm / 60 * (1 + change))
    # Belts and cages put rows of lines around the shaft's. Far from the stated speed, one is no proof.
    far = xp.clip(xp.abs(change) / _NEAR - 1, 0, 1)
    score = xp.where(anchored, score * (1 - 0.3 * xp.abs(change) / reach) - far * (0.5 + 1.5 * rival), 0)
    found = xp.max(score) > 0
    return rpm * (1 + xp.where(found, change[xp.argmax(score)], 0)), found


def _scores(xp: Any, power: Any, step: Any, resolution: Any, averages: Any, hz: Any) -> tuple[Any, Any, Any]:
    """For each rising shaft frequency: its score, whether its lowest harmonics show, and the line beside it.

    `power` is (2, bins): the spectra of a signal and of its envelope.
    """
    bins = xp.arange(power.shape[1], dtype=power.dtype)
    logs = xp.log(power + xp.finfo(power.dtype).tiny)
    knots = xp.linspace(hz[0] / 2, _HARMONICS * hz[-1], 48, dtype=power.dtype)
    span = xp.maximum(0.5 * xp.minimum(knots, hz[-1]), 8 * resolution)
    around = xp.abs(knots[:, None] + span[:, None] * xp.linspace(-1, 1, 33, dtype=power.dtype)[None, :])
    medians = xp.sort(logs[:, xp.minimum((around / step).astype(int), len(bins) - 1)], axis=-1)[..., 16]
    floor = xp.stack([xp.interp(bins * step, knots, row) for row in medians])

    before, after = xp.roll(logs, 1, axis=1), xp.roll(logs, -1, axis=1)
    peak = (logs > before) & (logs >= after)
    # A parabola through logarithms follows a peak between the bins.
    at = step * (bins[None, :] + (before - after) / xp.where(peak, 2 * (before - 2 * logs + after), xp.inf))
    # One bin of noise in 4,000 passes 12 times the median; averaging lowers that.
    over = logs - floor - xp.log(2 + 10 / averages**0.7)
    # Compressed, so that one strong stranger counts for less than several harmonics.
    size = xp.where(peak & ~on_mains(at, resolution), xp.log1p(xp.maximum(over, 0)), 0)

    k = xp.arange(1, _HARMONICS + 1, dtype=power.dtype)[:, None]
    wanted = k * hz[None, :]
    width = 0.25 * resolution + 0.001 * wanted
    below = xp.minimum((wanted / step).astype(int), len(bins) - 2)
    lines = xp.maximum(
        *(
            size.take(i, 1) * xp.exp(-0.5 * ((at.take(i, 1) - wanted[None]) / width[None]) ** 2)
            for i in (below, below + 1)
        )
    )
    # Harmonics 3, 6, ... alone may be a bearing's, and 2, 4, ... a motor's.
    seen = xp.max(lines, axis=0) > 0.5
    lowest, count = xp.sum(lines[:, :2] > 0.5, axis=(0, 1)), xp.sum(seen, axis=0)
    anchored = (
        (lines[0, 0] > 1) | (seen[0] & ((lowest >= 2) | (count >= 3))) | (seen[1] & seen[2] & (count >= 3))
    )

    beside = (
        hz[::8, None] * xp.concatenate([xp.linspace(0.62, 0.93, 48), xp.linspace(1.07, 1.4, 48)])[None, :]
    )
    widened = xp.maximum(size[0], xp.roll(size[0], -1))
    rival = xp.max(widened[xp.minimum((beside / step).astype(int), len(bins) - 1)], axis=1)
    return xp.sum(lines / xp.sqrt(k)[None], axis=(0, 1)), anchored, xp.repeat(rival, 8)[: len(hz)]
