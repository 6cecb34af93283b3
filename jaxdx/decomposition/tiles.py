"""The solver on a CPU: one program for any length, batch and number of modes.

Spectra are cut into tiles of one size, and the loops over windows, tiles and modes take their counts as
input. A sweep couples no two bins, so it finishes a tile, in the first-level cache, before the next.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxdx import xla
from jaxdx.decomposition.looping import Iterate, loop
from jaxdx.decomposition.options import Plan, Settings
from jaxdx.decomposition.solve import Solution, ranks, solve
from jaxdx.decomposition.spectrum import padded
from jaxdx.decomposition.sweep import Bins, PerMode, Swept, centroid_move, moments, penalty

Tiles = Float[Array, "tiles tile"]

_get = partial(jax.lax.dynamic_index_in_dim, axis=0, keepdims=False, allow_negative_indices=False)
_put = partial(jax.lax.dynamic_update_index_in_dim, axis=0, allow_negative_indices=False)


def _add(totals: list[PerMode], terms: list[Bins], k: Array) -> list[PerMode]:
    pairs = zip(totals, xla.fused_sums(terms), strict=True)
    return [_put(total, _get(total, k) + part, k) for total, part in pairs]


class _Left(NamedTuple):
    """What a mode's filter held back, as a multiple of what it passed: `penalty(alpha, f - center) + flat`.

    That is the residual, which so needs neither memory nor a sum over the modes.
    """

    alpha: Float[Array, ""]
    center: Float[Array, ""]
    flat: Float[Array, ""]

    def of(self, mode: Bins, freqs: Bins) -> Bins:
        return mode * (penalty(self.alpha, freqs - self.center) + self.flat)


Stored = tuple[Tiles, _Left]  # with what the last mode left


@dataclass(frozen=True)
class TiledWindow:
    """A `Problem` whose modes lie one after the other in an array that all windows share.

    With `dual`, the spectrum plus the dual variable follows them as one more.
    """

    spectra: Tiles
    first: Int[Array, ""]  # this window's first tile of `spectra`
    first_of_modes: Int[Array, ""]
    tiles: Int[Array, ""]
    tiles_per_channel: Int[Array, ""]
    spacing: Float[Array, ""]  # between bins, in cycles per sample
    rows: Int[Array, ""]  # the modes that there is room for
    count: Int[Array, ""]  # of the modes in use
    alpha: PerMode
    free: Bool[Array, " modes"]
    dual: bool
    iterate: Iterate = loop

    def start(self, modes: Tiles) -> Stored:
        """A sweep begins by adding the residual to the first mode, so that may as well hold it."""

        def tile(t: Array, modes: Tiles) -> Tiles:
            def row(k: Array, modes: Tiles) -> Tiles:
                held = jnp.where(k == (self.count if self.dual else 0), _get(self.spectra, self.first + t), 0)
                return _put(modes, held, self._at(k, t))

            return jax.lax.fori_loop(np.int32(0), self.rows, row, modes)

        zero = jnp.zeros_like(self.alpha, shape=())
        return self._over_tiles(tile, modes), _Left(zero, zero, zero)

    def sweep(self, stored: Stored, centers: PerMode, weights: PerMode, tau: Array) -> Swept:
        def tile(t: Array, state: tuple) -> tuple:
            modes, totals = state
            freqs, left, last = self._freqs(t), stored[1], self._at(self.count, t)
            if self.dual:
                before = self._over_modes(
                    lambda k, rest: rest - _get(modes, self._at(k, t)), _get(modes, last)
                )
                left = _Left(0 * left.alpha, left.center, left.flat + 1)
            else:
                before = _get(modes, self._at(self.count - 1, t))

            def update(k: Array, state: tuple) -> tuple:
                modes, totals, before, left = state
                old, own = _get(modes, self._at(k, t)), self._left(centers, k)
                offset = freqs - own.center
                new = (left.of(before, freqs) + old) / (1 + penalty(own.alpha, offset))
                totals = _add(totals, [*moments(new, offset), jnp.square(new - old)], k)
                return _put(modes, new, xla.after(totals[2], self._at(k, t))), totals, new, own

            modes, totals, before, left = self._over_modes(update, (modes, totals, before, left))
            if self.dual:
                target = _get(modes, last)
                unexplained = _get(self.spectra, self.first + t) - target + left.of(before, freqs)
                modes = _put(modes, target + tau / 2 * unexplained, last)
            return modes, totals

        modes, (moment, power, change) = self._over_tiles(tile, (stored[0], [jnp.zeros_like(centers)] * 3))
        moved = centers + centroid_move(moment, power, self.free)
        return (modes, self._left(centers, self.count - 1)), moved, power, jnp.sum(change * weights)

    def settle(self, stored: Stored, centers: PerMode, floor: float) -> Stored:
        def tile(t: Array, modes: Tiles) -> Tiles:
            settled = self._settled(t, centers, floor)
            return self._over_modes(lambda k, modes: _put(modes, settled(k)[0], self._at(k, t)), modes)

        return self._over_tiles(tile, stored[0]), self._left(centers, self.count - 1)

    def settled_move(self, centers: PerMode, floor: float) -> tuple[PerMode, Float[Array, ""]]:
        def tile(t: Array, totals: list[PerMode]) -> list[PerMode]:
            settled, freqs = self._settled(t, centers, floor), self._freqs(t)

            def measure(k: Array, totals: list[PerMode]) -> list[PerMode]:
                # Each mode sums the objective anew: that costs nothing beside its division, unlike a pass.
                mode, residual = settled(k)
                objective = _get(self.spectra, self.first + t) * residual
                return _add(totals, [*moments(mode, freqs - _get(centers, k)), objective], k)

            return self._over_modes(measure, totals)

        moment, power, objective = self._over_tiles(tile, [jnp.zeros_like(centers)] * 3)
        return centroid_move(moment, power, self.free), objective[0]

    def _settled(self, t: Array, centers: PerMode, floor: float) -> Callable[[Array], tuple[Bins, Bins]]:
        """The settled mode and the residual, as a function of the mode's number."""
        freqs = self._freqs(t)

        def held_back(k: Array) -> Bins:
            return penalty(_get(self.alpha, k), freqs - _get(centers, k)) + floor

        def settled(k: Array) -> tuple[Bins, Bins]:
            mode = _get(self.spectra, self.first + t) / (total * held_back(k))
            return mode, mode * held_back(k)

        ones = jnp.ones_like(self.spectra, shape=freqs.shape)
        total = self._over_modes(lambda k, total: total + 1 / held_back(k), ones)
        return settled

    def _left(self, centers: PerMode, k: Array) -> _Left:
        return _Left(_get(self.alpha, k), _get(centers, k), jnp.zeros_like(centers, shape=()))

    def _freqs(self, t: Array) -> Bins:
        size, dtype = self.spectra.shape[1], self.spectra.dtype
        # Counted from 1, since XLA would turn a count from 0 into code that converts the integers one by one.
        before = jax.lax.rem(t, self.tiles_per_channel) * size - 1
        return (np.arange(1, size + 1, dtype=dtype) + before.astype(dtype)) * self.spacing

    def _at(self, k: Array, t: Array) -> Array:
        return self.first_of_modes + k * self.tiles + t

    def _over_modes(self, step: Any, state: Any) -> Any:
        return jax.lax.fori_loop(np.int32(0), self.count, step, state)

    def _over_tiles(self, step: Any, state: Any) -> Any:
        return jax.lax.fori_loop(np.int32(0), self.tiles, step, state)


