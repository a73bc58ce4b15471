"""From the text of an import to the file or folder that it names."""

import json
import posixpath
import re
import sys
import tomllib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from covey_agents.index.graph.parse.facts import Facts, Scope
from covey_agents.index.graph.resolve.sources import Sources, stem

_JSON_NOISE = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/|,(?=\s*[}\]])', re.DOTALL)
_CRATE_ROOTS = ("lib.rs", "main.rs")


def _join(*parts: str) -> str:
    joined = posixpath.normpath(posixpath.join(*parts))
    return "" if joined == "." else joined


def _upwards(path: str) -> Iterator[str]:
    """The folders around a path, nearest first."""
    while path:
        path = posixpath.dirname(path)
        yield path


def _table(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


class Modules:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._manifests: dict[str, Any] = {}
        self._crate_files: dict[str, list[str]] = {}

    def find(self, name: str, scope: Scope) -> list[str]:
        """What an import written in `scope` may mean; nothing if it is not in the repository."""
        file = scope.file
        match file.language.rules.imports:
            case "dotted":
                return self._dotted(re.sub(r"[\s\\]", "", name), file)
            case "relative":
                return self._relative(name, file)
            case "package":
                return self._package(name)
            case "crate":
                return self._declared_module(name, scope)
            case "include":
                return self._included(name, file)
        return []

    def submodule(self, path: str, name: str, file: Facts) -> list[str]:
        """The module `name` of the Python package at `path`."""
        if path in self._sources.files:
            if stem(path) != "__init__":
                return []
            path = posixpath.dirname(path)
        return self._module_or_folder(_join(path, name), file)

    def _file(self, base: str, file: Facts) -> list[str]:
        options = (each.format(base).lstrip("/") for each in file.language.rules.module_files)
        return [path for path in options if path in self._sources.languages][:1]

    def _named(self, basename: str) -> list[str]:
        return [path for path in self._sources.files if posixpath.basename(path) == basename]

    def _text(self, path: str) -> str:
        return self._sources.text(path).decode("utf-8-sig", errors="replace")

    def _manifest(self, path: str) -> Any:
        """A TOML or JSON file's content. One that is absent or broken says nothing."""
        if path not in self._manifests:
            text = self._text(path) if path in self._sources.files else ""
            try:
                self._manifests[path] = (
                    tomllib.loads(text)
                    if path.endswith(".toml")
                    else json.loads(_JSON_NOISE.sub(lambda match: match[1] or "", text))
                )
            except (ValueError, RecursionError):
                self._manifests[path] = None
        return self._manifests[path]

    # Python

    def _is_package(self, folder: str) -> bool:
        return _join(folder, "__init__.py") in self._sources.files

    def _module_or_folder(self, base: str, file: Facts) -> list[str]:
        return self._file(base, file) or ([base] if base in self._sources.folders else [])

    def _dotted(self, name: str, file: Facts) -> list[str]:
        rest = name.lstrip(".").replace(".", "/")
        if dots := len(name) - len(rest):
            base = _join(posixpath.dirname(file.path), *[".."] * (dots - 1), rest)
            return self._module_or_folder(base, file)
        top = rest.partition("/")[0]
        near = [each for each in _upwards(file.path) if not each or not self._is_package(each)]
        for root in near:
            if self._file(_join(root, top), file):
                return self._module_or_folder(_join(root, rest), file)
        if top in sys.stdlib_module_names:
            return []
        found = [
            each for root in self._roots.get(top, ()) for each in self._file(root + rest, file)
        ]
        if found:
            # A script's neighbours are importable by it alone; a package or a `src` folder by all.
            best = min(path.count("/") for path in found)
            return [path for path in found if path.count("/") == best]
        namespaces = (self._module_or_folder(_join(root, rest), file) for root in [*near, "src"])
        return next(filter(None, namespaces), [])

    @cached_property
    def _roots(self) -> dict[str, list[str]]:
        """For each top-level package or module, the folders that hold one of that name."""
        roots: dict[str, list[str]] = {}
        for path in self._sources.languages:
            if not path.endswith(".py"):
                continue
            module = posixpath.dirname(path) if stem(path) == "__init__" else path[:-3]
            folder, name = posixpath.split(module)
            if not self._is_package(folder) and (module != path[:-3] or folder.count("/") < 1):
                roots.setdefault(name, []).append(folder + "/")
        return roots

    # JavaScript and TypeScript

    def _relative(self, name: str, file: Facts) -> list[str]:
        if name.startswith("."):
            bases = iter([_join(posixpath.dirname(file.path), name)])
        else:
            bases = self._aliased(name, file)
        for base in bases:
            # TypeScript names a source file by what it compiles to.
            found = self._file(base, file) or self._file(re.sub(r"\.[cm]?jsx?$", "", base), file)
            if found := found or self._entry_point(base, file):
                return found
        return []

    def _entry_point(self, folder: str, file: Facts) -> list[str]:
        manifest = _table(self._manifest(_join(folder, "package.json")))
        entries = [manifest.get(key) for key in ("source", "module", "main")]
        options = [each for each in entries if isinstance(each, str)] + ["src/index"] * bool(
            manifest
        )
        return next(filter(None, (self._file(_join(folder, each), file) for each in options)), [])

    def _aliased(self, name: str, file: Facts) -> Iterator[str]:
        for folder in _upwards(file.path):
            for config in ("tsconfig.json", "jsconfig.json", "tsconfig.base.json"):
                yield from self._mapped(name, _join(folder, config), depth=4)
        for package, folder in self._packages.items():
            if name == package or name.startswith(package + "/"):
                yield _join(folder, name[len(package) + 1 :])
                yield _join(folder, "src", name[len(package) + 1 :])

    def _mapped(self, name: str, config: str, depth: int) -> Iterator[str]:
        """What a tsconfig's `paths` and `baseUrl` make of a name."""
        manifest = _table(self._manifest(config))
        options, folder = _table(manifest, "compilerOptions"), posixpath.dirname(config)
        base = _join(folder, str(options.get("baseUrl", "")))
        for pattern, targets in _table(options, "paths").items():
            before, star, after = pattern.partition("*")
            matches = name.startswith(before) and name.endswith(after) if star else name == pattern
            if matches and isinstance(targets, list):
                middle = name[len(before) : len(name) - len(after)]
                yield from (_join(base, str(target).replace("*", middle)) for target in targets)
        if "baseUrl" in options:
            yield _join(base, name)
        if depth and isinstance(parent := manifest.get("extends"), str):
            parent = _join(folder, parent.removesuffix(".json") + ".json")
            yield from self._mapped(name, parent, depth - 1)

    @cached_property
    def _packages(self) -> dict[str, str]:
        return {
            str(name): posixpath.dirname(path)
            for path in self._named("package.json")
            if (name := _table(self._manifest(path)).get("name"))
        }

    # Go

    def _package(self, name: str) -> list[str]:
        folders = self._sources.folders
        for module, root in self._go_modules:
            if name == module or name.startswith(module + "/"):
                folder = _join(root, name[len(module) + 1 :])
                return [folder] if folder in folders else []
        # Go's own library is imported without its module's name.
        options = [_join(root, name) for module, root in self._go_modules if module == "std"]
        if not self._go_modules:  # the path's start is then where the repository lies in GOPATH
            parts = name.split("/")
            options = ["/".join(parts[start:]) for start in range(1, len(parts)) if "." in parts[0]]
        return [each for each in options if each in folders][:1]

    @cached_property
    def _go_modules(self) -> list[tuple[str, str]]:
        found = (
            (match[1], posixpath.dirname(path))
            for path in self._named("go.mod")
            if (match := re.search(r'^\s*module\s+"?([^\s"]+)', self._text(path), re.MULTILINE))
        )
        return sorted(found, key=lambda module: -len(module[0]))

    # Rust

    def _declared_module(self, name: str, scope: Scope) -> list[str]:
        """The file of `mod name;`."""
        inline = [each.definition.name for each in scope.outwards() if each.definition]
        path = scope.file.path
        folders = [path.removesuffix(".rs"), posixpath.dirname(path)]
        found = (self._file(_join(each, *reversed(inline), name), scope.file) for each in folders)
        return next(filter(None, found), [])

    def crate_root(self, path: str) -> str:
        if posixpath.basename(path) in _CRATE_ROOTS:
            return path
        for folder in _upwards(path):
            for root in _CRATE_ROOTS:
                if _join(folder, root) in self._sources.files:
                    return _join(folder, root)
            if _join(folder, "Cargo.toml") in self._sources.files:
                break
        return path

    def crate_files(self, path: str) -> list[str]:
        """The Rust files under the nearest `Cargo.toml`."""
        has_manifest = (
            each for each in _upwards(path) if _join(each, "Cargo.toml") in self._sources.files
        )
        folder = next(has_manifest, "")
        if folder not in self._crate_files:
            inside = (
                each for each in self._sources.languages if each.startswith(folder and folder + "/")
            )
            self._crate_files[folder] = [each for each in inside if each.endswith(".rs")]
        return self._crate_files[folder]

    def parent_module(self, file: Facts) -> list[str]:
        folder = posixpath.dirname(file.path)
        if stem(file.path) == "mod":
            folder = posixpath.dirname(folder)
        return self._file(folder, file) or [self.crate_root(_join(folder, "_"))]

    @cached_property
    def crates(self) -> dict[str, str]:
        """The root file of each library in the workspace."""
        found = {}
        for path in self._named("Cargo.toml"):
            manifest = self._manifest(path)
            library = _table(manifest, "lib")
            name = library.get("name") or _table(manifest, "package").get("name")
            root = _join(posixpath.dirname(path), str(library.get("path", "src/lib.rs")))
            if name and root in self._sources.files:
                found[str(name).replace("-", "_")] = root
        return found

    # C, C++ and Ruby

    def _included(self, name: str, file: Facts) -> list[str]:
        name = (file.language.rules.module_files or ("{}",))[0].format(name)
        if (beside := _join(posixpath.dirname(file.path), name)) in self._sources.languages:
            return [beside]
        named = self._by_basename.get(posixpath.basename(name), ())
        return [path for path in named if f"/{path}".endswith(f"/{name}")]

    @cached_property
    def _by_basename(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._sources.languages:
            found.setdefault(posixpath.basename(path), []).append(path)
        return found
