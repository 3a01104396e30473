"""Unmodified PyTorch programs under weft record."""

import json

import pytest
from support import require_root
from torch_support import count_by, record

heavy = pytest.mark.heavy


@heavy
def test_steps_and_batches_are_frames(torch_shell):
    record(
        torch_shell,
        """
        import asyncio, threading
        model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 1))
        optimizers = torch.optim.SGD([model[0].weight]), torch.optim.Adam([model[1].weight])
        for epoch in range(2):
            for number, (x,) in enumerate(loader_of(7, num_workers=epoch)):
                model(x).sum().backward()
                if number % 2:
                    for optimizer in optimizers:
                        optimizer.step()
                if number == 5:
                    break
            time.sleep(0.01)
            with torch.no_grad():
                for (x,) in loader_of(2, size=5):
                    model(x)

        def without_loader():
            optimizer = torch.optim.LBFGS(model.parameters(), max_iter=2)
            def closure():
                loss = model(torch.rand(4)).square().sum()
                loss.backward()
                return loss
            for _ in range(4):
                optimizer.step(closure)
        thread = threading.Thread(target=without_loader)
        thread.start()
        thread.join()

        async def serve():
            for (x,) in loader_of(3, size=7):
                await asyncio.sleep(0)
        asyncio.run(serve())
        """,
        "--deadline 5s",
    )
    assert count_by(torch_shell, "stream", "frame where deadline_ns = 5e9 and status = 'ok'") == {
        "step": 10,
        "batch of 5 from TensorDataset": 4,
        "batch of 7 from TensorDataset": 3,
    }
    steps = torch_shell.query(
        """select number, sum(name = 'DataLoader next'), sum(name = 'Adam.step'),
               sum(name = 'LBFGS.step'), sum(name = 'DataLoader start')
           from frame f join slice s on s.ts + s.dur / 2 between f.ts and f.ts + f.dur
           where stream = 'step' group by 1"""
    )
    epoch = [("1", "1", "0", "0"), ("2", "1", "0", "0"), ("2", "1", "0", "0")]
    assert steps == [
        (str(number), *calls) for number, calls in enumerate(2 * epoch + 4 * [("0", "0", "1", "0")])
    ]
    assert count_by(torch_shell, "category", "slice where category = 'torch.module'") == {}
    streams = {stream["name"]: stream for stream in torch_shell.explain()["streams"]}
    validation = streams["batch of 5 from TensorDataset"]["throughput"]
    assert validation["frames_in_flight"] == pytest.approx(1)
    assert not {"backward", "Adam.step"} & {part["name"] for part in validation["resources"]}


@heavy
@pytest.mark.parametrize(
    ("options", "body"),
    [("--per mine", "mine(x)"), ("", "with weft.Stream('mine').frame(number): mine(x)")],
)
def test_the_users_frames_replace_the_steps(torch_shell, options, body):
    record(
        torch_shell,
        f"""
        import weft
        def mine(x):
            return x.sum()
        for number, (x,) in enumerate(loader_of(3)):
            {body}
        """,
        options,
    )
    assert count_by(torch_shell, "stream", "frame") == {"mine": 3}
    assert count_by(torch_shell, "name", "slice")["DataLoader fetch"] == 3


@heavy
def test_each_rank_has_its_own_stream(torch_shell):
    record(
        torch_shell,
        """
        def train(rank):
            store = f"file://{os.getcwd()}/store"
            torch.distributed.init_process_group("gloo", store, rank=rank, world_size=2)
            model = nn.parallel.DistributedDataParallel(nn.Linear(4, 1))
            optimizer = torch.optim.SGD(model.parameters())
            for (x,) in loader_of(3):
                model(x).sum().backward()
                optimizer.step()
            torch.distributed.barrier()
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        torch.multiprocessing.start_processes(train, nprocs=2, start_method="fork")
        """,
    )
    assert count_by(torch_shell, "stream", "frame") == {"step on rank 0": 3, "step on rank 1": 3}


@heavy
def test_each_wait_leads_to_the_fetch_of_its_batch(torch_shell):
    outcome = record(
        torch_shell,
        """
        def stamp():
            return os.getpid(), time.clock_gettime_ns(time.CLOCK_BOOTTIME)

        class Uneven(Dataset):
            def __len__(self):
                return 9
            def __getitem__(self, index):
                time.sleep(0.03 * (index % 4 == 0))
                if index == 5:
                    raise ValueError(json.dumps(stamp()))
                return stamp()

        class Shards(IterableDataset):
            def __iter__(self):
                for _ in range(1 + 4 * get_worker_info().id):
                    yield stamp()

        def take(loader, most=99):
            torch.manual_seed(1)
            batches = iter(loader)
            for _ in range(most):
                try:
                    fetched = next(batches)
                except ValueError as error:
                    fetched = json.loads(str(error).split("ValueError: ")[-1])
                except StopIteration:
                    return
                print(json.dumps([*fetched, stamp()[1]]), flush=True)

        if __name__ == "__main__":
            for dataset in Uneven(), Shards():
                plain = DataLoader(dataset, None, num_workers=2)
                take(plain)
                take(plain)
                take(DataLoader(dataset, None, num_workers=3, in_order=False))
                kept = DataLoader(dataset, None, num_workers=2, persistent_workers=True)
                for most in 99, 2, 99:
                    take(kept, most)
            take(DataLoader(Uneven(), None, num_workers=2, multiprocessing_context="spawn"))
        """,
    )
    flows = torch_shell.query(
        """select pid, fetch.ts, fetch.ts + fetch.dur, wait.ts + wait.dur from flow
           join slice wait on wait.id = slice_in join slice ready on ready.id = slice_out
           join slice fetch on fetch.id = ready.parent_id
           join track on track.id = fetch.track_id join thread using (utid)
           join process on process.upid = thread.upid
           where wait.name = 'DataLoader wait' and fetch.name glob 'DataLoader*fetch'"""
    )
    flows = [tuple(map(int, flow)) for flow in flows]
    assert torch_shell.query("select count(*) from flow") == [(str(len(flows)),)]
    batches = [json.loads(line) for line in outcome.stdout.splitlines()]
    assert len(batches) == (5 * 9 + 2) + (4 * 6 + 15 + 2) + 9
    previous = 0
    for worker, fetched, taken in batches:
        waits = [wait for pid, ts, end, wait in flows if pid == worker and ts <= fetched <= end]
        assert len(waits) == 1
        assert previous < waits[0] < taken
        previous = taken


