"""Backward passes and optimizers' steps, and where the script starts."""

import atexit
import os
import types
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import torch_native as native
    from loaders import watch_loaders
    from modules import modules
    from watchers import LoopCall, Slice, Watching, frames, this_thread, torch, watch_private


def on_backward(*_: object, accumulate_grad: bool = True, **__: object) -> "Watching":
    frames.give_way()
    # torch.autograd.grad leaves nothing for an optimizer.
    if accumulate_grad and not this_thread.is_in_call:
        this_thread.steps.run_backward(native.now())
    with Slice("backward"):
        yield


def on_step(optimizer: object, /, *_: object, **__: object) -> "Watching":
    modules.watch_if_wanted()
    began_at = native.now()
    with LoopCall() as steps:
        with Slice(f"{type(optimizer).__name__}.step"):
            yield
        if steps:
            steps.run_optimizer(id(optimizer), began_at, native.now())


def on_new_kind_of_optimizer(step: object, /) -> "Watching":
    """PyTorch wraps each class's step, to call its hooks. torch.compile would see ours there."""
    if isinstance(step, types.FunctionType):
        native.watch(step, on_step)
    yield


def adapt(_: Any) -> None:
    native.add_metadata("pytorch", str(torch.__version__))
    native.hide_from_compiler(torch._C._dynamo.eval_frame.set_eval_frame)
    watch_loaders()
    watch_private(torch.autograd, "_engine_run_backward", on_backward)
    watch_private(torch.optim.Optimizer, "profile_hook_step", on_new_kind_of_optimizer)
    modules.watch_if_wanted()
    os.register_at_fork(after_in_child=this_thread.forget)
    atexit.register(lambda: this_thread.steps.interrupt())
