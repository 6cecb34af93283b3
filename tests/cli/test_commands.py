import csv
import errno
import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import jax.numpy as jnp
import numpy as np
import pytest

import jaxdx
from jaxdx.cli import COMMANDS, main
from jaxdx.files import atomic_write

STORED = Path(__file__).parents[1] / "classifier" / "format_1"
MODEL = str(STORED / "modes.safetensors")


@pytest.fixture
def recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("=1+1.npy", "[bold]c.npy"):
        np.save(name, np.load(STORED / "simulated_signal.npy"))
    Path("b.npy").write_bytes(b"\x93NUMPY")
    return ["=1+1.npy", "b.npy", "[bold]c.npy", "--fs", "12000"]


def test_help_lists_every_command_and_loads_nothing_heavy():
    heavy = "{'jax', 'flax', 'matplotlib', 'numpy'}"
    script = f"import sys, jaxdx.cli; jaxdx.cli.main(['--help']); sys.exit(bool({heavy} & set(sys.modules)))"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert all(command in printed for command in COMMANDS)
    assert "Give a verdict on each recording" in printed


def test_the_pure_core_needs_no_reader_or_plot_library_and_touches_no_device():
    script = """
import sys, jax._src.xla_bridge as bridge
from jaxdx import losses, models, training, vmd
print(bridge.backends_are_initialized(), {"matplotlib", "sklearn", "pyarrow", "h5py"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False set()"


def test_one_bad_file_is_named_and_the_others_get_verdicts(recordings, capsys):
    assert main(["predict", MODEL, *recordings, "--json", "--csv", "verdicts.csv"]) == 1
    printed = capsys.readouterr()
    verdicts = json.loads(printed.out)
    assert [each["path"] for each in verdicts] == recordings[:3]
    assert [each["label"] is None for each in verdicts] == [False, True, False]
    assert printed.err.startswith("error: b.npy") and printed.err.count("\n") == 1
    with Path("verdicts.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert rows[0]["path"] == "'=1+1.npy"
    assert rows[2]["label"] == verdicts[2]["label"]


def test_names_are_printed_as_they_are(recordings, capsys):
    assert main(["predict", MODEL, *recordings[2:]]) == 0
    assert "[bold]c.npy" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["predict", MODEL, "=1+1.npy"], "no sample rate"),
        (["predict", MODEL, "=1+1.npy", "--fs", "-3"], "fs must be a positive number"),
        (["predict", "b.npy", "=1+1.npy"], "not a jaxdx model"),
        (["predict", MODEL, "=1+1.npy", "--csv", "b.npy"], "b.npy exists"),
        (["predict", MODEL, "missing", "--csv", "b.npy/verdicts.csv"], "cannot write into this folder"),
        (["diagnose", "missing", "--report", ".", "--overwrite"], "is a folder"),
        (["decompose", "missing", "--out", "b.npy/modes.npz"], "cannot write into this folder"),
        (["evaluate", MODEL, "=1+1.npy", "--fs", "12000"], "no recording has a label"),
        (["train", "nowhere", "--out", "out"], "nowhere"),
        (["train", ".", "--out", "out", "--epochs", "0"], "epochs must be positive"),
        (["train", ".", "--out", "out", "--method", "dacnn", "--lambda", "2"], "has no coral_weight"),
    ],
)
def test_bad_input_gets_one_line_and_a_failing_status(recordings, capsys, arguments, reason):
    assert main(arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("error: ") and reason in line


def test_a_full_disk_is_found_before_the_work_and_nothing_is_created(recordings, capsys, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    for command in (
        ["train", "missing", "--out", "new/run"],
        ["predict", MODEL, "missing", "--csv", "new/v.csv"],
    ):
        assert main(command) == 1
        assert "the disk is too full" in capsys.readouterr().err
    assert not Path("new").exists()


def test_ctrl_c_is_reported_with_its_own_status(capsys, monkeypatch):
    monkeypatch.setattr(jaxdx.pipeline, "predict", Mock(side_effect=KeyboardInterrupt))
    assert main(["predict", MODEL, "any"]) == 130
    assert capsys.readouterr().err == "error: interrupted\n"


def test_running_out_of_memory_in_xla_gets_one_line(capsys, monkeypatch):
    monkeypatch.setattr(jaxdx.pipeline, "predict", lambda *_, **__: jnp.zeros(2**50).block_until_ready())
    assert main(["predict", MODEL, "any"]) == 1
    assert capsys.readouterr().err.startswith("error: out of memory")


def test_a_decomposition_that_cannot_fit_is_refused_before_it_starts(recordings, capsys, monkeypatch):
    monkeypatch.setattr("jaxdx.pipeline.decomposing.usable_memory", lambda: 10**5)
    assert main(["decompose", *recordings[2:], "--out", "modes.npz"]) == 1
    assert "more than memory; take a stretch" in capsys.readouterr().err


def test_a_failed_write_names_the_file_and_keeps_the_old_one(tmp_path):
    path = tmp_path / "kept"
    path.write_text("old")
    with pytest.raises(OSError, match=r"No space.*kept'"), atomic_write(path) as scratch:
        scratch.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("kept", "old")]


def test_every_public_name_resolves():
    for package in (jaxdx, jaxdx.pipeline, jaxdx.report):
        assert all(getattr(package, name) is not None for name in package.__all__)
