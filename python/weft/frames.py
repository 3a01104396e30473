"""Frames, the units of work that can be late, and their streams."""

from __future__ import annotations

from weft import _record
from weft._checks import natural, refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import SupportsIndex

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
            return Frame(_record.frame_begin(self._handle, number))
        return Frame(_record.frame_begin_at(self._handle, number, natural(begin_ns, "begin_ns")))

    def __reduce__(self) -> tuple[object, ...]:
        return Stream, self._arguments

    def __repr__(self) -> str:
        return "weft.Stream({!r}, deadline={!r})".format(*self._arguments)


class Frame:
    """A frame that Stream.frame has begun. Hand it to any thread, or pickle it for a process.

    `with frame:` works for the frame, and ends it with the block.
    """

    __slots__ = ("_handle", "_is_open", "_own_scope")

    def __init__(self, handle: bytes, is_open: bool = True) -> None:
        self._handle = handle
        self._is_open = is_open
        self._own_scope = _record.frame_scope(handle)

    def scope(self) -> _record.Scope:
        """For a block that works for this frame, and does not end it."""
        return _record.frame_scope(self._handle)

    def end(self) -> None:
        """Does nothing if the frame has ended already."""
        if self._is_open:
            self._is_open = False
            _record.frame_end(self._handle)

    def drop(self) -> None:
        """Ends a frame that was given up."""
        if self._is_open:
            self._is_open = False
            _record.frame_drop(self._handle)

    def __enter__(self) -> Frame:
        self._own_scope.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self.end()
        self._own_scope.__exit__()

    def __reduce__(self) -> tuple[object, ...]:
        return Frame, (self._handle, self._is_open)


def _nanoseconds_of(deadline: float | None) -> int:
    if deadline is None:
        return 0
    if isinstance(deadline, bool) or not hasattr(deadline, "__float__"):
        raise refusal(deadline, "deadline", "a number of seconds")
    if not 0 <= deadline <= _LONGEST_DEADLINE:
        raise ValueError(f"deadline must be from 0 to {_LONGEST_DEADLINE:g} seconds")
    return round(float(deadline) * 1e9)
