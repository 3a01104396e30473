"""A service that knows nothing of Weft. Three things make some of its requests slow."""

import json
import queue
import threading
import time

requests = queue.Queue()
history = [{"id": number, "scores": [number / 7] * 8} for number in range(15_000)]
sessions = []


def upload_statistics():
    return len(json.dumps(history))


def report():
    while True:
        time.sleep(1.1)
        upload_statistics()


def load_labels(model):
    return sorted(f"{model}/{number * 7919 % 100_003}" for number in range(100_000))


def handle(number):
    time.sleep(0.007)  # stands for the accelerator
    if number % 150 == 75:
        load_labels("detector")
    sessions.append([[number] for _ in range(2_000)])
    return sum(score * score for score in range(20_000))


def serve():
    while True:
        handle(requests.get())
        requests.task_done()


threading.Thread(target=report, name="reporter", daemon=True).start()
threading.Thread(target=serve, name="worker", daemon=True).start()
for number in range(300):
    requests.put(number)
    requests.join()
