"""One recording in memory, with what is known of its machine."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from jaxdx.bearing.geometry import FaultOrders, orders_of
from jaxdx.data.dates import later
from jaxdx.data.facts import GEOMETRY, ORDERS, Facts, as_name
from jaxdx.data.limits import check_size
from jaxdx.data.quantities import calibration
from jaxdx.data.tracks import speed_facts
from jaxdx.errors import InputError
from jaxdx.messages import naming

TRACKS = ("speed", "tachometer")


@dataclass(frozen=True, eq=False, init=False, kw_only=True)
class Recording(Facts):
    """A vibration signal and its `Facts`. Build one to pass an array where a file could stand.

    A `sensitivity` is applied at once: the signal and `unit` are then the measured quantity's.

    Attributes:
        signal: Samples, `(n,)` or `(channels, n)`; always stored as `(channels, n)`, float32 or float64.
        fs: Sample rate in Hz.
        label: Class name, or None when unknown.
        group: The physical bearing, so that a split can keep it on one side.
        path: What to call the recording in results and messages.
        channels: The name of each channel, where it has one.
        speed: The rpm at each sample, `(n,)`. It gives `rpm` if it is steady, and else `rpm_range`.
        tachometer: A tachometer's raw signal, `(n,)`, with `pulses` for each revolution.

    Example:
        >>> recording = Recording(np.sin(np.arange(24_000)), fs=12_000, rpm="900:1800", bearing="6205")
        >>> recording.rpm_range, recording.cut(0, 6000).seconds
        ((900.0, 1800.0), 0.5)
    """

    signal: np.ndarray
    fs: float
    label: str | None = None
    group: str | None = None
    path: str = "array"
    channels: tuple[str, ...] = ()
    speed: np.ndarray | None = None
    tachometer: np.ndarray | None = None

    # Equal facts do not make two recordings equal.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(
        self,
        signal: Any,
        fs: float,
        label: str | None = None,
        rpm: float | str | tuple[float, float] | None = None,
        bearing: str | None = None,
        bpfo: float | None = None,
        bpfi: float | None = None,
        bsf: float | None = None,
        ftf: float | None = None,
        group: str | None = None,
        path: str = "array",
        channels: tuple[str, ...] = (),
        *,
        speed: Any = None,
        tachometer: Any = None,
        **facts: Any,
    ) -> None:
        with naming(path):
            signal = _checked_signal(signal)
            if fs is None:
                raise InputError("the sample rate is unknown; give fs in Hz")
            facts |= {
                "fs": fs,
                "rpm": rpm,
                "bearing": bearing,
                "bpfo": bpfo,
                "bpfi": bpfi,
                "bsf": bsf,
                "ftf": ftf,
            }
            Facts.__init__(self, **facts)
            names = (channels,) if isinstance(channels, str) else tuple(channels)
            if names and len(names) != len(signal):
                raise InputError(f"{len(names)} channel names for {len(signal)} channels")
            if self.sensitivity:
                factor, unit = calibration(self.unit, self.sensitivity)
                signal = _checked_signal(compact(signal.astype(float) * factor))
                self._set(unit=unit, sensitivity=None)
            self._set(
                signal=signal, label=as_name(label), group=as_name(group), path=str(path), channels=names
            )
            for name, track in zip(TRACKS, (speed, tachometer), strict=True):
                self._set(**{name: _checked_track(name, track, self.num_samples)})
        if self.speed is not None and not (self.rpm or self.rpm_range):
            self._set(**speed_facts(self.speed).given())

    @property
    def num_samples(self) -> int:
        return self.signal.shape[-1]

    @property
    def seconds(self) -> float:
        return self.num_samples / self.fs

    @property
    def orders(self) -> FaultOrders | None:
        """The fault orders that the designation, the geometry or the given orders stand for."""
        return _orders(
            self.bearing, *(tuple(getattr(self, n) for n in names) for names in (ORDERS, GEOMETRY))
        )

    def cut(self, start: int, stop: int) -> Self:
        """Samples `start` to `stop` as a recording of their own, with their tracks and their `time`."""
        start, stop, _ = slice(start, stop).indices(self.num_samples)
        changes = {name: track[start:stop] for name in TRACKS if (track := getattr(self, name)) is not None}
        if self.speed is not None:
            changes["rpm_range"] = None
        return replace(
            self, signal=self.signal[:, start:stop], time=later(self.time, start / self.fs), **changes
        )


@lru_cache(maxsize=256)
def _orders(bearing: str | None, orders: tuple[Any, ...], geometry: tuple[Any, ...]) -> FaultOrders | None:
    return orders_of(bearing, *orders, **dict(zip(GEOMETRY, geometry, strict=True)))


def _checked_track(name: str, values: Any, length: int) -> np.ndarray | None:
    if values is None:
        return None
    track = np.asarray(values)
    if track.shape != (length,) or track.dtype.kind not in "biuf" or not np.isfinite(track).all():
        raise InputError(f"{name} must have one finite number for each of the {length:,} samples")
    track = track if track.dtype in (np.float32, np.float64) else track.astype(np.float32)
    return np.abs(track) if name == "speed" and track.min() < 0 else track


def first_not_finite(samples: np.ndarray) -> int | None:
    finite = np.isfinite(samples)
    return None if finite.all() else int(finite.argmin())


def _checked_signal(values: Any) -> np.ndarray:
    if np.ma.is_masked(values):
        raise InputError("the signal has masked samples; fill them or cut the recording there")
    try:
        signal = np.atleast_2d(np.asarray(values))
    except ValueError:
        raise InputError("the channels differ in length; cut them to one length") from None
    if signal.dtype.kind not in "iuf":
        raise InputError(f"the samples must be real numbers, not {signal.dtype}")
    if signal.ndim > 2 or signal.size == 0:
        raise InputError(f"the signal has shape {np.shape(values)}; give (n,) or (channels, n) samples")
    if signal.shape[1] == 1:
        signal = signal.T
    if signal.shape[0] > signal.shape[1]:
        raise InputError(f"the signal has shape {signal.shape}, but time must be the last axis; transpose it")
    check_size(channels=signal.shape[0], samples=signal.shape[1])
    for number, samples in enumerate(signal, 1):
        if (index := first_not_finite(samples)) is not None:
            raise InputError(
                f"channel {number} has {samples[index]} at sample {index + 1}; "
                "fill it or cut the recording there"
            )
    return signal if signal.dtype in (np.float32, np.float64) else compact(signal)


def compact(signal: np.ndarray) -> np.ndarray:
    """`signal` as float32, or as float64 where that would lose it: on a big offset, or out of range."""
    if signal.dtype.itemsize > 2 and signal.dtype != np.float32:
        low, high = signal.min(axis=-1).astype(float), signal.max(axis=-1).astype(float)
        peak = np.maximum(np.abs(low), np.abs(high))
        half_swing = high / 2 - low / 2
        if np.any((half_swing < peak / 100) | (peak > 1e15) | ((peak < 1e-15) & (peak > 0))):
            return signal.astype(np.float64, copy=False)
    return signal.astype(np.float32, copy=False)
