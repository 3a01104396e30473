"""tagger.py fork|spawn: learns to tag photos, which a DataLoader's workers get from many places."""

import collections
import fcntl
import functools
import os
import sys
import time

import outside
import torch
from plants import MS, Schedule

STALLS = [
    "blocking on a mount",
    "blocking on every fetch",
    "blocking on a query",
    "blocking in a retry",
    "blocking on a file lock",
]
WORKERS, PREFETCH, BATCH, SIDE, TAGS = 2, 2, 4, 24, 10


class Storage:
    """A worker's connections."""

    def __init__(self):
        self.servers = outside.Client(1)
        self.mount = outside.Mount(f"mask-{os.getpid()}")
        self.cache_path = f"cache-{os.getpid()}"

    def get_photo(self, ms):
        self.servers.ask(ms)
        return torch.rand(3, SIDE + 8, SIDE + 8)

    def select_tags(self, ms):
        self.servers.ask(ms)
        return torch.randint(TAGS, [BATCH])

    def sign_urls(self, throttled_ms):
        pauses = [throttled_ms / 3, throttled_ms * 2 / 3] if throttled_ms else []
        while self.servers.ask(0) and pauses:
            time.sleep(pauses.pop(0) / 1000)

    def add_to_cache(self, tags):
        with open(self.cache_path, "w") as cache:
            fcntl.flock(cache, fcntl.LOCK_EX)
            print(tags.tolist(), file=cache)


@functools.cache
def storage():
    return Storage()


class RandomCrop:
    def __call__(self, photos, plant):
        top, left = torch.randint(8, [2]).tolist()
        return photos[..., top : top + SIDE, left : left + SIDE]


class Occlude:
    def read_mask(self, path):
        with open(path, "rb") as file:
            return len(file.read())

    def __call__(self, photos, plant):
        with plant.slows("blocking on a mount", self.read_mask) as ms:
            rows = self.read_mask(storage().mount.path(ms))
        return photos.index_fill(2, torch.arange(rows), 0)


class Photos(torch.utils.data.Dataset):
    """A batch's key is its plant, which goes back with the batch and has the worker's times."""

    def __init__(self, *transforms):
        self.transforms = transforms

    def download(self, plant):
        with plant.slows("blocking in a retry", Storage.sign_urls) as ms:
            storage().sign_urls(ms)
        with plant.slows("blocking on every fetch", Storage.get_photo) as ms:
            return [storage().get_photo(0.05 + ms / BATCH) for _ in range(BATCH)]

    def label(self, plant):
        with plant.slows("blocking on a query", Storage.select_tags) as ms:
            tags = storage().select_tags(0.3 + ms)
        if plant.variant == "blocking on a file lock":
            outside.hold_lock(storage().cache_path, plant.ms)
        with plant.slows("blocking on a file lock", Storage.add_to_cache):
            storage().add_to_cache(tags)
        return tags

    def __getitem__(self, plant):
        photos = torch.stack(self.download(plant))
        for transform in self.transforms:
            photos = transform(photos, plant)
        return photos, self.label(plant), plant


def sample(schedule, ordered):
    while not schedule.done:
        plant = schedule.take()
        if plant.kind:
            # A stall delays nothing until the prefetched batches are used up.
            plant.ms += (WORKERS * PREFETCH - 1) * schedule.typical_ns() / MS
        ordered.append(plant)
        yield plant


def train(start_method):
    torch.set_num_threads(1)
    schedule, ordered = Schedule(STALLS), collections.deque()
    model = torch.nn.Sequential(
        torch.nn.Conv2d(3, 16, 3),
        torch.nn.BatchNorm2d(16),
        torch.nn.ReLU(),
        torch.nn.Conv2d(16, TAGS, 3),
        torch.nn.AdaptiveAvgPool2d(1),
        torch.nn.Flatten(),
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    loader = torch.utils.data.DataLoader(
        Photos(RandomCrop(), Occlude()),
        batch_size=None,
        sampler=sample(schedule, ordered),
        num_workers=WORKERS,
        prefetch_factor=PREFETCH,
        multiprocessing_context=start_method,
    )
    batches = iter(loader)
    while ordered:
        with schedule.request(ordered.popleft()) as plant:
            photos, tags, returned = next(batches)
            vars(plant).update(vars(returned))
            torch.nn.functional.cross_entropy(model(photos), tags).backward()
            optimizer.step()
            optimizer.zero_grad()


if __name__ == "__main__":
    train(sys.argv[1])
