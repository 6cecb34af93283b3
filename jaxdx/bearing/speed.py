"""The true shaft speed, from a nominal one and the shaft's harmonics in the signal."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxdx.compiling import compiled
from jaxdx.signal.envelopes import squared_envelope_spectrum
from jaxdx.signal.spectra import amplitude_spectrum, prewhiten
from jaxdx.signal.windows import unit_peak

MAINS_HZ = (50.0, 60.0)
_HARMONICS = 8
# A bin of noise exceeds 12 times the median power once in 4,096 tries.
_LINE = 12.0


class Speed(NamedTuple):
    """`rpm` is the nominal speed wherever `found` is false."""

    rpm: Float[Array, "*batch"]
    found: Bool[Array, "*batch"]


def on_multiple(freq: Any, base: Any, resolution: Any, drift: float) -> Any:
    """Whether `freq` is within half a `resolution`, plus a share `drift`, of a multiple of `base`."""
    distance = abs((freq + base / 2) % base - base / 2)
    return (distance <= resolution / 2 + drift * freq) & (freq > base / 2)


def on_mains(hz: Any, resolution: Any) -> Any:
    """Whether `hz` is a harmonic of either mains frequency, which grids hold to about 0.1%."""
    fifty, sixty = (on_multiple(hz, mains, resolution, 0.001) for mains in MAINS_HZ)
    return fifty | sixty


@compiled(positive=["fs", "rpm", "tolerance"])
def refine_speed(x: ArrayLike, fs: ArrayLike, rpm: ArrayLike, tolerance: float = 0.1) -> Speed:
    """The steady speed within `tolerance` (a share) of `rpm` that best explains the lines in `x` (..., n).

    It seeks the first eight shaft harmonics in the spectrum and in the envelope spectrum, and ignores mains
    lines. `rpm` is one number or one per signal. The default tolerance covers a nameplate speed under any
    load. Give it 20 revolutions or more.
    """
    x = unit_peak(x)
    spectra = amplitude_spectrum(x, fs), squared_envelope_spectrum(prewhiten(x), fs)
    power = jnp.stack([spectrum.values**2 for spectrum in spectra], axis=-2)
    step = jnp.asarray(fs, x.dtype) / x.shape[-1]
    search = jnp.vectorize(
        lambda p, r: speed_in_spectra(p, step, step, r, tolerance), signature="(s,m),()->(),()"
    )
    return Speed(*search(power, jnp.broadcast_to(jnp.asarray(rpm, x.dtype), x.shape[:-1])))


@jax.jit
def speed_in_spectra(
    power: Float[Array, "2 bins"], step: Any, resolution: Any, rpm: Any, tolerance: Any = 0.1
) -> tuple[Array, Array]:
    """`refine_speed` on the power spectra of a signal and of its envelope, with bins `step` Hz apart."""

    def at(hz: Array) -> Array:
        position = hz / step
        below = position.astype(int)
        share = (position - below.astype(position.dtype))[None]
        # A parabola through logarithms follows a Hann peak between the bins.
        nearest = below + (share[0] > 0.5).astype(int)
        offset = jnp.where(share > 0.5, share - 1, share)
        a, b, c = (logs[:, jnp.clip(nearest + i, 0, logs.shape[1] - 1)] for i in (-1, 0, 1))
        curve = b + offset * (c - a) / 2 + offset**2 * (a - 2 * b + c) / 2
        return jnp.minimum(curve, jnp.maximum(b, jnp.maximum(a, c)) + 0.35)

    logs = jnp.log(power + jnp.finfo(power.dtype).tiny)
    k = jnp.arange(1, _HARMONICS + 1, dtype=power.dtype)[:, None]
    change = tolerance * jnp.linspace(-1, 1, 2001, dtype=power.dtype)
    hz = k * (rpm / 60 * (1 + change))[None, :]
    around = rpm / 60 * (k + jnp.linspace(-0.5, 0.5, 65, dtype=power.dtype)[None, :])
    floor = jnp.median(at(around), axis=-1, keepdims=True)

    beside = at(hz[None] + resolution * jnp.array([0, -1, -0.5, 0.5, 1], power.dtype)[:, None, None])
    level = beside[:, 0]
    # The flank of a strong line is no evidence for a speed next to it.
    on_peak = (level > jnp.max(beside, axis=1) - 0.4) & ~on_mains(hz, 1.5 * resolution)[None]
    # Compressed, so that one strong stranger counts for less than several harmonics.
    lines = jnp.log1p(jnp.where(on_peak, jnp.maximum(level - floor - jnp.log(_LINE), 0), 0))

    # Harmonics 3, 6, ... alone may be a bearing's, and 2, 4, ... a motor's.
    seen = jnp.max(lines, axis=0) > 0.5
    several = jnp.sum(jnp.any(lines > 0.5, axis=0), axis=0) >= 2
    anchored = (lines[0, 0] > 1) | (seen[0] & several) | (seen[1] & seen[2])
    score = jnp.sum(lines / jnp.sqrt(k)[None], axis=(0, 1)) * (1 - 0.3 * jnp.abs(change) / tolerance)
    found = jnp.any(anchored)
    return rpm * (1 + jnp.where(found, change[jnp.argmax(jnp.where(anchored, score, -1))], 0)), found
