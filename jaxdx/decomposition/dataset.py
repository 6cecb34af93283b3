"""VMD of a whole data set, driven from the host: block by block, on every core or device."""

import functools
import math
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import ArrayLike, Float
from numpy.lib.format import open_memmap

from jaxdx import xla
from jaxdx.blocks import map_blocks
from jaxdx.decomposition.backends import ACCELERATOR
from jaxdx.decomposition.batching import VMDResult, result_layouts
from jaxdx.decomposition.core import decompose_checked, mvmd, vmd
from jaxdx.decomposition.options import Options, Settings, prepare, signal_dtype
from jaxdx.decomposition.plain import HostSolver, blocks_of, take_rows, take_settings
from jaxdx.decomposition.tuning import tune_vmd
from jaxdx.errors import InputError
from jaxdx.files import atomic_write, check_folder
from jaxdx.host import usable_cores, usable_memory
from jaxdx.messages import Counting

Fill = Callable[[list[np.ndarray]], None]


class _Job(NamedTuple):
    layouts: Any  # a result, with shapes in place of its arrays
    batch: tuple[int, ...]
    block_size: int
    run: Callable[[range, list[np.ndarray]], Any]  # fills these windows' part of each field


def _bytes(layouts: Any) -> int:
    return sum(layout.size * layout.dtype.itemsize for layout in layouts)


def _in_memory(layouts: Any, fill: Fill) -> Any:
    if (need := _bytes(layouts)) > usable_memory():
        raise InputError(f"the result takes {need / 1e9:.1f} GB, more than memory: pass a folder as out")
    fields = [np.empty(layout.shape, layout.dtype) for layout in layouts]
    fill(fields)
    return layouts._make(fields)


def _in_files(layouts: Any, fill: Fill, folder: Path) -> Any:
    paths = [folder / f"{name}.npy" for name in layouts._fields]
    # The file may be the input, or mapped by an earlier result.
    if taken := [path for path in paths if path.exists()]:
        raise InputError(f"{taken[0]} exists already: remove it, or pass another folder as out")
    check_folder(folder, _bytes(layouts))
    # Half-filled files would open like whole ones, with zeros for the windows not reached.
    with ExitStack() as files:
        scratches = zip((files.enter_context(atomic_write(path)) for path in paths), layouts, strict=True)
        fill([open_memmap(scratch, "w+", layout.dtype, layout.shape) for scratch, layout in scratches])
    return layouts._make(open_memmap(path, "r+") for path in paths)


def _show(done: int, total: int) -> None:
    print(
        f"\rVMD: {done:,} of {total:,} windows",
        end="\n" if done == total else "",
        file=sys.stderr,
        flush=True,
    )


