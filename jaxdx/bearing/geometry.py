"""From a bearing's geometry or designation to the rhythm of each of its faults."""

import math
import re
from importlib import import_module
from typing import Any, NamedTuple

from jaxdx.bearing.catalogue import BEARINGS, Geometry
from jaxdx.errors import InputError
from jaxdx.messages import quote

FAULTS = ("normal", "inner", "outer", "ball", "cage")


class FaultOrders(NamedTuple):
    """Events per shaft revolution; multiply by rpm / 60 for Hz. NaN marks an order that is not known.

    Attributes:
        bpfo: Rolling elements passing a point of the outer race.
        bpfi: Rolling elements passing a point of the inner race.
        bsf: Turns of a rolling element about its own axis. A defect on it strikes both races, so it shows
            at 2 * bsf, which some tables (CWRU's among them) print in place of this number.
        ftf: Turns of the cage.
    """

    bpfo: Any
    bpfi: Any
    bsf: Any
    ftf: Any


class UnlistedBearingError(InputError):
    """A designation that the table does not have."""


# What an unlisted designation looks like: ball, spherical, tapered and cylindrical bearings.
_DESIGNATION = r"(?<![\d.])(?:[67]\d{3}|2[1-4]\d{3}|3[0-3]\d{3}|N[UJ]P?[- ]?\d{3,4})(?!\d)"
# BPFI - BPFO is the share of the pitch circle that the elements fill, times pi; some tables count two rows.
_MAX_RACE_GAP = 6.5
_MAX_LONE_ORDER = 40.0


def fault_orders(geometry: Geometry) -> FaultOrders:
    """The fault orders for pure rolling, a turning inner race and a fixed outer race.

    Plain numbers give plain floats and are checked; arrays broadcast, and may be traced.

    Example:
        >>> round(fault_orders(Geometry(9, 7.94, 39.04)).bpfi, 3)
        5.415
    """
    count, element, pitch, angle = geometry
    plain = all(isinstance(value, int | float) for value in geometry)
    if plain and not (count >= 1 and 0 < element < pitch < math.inf and 0 <= angle <= 90):
        raise InputError(
            f"{geometry} is no bearing: it needs elements smaller than the pitch diameter "
            "and a contact angle of 0 to 90 degrees"
        )
    xp = math if plain else import_module("jax.numpy")  # diagnosis does without JAX
    ratio = element / pitch * xp.cos(angle * (math.pi / 180))
    return FaultOrders(
        bpfo=count * (1 - ratio) / 2,
        bpfi=count * (1 + ratio) / 2,
        bsf=pitch / element * (1 - ratio**2) / 2,
        ftf=(1 - ratio) / 2,
    )


def geometry_of(bearing: str) -> Geometry:
    """Look up a designation. Maker, seals and clearance are ignored, as in "SKF 6205-2RS JEM"."""
    text = str(bearing).upper()
    # A further digit on either side makes it another bearing: 16205, 62052. 62052RS is a sealed 6205.
    listed = [
        name
        for name in BEARINGS
        if re.search(rf"(?<![\d.]){name.replace('-', '[- ]?')}(?:(?!\d)|2[RZ])", text)
    ]
    named = {re.sub("[- ]", "", name) for name in (*listed, *re.findall(_DESIGNATION, text))}
    if len(named) > 1:
        raise InputError(f"{quote(bearing)} names several bearings: give only the one at the sensor")
    if not listed:
        raise UnlistedBearingError(
            f"bearing {quote(bearing)} is not in the table: give its orders (bpfo and bpfi) or its geometry "
            "(elements, element_diameter and pitch_diameter) instead"
        )
    return BEARINGS[listed[0]].geometry


def orders_of(
    bearing: str | None = None,
    bpfo: float | None = None,
    bpfi: float | None = None,
    bsf: float | None = None,
    ftf: float | None = None,
    *,
    elements: int | None = None,
    element_diameter: float | None = None,
    pitch_diameter: float | None = None,
    contact_angle: float | None = None,
) -> FaultOrders | None:
    """The fault orders, as floats, that a recording's facts stand for; None if it has none.

    An order that is given wins over the geometry, and that over the table. With neither, a missing `bsf` or
    `ftf` follows from `bpfo` and `bpfi` (taking the contact angle as zero), and the rest is NaN.

    Example:
        >>> round(orders_of(elements=9, element_diameter=7.94, pitch_diameter=39.04).bpfo, 3)
        3.585
    """
    values = dict(zip(FaultOrders._fields, (bpfo, bpfi, bsf, ftf), strict=True))
    given = {name: float(value) for name, value in values.items() if value is not None}
    for name, value in given.items():
        if not 0 < value < (1 if name == "ftf" else math.inf):
            limit = "between 0 and 1" if name == "ftf" else "positive"
            raise InputError(
                f"{name} is a multiple of shaft speed (not Hz) and must be {limit}, not {value:g}"
            )
    races_given = "bpfo" in given and "bpfi" in given
    if races_given and given["bpfo"] > given["bpfi"]:
        raise InputError(f"bpfo ({bpfo:g}) cannot exceed bpfi ({bpfi:g}): are they swapped?")
    sizes = {"elements": elements, "element_diameter": element_diameter, "pitch_diameter": pitch_diameter}
    orders = FaultOrders(math.nan, math.nan, math.nan, math.nan)
    if any(sizes.values()) or contact_angle:
        if missing := [name for name, value in sizes.items() if value is None]:
            raise InputError(f"the bearing's geometry lacks {' and '.join(missing)}")
        orders = fault_orders(Geometry(elements, element_diameter, pitch_diameter, contact_angle or 0.0))
    elif races_given:
        count = given["bpfo"] + given["bpfi"]
        ratio = (given["bpfi"] - given["bpfo"]) / count
        if ratio > 0:
            orders = fault_orders(Geometry(max(count, 1.0), ratio, 1.0))
    elif bearing:
        orders = fault_orders(geometry_of(bearing))
    elif not given:
        return None
    _check_not_hertz(given, orders)
    return orders._replace(**given)


def _check_not_hertz(given: dict[str, float], derived: FaultOrders) -> None:
    for name, value in given.items():
        if name in ("bpfo", "bpfi") and {"bpfo", "bpfi"} <= given.keys():
            impossible = given["bpfi"] - given["bpfo"] > _MAX_RACE_GAP
        elif math.isfinite(own := getattr(derived, name)):
            impossible = value > 4 * own
        else:
            impossible = value > _MAX_LONE_ORDER
        if impossible:
            raise InputError(
                f"{name} {value:g} looks like Hz, but orders are multiples of shaft speed: divide each by "
                "rpm / 60. For a bearing of very many elements, give its geometry"
            )


def impact_orders(orders: FaultOrders | None) -> dict[str, float]:
    """The impacts per revolution of each fault whose order is known."""
    if orders is None:
        return {}
    rates = {"inner": orders.bpfi, "outer": orders.bpfo, "ball": 2 * orders.bsf, "cage": orders.ftf}
    return {fault: float(rate) for fault, rate in rates.items() if math.isfinite(rate)}
