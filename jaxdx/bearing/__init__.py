"""Rolling bearings: geometry, fault orders, a simulator, and the evidence of a fault in a signal."""

from jaxdx.bearing.evidence import Evidence
from jaxdx.bearing.geometry import (
    BEARINGS,
    FAULTS,
    FaultOrders,
    Geometry,
    fault_orders,
    orders_of,
)
from jaxdx.bearing.simulator import paper_outer_race_signal, simulate
from jaxdx.bearing.speed import Speed, refine_speed
from jaxdx.bearing.verdict import Verdict, diagnose_signal

__all__ = [
    "BEARINGS",
    "FAULTS",
    "Evidence",
    "FaultOrders",
    "Geometry",
    "Speed",
    "Verdict",
    "diagnose_signal",
    "fault_orders",
    "orders_of",
    "paper_outer_race_signal",
    "refine_speed",
    "simulate",
]
