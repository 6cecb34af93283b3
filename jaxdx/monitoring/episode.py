"""What led to a channel's present status: the indicator that rose, since when, and how fast."""

from typing import NamedTuple

import numpy as np

from jaxdx.monitoring.levels import PARTS, band_edges, known
from jaxdx.monitoring.rhythms import DEMODULATED, score_in_db
from jaxdx.monitoring.rises import BAND, BROADBAND, COMBS, OVERALL, RHYTHM, SHAFT
from jaxdx.monitoring.trend import ALARM, EARLY, LASTING, OK, Trend

_NAMES = {"inner": "inner-race", "outer": "outer-race", "ball": "rolling-element", "cage": "cage"}
_UNDER_WAY = 0.3  # the excess above which a rise has begun
_FEWEST_FOR_GROWTH, _MOST_FOR_GROWTH = 3, 200
_RECENT = 3
_LATE, _SPURT_DB = 8, 4.0
_DAY = 86_400


class Growth(NamedTuple):
    """The slope of one indicator over the last `recordings`, or `days`. Without times, days are None."""

    of: str
    db_per_day: float | None
    db_per_recording: float
    recordings: int
    days: float | None

    def __str__(self) -> str:
        if self.db_per_day is None:
            return f"{self.db_per_recording:+.2f} dB a recording"
        if (self.days or 0) < 1:
            return f"{self.db_per_day / 24:+.1f} dB an hour"
        return f"{self.db_per_day:+.{1 if abs(self.db_per_day) >= 1 else 2}f} dB a day"


class Finding(NamedTuple):
    """One indicator over the last few recordings: its rise in dB, and that in units of its limit."""

    indicator: str
    rise_db: float
    excess: float


def onset(trend: Trend) -> int | None:
    """The running row at which the present rise began: where its cumulative sum was least (Page, 1954)."""
    status = trend.status
    if not len(status) or status[-1] == OK:
        return None
    began = int(np.flatnonzero(np.append(OK, status) == OK)[-1])
    alarms = np.flatnonzero(status[began:] == ALARM)
    raised = began + int(alarms[0]) if len(alarms) else len(status) - 1
    excess = trend.rises.excess[: raised + 1]
    reached = trend.rises.excess[max(raised - 1, 0) :][:_RECENT].mean(axis=0)
    # After a jump, a drift that went before it is not the onset.
    bar = np.clip(_UNDER_WAY * reached.max(), _UNDER_WAY, EARLY)
    steps = np.clip(excess[:-1, reached.argmax()] - bar, -2 * bar, bar)
    total = np.cumsum(np.concatenate([[0.0], steps]))
    return len(total) - 1 - int(total[::-1].argmin())


def findings(trend: Trend) -> list[Finding]:
    """The latest state of the indicators, the most risen first; of each part, only its best band."""
    excess, rise = _latest(trend), np.median(_rises_in_db(trend, _recent(trend)), axis=0)
    parts = excess[COMBS].reshape(len(PARTS), -1).argmax(axis=1) + len(DEMODULATED) * np.arange(len(PARTS))
    row = trend.rows[trend.running[-1]]
    combs = COMBS.start + parts[~np.isnan(row["orders"])]
    if len(combs) and (best := excess[combs].max()) >= LASTING:
        combs = combs[excess[combs] >= best / 2]  # a strong comb's harmonics fall on the others' too
    columns = [*range(BROADBAND.stop), RHYTHM.start, *combs]
    columns += range(SHAFT.start, SHAFT.stop) if row["rpm"] > 0 else ()
    found = [Finding(_name(row, column), float(rise[column]), float(excess[column])) for column in columns]
    return sorted(found, key=lambda each: -each.excess)


def growth(trend: Trend, seconds: np.ndarray, start: int) -> Growth | None:
    """The median slope between pairs of rows (Theil and Sen) from running row `start` on.

    If the last few rows alone rise far more steeply, it is their slope: a failure speeds up at its end.
    """
    count = len(trend.running) - start
    if count < _FEWEST_FOR_GROWTH:
        return None
    excess = _latest(trend)
    # A rhythm's score flattens as the fault fills its band, so a level tells more once it has risen.
    column = int((excess[: SHAFT.stop] if excess[: SHAFT.stop].max() >= _UNDER_WAY else excess).argmax())
    rows = start + np.linspace(0, count - 1, min(count, _MOST_FOR_GROWTH)).astype(int)

    def over(rows: np.ndarray) -> Growth:
        rises, days = _rises_in_db(trend, rows)[:, column], seconds[trend.running[rows]] / _DAY
        name, span = _name(trend.rows[trend.running[-1]], column), int(rows[-1] - rows[0]) + 1
        return Growth(name, _slope(days, rises), _slope(rows, rises) or 0.0, span, known(days[-1] - days[0]))

    whole, late = over(rows), over(start + np.arange(count)[-_LATE:])
    return late if _LATE * (late.db_per_recording - 2 * max(whole.db_per_recording, 0)) > _SPURT_DB else whole


def _recent(trend: Trend) -> slice:
    """The last few rows; only the very last, if the status rests on that alone."""
    return slice(-1 if trend.status[-1] != OK and trend.causes.worst[-1] < EARLY else -_RECENT, None)


def _latest(trend: Trend) -> np.ndarray:
    excess = np.median(trend.rises.excess[_recent(trend)], axis=0)
    combs = excess[COMBS].reshape(len(PARTS), -1)
    best = np.arange(len(PARTS)), combs.argmax(axis=1)
    combs[best] = np.maximum(combs[best], trend.rises.pooled[-1])
    return excess


def _rises_in_db(trend: Trend, rows: np.ndarray | slice) -> np.ndarray:
    rise, value = trend.rises.rise[rows].copy(), trend.rises.value[rows, RHYTHM.start :]
    rise[:, RHYTHM.start :] = score_in_db(value) - score_in_db(value - rise[:, RHYTHM.start :])
    return rise


def _slope(x: np.ndarray, y: np.ndarray) -> float | None:
    across, up = np.subtract.outer(x, x), np.subtract.outer(y, y)
    return float(np.median(up[across > 0] / across[across > 0])) if (across > 0).any() else None


def _name(row: np.void, column: int) -> str:
    if column < OVERALL.stop:
        return "overall level"
    if column < BAND.stop:
        low, high = band_edges(row["fs"])[column - BAND.start :][:2]
        return f"level from {low:.0f} to {high:.0f} Hz"
    if column < SHAFT.stop:
        return f"shaft {column - SHAFT.start + 1}x"
    if column < RHYTHM.stop:
        return "strongest rhythm"
    return f"{_NAMES[PARTS[(column - COMBS.start) // len(DEMODULATED)]]} lines"