class Layout(NamedTuple):
    """The sizes of a batch of spectra. They may be traced."""

    windows: Any
    n: Any
    tiles_per_channel: Any
    tiles: Any  # of a window's spectrum
    rows: Any  # of a window's modes, with one for the dual variable if there is one


class Task(NamedTuple):
    """One window's options. They may be traced."""

    settings: Settings
    free: Any  # for each mode, whether its centre may move
    settled: Any
    sound: Any


def solve_tiles(
    task_of: Callable[[Array], Task], dual: bool, layout: Layout, spectra: Tiles, found: Solution
) -> Solution:
    """Overwrite `found`, whose modes are tiles and whose other fields have a row for each window."""
    windows, n, tiles_per_channel, tiles, rows = (jnp.asarray(size, np.int32) for size in layout)

    def solve_one(w: Array, found: Solution) -> Solution:
        settings, free, settled, sound = task_of(w)
        places = w * tiles, w * tiles * rows, tiles, tiles_per_channel
        spacing = 0.5 / n.astype(spectra.dtype)
        window = TiledWindow(spectra, *places, spacing, rows, settings.used, settings.alpha, free, dual)
        start = settings._replace(init=jnp.where(free, settings.init, 0))
        own = solve(window, start, window.start(found.modes), settled, sound)
        return Solution(own.modes[0], *(_put(*pair, w) for pair in zip(found[1:], own[1:], strict=True)))

    return jax.lax.fori_loop(np.int32(0), windows, solve_one, found)


def solve_windows(plan: Plan, spectra: Array, settings: Settings) -> tuple[Solution, Array]:
    """Within a traced program, where the tiles can be cut to fit."""
    (windows, channels, n), dual = spectra.shape, plan.tau != "zero"
    per_channel = -(-n * spectra.dtype.itemsize // xla.WIDE_TILE_BYTES)
    tile = -(-n // (per_channel * xla.VECTOR)) * xla.VECTOR
    layout = Layout(windows, n, per_channel, channels * per_channel, plan.num_modes + dual)

    def kernel(tiles: Tiles, settings: Settings) -> Solution:
        # Made from the spectra, so that under `shard_map` the loop state is known to differ between devices.
        zeros = partial(jnp.zeros_like, tiles)

        def task_of(w: Array) -> Task:
            own = Settings(*(_get(value, w) + zeros(value.dtype, value.shape[1:]) for value in settings))
            return Task(own, plan.free, plan.settled, own.allowed())

        modes = zeros(shape=(tiles.shape[0] * layout.rows, tile))
        ends = (zeros(dtype, (windows,)) for dtype in (np.int32, np.bool_))
        return solve_tiles(
            task_of, dual, layout, tiles, Solution(modes, zeros(shape=settings.init.shape), *ends)
        )

    found = xla.as_one_kernel(kernel)(padded(spectra, per_channel * tile).reshape(-1, tile), settings)
    rank = ranks(found.centers, settings.used)
    modes = found.modes.reshape(windows, layout.rows, channels, per_channel * tile)[..., :n]
    index = jnp.arange(plan.num_modes, dtype=np.int32)[None, None]
    order = jnp.where(rank[:, None] == index.swapaxes(1, 2), index, 0).sum(2)
    return found._replace(modes=jax.vmap(jax.vmap(_get, (None, 0)))(modes, order)), rank
