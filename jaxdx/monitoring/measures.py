"""What is kept of each channel of a recording, once its samples are gone."""

import math
from typing import Any

import numpy as np
import scipy.fft

from jaxdx.bearing import FaultOrders
from jaxdx.errors import InputError
from jaxdx.monitoring.levels import (
    BANDS,
    PARTS,
    band_edges,
    frame_power,
    impact_rates,
    mean_power,
    overall,
    standard_blocks,
    velocity_of,
)
from jaxdx.monitoring.rhythms import COMB_SHAPE, WATERFALL_BINS, noise_near, rhythms_of
from jaxdx.signal.power import at_lines, in_bands

FEWEST_SAMPLES = 256
COMB_STEP, COMB_LEAST = 0.25, -4.0  # scores are kept in one byte each
WATERFALL_STEP_DB, WATERFALL_LEAST_DB = 2.0, 6.0

# One row of the history. Levels are in the recording's unit, and NaN where a fact was missing for them.
MEASURES = np.dtype(
    [
        ("fs", "f8"),
        ("rpm", "f8"),  # as given
        ("revolutions", "f4"),  # in one block
        ("rms", "f8"),
        ("peak", "f8"),
        ("kurtosis", "f4"),
        ("velocity_rms", "f4"),
        ("bands", "f4", (BANDS,)),  # dB re 1 unit, the median over time
        ("shaft", "f4", (2,)),  # dB re 1 unit, at 1x and 2x
        ("beside_shaft", "f4", (2,)),  # what noise alone gives there
        ("orders", "f4", (len(PARTS),)),
        ("rhythm", "f4"),
        ("rhythm_hz", "f4"),
        ("combs", "u1", (math.prod(COMB_SHAPE),)),
        ("waterfall", "u1", (WATERFALL_BINS,)),
        ("waterfall_hz", "f4"),
    ]
)

_BLOCK_REVOLUTIONS, _BLOCK_SECONDS = 64, (0.25, 2.0)
_FRAMES = 7


def measure(
    x: np.ndarray, fs: float, rpm: float | None, orders: FaultOrders | None, unit: str | None
) -> np.ndarray:
    """One row of `MEASURES` for a finite channel (n,). It depends on no other recording."""
    if len(x) < FEWEST_SAMPLES:
        raise InputError(f"has {len(x)} samples, where a trend needs at least {FEWEST_SAMPLES}")
    whole = overall(x)
    seconds = max(_BLOCK_REVOLUTIONS * 60 / rpm, _BLOCK_SECONDS[0]) if rpm else _BLOCK_SECONDS[1]
    blocks = standard_blocks(x, max(seconds * fs, FEWEST_SAMPLES), whole)
    power = mean_power(blocks, fs)
    revolutions = blocks.shape[-1] / fs * (rpm or math.nan) / 60
    rhythms = rhythms_of(blocks, fs, power, rpm, orders)
    shaft_hz = np.array([1, 2]) * rhythms.shaft_hz
    gain = 20 * math.log10(whole.rms) if whole.rms else -math.inf
    values: dict[str, Any] = {
        "fs": fs,
        "rpm": rpm or math.nan,
        "revolutions": revolutions,
        "rms": whole.rms,
        "peak": whole.peak,
        "kurtosis": whole.kurtosis,
        "velocity_rms": whole.rms * velocity_of(power, unit),
        "bands": gain + _decibels(_steady_bands(blocks, fs)),
        "shaft": gain + _decibels(at_lines(power, shaft_hz)),
        "beside_shaft": gain + _decibels(np.sqrt([3 * noise_near(power, hz) for hz in shaft_hz])),
        "orders": impact_rates(orders if rpm else None),
        "rhythm": rhythms.strongest,
        "rhythm_hz": rhythms.strongest_hz,
        "combs": _as_bytes((rhythms.combs.ravel() - COMB_LEAST) / COMB_STEP),
        "waterfall": _as_bytes((rhythms.spectrum - WATERFALL_LEAST_DB) / WATERFALL_STEP_DB),
        "waterfall_hz": rhythms.top_hz,
    }
    return np.array(tuple(values[name] for name in MEASURES.names or ()), MEASURES)


def standstill() -> np.ndarray:
    """The row of a recording that is not read, since its speed is given as 0."""
    row = np.zeros((), MEASURES)
    for name, (kind, *_) in (MEASURES.fields or {}).items():
        row[name] = math.nan if kind.base.kind == "f" else 0
    row["rpm"] = 0
    return row


def comb_scores(stored: np.ndarray) -> np.ndarray:
    """Scores from the bytes that are kept of them."""
    return stored * np.float32(COMB_STEP) + np.float32(COMB_LEAST)


def _steady_bands(blocks: np.ndarray, fs: float) -> np.ndarray:
    """The median over frames of each band's RMS, which a knock or a spike of the sensor does not move."""
    length = scipy.fft.prev_fast_len(blocks.shape[-1] // (_FRAMES + 1), real=True) * 2
    frames = np.lib.stride_tricks.sliding_window_view(blocks, length, axis=-1)[:, :: length // 2][:, :_FRAMES]
    frames = frames.reshape(-1, length)
    power = frame_power(frames - frames.mean(axis=-1, keepdims=True), fs)
    return np.median(in_bands(power, band_edges(fs)), axis=0)


def _decibels(level: np.ndarray) -> np.ndarray:
    return 20 * np.log10(np.maximum(level, 1e-6))


def _as_bytes(values: np.ndarray) -> np.ndarray:
    return np.clip(np.rint(values), 0, 255)