PLANTED = """
    def decode_huge():
        end = time.thread_time() + 0.5
        while time.thread_time() < end:
            sum(range(1000))

    def retry_download():
        time.sleep(0.5)

    class Images(Dataset):
        def __len__(self):
            return 40
        def __getitem__(self, index):
            {13: decode_huge, 28: retry_download}.get(index, int)()
            return 1.0

    model = nn.Linear(1, 1)
    optimizer = torch.optim.SGD(model.parameters())
    def train():
        for x in DataLoader(Images(), None, num_workers=WORKERS):
            model(torch.tensor([x])).sum().backward()
            time.sleep(0.01)
            optimizer.step()
"""


def first_cause(report, number, stream="step"):
    (slow,) = (each["slow"] for each in report["streams"] if each["name"] == stream)
    return next(frame["causes"][0] for frame in slow if frame["frame"] == number)


@heavy
def test_explain_needs_no_wakers_to_reach_the_worker(torch_shell):
    record(torch_shell, PLANTED + "    WORKERS = 2; train()")
    report = torch_shell.explain()
    slow, sleeping = first_cause(report, 13), first_cause(report, 28)
    for cause in slow, sleeping:
        assert cause["culprit"] == "DataLoader fetch"
        assert [link["where"] for link in cause["chain"]] == ["DataLoader wait"]
    assert slow["utid"] != sleeping["utid"]


@heavy
@pytest.mark.parametrize("workers", [0, 2])
def test_explain_names_a_slow_and_a_sleeping_worker(torch_shell, workers):
    require_root()
    del torch_shell.environment["WEFT_OPTIONS"]
    record(torch_shell, PLANTED + f"    WORKERS = {workers}; train()")
    slow = {
        frame["frame"]: frame["causes"] for frame in torch_shell.explain()["streams"][0]["slow"]
    }
    # On a busy machine, other programs may have taken more of the worker's time.
    for number, kind, function in (13, "compute", "decode_huge"), (28, "sleep", "retry_download"):
        cause = next(cause for cause in slow[number] if cause["kind"] == kind)
        assert cause["culprit"] == "DataLoader fetch"
        assert function in [call["function"] for call in [cause["function_at"], *cause["stack"]]]


@heavy
def test_the_profilers_file_adds_operators_to_the_steps(torch_shell):
    record(
        torch_shell,
        """
        model = nn.Linear(4, 1)
        optimizer = torch.optim.SGD(model.parameters())
        large = torch.rand(5_000_000)
        with torch.profiler.profile() as profiler:
            for number, (x,) in enumerate(loader_of(20)):
                model(x).sum().backward()
                if number == 12:
                    large.sort()
                optimizer.step()
        profiler.export_chrome_trace("profile.json")
        """,
        "--sources default",
    )
    report = torch_shell.explain("trace.weft profile.json")
    assert first_cause(report, 12)["where"] == "aten::sort"


@heavy
def test_modules_are_slices_on_request(torch_shell):
    record(
        torch_shell,
        """
        class Net(nn.Module):
            __hash__ = None
            def __init__(self):
                super().__init__()
                self.body = nn.Sequential(nn.Linear(4, 4), nn.ReLU())
            def forward(self, x, module=None):
                return nn.Tanh()(self.body(x))
        model = Net()
        model(torch.rand(4), module=1)
        try:
            model(torch.rand(5))
        except RuntimeError:
            pass
        """,
        "--log-level torch=debug --disable '*.body.1'",
    )
    assert torch_shell.query(
        """select name, depth, string_value, incomplete from slice join args using (arg_set_id)
           where category = 'torch.module' order by ts"""
    ) == [
        *(
            down := [
                ("Net", "0", "Net", "0"),
                ("Net.body", "1", "Sequential", "0"),
                ("Net.body.0", "2", "Linear", "0"),
            ]
        ),
        ("Tanh", "1", "Tanh", "0"),
        *down,
    ]


@heavy
def test_a_busy_workers_rare_sleeps_have_stacks(torch_shell):
    program = """
        class Items(Dataset):
            def __len__(self): return 2000
            def __getitem__(self, number):
                if number % 50 == 49: retry(0.06 - number / 60_000)  # each shorter than the last
                return torch.rand(64, 64)
        def retry(seconds): time.sleep(seconds)
        for batch in DataLoader(Items(), num_workers=2):
            for _ in range(8): batch @ batch
        """
    record(torch_shell, program, "--stacks 173")
    [(count,)] = torch_shell.query(
        "select count(*) from stack_sample "
        "where kind = 'blocked' and stack_has(callsite_id, 'retry')"
    )
    assert int(count) >= 30
