"""The modes of one recording."""

import math
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

import jax
import numpy as np
from scipy.fft import next_fast_len

from jaxdx.data import Data, Overrides, Recording, find
from jaxdx.data.entry import NO_OVERRIDES
from jaxdx.decomposition import NumModesChoice, TunedVMD, choose_num_modes, tune_vmd, vmd
from jaxdx.decomposition.options import MAX_SAMPLES, checked_count, signal_dtype
from jaxdx.decomposition.summary import energy_and_kurtosis, stretches
from jaxdx.errors import InputError, check_positive
from jaxdx.files import atomic_write, check_folder
from jaxdx.host import usable_memory
from jaxdx.messages import Progress, naming, quote, warn

# The IVMD-DCNN paper set its rule's threshold for this alpha and this window.
RULE_ALPHA, RULE_WINDOW = 1000.0, 1200
RULE_WINDOWS = 16  # spread over the recording; each is decomposed nine times
USUAL_ALPHA = 3000.0
SEARCHED_STRETCHES, SEARCHED_SAMPLES = 16, 2**16  # what the search sees of a longer recording
COPIES = 8  # of the signal beside the modes, at the peak of the transforms
# A longer signal is mirrored on to a length that transforms fast, by at least so many samples.
LONG, MARGIN = 2**20, 2**12


@dataclass(frozen=True, eq=False)
class Decomposition:
    """One recording as `mean + modes.sum(0) + residual`, in its own units.

    Attributes:
        modes: (num_modes, n), by rising centre frequency.
        center_freqs: (num_modes,) in cycles per sample, as from `vmd`; `center_freqs_hz` has them in Hz.
        kurtosis: (num_modes,): 3 for Gaussian noise, and more where there are impacts.
        choice: What the search or the paper's rule found, if one chose the number of modes.
    """

    path: str
    fs: float
    modes: np.ndarray = field(repr=False)
    center_freqs: np.ndarray
    kurtosis: np.ndarray
    residual: np.ndarray = field(repr=False)
    mean: float
    alpha: float
    num_iter: int
    converged: bool
    choice: TunedVMD | NumModesChoice | None = field(default=None, repr=False)

    @property
    def center_freqs_hz(self) -> np.ndarray:
        return self.center_freqs * self.fs

    @property
    def signal(self) -> np.ndarray:
        """What was decomposed: the recording less its mean."""
        total = self.modes.sum(0)
        total += self.residual
        return total

    @property
    def energy_shares(self) -> np.ndarray:
        """Each mode's energy over the signal's. Modes overlap, so the shares need not add up to 1."""
        parts = (self.modes[:, part].sum(0) + self.residual[part] for part in stretches(len(self.residual)))
        whole = sum(energy_and_kurtosis(part)[0] for part in parts)
        return np.array([energy_and_kurtosis(mode)[0] for mode in self.modes]) / whole

    def save(self, path: str | Path) -> None:
        """Write an NPZ file of plain arrays, named as the attributes are."""
        arrays = ("modes", "center_freqs", "center_freqs_hz", "kurtosis", "residual")
        numbers = ("fs", "mean", "alpha", "num_iter", "converged")
        with atomic_write(path) as scratch, scratch.open("wb") as file:
            np.savez(file, **{name: getattr(self, name) for name in arrays + numbers})


