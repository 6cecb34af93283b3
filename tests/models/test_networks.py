import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxdx import InputError
from jaxdx.models import DACNN, DCNN, AdversarialDACNN, MultiView, infer
from jaxdx.models.conv_block import ConvBlock

KEY = jax.random.key(0)


@pytest.fixture(autouse=True)
def no_tf32():
    with jax.default_matmul_precision("highest"):
        yield


def stock_block(params, x, stats=None):
    """The same layer from Flax's own parts."""
    taps, _, filters = params["kernel"].shape
    y = nn.Conv(filters, (taps,), use_bias=False).apply({"params": {"kernel": params["kernel"]}}, x)
    norm = {"params": {"scale": params["gain"], "bias": params["bias"]}}
    norm["batch_stats"] = stats or {"mean": jnp.zeros(filters), "var": jnp.ones(filters)}
    y, updated = nn.BatchNorm(stats is not None, momentum=0).apply(norm, y, mutable=["batch_stats"])
    return nn.max_pool(nn.relu(y), (2,), (2,)), updated["batch_stats"]


@pytest.mark.parametrize(("taps", "channels"), [(16, 1), (3, 8), (2, 2), (4, 9)])
def test_the_fast_block_equals_flax_layers_in_value_statistics_and_gradient(taps, channels):
    rng = np.random.default_rng(taps)
    x, weights = rng.normal(size=(3, 20, channels)), rng.normal(size=(3, 10, 5))
    params = {"kernel": rng.normal(size=(taps, channels, 5)), "gain": np.array([1, -2, 0.5, -0.1, 3])}
    params["bias"] = rng.normal(size=5)
    block = ConvBlock(5, taps)

    def ours(params, x):
        fresh = block.init(KEY, x, False)["batch_stats"]
        y, updated = block.apply({"params": params, "batch_stats": fresh}, x, True, mutable=["batch_stats"])
        later = block.apply({"params": params, **updated}, 2 * x, False)
        return (y * weights).sum(), (y, later)

    def theirs(params, x):
        y, stats = stock_block(params, x)
        return (y * weights).sum(), (y, stock_block(params, 2 * x, stats)[0])

    with jax.enable_x64():
        results = [jax.jit(jax.grad(f, (0, 1), has_aux=True))(params, x) for f in (ours, theirs)]
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-5, atol=1e-5), *results)


def test_dacnn_has_the_layers_of_table_3():
    model, x = DACNN(num_classes=4), jnp.zeros((2, 1, 2048))
    (features, logits), variables = jax.eval_shape(model.init_with_output, KEY, x)
    kernels = [layer["kernel"].shape for layer in variables["params"].values()]
    assert kernels == [(16, 1, 16), (3, 16, 32), (3, 32, 32), (8192, 256), (256, 4)]
    assert (features.shape, logits.shape) == ((2, 256), (2, 4))


@pytest.mark.parametrize("n", [1200, 777])
def test_dcnn_takes_any_length(n):
    (_, logits), _ = jax.eval_shape(DCNN(num_classes=10).init_with_output, KEY, jnp.zeros((2, 3, n)))
    assert logits.shape == (2, 10)


def test_windows_without_a_channel_axis_are_refused():
    with pytest.raises(InputError, match="batch, channels, n"):
        DACNN(4).init(KEY, jnp.zeros((2, 64)))


def test_the_critic_learns_while_the_features_learn_to_fool_it():
    model, x = AdversarialDACNN(2), jax.random.normal(KEY, (4, 1, 16))
    variables = jax.jit(model.init)(KEY, x)

    @jax.jit
    def score(params):
        options = {"train": True, "rngs": {"dropout": KEY}, "mutable": ["batch_stats"]}
        return model.apply({**variables, "params": params}, x, **options)[0][0].sum()

    params = variables["params"]
    grads = jax.jit(jax.grad(score))(params)
    for name, sign in (("DACNN_0", -1), ("Dense_0", 1)):
        moved = params | {name: jax.tree.map(lambda p, g: p + 1e-4 * g, params[name], grads[name])}
        assert sign * (score(moved) - score(params)) > 0


def test_an_absent_view_has_no_vote_and_chunks_equal_one_batch():
    model = MultiView(3, views=(1, 2))
    both = np.random.default_rng(0).normal(size=(100, 3, 128)).astype("f")
    variables, apply = jax.jit(model.init)(KEY, both), jax.jit(model.apply)
    first, second = (
        apply(variables, both * np.array(mask, "f")[:, None])[1] for mask in ([1, 0, 0], [0, 1, 1])
    )
    logits = apply(variables, both)[1]
    np.testing.assert_allclose(logits, (first + second) / 2, atol=1e-5)
    np.testing.assert_allclose(infer(model, variables, both)[1], jax.nn.softmax(logits), atol=1e-5)
