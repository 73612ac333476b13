"""Processes that compile a peer's code all at once, and then have the GPU to themselves in turn."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path


def wait_for_turn(greeting: str) -> None:
    """A worker calls this once it has compiled, and then prints its time."""
    print(greeting, flush=True)
    sys.stdin.readline()


def answer(worker: subprocess.Popen[str]) -> str:
    line: str = worker.stdout.readline() if worker.stdout else ""
    if not line:
        sys.exit(f"{worker.args!r} failed")
    return line.strip()


def time_in_turns(scripts: Sequence[Sequence[str | Path]]) -> list[tuple[str, float]]:
    """The greeting and the time of each Python script, which comes with its arguments."""
    environment = {"TORCHINDUCTOR_COMPILE_THREADS": "1", "XLA_PYTHON_CLIENT_PREALLOCATE": "false", **os.environ}
    with contextlib.ExitStack() as stack:
        workers = []
        for script in scripts:
            worker = subprocess.Popen(
                [sys.executable, *script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
            )
            workers.append(stack.enter_context(worker))
            stack.callback(worker.kill)
        greetings = [answer(worker) for worker in workers]
        times = []
        for worker in workers:
            print(file=worker.stdin, flush=True)
            times.append(float(answer(worker)))
    return list(zip(greetings, times))
