"""Drives a fuzzer with ClusterFuzz's own engine, and prints what that saw as JSON.

usage: drive_engine.py FUZZER WORK SECONDS
"""

import json
import sys
from pathlib import Path

from clusterfuzz import environment, fuzz, stacktraces


def drive(fuzzer: Path, work: Path, seconds: int) -> dict[str, object]:
    corpus, crashes = work / "corpus", work / "crashes"
    corpus.mkdir(parents=True)
    crashes.mkdir()
    with environment.Environment("libfuzzer", "address", str(fuzzer)):
        engine = fuzz.get_engine("libfuzzer")
        # It would otherwise draw its flags and its seed at random.
        engine.do_strategies = False
        options = engine.prepare(str(corpus), str(fuzzer), str(fuzzer.parent))
        options.arguments.append("-seed=1")
        seeds = len(list(corpus.iterdir()))
        result = engine.fuzz(str(fuzzer), options, str(crashes), seconds)
        seen: dict[str, object] = {
            "targets": sorted(Path(it).name for it in fuzz.get_fuzz_targets(str(fuzzer.parent))),
            "seeds": seeds,
            "executions": result.stats["number_of_executed_units"],
        }
        for crash in result.crashes:
            again = engine.reproduce(str(fuzzer), crash.input_path, crash.reproduce_args, 60)
            parsed = stacktraces.StackParser().parse(again.output)
            seen |= {
                "testcase": crash.input_path,
                "status": again.return_code,
                "type": parsed.crash_type,
                "state": parsed.crash_state,
            }
    return seen


if __name__ == "__main__":
    print(json.dumps(drive(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))))
