"""Unmodified PyTorch programs under weft record."""

import json
import re
import textwrap

import pytest
from support import require_root

heavy = pytest.mark.heavy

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


@pytest.fixture
def torch_shell(package_shell, frameworks_python):
    package_shell.environment |= {"PYTHON": frameworks_python, "PYTHONHASHSEED": "0"}
    return package_shell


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


def test_an_unknown_version_runs_with_one_line(shell, python):
    shell.write("torch.py", "__version__ = '9'")
    shell.write(
        "train.py",
        """
        import multiprocessing, torch
        if __name__ == "__main__":
            worker = multiprocessing.get_context("spawn").Process(target=print, args=["fetched"])
            worker.start()
            worker.join()
        """,
    )
    outcome = shell.run(f"weft record -- {python} train.py")
    assert (outcome.returncode, outcome.stdout) == (0, "fetched\n")
    assert without_weft(outcome.stderr) == []
    assert re.findall("weft: PyTorch.*", outcome.stderr) == [
        "weft: PyTorch is not recorded: Weft does not know this version's insides "
        "(module 'torch' has no attribute 'utils')"
    ]


@heavy
def test_insides_that_differ_only_in_use_get_one_line(torch_shell):
    torch_shell.write(
        "train.py",
        PRELUDE
        + textwrap.dedent("""
        batches = iter(loader_of(3))
        del batches._index_sampler
        print(sum(1 for _ in batches), len(list(loader_of(3))))
        """),
    )
    outcome = torch_shell.run("weft record -- $PYTHON train.py")
    assert (outcome.returncode, outcome.stdout) == (0, "3 3\n")
    assert outcome.stderr.count("PyTorch is not recorded") == 1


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


def assert_same(shell, program, tidy=str):
    recorded = record(shell, program, "--log-level torch=debug")
    plain = shell.run("$PYTHON train.py")
    assert tidy(recorded.stdout) == tidy(plain.stdout)
    assert list(map(tidy, without_weft(recorded.stderr))) == list(
        map(tidy, plain.stderr.splitlines())
    )
    return recorded


@heavy
def test_the_program_computes_and_sees_the_same(torch_shell):
    outcome = assert_same(
        torch_shell,
        """
        import copy, hashlib, inspect, pickle, random, signal, traceback
        print(sorted(sys.modules))
        class Noise(Dataset):
            def __len__(self):
                return 8
            def __getitem__(self, index):
                return torch.rand(4) + random.random() + 1 / (index - self.bad)
        noise = Noise()
        noise.bad = -1
        random.seed(0)
        model = nn.Sequential(nn.Linear(4, 4), nn.Dropout(), nn.Linear(4, 1))
        optimizer = torch.optim.AdamW(model.parameters())
        schedule = torch.optim.lr_scheduler.StepLR(optimizer, 2)
        for workers in 0, 2:
            for x in DataLoader(noise, 2, shuffle=True, num_workers=workers):
                model(x).sum().backward()
                optimizer.step()
                schedule.step()
        print([parameter.tolist() for parameter in model.parameters()], random.random())
        print(hashlib.sha256(torch.get_rng_state().numpy()).hexdigest())

        model.eval()
        for twin, its_optimizer in copy.deepcopy((model, optimizer)), pickle.loads(
                pickle.dumps((model, optimizer))):
            its_optimizer.step()
            print(twin(x).tolist(), sorted(vars(twin)), sorted(vars(its_optimizer)))
        print(torch.jit.script(model).code, torch.jit.trace(model, x)(x).tolist())
        print(torch.fx.symbolic_trace(model).code, torch.export.export(model, (x,)).graph)
        print(inspect.signature(optimizer.step), torch.utils.hooks.RemovableHandle.next_id)

        noise.bad = 3
        for fail in (
            lambda: list(DataLoader(noise)),
            lambda: list(DataLoader(noise, num_workers=1)),
            lambda: model(torch.rand(9)),
            lambda: optimizer.step(1, 2),
            model(x).sum().detach().backward,
        ):
            try:
                fail()
            except Exception:
                traceback.print_exc(file=sys.stdout)

        # Wherever a handler's exception is raised, it gets to the program.
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        nothing = nn.Identity()
        for _ in range(300):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.0003)
                while True:
                    nothing(0)
            except KeyboardInterrupt:
                pass
        """,
    )
    assert "Caught ZeroDivisionError in DataLoader worker" in outcome.stdout
    slices = count_by(torch_shell, "name", "slice")
    assert slices["Sequential.1"] >= 8
    assert slices["AdamW.step"] == 11


