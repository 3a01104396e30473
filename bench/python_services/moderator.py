"""Threaded, in decorated functions: a socket server, whose client is another process."""

import collections
import functools
import json
import socketserver
import subprocess
import threading

import language
import traffic
from chores import Chores
from plants import Schedule

schedule = Schedule()
chores = Chores(schedule)
calls = collections.Counter()


def counted(function):
    @functools.wraps(function)
    def wrapper(*args):
        calls[function.__name__] += 1
        return function(*args)

    return wrapper


@counted
def expire_tokens(tokens):
    expired = 0
    for token in range(tokens):
        if token * 2654435761 % 97 < 3:
            expired += 1
    return expired


@counted
def upload_statistics(windows):
    return json.dumps({"calls": calls, "scores": language.WEIGHTS * windows})


@counted
def moderate_post(passages):
    with schedule.request() as plant:
        score = language.relevance(passages[0])
        match plant.variant:
            case "pure Python":
                chores.background.submit(plant.compute, expire_tokens, 12000)
            case "C call":
                chores.background.submit(plant.compute, upload_statistics, 2)
        chores.do(plant)
        return max(score, *map(language.relevance, passages[1:]))


class Connection(socketserver.StreamRequestHandler):
    def handle(self):
        for _ in self.rfile:
            score = moderate_post(language.passages())
            self.wfile.write(b"bye\n" if schedule.done else b"%f\n" % score)


if __name__ == "__main__":
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Connection) as server:
        threading.Thread(target=server.serve_forever, args=[0.1], name="listener").start()
        subprocess.run(traffic.client_command(server.server_address[1]))
        server.shutdown()
