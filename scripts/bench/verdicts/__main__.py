"""Makes real failures of known cause, and judges what `reproduce` says of them. docs/figures.md has the method."""

import argparse
import os
import sys
from pathlib import Path

from capture import make_all
from judge import judge_all
from table import ROOT, BenchmarkError, read_failures

VARIABLES = """variables:
  VERDICTS_CAPTURES  the folder of the captures (out/verdicts/captures)
  VERDICTS_COMMAND   the tflite-repro to judge (this checkout's)

The exit status is 1 when a target is missed, and 3 when the benchmark itself fails."""


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/bench.sh verdicts",
        description=__doc__,
        epilog=VARIABLES,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("step", nargs="?", choices=["all", "make", "judge"], default="all")
    parser.add_argument(
        "words", nargs="*", metavar="WORD", help="only these tables, and the failures whose names have one of these"
    )
    parser.add_argument("--jobs", type=int, choices=[1, 2], default=2)
    arguments = parser.parse_intermixed_args()

    failures = read_failures()
    for word in arguments.words:
        if not any(failure.is_meant_by(word) for failure in failures):
            parser.error(f"no failure has '{word}' in its name")
    if arguments.words:
        failures = [failure for failure in failures if any(failure.is_meant_by(word) for word in arguments.words)]

    captures = Path(os.environ.get("VERDICTS_CAPTURES", ROOT / "out/verdicts/captures"))
    if arguments.step != "judge":
        make_all(failures, captures, arguments.jobs)
    if arguments.step == "make":
        return 0
    own_command = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"), "release/tflite-repro")
    command = Path(os.environ.get("VERDICTS_COMMAND", own_command))
    answers = ROOT / "out/verdicts/answers"
    is_met = judge_all(failures, captures, answers, command, arguments.jobs)
    print(f"The answers are in {answers}", file=sys.stderr)
    return 0 if is_met else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (BenchmarkError, OSError) as error:
        print(f"The benchmark failed: {error}", file=sys.stderr)
        sys.exit(3)
