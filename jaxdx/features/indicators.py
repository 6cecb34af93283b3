"""The figures that an analyst would read off a window: levels, peakiness and envelope lines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.fft

from jaxdx.data import Recording
from jaxdx.errors import InputError
from jaxdx.features.view_features import orders_in
from jaxdx.signal import Spectrum
from jaxdx.signal.power import in_bands

# What these compute is part of the model format.
LEVEL_EDGES = np.linspace(0, 0.45, 17)  # in cycles per sample, below the edge of anti-aliasing filters
ENVELOPE_BANDS = ((0.03, 0.45), (0.03, 0.12), (0.12, 0.24), (0.24, 0.45))
HARMONICS = np.arange(1, 4)
SLIP = 0.02
ORDER_GRID = np.arange(2, 49) / 4  # for a bearing of unknown geometry
TOP_ORDER = 40
TINY = 1e-12
USUAL_RPM = 1500.0
FEWEST_SAMPLES = 256


@dataclass(frozen=True)
class Indicators:
    """The share of the level in 16 bands, and for four envelopes their peakiness and the height of lines.

    The lines are three harmonics of the shaft and of each fault. Without the geometry they are the highest in
    each quarter of an order up to 12. As everywhere, the window's own amplitude is removed.

    Attributes:
        revolutions: In a window; fitting takes fewer where the recordings are short.
        timed: Whether training had speeds. If not, every recording is taken to be at one speed. None until
            fitted.
        orders: The BPFO, BPFI and twice the BSF in training, for a recording that gives none.
    """

    revolutions: float = 16.0
    timed: bool | None = None
    orders: tuple[float, ...] | None = None

    def fitted_to(self, source: Sequence[Recording], target: Sequence[Recording]) -> Self:
        fitted = replace(self, timed=all(each.rpm for each in source))
        held = np.median([each.num_samples / fitted._per_revolution(each) for each in source])
        orders = [_fault_orders(each) for each in source]
        known = orders[0] if fitted.timed and all(orders) else None
        return replace(fitted, revolutions=min(self.revolutions, float(held)), orders=known)

    def shortest(self, recording: Recording) -> int:
        if self.timed is None:
            return FEWEST_SAMPLES
        return max(round(self.revolutions / 2 * self._per_revolution(recording)), FEWEST_SAMPLES)

    def window(self, recording: Recording) -> int:
        wanted = max(round(self.revolutions * self._per_revolution(recording)), FEWEST_SAMPLES)
        return scipy.fft.prev_fast_len(min(wanted, recording.num_samples))

    def extract(self, windows: np.ndarray, recording: Recording) -> np.ndarray:
        n = windows.shape[-1]
        spectrum, freqs = scipy.fft.rfft(windows), scipy.fft.rfftfreq(n)
        levels = in_bands(Spectrum(freqs, np.abs(spectrum) ** 2), LEVEL_EDGES)
        figures = [levels / (np.linalg.norm(levels, axis=-1, keepdims=True) + TINY)]
        axis = freqs * self._per_revolution(recording)
        axis = axis[: max(np.searchsorted(axis, TOP_ORDER), 2)]
        near = self._lines(axis, recording)
        for low, high in ENVELOPE_BANDS:
            power = np.abs(scipy.fft.ifft(spectrum * ((freqs >= low) & (freqs < high)), n)) ** 2
            power /= power.mean(-1, keepdims=True) + TINY
            lines = np.abs(scipy.fft.rfft((power - 1) * np.hanning(n).astype(np.float32))[..., : len(axis)])
            lines /= np.median(lines, -1, keepdims=True) + TINY
            heights = [lines[..., bins].max(-1, initial=0) for bins in near]
            figures.append(np.stack([(power**2).mean(-1), power.max(-1), *heights], -1))
        return np.log(np.concatenate(figures, -1) + TINY).astype(np.float32)

    def _lines(self, axis: np.ndarray, recording: Recording) -> np.ndarray:
        """For each line, which bins of the order `axis` it may lie in."""
        if self.orders is None:
            centres, reach = ORDER_GRID, np.full(len(ORDER_GRID), 1 / 8)
        else:
            centres = (
                np.outer([1, *(_fault_orders(recording) or self.orders)], HARMONICS).ravel().astype(float)
            )
            reach = SLIP * centres
        return np.abs(axis - centres[:, None]) <= np.maximum(reach, 0.501 * axis[1])[:, None]

    def _per_revolution(self, recording: Recording) -> float:
        if not (rpm := recording.rpm if self.timed else USUAL_RPM):
            raise InputError(f"{recording.path}: this model counts revolutions, so give the speed with --rpm")
        return 60 * recording.fs / rpm


def _fault_orders(recording: Recording) -> tuple[float, ...] | None:
    orders = orders_in(recording)
    return orders and (float(orders.bpfo), float(orders.bpfi), float(np.nan_to_num(2 * orders.bsf)))
