"""asyncio, in components: a few tasks answer the questions of a queue, from retrieved passages."""

import asyncio
import collections
import dataclasses
import itertools
import json

import language
import outside
import traffic
from plants import Schedule

HELPERS = [
    "awaiting a query",
    "awaiting a straggler",
    "awaiting a batch",
    "awaiting a rate limit",
    "blocking on a client",
    "computing in a tokenizer",
    "computing in a serializer",
    "computing in an executor",
]
CONCURRENCY = 5


@dataclasses.dataclass
class Passage:
    words: list[str]
    score: float = 0


class Tokenizer:
    def __init__(self):
        self.merges = {word[:length] for word in language.WORDS for length in (2, 3)}

    def split_word(self, word):
        pieces = [""]
        for letter in word:
            if pieces[-1] + letter in self.merges:
                pieces[-1] += letter
            else:
                pieces.append(letter)
        return pieces

    def encode(self, length):
        words = itertools.islice(itertools.cycle(language.WORDS), length)
        return collections.Counter(piece for word in words for piece in self.split_word(word))


class Embedder:
    """One task sends the model server all that was asked since its last batch."""

    def __init__(self, network):
        self.network = network
        self.waiting = asyncio.Queue()

    async def embed(self, ms):
        vector = asyncio.get_running_loop().create_future()
        self.waiting.put_nowait((ms, vector))
        return await vector

    async def send_batches(self):
        while True:
            batch = [await self.waiting.get()]
            batch += [self.waiting.get_nowait() for _ in range(self.waiting.qsize())]
            reply = await self.network.ask(max(ms for ms, _ in batch))
            for _, vector in batch:
                vector.set_result(reply)


class Retriever:
    def __init__(self, network):
        self.network = network
        self.embedder = Embedder(network)

    async def search_shard(self, shard, ms):
        await self.network.ask(ms)
        return Passage(language.WORDS[shard::40])

    async def search(self, delays):
        searches = itertools.starmap(self.search_shard, enumerate(delays))
        return [await found for found in asyncio.as_completed(list(searches))]

    def cross_score(self, passages, plant):
        with plant.slows("computing in an executor", self.rerank, self.cross_score) as ms:
            for passage in passages * round(1 + ms * 20):
                passage.score = language.relevance(" ".join(passage.words))
        return sorted(passages, key=lambda passage: passage.score)

    async def rerank(self, passages, plant):
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(None, self.cross_score, passages, plant)

    async def retrieve(self, plant):
        embedder = self.embedder
        with plant.slows("awaiting a batch", embedder.embed, embedder.send_batches) as ms:
            await embedder.embed(0.5 + ms)
        with plant.slows("awaiting a straggler", self.search, self.search_shard) as ms:
            passages = await self.search([0.3, 0.6 + ms, 0.4])
        return await self.rerank(passages, plant)


class RateLimiter:
    def __init__(self):
        self.tokens = 0

    async def acquire(self, cost):
        """A token comes in each millisecond."""
        while self.tokens < cost:
            await asyncio.sleep(0.005)
            self.tokens += 5
        self.tokens -= cost


class Answerer:
    def __init__(self):
        self.schedule = Schedule(HELPERS)
        self.network = outside.AsyncClient()
        self.cache = outside.Client(1)
        self.tokenizer = Tokenizer()
        self.retriever = Retriever(self.network)
        self.limiter = RateLimiter()
        self.questions = asyncio.Queue()

    async def load_conversation(self, ms):
        return await self.network.ask(ms)

    async def complete(self, plant):
        tokenizer = self.tokenizer
        with plant.slows("computing in a tokenizer", tokenizer.encode, tokenizer.split_word) as ms:
            prompt = tokenizer.encode(round(150 + ms * 1100))
        with plant.slows("awaiting a rate limit", self.limiter.acquire) as ms:
            await self.limiter.acquire(ms)
        await self.network.ask(1)
        return prompt.most_common(5)

    def to_json(self, text, sources):
        return json.dumps({"text": text, "sources": list(map(dataclasses.asdict, sources))})

    def cache_response(self, ms):
        """The cache's client is not one for asyncio."""
        self.cache.ask(ms)

    async def answer(self):
        with self.schedule.request() as plant:
            with plant.slows("awaiting a query", self.load_conversation) as ms:
                await self.load_conversation(0.4 + ms)
            passages = await self.retriever.retrieve(plant)
            text = await self.complete(plant)
            with plant.slows("computing in a serializer", self.to_json) as ms:
                response = self.to_json(text, passages * round(1 + ms * 8))
            with plant.slows("blocking on a client", self.cache_response) as ms:
                self.cache_response(0.1 + ms)
            return response

    async def consume(self):
        while await self.questions.get():
            await self.answer()

    async def serve(self):
        await self.network.open(3 * CONCURRENCY)
        batcher = asyncio.create_task(self.retriever.embedder.send_batches())
        consumers = asyncio.gather(*(self.consume() for _ in range(CONCURRENCY)))
        for pause in traffic.pauses(self.schedule):
            self.questions.put_nowait("why?")
            await asyncio.sleep(pause)
        for _ in range(CONCURRENCY):
            self.questions.put_nowait(None)
        await consumers
        batcher.cancel()
        await self.network.close()


if __name__ == "__main__":
    asyncio.run(Answerer().serve())
