"""Threaded, as a pipeline: a pool of threads takes each payment through a list of checks."""

import concurrent.futures
import csv
import functools
import itertools
import re
import sqlite3
import threading
import time

import language
import outside
import traffic
from plants import Schedule

HELPERS = [
    "blocking on a query",
    "blocking in a retry",
    "blocking on a lock",
    "blocking on a future",
    "computing in a recursion",
    "computing in a regex",
    "computing in SQLite",
    "computing on a cache miss",
]
ARTICLE = {"name": "lamp", "price": 12.5, "tags": ["home", "light"]}
EMAIL = re.compile(r"[\w.]+@[\w.]+")

schedule = Schedule(HELPERS)
backends = outside.Client(8)
background = concurrent.futures.ThreadPoolExecutor(3, "background")
per_thread = threading.local()


def call_backend(ms, outage_ms=0):
    """Asks again, after ever longer pauses, until the outage is over."""
    back_at, pause = time.monotonic() + outage_ms / 1000, 0.003
    while (answer := backends.ask(ms)) and time.monotonic() < back_at:
        time.sleep(pause)
        pause *= 1.2
    return len(answer)


def validate(value):
    if isinstance(value, dict):
        return all(key.isidentifier() and validate(field) for key, field in value.items())
    if isinstance(value, list):
        return all(map(validate, value))
    return isinstance(value, str | float)


def mask_emails(note):
    """It takes quadratic time on a long word."""
    return EMAIL.sub("***", note)


def check_order(plant):
    with plant.slows("computing in a recursion", validate) as ms:
        valid = validate({"basket": [ARTICLE] * round(20 + ms * 650)})
    with plant.slows("computing in a regex", mask_emails) as ms:
        note = mask_emails("for ann@example.org, order " + "f" * round(780 * ms**0.5))
    return valid * language.novelty(note)


class Customer:
    def profile(self, ms):
        return call_backend(ms)

    def country(self, outage_ms):
        return call_backend(0.2, outage_ms)

    def similar_payments(self, recent):
        query = """SELECT count(*) FROM payments AS own, payments AS other
                   WHERE own.rowid <= ? AND abs(own.amount - other.amount) < 0.01"""
        return per_thread.ledger.execute(query, [recent]).fetchone()[0]

    def risk(self, plant):
        with plant.slows("blocking on a query", self.profile) as ms:
            risk = self.profile(0.6 + ms)
        with plant.slows("blocking in a retry", self.country) as ms:
            risk += self.country(ms)
        with plant.slows("computing in SQLite", self.similar_payments) as ms:
            return risk + self.similar_payments(round(2 + ms * 15))


def check_customer(plant):
    return Customer().risk(plant)


class Rates:
    def __init__(self):
        self.lock = threading.Lock()
        self.euro = 1

    def refresh(self, ms):
        with self.lock:
            self.euro = call_backend(ms)

    def convert(self, amount):
        with self.lock:
            return amount * self.euro


rates = Rates()


@functools.lru_cache(maxsize=2)
def load_merchants(count):
    rows = itertools.islice(itertools.cycle(language.WORDS), count)
    table = csv.DictReader((f"{name},{len(name)}" for name in rows), ["name", "risk"])
    return {row["name"]: float(row["risk"]) for row in table}


def check_merchant(plant):
    with plant.slows("blocking on a lock", rates.convert, rates.refresh):
        amount = rates.convert(ARTICLE["price"])
    with plant.slows("computing on a cache miss", load_merchants) as ms:
        return amount * load_merchants(round(100 + ms * 600))[language.WORDS[0]]


def ask_bureau(ms):
    return call_backend(ms)


def second_opinions(delays):
    opinions = [background.submit(ask_bureau, ms) for ms in delays]
    return max(opinion.result(timeout=5) for opinion in opinions)


def consult_models(plant):
    own = language.relevance(language.passages()[0])
    with plant.slows("blocking on a future", second_opinions, ask_bureau) as ms:
        return own + second_opinions([0.3, 0.5 + ms])


def assess_payment():
    with schedule.request() as plant:
        if plant.variant == "blocking on a lock":
            background.submit(rates.refresh, plant.ms)
        checks = check_order, check_customer, check_merchant, consult_models
        return sum(check(plant) for check in checks)


def open_ledger():
    per_thread.ledger = ledger = sqlite3.connect(":memory:")
    ledger.execute("CREATE TABLE payments (amount)")
    ledger.executemany("INSERT INTO payments VALUES (?)", zip(language.WEIGHTS))


if __name__ == "__main__":
    with concurrent.futures.ThreadPoolExecutor(4, "assessor", open_ledger) as assessors:
        verdicts = []
        for pause in traffic.pauses(schedule):
            verdicts.append(assessors.submit(assess_payment))
            time.sleep(pause)
        for verdict in verdicts:
            verdict.result()
