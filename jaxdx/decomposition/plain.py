"""Plain calls on arrays in the host's memory. SciPy transforms them, so that a new shape compiles nothing."""

import functools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxdx import xla
from jaxdx.blocks import map_blocks
from jaxdx.decomposition.batching import VMDResult
from jaxdx.decomposition.options import MAX_MODES, Plan, Settings
from jaxdx.decomposition.solve import Solution
from jaxdx.decomposition.spectrum import peak_scale, to_signal, to_spectrum
from jaxdx.decomposition.starts import strongest_bins
from jaxdx.decomposition.tiles import Layout, Task, Tiles, solve_tiles

_MOST_WINDOWS = 256  # in a block
_KEPT_VALUES = 2**20  # of the workspaces that are kept for the next call
_FEW_VALUES = 2**16  # take a CPU less time than an accelerator needs to launch the sweeps

# Each argument of a call costs as much as a few sweeps, so the options travel in one table, a row a window.
# Alpha and the start frequencies fill the rest of the row.
_TAU, _TOL, _PASSES, _USED, _PINNED, _SETTLED, _PER_MODE = range(7)


def on_host(x: Any, options: Any = ()) -> bool:
    """Whether `x` can be worked on at once, in the host's memory, and is best worked on there."""
    if not xla.runs_at_once() or any(isinstance(a, jax.core.Tracer) for a in (x, *options)):
        return False
    if jax.default_backend() == "cpu":
        return not isinstance(x, jax.Array) or jax.device_count() == 1
    return not isinstance(x, jax.Array) and x.size <= _FEW_VALUES and _cpu() is not None


@functools.cache
def _cpu() -> Any:
    try:
        return jax.local_devices(backend="cpu")[0]
    except RuntimeError:  # JAX_PLATFORMS leaves it out
        return None


