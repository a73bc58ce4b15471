"""The code graph on real projects: `python -m benchmarks.graph FOLDER...`

A Python project is scored against jedi (`pip install jedi`). Every project gets the share of its
calls that resolve, and the time of some questions.
"""

import argparse
import ast
import random
import statistics
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

from benchmarks.harness import print_table
from covey_agents.index.graph.ask.questions import answer
from covey_agents.index.graph.cache import Graphs
from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.references import Use, edge_of, meaning
from covey_agents.index.graph.rename.renaming import rename
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.values import Symbol
from covey_agents.index.graph.symbols import address, defined_in
from covey_agents.workspace.store import EMPTY_TREE, Store
from covey_protocol.errors import CoveyError


def certain(graph: Resolver, use: Use) -> Symbol | None:
    values = meaning(graph, use)
    return values[0] if len(values) == 1 and isinstance(values[0], Symbol) else None


def python_calls(graph: Resolver) -> list[tuple[str, int, int]]:
    """(path, line, byte column of the callee's last character), by Python's own parser."""
    calls = []
    for path in graph.sources.languages:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(graph.sources.text(path) if path.endswith(".py") else "")
        except (SyntaxError, ValueError):
            continue
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name | ast.Attribute):
                calls.append((path, node.func.end_lineno or 0, (node.func.end_col_offset or 0) - 1))
    return calls


def against_jedi(
    root: Path, graphs: Graphs, tree: str, options: argparse.Namespace
) -> list[object]:
    import jedi
    from jedi.inference.gradual import typeshed

    # jedi ships stubs for Django, and would answer with those instead of the project's code.
    typeshed.DJANGO_INIT_PATH = Path("no-stubs")
    project = jedi.Project(root, added_sys_path=[str(root / "src"), str(root / "tests")])
    calls = python_calls(graphs.open(tree))
    tally: Counter[str] = Counter()
    for path, line, column in random.Random(options.seed).sample(calls, options.sites):
        graph = graphs.open(tree)
        file = graph.sources.facts(path)
        assert file
        token = file.root.descendant_for_point_range((line - 1, column), (line - 1, column + 1))
        assert token
        ours = certain(graph, Use(file, token.start_byte, nodes.name_of(token), token))
        before = file.source.splitlines()[line - 1][:column].decode(errors="replace")
        names = jedi.Script(path=root / path, project=project).goto(
            line, len(before), follow_imports=True
        )
        theirs = {(name.module_path, name.line) for name in names}
        inside = any(each and each.is_relative_to(root) for each, _ in theirs)
        lines = [each.token.start_point[0] + 1 for each in ours.bindings] if ours else []
        agreed = ours is not None and any((root / ours.file.path, n) in theirs for n in lines)
        tally.update(
            inside=inside,
            judged=bool(ours and theirs),
            agreed=agreed,
            extra=bool(ours and not theirs),
        )
        if options.verbose and not agreed and (ours or inside):
            print(f"{path}:{line} {nodes.name_of(token)}: ours {ours}, jedi {theirs or None}")
    return [
        root.name,
        options.sites,
        f"{tally['agreed'] / tally['judged']:.1%} ({tally['agreed']}/{tally['judged']})",
        f"{tally['agreed'] / tally['inside']:.1%} ({tally['agreed']}/{tally['inside']})",
        tally["extra"],
    ]


def resolved(root: Path, graph: Resolver, options: argparse.Namespace) -> list[object]:
    """Of calls to a name that the project defines; many are calls of a library's namesake."""
    family = main_family(graph)
    paths = [path for path, each in graph.sources.languages.items() if each.family == family]
    files = list(graph.sources.parsed(paths))
    language = ", ".join(sorted({file.language.name for file in files}))
    defined = {each.name for file in files for each in defined_in(file) if each.binding.body}
    tokens = ((file, token) for file in files for token in nodes.leaves(file.root))
    uses = (Use(file, token.start_byte, nodes.name_of(token), token) for file, token in tokens)
    calls = [
        use for use in uses if use.word in defined and use.is_token and edge_of(use) == "calls"
    ]
    sample = random.Random(options.seed).sample(calls, min(options.sites, len(calls)))
    share = sum(certain(graph, use) is not None for use in sample) / len(sample)
    broken = sum(file.root.has_error for file in files)
    return [root.name, language, len(files), broken, f"{share:.0%}"]


def timed(root: Path, graphs: Graphs, tree: str, options: argparse.Namespace) -> list[object]:
    """The median over 15 functions, each asked about with empty caches."""
    graph, chance = graphs.open(tree), random.Random(options.seed)
    paths = list(graph.sources.languages)
    files = graph.sources.parsed(chance.sample(paths, min(100, len(paths))))
    found = [s for file in files for s in defined_in(file) if s.kind in ("function", "method")]
    names = [address(symbol) for symbol in chance.sample(found, min(15, len(found)))]

    def median(action, repeat: bool = False) -> str:
        times = []
        for name in names:
            graphs.release()
            for _ in range(1 + repeat):
                started = time.perf_counter()
                try:
                    action(name)
                except CoveyError as error:
                    print(f"{name}: {error}")
            times.append(time.perf_counter() - started)
        return f"{statistics.median(times) * 1000:.0f} ms"

    def ask(query):
        return lambda name: answer(graphs.open(tree), query, name, None, None)

    row = [root.name, median(ask("callers")), median(ask("callers"), repeat=True)]
    row += [median(ask("impact")), median(lambda name: rename(graphs, tree, name, "Renamed"))]
    names = [""] * 3
    return [*row, median(ask("map"))]


def main_family(graph: Resolver) -> str:
    return Counter(each.family for each in graph.sources.languages.values()).most_common(1)[0][0]


def store_folder(store: Store, root: Path) -> str:
    files = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    texts = {path.relative_to(root).as_posix(): path.read_bytes() for path in files}
    return store.write(EMPTY_TREE, texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=lambda text: Path(text).resolve())
    parser.add_argument("--sites", type=int, default=500, help="calls to sample in each project")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=["jedi", "resolved", "time"])
    parser.add_argument("--verbose", action="store_true", help="print each disagreement")
    options = parser.parse_args()
    tables: dict[str, list[list[object]]] = {"jedi": [], "resolved": [], "time": []}
    with tempfile.TemporaryDirectory() as home:
        graphs = Graphs(Store.at(Path(home)))
        for root in options.folders:
            tree = store_folder(graphs.store, root)
            if options.only in (None, "jedi") and main_family(graphs.open(tree)) == "python":
                tables["jedi"].append(against_jedi(root, graphs, tree, options))
            if options.only in (None, "resolved"):
                tables["resolved"].append(resolved(root, graphs.open(tree), options))
            if options.only in (None, "time"):
                tables["time"].append(timed(root, graphs, tree, options))
    headers = {
        "jedi": ["Call sites", "Precision", "Recall", "Certain, where jedi has no answer"],
        "resolved": ["Language", "Files", "With syntax errors", "Calls resolved for certain"],
        "time": ["Callers, cold", "Callers, warm", "Impact, cold", "Rename", "Map, cold"],
    }
    for name, rows in tables.items():
        if rows:
            print_table(["Project", *headers[name]], rows)


if __name__ == "__main__":
    main()
