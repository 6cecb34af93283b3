import os
import socket
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import chex
import flax.linen as nn
import jax
import numpy as np
import optax
import pytest

from jaxdx import InputError, losses
from jaxdx.training import Batch, Recipe, checkpoints, fit, init, make_step

KEY = jax.random.key(0)
RECIPE = Recipe(epochs=6, batch_size=16, learning_rate=0.02)


class Tiny(nn.Module):
    """A user's module, with no `train` option and no batch statistics."""

    @nn.compact
    def __call__(self, x):
        features = nn.tanh(nn.Dense(8)(x))
        return features, nn.Dense(2)(features)


def blobs(count=64, shift=0.0, seed=0):
    labels = np.arange(count) % 2
    return (np.random.default_rng(seed).normal(size=(count, 3)) + 4 * labels[:, None] - 2 + shift).astype(
        "f"
    ), labels


def test_the_step_trains_any_module_and_traces_once():
    (x, y), optimizer = blobs(), optax.adam(0.05)
    state = init(KEY, Tiny(), optimizer, x)
    chex.clear_trace_counter()
    step = jax.jit(chex.assert_max_traces(make_step(Tiny(), optimizer, losses.objective), 1))
    history = []
    for _ in range(30):
        state, terms = step(state, Batch(x, y, blobs(shift=1.0, seed=1)[0]))
        history.append(terms)
    assert state.step == 30
    assert history[-1]["cross_entropy"] < 0.05 < history[0]["cross_entropy"]
    assert history[-1]["marginal"] < history[0]["marginal"]
    _, terms = jax.eval_shape(make_step(Tiny(), optimizer), state, {"source": x, "labels": y, "target": None})
    assert set(terms) == {"loss", "cross_entropy"}


def test_a_target_smaller_than_a_batch_is_enough_and_adaptation_waits_for_the_ramp():
    _, history = fit(KEY, Tiny(), RECIPE, *blobs(), blobs(3, 1.0)[0])
    assert len(history) == 6
    assert history[-1]["cross_entropy"] < 0.1
    ramp = Recipe(mu=2.0).make_ramp(100)
    assert [float(ramp(step)) for step in (0, 10, 25, 40, 99)] == pytest.approx([0, 0, 1, 2, 2])


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
    arguments, path = (Tiny(), RECIPE, *blobs(), blobs(3, 1.0)[0]), tmp_path / "state"

    def interrupt(done, total):
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(KEY, *arguments, checkpoint=path, progress=interrupt)
    epochs = []
    resumed = fit(KEY, *arguments, checkpoint=path, progress=lambda done, _: epochs.append(done))
    unbroken = fit(KEY, *arguments)
    assert epochs == [5, 6]
    assert resumed.history == unbroken.history
    chex.assert_trees_all_equal(resumed.state.params, unbroken.state.params)

    another_seed = jax.random.key(1)
    assert fit(another_seed, *arguments, checkpoint=path).history == fit(another_seed, *arguments).history
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(InputError, match="damaged checkpoint"):
        fit(KEY, *arguments, checkpoint=path)


def test_a_batch_of_keys_equals_a_loop_over_them_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
    keys, arguments = jax.random.split(KEY, 3), (Tiny(), RECIPE, *blobs(), blobs(3, 1.0)[0])

    def monitor(state):
        return {"bias": float(state.params["Dense_1"]["bias"][0])}

    with jax.default_matmul_precision("highest"):
        together = fit(keys, *arguments, monitor=monitor, checkpoint=tmp_path / "state")
        alone = [fit(key, *arguments, monitor=monitor) for key in keys]
        resumed = fit(keys, *arguments, checkpoint=tmp_path / "state", progress=pytest.fail)
    for ours, expected in zip(together.repeats(), alone, strict=True):
        chex.assert_trees_all_close(ours.state.params, expected.state.params, atol=1e-4)
        assert ours.history == [pytest.approx(row, abs=1e-4) for row in expected.history]
    assert resumed.history == together.history


def test_an_input_that_is_not_finite_is_named():
    x, y = blobs()
    x[5] = np.nan
    with pytest.raises(InputError, match="window 5 of the source holds NaN"):
        fit(KEY, Tiny(), RECIPE, x, y, x[:3])


@pytest.mark.parametrize("options", [{"epochs": 0}, {"mu": -1.0}, {"mu": float("nan")}, {"learning_rate": 0}])
def test_senseless_recipes_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Recipe(**options)