def without_addresses_and_times(line):
    return re.sub(r"^[VIW]\d{4} \S+ +\d+|0x[0-9a-f]+|\d{7,}|latency = .*", "", line)


@heavy
def test_torch_compile_sees_no_change(torch_shell):
    outcome = assert_same(
        torch_shell,
        """
        torch._logging.set_logs(guards=True, recompiles=True, graph_breaks=True)

        def backend(graph, inputs):
            print(graph.code)
            return graph.forward

        def compiled(function, **options):
            return torch.compile(function, backend=backend, **options)

        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.body = nn.Sequential(nn.Linear(4, 4), nn.ReLU(), nn.Linear(4, 1))
                self.body[0].register_forward_hook(lambda module, inputs, output: output * 2)
            def forward(self, x):
                return self.body(x)

        model = Net()
        adam = torch.optim.Adam(model.parameters())
        loader = DataLoader(TensorDataset(torch.rand(10, 4)), batch_size=4)

        def train(forward, step):
            for (x,) in loader:
                forward(x).sum().backward()
                step()

        def everything():
            sgd = torch.optim.SGD(model.parameters())
            for (x,) in loader:
                sgd.zero_grad()
                (torch.compiler.disable(model)(x) + model(x)).sum().backward()
                sgd.step()

        def one_step(batches):
            model(*next(batches)).sum().backward()
            adam.step()

        train(compiled(model, fullgraph=True), compiled(adam.step))
        compiled(everything)()
        batches = iter(loader)
        for _ in range(3):
            compiled(one_step)(batches)
        model.compile(backend=backend)
        train(model, adam.step)
        print({kind: dict(counts) for kind, counts in torch._dynamo.utils.counters.items()})
        print([parameter.tolist() for parameter in model.parameters()])
        """,
        without_addresses_and_times,
    )
    for sign in "TREE_GUARD_MANAGER", "Recompiling function", "Graph break":
        assert sign in outcome.stderr
    assert count_by(torch_shell, "stream", "frame") == {"step": 12}
    assert count_by(torch_shell, "name", "slice")["Net"] >= 6


@heavy
def test_a_signal_handlers_exception_reaches_the_program(torch_shell):
    program = """
        import signal
        def on_alarm(*arguments):
            raise ValueError
        signal.signal(signal.SIGALRM, on_alarm)
        loader = DataLoader(range(10**7), batch_size=None)
        for _ in range(60):
            batches = iter(loader)
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.003)
                for _ in batches:
                    pass
            except ValueError:
                print("caught")
        """
    assert record(torch_shell, program).stdout == "caught\n" * 60


@heavy
def test_an_optimizers_class_is_freed(torch_shell):
    program = """
        import gc, weakref
        def train():
            model = nn.Linear(4, 1)
            class Mine(torch.optim.SGD):
                def step(self):
                    return model
            Mine(model.parameters(), 0.1).step()
            return weakref.ref(model)
        train()  # PyTorch keeps the frames of its first use
        model = train()
        gc.collect()
        gc.collect()
        print(model())
        """
    assert record(torch_shell, program).stdout == "None\n"
    assert torch_shell.query("select count(*) from slice where name = 'Mine.step'") == [("2",)]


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
