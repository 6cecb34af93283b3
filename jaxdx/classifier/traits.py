"""What a stretch of vibration is like, in terms that a change of speed or load moves little.

No network is involved, so adapting to a recording cannot make it familiar. Stored models hold traits, which
makes their arithmetic part of the model format.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

BANDS = 64
TOP = 0.89  # of the band, below the edge of anti-aliasing filters
FRAME = 128
STEP = 0.0125  # between the orders of `lines`, as a logarithm: another speed is then a shift
ORDERS = np.exp(np.arange(np.log(0.7), np.log(17), STEP))
_GRID = np.arange(0, 18, 1 / 32)  # of orders, on which lines are told from the floor
_PIECES = 9  # of a band; its level is their median, which a tone does not move


class Traits(NamedTuple):
    """Each field is `(..., channels, values)`.

    Attributes:
        level: The spectrum without its tones, in dB about its mean. Resonances stay where they are.
        roughness: How impulsive each band is, in decades; 0.25 for steady noise.
        lines: The depth to which each of `ORDERS` modulates the whitened signal, above the floor.
        swell: How much the floor rises toward low orders, in decades: impacts that come in bursts.
        size: The samples and the revolutions in the stretch. The fewer, the more of the rest is chance.
    """

    level: np.ndarray
    roughness: np.ndarray
    lines: np.ndarray
    swell: np.ndarray
    size: np.ndarray


def stacked(stretches: Iterable[Traits]) -> Traits:
    return Traits(*map(np.stack, zip(*stretches, strict=True)))


def traits_of(signal: np.ndarray, per_revolution: float) -> Traits:
    """The traits of `(channels, n)` at zero mean and unit peak, with so many samples in a revolution."""
    n = signal.shape[-1]
    size = scipy.fft.next_fast_len(max(n, 4096), real=True)
    kept = int(TOP * size / 2)
    # The envelope needs all of the stretch, and the level a taper that keeps a tone from leaking.
    spectrum, tapered = (scipy.fft.rfft(signal * _taper(n, share), size)[:, :kept] for share in (0.02, 0.2))
    pieces = _means(tapered.real**2 + tapered.imag**2, BANDS * _PIECES).reshape(-1, BANDS, _PIECES)
    floor = np.median(pieces, -1)
    level = 10 * np.log10(floor + 1e-5 * floor.max(-1, keepdims=True) + 1e-20)

    power = pieces.mean(-1)
    gain = (power + 1e-4 * power.mean(-1, keepdims=True) + 1e-20) ** -0.5
    gain = _at(np.linspace(-0.5, BANDS - 0.5, kept), np.arange(BANDS), gain).astype(np.float32)
    # Half the rate is enough for the envelope, since the analytic signal has no negative frequencies.
    envelope = np.abs(scipy.fft.ifft(spectrum * gain, size // 2))[:, : n // 2]
    lines, swell = _rhythm(envelope, per_revolution * (size // 2) / size)
    traits = (
        level - level.mean(-1, keepdims=True),
        _roughness(signal),
        lines,
        swell,
        np.tile([n, n / per_revolution], (len(signal), 1)),
    )
    return Traits(*(each.astype(np.float32) for each in traits))


def _roughness(signal: np.ndarray) -> np.ndarray:
    if (n := signal.shape[-1]) < FRAME:
        signal = np.pad(signal, ((0, 0), (0, FRAME - n)))
    frames = signal[:, : max(n - n % FRAME, FRAME)].reshape(len(signal), -1, FRAME) * _taper(FRAME, 0.5)
    power = np.abs(scipy.fft.rfft(frames)[..., 1 : round(TOP * FRAME / 2)]) ** 2
    power += 1e-5 * power.mean((1, 2), keepdims=True) + 1e-20
    return _means(np.log10(power.mean(1)) - np.log10(power).mean(1), 14)


def _rhythm(envelope: np.ndarray, per_revolution: float) -> tuple[np.ndarray, np.ndarray]:
    n, taper = envelope.shape[-1], _taper(envelope.shape[-1], 0.25)
    depth = envelope / (envelope.mean(-1, keepdims=True) + 1e-20) - 1
    size = scipy.fft.next_fast_len(n, real=True)
    power = np.abs(scipy.fft.rfft(depth * taper, size)) ** 2 / (size * (taper**2).sum())
    orders = (np.arange(power.shape[-1]) + 0.5) * per_revolution / size
    density = smoothed(_sums(power, orders, _GRID), 2.0)
    around = sliding_window_view(np.pad(density, ((0, 0), (40, 40)), "reflect"), 81, axis=-1)[:, ::8]
    floor = _at(np.arange(density.shape[-1]), 8 * np.arange(around.shape[1]), np.sort(around)[..., 20])
    above = _sums(np.maximum(density - 2.5 * floor, 0), _GRID[1:], np.r_[ORDERS, ORDERS[-1] * (1 + STEP)])
    low, high = (np.log10(floor[:, part] + 1e-12).mean(-1, keepdims=True) for part in np.s_[:96, 256:])
    return np.sqrt(smoothed(np.maximum(above, 0), 1.0)), low - high


def smoothed(rows: np.ndarray, width: float) -> np.ndarray:
    """Along the last axis, by a Gaussian with this standard deviation."""
    reach = int(3 * width)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    around = np.arange(rows.shape[-1])[:, None] + np.arange(-reach, reach + 1)
    return rows.take(around, -1, mode="clip") @ (kernel / kernel.sum())


def _taper(n: int, share: float) -> np.ndarray:
    slope = np.arange(0.5, min(share * n, n / 2), dtype=np.float32) / np.float32(share * n)
    taper, slope = np.ones(n, np.float32), np.sin(np.float32(np.pi / 2) * slope) ** 2
    taper[: len(slope)], taper[n - len(slope) :] = slope, slope[::-1]
    return taper


def _means(rows: np.ndarray, count: int) -> np.ndarray:
    edges = np.linspace(0, rows.shape[-1], count + 1).astype(int)
    return np.add.reduceat(rows, edges[:-1], axis=-1) / np.diff(edges)


def _sums(rows: np.ndarray, upper_edges: np.ndarray, new_edges: np.ndarray) -> np.ndarray:
    """The same power in other bins."""
    return np.diff(_at(new_edges, upper_edges, np.cumsum(rows, -1, dtype=float)))


def _at(places: np.ndarray, axis: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.array([np.interp(places, axis, row) for row in rows])
