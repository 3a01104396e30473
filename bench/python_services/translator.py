"""Threaded, in layers: each request gets a thread, and passes through middleware to a model."""

import dataclasses
import difflib
import functools
import hashlib
import itertools
import subprocess
import threading
import time
import unicodedata

import language
import outside
import traffic
from plants import Plant, Schedule

HELPERS = [
    "computing in C",
    "computing in a library",
    "computing in a generator",
    "computing deep down",
    "computing in shared code",
    "blocking on a socket",
    "blocking in a sleep",
    "blocking on a tool",
]


@dataclasses.dataclass
class Request:
    text: str
    plant: Plant


def vocabulary(count):
    return itertools.islice(itertools.cycle(language.WORDS), round(count))


def normalize(word):
    return unicodedata.normalize("NFKC", word).strip(".,;").casefold()


def edit_distance(left, right):
    row = list(range(len(right) + 1))
    for i, a in enumerate(left, 1):
        above, row = row, [i]
        for j, b in enumerate(right):
            row.append(min(row[j] + 1, above[j + 1] + 1, above[j] + (a != b)))
    return row[-1]


class Accounts:
    """Middleware: who asks, and whether they may."""

    def __init__(self, inner):
        self.inner = inner
        self.database = outside.Client(6)

    def __call__(self, request):
        with request.plant.slows("computing in C", self.verify_key) as ms:
            if ms:
                self.verify_key(round(ms * 3000))
        self.load_preferences()
        with request.plant.slows("blocking in a sleep", self.throttle) as ms:
            self.throttle(time.monotonic() + ms / 1000)
        translation = self.inner(request)
        with request.plant.slows("blocking on a socket", self.charge_quota) as ms:
            self.charge_quota(0.3 + ms)
        return translation

    def verify_key(self, rounds):
        return hashlib.pbkdf2_hmac("sha256", b"key", b"salt", rounds)

    def load_preferences(self):
        return self.database.ask(0.5)

    def throttle(self, not_before):
        while time.monotonic() < not_before:
            time.sleep(0.004)

    def charge_quota(self, ms):
        return self.database.ask(ms) == b"ok\n"


class Documents:
    """Middleware: splits a document into sentences for the model."""

    def __init__(self, inner):
        self.inner = inner

    def __call__(self, request):
        with request.plant.slows("blocking on a tool", self.convert_attachment) as ms:
            if ms:
                self.convert_attachment(ms)
        with request.plant.slows("computing in a generator", self.sentences) as ms:
            sentences = list(self.sentences("<p class=x>" * round(ms * 2500) + request.text))
        return ". ".join(self.inner(sentences, request.plant))

    def convert_attachment(self, ms):
        return subprocess.run(outside.tool_command(ms), capture_output=True, check=True).stdout

    def sentences(self, markup):
        text, in_tag = "", False
        for letter in markup:
            if letter in "<>":
                in_tag = letter == "<"
            elif letter == " " and len(text) > 400:
                yield text
                text = ""
            elif not in_tag:
                text += letter
        yield text


class Model:
    def __init__(self):
        self.glossary = self.load_glossary(2000)

    def __call__(self, sentences, plant):
        with plant.slows("computing in shared code", self.load_glossary) as ms:
            if ms:
                self.glossary = self.load_glossary(2000 + ms * 4000)
        with plant.slows("computing in a library", self.recall_similar) as ms:
            self.recall_similar(sentences[0][:6], 20 + ms * 250)
        # The plant is for one sentence only.
        return map(self.decode, sentences, itertools.chain([plant], itertools.repeat(Plant())))

    def load_glossary(self, terms):
        return {normalize(term): term[::-1] for term in vocabulary(terms)}

    def recall_similar(self, phrase, remembered):
        return difflib.get_close_matches(phrase, vocabulary(remembered))

    def decode(self, sentence, plant):
        words = self.prepare(sentence, plant)
        return " ".join(self.glossary.get(word, word) for word in words)

    def prepare(self, sentence, plant):
        first, *others = map(normalize, sentence.split() or [""])
        with plant.slows("computing deep down", self.correct_spelling, edit_distance) as ms:
            return [self.correct_spelling(f"{first:x<6.6}", 2 + ms * 80), *others]

    def correct_spelling(self, word, candidates):
        return min(vocabulary(candidates), key=functools.partial(edit_distance, word))


class Translator:
    def __init__(self):
        self.schedule = Schedule(HELPERS)
        self.application = Accounts(Documents(Model()))

    def translate(self, text):
        with self.schedule.request() as plant:
            return self.application(Request(text, plant))

    def serve(self):
        for pause in traffic.pauses(self.schedule):
            threading.Thread(target=self.translate, args=[language.passages()[0][:4000]]).start()
            time.sleep(pause)


if __name__ == "__main__":
    Translator().serve()
