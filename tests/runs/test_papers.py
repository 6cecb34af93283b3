"""The scripts that repeat the two papers, and the experiment code under them."""

import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest
from papers import rule
from papers.classic import DBN, SAE, SVM, statistics
from papers.command import Scope
from papers.experiment import result_of
from papers.protocols import Task, divide, shared_samples
from papers.rows import ablation_rows, default_row, ivmd_dcnn_rows, unadapted, vmd_dacnn_rows
from papers.tables import Table, fold_of
from papers.variants import EEMD
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import jaxdx
from jaxdx.data import Recording
from jaxdx.errors import InputError
from jaxdx.methods import Job
from jaxdx.models import CNN, infer
from jaxdx.pipeline import Method, Modes
from jaxdx.training import Recipe
from jaxdx.validation.runs import Run, complete

RUNS = Path(__file__).parents[2] / "runs"
TONES = {"low": 0.05, "middle": 0.15, "high": 0.3}


def small(method, windows):
    return replace(method, features=replace(method.features, length=256), windows_per_class=windows)


def recordings(seed, samples=12_000):
    rng = np.random.default_rng(seed)
    waves = {label: np.sin(2 * np.pi * tone * np.arange(samples)) for label, tone in TONES.items()}
    return [Recording(wave + rng.normal(0, 0.5, samples), 12_000, label) for label, wave in waves.items()]


def manifest(folder, name, seed, labels=TONES):
    lines = ["path,label,fs,rpm"]
    for index, (label, recording) in enumerate(zip(labels, recordings(seed), strict=True)):
        np.save(folder / f"{name}-{index}.npy", recording.signal[0])
        lines.append(f"{name}-{index}.npy,{label},12000,1800")
    (folder / f"{name}.csv").write_text("\n".join(lines))
    return folder / f"{name}.csv"


