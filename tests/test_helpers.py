"""Helper processes change nothing but the time."""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from queue import Queue

import numpy as np
import pytest
import soundfile

import jaxdx
from jaxdx.data import Overrides
from jaxdx.errors import InputWarning
from jaxdx.helpers import FEWEST_BLOCKS, map_with_helpers

STORED = Path(__file__).parent / "classifier/format_1"
# A helper has to import its task, which pytest's own way of loading this file does not allow.
TASKS = '''
import os, time, warnings
from jaxdx.errors import InputWarning

def square(folder, main, fate, number):
    """The main process waits for a helper's first block, so that both take part on any machine."""
    if os.getpid() != main:
        (folder / "helper").write_text(str(os.getpid()))
        if fate == "dies":
            os._exit(1)
        if fate == "warns":
            warnings.warn("from a helper", InputWarning)
    deadline = time.monotonic() + 60
    while not (folder / "helper").exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    if fate == "raises" and os.getpid() != main:
        (folder / str(number)).touch()
    if (folder / str(number)).exists():
        raise ZeroDivisionError(number)
    return number**2, os.getpid()
'''


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr("jaxdx.helpers.usable_cores", lambda: 2)
    monkeypatch.setattr("jaxdx.helpers.usable_memory", lambda: 2**33)


@pytest.fixture
def squares(tmp_path, monkeypatch):
    (tmp_path / "helper_tasks.py").write_text(TASKS)
    monkeypatch.syspath_prepend(tmp_path)
    from helper_tasks import square

    def run(fate):
        task = partial(square, tmp_path, os.getpid(), fate)
        values, pids = zip(*map_with_helpers(task, range(FEWEST_BLOCKS)), strict=True)
        assert values == tuple(number**2 for number in range(FEWEST_BLOCKS))
        return set(pids) - {os.getpid()}

    return run


def test_results_keep_their_order_warnings_arrive_and_no_helper_stays(squares):
    with pytest.warns(InputWarning, match="from a helper"):
        (helper,) = squares("warns")
    with pytest.raises(OSError):
        os.kill(helper, 0)


def test_the_death_of_a_helper_loses_nothing(squares, tmp_path):
    assert squares("dies") == set()
    assert (tmp_path / "helper").exists()


def test_an_error_in_a_helper_is_raised_by_the_caller_alone(squares, capfd):
    with pytest.raises(ZeroDivisionError):
        squares("raises")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("command", ["diagnose", "predict", "evaluate"])
def test_a_helper_gives_the_answers_of_the_main_process(command, tmp_path, monkeypatch):
    signal = np.load(STORED / "simulated_signal.npy")
    (tmp_path / "outer").mkdir()
    for number in range(3):
        soundfile.write(tmp_path / f"outer/{number}.wav", signal[100 * number :], 12_000, "FLOAT")
    (tmp_path / "outer/torn.wav").write_bytes(b"RIFF")
    model = () if command == "diagnose" else (STORED / "ringing.safetensors",)
    run = partial(getattr(jaxdx, command), *model, tmp_path, Overrides(rpm=1482, bearing="6205"))

    def as_json(results):
        return json.dumps([each.to_dict() for each in (results if isinstance(results, list) else [results])])

    def never_here(task, blocks):
        return map_with_helpers(OnlyElsewhere(task), blocks)

    alone = as_json(run())
    monkeypatch.setattr("jaxdx.helpers.FEWEST_BLOCKS", 1)
    monkeypatch.setattr("jaxdx.helpers.SimpleQueue", WithoutTheFirst)
    monkeypatch.setattr("jaxdx.data.batch.map_with_helpers", never_here)
    assert as_json(run(processes=True)) == alone


class WithoutTheFirst(Queue):
    """Idle workers, among which the main process never is."""

    def put(self, worker):
        if not isinstance(worker, OnlyElsewhere):
            super().put(worker)


class OnlyElsewhere:
    def __init__(self, task):
        self.task = task

    def __call__(self, block):
        pytest.fail("the helper left this to the main process")

    def __reduce__(self):
        return partial, (self.task,)


def test_diagnosis_and_monitoring_need_no_jax():
    code = (
        "import sys, numpy, jaxdx\n"
        f"x = numpy.load({str(STORED / 'simulated_signal.npy')!r})\n"
        "data = jaxdx.Recording(x, 12_000, rpm=1482, bearing='6205', point='pump', time='2025-01-01')\n"
        "jaxdx.monitor(data)\n"
        "assert jaxdx.diagnose(data, modes=False)[0].verdict.evidence and 'jax' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
