"""Runs the command in a process of its own, where something goes wrong."""

import ctypes
import multiprocessing
import os
import resource
import signal
import sys
from pathlib import Path
from unittest import mock

from fairveil import cli

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    ["fairveil.cli", "fairveil.jobs.release", "fairveil.report.charts", "fairveil.report.page"]
)


def run_with(mishap, *arguments):
    """The exit code and the messages. `mishap` is a function of this module and its arguments."""
    said, saying = _PROCESSES.Pipe(duplex=False)
    process = _PROCESSES.Process(target=_run, args=(mishap, list(map(str, arguments)), saying))
    process.start()
    process.join(120)
    process.kill()
    return process.exitcode, said.recv() if said.poll() else ""


def _run(mishap, arguments, saying):
    sys.argv = ["fairveil", *arguments]
    cli.say = saying.send
    mock.patch("fairveil.cli.publishing.show").start()
    mock.patch("fairveil.report.Report.to_html", return_value="page").start()
    mishap[0](*mishap[1:])
    cli.main()


def signal_after_rename(number, count):
    rename, done = Path.rename, []

    def renaming(origin, destination):
        done.append(rename(origin, destination))
        if len(done) == count:
            signal.raise_signal(number)

    Path.rename = renaming


def full_disk(size):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def unprivileged(folder):
    os.chdir(folder)
    if os.geteuid() == 0:
        # Root without its capabilities obeys permissions, and still reads the files that it owns.
        version_3 = (ctypes.c_uint32 * 2)(0x20080522, 0)
        assert ctypes.CDLL(None).capset(version_3, (ctypes.c_uint32 * 6)()) == 0


def capped(megabytes, seconds):
    """Caps what the process may use from now on."""
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + megabytes * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
