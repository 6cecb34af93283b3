"""Amplitude spectra, band selection and pre-whitening."""

from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Complex, Float

from jaxdx.compiling import compiled
from jaxdx.errors import InputError, check_positive
from jaxdx.signal.power import Spectrum
from jaxdx.signal.windows import as_signal, remove_mean, sliding_windows, unit_peak


def along_time(row: Array, like: Array) -> Array:
    """`row` (n,) with leading axes of size 1, to broadcast against `like` (..., n)."""
    return row.reshape((1,) * (like.ndim - 1) + row.shape)


def frequencies(n: int, fs: ArrayLike, dtype: Any) -> Float[Array, " bins"]:
    """The frequency of each bin of the real FFT of `n` samples."""
    return jnp.arange(n // 2 + 1, dtype=dtype) * (jnp.asarray(fs, dtype) / n)


def hann(position: Array) -> Array:
    """The Hann window at positions from 0 to 1, and zero beyond them."""
    return jnp.sin(jnp.pi * jnp.clip(position, 0, 1)) ** 2


@compiled(positive=["fs"])
def amplitude_spectrum(x: ArrayLike, fs: ArrayLike) -> Spectrum:
    """The Hann-windowed spectrum of `x` (..., n) less its mean: a tone on a bin reads as its amplitude.

    Example:
        >>> t = np.arange(1000) / 1000
        >>> freqs, values = amplitude_spectrum(3 * np.sin(2 * np.pi * 50 * t), fs=1000)
        >>> print(f"{values.max():.1f} at {freqs[values.argmax()]:.0f} Hz")
        3.0 at 50 Hz
    """
    x = remove_mean(x)
    n = x.shape[-1]
    window = along_time(hann(jnp.arange(n, dtype=x.dtype) / n), x)
    return Spectrum(frequencies(n, fs, x.dtype), jnp.abs(jnp.fft.rfft(x * window)) * (4 / n))


def to_orders(spectrum: Spectrum, rpm: ArrayLike) -> Spectrum:
    """The same spectrum over multiples of one constant shaft speed."""
    check_positive(rpm=rpm)
    return spectrum._replace(freqs=spectrum.freqs * (60 / jnp.asarray(rpm, spectrum.freqs.dtype)))


def band_pass(x: ArrayLike, fs: ArrayLike, band: tuple[ArrayLike, ArrayLike]) -> Float[Array, "*batch n"]:
    """Keep what lies between `band = (low, high)` in Hz, without delay. The edges may be traced."""
    low, high = band
    if all(isinstance(value, int | float) for value in (low, high, fs)) and not (
        0 <= low < high and 2 * low < fs  # type: ignore[operator]
    ):
        raise InputError(f"band {band} needs 0 <= low < high, and low below half of fs={fs}")
    return _band_pass(x, fs, low, high)


@compiled(positive=["fs"])
def _band_pass(x: ArrayLike, fs: ArrayLike, low: ArrayLike, high: ArrayLike) -> Float[Array, "*batch n"]:
    x = as_signal(x)
    freqs = frequencies(x.shape[-1], fs, x.dtype)
    inside = along_time((freqs >= low) & (freqs <= high), x)
    return jnp.fft.irfft(jnp.where(inside, jnp.fft.rfft(x), 0), x.shape[-1])


def phase_only(spectrum: Complex[Array, "..."]) -> Complex[Array, "..."]:
    """Each bin with magnitude 1; an empty bin stays empty."""
    return spectrum / jnp.abs(jnp.where(spectrum == 0, 1, spectrum)).astype(spectrum.dtype)


@compiled()
def prewhiten(x: ArrayLike) -> Float[Array, "*batch n"]:
    """Cepstral pre-whitening: keep the phase of the spectrum and make its magnitude flat.

    Shaft and gear tones, which fill few bins, all but vanish; impacts, which tie the phases of many bins
    together, remain. (..., n) -> (..., n), with zero mean and an RMS near 1.
    """
    x = remove_mean(unit_peak(x))
    return jnp.fft.irfft(phase_only(jnp.fft.rfft(x).at[..., 0].set(0)), x.shape[-1], norm="ortho")


@compiled(static=["length"], positive=["fs"])
def spectral_kurtosis(x: ArrayLike, fs: ArrayLike, length: int = 64) -> Spectrum:
    """How impulsive `x` (..., n) is at each frequency: 0 for Gaussian noise, -1 for a tone, more for impacts.

    It compares Hann frames of `length` samples that overlap by three quarters. A frame should be shorter
    than the time between impacts: 64 samples are, for up to 190 impacts a second at 12 kHz. The first and
    last bins are real, so noise reads 1 there. A bin with no power reads 0.
    """
    frames = sliding_windows(unit_peak(x), length, max(length // 4, 1))
    freqs, amplitude = amplitude_spectrum(frames, fs)
    power = amplitude**2
    mean = jnp.mean(power, axis=-2, keepdims=True)
    ratio = jnp.where(mean == 0, 2, (power / jnp.where(mean == 0, 1, mean)) ** 2)
    return Spectrum(freqs, jnp.mean(ratio, axis=-2) - 2)
