"""Whole training objectives. Each returns its value and the terms that went into it."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from jaxdx.compiling import compiled
from jaxdx.errors import InputError
from jaxdx.losses.classwise import Labels, conditional, intra_class, pseudo_labels
from jaxdx.losses.distances import Features, Scalar, marginal, widened

Logits = Float[Array, "batch classes"]
Terms = dict[str, Scalar]


@compiled(static=["match_shares"])
def objective(
    source_features: Features,
    source_logits: Logits,
    source_labels: Labels,
    target_features: Features | None = None,
    target_logits: Logits | None = None,
    *,
    mu: ArrayLike = 1.0,
    coral_weight: ArrayLike = 1.0,
    mmd_weight: ArrayLike = 1.0,
    marginal_weight: ArrayLike = 1.0,
    conditional_weight: ArrayLike = 1.0,
    intra_class_weight: ArrayLike = 1.0,
    min_confidence: ArrayLike = 0.0,
    match_shares: bool = True,
    bandwidth: ArrayLike | None = None,
) -> tuple[Scalar, Terms]:
    """Cross-entropy + mu (marginal + conditional + intra-class), Eq. 20 to 22.

    The target's classes are the network's own predictions. Without a target, this is the cross-entropy.

    Args:
        mu: Weight of the three adaptation terms together.
        coral_weight: The paper's lambda.
        mmd_weight, marginal_weight, conditional_weight, intra_class_weight: 1 in the paper; 0 drops a part.
        min_confidence: See `pseudo_labels`.
        match_shares: See `conditional`.
        bandwidth: See `mmd`.

    Returns:
        The loss, and the unweighted terms `cross_entropy`, `marginal`, `conditional` and `intra_class`.

    Example:
        >>> features, logits = np.eye(2), 9 * np.eye(2)
        >>> loss, terms = objective(features, logits, np.arange(2), features + 1, logits)
        >>> sorted(terms)
        ['conditional', 'cross_entropy', 'intra_class', 'marginal']
    """
    terms = {"cross_entropy": cross_entropy(source_logits, source_labels)}
    if target_features is None:
        return terms["cross_entropy"], terms
    if target_logits is None or target_logits.shape[1:] != source_logits.shape[1:]:
        raise InputError("target features need target logits, with as many classes as the source's")
    target_labels = pseudo_labels(target_logits, min_confidence=min_confidence)
    labelled = (source_features, source_labels, target_features, target_labels)
    num_classes = source_logits.shape[1]
    measure = {"coral_weight": coral_weight, "mmd_weight": mmd_weight, "bandwidth": bandwidth}
    terms["marginal"] = marginal(source_features, target_features, **measure)  # type: ignore[arg-type]
    terms["conditional"] = conditional(
        *labelled,
        num_classes=num_classes,
        match_shares=match_shares,
        **measure,  # type: ignore[arg-type]
    )
    terms["intra_class"] = intra_class(*labelled, num_classes=num_classes, bandwidth=bandwidth)
    adaptation = (
        terms["marginal"] * marginal_weight
        + terms["conditional"] * conditional_weight
        + terms["intra_class"] * intra_class_weight
    )
    return terms["cross_entropy"] + adaptation * mu, terms


@compiled()
def adversarial(
    source_scores: Float[Array, "batch 1"],
    source_logits: Logits,
    source_labels: Labels,
    target_scores: Float[Array, "batch 1"] | None = None,
    target_logits: Logits | None = None,
    *,
    mu: ArrayLike = 1.0,
) -> tuple[Scalar, Terms]:
    """Cross-entropy + mu times the loss of a critic that tells target from source.

    The scores are the critic's logits, which `jaxdx.models.AdversarialDACNN` returns while training.
    """
    terms = {"cross_entropy": cross_entropy(source_logits, source_labels)}
    if target_scores is None:
        return terms["cross_entropy"], terms
    source_scores, target_scores = widened(source_scores), widened(target_scores)
    terms["critic"] = (jnp.logaddexp(0, source_scores).mean() + jnp.logaddexp(0, -target_scores).mean()) / 2
    return terms["cross_entropy"] + terms["critic"] * mu, terms


def cross_entropy(logits: Logits, labels: Labels) -> Scalar:
    import optax  # not at the top: prediction loads this module, and does without

    if logits.ndim != 2 or labels.shape != logits.shape[:1]:
        raise InputError(
            f"expected (batch, classes) logits, (batch,) labels; got {logits.shape}, {labels.shape}"
        )
    losses = optax.softmax_cross_entropy_with_integer_labels(widened(logits), labels)
    return jnp.where(labels < 0, jnp.nan, losses).mean()  # as an index, -1 would be the last class
