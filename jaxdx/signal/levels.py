"""How strong a vibration is: overall, in bands and modes, at lines, and as velocity."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from jaxdx.compiling import compiled
from jaxdx.signal.envelopes import envelope
from jaxdx.signal.power import Spectrum, as_velocity, at_combs, at_lines, in_bands, in_modes
from jaxdx.signal.spectra import amplitude_spectrum, band_pass
from jaxdx.signal.windows import remove_mean


@compiled()
def rms(x: ArrayLike) -> Float[Array, "*batch"]:
    """The root mean square of `x` (..., n) about its mean, so that a sensor's offset does not count.

    The level of each VMD mode is `rms(vmd(x).modes)`.

    Example:
        >>> float(rms(jnp.array([7.0, 3.0, 7.0, 3.0])))
        2.0
    """
    return jnp.sqrt(jnp.mean(remove_mean(x) ** 2, axis=-1))


@compiled()
def peak(x: ArrayLike) -> Float[Array, "*batch"]:
    """The greatest distance of `x` (..., n) from its mean."""
    return jnp.max(jnp.abs(remove_mean(x)), axis=-1)


@compiled()
def crest_factor(x: ArrayLike) -> Float[Array, "*batch"]:
    """`peak` over `rms`: 1.41 for a tone, about 4 for noise, more for impacts, and 0 for a constant."""
    level = rms(x)
    return peak(x) / jnp.where(level == 0, 1, level)


@compiled(positive=["fs"])
def power_spectrum(x: ArrayLike, fs: ArrayLike) -> Spectrum:
    """The Hann-windowed power of `x` (..., n) in each bin. The bins of a steady signal add up to `rms`²."""
    freqs, amplitude = amplitude_spectrum(x, fs)
    # A tone's power is half its squared amplitude, and the window spreads it over 1.5 bins.
    return Spectrum(freqs, amplitude**2 / 3)


@compiled(positive=["fs"])
def band_levels(x: ArrayLike, fs: ArrayLike, edges: ArrayLike) -> Float[Array, "*batch bands"]:
    """The RMS of `x` (..., n) between each two neighbours among the rising `edges` (bands + 1,), in Hz.

    Example:
        >>> x = 2 * jnp.cos(2 * jnp.pi * 300 * jnp.arange(4000) / 4000)
        >>> band_levels(x, 4000, [0, 200, 400, 2000]).round(2)
        Array([0.  , 1.41, 0.  ], dtype=float32)
    """
    return in_bands(power_spectrum(x, fs), jnp.asarray(edges))


@compiled()
def mode_levels(x: ArrayLike, center_freqs: ArrayLike, alpha: ArrayLike = 3000.0) -> Float[Array, "*batch k"]:
    """The RMS of the VMD modes of `x` (..., n) at `center_freqs` (k,), in cycles per sample.

    It takes the gains that VMD with tau=0 converges to (Dragomiretskiy and Zosso, 2014), so centres found
    on one short window serve a long recording, or every recording of a trend.
    """
    return in_modes(power_spectrum(x, 1.0), jnp.asarray(center_freqs), alpha)


@compiled(static=["harmonics"], positive=["fs", "rpm"])
def shaft_levels(
    x: ArrayLike, fs: ArrayLike, rpm: ArrayLike, harmonics: int = 2
) -> Float[Array, "*batch harmonics"]:
    """The RMS of `x` (..., n) at 1x, 2x, ... of one shaft speed, which may be off by 2%."""
    power = power_spectrum(x, fs)
    return at_lines(power, jnp.arange(1, harmonics + 1, dtype=power.freqs.dtype) * rpm / 60)


def envelope_levels(
    x: ArrayLike,
    fs: ArrayLike,
    rpm: ArrayLike,
    orders: ArrayLike,
    band: tuple[ArrayLike, ArrayLike] | None = None,
) -> Float[Array, "*batch orders"]:
    """The RMS of the envelope of `x` (..., n) at the first three harmonics of each of `orders`, in its unit.

    `orders` are impacts a revolution, such as the BPFO; NaN gives NaN. The envelope is that of
    `band = (low, high)` in Hz, by default everything above a sixteenth of `fs`.
    """
    low, high = band or (jnp.asarray(fs) / 16, fs)
    return _envelope_levels(band_pass(remove_mean(x), fs, (low, high)), fs, rpm, orders)


@compiled(positive=["fs", "rpm"])
def _envelope_levels(x: ArrayLike, fs: ArrayLike, rpm: ArrayLike, orders: ArrayLike) -> Array:
    return at_combs(power_spectrum(envelope(x), fs), jnp.asarray(orders) * rpm / 60)


@compiled(static=["unit"], positive=["fs"])
def velocity_rms(x: ArrayLike, fs: ArrayLike, unit: str) -> Float[Array, "*batch"]:
    """The RMS velocity from 10 to 1000 Hz in mm/s, as ISO 20816 rates machines by.

    `x` (..., n) is an acceleration, a velocity or a displacement in `unit`, such as "g" or "mm/s". The
    result is NaN if the signal cannot hold that band: below 2,000 Hz, or shorter than 0.1 s.

    Example:
        >>> x = 0.1 * jnp.cos(2 * jnp.pi * 50 * jnp.arange(4000) / 4000)
        >>> velocity_rms(x, 4000, "g").round(2)
        Array(2.21, dtype=float32)
    """
    return as_velocity(power_spectrum(x, fs), unit)
