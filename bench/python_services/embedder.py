"""asyncio, in nested functions: a task for each request, several of which may be under way."""

import asyncio
import re

import language
import traffic
from chores import Chores
from plants import Schedule


async def serve():
    schedule = Schedule()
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

    async def embed_text(passages):
        with schedule.request() as plant:
            await asyncio.sleep(0.001)
            match plant.variant:
                case "pure Python":
                    loop.run_in_executor(None, plant.compute, compact_cache, 12000)
                case "C call":
                    loop.run_in_executor(None, plant.compute, redact_log, 20)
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
