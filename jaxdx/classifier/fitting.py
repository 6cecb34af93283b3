"""From windows that are already split to a trained model. Each window is extracted once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import flax.linen as nn
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from jaxdx.blocks import map_blocks
from jaxdx.classifier.frontend import Frontend, Passage
from jaxdx.classifier.gate import Gate
from jaxdx.classifier.model import Model, Outputs
from jaxdx.classifier.portraits import Portraits
from jaxdx.errors import InputError
from jaxdx.features import Windows
from jaxdx.messages import Progress
from jaxdx.methods import Method
from jaxdx.methods.strategy import Job, Variables, balanced, speed_classes
from jaxdx.models import infer
from jaxdx.models.calling import shapes_of
from jaxdx.training import State
from jaxdx.training.checkpoints import History
from jaxdx.training.recipe import plain

SURE_ENOUGH = 0.85
NEAR = 0.98  # of the probability, left as confidence
WARINESS = 3.0  # the odds against "normal"
WATCHED_WINDOWS = 96  # of each domain: enough for a curve, and a twentieth of an epoch's work


class Fit(NamedTuple):
    model: Model
    history: History


def fit_model(
    method: Method,
    source: Sequence[Windows],
    target: Sequence[Windows] = (),
    *,
    seed: int = 0,
    **options: Any,
) -> Fit:
    """Train `method`, whose features are already fitted, on windows at one sample rate; see `fit_models`."""
    return fit_models(method, source, target, seeds=[seed], **options)[0]


def fit_models(
    method: Method,
    source: Sequence[Windows],
    target: Sequence[Windows] = (),
    *,
    seeds: Sequence[int],
    watch: Mapping[str, Sequence[Windows]] | None = None,
    start: Model | None = None,
    checkpoints: str | Path | None = None,
    progress: Progress | None = None,
) -> list[Fit]:
    """One model for each seed, trained side by side under `vmap`, with its history.

    Args:
        target: Its labels are never read.
        watch: Windows by name. The `NAME_accuracy` and `NAME_loss` of the labelled ones after each epoch go
            into the history, and reach nothing else.
        start: A model of the same method to go on from. For other classes it gets a new head.
        checkpoints: A folder from which the same call can go on after a kill.
    """
    first, features = source[0].recording, method.features
    classes = tuple(sorted({str(part.recording.label) for part in source}))
    frontend = start.frontend if start else Frontend(features, first.fs, len(first.signal))
    labelled, unlabelled, *watched = _extracted(frontend, [source, target, *(watch or {}).values()], progress)
    earlier = start.gate.portraits.traits_by_class(start.classes) if start else {}
    portraits = Portraits.drawn(classes, labelled, unlabelled, earlier)
    gate = Gate.fitted(features, labelled, unlabelled, portraits, start.gate if start else None)
    gate = replace(gate, advises=method.advised)

    def shown(passages: Sequence[Passage]) -> tuple[np.ndarray, list[str | None]]:
        inputs = np.concatenate([gate.screen(features, each).inputs for each in passages])
        return inputs, [each.recording.label for each in passages for _ in each.starts]

    inputs, names = shown(labelled)
    labels = np.searchsorted(classes, np.array(names)).astype(np.int32)
    screened = [gate.screen(features, each) for each in unlabelled] if method.recipe.mu else []
    samples = {name: shown(each) for name, each in zip(watch or {}, watched, strict=True) if each}
    network, variables = _network(method, classes, inputs[:1], start)
    model = Model(frontend, network, {}, classes, gate, first.channels, {}, {})

    def vote(variables: Variables) -> list[np.ndarray]:
        outputs = map_blocks(replace(model, variables=variables).classify, screened)
        return [_ballots(each, portraits) for each in outputs]

    rows = balanced(labels)
    job = Job(
        network,
        method.recipe,
        inputs[rows],
        labels[rows],
        np.concatenate([each.inputs for each in screened]) if screened else None,
        vote,
        seeds,
        variables,
        _monitor(network, classes, samples),
        progress,
        Path(checkpoints) if checkpoints else None,
        speed_classes([each.recording.rpm for each in labelled for _ in each.starts])[rows],
    )
    return [
        Fit(
            replace(model, variables=variables, settings=_settings(method, seed, adapted=bool(screened))),
            history,
        )
        for seed, (variables, history) in zip(seeds, method.strategy(job), strict=True)
    ]


def _ballots(outputs: Outputs, portraits: Portraits) -> np.ndarray:
    """Each window's vote on the label to adapt to, wary of a "normal" that adapting would make certain.

    Near the source, a doubtful one may be a known fault that has faded. Far from it, a new kind of fault.
    """
    healthy, probabilities = np.array(portraits.kinds) == "normal", outputs.probabilities
    near = outputs.confidences > NEAR * probabilities.max(1)
    odds = np.where(near[:, None] & healthy, probabilities / WARINESS, probabilities)
    counted = near | (outputs.confidences > SURE_ENOUGH * healthy[probabilities.argmax(1)])
    return odds / odds.sum(1, keepdims=True) * counted[:, None]


def _extracted(
    frontend: Frontend, groups: Sequence[Sequence[Windows]], progress: Progress | None
) -> list[list[Passage]]:
    parts = [(index, part) for index, group in enumerate(groups) for part in group]
    extracted: list[list[Passage]] = [[] for _ in groups]
    for done, passages in enumerate(map_blocks(lambda each: frontend.passages(each[1]), parts)):
        extracted[parts[done][0]] += passages
        if progress:
            progress("Features", done + 1, len(parts))
    return extracted


def _network(
    method: Method, classes: tuple[str, ...], example: np.ndarray, start: Model | None
) -> tuple[nn.Module, Variables | None]:
    """The network for these classes, and the variables that it takes over from `start`."""
    if start is None:
        return method.network(len(classes)), None
    if start.classes == classes:
        return start.network, start.variables

    def shapes(network: nn.Module) -> dict[tuple[str, ...], tuple[int, ...]]:
        variables = nn.unbox(shapes_of(network, example)[1])
        return {path: np.shape(leaf) for path, leaf in flatten_dict(variables).items()}

    # The head is whatever changes with the number of classes.
    network = method.network(len(classes))
    ours, larger = shapes(network), shapes(method.network(len(classes) + 1))
    body = {
        path: leaf
        for path, leaf in flatten_dict(start.variables).items()
        if ours.get(path) == larger.get(path)
    }
    if any(ours.get(path) != leaf.shape for path, leaf in body.items()):
        raise InputError(f"the model to start from has another network than method {method.name}")
    return network, unflatten_dict(body)


def _settings(method: Method, seed: int, adapted: bool) -> dict[str, Any]:
    settings = {"method": method.name, "seed": seed, "adapted": adapted}
    recipe, features = method.recipe.settings(), method.features
    for name, value in vars(features).items():
        settings[f"features_{name}" if name in settings or name in recipe else name] = plain(value)
    return settings | {f"loss_{name}" if name in settings else name: each for name, each in recipe.items()}


def _monitor(
    network: nn.Module, classes: tuple[str, ...], samples: Mapping[str, tuple[np.ndarray, list[str | None]]]
) -> Callable[[State], dict[str, float]]:
    watched = {}
    for name, (inputs, names) in samples.items():
        if known := [row for row, label in enumerate(names) if label in classes]:
            rows = np.take(
                known, np.linspace(0, len(known) - 1, min(len(known), WATCHED_WINDOWS)).astype(int)
            )
            watched[name] = inputs[rows], np.array([classes.index(names[row]) for row in rows])

    def monitor(state: State) -> dict[str, float]:
        row = {}
        for name, (inputs, labels) in watched.items():
            _, probabilities = infer(network, state.variables, inputs)
            of_truth = probabilities[np.arange(len(labels)), labels]
            row[f"{name}_accuracy"] = float(np.mean(probabilities.argmax(1) == labels))
            row[f"{name}_loss"] = float(-np.log(np.maximum(of_truth, 1e-30)).mean())
        return row

    return monitor