@pytest.mark.long
def test_several_devices_and_hosts_agree_with_one(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    script = Path(__file__).with_name("fit_on_devices.py")
    runs = {"one": (1,), "three": (3,), "first": (2, address, 0), "second": (2, address, 1)}
    processes = [
        subprocess.Popen(
            [sys.executable, script, tmp_path / f"{name}.npy", *map(str, arguments)],
            env=os.environ | {"JAX_PLATFORMS": "cpu"},
        )
        for name, arguments in runs.items()
    ]
    try:
        assert [process.wait(600) for process in processes] == [0] * len(runs)
    finally:
        for process in processes:
            process.kill()
    for name in list(runs)[1:]:
        np.testing.assert_allclose(
            np.load(tmp_path / f"{name}.npy"), np.load(tmp_path / "one.npy"), atol=1e-4
        )


@pytest.mark.parametrize(
    ("label", "reason"), [(-1, "label -1"), (2, "classes are 0 to 1"), (0.5, "integers")]
)
def test_a_label_that_is_no_class_is_named(label, reason):
    x, y = blobs()
    with pytest.raises(InputError, match=reason):
        fit(KEY, Tiny(), RECIPE, x, np.r_[y[:-1], label])


def test_a_mu_bound_to_the_loss_is_the_one_that_trains():
    data = (*blobs(), blobs(3, 1.0)[0])
    for mu in (0, 0.25):
        bound = replace(RECIPE, loss=partial(losses.objective, mu=mu))
        assert bound.settings()["mu"] == mu
        assert (
            fit(KEY, Tiny(), bound, *data).history == fit(KEY, Tiny(), replace(RECIPE, mu=mu), *data).history
        )
    with pytest.raises(InputError, match="give it once"):
        Recipe(loss=partial(losses.objective, mu=0), mu=0.5)
    with pytest.raises(InputError, match="takes no mu"):
        Recipe(loss=cross_entropy, mu=0.5)


def cross_entropy(features, logits, labels, *target):
    return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()


def test_another_mu_or_learning_rate_takes_effect_without_compiling():
    traces = []

    def loss(*outputs, mu):
        traces.append(mu)
        return losses.objective(*outputs, mu=mu)

    recipe, data = replace(RECIPE, loss=loss, optimizer=optax.adamw), (*blobs(), blobs(3, 1.0)[0])
    recipes = recipe, replace(recipe, mu=3), replace(recipe, learning_rate=0.1), replace(recipe, mu=0.1)
    assert len({fit(KEY, Tiny(), each, *data).history[-1]["loss"] for each in recipes}) == 4
    assert len(traces) == 1


@pytest.mark.parametrize("optimizer", [optax.adamw(0.02), optax.lbfgs(), optax.polyak_sgd()])
def test_any_loss_and_any_optimiser_train(optimizer):
    recipe = replace(RECIPE, loss=cross_entropy, optimizer=optimizer, l2=1e-4)
    assert fit(KEY, Tiny(), recipe, *blobs()).history[-1]["loss"] < 0.1
    assert "learning_rate" not in recipe.settings()


def test_a_checkpoint_is_resumed_only_by_the_same_code_on_the_same_data(tmp_path):
    def scaled_loss(factor):
        return lambda *outputs: factor * cross_entropy(*outputs)

    def noise(scale):
        return lambda key, x: x + scale * jax.random.normal(key, x.shape)

    def resumes(recipe, x):
        path, epochs = tmp_path / "copy", []
        path.write_bytes((tmp_path / "state").read_bytes())
        fit(KEY, Tiny(), recipe, x, y, checkpoint=path, progress=lambda *done: epochs.append(done))
        return not epochs

    (x, y), recipe = blobs(), replace(RECIPE, loss=scaled_loss(1.0), augment=noise(0.1))
    fit(KEY, Tiny(), recipe, x, y, checkpoint=tmp_path / "state")
    assert resumes(replace(recipe, loss=scaled_loss(1.0)), np.nextafter(x, 99))
    assert not resumes(replace(recipe, loss=scaled_loss(2.0)), x)
    assert not resumes(replace(recipe, augment=noise(0.2)), x)
    assert not resumes(replace(recipe, learning_rate=0.03), x)
    assert not resumes(recipe, np.r_[x[:-1], 1.01 * x[-1:]])
