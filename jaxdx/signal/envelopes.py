"""The analytic signal, the envelope and their spectra."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Complex, Float

from jaxdx.compiling import compiled
from jaxdx.signal.power import Spectrum
from jaxdx.signal.spectra import along_time, amplitude_spectrum, band_pass
from jaxdx.signal.windows import as_signal, remove_mean


@compiled()
def analytic_signal(x: ArrayLike) -> Complex[Array, "*batch n"]:
    """`x` plus i times its Hilbert transform, as `scipy.signal.hilbert` gives it. (..., n) -> (..., n)."""
    x = as_signal(x)
    return jax.lax.complex(x, quadrature(jnp.fft.rfft(x), x.shape[-1]))


def quadrature(spectrum: Complex[Array, "*batch bins"], n: int) -> Float[Array, "*batch n"]:
    """The Hilbert transform of the `n` samples that have this real FFT."""
    # The first bin and Nyquist's have none. Left imaginary, they would be undefined for cuFFT.
    index = along_time(jnp.arange(spectrum.shape[-1]), spectrum)
    turned = jax.lax.complex(spectrum.imag, jnp.where((index > 0) & (2 * index < n), -spectrum.real, 0))
    return jnp.fft.irfft(turned, n)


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
