"""Where a frame's coroutines were suspended. tests/functions has the analysis, with exact times."""

import re

import pytest
from support import DEBIAN_PYTHON

AWAITS = "select name from instant where category = 'await' order by ts"
OWN_CALL = re.compile(r"(\w+) \([^()]*app\.py:(\d+)\)")


def record_awaits(shell, python, source):
    """For each await, its calls in the program: the function, and the comment on that line."""
    lines = shell.write("app.py", source).read_text().splitlines()
    assert shell.output_of(f"weft record --per handle -- {python} app.py") == ""
    return [
        " ".join(
            f"{function}:{lines[int(line) - 1].partition('# ')[2]}"
            for function, line in OWN_CALL.findall(name)
        )
        for (name,) in shell.query(AWAITS)
    ]


def test_each_await_has_its_calls(shell, python):
    source = """
        import asyncio

        class Awaitable:
            def __await__(self):
                return fetch().__await__()

        async def fetch():
            await asyncio.sleep(0.001)  # sleep

        async def rows():
            yield 1
            await fetch()  # row
            yield 2

        async def locked(lock):
            asyncio.get_running_loop().call_soon(lock.release)
            await lock.acquire()  # lock

        async def handle(lock):
            await fetch()  # plain
            await Awaitable()  # wrapped
            async for _ in rows():  # loop
                pass
            await locked(lock)  # locked
            await asyncio.gather(fetch())  # gather

        async def main():
            lock = asyncio.Lock()
            await lock.acquire()
            await fetch()
            await handle(lock)
            await fetch()

        asyncio.run(main())
        """
    assert record_awaits(shell, python, source) == [
        "fetch:sleep handle:plain",
        "fetch:sleep handle:wrapped",
        "fetch:sleep rows:row handle:loop",
        "locked:lock handle:locked",
        "fetch:sleep",
        "handle:gather",
    ]
    assert shell.query("select count(*) from instant where category = 'await.end'") == [("1",)]
    stacks = shell.query("select format_stack(id) from callsite")
    assert {("sleep ← fetch ← rows ← handle",), ("Lock.acquire ← locked ← handle",)} <= set(stacks)


def test_a_helper_that_catches_an_exception_awaits_anew(shell, python):
    source = """
        import asyncio

        async def connect():
            future = asyncio.get_running_loop().create_future()
            future.get_loop().call_soon(future.set_exception, OSError())
            await future  # future

        async def retry():
            for attempt in range(3):
                try:
                    await connect()  # attempt
                except OSError:
                    if attempt == 1:
                        await asyncio.sleep(0.001)  # pause

        async def handle():
            await retry()  # retry
            await asyncio.sleep(0)  # last

        asyncio.run(handle())
        """
    attempt = "connect:future retry:attempt handle:retry"
    expected = [attempt, attempt, "retry:pause handle:retry", attempt, "handle:last"]
    assert record_awaits(shell, python, source) == expected


def test_a_deep_chain_keeps_its_innermost_calls_and_runs_no_audit_hook(shell, python):
    source = """
        import asyncio, sys

        async def descend(depth):
            if depth:
                return await descend(depth - 1)  # down
            sys.addaudithook(lambda event, _: is_awaiting and print(event))
            await asyncio.sleep(0)  # bottom

        async def handle():
            global is_awaiting
            is_awaiting = True
            await descend(200)
            is_awaiting = False

        coroutine = handle()
        coroutine.send(None)
        next(coroutine.__await__(), None)
        """
    (calls,) = record_awaits(shell, python, source)
    assert calls.startswith("descend:bottom descend:down descend:down")


def check_named_coroutines(shell, weft, python):
    del shell.environment["WEFT_OPTIONS"]
    shell.write(
        "app.py",
        """
        import asyncio

        def delay(number, planted):
            return 0.3 if number == planted else 0.002

        async def fetch_features(number):
            await asyncio.sleep(delay(number, 10))

        async def load_user(number):
            await asyncio.sleep(delay(number, 15))

        async def load_items(number):
            await asyncio.sleep(delay(number, 20))

        async def rank(number):
            await asyncio.sleep(delay(number, 25))

        async def audit(number):
            await asyncio.wait_for(asyncio.sleep(delay(number, 30)), 60)

        async def heartbeat():
            while True:
                await asyncio.sleep(0.02)

        async def handle(number):
            beside = asyncio.create_task(heartbeat())
            await fetch_features(number)
            await asyncio.gather(load_user(number), load_items(number))
            await asyncio.wait_for(rank(number), 60)
            await audit(number)
            beside.cancel()

        async def main():
            if hasattr(asyncio, "eager_task_factory"):
                asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
            for number in range(40):
                await handle(number)

        asyncio.run(main())
        """,
    )
    shell.output_of(f"{weft} record --per handle -- {python} app.py")
    (stream,) = shell.explain("trace.weft --deadline 1ns")["streams"]
    named = {
        frame["frame"]: cause["function"]
        for frame in stream["slow"]
        for cause in frame["causes"]
        if (cause["kind"], cause["culprit"]) == ("sleep", "handle")
    }
    planted = {10: "fetch_features", 15: "load_user", 20: "load_items", 25: "rank", 30: "audit"}
    assert {number: named[number] for number in planted} == planted


@pytest.mark.heavy
def test_explain_names_the_coroutine(shell, python):
    check_named_coroutines(shell, "weft", python)


@pytest.mark.heavy
def test_it_does_so_without_root(shell, users_weft):
    check_named_coroutines(shell, users_weft, DEBIAN_PYTHON)
