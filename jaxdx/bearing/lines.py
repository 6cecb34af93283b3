"""Finding the lines of envelope spectra that noise cannot explain."""

from bisect import bisect
from dataclasses import dataclass

import numpy as np

from jaxdx.bearing.speed import on_mains, on_multiple
from jaxdx.bearing.survey import Band, Survey

# Noise passes 4 standard deviations in 3 of 100,000 tries. A fault needs two such lines in step.
MIN_SIGMA = 4.0
# How far a shaft harmonic may stray with the speed, as a share of its order.
SHAFT_DRIFT = 0.004
# Beyond this many averages the error of the floor, not the noise, limits what can be told.
_MAX_AVERAGES = 16.0


@dataclass(frozen=True)
class Line:
    """A peak of the envelope spectrum.

    Attributes:
        order: Its frequency in multiples of shaft speed.
        depth: Its depth of modulation above the noise floor, over its whole width; see `Survey`.
        sigma: How far it stands above the floor, in standard deviations of a Gaussian of equal rarity.
        source: "shaft" or "mains" if it lies on a harmonic of that, else empty.
    """

    order: float
    depth: float
    sigma: float
    source: str


@dataclass(frozen=True, eq=False)
class BandLines:
    """The envelope spectrum of one band, with its significant peaks.

    Attributes:
        band: Where the signal was demodulated.
        step: Orders from one bin to the next.
        depth, floor, limit: (bins,): the spectrum, the RMS depth of its noise, and the depth that a line
            must pass to count.
        lines: The peaks that pass it, by rising order.
        resolution: In orders.
        kurtosis: The band's spectral kurtosis.
    """

    band: Band
    step: float
    depth: np.ndarray
    floor: np.ndarray
    limit: np.ndarray
    lines: tuple[Line, ...]
    resolution: float
    kurtosis: float

    @property
    def orders(self) -> np.ndarray:
        return self.step * np.arange(len(self.depth))

    @property
    def whitened(self) -> bool:
        return self.band.kind == "whitened"

    @property
    def above_tones(self) -> bool:
        """Whether the low harmonics of shaft and mains, which beat with each other, are out of the band."""
        return self.whitened or self.band.low > 0

    def between(self, low: float, high: float) -> tuple[Line, ...]:
        """The lines from order `low` to `high`."""
        first, last = (bisect(self.lines, order, key=lambda line: line.order) for order in (low, high))
        return self.lines[first:last]

    def excess(self, orders: np.ndarray) -> np.ndarray:
        """The depth above the floor at any orders, whether or not a line peaks there."""
        depth, floor = (np.interp(orders, self.orders, values) for values in (self.depth, self.floor))
        return np.sqrt(np.maximum(depth**2 - floor**2, 0))


def find_lines(found: Survey, rpm: float, max_order: float, min_width: float) -> list[BandLines]:
    """The lines up to `max_order` in each band of a survey that is at least `min_width` Hz wide."""
    shaft_hz = rpm / 60
    step, resolution = found.step / shaft_hz, found.resolution / shaft_hz
    averages = min(found.averages, _MAX_AVERAGES)
    # The cube root of averaged noise power is close to Gaussian (Wilson and Hilferty).
    centre, spread = 1 - 1 / (9 * averages), 1 / (3 * np.sqrt(averages))
    widths = np.array([band.high - band.low for band in found.bands]).round(6)

    result = []
    for width in np.unique(widths[widths >= min_width]):
        rows = np.flatnonzero(widths == width)
        power = found.power[rows, : int(min(max_order, 0.45 * width / shaft_hz) / step)].astype(np.float64)
        noise = np.maximum(_running_median(power, step, resolution) / centre**3, 1e-12)
        limit = noise * (centre + MIN_SIGMA * spread) ** 3
        for row, p, n, least in zip(rows, power, noise, limit, strict=True):
            peak = 1 + np.flatnonzero((p[1:-1] > least[1:-1]) & (p[1:-1] > p[:-2]) & (p[1:-1] >= p[2:]))
            before, top, after = (np.log(p[peak + i] + 1e-30) for i in (-1, 0, 1))
            at = step * (peak + (before - after) / (2 * (before - 2 * top + after)))
            source = np.where(on_mains(at * shaft_hz, found.resolution), "mains", "")
            source = np.where(on_multiple(at, 1, resolution, SHAFT_DRIFT), "shaft", source)
            sigma = (np.cbrt(p[peak] / n[peak]) - centre) / spread
            columns = at, _line_depth(p - n, peak, resolution / step), sigma, source
            lines = tuple(map(Line, *(column.tolist() for column in columns)))
            depth, floor, bar = np.sqrt([p, n, least]).astype(np.float32)
            kurtosis = float(found.kurtosis[row])
            result.append(BandLines(found.bands[row], step, depth, floor, bar, lines, resolution, kurtosis))
    return result


def _line_depth(excess: np.ndarray, peak: np.ndarray, resolution: float) -> np.ndarray:
    """The depth of the lines at the bins `peak`, with the power that slip has spread beside them."""
    reach = (2 * resolution + 0.008 * peak).astype(int)
    summed = np.concatenate([[0], np.cumsum(excess)])
    left = summed[peak] - summed[np.maximum(peak - reach, 0)]
    right = summed[np.minimum(peak + 1 + reach, len(excess))] - summed[peak + 1]
    # Slip spreads both ways, and a neighbouring line adds to one side only. A Hann peak is 1.5 wide.
    spread = (excess[peak] + 2 * np.minimum(left, right)) / (1.5 * resolution)
    return np.sqrt(np.maximum(spread, excess[peak]))


def _running_median(power: np.ndarray, step: float, resolution: float) -> np.ndarray:
    """The median over about one order; over less near zero, where a varying load lifts the floor."""
    bins = np.arange(power.shape[1])
    last = bins[-1] * step
    knots = np.concatenate([np.arange(0, min(1, last), 0.25), np.arange(1, last, 0.5)])
    stride = max(int(resolution / step), 1)
    medians = []
    for knot in knots:
        reach = max(min(knot / 2, 0.5), 0.2, 12 * resolution)
        # On rows this short, np.median takes several times as long as sorting them.
        near = np.sort(power[:, max(int((knot - reach) / step), 0) : int((knot + reach) / step) : stride])
        medians.append((near[:, (near.shape[1] - 1) // 2] + near[:, near.shape[1] // 2]) / 2)
    return np.stack([np.interp(bins * step, knots, row) for row in np.transpose(medians)])
