"""The scripts that make and score the judge."""

import diagnose_rigs
import jax
import numpy as np
import pytest
import train_judge
from flax.traverse_util import unflatten_dict
from judge import calibrating, rigs
from judge.fitting import Judge
from judge.lessons import lessons

from jaxdx.bearing import FAULTS, Verdict
from jaxdx.bearing.network import logits_of, read_weights, shipped_weights, standard
from jaxdx.bearing.readings import Readings
from jaxdx.data import Recording
from jaxdx.pipeline import diagnose


def test_the_same_seed_gives_the_same_lessons():
    np.testing.assert_equal(lessons(0, 2), lessons(0, 2))


@pytest.mark.long
def test_the_script_writes_weights_of_the_shipped_form(tmp_path, monkeypatch):
    monkeypatch.setattr(train_judge, "RIGS_PER_SHARD", 4)
    monkeypatch.setattr("judge.fitting.BATCH", 8)
    train_judge.main(out=tmp_path / "judge.safetensors", shards=(1, 1, 1), networks=1, epochs=10)
    made, shipped = read_weights(tmp_path / "judge.safetensors"), shipped_weights()
    assert made.keys() == shipped.keys()
    for name, weights in made.items():
        assert weights.shape[1:] == shipped[name].shape[1:]
        assert np.isfinite(weights).all()


def test_the_host_computes_what_flax_trained():
    weights, readings = shipped_weights(), Readings(*map(lessons(0, 2).get, Readings._fields))
    readings = Readings(*(part.astype("float32") for part in readings))
    nested = unflatten_dict(weights, sep="/")
    scaled = jax.device_put(standard(readings, nested["scales"]))
    each = jax.vmap(lambda params: Judge().apply({"params": params}, scaled))(nested["params"])
    for ours, theirs in zip(logits_of(weights, readings), each[:2], strict=True):
        np.testing.assert_allclose(ours, theirs.mean(0), atol=1e-4)


def test_calibration_tempers_an_overconfident_judge():
    rng = np.random.default_rng(0)
    truths = rng.integers(5, size=1500)
    # For a unit of noise around a lead of 3, the true logits are 3 times the readings. These are twice that.
    logits = np.column_stack([6 * rng.normal(3 * np.eye(5)[truths]), np.full(1500, -50)])
    verdicts = [
        Verdict("", "", 1, probabilities=dict(enumerate(row)))
        for row in calibrating.RAW.probabilities(logits)
    ]
    found = calibrating.calibrate([Recording([0, 1], 1, FAULTS[truth]) for truth in truths], verdicts)
    assert 1.5 <= found.temperature <= 2.5
    cleared = found.probabilities(logits)[truths == 0, 0] >= found.normal
    assert 0.8 <= cleared.mean() <= 0.85


def test_scores_count_each_kind_of_error():
    truths = ["inner", "inner", "outer", "ball", "normal", "normal"]
    answers = ["inner", "ball", "normal", "unknown", "normal", "cage"]
    expected = [(1, 3), (0, 1), (1, 4), (1, 3), (0, 1), (1, 2), (1, 2)]
    assert list(diagnose_rigs.counts(truths, answers).values()) == expected


def test_real_rigs(real_data):
    recordings = rigs.labelled(real_data)
    answers = [each.label for each in diagnose(recordings, levels=False)]
    counts = diagnose_rigs.counts([each.label for each in recordings], answers)
    shares = {name: hits / count for name, (hits, count) in counts.items()}
    assert shares["Races located"] >= 0.92
    assert shares["Balls located"] >= 0.4
    assert shares["Healthy `normal`"] >= 0.7
    assert max(shares["Misplaced"], shares["Races `normal`"], shares["False alarms"]) <= 0.02
