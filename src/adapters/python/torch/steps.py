"""Finds the steps of a loop in what one thread does with its DataLoaders and optimizers.

A step runs from one request for a batch to the first request after an optimizer has stepped. Only
then is it known to be a step, so each frame is reported after its end. Times are trace times.
"""

from collections.abc import Callable

STEP_STREAM = "step"
# If gradients pile up over more batches than this, no optimizer is going to take them.
MOST_ACCUMULATED = 256


class Steps:
    def __init__(self, report: Callable[[str, int, int], None]) -> None:
        """`report` gets the stream, begin and end of each frame."""
        self.report = report

        # The open step.
        self.begin: int | None = None
        self.batches: dict[int, int] = {}  # the number of its last batch from each loader
        self.batch_stream = ""
        self.accumulated: list[int] = []  # when it asked for each further batch
        self.optimizers: set[int] = set()
        self.stepped_at = 0
        self.gradients_at: int | None = None
        self.pass_began_at: int | None = None  # if it has the first batch of a pass

        # What went before.
        self.iterated_at = 0
        self.ended_at = 0
        self.last_optimizers: set[int] = set()
        self.last_step_began_pass = False
        self.evaluated: set[int] = set()  # the loaders of the last frame, unless that was a step
        self.most_accumulated = MOST_ACCUMULATED

    def request_batch(self, loader: int, number: int, stream: str, now: int) -> None:
        """For each batch of a pass but the first, and for the request that finds none left.

        `stream` is for the case that no optimizer steps.
        """
        is_own = self.batches.get(loader) == number - 1
        if is_own:
            self.batch_stream = stream
        if self.optimizers:
            self.end_step(now if is_own else self.stepped_at)
        elif self.gradients_at is not None:
            if not is_own:
                return
            self.accumulated.append(now)
            if len(self.accumulated) <= self.most_accumulated:
                return
            self.most_accumulated = 0
            self.end_accumulated()
        elif is_own or self.leaves_evaluation(loader):
            self.end_batch(now)
        elif self.batches and loader not in self.batches:
            return  # It takes its batches from several loaders.
        self.restart(now)

    def take_batch(self, loader: int, number: int) -> None:
        self.batches[loader] = number

    def iterate(self, now: int) -> None:
        self.iterated_at = now

    def begin_pass(self, now: int) -> None:
        """A first batch has come. Its step begins only now, after the start of the workers."""
        others = {} if self.optimizers else self.batches
        self.interrupt()
        self.begin, self.batches = now, others
        self.pass_began_at = max(self.iterated_at, self.ended_at)

    def end_pass(self, loader: int) -> None:
        self.batches.pop(loader, None)
        if not self.batches:
            self.interrupt()

    def run_backward(self, now: int) -> None:
        if self.gradients_at is None:
            self.gradients_at = now

    def run_optimizer(self, optimizer: int, began_at: int, now: int) -> None:
        if optimizer in self.optimizers:
            self.end_step(self.stepped_at)
            self.restart(self.stepped_at)
        # Nothing tells when the first step of a loop without a loader began.
        is_new_loop = not (self.batches or self.optimizers or optimizer in self.last_optimizers)
        if self.begin is None or is_new_loop:
            self.begin = began_at if self.gradients_at is None else self.gradients_at
        self.optimizers.add(optimizer)
        self.stepped_at = now
        if not self.batches and self.optimizers == self.last_optimizers:
            self.end_step(now)
            self.restart(now)

    def interrupt(self) -> None:
        """The loop has been left. An open batch is no frame, since its end is not known."""
        if self.optimizers:
            self.end_step(self.stepped_at)
        else:
            self.end_accumulated()
        self.restart(None)

    def leaves_evaluation(self, loader: int) -> bool:
        is_evaluating = bool(self.batches) and self.batches.keys() <= self.evaluated
        return is_evaluating and loader not in self.evaluated

    def end_step(self, end: int) -> None:
        # If step after step begins a pass, as with next(iter(loader)), that is part of their work.
        began_pass = self.pass_began_at is not None
        begin = self.pass_began_at if began_pass and self.last_step_began_pass else self.begin
        self.end_frame(STEP_STREAM, begin, end)
        self.last_optimizers, self.last_step_began_pass = self.optimizers, began_pass
        self.evaluated = set()
        self.most_accumulated = MOST_ACCUMULATED

    def end_batch(self, end: int) -> None:
        self.end_frame(self.batch_stream, self.begin, end)
        self.evaluated = set(self.batches)

    def end_accumulated(self) -> None:
        for end in self.accumulated:
            self.end_frame(f"{self.batch_stream}, with gradients", self.begin, end)
            self.begin = end

    def end_frame(self, stream: str, begin: int | None, end: int) -> None:
        if begin is not None:
            self.report(stream, begin, end)
        self.ended_at = end

    def restart(self, begin: int | None) -> None:
        self.begin = begin
        self.batches, self.accumulated, self.optimizers = {}, [], set()
        self.gradients_at = self.pass_began_at = None
