"""Three views of a window that a change of speed leaves alone, as a pure function.

- spectrum: the level and the impulsiveness at each frequency. Resonances stay where they are.
- rhythm: envelope spectra over shaft orders. Each fault strikes a fixed number of times a revolution.
- impact: the envelope over a fraction of a revolution. A defect spans a fixed angle, so its entry and
  exit do too.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxdx.decomposition import vmd
from jaxdx.signal.envelopes import quadrature
from jaxdx.signal.spectra import along_time
from jaxdx.signal.windows import remove_mean
from jaxdx.xla import SERIAL_FFTS, unfused

BINS = 128
FRAME = 288  # its first 128 bins end at 89% of the band, below the edge of anti-aliasing filters
TOP_ORDER = 16.0  # three harmonics of a 6205's inner race
TOP_IMPACT_ORDER = 256.0
IMPACT_REVOLUTIONS = 0.15
ALPHA = 100.0  # modes wide enough to follow an impact
Rows = Float[Array, "batch rows bins"]


def view_sizes(num_modes: int) -> tuple[int, int, int]:
    """The rows of the spectrum, the rhythm and the impact view."""
    return 2, 2 + num_modes, 2


@partial(jax.jit, static_argnames=("num_modes", "reach"), compiler_options=SERIAL_FFTS)
def views(
    windows: Float[Array, "batch n"],
    revolutions: Array,
    order_scale: Array,
    num_modes: int,
    reach: int | None = None,
) -> Rows:
    """All views of windows that span `revolutions`. The rhythm view ends at `order_scale * TOP_ORDER`.

    `reach` is any bound on the FFT bins up to there, and only saves time.
    """
    windows = remove_mean(windows)
    windows /= jnp.sqrt((windows * windows).mean(1, keepdims=True) + 1e-30)
    n, plain = windows.shape[1], jnp.fft.rfft(windows)
    whitened = plain * unfused(partial(_whitening, n=n))(_squared(plain))
    white = jnp.fft.irfft(whitened, n)
    bands = [_envelope(windows, plain)[:, None], _envelope(white, whitened)[:, None]]
    if num_modes:
        # The envelopes settle long before the modes do. Saved models rely on this very iteration.
        modes = vmd(white, num_modes, alpha=ALPHA, tol=1e-3, max_iter=30, solver="admm").modes
        bands.append(_envelope(modes, jnp.fft.rfft(modes)))
    power = _modulation(jnp.concatenate(bands, 1))
    rhythm = jnp.log10(_band_sums(power[..., :reach], revolutions * order_scale * TOP_ORDER) + 1e-8) + 4
    return jnp.concatenate([_spectrum_view(windows), rhythm, _impact_view(power[:, 1:2], n, revolutions)], 1)


def _squared(z: Array) -> Array:
    """`abs` guards against overflow, which is slow and which standardised windows cannot reach."""
    return z.real**2 + z.imag**2


def _envelope(x: Array, spectrum: Array) -> Array:
    return jnp.sqrt(x * x + quadrature(spectrum, x.shape[-1]) ** 2)


def _spectrum_view(windows: Float[Array, "batch n"]) -> Rows:
    hop = FRAME // 2
    halves = windows[:, : windows.shape[1] // hop * hop].reshape(len(windows), -1, hop)
    frames = jnp.concatenate([halves[:, :-1], halves[:, 1:]], 2)
    hann = np.hanning(FRAME + 1)[None, None, :-1].astype(frames.dtype)
    power = _squared(jnp.fft.rfft(frames * hann)[..., 1 : BINS + 1])
    power += 1e-5 * power.mean((1, 2), keepdims=True) + 1e-20
    level = jnp.log10(power.mean(1))
    impulsiveness = level - jnp.log10(power).mean(1)
    return jnp.stack([level - level.mean(1, keepdims=True), impulsiveness], 1)


def _whitening(power: Float[Array, "batch bins"], n: int) -> Float[Array, "batch bins"]:
    """Gains that flatten a spectrum's broad shape, so that a quiet resonance counts as a loud one does."""
    bins = np.arange(power.shape[1])
    width = -(-len(bins) // 64)
    filling = jnp.broadcast_to(power[:, -1:], (len(power), 64 * width - len(bins)))
    coarse = jnp.concatenate([power, filling], 1).reshape(-1, 64, width).mean(2)
    gain = jax.lax.rsqrt(coarse + 1e-4 * coarse.mean(1, keepdims=True) + 1e-20)
    return _sampled(gain, (bins / width - 0.5).clip(0, 63)) * (bins < n * BINS / FRAME)[None]


def _modulation(envelopes: Rows) -> Rows:
    """The power spectrum of each envelope's swing about its mean."""
    n, mean = envelopes.shape[2], envelopes.mean(2, keepdims=True)
    # A constant, or XLA would compute its sines anew for each row.
    edge = np.minimum(np.arange(n), np.arange(n)[::-1]) / (n / 4)
    taper = np.sin(np.pi / 2 * np.minimum(edge, 1))[None, None].astype(envelopes.dtype) ** 2
    return _squared(jnp.fft.rfft((envelopes - mean) / (mean + 1e-20) * taper, norm="forward"))


def _impact_view(power: Rows, n: int, revolutions: Array) -> Rows:
    fine = jnp.log10(_band_sums(power, revolutions * TOP_IMPACT_ORDER) + 1e-8)
    correlation = jnp.fft.irfft(power, n)
    lags = np.linspace(0, IMPACT_REVOLUTIONS * n, BINS) / revolutions
    echo = _sampled(correlation, lags) / (correlation[..., :1] + 1e-20)
    return jnp.concatenate([fine + 3, 3 * echo], 1)


def _band_sums(power: Rows, top: Array) -> Rows:
    """The power in `BINS` overlapping triangular bands from zero to the FFT bin `top`, which is traced."""
    width = top / BINS
    # Each FFT bin is shared between its two nearest bands. Bands narrower than a bin interpolate instead.
    position = jnp.arange(power.shape[2]) / width
    above, share = position.astype(int), (position % 1)[None, None]
    # With one more band, below the first.
    summed = jnp.zeros_like(power, shape=(*power.shape[:2], BINS + 1))
    summed = summed.at[..., above].add(power * (1 - share)).at[..., above + 1].add(power * share)
    return jnp.where(width >= 1, summed[..., 1:], _sampled(power, np.arange(1, BINS + 1) * width) * width)


def _sampled(rows: Array, places: Array | np.ndarray) -> Array:
    """`rows` at fractional `places` from 0 up along their last axis; zero beyond its end."""
    below = places.astype(int)
    first, second = (jnp.take(rows, each, -1, fill_value=0) for each in (below, below + 1))
    return first + (second - first) * along_time(jnp.asarray(places - below, rows.dtype), rows)
