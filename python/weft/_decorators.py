"""A scope as a decorator. The wrapper is the same kind of function as what it wraps."""

import functools
import inspect
import sys
import types
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

from weft import _record
from weft._record import Scope

_Function = Callable[..., Any]


def decorate_by_name(function: _Function) -> object:
    name = getattr(function, "__qualname__", type(function).__qualname__)
    return decorate(_record.scope(name), function)


def decorate(scope: Scope, function: object) -> object:
    if isinstance(function, staticmethod | classmethod):
        wrapper: Any = decorate(scope, function.__func__)
        return type(function)(wrapper)
    if isinstance(function, type) or not callable(function):
        what = "a class" if isinstance(function, type) else type(function).__name__
        raise TypeError(f"a scope decorates a function, not {what}")
    wrapped = functools.update_wrapper(_choose_wrap(function)(scope, function), function)
    for name in "cache_clear", "cache_info":  # of lru_cache; update_wrapper leaves methods behind
        if hasattr(function, name):
            setattr(wrapped, name, getattr(function, name))
    return wrapped


def _choose_wrap(function: _Function) -> Callable[[Scope, _Function], _Function]:
    flags = _code_flags(function)
    if flags & inspect.CO_ITERABLE_COROUTINE:
        return _wrap_generator_coroutine
    if flags & inspect.CO_COROUTINE or inspect.iscoroutinefunction(function):
        return _wrap_coroutine
    if flags & inspect.CO_GENERATOR:
        return _wrap_generator
    return _wrap_async_generator if flags & inspect.CO_ASYNC_GENERATOR else _wrap_function


def _code_flags(function: object) -> int:
    """Of the code that a call runs, also for a partial or an object with __call__."""
    while isinstance(function, functools.partial):
        function = function.func
    for candidate in function, type(function).__call__:
        code = getattr(candidate, "__code__", None)
        if isinstance(code, types.CodeType):
            return code.co_flags
    return 0


def _wrap_function(scope: Scope, function: _Function) -> _Function:
    def scoped(*args: Any, **keywords: Any) -> Any:
        with scope:
            return function(*args, **keywords)

    return scoped


def _wrap_coroutine(scope: Scope, function: _Function) -> _Function:
    async def scoped(*args: Any, **keywords: Any) -> Any:
        # Thousands of calls may be open, and a shared scope would search among them at each end.
        with scope.__copy__():
            return await function(*args, **keywords)

    return scoped


def _wrap_generator_coroutine(scope: Scope, function: _Function) -> _Function:
    @types.coroutine
    def scoped(*args: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        with scope.__copy__():
            return (yield from function(*args, **keywords))

    return scoped


class _Steps:
    """A generator for `yield from`, with the scope around each step and not the time between."""

    def __init__(self, scope: Scope, generator: Generator[Any, Any, Any]) -> None:
        self.send = _wrap_function(scope, generator.send)
        self.throw = _wrap_function(scope, generator.throw)
        self.close = _wrap_function(scope, generator.close)

    def __iter__(self) -> "_Steps":
        return self

    def __next__(self) -> Any:
        return self.send(None)


def _wrap_generator(scope: Scope, function: _Function) -> _Function:
    def scoped(*args: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        steps: Any = _Steps(scope, function(*args, **keywords))
        return (yield from steps)

    return scoped


def _wrap_async_generator(scope: Scope, function: _Function) -> _Function:
    async def scoped(*args: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        generator = function(*args, **keywords)
        own_scope = scope.__copy__()
        step = _first_step(generator)
        while True:
            try:
                with own_scope:
                    item = await step
            except StopAsyncIteration:
                return
            try:
                step = generator.asend((yield item))
            except GeneratorExit:
                with own_scope:
                    await generator.aclose()
                raise
            except BaseException as error:
                step = generator.athrow(error)

    return scoped


def _first_step(generator: AsyncGenerator[Any, Any]) -> Any:
    """Hides the generator from the event loop, which would close it and its wrapper at once."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(None, lambda _: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)
