"""Sharing a long list of small jobs with helper processes, since threads would queue for the interpreter."""

import multiprocessing
import os
import pickle
import signal
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from threading import Thread
from typing import Any

from threadpoolctl import threadpool_limits

from jaxdx.blocks import Block, Result, map_blocks, work_alone
from jaxdx.host import usable_cores, usable_memory

FEWEST_BLOCKS = 100  # fewer are done before a helper has started
MOST_HELPERS = 31
BYTES_EACH = 2**30  # twice what one takes to predict


def map_with_helpers(task: Callable[[Block], Result], blocks: Sequence[Block]) -> Iterator[Result]:
    """`map_blocks` with a process on each further core, for a `task` that can be pickled.

    This process starts at once, and the helpers join in when they are ready. Their warnings are raised here.
    What a helper fails at is done again here, where any error belongs.
    """
    count = int(min(usable_cores() - 1, MOST_HELPERS, usable_memory() / BYTES_EACH - 1))
    if count < 1 or len(blocks) < FEWEST_BLOCKS:
        yield from map_blocks(task, blocks)
        return
    idle: SimpleQueue[Callable[[Block], Result]] = SimpleQueue()
    idle.put(task)

    def ask(line: Connection, block: Block) -> Result:
        try:
            line.send(block)
            result, said = line.recv()
        except (EOFError, OSError):
            return task(block)
        for warning in said:
            warnings.warn(warning, stacklevel=1)
        return result

    def enlist(line: Connection) -> None:
        with suppress(EOFError, OSError):
            line.send_bytes(pickled)
            line.recv()
        idle.put(partial(ask, line))

    def by_whoever_is_idle(block: Block) -> Result:
        worker = idle.get()
        try:
            return worker(block)
        finally:
            idle.put(worker)

    context, pickled, helpers = multiprocessing.get_context("spawn"), pickle.dumps(task), []
    try:
        for _ in range(count):
            ours, theirs = context.Pipe()
            helper = context.Process(target=_serve, args=(theirs,), daemon=True)
            helper.start()
            helpers.append(helper)
            theirs.close()  # so that its death ends the line
            Thread(target=enlist, args=(ours,), daemon=True).start()
        yield from map_blocks(by_whoever_is_idle, blocks, count + 1)
    finally:
        for helper in helpers:
            helper.kill()
            helper.join()


def _serve(line: Connection) -> None:
    """Until the line ends, as it does if the main process is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["JAX_PLATFORMS"] = "cpu"  # or each would reserve most of a GPU
    work_alone()
    with suppress(Exception):
        task: Callable[[Any], Any] = pickle.loads(line.recv_bytes())
        line.send("ready")
        with threadpool_limits(1, "blas"), warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            while True:
                line.send((task(line.recv()), [each.message for each in said]))
                said.clear()
