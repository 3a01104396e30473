"""Stands in for other people's servers and tools. Each takes as long as it is told to.

They are not in Python, so that the only Python function to blame is the one that asked.
"""

import asyncio
import queue
import socket
import subprocess

# The second `read` only waits: a client sends nothing more until it has its answer.
SERVER = 'while read -r seconds; do read -rt "$seconds"; echo ok; done'


def connect():
    """The server ends when the socket is closed."""
    ours, theirs = socket.socketpair()
    with theirs:
        subprocess.Popen(["bash", "-c", SERVER], stdin=theirs, stdout=theirs)
    return ours


def question(ms):
    return b"%f\n" % (ms / 1000)


def tool_command(ms):
    return ["sleep", f"{ms / 1000:f}"]


class Client:
    def __init__(self, connections):
        self.idle = queue.LifoQueue()
        for _ in range(connections):
            self.idle.put(connect())

    def ask(self, ms):
        connection = self.idle.get()
        try:
            connection.sendall(question(ms))
            return connection.recv(64)
        finally:
            self.idle.put(connection)


class AsyncClient:
    def __init__(self):
        self.idle = asyncio.LifoQueue()

    async def open(self, connections):
        for _ in range(connections):
            self.idle.put_nowait(await asyncio.open_connection(sock=connect()))

    async def close(self):
        while not self.idle.empty():
            self.idle.get_nowait()[1].close()

    async def ask(self, ms):
        reader, writer = connection = await self.idle.get()
        try:
            writer.write(question(ms))
            return await reader.readline()
        finally:
            self.idle.put_nowait(connection)
