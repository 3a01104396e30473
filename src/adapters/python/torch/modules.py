"""Each call of a module as a slice, named by its place in the model."""

import weakref
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import torch_native as native
    from watchers import Slice, Watching, torch


class Modules:
    def __init__(self) -> None:
        self.is_watching = False
        # By id, since a module may have its own idea of equality.
        self.names: dict[int, tuple[weakref.ref[object], str]] = {}

    def watch_if_wanted(self) -> None:
        """The recording may start after the import, so this is asked again with each step."""
        if not self.is_watching and native.wants_modules():
            self.is_watching = True
            native.watch(torch.nn.Module.__call__, self.on_call)

    def on_call(self, module: object, /, *_: object, **__: object) -> "Watching":
        known = self.names.get(id(module))
        if known is None or known[0]() is not module:
            self.name_all(module, type(module).__name__, set())
        with Slice(self.names[id(module)][1], "torch.module", type=type(module).__name__):
            yield

    def name_all(self, module: Any, name: str, seen: set[int]) -> None:
        """Unlike named_modules(), this runs none of the model's own code."""
        seen.add(id(module))
        self.names[id(module)] = weakref.ref(module), name
        for key, child in list(vars(module).get("_modules", {}).items()):
            if child is not None and id(child) not in seen:
                is_compiled = key == "_orig_mod"
                self.name_all(child, type(child).__name__ if is_compiled else f"{name}.{key}", seen)


modules = Modules()