def _kernel(dual: bool, modes: Tiles, table: Array, spectra: Tiles, layout: Array) -> tuple[Tiles, Array]:
    index = np.arange((table.shape[1] - _PER_MODE) // 2, dtype=table.dtype)

    def task_of(w: Array) -> Task:
        row = table[w]
        counts = row[_PASSES].astype(np.int32), row[_USED].astype(np.int32)
        alpha, init = row[_PER_MODE:].reshape(2, -1)
        settings = Settings(alpha, init, row[_TAU], row[_TOL], *counts)
        return Task(settings, (index >= row[_PINNED]) & (index < row[_USED]), row[_SETTLED], True)

    ends = (jnp.zeros(len(table), dtype) for dtype in (np.int32, np.bool_))
    empty = Solution(modes, jnp.zeros((len(table), len(index)), table.dtype), *ends)
    found = solve_tiles(task_of, dual, Layout(*layout), spectra, empty)
    return found.modes, jnp.column_stack([field.astype(table.dtype) for field in found[1:]])


@functools.partial(jax.jit, static_argnums=0, donate_argnums=1, compiler_options=xla.WIDE_VECTORS)
def _solve_in_place(dual: bool, *arrays: Any) -> tuple[Tiles, Array]:
    """The modes, and for each window its centres, its passes and whether it converged."""
    return xla.as_one_kernel(functools.partial(_kernel, dual))(*arrays)


class _Workspace:
    """The arrays of the kernel. Each size compiles once."""

    def __init__(self, tile: int, spectra: int, modes: int, slots: int, dtype: np.dtype) -> None:
        self.modes = xla.to_donate((modes // tile, tile), dtype, _cpu())
        self.spectra = xla.aligned((spectra // tile, tile), dtype)
        self.table = xla.aligned((_MOST_WINDOWS, _PER_MODE + 2 * slots), dtype)
        self.table[:] = 1


_idle: dict[tuple, list[_Workspace]] = {}


@contextmanager
def _workspace(size: tuple) -> Iterator[_Workspace]:
    """Fresh memory takes longer to touch than a window takes to solve, so small workspaces are used again."""
    kept = _idle.setdefault(size, []) if size[2] <= 4 * _KEPT_VALUES else []
    try:
        space = kept.pop()
    except IndexError:
        space = _Workspace(*size)
    yield space
    kept.append(space)


def _tile_size(windows: int, n: int, dtype: np.dtype) -> int:
    """Wide, unless filling the last tile would cost the gain, or a small job would compile for it alone."""
    wide = xla.WIDE_TILE_BYTES // dtype.itemsize
    return wide if (n % wide == 0 or n >= 8 * wide) and windows * n >= 8 * wide else xla.NARROW_TILE


class HostSolver:
    """Decomposes blocks of at most `block_size` windows of one shape, from any thread."""

    def __init__(self, plan: Plan, windows: int, channels: int, n: int, dtype: np.dtype) -> None:
        tile, rows = _tile_size(windows, n, dtype), plan.num_modes + (plan.tau != "zero")
        per_channel = -(-n // tile)
        values = channels * per_channel * tile
        spectra = max(_capacity(values), xla.CPU_CHUNK_VALUES)
        # Room for 8 modes at least, so that a search over their number compiles little.
        modes = max(_capacity(values * rows), min(8 * spectra, 2**24))
        slots = MAX_MODES // 2 if plan.num_modes <= MAX_MODES // 2 else MAX_MODES
        self.plan, self.size = plan, (tile, spectra, modes, slots, dtype)
        self.layout = n, per_channel, channels * per_channel, rows
        self.block_size = min(_MOST_WINDOWS, spectra // values, modes // (values * rows))

    def __call__(self, x: np.ndarray, settings: Settings, out: Any) -> VMDResult:
        """Fill `out`, a `VMDResult` of NumPy arrays, for `x` (windows, channels, n).

        Its residual may be None, if only the centres are wanted. If its modes alone are, they are returned in
        the workspace, which halves the memory that a long signal takes.
        """
        count = self.plan.num_modes
        with _workspace(self.size) as space, np.errstate(all="ignore"):
            scale, results = self._solve(space, x, settings)
            out.num_iter[:], out.converged[:] = results[:, -2], results[:, -1]
            unused = np.arange(count) >= space.table[: len(x), _USED, None]
            keys = results[:, :count] + unused
            out.center_freqs[:] = np.sort(keys) * ~unused
            if out.residual is None:
                return out
            used = xla.writable(space.modes)[: len(x) * self.layout[2] * self.layout[3]]
            modes = used.reshape(len(x), self.layout[3], x.shape[1], -1)[:, :count, :, : x.shape[2]]
            if out.modes is None:
                del space.spectra
                modes = _packed(modes, used)
                out = out._replace(modes=modes)
            _sort(modes, keys)
            scale[np.isnan(results[:, 0])] = np.nan
            np.multiply(to_signal(modes), scale[:, None], out=out.modes)
            np.subtract(x, out.modes.sum(1, out=out.residual), out=out.residual, casting="unsafe")
        return out

    def _solve(self, space: _Workspace, x: np.ndarray, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
        (windows, channels, n), plan = x.shape, self.plan
        whole = space.spectra[: windows * self.layout[2]].reshape(windows, channels, -1)
        spectra = whole[..., :n]
        spectra[...], whole[..., n:] = x, 0
        scale = peak_scale(spectra)
        spectra /= scale
        to_spectrum(spectra)

        table = space.table[:windows]
        alpha, init = table[:, _PER_MODE:].reshape(windows, 2, -1).swapaxes(0, 1)[..., : plan.num_modes]
        alpha[:] = settings.alpha
        init[:] = strongest_bins(plan, spectra, alpha) if plan.peaks else settings.init
        table[:, _TAU], table[:, _TOL], table[:, _PASSES], table[:, _USED] = settings[2:]
        table[:, _PINNED], table[:, _SETTLED] = plan.dc, plan.settled
        layout = np.array([windows, *self.layout], np.int32)
        # The same contexts for every caller and thread, since each other one would compile anew.
        with jax.enable_x64(table.itemsize == 8), jax.debug_nans(False), jax.default_device(None):
            space.modes, results = _solve_in_place(
                plan.tau != "zero", space.modes, space.table, space.spectra, layout
            )
        return scale, np.asarray(results)[:windows]


def _capacity(values: int) -> int:
    """Powers of two, until their waste would count in gigabytes."""
    return min(1 << (values - 1).bit_length(), -(-values // 2**24) * 2**24)


def _packed(rows: np.ndarray, memory: np.ndarray) -> np.ndarray:
    """`rows`, moved together at the start of the `memory` that they lie in."""
    packed = memory.ravel()[: rows.size].reshape(rows.shape)
    for index in np.ndindex(rows.shape[:-1]):
        packed[index] = rows[index]
    return packed


def _sort(modes: np.ndarray, keys: np.ndarray) -> None:
    """Put each window's modes in the order of their keys, with the memory of one mode."""
    for window in np.flatnonzero((keys[:, 1:] < keys[:, :-1]).any(1)):
        wanted, rows = keys[window].argsort(kind="stable").tolist(), modes[window]
        for k, source in enumerate(wanted):
            while source < k:  # where an earlier exchange has put it
                source = wanted[source]
            if source != k:
                rows[k], rows[source] = rows[source], rows[k].copy()


def take_rows(a: np.ndarray, batch: tuple[int, ...], tail: tuple[int, ...], rows: range) -> np.ndarray:
    """Some of the windows of `a`, which broadcasts to `batch + tail`. Flattening it might copy all of it."""
    if a.shape != batch + tail:
        a = np.broadcast_to(a, batch + tail)
    if len(batch) > 1:
        return a[np.unravel_index(np.asarray(rows), batch)]
    return a[rows.start : rows.stop] if batch else a[None]


def take_settings(settings: Settings, batch: tuple[int, ...], num_modes: int, rows: range) -> Settings:
    """Those of some windows. What all share stays as it is."""
    pairs = settings.tails(num_modes)
    return Settings(*(take_rows(a, batch, tail, rows) if a.ndim > len(tail) else a for a, tail in pairs))


def blocks_of(total: int, size: int) -> list[range]:
    return [range(start, min(start + size, total)) for start in range(0, total, size)]


def decompose_on_host(
    x: np.ndarray, settings: Settings, plan: Plan, core_axes: int, signals: bool = True
) -> VMDResult:
    """Decompose `x` on every core, into NumPy arrays. Without `signals`, modes and residual are None."""
    batch, signal, dtype = x.shape[:-core_axes], x.shape[-core_axes:], settings.alpha.dtype
    total, channels, n, count = math.prod(batch), math.prod(signal[:-1]), signal[-1], plan.num_modes
    solver = HostSolver(plan, total, channels, n, dtype)
    in_place = total == 1 and solver.size[2] > 4 * _KEPT_VALUES
    out: Any = (
        xla.aligned((total, count, channels, n), dtype) if signals and not in_place else None,
        np.empty((total, count), dtype),
        xla.aligned((total, channels, n), dtype) if signals else None,
        np.empty(total, np.int32),
        np.empty(total, np.bool_),
    )

    def run(rows: range) -> VMDResult:
        own = VMDResult._make(a if a is None else a[rows.start : rows.stop] for a in out)
        block = take_rows(x, batch, signal, rows).reshape(-1, channels, n)
        return solver(block, take_settings(settings, batch, count, rows), own)

    if total == 1:
        out = run(range(1))
    else:
        # At least a few blocks for each core, since windows differ in their number of passes.
        size = min(solver.block_size, max(-(-total // 8), 2**13 // (channels * n), 1))
        list(map_blocks(run, blocks_of(total, size)))
    tails = (count, *signal), (count,), signal, (), ()
    return VMDResult._make(a if a is None else a.reshape(batch + t) for a, t in zip(out, tails, strict=True))
