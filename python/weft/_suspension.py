"""Whether other coroutines can run while a block is open.

A scope must know that as its block begins: only a block that runs straight through can be a slice
on the thread. Python gives no sign when a coroutine is suspended, so this reads the bytecode of the
`with` statement. Where it cannot tell, the answer is yes, which loses detail but is never wrong.
"""

from __future__ import annotations

import sys
from opcode import opmap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType, FrameType

_GENERATOR = 0x20
_ASYNC = 0x80 | 0x100 | 0x200  # coroutines, those of types.coroutine, and async generators
_YIELDS = {opmap[name] for name in ("YIELD_VALUE", "YIELD_FROM") if name in opmap}
_MOST_REMEMBERED = 4096

# By the id of the code, which is quicker to hash. The value keeps that id from being used again.
_remembered: dict[tuple[int, int], tuple[bool, CodeType]] = {}


def is_plain(code: CodeType) -> bool:
    """Whether every block that this code enters runs straight through, outside a greenlet."""
    return not code.co_flags & (_GENERATOR | _ASYNC) and not _enters_by_hand(code)


def can_suspend(caller: FrameType) -> bool:
    """Of the block that `caller` is entering.

    A block may outlive the function that enters it, as with ExitStack or contextmanager. Then it
    can be suspended if a coroutine called that function. But if the function is the __enter__ of
    another context manager, the block is part of that one's, and the same question applies there.
    """
    if _is_in_greenlet():
        return True
    frame: FrameType | None = caller
    is_entering = True
    while frame is not None:
        code = frame.f_code
        if is_entering and _runs_straight(code, frame.f_lasti):
            return False
        if code.co_flags & _ASYNC:
            return True
        if code.co_name == "<module>":  # a notebook runs each cell from a coroutine
            return False
        frame = frame.f_back
        is_entering = code.co_name == "__enter__"
    return False


def _is_in_greenlet() -> bool:
    """One of those, as in gevent, can be suspended in any call."""
    get_current = getattr(sys.modules.get("greenlet"), "getcurrent", None)
    return get_current is not None and get_current().parent is not None


def _enters_by_hand(code: CodeType) -> bool:
    """A `with` statement does not mention __enter__, and any other way to call it must."""
    return "__enter__" in code.co_names or any(
        type(constant) is str and constant == "__enter__" for constant in code.co_consts
    )


def _runs_straight(code: CodeType, offset: int) -> bool:
    """Whether the instruction at `offset` begins a `with` statement with no await or yield."""
    known = _remembered.get((id(code), offset))
    if known is None:
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        is_straight = is_plain(code) or not (_enters_by_hand(code) or _has_yield(code, offset))
        known = _remembered[id(code), offset] = is_straight, code
    return known[0]


if sys.version_info >= (3, 11):

    def _has_yield(code: CodeType, offset: int) -> bool:
        """The body is all from which an exception would, in the end, reach the block's handler."""
        operations = code.co_code
        entries = list(_exception_table(code))

        def handler_of(place: int) -> int | None:
            return next((handler for covered, handler in entries if place in covered), None)

        body = offset + 2
        while operations[body] == opmap["CACHE"]:
            body += 2
        own_handler = handler_of(body)
        for place in range(0, len(operations), 2):
            if operations[place] in _YIELDS:
                handler = handler_of(place)
                while handler is not None and handler != own_handler:
                    handler = handler_of(handler)
                if handler == own_handler:
                    return True
        return False

    def _exception_table(code: CodeType) -> Iterator[tuple[range, int]]:
        """Each entry is four numbers, in digits of six bits. Bit 6 says that another follows."""
        numbers = [0]
        for digit in code.co_exceptiontable:
            numbers[-1] = numbers[-1] << 6 | digit & 0x3F
            if not digit & 0x40:
                numbers.append(0)
        for entry in range(0, len(numbers) - 1, 4):
            start, size, handler = numbers[entry : entry + 3]
            yield range(2 * start, 2 * (start + size)), 2 * handler

else:

    def _has_yield(code: CodeType, offset: int) -> bool:
        """The argument of SETUP_WITH is the length of the body."""
        operations = code.co_code
        while operations[offset - 2] == opmap["EXTENDED_ARG"]:
            offset -= 2
        length = 0
        while operations[offset] == opmap["EXTENDED_ARG"]:
            length = (length | operations[offset + 1]) << 8
            offset += 2
        if operations[offset] != opmap["SETUP_WITH"]:
            return True
        end = offset + 2 + 2 * (length | operations[offset + 1])
        return not _YIELDS.isdisjoint(operations[offset:end:2])
