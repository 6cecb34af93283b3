"""The scripts' tables, as Markdown."""

from collections.abc import Iterable, Sequence


def markdown(header: Sequence[object], lines: Iterable[Sequence[object]]) -> str:
    rows = [header, ["---"] * len(header), *lines]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)
