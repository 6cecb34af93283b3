"""Keeping a run's state on disk, so that it can go on after a kill."""

import json
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from jaxdx.errors import InputError
from jaxdx.files import atomic_write
from jaxdx.training.step import State

History = list[dict[str, Any]]  # for each epoch: floats, or lists with one for each repeat

SECONDS_BETWEEN = 10.0  # a write takes a tenth of a second, and a kill costs no more than this


class Checkpoint:
    """One file that holds the latest state of the run that `identity` names."""

    def __init__(self, path: str | Path, identity: str) -> None:
        self.path, self.identity = Path(path), identity
        self.written_at = time.monotonic()

    def restore(self, fresh: State) -> tuple[State, History]:
        """The stored state and history, or `fresh` if there is no file or it belongs to another run."""
        if not self.path.exists():
            return fresh, []
        leaves, structure = jax.tree.flatten(_keyless(fresh))
        try:
            with safe_open(self.path, "numpy") as file:
                metadata = file.metadata() or {}
                if metadata.get("identity") != self.identity:
                    return fresh, []
                stored = [file.get_tensor(str(index)) for index in range(len(leaves))]
        except SafetensorError as error:
            raise InputError(f"{self.path}: damaged checkpoint ({error}); delete it to start anew") from error
        return jax.tree.unflatten(structure, stored)._replace(key=fresh.key), json.loads(metadata["history"])

    def save_if_due(self, state: State, history: History) -> None:
        if time.monotonic() - self.written_at < SECONDS_BETWEEN or jax.process_index() != 0:
            return
        leaves = jax.tree.leaves(_keyless(state))
        tensors = {str(index): np.asarray(leaf, order="C") for index, leaf in enumerate(leaves)}
        with atomic_write(self.path) as scratch:
            scratch.write_bytes(save(tensors, {"identity": self.identity, "history": json.dumps(history)}))
        self.written_at = time.monotonic()


def _keyless(state: State) -> State:
    """The key follows from the seed and never changes, so it is not stored."""
    return state._replace(key=None)  # type: ignore[arg-type]
