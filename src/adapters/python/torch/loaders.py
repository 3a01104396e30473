"""A DataLoader's waits, its workers' fetches, and the flows between them.

Nothing is added to what the processes send each other. Both sides know the worker, the pass and
the batch, and each works out the flow's id from those.
"""

import os
import sys
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import torch_native as native
    from modules import modules
    from watchers import LoopCall, Slice, Watching, torch, watch_private

START = "DataLoader start"


def flow_of_batch(worker_pid: int, worker_seed: int, passes: int, batch: int) -> int:
    """The hash of integers is the same in every process."""
    return hash((worker_pid, worker_seed, passes, batch)) | 1


def stream_of(iterator: Any) -> str:
    """Batches of another size or kind take another time, and must not be compared."""
    dataset = type(iterator._dataset).__name__
    if type(iterator._index_sampler) is torch.utils.data.BatchSampler:
        return f"batch of {iterator._index_sampler.batch_size} from {dataset}"
    return f"batch from {dataset}"


class Consumer:
    """The side that asks for batches."""

    def __init__(self) -> None:
        self.passes: dict[int, int] = {}  # of each iterator's workers, by its id

    def on_iter(self, _: object, /) -> "Watching":
        with LoopCall() as steps, Slice(START):
            if steps:
                steps.iterate(native.now())
            yield

    def on_reset(self, iterator: object, /, _: object, first_iter: bool = False) -> "Watching":
        self.passes[id(iterator)] = 1 if first_iter else self.passes.get(id(iterator), 0) + 1
        yield

    def on_next(self, iterator: Any, /) -> "Watching":
        modules.watch_if_wanted()
        loader, number = id(iterator), iterator._num_yielded
        with LoopCall() as steps:
            if steps and number > 0:
                steps.request_batch(loader, number, stream_of(iterator), native.now())
            with Slice("DataLoader next" if number > 0 else START, batch=number):
                raised = (yield from self.wait(iterator)) if iterator._num_workers else (yield)
            if steps and raised:
                steps.end_pass(loader)
            elif steps:
                if number == 0:
                    steps.begin_pass(native.now())
                steps.take_batch(loader, number)

    def wait(self, iterator: Any) -> Generator[None, Any, object]:
        """It waited for the answers that it used up, and not for those that merely came."""
        ordered = [(batch, order[0]) for batch, order in iterator._task_info.items()]
        # Without a slice of its own, all the time since the last slice would count as the wait.
        with Slice("DataLoader wait") as wait:
            raised = yield
            passes = self.passes.get(id(iterator), 0)
            for batch, worker in ordered:
                if batch not in iterator._task_info:
                    pid, seed = iterator._workers[worker].pid, iterator._base_seed + worker
                    wait.pass_flow(flow_of_batch(pid, seed, passes, batch))
        return raised


class Producer:
    """The side that fetches them: a worker, or with none, the thread that asks."""

    def __init__(self, worker_loop: Any) -> None:
        self.worker_loop = worker_loop.__code__
        if "idx" not in self.worker_loop.co_varnames:
            raise AttributeError("its workers' loop has no variable 'idx'")
        self.passes = 0
        self.is_first_fetch = False

    def on_create_fetcher(self, *_: object, **__: object) -> "Watching":
        if sys._getframe(1).f_code is self.worker_loop:
            self.passes += 1
            self.is_first_fetch = True
        yield

    def on_fetch(self, *_: object) -> "Watching":
        caller = sys._getframe(1)
        if caller.f_code is not self.worker_loop:
            with Slice("DataLoader fetch"):
                yield
            return
        batch, worker = caller.f_locals["idx"], torch.utils.data.get_worker_info()
        # No work was done ahead for this one, so a wait for it does not mean that it was slow.
        name = "DataLoader first fetch" if self.is_first_fetch else "DataLoader fetch"
        self.is_first_fetch = False
        with LoopCall(), Slice(name, batch=batch, worker=worker.id):
            yield
            # A flow sets out from a whole slice, so this one gives its moment.
            with Slice("batch ready") as ready:
                ready.pass_flow(flow_of_batch(os.getpid(), worker.seed, self.passes, batch))


def watch_loaders() -> None:
    data = torch.utils.data
    consumer, producer = Consumer(), Producer(data._utils.worker._worker_loop)
    with_workers = data.dataloader._MultiProcessingDataLoaderIter
    native.watch(data.DataLoader.__iter__, consumer.on_iter)
    watch_private(with_workers, "_reset", consumer.on_reset)
    watch_private(with_workers, "_next_data", consumer.on_next)
    watch_private(data.dataloader._SingleProcessDataLoaderIter, "_next_data", consumer.on_next)
    watch_private(data.dataloader._DatasetKind, "create_fetcher", producer.on_create_fetcher)
    watch_private(data._utils.fetch._MapDatasetFetcher, "fetch", producer.on_fetch)
    watch_private(data._utils.fetch._IterableDatasetFetcher, "fetch", producer.on_fetch)
