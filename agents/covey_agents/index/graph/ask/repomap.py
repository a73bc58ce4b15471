"""A map of the repository within a token budget. It depends on nothing but the tree."""

import math
import posixpath
from collections import Counter

from covey_agents.index.graph.resolve.sources import MAX_SOURCE_BYTES, Sources
from covey_agents.index.graph.symbols import is_within
from covey_agents.index.paths import Role, module_parts, role_of
from covey_agents.index.syntax import CLASS_KINDS, FUNCTION_KINDS, Definition
from covey_agents.workspace.wording import shown

BYTES_PER_TOKEN = 3.5
# A larger repository is mapped from its shallowest files.
MAX_BYTES = 12 << 20
MAX_NAMES_PER_FILE = 12


def repository_map(sources: Sources, place: str, tokens: int) -> str:
    """Its folders, then the files whose definitions other files use most, with those names."""
    room = int(tokens * BYTES_PER_TOKEN)
    folders = _folders([path for path in sources.files if is_within(path, place)], place, room // 4)
    room -= len(folders.encode())
    chosen: dict[str, list[Definition]] = {}
    for path, definition in _ranked(sources, place):
        cost = len(f", {_label(definition)}".encode())
        cost += 0 if path in chosen else len(f"\n{shown(path)}".encode())
        if cost <= room:
            room -= cost
            chosen.setdefault(path, []).append(definition)
    lines = [
        f"{shown(path)}: {', '.join(map(_label, sorted(found, key=lambda each: each.start_line)))}"
        for path, found in sorted(chosen.items())
    ]
    return "\n".join(filter(None, [folders, *lines]))


def _label(definition: Definition) -> str:
    return definition.name + "()" * (definition.kind in FUNCTION_KINDS)


def _folders(paths: list[str], place: str, room: int) -> str:
    """Each top-level folder with its number of files, then the largest below them."""
    start = len(place) + bool(place)
    counts: Counter[str] = Counter()
    for path in paths:
        names = path[start:].split("/")
        counts[names[0] + "/" * (len(names) > 1)] += 1
        if len(names) > 2 and role_of(path) is Role.SOURCE:
            counts[f"{names[0]}/{names[1]}/"] += 1
    chosen = []
    for name in sorted(
        counts, key=lambda name: (not name.endswith("/"), name.count("/"), -counts[name], name)
    ):
        entry = f"{shown(name)} ({counts[name]})" if name.endswith("/") else shown(name)
        if not name.startswith(".") and (room := room - len(entry.encode()) - 2) >= 0:
            chosen.append(entry)
    return ", ".join(sorted(chosen))


def _readable(sources: Sources, place: str) -> list[str]:
    inside = [path for path in sources.languages if is_within(path, place)]
    wanted = [path for path in inside if role_of(path) is Role.SOURCE] or inside
    left, paths = MAX_BYTES, []
    for path in sorted(wanted, key=lambda path: (path.count("/"), path)):
        size = len(sources.text(path))
        if (left := left - size * (size <= MAX_SOURCE_BYTES)) < 0:
            break
        paths += [path] * (size <= MAX_SOURCE_BYTES)
    return paths


def _ranked(sources: Sources, place: str) -> list[tuple[str, Definition]]:
    summaries = {path: sources.summary(path) for path in _readable(sources, place)}
    defined = {
        path: {
            each.name: each
            for each in summary.definitions
            if each.kind not in ("impl", "namespace", "method") and not each.name.startswith("_")
        }
        for path, summary in summaries.items()
    }
    definers = Counter(name for names in defined.values() for name in names)
    users: dict[str, list[str]] = {name: [] for name in definers}
    for path, summary in summaries.items():
        for name in (summary.words & users.keys()) - defined[path].keys():
            users[name].append(path)

    def weight(path: str, definition: Definition) -> float:
        name, module = definition.name, module_parts(path)[-1]
        if definers[name] > 3:  # a convention, such as `main`, says little about any one file
            return 0
        using = users[name]
        if name[1:].islower() and "_" not in name:
            # An ordinary word counts only in files that also name its module or package.
            homes = {module, *module_parts(posixpath.dirname(path))[-1:] * name[0].isupper()}
            using = [each for each in using if not homes.isdisjoint(summaries[each].words)]
        major = definition.kind in CLASS_KINDS or definition.kind in FUNCTION_KINDS
        lines = definition.end_line - definition.start_line + 2
        return (len(using) + 0.1) / definers[name] * math.log(lines) * (1 if major else 0.3)

    ranked = []
    for path, names in defined.items():
        best = sorted(((weight(path, each), each) for each in names.values()), reverse=True)
        # A file's first names count for more, so that the map covers more files.
        ranked += [
            (-score / math.sqrt(place_in_file + 1), path, each)
            for place_in_file, (score, each) in enumerate(best[:MAX_NAMES_PER_FILE])
        ]
    return [(path, each) for _, path, each in sorted(ranked)]
