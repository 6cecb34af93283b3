"""`jaxdx diagnose`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from jaxdx.cli.common import (
    NO_FACTS,
    Facts,
    Flag,
    Json,
    MachineGroup,
    print_json,
    print_table,
    progress_bars,
    report_failures,
    say,
    say_grouped,
)
from jaxdx.files import check_outputs

if TYPE_CHECKING:
    from jaxdx.pipeline.diagnosis import Diagnosis


def diagnose(
    data: Annotated[list[Path], Parameter(negative="")],
    /,
    *,
    report: Path | None = None,
    csv: Path | None = None,
    evidence: Flag = False,
    machine_group: MachineGroup | None = None,
    overwrite: Flag = False,
    json: Json = False,
    facts: Facts = NO_FACTS,
) -> int:
    """Find the fault from the shaft speed and the bearing, with no training.

    Parameters
    ----------
    data
        Files, folders or manifests.
    report
        Also write an HTML report with the marked envelope spectra to this file.
    csv
        Also write the verdicts to this CSV file, the most urgent first.
    evidence
        Print the evidence for every recording, as is done when there is only one.
    machine_group
        The machine's group and mounting, for the ISO zone of its velocity.
    overwrite
        Replace those files if they exist.
    """
    from jaxdx.data.cells import write_csv
    from jaxdx.pipeline import diagnosis

    check_outputs([report, csv], overwrite)
    # The summary of many recordings shows no levels, and only JSON has those of the modes.
    levels = bool(json or csv or report or evidence) or (len(data) == 1 and not data[0].is_dir())
    with progress_bars() as progress:
        results = diagnosis.diagnose(
            data,
            facts.overrides(),
            levels=levels,
            modes=json,
            machine_group=machine_group,
            processes=True,
            progress=progress,
        )
    ranked = diagnosis.ranked(results)
    if csv:
        write_csv(csv, [result.to_row() for result in ranked])
    if report:
        from jaxdx.report.diagnosis import write_diagnosis_report

        write_diagnosis_report(results, report)
    answers = [result for result in ranked if isinstance(result, diagnosis.Diagnosis)]
    if json:
        print_json([result.to_dict() for result in results])
    elif evidence or len(results) == 1:
        print_evidence(answers)
    elif answers:
        print_summary(answers)
    return report_failures(results)


def print_summary(answers: Sequence["Diagnosis"]) -> None:
    rows = [
        [each.path, each.headline, _sureness(each), f"{each.verdict.rpm:.0f}", each.reason]
        for each in answers
    ]
    print_table(["recording", "verdict", "confidence", "rpm", "reason"], rows)
    say(
        "\n"
        + ", ".join(f"{count} {label}" for label, count in Counter(each.label for each in answers).items())
    )
    say_grouped((each.path, note) for each in answers for note in each.notes)


def print_evidence(answers: Sequence["Diagnosis"]) -> None:
    for index, each in enumerate(answers):
        if index:
            say()
        say(f"{each.path}: {each.headline}")
        say(each.reason + (f" Confidence {_sureness(each)}." if _sureness(each) else ""))
        for note in each.notes:
            say(f"Note: {note}.")
        if each.verdict.evidence:
            say(each.conditions)
        say(each.level_summary())
        if rows := each.evidence_rows():
            say()
            print_table(list(rows[0]), [list(row.values()) for row in rows])


def _sureness(answer: "Diagnosis") -> str:
    return "" if answer.label == "unknown" else f"{min(answer.confidence, 0.99):.0%}"
