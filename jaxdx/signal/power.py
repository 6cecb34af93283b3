"""Reading levels off a power spectrum, in NumPy's arrays or JAX's.

So recordings of any length can be measured on the host, without compiling or even importing JAX.
"""

import math
from typing import Any, NamedTuple

from jaxdx.errors import InputError
from jaxdx.messages import listing, quote

VELOCITY_BAND = (10.0, 1000.0)
# For each unit, its size in millimetres and seconds, and how often velocity is differentiated to give it.
UNITS = {
    "g": (9806.65, 1), "mg": (9.80665, 1), "m/s^2": (1000.0, 1), "mm/s^2": (1.0, 1), "in/s^2": (25.4, 1),
    "m/s": (1000.0, 0), "mm/s": (1.0, 0), "um/s": (0.001, 0), "in/s": (25.4, 0),
    "m": (1000.0, -1), "mm": (1.0, -1), "um": (0.001, -1), "mil": (0.0254, -1),
}  # fmt: skip
# ISO 20816-3: the velocities in mm/s at which zones B, C and D begin, by machine group and support.
ZONE_LIMITS = {
    "1-rigid": (2.3, 4.5, 7.1),
    "1-flexible": (3.5, 7.1, 11.0),
    "2-rigid": (1.4, 2.8, 4.5),
    "2-flexible": (2.3, 4.5, 7.1),
}
ENVELOPE_HARMONICS = 3
LINE_TOLERANCE = 0.02  # rolling elements slip, and motors lag, by up to this share


class Spectrum(NamedTuple):
    """`values` (..., bins) over `freqs` (bins,), in Hz unless the function says orders."""

    freqs: Any
    values: Any


def iso_zone(velocity: float, machine_group: str) -> str:
    """The ISO 20816-3 zone of an RMS velocity in mm/s, from "A" (as new) to "D" (damaging).

    `machine_group` is "1-rigid", "1-flexible", "2-rigid" or "2-flexible". Group 1 is above 300 kW, and
    group 2 from 15 to 300 kW; the second word is the support.
    """
    if machine_group not in ZONE_LIMITS:
        raise InputError(f"the machine group is one of {listing(ZONE_LIMITS)}, not {quote(machine_group)}")
    if not velocity >= 0:
        raise InputError(f"a zone needs a velocity, not {velocity}")
    return "ABCD"[sum(bool(velocity > limit) for limit in ZONE_LIMITS[machine_group])]


def in_bands(power: Spectrum, edges: Any) -> Any:
    """`band_levels` from a power spectrum."""
    freqs = power.freqs[None, :]
    return _weighted(power, (freqs >= edges[:-1, None]) & (freqs < edges[1:, None]))


def in_modes(power: Spectrum, center_freqs: Any, alpha: Any) -> Any:
    """`mode_levels` from a power spectrum over cycles per sample."""
    pull = 1 / (alpha * (power.freqs[None, :] - center_freqs[:, None]) ** 2 + 1e-9)
    return _weighted(power, (pull / (1 + pull.sum(axis=0, keepdims=True))) ** 2)


def at_lines(power: Spectrum, hz: Any) -> Any:
    """The RMS of the strongest line near each of `hz` (lines,); NaN where the spectrum has no bin there."""
    freqs, values = power
    xp = values.__array_namespace__()
    lobes = values[..., :-2] + values[..., 1:-1] + values[..., 2:]
    reach = xp.maximum(LINE_TOLERANCE * hz, 0.501 * freqs[1])
    near = xp.abs(freqs[None, 1:-1] - hz[:, None]) <= reach[:, None]
    near = near.reshape((1,) * (values.ndim - 1) + near.shape)
    strongest = xp.where(near, lobes[..., None, :], -1).max(axis=-1, initial=-1)
    return xp.sqrt(xp.where(strongest < 0, math.nan, strongest))


def at_combs(power: Spectrum, hz: Any) -> Any:
    """The RMS of the first harmonics of each of `hz` (combs,) together."""
    return sum(at_lines(power, k * hz) ** 2 for k in range(1, ENVELOPE_HARMONICS + 1)) ** 0.5


def as_velocity(power: Spectrum, unit: str) -> Any:
    """`velocity_rms` from a power spectrum."""
    if unit not in UNITS:
        raise InputError(f"velocity needs one of the units {listing(UNITS, 20)}, not {quote(unit)}")
    size, derivatives = UNITS[unit]
    freqs, (low, high) = power.freqs, VELOCITY_BAND
    xp, step = freqs.__array_namespace__(), freqs[1]
    inside = (freqs >= 0.999 * low) & (freqs <= 1.001 * high)
    gain = xp.where(inside, size * (2 * math.pi * xp.maximum(freqs, low / 2)) ** -derivatives, 0)
    holds_band = (step <= 1.001 * low) & (freqs[-1] + step > high)
    return xp.where(holds_band, _weighted(power, gain[None] ** 2)[..., 0], math.nan)


def _weighted(power: Spectrum, weights: Any) -> Any:
    """The RMS under each row of `weights` (rows, bins). A sum: an accelerator's matrix product is coarser."""
    weights = weights.reshape((1,) * (power.values.ndim - 1) + weights.shape)
    return (power.values[..., None, :] * weights).sum(axis=-1) ** 0.5
