"""Prepares the onnxruntime module for the hooks of this folder, and copies its RunOptions."""

import functools
import sys
import weakref
from collections.abc import Callable
from typing import Any, Protocol


class Native(Protocol):
    """The functions of module.cc."""

    def library_path(self) -> str: ...
    def hook(
        self, plain: type, hooked: type, run_options: type, copy: object, registered: object, /
    ) -> bool:
        """Returns whether single runs are profiled."""

    def end_profiles(self) -> None: ...


native: Native = globals()["native"]

ADDING_METHODS = {"add_active_adapter", "add_run_config_entry"}
SETTINGS = {"log_severity_level", "log_verbosity_level", "logid", "only_execute_path_to_fetches"}
KNOWN_MEMBERS = ADDING_METHODS | SETTINGS | {"get_run_config_entry", "terminate"}


class Notes:
    """What one RunOptions of the program cannot tell about itself."""

    def __init__(self) -> None:
        # By the entry's key or by the adapter, so that only the latest call for each is kept.
        self.additions: dict[object, Callable[[Any], object]] = {}
        self.copies: list[weakref.ref[Any]] = []


class RunOptionsCopier:
    """Only a run's options can switch its profile on, and other runs may share the program's."""

    def __init__(self, run_options: Any) -> None:
        self.run_options = run_options
        # By id, since a subclass may have its own idea of equality.
        self.notes: dict[int, tuple[weakref.ref[Any], Notes]] = {}
        self.terminate = run_options.terminate
        self.members = {name for name in vars(run_options) if not name.startswith("_")}

    def watch(self) -> None:
        for name in ADDING_METHODS & self.members:
            setattr(self.run_options, name, self.noting(getattr(self.run_options, name)))
        self.run_options.terminate = self.terminate.setter(self.set_terminate)

    def copy(self, options: Any) -> Any:
        """None if a copy might lack something."""
        if not self.members <= KNOWN_MEMBERS:
            return None
        copy = self.run_options()
        notes = self.notes_of(options)
        for name in SETTINGS:
            setattr(copy, name, getattr(self.run_options, name).fget(options))
        for add in list(notes.additions.values()):
            add(copy)
        # Listed first, so that it cannot miss a termination that comes just now.
        notes.copies.append(weakref.ref(copy, notes.copies.remove))
        if self.terminate.fget(options):
            self.terminate.fset(copy, True)
        return copy

    def notes_of(self, options: object) -> Notes:
        key = id(options)
        alive = weakref.ref(options, functools.partial(self.notes.pop, key))
        return self.notes.setdefault(key, (alive, Notes()))[1]

    def noting(self, method: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(method)
        def note(options: object, /, *arguments: object, **keywords: object) -> object:
            result = method(options, *arguments, **keywords)
            key = arguments[0] if isinstance(arguments[0], str | bytes) else id(arguments[0])
            self.notes_of(options).additions[key] = lambda copy: method(copy, *arguments)
            return result

        return note

    def set_terminate(self, options: object, value: object) -> None:
        self.terminate.fset(options, value)
        for reference in self.notes_of(options).copies.copy():
            if (copy := reference()) is not None:
                self.terminate.fset(copy, value)


def subclass_of(plain: type) -> type:
    """It looks the same in messages. Only a subclass learns of its end before the runtime does."""
    members = {name: getattr(plain, name) for name in ("__module__", "__qualname__", "__doc__")}
    metaclass: Any = type(plain)
    hooked: type = metaclass(
        f"{plain.__module__}.{plain.__name__}", (plain,), {"__slots__": (), **members}
    )
    return hooked


def call_at_exit(function: Callable[[], None]) -> None:
    was_imported = "atexit" in sys.modules
    import atexit

    atexit.register(function)
    if not was_imported:
        del sys.modules["atexit"]


def adapt(onnxruntime: Any) -> None:
    # The public InferenceSession makes its native session from this module, at each call.
    binding = onnxruntime.capi._pybind_state
    hooked = subclass_of(binding.InferenceSession)
    copier = RunOptionsCopier(binding.RunOptions)
    # A library of custom operators is handed the C API of the module's own runtime.
    registered = binding.SessionOptions()
    registered.register_custom_ops_library(native.library_path())
    if native.hook(binding.InferenceSession, hooked, binding.RunOptions, copier.copy, registered):
        copier.watch()
    call_at_exit(native.end_profiles)
    binding.InferenceSession = hooked
