"""Builds statements into shared libraries, a few to a file, and tests each library in a process of its own."""

import json
import os
import re
import shlex
import signal
import subprocess
import time
import traceback
from pathlib import Path

from forms import statement_of
from trials import log, test_file

TESTER_RAISED = 70  # An exit status.


def spawn(function, *args):
    """Returns the id of a new process that calls the function."""
    if pid := os.fork():
        return pid
    status = TESTER_RAISED
    try:
        function(*args)
        status = 0
    finally:
        if status:
            traceback.print_exc()
        os._exit(status)


def compile_command(source, library, options):
    command = [options.compiler or ("g++" if options.host else "nvcc"), "-std=c++20", "-shared", "-o", library]
    command += [
        f"-I{options.include}",
        f"-I{Path(__file__).parent}",
        *shlex.split(options.flags),
        source,
        *options.link,
    ]
    if not options.host:
        return command + [f"-arch={options.arch}", "--extended-lambda", "-Xcompiler=-fPIC"]
    headers = ["-isystem", f"{options.cuda}/include", "-isystem", f"{options.cuda}/include/cccl"]
    return command + ["-fPIC", *headers, f"-L{options.cuda}/lib64", f"-L{options.cuda}/lib", "-lcudart_static"]


def build_and_test(seeds, options):
    statements, stem = [statement_of(seed) for seed in seeds], f"{options.folder}/s{seeds[0]}_{len(seeds)}"
    source, library = stem + (".cpp" if options.host else ".cu"), stem + ".so"
    text = "".join(s.source() for s in statements)
    algorithms = "#include <ingot/algorithm.hpp>\n" if re.search("topk|median|quantile", text) else ""
    Path(source).write_text(algorithms + '#include "harness.hpp"\n' + text)

    start = time.time()
    command = ["timeout", "--foreground", "300", *compile_command(source, library, options)]
    built = subprocess.run(command, capture_output=True, text=True, check=False)
    log(options, {"built": seeds, "seconds": time.time() - start, "ok": built.returncode == 0})
    if built.returncode and len(seeds) > 1:
        for seed in seeds:
            build_and_test([seed], options)
    elif built.returncode:
        errors = [line[:400] for line in built.stderr.splitlines() if "error" in line][:3]
        detail = errors or f"exit status {built.returncode}: {built.stderr[:400]}"
        log(options, {"seed": seeds[0], "failure": "does not compile", "detail": detail})
    elif options.action == "compile":
        log(options, {"done": seeds})
    elif status := os.waitstatus_to_exitcode(os.waitpid(spawn(test_file, library, statements, options), 0)[1]):
        progress = Path(library + ".progress")
        told = json.loads(progress.read_text()) if progress.exists() else {"seed": seeds[0]}
        failure = {-signal.SIGALRM: "hang", TESTER_RAISED: "tester raised"}.get(status, "crash")
        log(options, told | {"failure": failure, "detail": f"exit status {status}"})


def run_files(seeds, options):
    def job(batch):
        os.setpgid(0, 0)  # So that its compiler stops with it.
        build_and_test(batch, options)

    files = [seeds[k : k + options.per_file] for k in range(0, len(seeds), options.per_file)]
    running, end = set(), time.time() + options.seconds
    try:
        while (files or running) and time.time() < end:
            if files and len(running) < options.jobs:
                running.add(spawn(job, files.pop()))  # The wider vocabulary takes longer, so high seeds go first.
            else:
                time.sleep(0.05)
                running -= {pid for pid in running if os.waitpid(pid, os.WNOHANG)[0]}
    finally:
        for pid in running:
            os.killpg(pid, signal.SIGKILL)
