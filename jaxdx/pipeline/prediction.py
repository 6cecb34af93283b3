"""`predict`."""

from functools import partial
from pathlib import Path

import jax

from jaxdx.classifier.file import load_model
from jaxdx.classifier.model import Model
from jaxdx.classifier.verdicts import Prediction, judge
from jaxdx.data import Data, Entry, Overrides, find
from jaxdx.data.batch import Failure, for_each
from jaxdx.data.entry import NO_OVERRIDES
from jaxdx.messages import Progress


def predict(
    model: Model | str | Path,
    data: Data,
    overrides: Overrides = NO_OVERRIDES,
    *,
    processes: bool = False,
    progress: Progress | None = None,
) -> list[Prediction | Failure]:
    """One verdict for each recording, in order. Among several, one that cannot be used gives a `Failure`.

    Args:
        model: A model, or its file.
        data: A file, a folder, a manifest, a `Recording` made from an array, or a list of these.
        overrides: Sample rate, speed, channel or bearing, where the data does not give them.
        processes: Share a hundred recordings or more with a process on each core, as the command does. The
            calling script then needs `if __name__ == "__main__":`.

    Example:
        >>> noise, t = np.random.default_rng(0).normal(size=(3, 24_000)), np.arange(24_000)
        >>> data = [Recording(np.sin(tone * t) + x, 12_000, str(tone)) for tone, x in zip((0.1, 0.9), noise)]
        >>> train(data, method="forest").model.save("model.safetensors")
        >>> new = [Recording(np.sin(0.9 * t) + noise[2], 12_000), Recording(np.zeros(24_000), 12_000)]
        >>> [each.label for each in predict(load_model("model.safetensors"), new)]
        ['0.9', 'unknown']
    """
    loaded = model if isinstance(model, Model) else load_model(model)
    on_cpu = jax.default_backend() == "cpu"
    return for_each(find(data, overrides), partial(_predict_one, loaded), progress, processes and on_cpu)


def _predict_one(model: Model, entry: Entry) -> Prediction:
    return judge(model, entry.load(model.channels))
