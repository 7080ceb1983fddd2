"""What can be shown of the GPU path without a GPU: on torch's meta device, and with stand-ins."""

import os
import runpy
import sys
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
from support import CPU, OWN_RECIPE, REPOSITORY, build, small_run
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from rotorlab.errors import RotorlabError
from rotorlab.models.registry import MODELS
from rotorlab.training import arithmetic
from rotorlab.training.loop import BestEpoch, Trainer
from rotorlab.training.optimiser import Optimiser
from rotorlab.training.parallel import gpu_check, gpus, graphs, hardware, jobs, placement, streams
from rotorlab.training.parallel.graphs import CaptureError, CudaError
from rotorlab.training.run import Outcome

GPU, META = torch.device("cuda", 0), torch.device("meta")
NETWORKS = [name for name in MODELS if name not in ("svm", "bpnn", "envelope")]


class Trace(TorchDispatchMode):
    """Lists operations with their arguments. Reading a meta tensor on the host raises by itself."""

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        has_no_meta_kernel = operation is torch.ops.aten._fused_adamw_.tensor_lr
        result = None if has_no_meta_kernel else operation(*args, **kwargs or {})
        given = tree_leaves((args, kwargs, result))
        assert not any(isinstance(x, torch.Tensor) and x.is_cpu for x in given), operation
        self.operations.append((operation, [getattr(x, "shape", x) for x in given]))
        return result


def to_meta(*holders):
    for holder in filter(None, holders):
        for name, value in vars(holder).items():
            if isinstance(value, torch.Tensor):
                setattr(holder, name, value.to(META))
            elif name == "inputs":
                holder.inputs = tuple(tensor.to(META) for tensor in value)


def assert_capturable(run):
    trainer = Trainer(run, CPU)
    best = BestEpoch(trainer)
    to_meta(trainer, trainer.batches, trainer.batches.crops, best)
    best.live = list(trainer.model.to(META).state_dict().values())
    best.kept = [tensor.clone() for tensor in best.live]
    trainer.optimiser = Optimiser(trainer.model, run, META)
    trainer.totals = {name: torch.zeros((), device=META) for name in ("threshold", "hard_share")}
    trainer.totals["loss"] = torch.zeros((), device=META)
    for step, training in ((trainer.step, True), (best.update, False)):
        trainer.model.train(training)
        with Trace() as first:
            step()
        with Trace() as second:
            step()
        assert first.operations == second.operations != []


@pytest.mark.parametrize("name", NETWORKS)
def test_a_step_stays_on_the_device_and_repeats_itself(name):
    recipe = OWN_RECIPE if name == "rotornet" else {}
    options = {"rotornet": {"templates": 3}, "resnet18": {"width": 4}}.get(name)
    regime = "matched" if name == "msdcan" else "augmented"
    run = small_run(name, regime, options=options, clip_norm=1.0, **recipe)
    assert not jobs.jobs_of({"": run})[""].on_host
    assert graphs.safe_to_capture(run.build())
    assert_capturable(run)


@pytest.mark.parametrize(
    ("model", "error"),
    [("Synchronising", RuntimeError), ("Noisy", AssertionError), ("Counting", AssertionError)],
)
def test_the_trace_notices_a_step_that_cannot_be_captured(model, error):
    with pytest.raises(error):
        assert_capturable(small_run(f"odd_models:{model}"))


def test_only_known_code_is_captured_unless_the_model_vouches_for_itself():
    class Plain(nn.Module):
        pass

    vouched, hooked = Plain(), nn.Linear(1, 1)
    vouched.capturable, vouched.part = True, Plain()
    hooked.register_forward_hook(lambda *_: None)
    modules = [nn.Sequential(nn.ReLU()), vouched, Plain(), nn.Sequential(Plain()), hooked]
    assert [graphs.safe_to_capture(module) for module in modules] == [True] * 2 + [False] * 3


def test_the_lstm_is_kept_from_cudnns_float16():
    model, seen = build("mcnn_lstm", 1, 2, 1024), []
    model.lstm.register_forward_pre_hook(lambda *_: seen.append(torch.is_autocast_enabled("cuda")))
    torch.set_autocast_enabled("cuda", True)
    try:
        model(*model.prepare(torch.zeros(2, 1, 1024)))
    finally:
        torch.set_autocast_enabled("cuda", False)
    assert seen == [False]


