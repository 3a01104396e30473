"""Work that the host gives to an accelerator."""

from __future__ import annotations

from weft import _record
from weft._checks import checked, natural
from weft._record import Frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import SupportsIndex


class Device:
    """An accelerator. The same name is the same device in any process."""

    def __init__(self, name: str) -> None:
        self._handle = _record.device_open(name)
        self._name = name

    def engine(self, name: str) -> Engine:
        return Engine(self, name)

    def __reduce__(self) -> tuple[object, ...]:
        return Device, (self._name,)


class Engine:
    """A part of a device that runs one task at a time: a core, a tile, a DMA channel."""

    def __init__(self, device: Device, name: str) -> None:
        self._handle = _record.engine_open(checked(device, Device, "device")._handle, name)
        self._arguments = device, name

    def __reduce__(self) -> tuple[object, ...]:
        return Engine, self._arguments


class Task:
    """Work for a device, in the frame that the caller works for. Any stage may be left out.

    With `transfer`, it is a copy. Other keywords describe it.
    """

    __slots__ = ("_handle",)

    def __init__(self, name: str, /, *, transfer: bool = False, **args: _record._Value) -> None:
        if "category" in args:
            raise TypeError("a task has no category")
        self._handle = _record.task_create(name, bool(transfer), **args)

    def add_frame(self, frame: Frame) -> None:
        """A batch: the task also works for that frame."""
        _record.task_add_frame(self._handle, checked(frame, Frame, "frame")._handle)

    def depend_on(self, task: Task) -> None:
        """This one cannot start until that one has finished."""
        _record.task_depend(self._handle, checked(task, Task, "task")._handle)

    def submit(self, device: Device) -> None:
        """It is queued."""
        _record.task_submit(self._handle, checked(device, Device, "device")._handle)

    def start(self, engine: Engine) -> None:
        """A run begins. A task may have several, on any threads."""
        _record.task_start(self._handle, _handle_of(engine))

    def finish(self, engine: Engine) -> None:
        _record.task_finish(self._handle, _handle_of(engine))

    def run(self, engine: Engine) -> _record.Run:
        """For `with`: the block is a run, and the scopes in it are the task's operators."""
        return _record.task_run(self._handle, _handle_of(engine))

    def ran(self, engine: Engine, start_ns: SupportsIndex, finish_ns: SupportsIndex) -> None:
        """Reports a run afterwards, in trace time."""
        start, finish = natural(start_ns, "start_ns"), natural(finish_ns, "finish_ns")
        if finish < start:
            raise ValueError("finish_ns must not be before start_ns")
        _record.task_run_at(self._handle, _handle_of(engine), start, finish)

    def wait(self) -> None:
        """The host begins to wait. This call itself does not."""
        _record.task_wait(self._handle)

    def done(self) -> None:
        """The host has the result."""
        _record.task_done(self._handle)

    def release(self) -> None:
        """The host has let go of it."""
        _record.task_release(self._handle)


def _handle_of(engine: Engine) -> bytes:
    return checked(engine, Engine, "engine")._handle
