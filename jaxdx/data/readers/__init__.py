"""One function that reads every format. Each reader imports its library when it is called."""

import math
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from jaxdx.data.cells import squash
from jaxdx.data.contents import Channel, Contents
from jaxdx.data.facts import NO_OVERRIDES, Facts, Overrides
from jaxdx.data.limits import check_size
from jaxdx.data.quantities import LABEL_NAME
from jaxdx.data.readers import built_sets, runs
from jaxdx.data.readers.channels import channels_of
from jaxdx.data.readers.formats import format_of, unpacked
from jaxdx.data.readers.table import Source, Table
from jaxdx.data.recording import first_not_finite
from jaxdx.errors import InputError
from jaxdx.messages import listing, naming, quote

_NUMBERED = re.compile(r"(?!channel ).* \d+")  # as the rows of a matrix are called
_USUAL_CHANNELS = 8
_FEWEST_BESIDE_A_SIGNAL = 16


def read(path: str | Path, options: Overrides = NO_OVERRIDES) -> Contents:
    """The channels of a file with their names and units, and its sample rate and speed where it states them.

    Raises:
        InputError: The file is missing, damaged, past a limit, holds no signal, or has two readings.

    Example:
        >>> np.savetxt("pump.csv", [[0, 0.3], [0.5, -0.2], [1, 0.1]], header="time(ms) DE(g)")
        >>> contents = read("pump.csv")
        >>> contents.fs, contents.channels[0].unit
        (2000.0, 'g')
    """
    (_, first), *others = read_runs(path, options)
    if others:
        raise InputError(f"{path}: holds {len(others) + 1:,} recordings; `find` and `load` give each")
    return first


def read_runs(path: str | Path, options: Overrides) -> list[tuple[runs.Keys, Contents]]:
    """Each recording in a file, with the cells that tell it from the others."""
    path = Path(path)
    if not path.exists() and (folder := built_sets.holder_of(path)):
        with naming(path), library_errors(built_sets.KIND):
            contents = built_sets.read_recording(folder, path.relative_to(folder).as_posix())
            return [({}, replace(contents, channels=tuple(map(_checked, contents.channels))))]
    # The libraries warn of parts that are no signal, such as MATLAB objects. `catch_warnings` would
    # swallow the warnings of other threads too.
    warnings.filterwarnings("ignore", module=r"jaxdx\.data\.readers|scipy\.io\.matlab|pymatreader|pyuff")
    with naming(path), np.errstate(all="ignore"):
        with library_errors("a file"), unpacked(path) as plain:
            found = format_of(plain)
            with library_errors(found.kind):
                source = found.read(plain, options)
        with library_errors(found.kind):
            return [(keys, _finished(contents, source)) for keys, contents in _runs(source, options)]


def _runs(source: Source, options: Overrides) -> Iterator[tuple[runs.Keys, Contents]]:
    if options.rows == "windows":
        for keys, channels in runs.windows(source.tables, options.split_by):
            is_labelled = not keys or any(LABEL_NAME.fullmatch(squash(key)) or key == "y" for key in keys)
            hint = f"if one of {listing(keys, 4)} is the class, give it to --split-by after label="
            yield keys, Contents(tuple(channels), hint=None if is_labelled else hint)
    elif options.split_by and source.tables:
        largest = max(source.tables, key=lambda table: sum(len(column.values) for column in table.columns))
        for keys, tables in runs.split(largest, options.split_by):
            yield keys, _joined(tables, options)
    else:
        yield {}, _joined(source.tables, options)


def _joined(tables: Sequence[Table], options: Overrides) -> Contents:
    found, refusals = [], {}
    for table in tables:
        try:
            found.append(channels_of(table, options))
        except InputError as error:
            refusals[table] = error
    # A spectrum beside a time record spoils nothing, but a few settings must not pass for the signal.
    channels = tuple(channel for each in found for channel in each.channels)
    for table, refusal in refusals.items():
        if max((len(channel.values) for channel in channels), default=0) <= len(table.columns[0].values):
            raise refusal
    left_out = tuple(f"{listing((c.name for c in t.columns), 3)} ({error})" for t, error in refusals.items())
    speeds = tuple(speed for each in found for speed in each.speeds)
    stated = Facts(rpm=next((each.stated.rpm for each in found if each.stated.rpm), None))
    return Contents(
        channels, speeds, stated, (*left_out, *(what for each in found for what in each.left_out))
    )


def _finished(contents: Contents, source: Source) -> Contents:
    # A few numbers beside a signal are its settings, or a list of events.
    longest = max((len(channel.values) for channel in contents.channels), default=0)
    fewest = _FEWEST_BESIDE_A_SIGNAL if longest > _FEWEST_BESIDE_A_SIGNAL**2 else 2
    channels = [c for c in contents.channels if len(c.values) >= fewest]
    few = (
        f"{quote(c.name)} (only {n} numbers)" for c in contents.channels if 1 < (n := len(c.values)) < fewest
    )
    left_out = (*source.left_out, *contents.left_out, *few)
    if not channels:
        beside = f" beside {', '.join(left_out[:3])}" if left_out else ""
        raise InputError(f"holds no signal: no series of real numbers was found in it{beside}")
    check_size(channels=len(channels), samples=longest)
    channels = list(_named_apart([*map(_checked, channels)]))
    stated = replace(source.stated, rpm=contents.stated.rpm) if contents.stated.rpm else source.stated
    hint = contents.hint or source.hint
    if sum(map(bool, (_NUMBERED.fullmatch(channel.name) for channel in channels))) > _USUAL_CHANNELS:
        hint = "if each row is a window, and not a channel, give --rows windows"
    return Contents(tuple(channels), contents.speeds, stated, left_out, hint)


@contextmanager
def library_errors(kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into one line."""
    try:
        yield
    except (InputError, ImportError, Warning):
        raise
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError("no such file or folder") from error
    except PermissionError as error:
        raise InputError(
            "permission denied; check its rights, or close the program that has it open"
        ) from error
    except MemoryError as error:
        raise InputError("does not fit in memory; split it") from error
    except Exception as error:
        said = str(getattr(error, "error_string", error))  # soundfile's whole message names a Python object
        cause = " ".join("".join(c if c.isprintable() else " " for c in said[:160]).split())
        raise InputError(
            f"cannot be read as {kind} ({cause or type(error).__name__}); it may be cut short or damaged"
        ) from error


def _checked(channel: Channel) -> Channel:
    defect = channel.defect
    if defect is None and (index := first_not_finite(channel.values)) is not None:
        defect = f"{channel.values[index]} at sample {index + 1}; fill it or cut the recording there"
    return replace(channel, fs=_if_positive(channel.fs), defect=defect)


def _if_positive(value: float | None) -> float | None:
    return float(value) if value is not None and 0 < value < math.inf else None


def _named_apart(channels: list[Channel]) -> Iterator[Channel]:
    totals = Counter(channel.name for channel in channels)
    seen: Counter[str] = Counter()
    for channel in channels:
        seen[channel.name] += 1
        number = f" #{seen[channel.name]}" * (totals[channel.name] > 1)
        yield replace(channel, name=channel.name + number)
