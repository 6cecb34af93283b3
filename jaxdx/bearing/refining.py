"""The search for the true shaft speed, as a pure JAX function."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxdx.bearing.speed import near_nominal
from jaxdx.compiling import compiled
from jaxdx.signal.envelopes import squared_envelope_spectrum
from jaxdx.signal.spectra import amplitude_spectrum, prewhiten
from jaxdx.signal.windows import unit_peak


class Speed(NamedTuple):
    """`rpm` is the nominal speed wherever `found` is false."""

    rpm: Float[Array, "*batch"]
    found: Bool[Array, "*batch"]


@compiled(positive=["fs", "rpm", "tolerance"])
def refine_speed(x: ArrayLike, fs: ArrayLike, rpm: ArrayLike, tolerance: float = 0.1) -> Speed:
    """The steady speed within `tolerance` (a share) of `rpm` that best explains the lines in `x` (..., n).

    It seeks the first eight shaft harmonics in the spectrum and in the envelope spectrum, and ignores mains
    lines. `rpm` is one number or one per signal. The default tolerance covers a nameplate speed under any
    load. Give it 20 revolutions or more.

    Example:
        >>> x = simulate(jax.random.key(0), "outer", rpm=1500, fs=12_000, seconds=4, shaft=1)
        >>> round(float(refine_speed(x, 12_000, 1450).rpm))
        1500
    """
    x = unit_peak(x)
    spectra = amplitude_spectrum(x, fs), squared_envelope_spectrum(prewhiten(x), fs)
    power = jnp.stack([spectrum.values**2 for spectrum in spectra], axis=-2)
    step = jnp.asarray(fs, x.dtype) / x.shape[-1]
    search = jnp.vectorize(
        lambda p, r: near_nominal(jnp, p, step, step, 1.0, r, tolerance), signature="(s,m),()->(),()"
    )
    return Speed(*search(power, jnp.broadcast_to(jnp.asarray(rpm, x.dtype), x.shape[:-1])))
