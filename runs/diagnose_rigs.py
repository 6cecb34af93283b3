"""Score `jaxdx diagnose` on real rigs and on simulated machines, and time it.

python runs/diagnose_rigs.py real MANIFEST... [--snr-db -5]
python runs/diagnose_rigs.py simulated --machines 1000 --seed 1
python runs/diagnose_rigs.py simulated --machines 50 --fault inner outer --snr-db 0 -10
python runs/diagnose_rigs.py timing
"""

import re
import sys
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import jax
import numpy as np
from cyclopts import App, Parameter
from text_tables import markdown

from jaxdx.bearing import BEARINGS, FAULTS, orders_of, simulate
from jaxdx.data import Recording, find
from jaxdx.pipeline import diagnose

app = App(
    help=__doc__, help_format="plaintext", default_parameter=Parameter(negative="", consume_multiple=True)
)
ANSWERS = (*FAULTS, "unknown")


def print_counts(counts: dict[str, Counter]) -> None:
    lines = ([name, row.total(), *(row[answer] for answer in ANSWERS)] for name, row in counts.items())
    print(markdown(["truth", "recordings", *ANSWERS], lines))


def location(label: str | None) -> str:
    """A class such as IR007 or B014, without the size of its fault."""
    name = re.sub(r"\d+$", "", label or "unlabelled").lower()
    return {"ir": "inner", "or": "outer", "b": "ball"}.get(name, name)


@app.command
def real(
    manifests: list[Path], /, *, snr_db: Annotated[float | None, Parameter(allow_leading_hyphen=True)] = None
) -> None:
    """Labelled recordings with speed and bearing; with --snr-db, under added white noise."""
    counts: dict[str, Counter] = defaultdict(Counter)
    rng = np.random.default_rng(0)
    for entry in find(manifests):
        recording = entry.load()
        if snr_db is not None:
            level = recording.signal.std() * 10 ** (-snr_db / 20)
            recording = replace(recording, signal=rng.normal(recording.signal, level))
        (result,) = diagnose(recording)
        truth = location(entry.label)
        counts[f"{Path(entry.path).parent.name}, {truth}"][result.label] += 1
        if result.label != truth:
            print(f"{Path(entry.path).name} ({entry.label}): {result.label}. {result.reason}")
    print_counts(dict(sorted(counts.items())))


def machine(rng: np.random.Generator, fault: str, snr_db: float) -> Recording:
    """A machine drawn at random. Its stated speed is up to 3% off."""

    def line() -> float:
        return 10 ** rng.uniform(-0.7, 0.7) * (rng.random() < 0.85)

    fs, rpm, bearing = (
        float(rng.choice([12_000, 25_600])),
        rng.uniform(600, 3000),
        str(rng.choice(list(BEARINGS))),
    )
    x = simulate(
        jax.random.key(rng.integers(2**31)),
        fault,
        rpm=rpm,
        fs=fs,
        seconds=2**16 / fs,
        snr_db=snr_db,
        orders=orders_of(bearing),
        resonances=rng.uniform(0.1, 0.42, 2) * fs,
        damping=rng.uniform(0.02, 0.08),
        slip=rng.uniform(0.002, 0.02),
        wander=rng.uniform(0, 0.005),
        shaft=line(),
        gear=line(),
        teeth=rng.integers(13, 60),
        mains=line(),
        mains_hz=rng.choice([50, 60]) * rng.uniform(0.999, 1.001),
        bursts=rng.uniform(0, 0.8),
    )
    return Recording(np.asarray(x), fs, rpm=rpm * rng.uniform(0.97, 1.03), bearing=bearing)


@app.command
def simulated(
    *,
    machines: int = 1000,
    seed: int = 1,
    fault: tuple[str, ...] = ("normal",),
    snr_db: Annotated[tuple[float, ...], Parameter(allow_leading_hyphen=True)] = (0.0,),
) -> None:
    """Simulated machines with shaft, gear and mains lines: this many for each fault and each SNR."""
    rng = np.random.default_rng(seed)
    counts = {}
    for level in snr_db:
        for name in fault:
            labels = (diagnose(machine(rng, name, level))[0].label for _ in range(machines))
            counts[name if name == "normal" else f"{name}, {level:g} dB"] = Counter(labels)
    print_counts(counts)


@app.command
def timing(*, repeats: int = 5) -> None:
    """Seconds to diagnose 10 s of a simulated inner-race fault: the first call, then the median."""
    for fs, rpm in [(12_000, 1797), (51_200, 1200), (51_200, 600), (97_656, 1500)]:
        x = simulate(jax.random.key(0), "inner", rpm=rpm, fs=fs, seconds=10, shaft=1, gear=1, mains=1)
        recording = Recording(np.asarray(x), fs, rpm=rpm, bearing="6205")
        seconds = []
        for _ in range(1 + repeats):
            start = time.perf_counter()
            diagnose(recording)
            seconds.append(time.perf_counter() - start)
        print(f"{fs} Hz, {rpm} rpm: first {seconds[0]:.1f} s, then {np.median(seconds[1:]):.2f} s")


if __name__ == "__main__":
    app(sys.argv[1:])
