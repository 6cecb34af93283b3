"""Check and time jaxdx on the device that JAX finds, beside PyTorch; see docs/gpu.md.

python runs/check_gpu.py DATA --pack signals.npz    # where the public data sets are
python runs/check_gpu.py signals.npz                # on the GPU
"""

import argparse
import os
import subprocess
import sys
from functools import partial
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from benchmarks.signals import Signals, draw, load_signals, pack
from benchmarks.timing import epoch_seconds, seconds
from text_tables import markdown

import jaxdx
from jaxdx.host import usable_cores
from jaxdx.models import DACNN
from jaxdx.training import Recipe, fit

ALPHA, TOL, CLASSES = 3000.0, 1e-6, 4
PAPER_EPOCHS = 100


class Sizes(NamedTuple):
    shapes: tuple[tuple[int, int], ...]  # n and K
    windows: int
    peer_windows: int  # PyTorch's complex spectra and their copies take ten times the memory
    copied: int  # values, to measure the bandwidth
    training_windows: int
    batch: int
    epochs: int
    repeats: int


FULL = Sizes(((2048, 4), (1200, 4), (2048, 8)), 2**15, 2**13, 2**28, 800, 32, 12, 10)
QUICK = Sizes(((256, 2),), 32, 16, 2**20, 4, 4, 2, 2)


def numerical_tests_pass(signals: Path) -> bool:
    """Run the tests that need only the core packages on this device, in processes of their own."""
    root = Path(__file__).resolve().parents[1]
    folders = [f"tests/{name}" for name in ("decomposition", "losses", "models", "training", "devices")]
    command = [sys.executable, "-m", "pytest", "-q", "-m", "", "-n", str(min(usable_cores(), 8)), *folders]
    # These need other people's packages, or are about the host.
    left_out = ("vmd_peers", "vmd_scale", "variants")
    command += [f"--ignore=tests/decomposition/test_{name}.py" for name in left_out]
    env = os.environ | {"JAXDX_SIGNALS": str(signals.resolve())}
    return subprocess.run(command, cwd=root, env=env, check=False).returncode == 0


def bandwidth(values: int) -> float:
    """Bytes a second, read plus written, of one pass over a large array."""
    x = jax.random.normal(jax.random.key(0), (values,))
    return 2 * x.nbytes / seconds(partial(jax.jit(jnp.negative), x)).warm


def vmd_table(signals: Signals, sizes: Sizes, peers: ModuleType | None) -> str:
    rate, lines = bandwidth(sizes.copied), []
    for n, modes in sizes.shapes:
        x = draw(list(signals.values()), sizes.windows, n, "float32")
        on_device, options = jax.device_put(x), {"num_modes": modes, "alpha": ALPHA, "tol": TOL}
        mapped = jax.jit(jax.vmap(partial(jaxdx.vmd, **options)))
        calls = {
            "`jit(vmap)`, on the device": partial(mapped, on_device),
            "`vmd_dataset`, from and to the host": partial(jaxdx.vmd_dataset, x, **options),
        }
        timings = {name: seconds(call, repeats=3) for name, call in calls.items()}
        passes = float(mapped(on_device).num_iter.mean())
        # Input, modes and residual are K + 2 rows. A sweep through memory moves 2K + 1.
        least, swept = (4 * n * rows / rate for rows in (modes + 2, passes * (2 * modes + 1)))
        theirs = peers and peers.vmd_seconds(x[: sizes.peer_windows], **options) / sizes.peer_windows
        for name, timing in timings.items():
            ours = timing.warm / len(x)
            speed = [f"{1 / ours:,.0f}", *beside(ours, theirs), f"{passes:.0f}"]
            gaps = [f"{value:.1f}" for value in (ours / least, ours / swept, timing.compiling)]
            lines.append([name, n, modes, *speed, *gaps])
    header = ["VMD", "n", "K", "Windows/s", "PyTorch", "Ratio", "Passes"]
    header += ["Time / input and output", "Time / sweeps through memory", "Compiles, s"]
    return f"Memory moves {rate / 1e9:,.0f} GB/s.\n\n{markdown(header, lines)}"


def training_table(signals: Signals, sizes: Sizes, peers: ModuleType | None) -> str:
    count, batch = sizes.training_windows, sizes.batch
    source, target = draw(list(signals.values()), 2 * count, 2048, "float32").reshape(2, count, 1, -1)
    labels = np.arange(count) % CLASSES  # the time does not depend on what they mean
    compiled = jax.default_backend() != "cpu"
    step = peers and peers.step_seconds(source[:batch], labels[:batch], target[:batch], compiled)
    theirs = step and step / (2 * batch)
    key, recipe, lines = jax.random.key(0), Recipe(epochs=sizes.epochs, batch_size=batch), []
    for repeats, keys in ((1, key), (sizes.repeats, jax.random.split(key, sizes.repeats))):
        epoch = epoch_seconds(partial(fit, keys, DACNN(CLASSES), recipe, source, labels, target))
        ours = epoch.warm / (2 * count * repeats)
        whole = f"{PAPER_EPOCHS * epoch.warm:.1f}"
        lines.append([repeats, f"{1 / ours:,.0f}", *beside(ours, theirs), whole, f"{epoch.compiling:.1f}"])
    header = ["VMD-DACNN, repeats", "Windows/s", "PyTorch", "Ratio", "100 epochs, s", "Compiles, s"]
    return markdown(header, lines)


def beside(ours: float, theirs: float | None) -> list[str]:
    """PyTorch's windows a second, and how many times as fast jaxdx is, from the seconds for one window."""
    return [f"{1 / theirs:,.0f}", f"{theirs / ours:.1f}"] if theirs else ["-", "-"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of the public data sets, or a file from --pack")
    parser.add_argument("--pack", type=Path, help="only write a piece of each recording to this new file")
    parser.add_argument("--quick", action="store_true", help="tiny sizes; shows only that the script works")
    parser.add_argument("--no-tests", action="store_true", help="only the timings")
    parser.add_argument("--no-torch", action="store_true", help="time jaxdx alone")
    args = parser.parse_args()
    # The card is shared with PyTorch, and between the tests' processes.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    try:
        signals = load_signals(args.data)
        if args.pack:
            pack(signals, args.pack)
            return 0
    except (OSError, ValueError) as error:
        parser.error(str(error))
    if not args.no_tests and not numerical_tests_pass(args.data):
        print("The numerical tests failed, so nothing was timed.", file=sys.stderr)
        return 1

    peers = None if args.no_torch else import_module("benchmarks.torch_peers")
    packages = [f"{name} {version(name)}" for name in ("jax", "flax", *["torch"] * bool(peers))]
    print(f"\n{jax.devices()[0].device_kind}, float32, {', '.join(packages)}", flush=True)
    for table in (vmd_table, training_table):
        print(f"\n{table(signals, QUICK if args.quick else FULL, peers)}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
