"""Ctrl-C during a call, and modules in a forked child. Each script has a process of its own."""

import textwrap

import pytest

from processes import run_python

# `count` loops in the host program, `square` launches a kernel per iteration, and `multiply` is one
# kernel.
SOURCE = """
func.func @count(%n: tensor<i64>) -> tensor<i64> {
  %one = arith.constant 1 : i64
  %limit = tensor.extract %n[] : tensor<i64>
  %last = scf.while (%i = %one) : (i64) -> i64 {
    %continues = arith.cmpi slt, %i, %limit : i64
    scf.condition(%continues) %i : i64
  } do {
  ^bb0(%i: i64):
    %next = arith.addi %i, %one : i64
    scf.yield %next : i64
  }
  %result = tensor.from_elements %last : tensor<i64>
  return %result : tensor<i64>
}
func.func @square(%n: tensor<i64>, %x: tensor<?xf32>) -> tensor<?xf32> {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %limit = tensor.extract %n[] : tensor<i64>
  %last = scf.for %i = %zero to %limit step %one iter_args(%y = %x) -> tensor<?xf32> : i64 {
    %next = arith.mulf %y, %y : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  return %last : tensor<?xf32>
}
func.func @multiply(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %y = linalg.matmul ins(%x, %x : tensor<?x?xf32>, tensor<?x?xf32>)
                     outs(%x : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}
"""
STATEFUL_SOURCE = """
util.global private mutable @total = dense<0.0> : tensor<4xf32>
func.func @accumulate(%n: tensor<i64>) -> tensor<4xf32> {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %ones = arith.constant dense<1.0> : tensor<4xf32>
  %limit = tensor.extract %n[] : tensor<i64>
  scf.for %i = %zero to %limit step %one : i64 {
    %old = util.global.load @total : tensor<4xf32>
    %new = arith.addf %old, %ones : tensor<4xf32>
    util.global.store %new, @total : tensor<4xf32>
  }
  %total = util.global.load @total : tensor<4xf32>
  return %total : tensor<4xf32>
}
"""
PRELUDE = f"""
import os, signal, sys, threading, time, warnings
import numpy as np
import ingot

SOURCE, FOREVER = {SOURCE.encode()!r}, 2**62
X = np.float32([1, 2, 3])
warnings.simplefilter("ignore", DeprecationWarning)
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.alarm(120)

def compile_functions(source=SOURCE, **options):
    module = ingot.compile(source, **options)
    globals().update(module.functions)
    return module

def capture_error(function, *arguments):
    try:
        function(*arguments)
    except BaseException as error:
        return f"{{type(error).__name__}}: {{error}}"

def interrupt_soon():
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()

def run_in_child(function):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        function()
        sys.exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""


def run_script(script):
    run_python(PRELUDE + textwrap.dedent(script))


@pytest.mark.parametrize("target", ["host", "vmvx", "gfx942"])
def test_ctrl_c_ends_a_loop(target):
    run_script(f"""
        options = ["--target-option=embed-bitcode=true"] * ({target!r} == "gfx942")
        compile_functions(target={target!r}, options=options)
        for call in (lambda: count(FOREVER), lambda: square(FOREVER, X)):
            interrupt_soon()
            assert capture_error(call) == "KeyboardInterrupt: "
            assert square(1, X).tolist() == [1, 4, 9]
    """)


def test_ctrl_c_ends_a_long_kernel_and_a_wait():
    run_script("""
        compile_functions(threads=1)
        # 16 TFLOP, which takes over a minute on one core.
        matrix = np.zeros((20_000, 20_000), np.float32)
        interrupt_soon()
        start = time.process_time()
        assert capture_error(multiply, matrix) == "KeyboardInterrupt: "
        [pending] = multiply.submit(matrix)
        for wait in (pending.wait, pending.numpy, lambda: multiply(pending)):
            interrupt_soon()
            assert capture_error(wait) == "KeyboardInterrupt: "
        assert time.process_time() - start < 20
        os._exit(0)
    """)


def test_a_kernel_that_runs_in_batches_is_exact():
    run_script("""
        compile_functions(threads=1)
        matrix = np.random.default_rng(0).integers(-3, 4, (2111, 2111)).astype(np.float32)
        np.testing.assert_array_equal(multiply(matrix), matrix @ matrix + matrix)
    """)


def test_an_interrupted_update_of_state_is_never_visible():
    run_script(f"""
        module = compile_functions({STATEFUL_SOURCE.encode()!r})
        assert accumulate(2)[0] == 2
        interrupt_soon()
        assert capture_error(accumulate, FOREVER) == "KeyboardInterrupt: "
        assert "reset" in capture_error(accumulate, 1)
        module.reset()
        assert accumulate(1)[0] == 1
    """)


def test_a_signal_handler_that_returns_lets_the_call_continue():
    run_script("""
        module = compile_functions()
        other, outcomes = module.clone().functions["square"], []

        def handle(*_):
            outcomes.append((other(1, X).tolist(), capture_error(count, 1)))
            if len(outcomes) == 2:
                raise TimeoutError("second signal")
            interrupt_soon()

        signal.signal(signal.SIGINT, handle)
        interrupt_soon()
        assert capture_error(count, FOREVER) == "TimeoutError: second signal"
        assert outcomes[0][0] == [1, 4, 9] and "module.clone()" in outcomes[0][1], outcomes
    """)


def test_a_child_submits_and_uses_worker_threads():
    run_script("""
        compile_functions(threads=2)
        identity = np.eye(500, dtype=np.float32)

        def check():
            assert (multiply.submit(identity)[0].numpy() == 2 * identity).all()
            # This thread, the queue's thread and a worker.
            assert len(os.listdir("/proc/self/task")) >= 3

        check()
        run_in_child(lambda: (check(), run_in_child(check)))
        check()
    """)


def test_a_child_raises_for_work_that_it_did_not_inherit():
    run_script("""
        module = compile_functions(threads=1)
        [pending] = module.clone().functions["multiply"].submit(np.zeros((9000, 9000), np.float32))
        threading.Thread(target=count, args=(FOREVER,), daemon=True).start()
        time.sleep(0.5)

        def check():
            assert "module.clone()" in capture_error(count, 1)
            module.reset()
            functions = module.clone().functions
            assert functions["count"](3) == 3
            assert "forked" in capture_error(pending.numpy)
            [dependent] = functions["multiply"].submit(pending)
            assert "forked" in capture_error(dependent.wait)

        run_in_child(check)
        os._exit(0)
    """)


def test_forks_while_other_threads_allocate_and_trace():
    run_script("""
        module = compile_functions()

        def keep_calling(function):
            while True:
                function(1000, X[:1])

        for _ in range(2):
            function = module.clone().functions["square"]
            threading.Thread(target=keep_calling, args=(function,), daemon=True).start()
        with ingot.trace("/dev/null", max_events=100):
            for _ in range(200):
                run_in_child(lambda: os._exit(square(1, X).tolist() != [1, 4, 9]))
        os._exit(0)
    """)


def test_a_child_raises_for_a_gpu_that_its_parent_opened():
    run_script("""
        module = compile_functions(target="gfx942", options=["--target-option=embed-bitcode=true"])
        [result] = square.run_on_device(1, X)

        def check():
            assert "spawn" in capture_error(square, 1, X)
            assert "spawn" in capture_error(result.numpy)
            assert "spawn" in capture_error(ingot.load, bytes(module))
            assert ingot.compile(SOURCE).functions["square"](1, X).tolist() == [1, 4, 9]

        run_in_child(check)
        assert result.numpy().tolist() == [1, 4, 9]
    """)


def test_a_child_raises_if_its_parent_was_compiling(tmp_path):
    run_script(f"""
        os.mkfifo(path := {str(tmp_path / "model.mlir")!r})
        compiling = threading.Thread(target=ingot.compile, args=(path,))
        compiling.start()

        def check():
            assert "another thread was compiling" in capture_error(ingot.compile, SOURCE)
            os._exit(0)

        # Opening the pipe returns once the compiler is reading it.
        with open(path, "wb") as pipe:
            run_in_child(check)
            pipe.write(SOURCE)
        compiling.join()
    """)
