"""What the tests of the package's recording half share."""

import textwrap

from support import DEBIAN_PYTHON

PRELUDE = "import asyncio, contextlib, inspect, threading, weft\ncamera = weft.Stream('camera')\n"
SLICES = """
    select slice.name, track.kind, coalesce(parent.name, ''), coalesce(number, '')
    from slice join track on track.id = slice.track_id
    left join slice parent on parent.id = slice.parent_id and parent.category = 'app'
    left join frame on frame.id = slice.frame_id
    where slice.category = 'app' and not slice.incomplete order by slice.ts, slice.id
"""


def record(shell, program, python=DEBIAN_PYTHON, options=""):
    shell.write("app.py", PRELUDE + textwrap.dedent(program))
    return shell.output_of(f"weft record {options} -- {python} -X dev -W error app.py")


def slices(shell):
    """Each as name, then `~` for a span, `<parent` and `@frame`."""
    return " ".join(
        name + "~" * (kind == "async") + (parent and f"<{parent}") + (frame and f"@{frame}")
        for name, kind, parent, frame in shell.query(SLICES)
    )