def transferred(total: int, samples: int, num_modes: int) -> int:
    """The windows in a block on an accelerator. It crosses to the host whole, so a small job gets less."""
    size = min(
        ACCELERATOR.chunk_size(samples, num_modes), xla.MOST_TRANSFERRED // (samples * (num_modes + 1))
    )
    return max(size if total >= size else size // 16, 1)


def _copy(result: Any, parts: list[np.ndarray]) -> None:
    for part, values in zip(parts, result, strict=True):
        part[...] = np.asarray(values)[: len(part)]


def _filled_up(rows: np.ndarray, size: int) -> np.ndarray:
    """Blocks of one size compile once. Windows of zeros end at their first sweep."""
    return np.pad(rows, [(0, size - len(rows))] + [(0, 0)] * (rows.ndim - 1))


def _vmd_job(x: np.ndarray, core_axes: int, options: Options) -> _Job:
    dtype, batch, signal = signal_dtype(x, core_axes), x.shape[:-core_axes], x.shape[-core_axes:]
    plan, settings = prepare(options, batch, signal[-1], dtype)
    count, shape = plan.num_modes, (math.prod(signal[:-1]), signal[-1])
    layouts = result_layouts(batch, count, signal, dtype)
    solver = HostSolver(plan, math.prod(batch), *shape, dtype)
    size = transferred(math.prod(batch), math.prod(signal), count)

    def on_cpu(rows: range, parts: list[np.ndarray]) -> None:
        out = VMDResult._make(parts)
        out = out._replace(
            modes=out.modes.reshape(-1, count, *shape), residual=out.residual.reshape(-1, *shape)
        )
        solver(
            take_rows(x, batch, signal, rows).reshape(-1, *shape),
            take_settings(settings, batch, count, rows),
            out,
        )

    def on_accelerator(rows: range, parts: list[np.ndarray]) -> None:
        block = jax.device_put(_filled_up(take_rows(x, batch, signal, rows).astype(dtype, copy=False), size))
        own = Settings(*(_filled_up(take_rows(a, batch, t, rows), size) for a, t in settings.tails(count)))
        _copy(decompose_checked(block, own, plan, core_axes), parts)

    if jax.default_backend() == "cpu":
        return _Job(layouts, batch, solver.block_size, on_cpu)
    return _Job(layouts, batch, size, on_accelerator)


def _variant_job(x: np.ndarray, variant: Callable, options: dict[str, Any]) -> _Job:
    dtype, batch, n = signal_dtype(x, 1), x.shape[:-1], x.shape[-1]
    if options.get("shared"):
        raise InputError("blocks cannot share a choice: call tune_vmd on the data set, or on a part of it")
    if variant is tune_vmd:
        options = options | {"trim": False}
    # The first window shows what a result looks like.
    example = variant(take_rows(x, batch, (n,), range(1)) if x.size else np.zeros((1, n), dtype), **options)
    layouts = example._make(jax.ShapeDtypeStruct(batch + field.shape[1:], field.dtype) for field in example)
    on_cpu = jax.default_backend() == "cpu"
    size = max(xla.chunk_values() // n, 1)

    def run(rows: range, parts: list[np.ndarray]) -> None:
        block = take_rows(x, batch, (n,), rows)
        _copy(variant(block if on_cpu else _filled_up(block, size), **options), parts)

    return _Job(layouts, batch, size, run)


def vmd_dataset(
    x: Float[ArrayLike, "*batch n"],
    num_modes: int | None = None,
    alpha: ArrayLike | None = None,
    tau: ArrayLike | None = None,
    tol: ArrayLike | None = None,
    max_iter: ArrayLike | None = None,
    *,
    variant: Callable = vmd,
    out: str | os.PathLike | None = None,
    progress: Counting | bool | None = None,
    workers: int | None = None,
    **options: Any,
) -> Any:
    """`vmd` or a variant for many windows, on every core or local device, with NumPy arrays as the result.

    It reads and writes one block of windows at a time, so working memory does not depend on their number.
    It cannot be traced.

    Args:
        x: (..., n) windows, or (..., channels, n) for `mvmd`: any array, a strided view or a memory map.
        variant: `vmd`, `mvmd`, `svmd`, `vme`, `tune_vmd` or `rolling_vmd`. It gives the result its fields,
            and gets all options that are not named below, with its own defaults. Only those of `vmd` and
            `mvmd` may differ from window to window.
        out: A folder to write each field to, as a new .npy file. The result is then memory maps of these.
        progress: A function to call with (windows done, total), or True for a counter on standard error.
        workers: Host threads. By default one for each core, or two for each accelerator, so that one
            transfers while the other computes.

    Example:
        >>> windows = np.random.default_rng(0).normal(size=(100, 3, 256))
        >>> vmd_dataset(windows, num_modes=2, variant=mvmd).modes.shape
        (100, 2, 3, 256)
    """
    x, devices = np.asarray(x), jax.local_devices()
    if workers is None:
        workers = usable_cores() if jax.default_backend() == "cpu" else 2 * len(devices)
    if workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    named = {"num_modes": num_modes, "alpha": alpha, "tau": tau, "tol": tol, "max_iter": max_iter}
    options |= {name: value for name, value in named.items() if value is not None}
    if variant in (vmd, mvmd):
        job = _vmd_job(x, 1 if variant is vmd else 2, Options(**options))
    else:
        job = _variant_job(x, variant, options)
    total, x64 = math.prod(job.batch), jax.enable_x64.value

    def run_block(fields: list[np.ndarray], rows: range) -> int:
        # JAX's contexts do not reach into other threads.
        device = devices[rows.start // job.block_size % len(devices)]
        with jax.enable_x64(x64), jax.default_device(device), jax.debug_nans(False):
            job.run(rows, [field[rows.start : rows.stop] for field in fields])
        return rows.stop

    def fill(fields: list[np.ndarray]) -> None:
        report = _show if progress is True else progress
        flat = [field.reshape(total, *field.shape[len(job.batch) :]) for field in fields]
        for done in map_blocks(functools.partial(run_block, flat), blocks_of(total, job.block_size), workers):
            if report:
                report(done, total)

    return _in_memory(job.layouts, fill) if out is None else _in_files(job.layouts, fill, Path(out))
