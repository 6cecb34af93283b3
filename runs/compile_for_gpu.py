"""Compile for an H100 without one, and hold the launches and the traffic to budgets; see docs/gpu.md.

python runs/compile_for_gpu.py                  # all programs
python runs/compile_for_gpu.py vmd --launches   # one, with each launch
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import jax
import jax.numpy as jnp
from benchmarks import h100
from benchmarks.h100 import Block, Launch
from text_tables import markdown

import jaxdx
from jaxdx import xla
from jaxdx.bearing.combs import SUSPECTS
from jaxdx.bearing.network import logits_of, shipped_weights
from jaxdx.bearing.readings import Readings
from jaxdx.features.views import BINS, view_sizes, views
from jaxdx.methods import METHODS
from jaxdx.training import Batch, init, loop
from jaxdx.training.recipe import Program

WINDOWS, LENGTH, MODES, CLASSES = 4096, 2048, 4, 4
VIEW_WINDOWS, VIEW_LENGTH = 128, 8192
BANDS = 8  # that the judge is shown of each suspect
STEPS = 2


class Part(NamedTuple):
    """A piece of a program and its budget, for one of the `repeats` that `find` returns the launches of."""

    name: str
    find: Callable[[Block], list[Launch]]
    launches: float
    kilobytes: float  # for one window
    repeats: int = 1


class Case(NamedTuple):
    lower: Callable[[], jax.stages.Lowered]
    windows: int
    parts: list[Part]


def floats(*shape: int) -> jax.ShapeDtypeStruct:
    return h100.on_card(jax.ShapeDtypeStruct(shape, jnp.float32))


def lower_vmd() -> jax.stages.Lowered:
    return jax.jit(partial(jaxdx.vmd, num_modes=MODES)).lower(floats(WINDOWS, LENGTH))


def lower_gradient() -> jax.stages.Lowered:
    def energy(x: jax.Array, alpha: jax.Array) -> jax.Array:
        return jnp.square(jaxdx.vmd(x, MODES, alpha).modes).sum()

    return jax.jit(jax.grad(energy, (0, 1))).lower(floats(VIEW_WINDOWS, LENGTH), floats())


def lower_views() -> jax.stages.Lowered:
    return views.lower(floats(VIEW_WINDOWS, VIEW_LENGTH), floats(), floats(), MODES)


def lower_judge() -> jax.stages.Lowered:
    weights = shipped_weights()
    bands, combs, machine = (weights[f"scales/{name}"].shape[-1] for name in Readings._fields)
    readings = Readings(floats(len(SUSPECTS), BANDS, bands), floats(len(SUSPECTS), combs), floats(machine))
    return jax.jit(logits_of).lower(h100.on_card(weights), readings)


def lower_epoch(name: str, *window: int) -> jax.stages.Lowered:
    method = METHODS[name]
    recipe, network = method.recipe, method.network(CLASSES)
    inputs = floats(STEPS * recipe.batch_size, *window)
    start = partial(init, model=network, optimizer=recipe.make_optimizer(1))
    state = jax.eval_shape(start, jax.random.key(0), example=inputs)
    data = Batch(inputs, jax.ShapeDtypeStruct(inputs.shape[:1], jnp.int32), inputs)
    arrays = h100.on_card((state, data, floats(), floats()))
    return loop._epoch.lower(*arrays, network, Program(recipe), 1, STEPS, h100.mesh())


def once(program: Block) -> list[Launch]:
    return program.unrolled()


def turn(scope: str, program: Block) -> list[Launch]:
    """One turn of the heaviest loop that waits for the host and works in this `jax.named_scope`."""
    turns = [block.unrolled() for _, block in program.walk() if block.turns is None]
    named = [each for each in turns if any(scope in launch.origin for launch in each)]
    return max(named, key=lambda each: sum(launch.moved for launch in each), default=[])


def step(program: Block) -> list[Launch]:
    scans = [block.unrolled() for block in program.inner if block.turns == STEPS]
    return max(scans, key=len, default=[])


PASSES = xla.PASSES_BETWEEN_TESTS
CASES = {
    "vmd": Case(
        lower_vmd,
        WINDOWS,
        [
            Part("a sweep", partial(turn, "sweep"), 5, 100, PASSES),
            Part("an accelerated step", partial(turn, "accelerated_step"), 7, 26, PASSES),
            Part("transforms, start and end", attrgetter("launches"), 30, 340),
            Part("all outside the solver's loops", once, 140, 850),
        ],
    ),
    "gradient": Case(lower_gradient, VIEW_WINDOWS, [Part("outside the solver's loops", once, 112, 1500)]),
    "views": Case(lower_views, VIEW_WINDOWS, [Part("outside the solver's loops", once, 56, 6000)]),
    "judge": Case(lower_judge, 1, [Part("its networks", once, 20, 2500)]),
    "default": Case(
        partial(lower_epoch, "default", sum(view_sizes(MODES)), BINS), 64, [Part("a step", step, 250, 1000)]
    ),
    "vmd-dacnn": Case(partial(lower_epoch, "vmd-dacnn", 1, LENGTH), 64, [Part("a step", step, 165, 5800)]),
}


def outline(program: Block, windows: int) -> str:
    lines = []
    for depth, block in program.walk():
        turns = f"{block.turns} times" if block.turns else "after a test"
        lines.append(f"{'  ' * depth}{turns}: {len(block.launches)} launches, {block.moved / windows:,.0f} B")
        lines += [
            f"{'  ' * depth}  | {each.moved / windows:9,.0f} B  {each.name}  {each.origin[-70:]}"
            for each in block.launches
        ]
    return "\n".join(lines)


def judged(part: Part, program: Block, windows: int) -> tuple[list[str], bool]:
    """The part's cells in the table, and whether it was found and is within its budget."""
    found = part.find(program)
    launches, moved = len(found) / part.repeats, sum(each.moved for each in found) / part.repeats / windows
    within = 0 < launches <= part.launches and moved <= 1e3 * part.kilobytes
    counts = [f"{launches:.3g}", f"{part.launches}", f"{moved / 1e3:,.0f}", f"{part.kilobytes:,}"]
    remark = "" if within else "OVER" if found else "NOT FOUND"
    return [part.name, *counts, f"{1e9 * moved / h100.BYTES_A_SECOND:,.0f}", remark], within


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("programs", nargs="*", help=f"some of {', '.join(CASES)}")
    parser.add_argument("--launches", action="store_true", help="list each launch, with its bytes a window")
    parser.add_argument("--keep", type=Path, help="write each program's optimised HLO into this folder")
    args = parser.parse_args()
    if unknown := set(args.programs) - set(CASES):
        parser.error(f"there is no program {unknown.pop()}; choose from {', '.join(CASES)}")
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_compilation_cache", False)
    try:
        h100.mesh()
    except RuntimeError as error:
        parser.error(f"JAX's CUDA plugin is needed; see docs/gpu.md ({error})")

    rows, passed = [], True
    for name in args.programs or CASES:
        case = CASES[name]
        with patch("jax.default_backend", lambda: "gpu"):
            hlo = h100.compile_text(case.lower())
        if args.keep:
            args.keep.mkdir(parents=True, exist_ok=True)
            (args.keep / f"{name}.hlo").write_text(hlo, encoding="utf-8")
        program = h100.read(hlo)
        if args.launches:
            print(f"{name}\n{outline(program, case.windows)}\n", flush=True)
        for part in case.parts:
            cells, within = judged(part, program, case.windows)
            rows.append([name, *cells])
            passed &= within
    print(
        markdown(
            ["Program", "Part", "Launches", "Budget", "kB a window", "Budget", "At 3.35 TB/s, ns", ""], rows
        )
    )
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
