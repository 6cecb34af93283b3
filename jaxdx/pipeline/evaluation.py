"""`evaluate`."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import jax

from jaxdx.classifier.file import load_model
from jaxdx.classifier.memory import role_in_training
from jaxdx.classifier.model import Model
from jaxdx.classifier.scores import Scores, score
from jaxdx.classifier.verdicts import Prediction, judge
from jaxdx.data import Data, Entry, Overrides, find
from jaxdx.data.batch import Failure, for_each
from jaxdx.data.entry import NO_OVERRIDES
from jaxdx.data.names import name_key
from jaxdx.errors import InputError
from jaxdx.messages import Progress, warn


def evaluate(
    model: Model | str | Path,
    data: Data,
    overrides: Overrides = NO_OVERRIDES,
    *,
    processes: bool = False,
    progress: Progress | None = None,
) -> Scores:
    """Score whole labelled recordings, and warn if the model was trained on any part of them.

    The arguments are those of `predict`. Recordings without a label are left out.

    Example:
        >>> noise, t = np.random.default_rng(0).normal(size=(3, 24_000)), np.arange(24_000)
        >>> tones = zip((0.1, 0.9, 0.9), noise)
        >>> *known, new = (Recording(np.sin(tone * t) + x, 12_000, str(tone)) for tone, x in tones)
        >>> scores = evaluate(train(known, method="forest").model, new)
        >>> scores.recording_accuracy, scores.uncovered, scores.trained_on
        (1.0, ('0.1',), {})
    """
    loaded = model if isinstance(model, Model) else load_model(model)
    entries = find(data, overrides)
    labelled = [entry for entry in entries if name_key(entry.label)]
    if not labelled:
        raise InputError(
            "no recording has a label; give a manifest with a label column, or a folder per class"
        )
    if len(labelled) < len(entries):
        warn(f"{len(entries) - len(labelled)} of {len(entries)} recordings have no label and are not scored")
    on_cpu = jax.default_backend() == "cpu"
    results = for_each(labelled, partial(_evaluate_one, loaded), progress, processes and on_cpu)
    failures = tuple(result for result in results if isinstance(result, Failure))
    done = [result for result in results if not isinstance(result, Failure)]
    judged = [(label, prediction) for label, prediction, _ in done]
    trained_on = [(prediction.path, role) for _, prediction, role in done if role]
    if not judged:
        raise InputError(f"no recording could be scored; the first: {failures[0].error}")
    split = "by recording: none of these was in training, though its bearing may have been"
    if not loaded.landmarks:
        split += "; this model file recognises only whole copies"
    if trained_on:
        roles = {"source": "with labels", "target": "without labels"}
        how = " and ".join(words for role, words in roles.items() if role in {each for _, each in trained_on})
        split = f"none: the model was trained on {len(trained_on)} of these recordings, {how}"
        warn(f"{split.removeprefix('none: ')}; the held-out scores are in metrics.json")
    return replace(score(loaded, judged, split), trained_on=dict(sorted(trained_on)), failures=failures)


def _evaluate_one(model: Model, entry: Entry) -> tuple[str, Prediction, str | None]:
    recording = entry.load(model.channels)
    return str(entry.label), judge(model, recording), role_in_training(model, recording)
