"""The examples in the README and the docs run as they are written."""

import json
import pkgutil
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from jaxdx.cli import main
from jaxdx.pipeline.demonstration import SOURCE_RPM, TARGET_RPM, simulated_recordings

ROOT = Path(__file__).parents[1]
RELEASED = ROOT / "tests" / "released"  # the examples and names in the docs of 0.1.0; never edited
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {"__name__": "example"})


def test_every_name_in_the_released_docs_and_in_todays_imports():
    today = re.findall(r"`(jaxdx(?:\.\w+)+)", "".join(page.read_text(encoding="utf-8") for page in PAGES))
    for name in {*(RELEASED / "names").read_text().split(), *today}:
        assert pkgutil.resolve_name(name) is not None


TODAYS_EXAMPLES = {"\n".join(blocks(page, "python")) for page in PAGES}


@pytest.mark.parametrize(
    "example",
    [each for each in sorted(RELEASED.glob("*.txt")) if each.read_text("utf-8") not in TODAYS_EXAMPLES],
    ids=lambda example: example.stem,
)
def test_the_released_examples_that_were_since_rewritten_still_run(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile(example.read_text("utf-8"), example.name, "exec"), {"__name__": "example"})


@pytest.mark.long
def test_a_method_of_ones_own_predicts_in_a_new_process(tmp_path):
    module, training, predicting = blocks(ROOT / "docs" / "own-method.md", "py")
    (tmp_path / "mine.py").write_text(module)
    for script in (training, predicting):
        printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.split() == ["outer"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.long
def test_the_walk_from_a_folder_to_a_verdict(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for known, new in zip(simulated_recordings(SOURCE_RPM), simulated_recordings(TARGET_RPM), strict=True):
        for path, each in ((f"known/{known.label}/run.wav", known), (f"new/{new.label}.wav", new)):
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(path, each.signal[0] / np.abs(each.signal).max(), int(each.fs))
    commands = "".join(blocks(ROOT / "docs" / "your-recordings.md", "sh")).splitlines()
    printed = {}
    for command in commands:
        program, *arguments = shlex.split(command, comments=True)
        assert (program, main(arguments)) == ("jaxdx", 0), command
        printed[arguments[0]] = capsys.readouterr().out
    verdicts = json.loads(printed["predict"])
    assert [each["label"] for each in verdicts] == ["ball", "inner", "normal", "outer"]
    assert "outer" in Path("run/report.html").read_text(encoding="utf-8")
