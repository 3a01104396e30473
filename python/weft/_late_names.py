"""The package's analysing names, which load when they are first used.

Their native module is large, a recorded program never needs it, and it may not be installed.
A module's __getattr__ could do this, but would slow every use of `weft.scope`.
"""

import os
from types import ModuleType

from weft.errors import Error

_ADVICE = (
    "Install the libraries on the 'build:' lines of Weft's tools/packages.txt, "
    "and then this package again from its source; or analyse the trace on another machine"
)


class _LateName:
    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, package: object, owner: type) -> object:
        return self if package is None else getattr(_import_analysis(), self._name)


class Package(ModuleType):
    """The type of the module `weft`. These are the names of weft.trace."""

    Answer = _LateName()
    ArrowStream = _LateName()
    Report = _LateName()
    Trace = _LateName()
    diff = _LateName()
    load = _LateName()

    def __dir__(self) -> list[str]:
        """Tools such as help() get each name that is listed, so none of those may fail."""
        return list({*super().__dir__(), *(() if _note_of_build() else self.__all__)})

    def __reduce__(self) -> tuple[object, ...]:
        """For cloudpickle, which knows only plain modules."""
        return __import__, (self.__name__,)


def _import_analysis() -> ModuleType:
    try:
        import weft._analysis
    except ImportError as error:
        reason = _note_of_build() or error
        raise Error(f"this installation can record, but not analyse: {reason}\n{_ADVICE}") from None
    import weft.trace

    return weft.trace


def _note_of_build() -> str:
    """Why the build left the module out, if it did."""
    try:
        with open(
            os.path.join(os.path.dirname(__file__), "left_out.txt"), encoding="utf-8"
        ) as note:
            return note.read().strip()
    except FileNotFoundError:
        return ""
