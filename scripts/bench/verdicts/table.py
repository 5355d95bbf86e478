"""The rows of the tables of failures."""

from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
# Each is a file here, and has totals of its own.
TABLES = ["linux", "android-tuning", "android-held-out"]


class BenchmarkError(Exception):
    """The benchmark could not do its own work, so it has no figure to give."""


@dataclass(frozen=True)
class Failure:
    table: str
    program: str
    capture: str
    model: str | None
    mistake: str
    settings: dict[str, str]
    must_show: str
    true_causes: frozenset[str]
    name: str

    @property
    def is_in_tflite(self) -> bool:
        return "outside_tflite" not in self.true_causes

    def is_meant_by(self, word: str) -> bool:
        return word == self.table if word in TABLES else word in self.name

    def file_in(self, folder: Path) -> Path:
        return folder / f"{self.name}.txt"


def read_row(table: str, line: str) -> Failure:
    program, capture, model, mistake_and_settings, must_show, causes = (cell.strip() for cell in line.split("|"))
    mistake, *assignments = mistake_and_settings.split()
    settings = dict(assignment.split("=") for assignment in assignments)
    values = [name + value.replace(",", "x") for name, value in settings.items()]
    return Failure(
        table=table,
        program=program,
        capture=capture,
        model=None if model == "none" else model,
        mistake=mistake,
        settings=settings,
        must_show=must_show,
        true_causes=frozenset(causes.split()),
        name=".".join([program, "-".join([mistake, *values]), model, capture]),
    )


def read_failures() -> list[Failure]:
    lines = [(table, line) for table in TABLES for line in (HERE / f"{table}.txt").read_text().splitlines()]
    failures = [read_row(table, line) for table, line in lines if line and not line.startswith("#")]
    if len({failure.name for failure in failures}) != len(failures):
        raise BenchmarkError("two rows have the same name")
    return failures
