"""Time each command as a whole process, on small and large simulated inputs; see docs/speed.md.

python runs/benchmark_commands.py [--only WORD ...] [--beside CHECKOUT] [--repeats N] [--folder FOLDER]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

from text_tables import markdown

FS, FAULTS = 25_600, ("normal", "inner", "outer", "ball")
FACTS, LARGE = "--rpm 1482", ("hour", "1000-files", "quarters")
MODEL = "{run}/model.safetensors"  # each version trains its own
# A large input follows a small one, whose compiled code it finds.
COMMANDS = [
    "--help",
    "demo",
    f"train known --target new --target-rpm 736 --out {{run}} --overwrite {FACTS}",
    *(f"train {data} --out {data}-run --overwrite {FACTS}" for data in ("quarters", "1000-files")),
    *(f"inspect {data}" for data in ("10s.wav", "hour.wav", "1000-files")),
    *(f"decompose {x} --out modes.npz --overwrite" for x in ("10s.wav", "10s.wav --modes auto", "hour.wav")),
    *(f"predict {MODEL} {data} {FACTS}" for data in ("10s.wav", "1000-files", "hour.wav")),
    *(f"evaluate {MODEL} {data} {FACTS}" for data in ("known", "1000-files")),
    *(f"diagnose {data} --bearing 6205 {FACTS}" for data in ("10s.wav", "1000-files", "hour.wav")),
]


def write_inputs(folder: Path) -> None:
    import jax
    import numpy as np
    import soundfile

    from jaxdx.bearing import simulate

    rng = np.random.default_rng(0)

    def write(name: str, signal: np.ndarray, seconds: float) -> None:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        # Fresh noise on a repeated minute, so that no two files are alike.
        samples = np.resize(signal, round(seconds * FS))
        soundfile.write(folder / name, (samples + 0.3 * rng.standard_normal(len(samples), "f")) / 32, FS)

    for seed, fault in enumerate(FAULTS):
        fast, slow = (
            np.asarray(simulate(jax.random.key(seed), fault, rpm=rpm, fs=FS, seconds=60, shaft=0.3))
            for rpm in (1482, 736)
        )
        write(f"known/{fault}/run.wav", fast, 30)
        write(f"new/{fault}.wav", slow, 30)
        write(f"quarters/{fault}/run.wav", fast, 900)
        for number in range(250):
            write(f"1000-files/{fault}/{number}.wav", fast[number * 5000 :], 2 + rng.uniform(0, 0.1))
        if fault == "outer":
            write("10s.wav", fast, 10)
            write("hour.wav", fast, 3600)


def run(command: str, folder: Path, checkout: Path | None) -> tuple[float, float]:
    """The seconds and the peak megabytes of one process, of this version or of the one in `checkout`."""
    env = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / "compiled" / str(bool(checkout)))}
    env |= {"PYTHONPATH": str(checkout.resolve())} if checkout else {}
    command = command.format(run="other-run" if checkout else "run")
    arguments, start = [sys.executable, "-m", "jaxdx", *command.split()], time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(arguments, cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            output.seek(0)
            sys.exit(f"jaxdx {command} failed:\n{output.read()}")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--only", nargs="+", default=[""], help="commands with these words; some need `train known`"
    )
    parser.add_argument("--repeats", type=int, default=1, help="later runs, of which the median counts")
    parser.add_argument("--beside", type=Path, help="a checkout of another version, to time as well")
    parser.add_argument(
        "--folder", type=Path, default="results/commands", help="for 3 GB of inputs and outputs"
    )
    args = parser.parse_args()
    folder = args.folder.resolve()
    if not (folder / "1000-files" / FAULTS[-1] / "249.wav").exists():
        # In a process of its own, since a child starts with the peak memory of its parent.
        with get_context("spawn").Pool(1) as pool:
            pool.apply(write_inputs, [folder])
    checkouts = [None, args.beside] if args.beside else [None]
    columns = [
        f"{name}{', other' * bool(each)}" for each in checkouts for name in ("First, s", "Again, s", "MB")
    ]
    print(markdown(["Command", *columns], []))
    for command in COMMANDS:
        if any(word in command for word in args.only):
            if small := not any(name in command for name in LARGE):
                shutil.rmtree(folder / "compiled", ignore_errors=True)
            cells = [f"`{command.format(run='run')}`"]
            firsts = [f"{run(command, folder, each)[0]:.1f}" if small else "" for each in checkouts]
            # In turn, since a shared host's speed drifts.
            rounds = [[run(command, folder, each) for each in checkouts] for _ in range(args.repeats)]
            for first, runs in zip(firsts, zip(*rounds, strict=True), strict=True):
                again, peak = map(statistics.median, zip(*runs, strict=True))
                cells += [first, f"{again:.1f}", f"{peak:,.0f}"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