def decompose(
    data: Data | np.ndarray | jax.Array,
    overrides: Overrides = NO_OVERRIDES,
    *,
    num_modes: int | Literal["auto", "paper"] = 4,
    alpha: float | None = None,
    tau: float = 0.0,
    tol: float = 1e-6,
    max_iter: int = 500,
    start: float = 0.0,
    seconds: float | None = None,
    folder: str | Path | None = None,
    progress: Progress | None = None,
) -> Decomposition:
    """VMD of one channel of one recording, less its mean, which would take up a mode.

    Warns if the solver did not converge, or if the paper's rule found no bend.

    Args:
        data: A file, a `Recording`, or an array `(n,)` whose sample rate is in `overrides`.
        num_modes: A number; "auto" for the choice of `tune_vmd`; or "paper" for that of `choose_num_modes`.
        alpha: As in `vmd`, like `tau`, `tol` and `max_iter`. By default 3000, or the choice of "auto", or
            1000 with "paper".
        start, seconds: The stretch to decompose, in seconds; by default all.
        folder: Where the result is to be saved. If it has no room, the work is not begun.

    Example:
        >>> x = np.cos(0.3 * np.arange(2000)) + np.cos(2 * np.arange(2000))
        >>> decompose(Recording(x, fs=1000), num_modes="auto").center_freqs_hz.round().tolist()
        [48.0, 318.0]
    """
    if not isinstance(num_modes, str):
        num_modes = checked_count("num_modes", num_modes)
    elif num_modes not in ("auto", "paper"):
        raise InputError(
            f"the number of modes must be a whole number, 'auto' or 'paper', not {quote(num_modes)}"
        )
    if not start >= 0:
        raise InputError(f"start must be 0 or more seconds, not {start}")
    check_positive(seconds=seconds)
    recording = _only_recording(data, overrides)
    choice: TunedVMD | NumModesChoice | None = None
    init: Any = "uniform"
    with naming(recording.path):
        samples = _stretch(recording, start, seconds)
        n = len(samples)
        _check_room(samples, 1 if isinstance(num_modes, str) else num_modes, folder)
        mean = float(samples.mean(dtype=float))
        signal = _centred(samples, mean)
        if num_modes == "auto":
            searched = (
                _spread(signal[:n], SEARCHED_STRETCHES, SEARCHED_SAMPLES).ravel() if n > LONG else signal
            )
            choice = tune_vmd(searched) if alpha is None else tune_vmd(searched, alpha=alpha)
            num_modes, init = int(choice.num_modes), np.asarray(choice.center_freqs)
            alpha = float(choice.alpha) if alpha is None else alpha
        elif num_modes == "paper":
            tell = partial(progress, "Choosing the number of modes") if progress else None
            alpha = RULE_ALPHA if alpha is None else alpha
            choice = choose_num_modes(_spread(signal[:n], RULE_WINDOWS, RULE_WINDOW), alpha, progress=tell)
            num_modes = choice.num_modes
        alpha = USUAL_ALPHA if alpha is None else alpha
        if n < 2 * num_modes:
            raise InputError(f"{n} samples are too few for {num_modes} modes")
        _check_room(samples, num_modes, folder)
        result = jax.tree.map(np.asarray, vmd(signal, num_modes, alpha, tau, tol, max_iter, init=init))
        if not np.isfinite(result.residual).all():
            raise InputError("the modes are not finite; lower tau, or scale the signal")
    if isinstance(choice, NumModesChoice) and not choice.bends:
        warn(f"{recording.path}: {choice}; {num_modes} are used, so look at them and set --modes")
    if tol and not result.converged:
        warn(f"{recording.path}: not converged after {max_iter} sweeps; raise --max-iter, or try fewer modes")
    return Decomposition(
        path=recording.path,
        fs=recording.fs,
        modes=result.modes[:, :n],
        center_freqs=result.center_freqs,
        kurtosis=np.array([energy_and_kurtosis(mode[:n])[1] for mode in result.modes], signal.dtype),
        residual=result.residual[:n],
        mean=mean,
        alpha=alpha,
        num_iter=int(result.num_iter),
        converged=bool(result.converged),
        choice=choice,
    )


def _only_recording(data: Data | np.ndarray | jax.Array, overrides: Overrides) -> Recording:
    if isinstance(data, np.ndarray | jax.Array):
        data = Recording(data, overrides.fs)  # type: ignore[arg-type]  # it names a missing rate itself
    first, *others = find(data, overrides)
    if others:
        raise InputError(f"{len(others) + 1} recordings were given; decompose one, such as {first.path}")
    recording = first.load()
    if len(recording.signal) > 1:
        raise InputError(f"{recording.path}: has {len(recording.signal)} channels; choose one with --channel")
    return recording


def _stretch(recording: Recording, start: float, seconds: float | None) -> np.ndarray:
    if start >= recording.seconds:
        raise InputError(f"lasts {recording.seconds:g} s, so nothing starts at {start:g} s")
    samples = recording.signal[0, round(start * recording.fs) :]
    samples = samples[: round(min(seconds or math.inf, recording.seconds) * recording.fs)]
    if len(samples) < 2:
        raise InputError("the stretch to decompose has fewer than 2 samples")
    if not np.ptp(samples):
        raise InputError("is constant, as from a dead sensor, so it has no modes")
    return samples


def _centred(samples: np.ndarray, mean: float) -> np.ndarray:
    """At a length with a large prime factor, a long transform takes several times the memory and time."""
    n = len(samples)
    length = (
        n if n <= LONG or next_fast_len(n, True) == n else min(next_fast_len(n + MARGIN, True), MAX_SAMPLES)
    )
    signal = np.empty(length, signal_dtype(samples, 1))
    # In double precision, so that a large offset does not cost the vibration its digits.
    np.subtract(samples, mean, out=signal[:n], dtype=float, casting="same_kind")
    signal[n:] = signal[n - 1 :: -1][: length - n]  # as VMD itself continues a signal
    return signal


def _check_room(samples: np.ndarray, num_modes: int, folder: str | Path | None) -> None:
    """Without this, the system would kill the process, minutes later and without a word."""
    row = signal_dtype(samples, 1).itemsize * len(samples)
    if (need := row * (COPIES + num_modes)) > usable_memory():
        raise InputError(
            f"the modes of {len(samples):,} samples take about {need / 1e9:.0f} GB, more than memory; "
            "take a stretch with --start and --seconds"
        )
    if folder is not None:
        check_folder(Path(folder), row * (num_modes + 1) + 2**20)


def _spread(signal: np.ndarray, count: int, length: int) -> np.ndarray:
    """At most `count` windows, evenly over the signal."""
    length = min(length, len(signal))
    starts = np.linspace(0, len(signal) - length, min(count, len(signal) // length)).astype(int)
    return np.stack([signal[start : start + length] for start in starts])
