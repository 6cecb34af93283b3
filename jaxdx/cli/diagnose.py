"""`jaxdx diagnose`."""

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
    say,
)
from jaxdx.files import check_outputs

if TYPE_CHECKING:
    from jaxdx.pipeline.diagnosis import Diagnosis


def diagnose(
    data: Annotated[list[Path], Parameter(negative="")],
    /,
    *,
    report: Path | None = None,
    evidence: Flag = False,
    overwrite: Flag = False,
    json: Json = False,
    facts: Facts = NO_FACTS,
) -> int:
    """Find the fault from shaft speed and bearing geometry, with no training.

    Parameters
    ----------
    data
        Files, folders or manifests.
    report
        Also write an HTML report with the marked envelope spectra to this file.
    evidence
        Print the evidence for every recording, as is done when there is only one.
    overwrite
        Replace the report if it exists.
    """
    from jaxdx.pipeline import diagnosis

    check_outputs([report], overwrite)
    with progress_bars() as progress:
        results = diagnosis.diagnose(data, facts.overrides(), progress=progress)
    answers = [result for result in results if isinstance(result, diagnosis.Diagnosis)]
    if json:
        print_json([result.to_dict() for result in results])
    elif evidence or len(results) == 1:
        print_evidence(answers)
    elif answers:
        rows = [[each.path, each.label, f"{each.verdict.rpm:.0f}", each.reason] for each in answers]
        print_table(["recording", "verdict", "rpm", "reason"], rows)
    if report:
        from jaxdx.report.diagnosis import write_diagnosis_report

        write_diagnosis_report(results, report)
    return report_failures(results)


def print_evidence(answers: Sequence["Diagnosis"]) -> None:
    for index, each in enumerate(answers):
        if index:
            say()
        say(f"{each.path}: {each.label}\n{each.reason}")
        if each.verdict.evidence:
            say(each.conditions + "\n")
            rows = each.evidence_rows()
            print_table(list(rows[0]), [list(row.values()) for row in rows])
