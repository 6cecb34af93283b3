"""What each class was like in the labelled recordings. The target adds nothing to this but channel names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from jaxdx.bearing import Verdict
from jaxdx.blocks import map_blocks
from jaxdx.classifier.frontend import Passage
from jaxdx.classifier.likeness import NOMINAL_SLIP, Likeness, Prepared, likeness, prepared
from jaxdx.classifier.names import elsewhere, kind_named
from jaxdx.classifier.testimony import Testimony
from jaxdx.classifier.traits import Traits, stacked
from jaxdx.data.selection import general_name

MOST_SEGMENTS = 48  # of each class
MOST_JUDGED = 16  # passages of each class
MOST_NAMES = 64
GUESSED_SLIP = 0.3  # lines shifted much further leave the range of orders, and no longer match
Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Portraits:
    """For each class of a model, in its order.

    Attributes:
        kinds: "normal", a fault that the judge can name, or empty: from the class's name, else from the
            judge's verdict on most of its recordings.
        heard: Each `finding` of the judge in its recordings. To find the same again contradicts nothing.
        channels: The lists of channel names that training saw.
        traits, owners: Of some segments of the source, and the class of each. Format 1 has none.
        timed: Whether those segments all had a speed.
    """

    kinds: tuple[str, ...]
    heard: tuple[tuple[str, ...], ...]
    channels: tuple[tuple[str, ...], ...]
    traits: Traits | None = None
    owners: np.ndarray | None = None
    timed: bool = False

    @classmethod
    def drawn(
        cls,
        classes: Sequence[str],
        source: Sequence[Passage],
        target: Sequence[Passage],
        earlier: dict[str, Traits],
    ) -> Self:
        """From the training passages, and the traits by class of a model that training goes on from."""
        testimonies = [Testimony(each) for each in source]

        def of_class(name: str) -> tuple[str, tuple[str, ...], Traits]:
            members = [each for each in testimonies if each.recording.label == name]
            segments = [(each, index) for each in members for index in range(len(each))]
            traits = [each.traits_in(index) for each, index in _evenly(segments, MOST_SEGMENTS)]
            if name in earlier:
                traits += _evenly([Traits(*row) for row in zip(*earlier[name], strict=True)], MOST_SEGMENTS)
            verdicts = [each.verdict(0, min(len(each), 4)) for each in _evenly(members, MOST_JUDGED)]
            usual, count = Counter(each.label if each else "unknown" for each in verdicts).most_common(1)[0]
            kind = kind_named(name) or (usual if usual != "unknown" and count > len(verdicts) / 2 else "")
            heard = tuple(sorted(set(map(finding, verdicts)) - {""}))
            return kind, heard, stacked(traits)

        kinds, heard, traits = zip(*map_blocks(of_class, classes), strict=True)
        names = dict.fromkeys(
            tuple(map(general_name, each.recording.channels)) for each in (*source, *target)
        )
        return cls(
            kinds,
            heard,
            tuple(filter(None, names))[:MOST_NAMES],
            Traits(*map(np.concatenate, zip(*traits, strict=True))),
            np.repeat(np.arange(len(classes), dtype=np.int32), [len(each.level) for each in traits]),
            all(each.recording.rpm for each in source),
        )

    def traits_by_class(self, classes: Sequence[str]) -> dict[str, Traits]:
        if self.traits is None:
            return {}
        return {
            name: Traits(*(each[self.owners == index] for each in self.traits))
            for index, name in enumerate(classes)
        }

    def distances(self, testimony: Testimony, enough: float) -> np.ndarray:
        """`(segments, classes)`. Without speeds, several are tried until some class is near `enough`."""
        if self.timed and testimony.recording.rpm:
            return self.compare(testimony.traits).distance
        nearest = np.full((len(testimony), len(self.kinds)), np.inf)
        for step in (0, -1, 1, -2, 2):
            traits = testimony.traits_at(np.exp(2 * GUESSED_SLIP * step))
            nearest = np.minimum(nearest, self.compare(traits, GUESSED_SLIP).distance)
            if np.median(nearest.min(1)) <= enough:
                break
        return nearest

    def compare(self, traits: Traits, slip: float = NOMINAL_SLIP) -> Likeness:
        """`(segments, classes)`: each segment against the nearest of each class."""
        found = likeness(prepared(traits), self._prepared, slip)
        members = self.owners == np.arange(len(self.kinds))[:, None]
        nearest = np.where(members, found.distance[:, None], np.inf).argmin(-1)
        return Likeness(*(np.take_along_axis(each, nearest, 1) for each in found))

    def other_channel(self, names: Sequence[str]) -> tuple[str, str] | None:
        """One of these names, and the one in training, if it is surely of another place."""
        for name, seen in zip(names, zip(*self.channels, strict=False), strict=False):
            if all(elsewhere(name, each) for each in seen):
                return name, seen[0]
        return None

    @cached_property
    def _prepared(self) -> Prepared:
        assert self.traits is not None
        return prepared(self.traits)


def finding(verdict: Verdict | None) -> str:
    """The fault that a verdict names, or "stopped", or empty."""
    if verdict is None:
        return ""
    return verdict.label if verdict.is_fault else "stopped" * verdict.stopped


def _evenly(items: Sequence[Item], most: int) -> list[Item]:
    return [
        items[index] for index in np.linspace(0, len(items) - 1, min(len(items), most)).round().astype(int)
    ]
