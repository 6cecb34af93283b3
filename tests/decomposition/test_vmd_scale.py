"""Large data sets, long signals, several devices and several processes."""

import os
import socket
import subprocess
import sys
import tracemalloc
from pathlib import Path

import jax
import numpy as np
import pytest

from jaxdx import InputError, mvmd, vmd, vmd_dataset
from jaxdx.decomposition import plain
from jaxdx.decomposition.plain import _idle

WORKER = Path(__file__).with_name("vmd_worker.py")


def test_dataset_equals_vmd_with_settings_per_window(tones):
    view = np.lib.stride_tricks.sliding_window_view(tones(2, 900), 256, axis=-1)
    alpha = np.linspace(500, 5000, view.shape[1])[:, None]
    calls = []
    result = vmd_dataset(view, 3, alpha, progress=lambda *call: calls.append(call), workers=3)
    assert all(type(field) is np.ndarray for field in result)
    np.testing.assert_allclose(result.modes, vmd(view, 3, alpha).modes, atol=1e-3)
    assert len(calls) > 1
    assert calls == sorted(calls)
    assert calls[-1] == (1290, 1290)


def test_dataset_keeps_float64_in_its_threads(x64, tones):
    x = tones(1100, 256, dtype=float)
    np.testing.assert_allclose(vmd_dataset(x, 3).modes[-1], vmd(x[-1], 3).modes, atol=1e-12)


def test_plain_calls_share_two_programs_over_lengths_batches_and_modes(tones, compilations):
    jax.clear_caches()  # or what earlier tests compiled would hide a further program
    _idle.clear()
    for n in (100, 20_000):
        vmd(tones(n), 1)
    with compilations() as compiled:
        for count, n, num_modes in [(1, 3499, 4), (300, 190, 2), (7, 4096, 10), (1, 50_001, 3)]:
            vmd(tones(count, n), num_modes, alpha=1000 + count, max_iter=count)
            vmd_dataset(tones(count, n), num_modes, max_iter=2, solver="admm", dc=True, init="peaks")
            mvmd(tones(2, n), num_modes, max_iter=2)
    assert compiled == []


def test_mvmd_goes_through_the_dataset(tones):
    x = tones(2, 150, 3, 200)
    jax.tree.map(np.testing.assert_array_equal, vmd_dataset(x, 3, variant=mvmd), mvmd(x, 3))


def test_memory_map_to_memory_map(tones, tmp_path, capsys):
    np.save(tmp_path / "x.npy", tones(20_000, 256))
    x = np.load(tmp_path / "x.npy", mmap_mode="r")
    expected = vmd_dataset(x[-5:], 3)
    tracemalloc.start()
    vmd_dataset(x, 3, out=tmp_path / "out", progress=True, workers=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 4
    assert "20,000 of 20,000" in capsys.readouterr().err
    for name, field in expected._asdict().items():
        np.testing.assert_allclose(np.load(tmp_path / "out" / f"{name}.npy")[-5:], field, atol=1e-6)
    with pytest.raises(InputError, match="exists already"):
        vmd_dataset(x, 3, out=tmp_path / "out")


@pytest.mark.parametrize("shape", [(256,), (0, 256)])
def test_one_window_or_none_can_go_to_files(tones, tmp_path, shape):
    stored, expected = vmd_dataset(tones(*shape), 3, out=tmp_path), vmd_dataset(tones(*shape), 3)
    jax.tree.map(lambda a, b: np.testing.assert_array_equal(a, b, strict=True), stored, expected)


def test_an_interrupted_data_set_leaves_no_files(tones, tmp_path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        vmd_dataset(tones(1500, 256), 3, out=tmp_path, progress=interrupt)
    assert list(tmp_path.iterdir()) == []


def test_a_result_that_cannot_fit_is_refused_at_once(tmp_path):
    x = np.broadcast_to(np.float32(0), (10**11, 2048))
    with pytest.raises(InputError, match="pass a folder as out"):
        vmd_dataset(x)
    with pytest.raises(InputError, match="MB free"):
        vmd_dataset(x, out=tmp_path)


def test_an_error_in_a_thread_reaches_the_caller(tones, monkeypatch):
    monkeypatch.setattr(plain, "_sort", lambda *_: 1 // 0)
    with pytest.raises(ZeroDivisionError):
        vmd_dataset(tones(1500, 256), 3, workers=2)


def run_workers(*argument_lists):
    env = os.environ | {"JAX_PLATFORMS": "cpu"}
    command = [sys.executable, WORKER]
    workers = [subprocess.Popen([*command, *map(str, args)], env=env) for args in argument_lists]
    try:
        assert [worker.wait(timeout=300) for worker in workers] == [0] * len(workers)
    finally:
        for worker in workers:
            worker.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux reports it")
@pytest.mark.long
def test_ten_million_samples_need_under_two_gigabytes():
    run_workers(["long"])


@pytest.mark.long
def test_several_devices_agree_with_one():
    run_workers(["devices"])


@pytest.mark.long
def test_two_processes_agree_with_one():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    run_workers(["hosts", port, 0], ["hosts", port, 1])


def test_vmd_needs_only_the_packages_of_the_lean_install():
    script = """
import sys
from importlib.metadata import packages_distributions

lean = "jax jaxlib jaxtyping lazy-loader ml-dtypes numpy opt-einsum packaging scipy wadler-lindig".split()
for module, (package, *_) in packages_distributions().items():
    if package.lower().replace("_", "-") not in {*lean, "jaxdx"} and module not in sys.modules:
        sys.modules[module] = None
import jaxdx, numpy
assert jaxdx.vmd_dataset(numpy.ones((2, 99)), 2).converged.all()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
