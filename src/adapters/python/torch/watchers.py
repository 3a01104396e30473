"""What the watchers of PyTorch's functions have in common."""

import functools
import itertools
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import torch_native as native
    from steps import Steps

torch: Any = sys.modules["torch"]

# The call happens at the `yield`, which gives the type of its exception, or None.
Watching = Generator[None, type[BaseException] | None, None]


class Slice:
    def __init__(self, name: str, category: str = "torch", **arguments: int | str) -> None:
        self.handle = native.begin_slice(category, name, arguments)

    def __enter__(self) -> "Slice":
        return self

    def __exit__(self, *_: object) -> None:
        native.end_slice(self.handle)

    def pass_flow(self, flow: int) -> None:
        if self.handle:
            native.pass_flow(flow)


class Frames:
    """Numbers the frames of this process, and records them unless the user has others."""

    def __init__(self) -> None:
        self.numbers: defaultdict[str, itertools.count[int]] = defaultdict(itertools.count)
        self.are_wanted = True

    def give_way(self) -> None:
        packages_stream = getattr(sys.modules.get("weft.frames"), "Stream", None)
        if native.has_other_frames() or getattr(packages_stream, "_is_used", False):
            self.are_wanted = False

    def report(self, stream: str, begin: int, end: int) -> None:
        self.give_way()
        if not self.are_wanted:
            return
        number = next(self.numbers[stream])
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            stream = f"{stream} on rank {torch.distributed.get_rank()}"
        native.add_frame(stream, number, begin, end)


frames = Frames()


class ThisThread(threading.local):
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.steps = Steps(frames.report)
        self.is_in_call = False


this_thread = ThisThread()


class LoopCall:
    """Gives the thread's steps, or None for a call that a loader or an optimizer makes itself."""

    def __enter__(self) -> "Steps | None":
        frames.give_way()
        self.is_nested, this_thread.is_in_call = this_thread.is_in_call, True
        return None if self.is_nested else this_thread.steps

    def __exit__(self, *_: object) -> None:
        this_thread.is_in_call = self.is_nested


def watch_private(owner: object, name: str, watcher: Callable[..., Watching]) -> None:
    """For a function that PyTorch calls with plain arguments, and torch.compile never traces."""
    function = getattr(owner, name)
    native.watch(function, watcher)
    # Python 3.11 runs such a call in its caller's loop, unless something native lies between.
    if sys.version_info[:2] == (3, 11):
        stand_in = functools.update_wrapper(functools.partial(function), function)
        bind: Any = (
            staticmethod if isinstance(vars(owner)[name], staticmethod) else native.as_method
        )
        setattr(owner, name, bind(stand_in))
