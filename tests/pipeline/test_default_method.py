"""The default method on simulated and on real recordings."""

from dataclasses import replace

import numpy as np
import pytest

import jaxdx
from jaxdx import InputWarning, Recording
from jaxdx.features.views import BINS, TOP_ORDER
from jaxdx.features.windows import spread
from jaxdx.pipeline import METHODS, Views
from jaxdx.pipeline.demonstration import SOURCE_RPM, TARGET_RPM, demo, simulated_recordings

FS = 12_000


@pytest.fixture(scope="module")
def results():
    return demo()


def test_the_demo_holds_at_half_the_speed_and_adaptation_helps(results):
    unadapted, adapted = (each.domains["target"].scores for each in results)
    assert unadapted.window_accuracy < adapted.window_accuracy
    assert adapted.window_accuracy > 0.9
    assert adapted.recording_accuracy == 1


@pytest.mark.long
def test_a_healthy_target_invents_no_fault(results):
    healthy = simulated_recordings(TARGET_RPM)[:1]
    scores = jaxdx.train(simulated_recordings(SOURCE_RPM), healthy * 4).domains["target"].scores
    normal = scores.classes.index("normal")
    row = results.unadapted.domains["target"].scores.confusion[normal]
    assert scores.window_accuracy >= row[normal] / row.sum() - 0.01


def test_what_is_no_machine_is_unknown(results):
    noise = np.random.default_rng(0).normal(size=4 * FS)
    time = np.arange(len(noise)) / FS
    signals = [noise, noise.cumsum(), 0 * noise + 3, np.sin(6283 * time), np.sin(314 * time) + 0.02 * noise]
    recordings = [Recording(x, FS, rpm=rpm, bearing="6205") for x in signals for rpm in (TARGET_RPM, None)]
    assert {each.label for each in jaxdx.predict(results.adapted.model, recordings)} == {"unknown"}


def test_without_a_speed_the_verdict_says_what_one_would_add(results):
    recording = simulated_recordings(SOURCE_RPM, seed=1)[2]
    with_speed, without = jaxdx.predict(results.adapted.model, [recording, replace(recording, rpm=None)])
    assert (with_speed.label, with_speed.notes) == ("outer", ())
    assert "give rpm" in without.notes[0]


def views_of(features, recording):
    length = features.window(recording)
    inputs = features.extract(spread(recording, length, 8).cut(length), recording)
    return [view[:, 0] for view in features.parted(inputs)]


def highest_line(rhythm, below):
    """Its place on the view's axis. Short impacts have harmonics as high as their first line."""
    orders = np.arange(1, BINS + 1) * TOP_ORDER / BINS
    return orders[rhythm.mean((0, 1))[orders < below].argmax()]


@pytest.mark.parametrize("rpm", [SOURCE_RPM, TARGET_RPM])
def test_the_rhythm_peaks_at_the_fault_order_at_any_speed(results, rpm):
    recording = simulated_recordings(rpm)[2]
    rhythm = views_of(results.adapted.model.frontend.features, recording)[1]
    assert highest_line(rhythm, below=6.5) == pytest.approx(3.585, abs=0.13)


def test_another_bearing_is_scaled_to_the_first(results):
    features = replace(results.adapted.model.frontend.features, elements=18.0)
    outer = replace(simulated_recordings(SOURCE_RPM)[2], bearing="6205")
    assert highest_line(views_of(features, outer)[1], below=13) == pytest.approx(2 * 3.585, abs=0.2)


@pytest.mark.long
def test_network_and_augmentation_follow_the_features():
    method = replace(METHODS["default"], features=Views(num_modes=0)).with_options(epochs=1)
    model = jaxdx.train(simulated_recordings(SOURCE_RPM, seconds=4), method=method, holdout=0).model
    assert model.network.views == method.recipe.augment.keywords["views"] == (2, 2, 2)


def test_training_without_speeds_uses_what_it_can():
    source = [Recording(np.zeros(10 * FS), FS, rpm=1500), Recording(np.zeros(10 * FS), FS, path="bare")]
    with pytest.warns(InputWarning, match="bare has no speed, so the model holds for this one speed"):
        assert Views().fitted_to(source, []).speed == "constant"
    with pytest.warns(InputWarning, match="only the spectrum"):
        assert Views().fitted_to(source, source).speed == "unknown"
    with pytest.warns(InputWarning, match="--target-rpm"):
        assert Views().fitted_to(source[:1], source).speed == "given"


def test_a_bearing_that_is_not_in_the_table_does_not_stop_training():
    with pytest.warns(InputWarning, match="'6308' is not in the table"):
        features = Views().fitted_to([Recording(np.zeros(10 * FS), FS, rpm=1500, bearing="6308")], [])
    assert features.elements is None


@pytest.mark.parametrize("seed", range(30))
def test_every_training_part_that_is_long_enough_gets_a_window_that_fits(seed):
    rng = np.random.default_rng(seed)
    fs = rng.choice([2000, 12_000, 51_200])
    parts = [
        Recording(np.zeros(int(10 ** rng.uniform(3, 5.5))), fs, rpm=rng.uniform(200, 4000)) for _ in range(9)
    ]
    parts = [part for part in parts if part.num_samples >= Views().shortest(part)]
    features = Views().fitted_to(parts, [])
    for part in parts:
        assert features.shortest(part) <= features.window(part) <= part.num_samples


def test_real_recordings_at_a_doubled_speed(real_data):
    result = jaxdx.train(real_data / "hit_sm/600.csv", real_data / "hit_sm/1200.csv")
    assert result.domains["target"].scores.window_accuracy >= 0.95


def test_the_papers_method_on_real_recordings_at_another_speed(real_data):
    method = METHODS["vmd-dacnn"].with_options(epochs=12)
    result = jaxdx.train(real_data / "uestc/1400.csv", real_data / "uestc/800.csv", method=method)
    assert result.domains["target"].scores.window_accuracy >= 0.9
    (verdict,) = jaxdx.predict(result.model, real_data / "uestc/O_800/O_800_2.mat")
    assert verdict.label == "outer"
