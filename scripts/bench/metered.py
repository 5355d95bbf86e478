"""Runs a command, and writes the processor time that it and all its descendants took to a file.

With a limit, the command gets a Ctrl-C when they have taken that long. So a busy machine changes how long a row takes,
and not how much work it counts.
"""

import argparse
import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
TICKS = os.sysconf("SC_CLK_TCK")


def seconds_so_far() -> float:
    """Of the descendants that run, and of those that have been waited for."""
    children: dict[int, list[tuple[int, int]]] = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            fields = stat.read_bytes().rpartition(b")")[2].split()
            children.setdefault(int(fields[1]), []).append((int(stat.parent.name), sum(map(int, fields[11:15]))))

    def ticks_below(parent: int) -> int:
        return sum(ticks + ticks_below(child) for child, ticks in children.get(parent, []))

    ended = os.times()
    return ticks_below(os.getpid()) / TICKS + ended.children_user + ended.children_system


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=float, metavar="SECONDS")
    parser.add_argument("file", type=Path)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()

    # A worker's spare outlives its parent, and would otherwise go uncounted.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    # A shell's background job starts with Ctrl-C ignored, and the command would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # There is no other thread, and Python before 3.11 has no process_group.
    command = subprocess.Popen(arguments.command, stdin=subprocess.DEVNULL, preexec_fn=os.setpgrp)  # noqa: PLW1509

    def interrupt(*_: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(command.pid, signal.SIGINT)

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    status, is_stopped = 0, False
    with contextlib.suppress(ChildProcessError):
        while True:
            is_watching = arguments.limit is not None and not is_stopped
            ended, how = os.waitpid(-1, os.WNOHANG if is_watching else 0)
            if ended == command.pid:
                status = os.waitstatus_to_exitcode(how)
            elif ended == 0 and seconds_so_far() < arguments.limit:
                time.sleep(0.5)
            elif ended == 0:
                is_stopped = True
                interrupt()
    used = os.times()
    arguments.file.write_text(f"{used.children_user + used.children_system:.2f}\n")
    return 0 if is_stopped else status


if __name__ == "__main__":
    sys.exit(main())
