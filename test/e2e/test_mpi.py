"""Modules whose devices are spread over MPI ranks, all of them on this machine."""

import ctypes
import os
import select
import signal
import sys
import textwrap

import numpy as np
import pytest

from collectives import HAS_MPI, PACKAGE, collective, compile_for, finish_ranks, start_ranks
from harness import TOOLS, call

pytestmark = pytest.mark.skipif(not HAS_MPI, reason="built without MPI")

# Triples x until its first element reaches the limit. Only @d1 has either of those.
LOOP = """
  func.func @grow(%x: tensor<?xf32> {ingot.affinity = @d0},
                  %limit: tensor<f32> {ingot.affinity = @d1}) -> tensor<?xf32> {
    %zero = arith.constant 0 : index
    %end = tensor.extract %limit[] : tensor<f32>
    %r = scf.while (%y = %x) : (tensor<?xf32>) -> tensor<?xf32> {
      %sum:3 = flow.all_reduce addf %y, %y, %y on [@d0, @d1, @d2] : tensor<?xf32>
      %first = tensor.extract %sum#1[%zero] : tensor<?xf32>
      %goes_on = arith.cmpf olt, %first, %end : f32
      %next = flow.tensor.transfer %sum#2 : tensor<?xf32> to @d0
      scf.condition(%goes_on) %next : tensor<?xf32>
    } do {
    ^bb0(%y: tensor<?xf32>):
      scf.yield %y : tensor<?xf32>
    }
    return %r : tensor<?xf32>
  }"""
PROGRAM = LOOP + collective("sum", "all_reduce addf $", "?x?x48xf32")

PRELUDE = """
import os, sys
import numpy as np
import ingot

module = ingot.load(sys.argv[1], mpi=True)
rank = ingot.mpi_rank()
add, grow = module.functions["sum"], module.functions["grow"]

def ones(rows=2, columns=48):
    return [np.ones((1, rows, columns), np.float32)] * 3

def say(text):
    os.write(1, f"{rank}: {text}\\n".encode())

def attempt(function, *inputs):
    try:
        say(function.run(*inputs)[rank].max())
    except ingot.Error as error:
        say(error)
"""


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return compile_for(PROGRAM, tmp_path_factory.mktemp("mpi"), ["host", "gfx942", "host"])


def tool(module, *flags):
    return [TOOLS / "ingot-run", module, "--mpi", *flags]


def start_script(module, script, start="", **env):
    command = [sys.executable, "-c", start + PRELUDE + textwrap.dedent(script), module]
    return start_ranks([command] * 3, PACKAGE | env)


def said(done):
    """The lines of each rank."""
    lines = [line.split(": ", 1) for line in done.stdout.splitlines()]
    return [[text for who, text in lines if who == str(rank)] for rank in range(3)]


@pytest.mark.parametrize(("ranks", "transport"), [(3, "vader"), (2, "tcp")])
def test_each_rank_gives_its_own_inputs_and_gets_its_own_outputs(
    module, tmp_path, ranks, transport
):
    shards = np.random.default_rng(0).normal(size=(3, 30, 100, 48)).astype(np.float32)
    commands = []
    for rank in range(ranks):
        flags = ["--function=sum"]
        for device, shard in enumerate(shards):
            np.save(tmp_path / f"x{device}.npy", shard)
            is_own = device * ranks // 3 == rank
            flags.append(
                f"--input=@{tmp_path}/x{device}.npy" if is_own else "--input=30x100x48xf32"
            )
            flags.append(f"--output=@{tmp_path}/y{device}-{rank}.npy")
        commands.append(tool(module, *flags))
    done = finish_ranks(start_ranks(commands, {"OMPI_MCA_btl": f"self,{transport}"}))
    assert done.returncode == 0, done.stderr
    written = sorted(tmp_path.glob("y*"))
    assert [path.stem for path in written] == [f"y{d}-{d * ranks // 3}" for d in range(3)]
    for path in written:
        np.testing.assert_array_equal(np.load(path), sum(shards))


def test_all_ranks_branch_on_what_one_device_holds(module):
    limits = ["--input=0", "--input=200", "--input=1e9"]
    commands = [tool(module, "--function=grow", "--input=2xf32=1,2", limit) for limit in limits]
    done = finish_ranks(start_ranks(commands))
    assert (done.returncode, done.stdout) == (0, "2xf32=243 486\n"), done.stderr


@pytest.mark.unsanitized
def test_a_call_that_the_ranks_disagree_on_fails_on_all_and_harms_no_other(module):
    script = """
        attempt(add, *ones(rows=5 if rank == 2 else 2))
        attempt(add, *ones(columns=7 if rank == 1 else 48))
        attempt(add, *add.run_on_device(*ones()))
    """
    done = finish_ranks(start_script(module, script))
    assert done.returncode == 0, done.stderr
    for rank, (shapes, refused, total) in enumerate(said(done)):
        assert "rank 0 calls sum(1x2x48xf32, " in shapes
        assert "rank 2 calls sum(1x5x48xf32, " in shapes
        assert "1x2x7" in refused
        assert refused.startswith("rank 1 failed: ") == (rank != 1)
        assert total == "9.0"


