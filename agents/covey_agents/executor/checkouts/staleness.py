"""Which build products an edit has put out of date.

Build tools compare times, so edited sources are dated after every product. That leaves what a
command can run without building: such a product is removed once a source of its kind changes.
"""

import math
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from covey_agents.executor.checkouts.disk import walk
from covey_agents.executor.sandbox.toolchains import is_venv
from covey_agents.workspace.names import any_of
from covey_agents.workspace.products import CACHES, CLUTTER, COMPILED, DEPENDENCIES, RESIDUE
from covey_agents.workspace.secrets import TEST_FOLDER, secret_name

SOURCES = {
    "native": any_of(
        "*.c *.h *.cc *.cpp *.cxx *.hh *.hpp *.hxx *.pyx *.pxd *.pxi *.rs *.go *.zig *.cu *.f "
        "*.f90 *.m *.mm *.s *.swift Cargo.toml go.mod"
    ),
    "managed": any_of("*.java *.kt *.scala *.groovy *.cs *.fs"),
    "web": any_of("*.ts *.tsx *.mts *.cts *.js *.jsx *.mjs *.cjs *.vue *.svelte"),
}
# Makefiles seldom say that every object depends on these.
SHARED_BY_OBJECTS = any_of("*.h *.hh *.hpp *.hxx *.inc Makefile GNUmakefile *.mk")
OBJECTS = any_of("*.o *.lo")
NATIVE = any_of("*.wasm *.exe")
MANAGED = any_of("*.class *.jar *.war *.dll")
SCRIPTS = any_of("*.js *.mjs *.cjs")
GENERATORS = any_of("*.ts *.tsx *.coffee *.pyx *.proto *.scss *.sass *.less *.po *.y *.l")
GENERATED = any_of("*.js *.d.ts *.c *.cc *.cpp *.h *_pb2*.py *.pb.go *.css *.mo")
OUTPUT_FOLDER = re.compile(r"(?:^|/)(?:_?build|dist|out|lib|target|bin|obj|\.next|\.output)/")
# Intermediate files that only their own build tool reads.
INTERMEDIATE = re.compile(
    r"/(?:CMakeFiles|target/(?:[^/]+/){1,2}(?:deps|build|incremental|\.fingerprint))$"
)
MORE_DEPENDENCIES = any_of("vendor bower_components site-packages Pods .yarn .bundle .gradle")


def holds_dependencies(folder: Path) -> bool:
    return _is_dependency(folder.name) or is_venv(folder)


def output_files(product: Path) -> Iterator[tuple[str, int]]:
    """What a build may have made at or below `product`, with each file's time."""
    if may_be_output(product):
        for place, status in walk(product, lambda folder: may_be_output(Path(folder))):
            if stat.S_ISREG(status.st_mode) and not _is_by_product(place.rpartition("/")[2]):
                yield place, status.st_mtime_ns


def may_be_output(path: Path) -> bool:
    return not (_is_by_product(path.name) or secret_name(path.name) or holds_dependencies(path))


def _is_by_product(name: str) -> bool:
    """Logs, and caches that their own tools check against the sources."""
    return name == ".git" or any(kind.match(name) for kind in (CACHES, CLUTTER, RESIDUE))


def is_extension(path: str) -> bool:
    """A compiled module beside its sources. Many projects fall back silently when it is absent."""
    return bool(COMPILED.match(path.rpartition("/")[2])) and not OUTPUT_FOLDER.search(path)


def _is_dependency(name: str) -> bool:
    return bool(DEPENDENCIES.match(name) or MORE_DEPENDENCIES.match(name))


class Edits:
    """The sources that a goal has changed, each with the time of its last change."""

    def __init__(self, times: Mapping[str, int], ignored: Iterable[str]) -> None:
        """The `ignored` sources that it has written outdate only their own bytecode."""
        self._latest: dict[tuple[str, str], float] = {}
        for path, when in times.items():
            for key in _keys_of_source(path):
                self._latest[key] = max(when, self._latest.get(key, 0))
        for path in (*times, *ignored):
            if path.endswith(".py"):
                # Python trusts bytecode whose source has the same size and the same second. And
                # without bytecode it reads the source, which shows that the edit was run.
                folder, name = os.path.split(path)
                self._latest["module", f"{folder}/{name.partition('.')[0]}"] = math.inf

    def outdated(self, base: Path, product: str, kept_at: Path | None = None) -> Iterator[str]:
        """The stale files at or below `base/product`, whose files may be `kept_at` elsewhere."""
        if not self._latest or holds_dependencies(base / product):
            return
        top = len(str(folder := kept_at or base / product))
        for place, status in walk(folder, lambda below: _may_hold_outputs(product + below[top:])):
            if stat.S_ISREG(status.st_mode):
                path = product + place[top:]
                keys = _keys_of_product(path, status.st_mode)
                if any(self._latest.get(key, -1) >= status.st_mtime_ns for key in keys):
                    yield path


def _may_hold_outputs(folder: str) -> bool:
    return not INTERMEDIATE.search(f"/{folder}") and not _is_dependency(folder.rpartition("/")[2])


def _keys_of_source(path: str) -> Iterator[tuple[str, str]]:
    name = path.rpartition("/")[2]
    stem = name.partition(".")[0]
    is_test = TEST_FOLDER.search(path) or ".test." in name or ".spec." in name
    for kind, sources in SOURCES.items():
        # Test scripts run as they are; compiled tests are built like any other source.
        if sources.match(name) and not (kind == "web" and is_test):
            yield "kind", kind
    if SHARED_BY_OBJECTS.match(name):
        yield "kind", "objects"
    if stem:
        yield "stem", stem
    if GENERATORS.match(name):
        yield "generator", stem


def _keys_of_product(path: str, mode: int) -> Iterator[tuple[str, str]]:
    folder, name = os.path.split(path)
    stem = name.partition(".")[0]
    if folder.endswith("__pycache__"):
        yield "module", f"{folder.rpartition('/')[0]}/{stem}"
        return
    is_output = OUTPUT_FOLDER.search(path)
    is_program = mode & stat.S_IXUSR and (name == stem or name.endswith(".out"))
    if is_native := COMPILED.match(name) or NATIVE.match(name) or is_program:
        yield "kind", "native"
    if MANAGED.match(name) and "wrapper" not in name:
        yield "kind", "managed"
    if (is_output and SCRIPTS.match(name)) or name.endswith(".tsbuildinfo"):
        yield "kind", "web"
    if is_object := OBJECTS.match(name):
        yield "kind", "objects"
    if is_output or is_native or is_object:
        yield "stem", stem
    if GENERATED.match(name):
        yield "generator", re.sub(r"_pb2?(_grpc)?$", "", stem)
