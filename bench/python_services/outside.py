"""Stands in for other people's servers and tools. Each takes as long as it is told to.

They are not in Python, so that the only Python function to blame is the one that asked.
"""

import asyncio
import fcntl
import os
import queue
import socket
import subprocess

# The second `read` only waits: a client sends nothing more until it has its answer.
SERVER = 'while read -r seconds; do read -rt "$seconds"; echo ok; done'
FILE_SERVER = 'while read -r seconds; do read -rt "$seconds"; echo ok >"$0"; done'


def connect(script=SERVER, *arguments):
    """The server ends when the socket is closed."""
    ours, theirs = socket.socketpair()
    with theirs:
        subprocess.Popen(["bash", "-c", script, *arguments], stdin=theirs, stdout=theirs)
    return ours


def question(ms):
    return b"%f\n" % (ms / 1000)


def hold_lock(path, ms):
    """Another process has the file's lock for so long."""
    with open(path, "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        subprocess.Popen(["sleep", f"{ms / 1000:f}"], stdin=file)


class Mount:
    """A network file system with one file, which is a named pipe."""

    def __init__(self, name):
        os.mkfifo(name)
        self.name, self.server = name, connect(FILE_SERVER, name)

    def path(self, ms):
        """The file can be read once, and takes so long to open."""
        self.server.sendall(question(ms))
        return self.name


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
