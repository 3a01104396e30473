"""Frames, the units of work that can be late, and their streams."""

from __future__ import annotations

from weft import _record
from weft._checks import natural, refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import SupportsIndex

    from weft._record import Frame

_LONGEST_DEADLINE = 1e9  # seconds; the time at which a frame is due must fit in 63 bits


class Stream:
    """Frames of one kind, such as a camera's. The same name is the same stream in any process.

    `deadline` is how many seconds a frame may take. With none, `weft record --deadline` applies.
    """

    _is_used = False  # tells the PyTorch adapter to make no frames of its own

    def __init__(self, name: str, deadline: float | None = None) -> None:
        self._handle = _record.stream_open(name, _nanoseconds_of(deadline))
        Stream._is_used = True
        self._arguments = name, deadline

    def frame(self, number: SupportsIndex, *, begin_ns: SupportsIndex | None = None) -> Frame:
        """Begins a frame: now, or at a trace time such as the sensor's."""
        number = natural(number, "a frame's number")
        if begin_ns is None:
            return _record.frame_begin(self._handle, number)
        return _record.frame_begin_at(self._handle, number, natural(begin_ns, "begin_ns"))

    def __reduce__(self) -> tuple[object, ...]:
        return Stream, self._arguments

    def __repr__(self) -> str:
        return "weft.Stream({!r}, deadline={!r})".format(*self._arguments)


def _nanoseconds_of(deadline: float | None) -> int:
    if deadline is None:
        return 0
    if isinstance(deadline, bool) or not hasattr(deadline, "__float__"):
        raise refusal(deadline, "deadline", "a number of seconds")
    if not 0 <= deadline <= _LONGEST_DEADLINE:
        raise ValueError(f"deadline must be from 0 to {_LONGEST_DEADLINE:g} seconds")
    return round(float(deadline) * 1e9)
