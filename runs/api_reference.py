"""Write docs/api.md from the docstrings.

python runs/api_reference.py
"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
PACKAGES = ["decomposition", "signal", "bearing", "monitoring", "data", "pipeline", "classifier", "methods"]
PACKAGES += ["features", "models", "losses", "training", "sklearn", "report"]
MODULES = ["jaxdx", *(f"jaxdx.{name}" for name in PACKAGES)]
INTRODUCTION = """# API reference

`python runs/api_reference.py` builds this page from the docstrings. The examples are tests. They assume
`import jax, jax.numpy as jnp, numpy as np`, and the names on this page."""


def public() -> dict[str, dict[str, Any]]:
    """Each module's functions and classes by name. One that several offer is listed under the first."""
    found: dict[str, dict[str, Any]] = {}
    seen = set()
    for module in map(import_module, MODULES):
        found[module.__name__] = {}
        for name in sorted(module.__all__, key=str.lower):
            value = getattr(module, name)
            if callable(value) and (name, id(value)) not in seen and value.__module__.startswith("jaxdx."):
                seen.add((name, id(value)))
                found[module.__name__][name] = value
    return found


class _Text(str):
    def __repr__(self) -> str:
        return str(self)


def signature(name: str, function: Any, hidden: tuple[str, ...] = ()) -> str:
    """Without annotations, and with no address in a default."""

    def shown(default: Any) -> Any:
        if default is inspect.Parameter.empty or re.fullmatch(r"[^<]{,70}", repr(default)):
            return default
        name = getattr(default, "__name__", "")
        return _Text(name if name.isidentifier() else "...")

    parameters = [
        each.replace(annotation=each.empty, default=shown(each.default))
        for each in inspect.signature(function).parameters.values()
        if each.name not in hidden
    ]
    return f"{name}{inspect.Signature(parameters)}"


def prose(docstring: str) -> Iterator[str]:
    """The paragraphs of a docstring in Google's style, as Markdown."""
    for part in re.split(r"\n\n(?=\S)", docstring):
        title, _, body = part.partition("\n")
        body = textwrap.dedent(body)
        if title in ("Example:", "Examples:"):
            yield f"```pycon\n{body}\n```"
        elif title in ("Args:", "Attributes:"):
            yield re.sub(r"^(\S[^:\n]*):", r"- `\1`:", body, flags=re.MULTILINE)
        elif title in ("Returns:", "Raises:", "Yields:"):
            yield f"{title} {body}"
        else:
            yield f"```pycon\n{part}\n```" if part.startswith(">>>") else part


def members(cls: type) -> Iterator[str]:
    for name, member in vars(cls).items():
        is_property = isinstance(member, property | cached_property)
        if name[0] != "_" and (is_property or inspect.isfunction(member) or isinstance(member, classmethod)):
            member = getattr(cls, name)
            call = name if is_property else signature(name, member, hidden=("self",))
            function = getattr(member, "fget", None) or getattr(member, "func", member)
            if member.__doc__ and inspect.unwrap(function).__module__ == cls.__module__:
                yield f"- `.{call}`: {member.__doc__.splitlines()[0]}"


def entry(module: str, name: str, value: Any) -> Iterator[str]:
    yield f"### `{module}.{name}`"
    is_class = isinstance(value, type)
    if not (is_class and (issubclass(value, BaseException) or getattr(value, "_is_protocol", False))):
        hidden = ("parent", "name") if hasattr(value, "init_with_output") else ()  # Flax adds these
        yield textwrap.fill(
            signature(name, value, hidden), 110, initial_indent=" " * 4, subsequent_indent=" " * 8
        )
    # Python makes up a docstring for a dataclass or a named tuple that has none.
    if value.__doc__ and not value.__doc__.startswith(f"{value.__name__}("):
        yield from prose(inspect.cleandoc(value.__doc__))
    if is_class and (lines := list(members(value))):
        yield "\n".join(lines)


def page() -> str:
    modules = {module: values for module, values in public().items() if values}
    parts = [INTRODUCTION, " · ".join(f"[{module}](#{module.replace('.', '')})" for module in modules)]
    for module, values in modules.items():
        parts += [f"## {module}", inspect.cleandoc(import_module(module).__doc__ or "")]
        parts += [part for name, value in values.items() for part in entry(module, name, value)]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