def test_a_device_that_fails_during_a_call_fails_every_rank(module):
    command = tool(module, "--function=grow", "--input=2xf32=1e-30", "--input=1e30")
    done = finish_ranks(start_ranks([command] * 3, {"INGOT_STANDIN_FAULT": "kernel:20"}))
    assert done.returncode == 1
    assert done.stderr.count("error: rank 1 failed: hip://0 failed") == 2, done.stderr


@pytest.mark.unsanitized
def test_a_rank_that_exits_early_fails_the_calls_of_the_others(module):
    script = """
        for _ in range(1 if rank == 1 else 3):
            attempt(add, *ones())
    """
    others = ["3.0", "rank 1 has exited", "rank 1 has exited"]
    assert said(finish_ranks(start_script(module, script))) == [others, ["3.0"], others]


@pytest.mark.unsanitized
def test_the_ranks_of_a_machine_take_different_gpus(module):
    script = "say([array.device for array in add.run_on_device(*ones())])"
    done = finish_ranks(start_script(module, script, INGOT_STANDIN_GPUS="gfx942,gfx942"))
    assert said(done)[1] == ["['mpi://0', 'hip://1', 'mpi://2']"], done.stderr


@pytest.mark.unsanitized
def test_an_application_may_start_and_end_mpi_itself(module):
    start = """if True:
        import ctypes
        mpi, multiple, granted = ctypes.CDLL("libmpi.so", ctypes.RTLD_GLOBAL), 3, ctypes.c_int()
        mpi.MPI_Init_thread(None, None, multiple, ctypes.byref(granted))"""
    script = "attempt(add, *ones()); mpi.MPI_Finalize(); attempt(add, *ones())"
    done = finish_ranks(start_script(module, script, start))
    assert (done.returncode, said(done)) == (0, [["3.0", "MPI has ended"]] * 3), done.stderr


def test_a_timeout_names_the_rank_that_hangs(module):
    waits = tool(module, "--function=grow", "--input=1xf32=1", "--input=9", "--timeout=1")
    hangs = [sys.executable, "-c", PRELUDE + "import time; time.sleep(600)", module]
    done = finish_ranks(start_ranks([waits, hangs], PACKAGE))
    assert done.returncode == 1
    assert "device mpi://1 is in an exchange that rank 1 has not answered" in done.stderr


def open_process_descriptor(pid):
    """Some builds of Python lack `os.pidfd_open`."""
    descriptor = ctypes.CDLL(None).pidfd_open(pid, 0)
    assert descriptor >= 0
    return descriptor


@pytest.mark.unsanitized
def test_killing_a_rank_ends_the_others(module):
    # Zeros never reach the limit.
    script = "say(os.getpid()); attempt(grow, np.zeros(1, np.float32), np.float32(1))"
    launcher = start_script(module, script)
    try:
        pids = [int(launcher.stdout.readline().split()[1]) for _ in range(3)]
        handles = [open_process_descriptor(pid) for pid in pids]
        assert select.select(handles, [], [], 0.3)[0] == []
        os.kill(pids[1], signal.SIGKILL)
    finally:
        done = finish_ranks(launcher)
    assert done.returncode == 128 + signal.SIGKILL
    assert "exited on signal 9" in done.stdout + done.stderr
    for handle in handles:
        assert select.select([handle], [], [], 30)[0] == [handle]
        os.close(handle)


def test_ranks_must_have_one_module_and_a_device_each(module, tmp_path):
    flags = ["--function=grow", "--input=1xf32=1", "--input=1"]
    other = compile_for(LOOP, tmp_path, ["vmvx"] * 3)
    done = finish_ranks(start_ranks([tool(module, *flags), tool(other, *flags)]))
    assert done.stderr.count("all ranks must do the same, but rank 0 loads a module") == 2
    done = finish_ranks(start_ranks([tool(module, *flags)] * 4))
    assert done.stderr.count("has 3 devices for 4 ranks") == 4


def test_timing_takes_a_count_of_calls_that_all_ranks_share(module):
    flags = [module, "--mpi", "--function=grow", "--input=1xf32=1", "--input=9", "--profile"]
    assert "--mpi needs --iterations" in call("ingot-bench", *flags, status=1).stderr
    done = finish_ranks(start_ranks([[TOOLS / "ingot-bench", *flags, "--iterations=7"]] * 3))
    assert (done.returncode, done.stdout.count("; 7 calls)")) == (0, 3), done.stderr


def test_only_a_program_across_ranks_needs_the_component(module, monkeypatch, tmp_path):
    monkeypatch.setenv("INGOT_MPI_LIBRARY", str(tmp_path / "none.so"))
    flags = ["--function=grow", "--input=1xf32=1", "--input=1"]
    assert call("ingot-run", module, *flags).stdout == "1xf32=3\n"
    done = call("ingot-run", module, *flags, "--mpi", status=1)
    assert "cannot run across ranks: the library that INGOT_MPI_LIBRARY names" in done.stderr
