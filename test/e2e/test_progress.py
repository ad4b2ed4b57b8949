"""A slow compile shows progress on a terminal, and only there."""

import contextlib
import os
import pty
import subprocess
import time

from harness import TOOLS, call, write_model

SLOW_SECONDS = 2


def many_kernels(count):
    return "\n".join(
        f"""func.func @f{size}(%x: tensor<{size}xf32>) -> tensor<{size}xf32> {{
              %y = math.exp %x : tensor<{size}xf32>
              return %y : tensor<{size}xf32>
            }}"""
        for size in range(1, count + 1)
    )


def compile_on_terminal(*arguments):
    screen, terminal = pty.openpty()
    command = [TOOLS / "ingot-compile", *arguments]
    process = subprocess.Popen(command, stderr=terminal, env={**os.environ, "TERM": "xterm"})
    os.close(terminal)
    shown = b""
    # Linux reports the other end's closing as an error.
    with contextlib.suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert process.wait() == 0, shown
    return shown.decode()


def test_progress(tmp_path):
    # The model grows until it is slow on this machine.
    count, seconds = 32, 0
    while seconds < SLOW_SECONDS:
        count *= 2
        arguments = [write_model(many_kernels(count), tmp_path), "-o", tmp_path / "out.ingot"]
        start = time.monotonic()
        shown = compile_on_terminal(*arguments)
        seconds = time.monotonic() - start

    assert "\rcompiling: " in shown
    assert shown.endswith("\r\x1b[K"), "the progress line is erased at the end"
    assert call("ingot-compile", *arguments).stderr == ""
