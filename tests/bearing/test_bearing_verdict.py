"""The signals here are built with SciPy, so that the diagnosis is not judged by its own simulator alone."""

import tracemalloc

import jax
import numpy as np
import pytest
from scipy import signal

from jaxdx import bearing
from jaxdx.bearing import diagnose_signal, orders_of, simulate
from jaxdx.bearing.network import WEIGHTS
from jaxdx.errors import InputError

FS, RPM = 12_000, 1560
ORDERS = orders_of("6205")
T = np.arange(4 * FS) / FS
NOISE = np.random.default_rng(0).normal(size=T.shape)


def impacts(order, orbit=0.0):
    """Strictly periodic ringing of unit RMS, modulated `orbit` times a revolution."""
    angle = T * RPM / 60
    force = np.diff(np.floor(order * angle), prepend=0) * (1.2 + np.cos(2 * np.pi * orbit * angle))
    ringing = signal.lfilter(*signal.iirpeak(3100, 8, FS), force)
    return ringing / ringing.std()


def shaft(rpm=RPM):
    return sum(np.sin(2 * np.pi * k * rpm / 60 * T + k) / k for k in range(1, 5))


def judge(x, rpm=RPM, orders=ORDERS, fs=FS):
    return diagnose_signal(x, fs, rpm, orders)


@pytest.mark.parametrize("nominal", [RPM, 0.93 * RPM, 1.08 * RPM])
@pytest.mark.parametrize(
    ("fault", "order", "orbit"),
    [("inner", 5.38, 1), ("outer", 3.61, 0), ("ball", 4.7135, 0.3983), ("cage", 0.3983, 0)],
)
def test_faults_are_located_in_noise_at_a_rough_speed(fault, order, orbit, nominal):
    verdict = judge(0.5 * impacts(order, orbit) + NOISE + shaft(), nominal)
    assert (verdict.label, verdict.also) == (fault, ())
    assert verdict.confidence == verdict.probabilities[fault] > 0.7
    assert sum(verdict.probabilities.values()) == pytest.approx(1)
    assert verdict.rpm == pytest.approx(RPM, rel=2e-3)
    assert verdict.evidence[0].order == pytest.approx(order, rel=5e-3)


def test_depth_is_that_of_the_modulation():
    swell = 1 + 0.3 * np.cos(2 * np.pi * 3.585 * RPM / 60 * T)
    outer = next(case for case in judge(NOISE * np.sqrt(swell)).evidence if case.fault == "outer")
    loss = np.pi / 4 if outer.band.kind == "whitened" else 1
    # The best of many noisy bands reads a little high.
    assert 0.9 < outer.lines["1x"].depth / (0.3 * loss) < 1.3


@pytest.mark.parametrize("seed", range(8))
def test_simulated_healthy_machines_are_normal(seed):
    rpm = 1410 + 110 * seed
    lines = {"shaft": 2, "gear": 2, "mains": 1, "bursts": 0.5, "wander": 0.002}
    x = simulate(jax.random.key(seed), "normal", rpm=rpm, fs=FS, seconds=4, **lines)
    assert judge(x, 1.02 * rpm, orders_of(["6205", "6203"][seed % 2])).label == "normal"


@pytest.mark.parametrize(
    ("x", "name"),
    [
        (impacts(3), "6205"),
        (impacts(1), "6203"),
        (impacts(100 * 60 / RPM), None),
        (impacts(3.585 / 5), "6205"),
        (impacts(4.2, 1), "6205"),
        (0.1 * impacts(3.585), "6205"),
        (300.0 * (np.random.default_rng(1).random(T.shape) < 1e-3), "6205"),
    ],
    ids=["shaft", "looseness", "mains", "slower rhythm", "another bearing", "faint", "knocks"],
)
def test_look_alikes_raise_no_alarm(x, name):
    assert not judge(x + NOISE + shaft(), orders=orders_of(name) or orders_of(bpfo=3.85, bpfi=6.15)).is_fault


def test_a_second_fault_is_listed():
    verdict = judge(impacts(5.415, 1) + impacts(3.585) + NOISE + shaft())
    assert {verdict.label, *verdict.also} == {"inner", "outer"}


@pytest.mark.parametrize("hum", [0, 3])
def test_a_machine_at_rest_is_not_normal(hum):
    verdict = judge(NOISE + hum * sum(np.sin(2 * np.pi * 50 * k * T) / k for k in (1, 3, 5)))
    assert (verdict.label, verdict.stopped) == ("unknown", True)


