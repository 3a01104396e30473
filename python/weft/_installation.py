"""Says what to do where the package could be installed only in part."""

from importlib import import_module
from pathlib import Path

from weft.errors import Error

_ADVICE = (
    "Install the libraries on the 'build:' lines of Weft's tools/packages.txt, "
    "and then this package again from its source; or analyse the trace on another machine"
)


def require_analysis() -> None:
    try:
        import_module("weft._analysis")
    except ImportError as error:
        # The build leaves a note of why it left the module out.
        note = Path(__file__).with_name("left_out.txt")
        reason = note.read_text(encoding="utf-8").strip() if note.exists() else error
        raise Error(f"this installation can record, but not analyse: {reason}\n{_ADVICE}") from None
