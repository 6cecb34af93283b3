"""Every setting that depends on how XLA compiles or runs. Check these first on a new version of JAX."""

import ctypes
import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from itertools import zip_longest
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend.core import Primitive, find_top_trace
from jax.interpreters import mlir

Result = TypeVar("Result")
_config: Any = jax.config  # its options are not declared

# For a program whose FFTs run side by side, within it or from several threads. In jax 0.11.2 each FFT on
# the CPU waits for helpers from the pool that it runs on, so enough of them wait for ever.
SERIAL_FFTS = {"xla_cpu_multi_thread_eigen": False}
# Widens vectors where the CPU can, and leaves the arithmetic as it is.
WIDE_VECTORS = {"xla_cpu_prefer_vector_width": 512}
# For a program that runs once, where optimising would take far longer than that.
UNOPTIMISED = {"xla_backend_optimization_level": 0}

# Tables up to this length are constants of a program. Longer ones would bloat it, and are computed.
LONGEST_CONSTANT = 2**17
# Beyond this length signals are transformed one by one: the FFT's own memory can be 20 times its input.
LONG_FFT = 2**21
# With this many inputs, a dense layer's gradient is faster from a transposed copy of them.
WIDE_LAYER = 4096
# The samples of the windows that a CPU decomposes together, within its last-level cache.
CPU_CHUNK_VALUES = 2**17
# A sweep's work on a wide tile just fits the first-level cache. Narrow ones, in bins, take a fifth longer.
WIDE_TILE_BYTES, NARROW_TILE = 2**13, 256
VECTOR = 32  # the values in one turn of a vectorised loop
# An accelerator waits for the host at each test of a loop.
PASSES_BETWEEN_TESTS = 4
# Of an accelerator's memory, for each value that a chunk returns: several times what its working copies take.
DEVICE_BYTES_PER_VALUE = 128
# The values in a block that crosses from an accelerator to the host.
MOST_TRANSFERRED = 2**26
# An accelerator takes as long to launch a pass as to move this many values, so a smaller batch saves nothing.
FEWEST_VALUES = 2**21


def chunk_values() -> int:
    """The input values in one call of a batched function; on the CPU, its work stays in a core's cache."""
    return 2**16 if jax.default_backend() == "cpu" else 2**20


def as_one_kernel(function: Callable[..., Result]) -> Callable[..., Result]:
    """Have the CPU backend compile `function`, loops included, as one piece of machine code.

    Otherwise its runtime schedules each of a sweep's small operations, which takes longer than they do.
    `function` may hold only arithmetic, slices and loops: no FFT, sort or scatter.
    """

    def kernel(*args: Any) -> Result:
        leaves, structure = jax.tree.flatten(jax.jit(function)(*args))
        # An attribute set on a value lands on the operation that made it, here the call.
        leaves[0] = set_xla_metadata(leaves[0], xla_cpu_small_call="true", inlineable="false")
        return jax.tree.unflatten(structure, leaves)

    return kernel


def unfused(function: Callable[..., jax.Array]) -> Callable[..., jax.Array]:
    """On the CPU, keep `function` apart from what comes before and after it. A barrier does not.

    Fused with a reshape, a loop is no longer vectorised; fused into a gather, it is computed many times.
    """
    jitted = jax.jit(function)

    def apart(*args: Any) -> jax.Array:
        return set_xla_metadata(jitted(*args), inlineable="false")

    return partial(jax.lax.platform_dependent, cpu=apart, default=jitted)


def fused_sums(terms: Sequence[jax.Array]) -> list[jax.Array]:
    """The sum of each term over its first axis, all in one pass, so that the terms are never stored."""
    zeros = [np.zeros((), term.dtype) for term in terms]
    return jax.lax.reduce(list(terms), zeros, lambda a, b: [x + y for x, y in zip(a, b, strict=True)], [0])


def paired_sums(terms: Sequence[jax.Array]) -> list[jax.Array]:
    """`fused_sums` for a GPU, two terms to a complex number.

    Its compiler reckons that each term of a sum computes what they share anew. With many terms it would
    rather store that, and a sweep would move twice the bytes.
    """
    pairs = zip_longest(terms[::2], terms[1::2], fillvalue=jnp.zeros_like(terms[0]))
    totals = fused_sums([jax.lax.complex(*pair) for pair in pairs])
    return [part for total in totals for part in (total.real, total.imag)][: len(terms)]