@pytest.fixture
def cuda(monkeypatch):
    """A stand-in for torch.cuda, and runs of 20 empty steps that do as `fates` says by seed."""
    state = SimpleNamespace(graphs=[], capturing=False, error=None, fates={}, flags=set())

    def synchronize():
        if state.error:
            raise state.error

    @contextmanager
    def graph(_, stream):
        state.capturing = True
        try:
            yield
        finally:
            state.capturing = False

    def new_graph():
        state.graphs.append(Mock(reset=Mock(side_effect=synchronize)))
        return state.graphs[-1]

    def steps_of(run, device, bf16, accelerate):
        fate = state.fates.get(run.task.seed)

        def step():
            state.flags.add(torch.backends.cudnn.deterministic)
            if state.capturing and isinstance(fate, Exception):
                raise fate

        step = accelerate(step)
        for count in range(4 if fate == "short" else 20):
            if count == 10 and fate == "lasting":
                state.error = RuntimeError("CUDA error: an illegal memory access\nmore")
            if count == 10 and fate == "bug":
                raise KeyError("a bug")
            synchronize()
            yield step()
        return Outcome([], {}, {})

    stand_ins = {
        "Stream": lambda device: SimpleNamespace(device=device, synchronize=synchronize),
        "stream": nullcontext,
        "default_generators": [Mock()],
        "CUDAGraph": new_graph,
        "graph": graph,
        "get_device_capability": lambda _: (8, 0),
        "get_device_name": lambda _: "Stand-in",
        "mem_get_info": lambda _: (2**36, 0),
    }
    for name in ("current_stream", "set_sync_debug_mode", "set_device", "get_rng_state_all"):
        stand_ins[name] = Mock(return_value=[])
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr(streams.torch, "Generator", Mock())
    monkeypatch.setattr(streams, "steps_of", steps_of)
    monkeypatch.setattr(os, "environ", {})
    return state


def on_the_gpu(count, **options):
    listed = jobs.jobs_of({str(seed): small_run(seed=seed, **options) for seed in range(count)})
    return jobs.work(listed, list(listed), GPU, lambda *_: None, eager=["1"])


def test_outcomes_say_how_they_were_trained(cuda):
    facts = {key: outcome.facts for key, outcome in on_the_gpu(3)}
    assert [facts[key]["mode"] for key in "012"] == ["cuda graph", "cuda eager", "cuda graph"]
    assert [facts[key]["runs_at_once"] for key in "012"] == [3, 3, 3]
    assert (facts["0"]["device"], facts["0"]["precision"]) == ("cuda (Stand-in)", "bfloat16")
    assert [(g.replay.call_count, g.reset.call_count) for g in cuda.graphs] == [(17, 1)] * 2
    assert (cuda.flags, os.environ["CUBLAS_WORKSPACE_CONFIG"]) == ({True}, ":4096:8")


def test_a_users_module_gets_no_graph(cuda):
    [(_, outcome)] = on_the_gpu(1, model="odd_models:Counting")
    assert (outcome.facts["mode"], cuda.graphs) == ("cuda eager", [])


@pytest.mark.parametrize(
    ("fate", "expected"),
    [
        (RuntimeError("not permitted while capturing"), CaptureError),
        (ValueError("the model's own"), CaptureError),
        (torch.OutOfMemoryError(), CudaError),
        ("lasting", CudaError),
    ],
)
def test_a_broken_process_keeps_what_finished_and_frees_every_graph(cuda, fate, expected):
    cuda.fates = {0: "short", 2: fate}
    results = dict(on_the_gpu(4))
    assert [type(results[key]) for key in "0123"] == [
        *(Outcome, streams.Interrupted, expected, streams.Interrupted)
    ]
    assert "\n" not in str(results["2"])
    assert len(cuda.graphs) >= 2
    assert all(graph.reset.call_count == 1 for graph in cuda.graphs)


def test_a_bug_in_one_run_breaks_no_process(cuda):
    cuda.fates = {0: "bug"}
    assert [type(result) for _, result in on_the_gpu(3)] == [RuntimeError, Outcome, Outcome]
    assert all(graph.reset.call_count == 1 for graph in cuda.graphs)


def test_a_run_is_handed_back_while_others_still_train(cuda):
    cuda.fates = {2: "short"}
    finished = on_the_gpu(3)
    assert next(finished)[0] == "2"
    assert [graph.reset.call_count for graph in cuda.graphs] == [0, 1]
    finished.close()
    assert [graph.reset.call_count for graph in cuda.graphs] == [1, 1]


