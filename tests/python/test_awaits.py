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
    stacks = shell.query("select format_stack(id) from callsite")
    assert {("sleep ← fetch ← rows ← handle",), ("Lock.acquire ← locked ← handle",)} <= set(stacks)


def test_an_await_has_the_end_of_a_task_only_if_that_ended_it(shell, python):
    source = """
        import asyncio

        async def work():
            await asyncio.sleep(0)

        async def answer(future):
            future.get_loop().call_soon(future.set_result, None)

        def beside_a_task():
            future = asyncio.get_running_loop().create_future()
            asyncio.create_task(answer(future))
            return future

        async def handle(shared):
            await shared  # foreign
            await asyncio.create_task(work())  # task
            await asyncio.gather(asyncio.gather(work(), work()))  # gather
            await asyncio.wait([asyncio.create_task(work())])  # wait
            await asyncio.shield(work())  # shield
            await beside_a_task()  # future
            await asyncio.wait_for(beside_a_task(), 60)  # future in wait_for
            await asyncio.gather(beside_a_task(), beside_a_task())  # future in gather

        async def main():
            await handle(asyncio.create_task(work()))

        asyncio.run(main())
        """
    calls = record_awaits(shell, python, source)
    has_task = shell.query(
        AWAITS.replace("name", "extract_arg(arg_set_id, 'task_ended_ns') notnull")
    )
    after_tasks = [call for call, row in zip(calls, has_task, strict=True) if row == ("1",)]
    assert after_tasks == ["handle:task", "handle:gather", "handle:wait", "handle:shield"]


def test_a_loop_states_its_polls_while_a_frame_awaits(shell, python):
    source = """
        import asyncio, time

        async def go_round(rounds):
            for _ in range(rounds):
                time.sleep(0.001)
                await asyncio.sleep(0)

        async def handle():
            await go_round(5)

        async def main():
            await go_round(3)
            await handle()
            await go_round(3)

        asyncio.run(main())
        """
    record_awaits(shell, python, source)
    assert shell.query("select count(*) from instant where category = 'await.poll'") == [("5",)]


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


def check_named_coroutines(shell, weft, python, load):
    del shell.environment["WEFT_OPTIONS"]
    shell.write(
        "app.py",
        """
        import asyncio, sys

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

        async def query(number):
            loop = asyncio.get_running_loop()
            answer = loop.create_future()
            log = asyncio.create_task(write_log(number))
            loop.call_later(delay(number, 35), answer.set_result, None)
            await answer
            await log

        async def write_log(number):
            await asyncio.sleep(delay(number, 35) - 0.001)

        async def crunch():
            while True:
                sum(range(10_000))
                await asyncio.sleep(0)

        async def heartbeat():
            while True:
                await asyncio.sleep(0.02)

        async def handle(number):
            beside = asyncio.create_task(heartbeat())
            await fetch_features(number)
            await asyncio.gather(load_user(number), load_items(number))
            await asyncio.wait_for(rank(number), 60)
            await audit(number)
            await query(number)
            beside.cancel()

        async def main():
            if hasattr(asyncio, "eager_task_factory"):
                asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
            load = sys.argv[1] == "busy" and asyncio.create_task(crunch())
            for number in range(40):
                await handle(number)

        asyncio.run(main())
        """,
    )
    shell.output_of(f"{weft} record --per handle -- {python} app.py {load}")
    (stream,) = shell.explain("trace.weft --deadline 1ns")["streams"]
    named = {
        frame["frame"]: cause["function"]
        for frame in stream["slow"]
        for cause in frame["causes"]
        if (cause["kind"], cause["culprit"]) == ("sleep", "handle")
    }
    planted = {10: "fetch_features", 15: "load_user", 20: "load_items", 25: "rank", 30: "audit"}
    planted[35] = "query"
    assert {number: named[number] for number in planted} == planted


@pytest.mark.heavy
@pytest.mark.parametrize("load", ["idle", "busy"])
def test_explain_names_the_coroutine(shell, python, load):
    check_named_coroutines(shell, "weft", python, load)


@pytest.mark.heavy
@pytest.mark.parametrize("load", ["idle", "busy"])
def test_it_does_so_without_root(shell, users_weft, load):
    check_named_coroutines(shell, users_weft, DEBIAN_PYTHON, load)
