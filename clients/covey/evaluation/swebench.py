"""SWE-bench instances in, and that harness's predictions file out. The harness does the grading."""

import json
import re
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from covey.evaluation.fixture import Fixture, Spec, Text, distinct, read_text
from covey.evaluation.results import Run
from covey_protocol.errors import Code, CoveyError
from covey_protocol.typed import typed


class Instance(Struct, frozen=True):
    """Its other fields hold the answer, so they are never read."""

    instance_id: Text
    repo: Annotated[str, Meta(pattern=r"^\w[\w.-]*/\w[\w.-]*$")]
    base_commit: Text
    problem_statement: Text


def holds_instances(path: Path) -> bool:
    suffix = path.suffix.lower() if path.is_file() else ""
    return suffix == ".jsonl" or (suffix == ".json" and '"instance_id"' in read_text(path))


def load(path: Path, clones: Path | None) -> list[Fixture]:
    """From JSON Lines or one JSON array. Without `clones`, repositories come from GitHub."""
    fixtures = []
    for where, row in _rows(path):
        instance = typed(row, Instance, Code.INVALID_INPUT, where)
        spec = Spec(
            goal=f"Resolve this issue.\n\n{instance.problem_statement}",
            check=None,
            repo=_source(instance.repo, clones),
            revision=instance.base_commit,
        )
        fixtures.append(Fixture(instance.instance_id, path.resolve(), spec))
    if not fixtures:
        raise CoveyError(Code.INVALID_INPUT, f"{path} holds no instance")
    return distinct(fixtures)


def prediction(run: Run) -> bytes:
    name = re.sub(r"[^\w.-]+", "-", f"covey-{run.model}")
    row = {"instance_id": run.fixture, "model_name_or_path": name, "model_patch": run.patch}
    return msgspec.json.encode(row) + b"\n"


def _rows(path: Path) -> list[tuple[str, object]]:
    """By its content: data sets are often exported as JSON Lines into a `.json` file."""
    text = read_text(path)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines or re.fullmatch(r"\s*\{.+", lines[0][1].rstrip()):
        places = ((f"{path}, line {number}", line) for number, line in lines)
        return [(where, _decoded(line, where)) for where, line in places]
    value = _decoded(text, str(path))
    listed = enumerate(value if isinstance(value, list) else [value], 1)
    return [(f"{path}, instance {number}", row) for number, row in listed]


def _decoded(text: str, where: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CoveyError(Code.INVALID_INPUT, f"{where}: not JSON: {error}") from None


def _source(repo: str, clones: Path | None) -> str:
    if clones is None:
        return f"https://github.com/{repo}.git"
    names = (repo.replace("/", "__"), repo, repo.partition("/")[2])
    found = next((clones / name for name in names if (clones / name).is_dir()), clones / names[0])
    return str(found.resolve())
