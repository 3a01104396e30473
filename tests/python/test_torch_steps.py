"""Which frames the adapter makes of a loop's calls. This needs no PyTorch."""

import itertools
import random
import runpy

import pytest
from support import SOURCE

script = runpy.run_path(str(SOURCE / "src/adapters/python/torch/steps.py"))


def frames_of(calls):
    """Each word takes one unit of time, and its place in `calls` is when it begins.

    A letter from a to f takes a batch from that loader. With `+` it is the first of a pass, with
    `.` there is none left, and with `~` another thread takes it. `<` is a backward pass, a digit
    is that optimizer's step, and `-` is any other work.
    """
    frames = []
    steps = script["Steps"](lambda *frame: frames.append(frame))
    numbers = {}
    for now, word in enumerate(calls.split()):
        if word == "<":
            steps.run_backward(now)
        elif word.isdigit():
            steps.run_optimizer(int(word), now, now + 1)
        elif word != "-":
            name, mark = word[0], word[1:]
            number = numbers[name] = 0 if mark == "+" else numbers.get(name, 0) + 1
            if mark == "+":
                steps.iterate(now)
                steps.begin_pass(now + 1)
            elif mark != "~":
                steps.request_batch(ord(name), number, name, now)
            if mark == ".":
                steps.end_pass(ord(name))
            elif mark != "~":
                steps.take_batch(ord(name), number)
    steps.interrupt()
    return frames


LOOPS = {
    "training": ("a+ < 1 - a < 1 - a.", "step 1-4, step 4-8"),
    "two optimizers": ("a+ < 1 < 2 a < 1 < 2 a.", "step 1-5, step 5-10"),
    "accumulation": ("a+ < a < 1 a < a < 1 a.", "step 1-5, step 5-10"),
    "left over": ("a+ < a < 1 a < a.", "step 1-5, a, with gradients 5-7"),
    "inference": ("a+ - a - a.", "a 1-2, a 2-4"),
    "no loader": ("- < 1 - < 1 - < 1", "step 1-3, step 3-6, step 6-9"),
    "no loader, two optimizers": ("< 1 < 2 - < 1 < 2 - < 1 < 2", "step 0-4, step 4-9, step 9-14"),
    "a second model": ("< 1 < 1 - - < 2 < 2", "step 0-2, step 2-4, step 6-8, step 8-10"),
    "epochs": (
        "a+ < 1 a < 1 a. - b+ - b. - a+ < 1 a.",
        "step 1-3, step 3-6, b 9-10, step 13-15",
    ),
    "a break": ("a+ < 1 a < 1 - - b+ - b - - a+ < 1", "step 1-3, step 3-6, b 9-10, step 14-16"),
    "a break, no optimizer": ("a+ - a - b+ - b - b.", "a 1-2, b 5-6, b 6-8"),
    "validation amid an epoch": ("a+ < 1 - b+ - b. - a < 1 a.", "step 1-3, b 5-6, step 8-11"),
    "validation that goes on": (
        "a+ < 1 - b - b - a < 1 a.",
        "step 1-3, b 4-6, b 6-8, step 8-11",
    ),
    "two loaders": ("a+ b+ < 1 a b < 1 a.", "step 2-4, step 4-8"),
    "two loaders, no optimizer": ("a+ b+ - a b - a.", "a 2-3, a 3-6"),
    "a pass for each step": ("a+ < 1 a+ < 1 a+ < 1", "step 1-3, step 3-6, step 6-9"),
    "one batch for all steps": ("a+ < 1 - < 1 - < 1", "step 1-3, step 3-6, step 6-9"),
    "a pool of threads": ("a+ - a~ - a - a - a~", "a 4-6"),
}


@pytest.mark.parametrize("loop", LOOPS)
def test_a_loop_has_these_frames(loop):
    calls, expected = LOOPS[loop]
    assert ", ".join("{} {}-{}".format(*frame) for frame in frames_of(calls)) == expected


def test_each_batch_is_a_frame_if_no_optimizer_takes_the_gradients():
    frames = frames_of("a+ < " + "a < " * 1000)
    assert frames[1:] == [("a, with gradients", ts, ts + 2) for ts in range(2, 2000, 2)]


def test_frames_never_overlap_and_each_optimizer_call_is_in_a_step():
    words = ["a+", "a", "a", "a.", "a~", "b+", "b", "b.", "<", "<", "1", "1", "2", "-"]
    choose = random.Random(1).choices
    for _ in range(3000):
        calls = choose(words, k=20)
        frames = frames_of(" ".join(calls))
        assert all(begin <= end for _, begin, end in frames), calls
        assert all(one[2] <= other[1] for one, other in itertools.pairwise(frames)), calls
        steps = [range(begin, end) for stream, begin, end in frames if stream == "step"]
        optimizer_calls = [ts for ts, word in enumerate(calls) if word.isdigit()]
        assert all(any(ts in step for step in steps) for ts in optimizer_calls), calls
