"""Checks of arguments. They apply whether or not the program is recorded."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import SupportsIndex, TypeVar

    T = TypeVar("T")


def refusal(value: object, what: str, expected: str) -> TypeError:
    return TypeError(f"{what} must be {expected}, not {type(value).__name__}")


def checked(value: T, kind: type, what: str) -> T:
    if not isinstance(value, kind):
        raise refusal(value, what, f"of type {kind.__name__}")
    return value


def natural(value: SupportsIndex, what: str) -> int:
    """An integer that SQL can show."""
    if not hasattr(value, "__index__"):
        raise refusal(value, what, "an integer")
    number = value.__index__()
    if not 0 <= number < 2**63:
        raise ValueError(f"{what} must be from 0 to 2**63 - 1")
    return number
