"""Gives each capture to `reproduce`, and counts its verdicts against the true causes."""

import json
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from build import Builder
from facts import contradictions, crashed_stack, names_tflite
from table import TABLES, BenchmarkError, Failure

TARGET_PERCENT = 80
# A reproduced symptom is listed apart when the answer has a true cause among this many of its first hypotheses.
LEADING_HYPOTHESES = 3
SECONDS_FOR_A_REPORT = 900
# The status with which the command says that it recognises nothing in a report.
NOT_RECOGNISED = 2


class Found(Enum):
    MECHANISM = "mechanism"
    SYMPTOM_AND_CAUSE = "symptom+cause"
    SYMPTOM_ALONE = "symptom alone"
    NOTHING = "-"


@dataclass(frozen=True)
class Answer:
    """What `reproduce` said, with hypotheses by their ids."""

    outcome: str
    mechanisms: frozenset[str] = frozenset()
    symptoms: frozenset[str] = frozenset()
    ruled_out: frozenset[str] = frozenset()
    leading: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Score:
    failure: Failure
    outcome: str
    names_tflite: bool
    found: Found
    # Each false reproduction, with the fact that makes it so.
    false: dict[str, str]
    rivals: frozenset[str]
    wrongly_ruled_out: frozenset[str]
    seconds: float


def read_answer(answer: dict[str, Any]) -> Answer:
    reproductions, report = answer["reproductions"], answer["report"]
    return Answer(
        outcome=answer["outcome"],
        mechanisms=frozenset(each["hypothesis"] for each in reproductions if each.get("shows") != "symptom"),
        symptoms=frozenset(each["hypothesis"] for each in reproductions if each.get("shows") == "symptom"),
        ruled_out=frozenset(
            [each["hypothesis"] for each in answer["ruled_out"]] + [each["id"] for each in report["ruled_out"]]
        ),
        leading=frozenset(each["id"] for each in report["hypotheses"][:LEADING_HYPOTHESES]),
    )


def ask(command: Path, text: str, apk: Path | None, folder: Path) -> Answer:
    """The text goes to standard input, since a capture's file name gives its cause away."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    out = folder / "out"
    try:
        done = subprocess.run(
            [command, "reproduce", "-", "--json", "--out", out, *(["--model", str(apk)] if apk else [])],
            input=text,
            capture_output=True,
            text=True,
            timeout=SECONDS_FOR_A_REPORT,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Answer("error")
    (folder / "answer.json").write_text(done.stdout)
    (folder / "errors.txt").write_text(done.stderr)
    if done.returncode == NOT_RECOGNISED:
        return Answer("not_recognised")
    try:
        return read_answer(json.loads(done.stdout))
    except (ValueError, KeyError):
        return Answer("error")


def score(failure: Failure, text: str, answer: Answer, seconds: float) -> Score:
    causes = failure.true_causes
    is_crash = crashed_stack(text) is not None
    if failure.is_in_tflite:
        false = {
            hypothesis: fact for hypothesis, fact in contradictions(text).items() if hypothesis in answer.mechanisms
        }
    else:
        false = dict.fromkeys(answer.mechanisms | answer.symptoms, "another library")

    if not failure.is_in_tflite:
        found = Found.NOTHING
    elif causes & answer.mechanisms:
        found = Found.MECHANISM
    elif answer.symptoms:
        found = Found.SYMPTOM_AND_CAUSE if causes & answer.leading and not is_crash else Found.SYMPTOM_ALONE
    else:
        found = Found.NOTHING
    if failure.capture == "android" and not causes & answer.mechanisms:
        false = dict.fromkeys(answer.mechanisms, "in place of the true cause") | false
    rivals = answer.mechanisms - causes - frozenset(false)
    return Score(failure, answer.outcome, names_tflite(text), found, false, rivals, causes & answer.ruled_out, seconds)


def print_row(each: Score) -> None:
    notes = [f"FALSE {hypothesis} ({fact})" for hypothesis, fact in sorted(each.false.items())]
    notes += [f"RULED OUT {hypothesis}" for hypothesis in sorted(each.wrongly_ruled_out)]
    notes += [f"rival {hypothesis}" for hypothesis in sorted(each.rivals)] + [f"{each.seconds:.0f} s"]
    named = "yes" if each.names_tflite else "no"
    print_columns(each.failure.name, named, each.outcome, each.found.value, "; ".join(notes))


def print_columns(name: str, named: str, outcome: str, found: str, notes: str) -> None:
    print(f"{name:72} {named:12} {outcome:15} {found:14} {notes}".rstrip(), flush=True)


def print_totals(scores: list[Score]) -> bool:
    """Whether every target is met."""
    ours = [each for each in scores if each.failure.is_in_tflite]
    named = [each.found for each in ours if each.names_tflite]
    false_here = sum(bool(each.false) for each in ours)
    false_elsewhere = sum(bool(each.false) for each in scores) - false_here
    ruled_out = sum(bool(each.wrongly_ruled_out) for each in scores)
    beside = sum(bool(each.rivals) and each.found is Found.MECHANISM for each in ours)
    instead = sum(bool(each.rivals) for each in ours) - beside
    counted = named.count(Found.MECHANISM)
    percent = f"{100 * counted // len(named)}%" if named else "none to count"
    print(f"""
{scores[0].failure.table}: {len(ours)} failures in TFLite, of which {len(named)} name it, and {len(scores) - len(ours)} in other libraries
With a false reproduction: {false_here} in TFLite, {false_elsewhere} in other libraries (target: none)
With a true cause ruled out: {ruled_out} (target: none)
With a rival reproduced: {beside} beside the true cause, {instead} instead of it
True cause reproduced as a mechanism: {counted} of {len(named)}, {percent} (target: {TARGET_PERCENT}%)
  not counted, a symptom with a true cause among the first {LEADING_HYPOTHESES} hypotheses: {named.count(Found.SYMPTOM_AND_CAUSE)}
  not counted, a symptom alone: {named.count(Found.SYMPTOM_ALONE)}
The slowest answer with a reproduction: {max((each.seconds for each in ours if each.outcome == "reproduced"), default=0):.0f} s""")
    return false_here + false_elsewhere + ruled_out == 0 and 100 * counted >= TARGET_PERCENT * len(named)


def judge_all(failures: list[Failure], captures: Path, answers: Path, command: Path, jobs: int) -> bool:
    for failure in failures:
        if not failure.file_in(captures).exists():
            raise BenchmarkError(f"{failure.file_in(captures)} is missing; run scripts/bench.sh verdicts make")

    def judge(failure: Failure) -> Score:
        text = failure.file_in(captures).read_text()
        apk = builder.apk(failure.model) if failure.model and failure.capture == "android" else None
        started = time.monotonic()
        answer = ask(command, text, apk, answers / failure.name)
        return score(failure, text, answer, time.monotonic() - started)

    print_columns("failure", "names TFLite", "outcome", "true cause", "wrong or rival")
    scores = []
    with tempfile.TemporaryDirectory(prefix="app-") as folder, ThreadPoolExecutor(jobs) as pool:
        builder = Builder(Path(folder))
        for each in pool.map(judge, failures):
            print_row(each)
            scores.append(each)
    tables = [[each for each in scores if each.failure.table == table] for table in TABLES]
    verdicts = [print_totals(table) for table in tables if table]
    if errors := sum(each.outcome == "error" for each in scores):
        raise BenchmarkError(
            f"reproduce gave no answer for {errors} reports, so the totals are incomplete; see {answers}"
        )
    return all(verdicts)
