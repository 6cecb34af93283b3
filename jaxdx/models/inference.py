"""Running a pure function, such as a trained network, over any number of windows with one compilation."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from jaxtyping import Array, PyTree

from jaxdx.host import usable_cores

CPU_CHUNK_VALUES = 2**16  # the activations of this much input stay in a core's cache
ACCELERATOR_CHUNK_VALUES = 2**20


def map_chunks(function: Callable[[np.ndarray], PyTree], rows: np.ndarray) -> Any:
    """`function(rows)` as NumPy arrays, from chunks of one size spread over the cores."""
    values = CPU_CHUNK_VALUES if jax.default_backend() == "cpu" else ACCELERATOR_CHUNK_VALUES
    size = max(values // rows[0].size, 1)

    def run(start: int) -> PyTree:
        chunk = rows[start : start + size]
        result = function(chunk if len(chunk) == size else np.resize(chunk, (size, *chunk.shape[1:])))
        return jax.tree.map(lambda leaf: np.asarray(leaf)[: len(chunk)], result)

    with ThreadPoolExecutor(usable_cores()) as pool:
        parts = list(pool.map(run, range(0, len(rows), size)))
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)


def infer(
    model: nn.Module, variables: Mapping[str, PyTree], inputs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The features and class probabilities of `(windows, channels, n)` inputs."""
    return map_chunks(partial(_apply, model, on_one_device(variables)), inputs)


def on_one_device(variables: Mapping[str, PyTree]) -> dict[str, PyTree]:
    """Variables that are replicated over many devices or hosts would make each call a collective."""
    return jax.tree.map(lambda leaf: jax.numpy.asarray(leaf).addressable_data(0), variables)


@partial(jax.jit, static_argnums=0)
def _apply(model: nn.Module, variables: Mapping[str, PyTree], inputs: Array) -> tuple[Array, Array]:
    with jax.default_matmul_precision("highest"):  # a GPU's TF32 would make a verdict depend on the device
        features, logits = model.apply(variables, inputs)
    return features, jax.nn.softmax(logits)  # type: ignore[arg-type]
