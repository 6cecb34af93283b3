"""The analytic signal, the envelope and their spectra."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Complex, Float

from jaxdx.compiling import compiled
from jaxdx.signal.power import Spectrum
from jaxdx.signal.spectra import amplitude_spectrum, band_pass
from jaxdx.signal.windows import as_signal, remove_mean


@compiled()
def analytic_signal(x: ArrayLike) -> Complex[Array, "*batch n"]:
    """`x` plus i times its Hilbert transform, as `scipy.signal.hilbert` gives it. (..., n) -> (..., n)."""
    x = as_signal(x)
    n = x.shape[-1]
    spectrum = jnp.fft.rfft(x).at[..., 1 : (n + 1) // 2].multiply(2)
    return jnp.fft.ifft(spectrum, n)


@compiled()
def envelope(x: ArrayLike) -> Float[Array, "*batch n"]:
    """The instantaneous amplitude of `x`, in its unit. (..., n) -> (..., n)."""
    return jnp.abs(analytic_signal(x))


def envelope_spectrum(
    x: ArrayLike, fs: ArrayLike, band: tuple[ArrayLike, ArrayLike] | None = None
) -> Spectrum:
    """The amplitude spectrum of the envelope of `x` (..., n), or of its `band = (low, high)` in Hz.

    A carrier of amplitude A that is modulated to depth m gives a line of height A m at the modulation rate.

    Example:
        >>> t = np.arange(1000) / 1000
        >>> x = (1 + 0.5 * np.cos(2 * np.pi * 7 * t)) * np.sin(2 * np.pi * 300 * t)
        >>> freqs, values = envelope_spectrum(x, fs=1000, band=(250, 350))
        >>> print(f"{values.max():.1f} at {freqs[values.argmax()]:.0f} Hz")
        0.5 at 7 Hz
    """
    return amplitude_spectrum(_band_envelope(x, fs, band), fs)


def squared_envelope_spectrum(
    x: ArrayLike, fs: ArrayLike, band: tuple[ArrayLike, ArrayLike] | None = None
) -> Spectrum:
    """As `envelope_spectrum`, for the squared envelope: the square root's extra harmonics are absent."""
    return amplitude_spectrum(_band_envelope(x, fs, band) ** 2, fs)


def _band_envelope(x: ArrayLike, fs: ArrayLike, band: tuple[ArrayLike, ArrayLike] | None) -> Array:
    x = remove_mean(x)
    return envelope(x if band is None else band_pass(x, fs, band))
