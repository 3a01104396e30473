"""speech.py fork|spawn: trains on a stream of clips, which a DataLoader's workers download."""

import collections
import concurrent.futures
import itertools
import multiprocessing
import subprocess
import sys
import time

import outside
import torch
from plants import MS, Schedule

STALLS = ["blocking on a socket", "blocking in a sleep", "blocking on a tool", "blocking on a pool"]
WORKERS, PREFETCH, BATCH, BANDS = 2, 3, 8, 40


class Clips(torch.utils.data.IterableDataset):
    """Each worker has a queue of shards to read. A shard is one batch, and comes with its plant."""

    def __init__(self, shards):
        self.shards = shards

    def __iter__(self):
        self.bucket = outside.Client(2)
        self.downloads = concurrent.futures.ThreadPoolExecutor(1)
        shards = self.shards[torch.utils.data.get_worker_info().id]
        for plant in iter(shards.get, None):
            for waveform in self.read_shard(plant):
                yield self.spectrogram(waveform), plant

    def read_shard(self, plant):
        with plant.slows("blocking in a sleep", self.back_off) as ms:
            if ms:
                self.back_off(ms)
        self.look_up_manifest()
        with plant.slows("blocking on a socket", self.download_audio) as ms:
            waveforms = self.download_audio(0.5 + ms)
        with plant.slows("blocking on a pool", self.join_transcripts, self.fetch_transcript) as ms:
            self.join_transcripts([0.1 + ms / 2] * 2)
        yield from waveforms[:-1]
        with plant.slows("blocking on a tool", self.transcode) as ms:
            if ms:
                self.transcode(ms)
        yield waveforms[-1]

    def back_off(self, ms):
        for share in 1, 2, 4:
            time.sleep(ms * share / 7000)

    def look_up_manifest(self):
        return self.bucket.ask(0.3)

    def download_audio(self, ms):
        self.bucket.ask(ms)
        return [torch.randn(4000 - 100 * clip) for clip in range(BATCH)]

    def fetch_transcript(self, ms):
        return self.bucket.ask(ms).decode()

    def join_transcripts(self, parts):
        return "".join(self.downloads.map(self.fetch_transcript, parts))

    def transcode(self, ms):
        return subprocess.check_output(outside.tool_command(ms))

    def spectrogram(self, waveform):
        return torch.fft.rfft(waveform.unfold(0, 128, 64))[:, :BANDS].abs().log1p()


def pad(samples):
    """The plant comes back with the batch, and has the worker's times."""
    clips, plants = zip(*samples, strict=True)
    return {"audio": torch.nn.utils.rnn.pad_sequence(clips, batch_first=True), "plant": plants[-1]}


class Trainer:
    def __init__(self, context):
        self.schedule = Schedule(STALLS)
        self.model = torch.nn.Sequential(
            torch.nn.Conv1d(BANDS, 96, 5, padding=2),
            torch.nn.GELU(),
            torch.nn.Conv1d(96, BANDS, 5, padding=2),
        )
        self.optimizer = torch.optim.AdamW(self.model.parameters())
        shards = [context.SimpleQueue() for _ in range(WORKERS)]
        self.next_worker = itertools.cycle(shards)
        self.assigned = collections.deque()
        self.loader = torch.utils.data.DataLoader(
            Clips(shards),
            batch_size=BATCH,
            collate_fn=pad,
            num_workers=WORKERS,
            prefetch_factor=PREFETCH,
            multiprocessing_context=context,
        )

    def assign_shard(self):
        """Gives the next worker a shard, or at the end None."""
        plant = None if self.schedule.done else self.schedule.take()
        if plant:
            self.assigned.append(plant)
        if plant and plant.kind:
            # A stall delays nothing until the prefetched batches are used up.
            plant.ms += (WORKERS * PREFETCH - 1) * self.schedule.typical_ns() / MS
        next(self.next_worker).put(plant)

    def learn(self, audio):
        self.optimizer.zero_grad()
        torch.nn.functional.l1_loss(self.model(audio), audio).backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimizer.step()

    def fit(self):
        for _ in range(WORKERS * PREFETCH):
            self.assign_shard()
        batches = iter(self.loader)
        while self.assigned:
            self.assign_shard()
            with self.schedule.request(self.assigned.popleft()) as plant:
                batch = next(batches)
                vars(plant).update(vars(batch["plant"]))
                self.learn(batch["audio"].transpose(1, 2))


if __name__ == "__main__":
    torch.set_num_threads(1)
    Trainer(multiprocessing.get_context(sys.argv[1])).fit()
