"""What jaxdx raises, or warns of, when the cause lies in the user's input."""

import math


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the cause and, where known, the fix."""


class InputWarning(UserWarning):
    """Input that can be used, but may not give what the user expects."""


def check_positive(**values: object) -> None:
    """Refuse plain numbers that are not positive and finite. Arrays may be traced, and pass."""
    for name, value in values.items():
        if isinstance(value, int | float) and not 0 < value < math.inf:
            raise InputError(f"{name} must be positive and finite, not {value}")
