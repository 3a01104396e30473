"""asyncio, in nested functions: a task for each request, several of which may be under way."""

import asyncio
import re
import time

import language
import traffic
from chores import Chores
from plants import Schedule, named


async def serve():
    schedule = Schedule(helper=["computing", "blocking", "awaiting"])
    chores = Chores(schedule)
    loop = asyncio.get_running_loop()
    log = " ".join(language.WORDS[:200])
    secret = re.compile(r"\w+@\w+")

    def compact_cache(entries):
        checksum = 0
        while entries:
            checksum = (checksum * 31 + entries) % 65521
            entries -= 1
        return checksum

    def redact_log(pages):
        return secret.sub("***", log * pages)

    def fit_projection(steps):
        weight = 0.0
        for step in range(steps):
            weight += 0.01 * (language.WEIGHTS[step % 1000] - weight)
        return weight

    def read_vocabulary(seconds):
        time.sleep(seconds)

    async def query_store(seconds):
        await asyncio.sleep(seconds)

    async def embed_text(passages):
        with schedule.request() as plant:
            await asyncio.sleep(0.001)
            match plant.variant:
                case "pure Python":
                    loop.run_in_executor(None, plant.compute, compact_cache, 12000)
                case "C call":
                    loop.run_in_executor(None, plant.compute, redact_log, 20)
                case "computing":
                    plant.compute(fit_projection, 12000)
                case "blocking":
                    plant.block(read_vocabulary)
                case "awaiting":
                    with plant.timed(named(query_store)):
                        await query_store(plant.ms / 1000)
            chores.do(plant)
            return [language.relevance(passage) for passage in passages]

    under_way = set()
    for pause in traffic.pauses(schedule):
        task = asyncio.create_task(embed_text(language.passages()))
        under_way.add(task)
        task.add_done_callback(under_way.discard)
        await asyncio.sleep(pause)
    await asyncio.gather(*under_way)


if __name__ == "__main__":
    asyncio.run(serve())
