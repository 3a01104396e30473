"""A recorded PyTorch program runs as it does plain."""

import re
import textwrap

import pytest
from torch_support import PRELUDE, count_by, record, without_weft

heavy = pytest.mark.heavy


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