@pytest.mark.parametrize(("rpm", "fs", "lacking"), [(RPM / 3, FS / 3, "sample rate"), (90, FS, "100 rpm")])
def test_normal_takes_a_rate_and_a_speed_at_which_a_fault_would_show(rpm, fs, lacking):
    x = simulate(jax.random.key(0), "normal", rpm=rpm, fs=fs, seconds=2**18 / fs, shaft=2, gear=1)
    verdict = judge(x, rpm, fs=fs)
    assert verdict.label == "unknown"
    assert lacking in verdict.reason


def healthy(repeats):
    noise = np.random.default_rng(2).normal(size=(2, repeats * len(T)))
    return 3 * signal.lfilter(*signal.iirpeak(3100, 8, FS), noise[0]) + noise[1] + np.tile(shaft(), repeats)


def test_a_passing_fault_is_named_with_its_times():
    x = healthy(40)
    x[100 * FS : 124 * FS] += np.tile(impacts(3.577), 6)  # 372 whole impacts in each tile
    verdict = judge(x)
    ((start, end, label),) = verdict.stretches
    assert verdict.label == label == "outer"
    assert (start, end) == pytest.approx((100, 124), abs=13)


@pytest.mark.parametrize(("fault", "label"), [(0, "unknown"), (2, "inner")])
def test_a_sensor_that_falls_off_is_named(fault, label):
    verdict = judge(np.concatenate([healthy(1) + fault * impacts(5.415, 1), 0.01 * NOISE]))
    assert verdict.label == label
    assert verdict.stretches[0][:2] == pytest.approx((4, 8), abs=0.5)
    assert verdict.stretches[0].label == "stopped"


def test_snapshots_too_short_alone_are_judged_as_a_pool():
    snapshots = (impacts(3.585) + NOISE + shaft()).reshape(25, -1)
    surveys = [bearing.survey(x, FS, RPM) for x in snapshots]
    assert bearing.judge(surveys[0], ORDERS).label == "unknown"
    assert bearing.judge(bearing.pool(surveys), ORDERS).label == "outer"


@pytest.mark.parametrize(
    ("order", "orders"), [(7.09, orders_of("ZA-2115")), (3.2, orders_of(bpfo=3.2, bpfi=4.8))]
)
def test_the_speed_is_not_moved_to_fit_a_bearings_lines(order, orders):
    verdict = judge(impacts(order) + NOISE, orders=orders)
    assert (verdict.label, verdict.rpm) == ("outer", RPM)


def test_the_weights_are_small():
    assert WEIGHTS.stat().st_size < 2e6


def test_two_tones_that_beat_at_a_fault_order_raise_no_alarm():
    tones = sum(5 * np.sin(2 * np.pi * (3000 + k * ORDERS.bpfo * RPM / 60) * T) for k in range(2))
    assert not judge(tones + NOISE).is_fault


@pytest.mark.parametrize(
    ("x", "fs", "reason"),
    [
        (NOISE[:4000], FS, "Too short"),
        (NOISE[:0], FS, "Too short"),
        (np.full(T.shape, 7), FS, "constant"),
        (np.sin(2 * np.pi * 333.3 * T), FS, "pure tones"),
        (NOISE, 1000, "too slowly"),
    ],
)
def test_unusable_signals_are_unknown(x, fs, reason):
    verdict = judge(x, fs=fs)
    assert verdict.label == "unknown"
    assert reason in verdict.reason


@pytest.mark.parametrize("x", [np.append(NOISE, np.nan), np.append(NOISE, -np.inf), NOISE.reshape(2, -1)])
def test_broken_signals_are_refused(x):
    with pytest.raises(InputError):
        judge(x)


@pytest.mark.parametrize(("unit", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_unit_and_offset_do_not_matter(unit, offset):
    x = impacts(3.585) + NOISE
    assert judge(unit * x + offset).evidence[0].strength == pytest.approx(
        judge(x).evidence[0].strength, rel=1e-3
    )


def test_any_length_is_judged_in_bounded_memory():
    x = (impacts(3.585) + NOISE).astype(np.float32)
    assert [judge(x[:n]).label for n in (6000, 20_001, 33_000)] == ["outer"] * 3
    long = np.tile(x, 150)
    tracemalloc.start()
    verdict = judge(long)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert verdict.label == "outer"
    assert peak < long.nbytes
