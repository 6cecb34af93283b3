"""Spreading blocks of host data over the cores."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from jaxdx.host import usable_cores

Block = TypeVar("Block")
Result = TypeVar("Result")

QUEUED = 4  # blocks for each worker: few, so that memory stays flat and an interrupt soon ends the work

_thread = threading.local()


def map_blocks(
    task: Callable[[Block], Result], blocks: Sequence[Block], workers: int | None = None
) -> Iterator[Result]:
    """`task` of each block, in order, from one thread for each core.

    A task that maps blocks of its own does so in its own thread, since the cores are taken already.
    """
    workers = min(workers or usable_cores(), len(blocks))
    if workers <= 1 or getattr(_thread, "is_worker", False):
        yield from map(task, blocks)
        return
    pool = ThreadPoolExecutor(workers, initializer=work_alone)
    pending: deque[Future[Result]] = deque()
    try:
        for block in blocks:
            pending.append(pool.submit(task, block))
            if len(pending) > QUEUED * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def work_alone() -> None:
    """Have this thread map its blocks itself from now on."""
    _thread.is_worker = True


def map_chunks(function: Callable[[np.ndarray], Any], rows: np.ndarray, larger: int = 1) -> Any:
    """`function(rows)` as a pytree of NumPy arrays, from chunks of one size, so that it compiles once.

    They are `larger` times the device's usual size.
    """
    import jax  # not at the top: reading files needs no JAX

    from jaxdx.xla import chunk_values

    # A power of two, since FFTs work on four or eight rows at a time.
    size = 1 << (max(larger * chunk_values() // rows[0].size, 1).bit_length() - 1)

    def run(start: int) -> Any:
        chunk = rows[start : start + size]
        result = function(chunk if len(chunk) == size else np.resize(chunk, (size, *chunk.shape[1:])))
        return jax.tree.map(lambda leaf: np.asarray(leaf)[: len(chunk)], result)

    parts = map_blocks(run, range(0, len(rows), size))
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)
