"""Working through many recordings, so that one bad file costs only its own answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from jaxdx.blocks import map_blocks
from jaxdx.data.entry import Entry
from jaxdx.errors import InputError
from jaxdx.helpers import map_with_helpers
from jaxdx.messages import Progress

Result = TypeVar("Result")


@dataclass(frozen=True)
class Failure:
    """Stands in a list of results for a recording that could not be used."""

    path: str
    error: str

    def to_dict(self) -> dict[str, Any]:
        return {"path": self.path, "label": None, "confidence": None, "error": self.error}

    def to_row(self) -> dict[str, Any]:
        return {"path": self.path, "label": None, "confidence": None, "passing": None, "notes": self.error}


def for_each(
    entries: Sequence[Entry],
    work: Callable[[Entry], Result],
    progress: Progress | None = None,
    processes: bool = False,
) -> list[Result | Failure]:
    """The result of `work` for each part of each entry in order, on all cores. A lone failure is raised."""
    mapped = map_with_helpers if processes else map_blocks
    results: list[Result | Failure] = []
    # After each small product, the threads of BLAS would spin on the cores that the other files need.
    with threadpool_limits(1, "blas"):
        for done, of_entry in enumerate(mapped(partial(_each_part, work), entries), 1):
            results += of_entry
            if progress:
                progress("Recordings", done, len(entries))
    if len(results) == 1 and isinstance(results[0], Failure):
        raise InputError(results[0].error)
    return results


def _each_part(work: Callable[[Entry], Result], entry: Entry) -> list[Result | Failure]:
    try:
        return [_attempt(work, part) for part in entry.parts()]
    except InputError as error:
        return [Failure(entry.name, str(error))]


def _attempt(work: Callable[[Entry], Result], part: Entry) -> Result | Failure:
    try:
        return work(part)
    except InputError as error:
        return Failure(part.name, str(error))
