"""The levels of one channel of any length, measured on the host in bounded memory."""

import functools
import math
import re
import unicodedata
from typing import Any, NamedTuple

import numpy as np
import scipy.fft

from jaxdx.bearing.geometry import FaultOrders, impact_orders
from jaxdx.signal.power import UNITS, Spectrum, as_velocity, at_combs, at_lines, in_bands, in_modes, iso_zone

PARTS = ("inner", "outer", "ball", "cage")
BANDS = 7
MOST_BLOCKS = 16
_LONGEST_BLOCK = 2**21
_UNIT_ALIASES = {"ips": "in/s", "mils": "mil", "gs": "g", "g's": "g"}
_CHUNK = 2**20
_MODES, _MODE_ALPHA, _MODE_SAMPLES = 4, 1000.0, 4096


class Overall(NamedTuple):
    """The levels over every sample of a channel."""

    mean: float
    rms: float
    peak: float
    kurtosis: float

    @property
    def crest_factor(self) -> float:
        return self.peak / self.rms if self.rms else 0.0


def levels_of(
    x: np.ndarray,
    fs: float,
    rpm: float | None = None,
    orders: FaultOrders | None = None,
    unit: str | None = None,
    machine_group: str | None = None,
    *,
    modes: bool = True,
) -> dict[str, Any]:
    """Every level of one channel (n,) in `unit`, ready for JSON; None where a fact is missing for it.

    The keys are `unit`, `rms`, `peak`, `crest_factor`, `kurtosis`, `velocity_rms` (mm/s), `zone`, `shaft_1x`,
    `shaft_2x`, `envelope` (for each part), `bands` (`low`, `high`, `rms`) and `modes` (`frequency`, `rms`).

    Example:
        >>> x = 1.5 + 0.1 * np.cos(2 * np.pi * 50 * np.arange(1000) / 4000)
        >>> round(levels_of(x, 4000, unit="g")["velocity_rms"], 1)
        2.2
    """
    whole = overall(x)
    blocks = standard_blocks(x, max(4 * fs, 64 * fs * 60 / rpm if rpm else 0), whole)
    power = mean_power(blocks, fs, whole.rms)
    velocity = known(velocity_of(power, unit))
    shaft = at_lines(power, np.array([1, 2]) * (rpm or math.nan) / 60)
    edges = band_edges(fs)
    return {
        "unit": unit,
        "rms": whole.rms,
        "peak": whole.peak,
        "crest_factor": whole.crest_factor,
        "kurtosis": whole.kurtosis,
        "velocity_rms": velocity,
        "zone": iso_zone(velocity, machine_group) if machine_group and velocity is not None else None,
        "shaft_1x": known(shaft[0]),
        "shaft_2x": known(shaft[1]),
        "envelope": _envelope(blocks, fs, whole.rms, impact_rates(orders) * (rpm or math.nan) / 60),
        "bands": [
            {"low": float(low), "high": float(high), "rms": float(level)}
            for low, high, level in zip(edges[:-1], edges[1:], in_bands(power, edges), strict=True)
        ],
        "modes": _modes(blocks, power, fs) if modes and whole.rms and len(x) >= _MODE_SAMPLES // 4 else [],
    }


def overall(x: np.ndarray) -> Overall:
    low, high = float(x.min()), float(x.max())
    if low == high:
        return Overall(low, 0.0, 0.0, 0.0)
    mean = float(x.mean(dtype=np.float64))
    peak = max(high - mean, mean - low)
    second = fourth = 0.0
    for start in range(0, len(x), _CHUNK):
        squares = np.square((x[start : start + _CHUNK] - np.float64(mean)) / peak)
        second += float(squares.sum())
        fourth += float(np.square(squares).sum())
    return Overall(mean, peak * math.sqrt(second / len(x)), peak, len(x) * fourth / second**2)


