"""Weft says why a frame was late. This package marks frames and scopes, and analyses traces."""

from weft.errors import Error

TYPE_CHECKING = False  # spares the import of typing, which takes longer than this whole package

if TYPE_CHECKING:
    from weft.trace import Trace as Trace
    from weft.trace import diff as diff
    from weft.trace import load as load

__all__ = ["Error"]

# These come from weft.trace, whose native module is large and which a recorded program never needs.
_ANALYSIS = ("Trace", "diff", "load")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _ANALYSIS:
            raise AttributeError(f"module 'weft' has no attribute {name!r}")
        from weft import trace

        return getattr(trace, name)
