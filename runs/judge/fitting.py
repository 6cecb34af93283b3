"""Training one network on the lessons."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from jaxdx.bearing.network import STATES, network, standard
from jaxdx.bearing.readings import Readings
from jaxdx.losses import coral, mmd

BATCH = 128
# In standard deviations of each reading. It keeps the judge from relying on the simulator's fine detail.
INPUT_NOISE = 0.3
# How much more often a state is simulated than it is met, as a logarithm. The judge is not to learn that.
OVERDRAWN = {"cage": 1.2, "other": 0.4, "ball": -0.4}


class Judge(nn.Module):
    @nn.compact
    def __call__(self, readings: Readings):
        return network(lambda x, width: nn.Dense(width)(x), readings)


def scaling(data: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """For each part of the readings, (2, features): the mean and the standard deviation."""
    flat = {
        name: data[name][:5000].reshape(-1, data[name].shape[-1]).astype("f4") for name in Readings._fields
    }
    return {name: np.stack([each.mean(axis=0), each.std(axis=0) + 0.01]) for name, each in flat.items()}


def fit(
    data: dict, scales: dict, seed: int, epochs: int, real: Readings | None = None, mu: float = 0.0
) -> dict:
    """The weights. With `real` readings, `mu` weighs MMD + CORAL between them and the simulated ones."""
    rng, judge, count = np.random.default_rng(seed), Judge(), len(data["state"])
    steps = epochs * (count // BATCH)
    schedule = optax.warmup_cosine_decay_schedule(0, 3e-3, steps // 20, steps)
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(schedule, weight_decay=0.1))
    # Drawing fresh noise would take longer than the step itself.
    noise = {
        name: INPUT_NOISE * rng.standard_normal((4 * BATCH, *data[name].shape[1:]), "f4") for name in scales
    }

    overdrawn = jnp.array([OVERDRAWN.get(state, 0.0) for state in STATES])

    def scaled(parts):
        return standard(Readings(*(parts[name] for name in Readings._fields)), scales)

    def loss(params, batch, shake, unlabelled):
        states, present, features = judge.apply(params, jax.tree.map(jnp.add, scaled(batch), shake))
        total = optax.softmax_cross_entropy_with_integer_labels(
            states + overdrawn[None], batch["state"]
        ).mean()
        total += 0.5 * optax.sigmoid_binary_cross_entropy(present, batch["present"]).sum(axis=1).mean()
        if unlabelled:
            others = judge.apply(params, scaled(unlabelled))[2]
            total += mu * (mmd(features, others) + coral(features, others))
        return total

    @jax.jit
    def step(params, state, batch, noise, start, unlabelled):
        shake = Readings(
            *(jax.lax.dynamic_slice_in_dim(noise[name], start, BATCH) for name in Readings._fields)
        )
        updates, state = optimizer.update(jax.grad(loss)(params, batch, shake, unlabelled), state, params)
        return optax.apply_updates(params, updates), state

    params = jax.jit(judge.init)(jax.random.key(seed), scaled({name: data[name][0] for name in scales}))
    state, noise = optimizer.init(params), jax.device_put(noise)
    for _ in range(epochs):
        for rows in rng.permutation(count)[: count - count % BATCH].reshape(-1, BATCH):
            batch, unlabelled = {name: each[rows] for name, each in data.items()}, None
            if real:
                chosen = rng.integers(len(real.machine), size=BATCH)
                unlabelled = {name: each[chosen] for name, each in real._asdict().items()}
            params, state = step(params, state, batch, noise, rng.integers(3 * BATCH), unlabelled)
        jax.block_until_ready(params)
    return params["params"]
