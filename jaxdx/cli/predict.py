"""`jaxdx predict`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from jaxdx.cli.common import (
    NO_FACTS,
    Facts,
    Flag,
    Json,
    print_json,
    print_table,
    progress_bars,
    report_failures,
    say_grouped,
)
from jaxdx.files import check_outputs, note_inputs

if TYPE_CHECKING:
    from jaxdx.classifier import Prediction

MOST_STRETCHES = 10  # in the terminal; JSON and CSV hold them all


def predict(
    model: Path,
    data: Annotated[list[Path], Parameter(negative="")],
    /,
    *,
    csv: Path | None = None,
    plot: Path | None = None,
    overwrite: Flag = False,
    json: Json = False,
    facts: Facts = NO_FACTS,
) -> int:
    """Give a verdict on each recording.

    Parameters
    ----------
    model
        A model.safetensors from `jaxdx train`.
    data
        Files, folders or manifests.
    csv
        Also write the verdicts to this CSV file.
    plot
        Also draw the verdict along each recording into this picture.
    overwrite
        Replace those files if they exist.
    """
    from jaxdx import classifier, pipeline, report
    from jaxdx.data.cells import write_csv

    note_inputs([model])
    check_outputs([csv, plot], overwrite)
    if plot:
        from jaxdx.report.saving import picture_format

        picture_format(plot)
    with progress_bars() as progress:
        results = pipeline.predict(model, data, facts.overrides(), processes=True, progress=progress)
    predictions = [result for result in results if isinstance(result, classifier.Prediction)]
    if csv:
        write_csv(csv, [result.to_row() for result in results])
    if plot and predictions:
        report.save_figure(report.plot_timeline(predictions), plot)
    if json:
        print_json([result.to_dict() for result in results])
    else:
        print_predictions(predictions)
    return report_failures(results)


def print_predictions(predictions: Sequence["Prediction"]) -> None:
    rows = []
    for each in predictions:
        passing = [str(stretch) for stretch in each.passing]
        if len(passing) > MOST_STRETCHES:
            passing[MOST_STRETCHES:] = [f"and {len(passing) - MOST_STRETCHES} more"]
        rows.append([each.path, each.label, f"{each.confidence:.0%}", "\n".join(passing) or "steady"])
    print_table(["recording", "verdict", "confidence", "along the recording"], rows)
    say_grouped((each.path, note) for each in predictions for note in each.notes)
