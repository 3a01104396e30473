"""The functions of native.cc."""

from collections.abc import Callable, Generator
from typing import Any

def watch(function: object, watcher: Callable[..., Generator[None, Any]], /) -> None:
    """Runs `watcher` around each call of a Python function; see watched_calls.h."""

def start_watching(set_eval_frame: Callable[[Any], Any], /) -> None: ...
def as_method(callable: Callable[..., Any], /) -> Callable[..., Any]:
    """Makes it bind to an instance, as a function does."""

def now() -> int: ...
def begin_slice(category: str, name: str, arguments: dict[str, int | str], /) -> int:
    """Returns 0 if the slice is not recorded."""

def end_slice(handle: int, /) -> None: ...
def pass_flow(flow: int, /) -> None: ...
def add_frame(stream: str, number: int, begin: int, end: int, /) -> None: ...
def has_other_frames() -> bool:
    """Whether the user has said what a frame is."""

def wants_modules() -> bool: ...
def add_metadata(key: str, value: str, /) -> None: ...
