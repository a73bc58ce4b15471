"""A fixture: a repository, a goal, and a check that the model never sees."""

import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from covey_agents.workspace.objects import is_git_name
from covey_protocol.documents import fields_of, read_document, settle
from covey_protocol.errors import Code, CoveyError
from covey_protocol.typed import typed

VERSION = 1
SHIPPED = Path(__file__).with_name("fixtures")
SUFFIXES = (".yaml", ".yml", ".json")
MAX_BYTES = 512 << 20

Text = Annotated[str, Meta(pattern=r"\S")]


class Spec(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A fixture file, as people write it."""

    version: Annotated[int, Meta(ge=1, le=VERSION)] = VERSION
    goal: Text
    check: Text | None
    """Run on the goal's final tree, with `hidden` laid over it."""
    visible_check: Text | None = None
    """Given to the goal, as `--check` is."""
    repo: str | None = None
    """A folder, or a git repository's path or URL."""
    revision: str | None = None
    files: dict[str, str] = {}
    hidden: dict[str, str] = {}
    needs: list[str] = []
    """Programs without which it is skipped."""
    timeout: Annotated[float, Meta(gt=0)] = 600


class Fixture(Struct, frozen=True):
    name: str
    path: Path
    spec: Spec


def load(place: Path) -> list[Fixture]:
    """One file, or a folder of files and of folders that each hold a `fixture.yaml`."""
    if not place.exists():
        raise CoveyError(Code.INVALID_INPUT, f"no such file or folder: {place}")
    found = list(_files_in(place)) if place.is_dir() else [place]
    fixtures = [_read(path.resolve()) for path in found]
    if not fixtures:
        raise CoveyError(Code.INVALID_INPUT, f"{place} holds no fixture (a .yaml file)")
    return distinct(fixtures)


def distinct(fixtures: list[Fixture]) -> list[Fixture]:
    seen = set()
    for fixture in fixtures:
        if fixture.name in seen:
            raise CoveyError(Code.INVALID_INPUT, f"two fixtures are named '{fixture.name}'")
        seen.add(fixture.name)
    return fixtures


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise CoveyError(Code.TOO_LARGE, f"{path} is over {MAX_BYTES >> 20} MB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise CoveyError(Code.INVALID_INPUT, f"{path} is not UTF-8 text") from None


def _files_in(folder: Path) -> Iterator[Path]:
    if own := _own_file(folder):
        yield own
        return
    for path in sorted(folder.glob("[!.]*")):
        if path.is_file() and path.suffix.lower() in SUFFIXES:
            yield path
        elif path.is_dir() and (inner := _own_file(path)):
            yield inner


def _own_file(folder: Path) -> Path | None:
    names = [f"fixture{suffix}" for suffix in SUFFIXES]
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() in names), None)


def _read(path: Path) -> Fixture:
    spec = typed(_fields(path), Spec, Code.INVALID_INPUT, str(path))
    in_own_folder = path.stem.lower() == "fixture"
    if spec.repo is None and in_own_folder and path.with_name("repo").is_dir():
        spec = structs.replace(spec, repo="repo")
    if spec.repo is None and (spec.revision or not spec.files):
        wanted = "'revision' needs a 'repo'" if spec.revision else "give a 'repo' or 'files'"
        raise CoveyError(Code.INVALID_INPUT, f"{path}: {wanted}")
    files, hidden = (
        {_inside(name, path): text for name, text in given.items()}
        for given in (spec.files, spec.hidden)
    )
    name = path.parent.name if in_own_folder else path.stem
    return Fixture(name, path, structs.replace(spec, files=files, hidden=hidden))


def _fields(path: Path) -> dict[str, Any]:
    document = read_document(read_text(path), str(path), Code.INVALID_INPUT)
    if not isinstance(document, dict):
        raise CoveyError(Code.INVALID_INPUT, f"{path}: expected a mapping with 'goal' and 'check'")
    fields: dict[str, Any] = settle(fields_of(document))
    if isinstance(fields.get("needs"), str):
        fields["needs"] = [fields["needs"]]
    return fields


def _inside(name: str, source: Path) -> str:
    parts = posixpath.normpath(name).split("/")
    if parts[0] in ("", ".", "..") or "\0" in name or any(map(is_git_name, parts)):
        raise CoveyError(Code.INVALID_INPUT, f"{source}: {name!r} is not a path in the repository")
    return "/".join(parts)
