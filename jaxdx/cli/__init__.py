"""The command line: arguments, progress and messages. Commands import what is heavy only when they run."""

import atexit
import functools
import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App

from jaxdx.cli import cache
from jaxdx.cli.common import complain
from jaxdx.errors import InputError, InputWarning
from jaxdx.files import guarding_files

COMMANDS = (
    "demo",
    "inspect",
    "decompose",
    "train",
    "predict",
    "evaluate",
    "crossval",
    "diagnose",
    "monitor",
    "fetch",
)
OUT_OF_MEMORY = "RESOURCE_EXHAUSTED|Out of memory"  # as XLA words it, for the host or a GPU

app = App(
    name="jaxdx",
    help="Diagnose rolling-bearing faults from vibration, across speeds and loads.",
    help_format="plaintext",
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for position, name in enumerate(COMMANDS):
    app.command(getattr(import_module(f"jaxdx.cli.{name}"), name), sort_key=position)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    atexit.register(gc.freeze)  # or the last collections walk through all of JAX
    if arguments is None:
        gc.set_threshold(500_000)  # more objects than starting JAX makes; collecting them costs a tenth
    if isinstance(sys.stdout, io.TextIOWrapper):  # show what the console lacks as stderr does
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.simplefilter("default", InputWarning)
        cache.use_cache()
        once = functools.cache(functools.partial(complain, "warning"))  # whichever process raised it
        warnings.showwarning = lambda text, *_: None if cache.repairs(text) else once(str(text))
        try:
            with guarding_files():
                return app(sys.argv[1:] if arguments is None else arguments) or 0
        except InputError as error:
            complain("error", error)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush fails too
        except OSError as error:
            complain("error", f"{error.filename}: {error.strerror}" if error.filename else error)
        except (MemoryError, RuntimeError) as error:
            if isinstance(error, RuntimeError) and not re.search(OUT_OF_MEMORY, str(error)):
                raise
            complain("error", "out of memory; use fewer or shorter recordings")
        except KeyboardInterrupt:
            complain("error", "interrupted")
            return 130
    return 1
