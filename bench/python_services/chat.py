"""asyncio, in classes: a stream server, whose client is another process."""

import asyncio
import pickle

import language
import traffic
from chores import Chores
from plants import Schedule


class History:
    @staticmethod
    def count_pairs(turns):
        pairs = {}
        for turn in range(turns):
            pair = turn % 61 * 64 + turn % 53
            pairs[pair] = pairs.get(pair, 0) + 1
        return pairs

    @classmethod
    def checkpoint(cls, conversations):
        return pickle.dumps(language.WEIGHTS * conversations)


class Chat:
    def __init__(self):
        self.schedule = Schedule()
        self.chores = Chores(self.schedule)

    async def generate(self, passages, plant):
        match plant.variant:
            case "pure Python":
                self.chores.background.submit(plant.compute, History.count_pairs, 7000)
            case "C call":
                self.chores.background.submit(plant.compute, History.checkpoint, 50)
        self.chores.do(plant)
        for passage in passages:
            yield language.relevance(passage)
            await asyncio.sleep(0)

    async def reply(self, writer):
        with self.schedule.request() as plant:
            tokens = [token async for token in self.generate(language.passages(), plant)]
            writer.write(b"bye\n" if self.schedule.done else b"%f\n" % sum(tokens))
            await writer.drain()

    async def converse(self, reader, writer):
        while await reader.readline():
            await self.reply(writer)
        writer.close()

    async def serve(self):
        async with await asyncio.start_server(self.converse, "127.0.0.1", 0) as server:
            port = server.sockets[0].getsockname()[1]
            client = await asyncio.create_subprocess_exec(*traffic.client_command(port))
            await client.wait()


if __name__ == "__main__":
    asyncio.run(Chat().serve())