def standard_blocks(x: np.ndarray, samples: float, whole: Overall) -> np.ndarray:
    """(blocks, length): evenly spread pieces of up to `samples`, without offset and in units of the RMS."""
    length = min(len(x), round(samples), _LONGEST_BLOCK)
    length = scipy.fft.prev_fast_len(length, real=True)
    count = min(1 + round(2 * (len(x) - length) / length), MOST_BLOCKS, 2 * _LONGEST_BLOCK // length)
    blocks = np.empty((count, length), np.float32)
    for block, start in zip(blocks, np.linspace(0, len(x) - length, count).astype(int), strict=True):
        piece = x[start : start + length]
        block[:] = (piece - piece.mean(dtype=np.float64)) / (whole.rms or 1)
    return blocks


def frame_power(frames: np.ndarray, fs: float) -> Spectrum:
    """As `jaxdx.signal.power_spectrum`, for frames (..., n) without offset."""
    n = frames.shape[-1]
    lines = scipy.fft.rfft(frames * taper(n, 1.0))
    power = (lines.real**2 + lines.imag**2) * (16 / 3 / n**2)
    return Spectrum(np.arange(power.shape[-1]) * (fs / n), power)


def mean_power(blocks: np.ndarray, fs: float, scale: float = 1.0) -> Spectrum:
    """The power spectrum of `blocks` times `scale`, averaged over them."""
    power = frame_power(blocks, fs)
    return power._replace(values=power.values.mean(axis=0) * np.float64(scale**2))


@functools.lru_cache(maxsize=16)
def taper(n: int, share: float) -> np.ndarray:
    """A Tukey window, whose two slopes take `share` of it: 1 gives Hann's."""
    from_end = np.minimum(np.arange(n), n - np.arange(n)) / n
    return (np.sin(np.pi * np.minimum(from_end / share, 0.5)) ** 2).astype(np.float32)


def band_edges(fs: float) -> np.ndarray:
    """Octaves down from half the sample rate, and one band for all below them."""
    return np.concatenate([[0], fs / 2.0 ** np.arange(BANDS, 0, -1)])


def impact_rates(orders: FaultOrders | None) -> np.ndarray:
    """Impacts a revolution for each of `PARTS`; NaN where not known."""
    rates = impact_orders(orders)
    return np.array([rates.get(part, math.nan) for part in PARTS])


def unit_named(unit: str | None) -> str | None:
    """The spelling of `UNITS` for one such as "m/s²" or "G"; any other stays as it is."""
    plain = re.sub(r"[\s()\[\]]|\*\*|\^", "", unicodedata.normalize("NFKC", unit or "")).casefold()
    plain = re.sub(r"(/s/s|\.?s-2)$", "/s2", plain.replace("sec", "s").replace("\u03bc", "u"))
    plain = _UNIT_ALIASES.get(plain, plain.replace("s2", "s^2"))
    return plain if plain in UNITS else unit


def velocity_of(power: Spectrum, unit: str | None) -> float:
    unit = unit_named(unit)
    return float(as_velocity(power, unit)) if unit in UNITS else math.nan


def known(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _envelope(blocks: np.ndarray, fs: float, scale: float, hz: np.ndarray) -> dict[str, float | None]:
    if np.isnan(hz).all():
        return dict.fromkeys(PARTS)
    n = blocks.shape[-1]
    lines = scipy.fft.rfft(blocks)
    lines[:, : math.ceil(n / 16)] = 0
    envelope = 2 * np.abs(scipy.fft.ifft(lines, n))
    power = mean_power(envelope - envelope.mean(axis=-1, keepdims=True), fs, scale)
    return dict(zip(PARTS, map(known, at_combs(power, hz)), strict=True))


def _modes(blocks: np.ndarray, power: Spectrum, fs: float) -> list[dict[str, float]]:
    from jaxdx.decomposition import vmd  # the other levels do without JAX

    # One window of one size, so that VMD compiles once whatever the length.
    window = np.resize(blocks[len(blocks) // 2], _MODE_SAMPLES)
    centres = np.sort(vmd(window, _MODES, _MODE_ALPHA, tol=1e-4, max_iter=100).center_freqs)
    found = in_modes(power._replace(freqs=power.freqs / fs), centres, _MODE_ALPHA)
    return [
        {"frequency": float(centre * fs), "rms": float(level)}
        for centre, level in zip(centres, found, strict=True)
        if math.isfinite(level)
    ]
