"""Weft says why a frame was late. This package marks frames and scopes, and analyses traces."""

import sys

from weft._late_names import Package
from weft._record import Frame, Scope, counter, instant, now_ns, recording, scope, span
from weft.control import rotate, snapshot, start, stop, trigger
from weft.errors import Error, TraceWarning
from weft.events import Flow, enable_category, metadata
from weft.frames import Stream
from weft.tasks import Device, Engine, Task

TYPE_CHECKING = False  # spares the import of typing, which takes longer than this whole package

if TYPE_CHECKING:
    from weft.trace import Answer, ArrowStream, Report, Trace, diff, load

__all__ = [
    "Answer",
    "ArrowStream",
    "Device",
    "Engine",
    "Error",
    "Flow",
    "Frame",
    "Report",
    "Scope",
    "Stream",
    "Task",
    "Trace",
    "TraceWarning",
    "counter",
    "diff",
    "enable_category",
    "instant",
    "load",
    "metadata",
    "now_ns",
    "recording",
    "rotate",
    "scope",
    "snapshot",
    "span",
    "start",
    "stop",
    "trigger",
]

sys.modules[__name__].__class__ = Package
