"""What the tests of PyTorch programs share."""

import textwrap

PRELUDE = """
import json, os, sys, time, warnings
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, IterableDataset, TensorDataset, get_worker_info

warnings.filterwarnings("ignore", "This DataLoader will create")
torch.multiprocessing.set_start_method("fork", force=True)
torch.manual_seed(0)
torch.set_num_threads(1)

def loader_of(batches, size=2, **options):
    return DataLoader(TensorDataset(torch.rand(batches * size, 4)), size, **options)
"""


def record(shell, program, options=""):
    shell.write("train.py", PRELUDE + textwrap.dedent(program))
    outcome = shell.run(f"weft record {options} -- $PYTHON train.py")
    assert outcome.returncode == 0, outcome.stderr
    assert "not recorded" not in outcome.stderr
    return outcome


def count_by(shell, column, rows):
    counts = shell.query(f"select {column}, count(*) from {rows} group by 1")
    return {name: int(count) for name, count in counts}


def without_weft(stderr):
    return [line for line in stderr.splitlines() if not line.startswith("weft: ")]
