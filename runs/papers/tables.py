"""Running the rows of tables, and writing their scores as Markdown."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from text_tables import markdown

from papers.experiment import Result, Row, Run, perform, result_of
from papers.protocols import PROTOCOLS, Protocol, Task


@dataclass(frozen=True)
class Table:
    """Each row on each task under each protocol, `repeats` times. The first row is the paper's method."""

    title: str
    tasks: Sequence[Task]
    protocols: Sequence[Protocol]
    rows: Sequence[Row]
    repeats: int
    out: Path

    def results(self, task: Task, protocol: Protocol, row: Row) -> list[Result]:
        """The repeats that are finished."""
        runs = (Run(task, protocol, row, seed) for seed in range(self.repeats))
        return [result_of(run, self.out) for run in runs if run.path(self.out).exists()]

    def __str__(self) -> str:
        columns = list(product(self.protocols, self.tasks))
        cells = [[self.results(task, protocol, row) for protocol, task in columns] for row in self.rows]
        lines = [[row.name, *map(summary, line)] for row, line in zip(self.rows, cells, strict=True)]
        shares = [f"{results[0].shared_samples:.0%}" if results else "" for results in cells[0]]
        lines.append([f"test samples also in training ({self.rows[0].name})", *shares])
        header = [self.title, *(f"{task.name}, {PROTOCOLS[protocol]}" for protocol, task in columns)]
        return markdown(header, lines)


def complete(tables: Sequence[Table], together: int) -> None:
    """Do the missing runs, `together` repeats at a time.

    The first repeats of everything come before any later ones, so that a cut loses least.
    """
    missing, planned = [], 0
    for table in tables:
        for protocol, task, row in product(table.protocols, table.tasks, table.rows):
            runs = [Run(task, protocol, row, seed) for seed in range(table.repeats)]
            planned += len(runs)
            runs = [run for run in runs if not run.path(table.out).exists()]
            missing += [
                (runs[first : first + together], table.out) for first in range(0, len(runs), together)
            ]
    total, done = sum(len(runs) for runs, _ in missing), 0
    print(f"{total} of {planned} runs to do", file=sys.stderr)
    for runs, out in sorted(missing, key=lambda pair: pair[0][0].seed):
        perform(runs, out)
        for run in runs:
            done += 1
            print(f"{done}/{total} {run}: {result_of(run, out).accuracy:.2%}", file=sys.stderr)


def summary(results: Sequence[Result]) -> str:
    """Accuracy in percent, as the mean ± the sample standard deviation (repeats)."""
    if not results:
        return "not run"
    scores = [100 * result.accuracy for result in results]
    spread = f" ± {np.std(scores, ddof=1):.2f}" if len(scores) > 1 else ""
    return f"{np.mean(scores):.2f}{spread} ({len(scores)})"