def script(name, *arguments):
    command = [sys.executable, RUNS / name, *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


@pytest.fixture
def task():
    return Task("a to b", 16, recordings(0), recordings(1))


@pytest.mark.parametrize(
    ("name", "speeds", "expected", "figures"),
    [
        ("vmd_dacnn.py", 2, ["vmd-dacnn", "svm", "no-vmd", "Kurtosis"], set()),
        ("ivmd_dcnn.py", 1, ["ivmd-dcnn", "dbn", "eemd-dcnn", "Signal"], {"simulated", "frequencies"}),
    ],
)
@pytest.mark.long
def test_quick_mode_writes_tables_and_figures(tmp_path, name, speeds, expected, figures):
    manifests = [manifest(tmp_path, f"speed{seed}", seed) for seed in range(speeds)]
    done = script(name, *manifests, "--quick", "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    text = (tmp_path / "out" / "tables.md").read_text(encoding="utf-8")
    assert [row for row in expected if f"| {row} |" not in text] == []
    assert "split in time" in text and "paper's random split" in text and "not run" not in text
    kinds = {path.stem.split("-")[0] for path in (tmp_path / "out" / "figures").glob("*.png")}
    assert kinds == {"waveforms", "modes", "curves", "confusion", "repeats", "tsne"} | figures


@pytest.mark.long
def test_a_script_reports_bad_input_in_one_line(tmp_path):
    done = script("ivmd_dcnn.py", tmp_path / "missing.csv")
    assert done.returncode == 1
    assert done.stderr.startswith("error: ") and done.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("labels", "message"), [(["low", "middle", ""], "has no label"), (["a", "b", "c"], "must agree")]
)
def test_manifests_that_cannot_be_scored_are_refused(tmp_path, labels, message):
    with pytest.raises(InputError, match=message):
        Task.read(50, manifest(tmp_path, "a", 0), manifest(tmp_path, "b", 1, labels))


@pytest.mark.parametrize("samples", [512, 513, 999, 20_000])
@pytest.mark.parametrize("protocol", ["time", "paper"])
def test_only_the_papers_protocol_shares_samples(protocol, samples):
    numbered = Recording(np.arange(samples, dtype=float), 1000, "a")  # each sample is its own index
    divided = divide([numbered], protocol, lambda _: 256, count=100, step=16)
    train, test = (
        np.array([part.recording.signal[0, start : start + 256] for start in part.starts])
        for (part,) in divided
    )
    share = np.isin(test, train).mean()
    assert train.shape[1] == test.shape[1] == 256
    assert share == 0 if protocol == "time" else share > 0.9
    assert not set(train[:, 0]) & set(test[:, 0])
    assert shared_samples(divided, lambda _: 256) == pytest.approx(share)


def test_a_recording_too_short_to_split_is_named():
    with pytest.raises(InputError, match="array: 511 samples are too few"):
        divide(recordings(0, 511), "time", lambda _: 256, count=10, step=16)


def test_noise_has_the_asked_power(task):
    clean, noisy = task.target[0].signal, task.with_noise(-5).target[0].signal
    assert 10 * np.log10(clean.var() / (noisy - clean).var()) == pytest.approx(-5, abs=0.2)


def test_a_table_shows_the_repeats_that_are_finished(task, tmp_path):
    table = Table("Method", [task], ["time"], [small(SVM, 10)], 2, tmp_path)
    assert "| svm | not run |" in str(*Scope(report_only=True).carry_out([table], ()))
    Scope().carry_out([table], ())
    assert "| svm | 100.00 ± 0.00 (2) |" in str(replace(table, repeats=3))


@pytest.mark.long
def test_repeats_side_by_side_equal_repeats_in_turn(task, tmp_path):
    network = partial(CNN, blocks=((4, 3),), dense=(8,), dropout=0.2)
    method = Method("small", Modes(256, 0), network, Recipe(epochs=2, mu=0.0), 10)
    runs, results = [Run(method, fold_of(task, "time", True), seed) for seed in (0, 5)], []
    for count in (2, 1):
        with jax.default_matmul_precision("highest"):
            complete(runs, tmp_path / str(count), together=count)
        results.append([result_of(run, tmp_path / str(count)) for run in runs])
    together, alone = results
    for ours, expected in zip(together, alone, strict=True):
        np.testing.assert_allclose(ours.features, expected.features, atol=1e-3)
    assert together[0].history == [pytest.approx(row, abs=1e-3) for row in alone[0].history]
    assert not np.allclose(together[0].features, together[1].features, atol=0.1)


def test_no_two_rows_or_protocols_share_a_result(task, tmp_path):
    default = default_row(quick=False)
    rows = [
        *vmd_dacnn_rows(20, 2),
        *ablation_rows(20, 3),
        *ivmd_dcnn_rows(20, 10),
        default,
        unadapted(default),
    ]
    runs = Table("", [task, replace(task, step=17)], ["time", "paper"], rows, 1, tmp_path).runs()
    assert len({run.path(tmp_path) for run in runs}) == len(runs)


def test_training_gets_no_target_labels(task):
    prepared = fold_of(task, "time", False).prepared(vmd_dacnn_rows(20, 1)[0])
    assert [part.recording.label for part in prepared.target] == [None] * 3


@pytest.mark.parametrize("num_classes", [2, 4])
def test_the_svm_predicts_as_scikit_learn_does(num_classes):
    rng, network = np.random.default_rng(0), SVM.network(num_classes)
    inputs, labels = rng.normal(size=(160, 5)).astype(np.float32), rng.integers(num_classes, size=80)
    ((variables, _),) = SVM.strategy(Job(network, SVM.recipe, inputs[:80], labels, None, None, [0]))
    expected = make_pipeline(StandardScaler(), SVC()).fit(inputs[:80], labels).predict(inputs)
    np.testing.assert_array_equal(infer(network, variables, inputs)[1].argmax(1), expected)


@pytest.mark.parametrize("baseline", [DBN, SAE], ids=["dbn", "sae"])
@pytest.mark.long
def test_the_pretrained_baselines_learn(baseline, tmp_path):
    run = Run(small(baseline, 100), fold_of(Task("a", 16, recordings(0)), "time", False), 0)
    complete([run], tmp_path)
    assert result_of(run, tmp_path).accuracy > 0.95


def test_there_are_27_finite_statistics_even_of_silence():
    described = statistics(np.zeros((2, 256), np.float32))
    assert described.shape == (2, 27) and np.isfinite(described).all()


def test_eemd_keeps_the_mode_with_the_impacts():
    time = np.arange(600)
    impacts = np.exp(-(time % 150) / 8) * np.sin(2 * np.pi * 0.3 * time)
    window = 3 * impacts + np.sin(2 * np.pi * 0.02 * time)
    inputs = EEMD(600, trials=10, num_modes=1).extract(window[None, None], recordings(0)[0])
    assert np.corrcoef(inputs[0, 0], impacts)[0, 1] > 0.8


def test_the_rule_gives_three_modes_on_cwru_and_the_simulated_signal(real_data):
    found = rule.choices(Task.read(50, real_data / "cwru" / "3hp.csv"), count=3, max_modes=4)
    for name in ("3hp", "simulated outer race, noise 0.1"):
        assert found[name].bends and found[name].num_modes == 3


def test_the_simulated_signal_has_the_second_differences_that_the_paper_prints():
    """The paper states no noise level. This one was chosen to match, so one of the two figures is fitted."""
    curves = jaxdx.choose_num_modes(rule.outer_race_signals(8, noise=0.05), max_modes=4).curves
    np.testing.assert_allclose(np.diff(curves[4].mean(0)[::-1], 2), [0.023, -0.032], atol=0.004)
