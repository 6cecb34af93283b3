"""The default device in float32 against the CPU in float64. `runs/check_gpu.py` runs these on a GPU."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

import chex
import jax
import numpy as np
import pytest

import jaxdx
from jaxdx import Recording, losses, vmd, vmd_dataset
from jaxdx.models import CNN
from jaxdx.pipeline import Method, Modes
from jaxdx.training import Recipe


@contextmanager
def exact():
    with jax.enable_x64(), jax.default_device(jax.devices("cpu")[0]):
        yield


@pytest.mark.parametrize(("n", "num_modes"), [(2048, 4), (1200, 8)])
def test_vmd_of_real_windows(real_windows, n, num_modes):
    x = real_windows(1200, n)  # enough for an accelerator's batch to shrink
    with exact():
        expected = np.asarray(vmd(x, num_modes).modes)
    mapped = jax.jit(jax.vmap(partial(vmd, num_modes=num_modes)))
    for result in (mapped(x.astype("f")), vmd_dataset(x.astype("f"), num_modes)):
        error = np.linalg.norm(result.modes - expected, axis=(1, 2)) / np.linalg.norm(expected, axis=(1, 2))
        assert np.median(error) < 1e-5
        # Rounding may end a window a step sooner, or at another optimum. Many modes have flatter optima.
        assert np.mean(error < (1e-3 if num_modes <= 4 else 1e-2)) >= 0.99


def loss_and_gradient(features, logits, labels):
    def loss(features):
        return losses.objective(features[:32], logits[:32], labels, features[32:], logits[32:])

    return jax.grad(loss, has_aux=True)(features)


@pytest.fixture
def batch():
    rng = np.random.default_rng(0)
    return 3 + rng.normal(size=(64, 256)), rng.normal(size=(64, 4)), np.arange(32) % 4


def test_the_loss_and_its_gradient(batch):
    with exact():
        expected_gradient, expected = jax.device_get(jax.jit(loss_and_gradient)(*batch))
    gradient, terms = jax.device_get(jax.jit(loss_and_gradient)(*batch))
    chex.assert_trees_all_close(terms, expected, rtol=2e-5)
    assert np.linalg.norm(gradient - expected_gradient) < 2e-5 * np.linalg.norm(expected_gradient)


def test_no_product_in_the_loss_is_left_to_tf32(batch):
    program = jax.jit(loss_and_gradient).trace(*batch).lower(lowering_platforms=("cuda",)).as_text()
    products = re.findall(r"stablehlo\.dot_general.*", program)
    assert products
    assert [product for product in products if "HIGHEST, HIGHEST" not in product] == []


@pytest.mark.long
def test_a_model_trained_here_predicts_the_same_on_a_cpu(tmp_path):
    rng = np.random.default_rng(0)
    signals = {str(tone): np.sin(tone * np.arange(4096)) + rng.normal(size=4096) for tone in (0.3, 0.4)}
    recordings = [Recording(signal, 1000, label) for label, signal in signals.items()]
    network = partial(CNN, blocks=((8, 3),), dense=(16,), dropout=0.2)
    result = jaxdx.train(recordings, method=Method("small", Modes(256, 2), network, Recipe(epochs=2)))
    result.model.save(tmp_path / "model")
    np.save(tmp_path / "signal", signals["0.3"])
    program = (
        "import jaxdx, numpy as np; recording = jaxdx.Recording(np.load('signal.npy'), 1000); "
        "np.save('there', jaxdx.predict('model', recording)[0].window_confidences)"
    )
    path = os.pathsep.join(sys.path)  # where jaxdx is not installed, this process has it from the checkout
    env = os.environ | {"JAX_PLATFORMS": "cpu", "PYTHONPATH": path}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=env, check=True)
    here = jaxdx.predict(result.model, recordings[0])[0].window_confidences
    assert 0.5 < np.median(here) < 0.99  # saturated answers would agree whatever the weights
    np.testing.assert_allclose(np.load(tmp_path / "there.npy"), here, atol=1e-3)
