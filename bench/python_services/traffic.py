"""When requests come. Run with a port, it is a client that asks until the server says "bye"."""

import random
import socket
import sys
import time


def pauses(schedule):
    """The seconds between requests, which come whether or not the last has been answered."""
    pace = random.Random(0)
    while not schedule.done:
        yield pace.uniform(0.007, 0.014)


def client_command(port):
    return [sys.executable, __file__, str(port)]


def ask(port):
    pace = random.Random(0)
    with socket.create_connection(("127.0.0.1", port)) as server, server.makefile("rb") as answers:
        while True:
            server.sendall(b"next\n")
            if answers.readline() in (b"bye\n", b""):
                return
            time.sleep(pace.uniform(0.002, 0.007))


if __name__ == "__main__":
    ask(int(sys.argv[1]))
