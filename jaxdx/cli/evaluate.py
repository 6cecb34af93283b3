"""`jaxdx evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from jaxdx.cli.common import (
    NO_FACTS,
    Facts,
    Json,
    print_json,
    print_table,
    progress_bars,
    report_failures,
    say,
)

if TYPE_CHECKING:
    from jaxdx.classifier import Scores


def evaluate(
    model: Path,
    data: Annotated[list[Path], Parameter(negative="")],
    /,
    *,
    json: Json = False,
    facts: Facts = NO_FACTS,
) -> int:
    """Score a model on labelled recordings.

    Parameters
    ----------
    model
        A model.safetensors from `jaxdx train`.
    data
        Folders with a sub-folder per class, or manifests with labels.
    """
    from jaxdx import pipeline

    with progress_bars() as progress:
        scores = pipeline.evaluate(model, data, facts.overrides(), processes=True, progress=progress)
    if json:
        print_json(scores.to_dict())
    else:
        print_scores("Score", scores)
        rows = ([name, *counts] for name, counts in zip(scores.classes, scores.confusion, strict=True))
        print_table(["true \\ verdict", *scores.classes, "unknown"], rows)
    return report_failures(scores.failures)


def print_scores(title: str, scores: "Scores") -> None:
    say(
        f"{title}: {scores.window_accuracy:.1%} of windows and {scores.recording_accuracy:.1%} of "
        f"{scores.recordings} recordings right\n"
        f"  {scores.windows} windows of {scores.window_seconds:.3g} s at {scores.fs:g} Hz "
        f"({scores.independent_windows} without overlap), {scores.unknown_share:.1%} unknown\n"
        f"  split {scores.split}"
    )
    if scores.uncovered:
        say(f"  says nothing of {', '.join(scores.uncovered)}: no such recording was scored")