def stacked(numbers: Sequence[jax.Array]) -> jax.Array:
    """`jnp.stack` by selects, which fuse with what follows. On a GPU a concatenation is a launch."""
    index, row = jnp.arange(len(numbers)), jnp.broadcast_to(numbers[0], len(numbers))
    for k in range(1, len(numbers)):
        row = jnp.where(index == k, numbers[k], row)
    return row


def by_platform(function: Callable[..., Result], results: Result, *args: Any) -> Result:
    """`function(platform, *args)`, traced only once it is known whether that is "cpu" or "accelerator".

    `jax.lax.platform_dependent` would trace both forms, which takes half as long as compiling one.
    `results` gives the shapes and types that it returns. There are no rules for `vmap` or `grad`.
    """
    leaves, structure = jax.tree.flatten(args)
    layouts, result_structure = jax.tree.flatten(results)

    def flat(platform: str, *leaves: jax.Array) -> list[jax.Array]:
        return jax.tree.leaves(function(platform, *jax.tree.unflatten(structure, leaves)))

    shapes = tuple((layout.shape, layout.dtype) for layout in layouts)
    return jax.tree.unflatten(result_structure, _by_platform.bind(*leaves, function=flat, shapes=shapes))


def _result_types(first: Any, *_: Any, function: Callable, shapes: tuple) -> list[Any]:
    # Made from an argument's type, which under `shard_map` says between which devices it differs.
    sharding = first.sharding.update(spec=jax.P())
    return [first.update(shape=shape, dtype=dtype, sharding=sharding) for shape, dtype in shapes]


def _call(platform: str | None, *leaves: jax.Array, function: Callable, shapes: tuple) -> list[jax.Array]:
    return function(platform or jax.default_backend(), *leaves)


_by_platform = Primitive("by_platform")
_by_platform.multiple_results = True
_by_platform.def_abstract_eval(_result_types)
_by_platform.def_impl(partial(_call, None))
mlir.register_lowering(_by_platform, mlir.lower_fun(partial(_call, "accelerator")))
mlir.register_lowering(_by_platform, mlir.lower_fun(partial(_call, "cpu")), platform="cpu")


def after(power: jax.Array, index: jax.Array) -> jax.Array:
    """`index`, but not before `power`, which is never negative, is known.

    XLA copies a whole array to update a part of it, unless the update waits for all that read the old part.
    """
    return index + (power[0] < 0).astype(index.dtype)


def runs_at_once() -> bool:
    """Whether a jitted function, called here, would be compiled and run, on a device of its own choice."""
    return (
        type(find_top_trace(())).__name__ == "EvalTrace"
        and not _config.jax_disable_jit
        and jax.sharding.get_abstract_mesh().empty
    )


def aligned(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Like `np.empty`. The CPU backend takes over such an array, unless it is small, without a copy."""
    size = math.prod(shape) * dtype.itemsize
    if size < 2**14:
        return np.empty(shape, dtype)
    memory = np.empty(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def to_device(arrays: Sequence[Any]) -> list[jax.Array]:
    """Host arrays that nothing else will change, on the default device."""
    if jax.__version_info__ >= (0, 11) or jax.default_backend() != "cpu" or _config.jax_default_device:
        return jax.device_put(list(arrays), may_alias=True)
    # What `device_put` comes down to. Its checks take longer than a short window's decomposition.
    from jaxlib.xla_client import batched_device_put

    sharding, devices = _first_device()
    return [batched_device_put(_type(a.shape, a.dtype), sharding, [a], devices, False) for a in arrays]


_type = lru_cache(maxsize=64)(jax.core.ShapedArray)


@cache
def _first_device() -> tuple[Any, list[Any]]:
    devices = jax.local_devices()[:1]
    return jax.sharding.SingleDeviceSharding(*devices), devices


def to_donate(shape: tuple[int, int], dtype: np.dtype, device: Any) -> jax.Array:
    """An array that XLA owns, and so can update in place."""
    with jax.enable_x64(dtype.itemsize == 8), jax.default_device(device):
        return jnp.zeros(shape, dtype, device=device)


def writable(array: jax.Array) -> np.ndarray:
    """The memory of a CPU array that nothing else uses, until it is donated."""
    memory: Any = (ctypes.c_char * array.nbytes).from_address(array.unsafe_buffer_pointer())
    memory.owner = array.block_until_ready()
    return np.ndarray(array.shape, array.dtype, memory)
