"""Controlling the capture from the program."""

from __future__ import annotations

import os

from weft import _record
from weft._checks import checked
from weft.errors import Error, TraceWarning

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn


def trigger(reason: str = "") -> None:
    """Keeps the ring around this moment as a snapshot. In any other mode, it marks the moment."""
    _record.trigger(checked(reason, str, "reason"))


def start(output: str | os.PathLike[str] | None = None) -> _record.Start:
    """Starts to record this process, until stop() or the end of `with weft.start(...):`.

    In a capture that is under way, it resumes that one, and warns that `output` is not used.
    The end of the block then leaves the process as it was before: recorded, or paused.
    """
    path = None if output is None else os.fsencode(output)
    if path is not None and b"\0" in path:
        raise ValueError("output must not contain a NUL")
    if path is not None and _record.in_capture():
        import warnings

        message = f"{os.fsdecode(path)} is not written: the events go to the capture under way"
        warnings.warn(message, TraceWarning, stacklevel=2)
    # No variable may hold the result: an exception must free it, since that undoes the start.
    return _record.start(path) or _fail_to_start()


def _fail_to_start() -> NoReturn:
    raise Error("nothing is recorded: the capture has ended, or could not start; see stderr")


def stop() -> bool:
    """Ends a capture that start() began, and returns whether its file is complete.

    In any other capture, it pauses this process until start().
    """
    return _record.stop()


def snapshot() -> int | None:
    """Copies what has been recorded to a file such as trace-001.weft, and returns its number."""
    return _record.snapshot() or None


def rotate() -> int | None:
    """Like snapshot(), but moves it there."""
    return _record.rotate() or None
