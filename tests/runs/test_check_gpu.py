import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from benchmarks.signals import PACKED_SAMPLES, RIGS, load_signals, pack

SCRIPT = Path(__file__).parents[2] / "runs" / "check_gpu.py"


@pytest.mark.long
def test_the_timings_run_from_a_packed_file(tmp_path):
    signals = {rig: list(np.random.default_rng(0).normal(size=(2, PACKED_SAMPLES + 9))) for rig in RIGS}
    pack(signals, tmp_path / "signals")
    np.testing.assert_array_equal(load_signals(tmp_path / "signals")["cwru"][1], signals["cwru"][1][:-9])
    command = [sys.executable, SCRIPT, tmp_path / "signals", "--quick", "--no-tests", "--no-torch"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    firsts = [line.split(" | ")[0] for line in done.stdout.splitlines() if line.startswith("| ")]
    assert len(firsts) == 8
    assert firsts[-2:] == ["| 1", "| 2"]
