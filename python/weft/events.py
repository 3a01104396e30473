"""Flows, metadata and categories. Scopes, instants and counters are native, for speed."""

from weft import _record
from weft._checks import checked


class Flow:
    """An arrow through scopes on any threads. It begins in the scope in which it is made."""

    __slots__ = ("_handle",)

    def __init__(self) -> None:
        self._handle = _record.flow_begin()

    def step(self) -> None:
        _record.flow_step(self._handle)

    def end(self) -> None:
        _record.flow_end(self._handle)


def metadata(key: str, value: object) -> None:
    """Keeps str(value) as a fact about the run, such as the version of a model."""
    _record.metadata(checked(key, str, "key"), str(value))


def enable_category(category: str, enabled: bool = True) -> None:
    """Switches a category off, or back to what the capture asks for."""
    _record.category_enable(checked(category, str, "category"), bool(enabled))