@pytest.mark.parametrize(("free_gb", "expected"), [(0.01, 1), (2, 3), (80, 16)])
def test_a_gpu_takes_as_many_runs_as_its_free_memory_holds(cuda, free_gb, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (free_gb * 2**30, 0))
    listed = dict.fromkeys(map(str, range(16)), jobs.Job(small_run("odd_models:Noisy"), 1, 2**29))
    finished = jobs.work(listed, list(listed), GPU, lambda *_: None)
    assert max(outcome.facts["runs_at_once"] for _, outcome in finished) == expected


@pytest.mark.parametrize(("capability", "bf16"), [((7, 5), False), ((8, 6), True)])
def test_precision_follows_the_gpu_and_the_recipe(capability, bf16, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert arithmetic.uses_bf16(small_run(), GPU) == bf16
    run = replace(small_run(), recipe=SimpleNamespace(arithmetic="float32"))
    assert not arithmetic.uses_bf16(run, GPU)


def test_retries_go_from_fewer_at_once_to_eager_and_then_give_up():
    """`a` and `b` are one network that cannot be captured, and `c` always breaks CUDA."""
    listed = {
        key: jobs.Job(None, 1, 1, kind=kind) for key, kind in zip("abcd", "xxyz", strict=True)
    }
    rounds = []

    def train(keys, at_once, eager, on_steps):
        rounds.append(("".join(keys), at_once, "".join(sorted(eager))))
        for key in keys:
            if key == "c":
                yield key, CudaError("illegal access")
            elif key == "a" and key not in eager:
                yield key, CaptureError("no")
            else:
                yield key, "done" if rounds[1:] else streams.Interrupted()

    place = SimpleNamespace(at_once=16, train=train)
    finished = list(placement._with_retries(place, listed, list(listed), None))
    assert [(key, str(result)) for key, result in finished] == [
        *(("a", "done"), ("b", "done"), ("d", "done"), ("c", "illegal access"))
    ]
    assert rounds == [("abcd", 4, ""), ("abcd", 2, "ab"), ("c", 1, "ab"), ("c", 1, "abc")]


@pytest.mark.parametrize("fault", [None, "unrepeatable", "other numbers", "no graph"])
def test_the_check_compares_graphs_with_eager_steps(fault, monkeypatch):
    """With no fault it trains, on the CPU, and calls the runs that may be captured graphs."""

    def train_together(runs, device, at_once, on_steps, eager):
        error = 0.01 * (fault == "unrepeatable" and at_once > 1)
        error += 0.01 * (fault == "other numbers" and not eager)
        mode = "cuda eager" if eager or fault == "no graph" else "cuda graph"
        if fault:
            arrays = {"history/loss": torch.tensor([2, 1 + error]).numpy()}
            return [(key, Outcome([], {"mode": mode}, arrays)) for key in runs]
        finished = streams.train_together(runs, device, at_once, on_steps)
        return [(key, replace(outcome, facts={"mode": mode})) for key, outcome in finished]

    monkeypatch.setattr(gpu_check, "train_together", train_together)
    passed = []
    with pytest.raises(RuntimeError) if fault else nullcontext():
        for mode in gpu_check.modes_that_work(CPU):
            passed.append(mode)
    assert passed == ["cuda eager", "cuda graph"][: {None: 2, "unrepeatable": 0}.get(fault, 1)]


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Sets what nvidia-smi and the check print. Gives a function that counts the checks."""
    log = tmp_path / "checks"
    log.touch()

    def forget():
        gpus.usable.cache_clear()
        gpus._installed.cache_clear()

    def install(listing, check="", count=1, cuda="13.0"):
        counted = f"open({str(log)!r}, 'a').write('x'); import os; {check}"
        monkeypatch.setattr(gpus, "NVIDIA_SMI", [sys.executable, "-Sc", f"print({listing!r})"])
        monkeypatch.setattr(gpus, "CHECK", [sys.executable, "-Suc", counted])
        monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        forget()
        return lambda: log.stat().st_size

    monkeypatch.setenv("ROTORLAB_HOME", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    yield install
    forget()


RTX, PASSES = "RTX 3090, 8.6, 580.1", r"print('name: RTX\nmode: cuda eager\nmode: cuda graph')"


def test_a_gpu_is_checked_once_for_each_version_of_torch(machine, monkeypatch, capsys):
    for _ in range(2):
        n_checks = machine(RTX, PASSES)
        assert gpus.usable("auto") == (gpus.Gpu(GPU, "RTX", graphs=True),)
    assert gpus.usable("cuda_eager") == (gpus.Gpu(GPU, "RTX", graphs=False),)
    assert (hardware.usable_device("cuda"), hardware.usable_device("cpu")) == (GPU, CPU)
    assert n_checks() == len(capsys.readouterr().err.splitlines()) == 1
    monkeypatch.setattr(torch, "__version__", "9.0")
    machine(RTX, PASSES)
    gpus.usable("auto")
    machine("RTX 4090, 8.9, 580.1", PASSES)
    gpus.usable("auto")
    assert n_checks() == 3


@pytest.mark.parametrize("choice", ["auto", "cuda"])
def test_graphs_that_crash_the_check_fall_back_to_eager_steps(machine, choice, capsys):
    machine(RTX, r"print('name: RTX\nmode: cuda eager'); os._exit(11)")
    assert gpus.usable(choice) == (gpus.Gpu(GPU, "RTX", graphs=False),)
    [_, line] = capsys.readouterr().err.splitlines()
    assert "without CUDA graphs" in line
    assert "code 11" in line


def test_a_gpu_that_is_full_is_checked_again(machine):
    for _ in range(2):
        n_checks = machine(RTX, "print('reason: CUDA error: out of memory')")
        assert gpus.usable("auto") == ()
    assert n_checks() == 2


@pytest.mark.parametrize(
    ("listing", "count", "cuda", "ending"),
    [
        ("GTX 1080, 6.1, 580.1", 1, "13.0", "/cu126"),  # no kernels for it
        ("RTX 3090, 8.6, 535.1", 1, "13.0", "/cu126"),  # a driver too old for CUDA 13
        (RTX, 0, None, "/cu130"),  # a torch without CUDA, as on Windows
        ("RTX 5090, 12.0, 570.1", 1, "13.0", "driver to version 580"),
        ("K80, 3.7, 470.1", 1, "13.0", "rotorlab supports"),
        (RTX, 1, "13.0", "(no kernel image)"),
    ],
)
def test_an_unusable_gpu_gets_one_line_with_the_remedy(
    machine, listing, count, cuda, ending, capsys
):
    machine(listing, r"print('reason: no kernel image\nand more')", count, cuda)
    assert hardware.usable_device("auto") == CPU
    line = capsys.readouterr().err.splitlines()[-1]
    assert line.startswith("Training on the CPU: ")
    assert line.endswith(ending)
    assert ("pip install torch==" in line) == ("/cu" in ending)
    with pytest.raises(RotorlabError, match=r"^device: ") as refusal:
        gpus.usable("cuda")
    assert str(refusal.value).endswith(ending)


def test_no_gpu_needs_no_word_unless_one_was_asked_for(machine, capsys):
    machine("", count=0)
    assert (gpus.usable("auto"), capsys.readouterr().err) == ((), "")
    with pytest.raises(RotorlabError, match="finds no CUDA device"):
        gpus.usable("cuda_eager")


def test_the_real_check_gives_a_verdict(monkeypatch, tmp_path):
    monkeypatch.setenv("ROTORLAB_HOME", str(tmp_path))
    verdict = gpus._verdict(0)
    if torch.cuda.is_available():
        assert verdict.get("mode") == "cuda graph", verdict
    else:
        assert "mode" not in verdict
        assert "ended with code" not in verdict["reason"]


def test_the_gpu_benchmark_keeps_to_its_time_and_says_what_failed(monkeypatch, capsys):
    script = runpy.run_path(str(REPOSITORY / "benchmarks" / "gpu.py"))
    names = script["main"].__globals__
    monkeypatch.setattr(gpus, "usable", lambda _: [gpus.Gpu(GPU, "RTX", True)])
    names |= {"TESTS": ["-Sc", "import time; time.sleep(600)"], "TESTS_S": 0.1}
    names["TIMING"] = ["-Sc", "import sys; sys.exit('didam' in sys.argv)"]
    assert script["main"]() == 1
    assert capsys.readouterr().out.splitlines()[-3:] == [
        *("the tests: out of time", "timing wdcnn: passed", "timing didam: failed")
    ]
