"""Backward passes and optimizers' steps, and where the script starts."""

import atexit
import multiprocessing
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


def on_set_up(optimizer: Any, /, *_: object, **__: object) -> "Watching":
    """By then, PyTorch has wrapped the class's step in the code that calls its hooks."""
    yield
    step = getattr(type(optimizer).step, "__wrapped__", None)
    if isinstance(step, types.FunctionType):
        native.watch(step, on_step)


def watch_optimizers() -> None:
    optimizer = torch.optim.Optimizer
    # The constructor calls this one, and an optimizer that is unpickled gets the other.
    native.watch(optimizer.add_param_group.__wrapped__, on_set_up)
    watch_private(optimizer, "__setstate__", on_set_up)


def is_child_process() -> bool:
    is_starting = getattr(multiprocessing.current_process(), "_inheriting", False)
    return is_starting or multiprocessing.parent_process() is not None


def adapt(_: object) -> None:
    try:
        native.add_metadata("pytorch", str(torch.__version__))
        watch_loaders()
        watch_private(torch.autograd, "_engine_run_backward", on_backward)
        watch_optimizers()
        modules.watch_if_wanted()
        native.start_watching(torch._C._dynamo.eval_frame.set_eval_frame)
    except (AttributeError, LookupError, TypeError) as error:
        if is_child_process():
            return  # Its parent has said so.
        raise RuntimeError(f"Weft does not know this version's insides ({error})") from None
    os.register_at_fork(after_in_child=this_thread.forget)
    atexit.register(lambda: this_thread.steps.interrupt())
