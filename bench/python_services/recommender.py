"""asyncio, in plain functions: requests overlap, and each fans out to several sources."""

import asyncio
import copy
import logging
import operator
import time

import language
import outside
import traffic
from plants import Schedule

HELPERS = [
    "awaiting in a gather",
    "awaiting with a timeout",
    "awaiting a thread",
    "awaiting in a generator",
    "blocking in a logger",
    "blocking in a sleep",
    "computing in shared code",
    "computing in a subtask",
]
ITEMS = [language.WEIGHTS[start : start + 32] for start in range(900)]
RULES = {"regions": [{"name": word, "blocked": [1, 2, 3]} for word in language.WORDS[:5]]}

schedule = Schedule(HELPERS)
store = outside.AsyncClient()
audit = logging.getLogger("audit")


class AuditHandler(logging.Handler):
    def __init__(self):
        super().__init__()
        self.collector = outside.Client(1)

    def emit(self, record):
        self.collector.ask(record.ms)


def similarity(left, right):
    return sum(map(operator.mul, left, right))


async def renew_token(ms):
    for _ in range(3):
        await asyncio.sleep(ms / 3000)


async def authorize(plant):
    with plant.slows("awaiting with a timeout", renew_token) as ms:
        if ms:
            await asyncio.wait_for(renew_token(ms), timeout=5)


async def fetch_history(ms):
    return ITEMS[len(await store.ask(ms))]


async def fetch_trending():
    return ITEMS[: 50 * len(await store.ask(2))]


def resolve_rules(overrides):
    return [copy.deepcopy(RULES) for _ in range(overrides)][-1]


async def user_taste(plant):
    with plant.slows("awaiting in a gather", user_taste, fetch_history) as ms:
        return await fetch_history(1 + ms)


async def allowed_items(plant):
    items = await fetch_trending()
    with plant.slows("computing in a subtask", resolve_rules) as ms:
        rules = resolve_rules(1 + round(ms * 15))
    return items[len(rules["regions"]) :]


async def sponsored_pages(pages):
    for page in range(pages):
        await store.ask(1)
        yield ITEMS[-1 - page]


def read_embeddings(ms):
    time.sleep(ms / 1000)
    return ITEMS[500:520]


async def load_cold_items(ms):
    return await asyncio.to_thread(read_embeddings, ms)


async def gather_candidates(plant):
    taste, items = await asyncio.gather(user_taste(plant), allowed_items(plant))
    with plant.slows("awaiting in a generator", sponsored_pages) as ms:
        items += [item async for item in sponsored_pages(1 + round(ms / 1.4))]
    with plant.slows("awaiting a thread", load_cold_items, read_embeddings) as ms:
        if ms:
            items += await load_cold_items(ms)
    return taste, items


def poll_experiments(ms):
    """A client library that was not written for asyncio."""
    time.sleep(ms / 1000)


def diversify(items, pool):
    rivals = [ITEMS[index % len(ITEMS)] for index in range(pool)]
    return sorted(items, key=lambda item: max(similarity(item, rival) for rival in rivals))


def choose(taste, items, plant):
    with plant.slows("blocking in a sleep", poll_experiments) as ms:
        if ms:
            poll_experiments(ms)
    items.sort(key=lambda item: -similarity(taste, item))
    with plant.slows("computing in shared code", diversify) as ms:
        return diversify(items[:20], 3 + round(ms * 35))


async def recommend():
    with schedule.request() as plant:
        await authorize(plant)
        chosen = choose(*await gather_candidates(plant), plant)
        with plant.slows("blocking in a logger", AuditHandler.emit) as ms:
            audit.warning("showed %d items", len(chosen), extra={"ms": ms})
        return chosen


async def serve():
    audit.addHandler(AuditHandler())
    await store.open(12)
    requests = []
    for pause in traffic.pauses(schedule):
        requests.append(asyncio.create_task(recommend()))
        await asyncio.sleep(pause - 0.005)
    await asyncio.gather(*requests)
    await store.close()


if __name__ == "__main__":
    asyncio.run(serve())
