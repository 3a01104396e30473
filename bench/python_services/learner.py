"""learner.py train|evaluate fork|spawn: a PyTorch loop, fed by a DataLoader's workers."""

import collections
import sys

import torch
from plants import Plant, Schedule

FEATURES, BATCH = 512, 32


class Recordings(torch.utils.data.Dataset):
    def decode_oversized(self, samples):
        level = 0
        for sample in range(samples):
            level = (level * 7 + sample) % 32749
        return level

    def __getitem__(self, key):
        index, plant = key
        if plant.kind == "slow-worker":
            plant.compute(self.decode_oversized, 12000)
        return torch.full([FEATURES], index / BATCH), plant


def collate(samples):
    """The first sample brings its plant back, with the worker's times."""
    return torch.stack([features for features, _ in samples]), samples[0][1]


def main(task, start_method):
    torch.set_num_threads(1)
    schedule = Schedule()
    ordered = collections.deque()

    def batches():
        while not schedule.done:
            ordered.append(schedule.take())
            yield [(index, Plant() if index else ordered[-1]) for index in range(BATCH)]

    training = task == "train"
    hidden = 768 if training else 2048
    model = torch.nn.Sequential(
        torch.nn.Linear(FEATURES, hidden), torch.nn.ReLU(), torch.nn.Linear(hidden, FEATURES)
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001) if training else None
    loader = torch.utils.data.DataLoader(
        Recordings(),
        batch_sampler=batches(),
        collate_fn=collate,
        num_workers=2 if training else 1,
        multiprocessing_context=start_method,
    )
    steps = iter(loader)
    while ordered:
        with schedule.request(ordered.popleft()) as plant, torch.set_grad_enabled(training):
            features, returned = next(steps)
            vars(plant).update(vars(returned))
            loss = torch.nn.functional.mse_loss(model(features), features)
            if training:
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()


if __name__ == "__main__":
    main(*sys.argv[1:3])
