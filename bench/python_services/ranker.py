"""Threaded, in classes: a pool of workers ranks the queries of a queue."""

import queue
import threading
import time

import language
import traffic
from chores import Chores
from plants import Schedule


class Reporter(threading.Thread):
    def __init__(self):
        super().__init__(name="reporter", daemon=True)
        self.jobs = queue.SimpleQueue()

    def run(self):
        while plant := self.jobs.get():
            if plant.variant == "pure Python":
                plant.compute(self.build_histogram, 7000)
            else:
                plant.compute(self.find_median, 12)

    def build_histogram(self, samples):
        buckets = [0] * 64
        for sample in range(samples):
            buckets[int(language.WEIGHTS[sample % 1000] * 64)] += 1
        return buckets

    def find_median(self, windows):
        latencies = sorted(language.WEIGHTS * windows)
        return latencies[len(latencies) // 2]


class Ranker:
    def __init__(self):
        self.schedule = Schedule()
        self.chores = Chores(self.schedule)
        self.reporter = Reporter()
        self.queries = queue.Queue()

    def rank(self, passages):
        with self.schedule.request() as plant:
            if plant.kind == "gil":
                self.reporter.jobs.put(plant)
            self.chores.do(plant)
            return sorted(passages, key=language.relevance)

    def work(self):
        while passages := self.queries.get():
            self.rank(passages)

    def serve(self):
        self.reporter.start()
        workers = [threading.Thread(target=self.work, name=f"worker-{i}") for i in range(3)]
        for worker in workers:
            worker.start()
        for pause in traffic.pauses(self.schedule):
            self.queries.put(language.passages())
            time.sleep(pause)
        for _ in workers:
            self.queries.put(None)


if __name__ == "__main__":
    Ranker().serve()
