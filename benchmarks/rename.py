"""Renames judged by a compiler or a test suite: `python -m benchmarks.rename FOLDER COMMAND`

It renames a sample of the project's definitions in a copy, and runs COMMAND there. Where that
fails, it halves the renames until it has found each one that breaks the project.
"""

import argparse
import random
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.graph import main_family, store_folder
from benchmarks.harness import print_table
from covey_agents.index.graph.cache import Graphs
from covey_agents.index.graph.rename.renaming import Renamed, rename
from covey_agents.index.graph.resolve.values import Symbol
from covey_agents.index.graph.symbols import defined_in
from covey_agents.index.paths import Role, role_of
from covey_agents.workspace.store import Store
from covey_protocol.errors import CoveyError

# A new name is the old one and a numbered mark, so that any rename can be taken back as text.
MARK = re.compile(rb"Zq(\d+)")


def sample(graphs: Graphs, tree: str, count: int, seed: int) -> list[Symbol]:
    """Definitions of the main language, members first, since a class may take its file along."""
    graph = graphs.open(tree)
    family = main_family(graph)
    paths = [
        path
        for path, language in graph.sources.languages.items()
        if language.family == family and role_of(path) is Role.SOURCE
    ]
    found = [
        symbol
        for file in graph.sources.parsed(paths)
        for symbol in defined_in(file)
        if symbol.kind not in ("field", "impl", "constructor", "declaration", "namespace")
        if not symbol.is_local and not symbol.key.startswith(("__", "<"))
        if symbol.name.isidentifier()
    ]
    random.Random(seed).shuffle(found)
    by_name = {symbol.name: symbol for symbol in found}
    chosen = random.Random(seed).sample(list(by_name.values()), min(count, len(by_name)))
    return sorted(chosen, key=lambda symbol: -symbol.qualified.count("."))


def rename_all(graphs: Graphs, tree: str, symbols: list[Symbol]) -> tuple[str, dict[int, Renamed]]:
    """The tree with every rename made, and those that were not refused, by their numbers."""
    made = {}
    for number, symbol in enumerate(symbols):
        parens = "()" * symbol.key.endswith("()")
        old = f"{symbol.file.path}:{symbol.line}:{symbol.name}{parens}"
        try:
            made[number] = rename(graphs, tree, old, f"{symbol.name}Zq{number}")
            tree = made[number].tree
        except CoveyError as error:
            print(f"refused {old}: {error}", flush=True)
    return tree, made


class Trial:
    """A copy of the project that holds any subset of the renames."""

    def __init__(self, original: Path, folder: Path, changed: dict[str, bytes], command: str):
        shutil.copytree(original, folder, symlinks=True)
        self.folder, self.changed, self.command = folder, changed, command
        self.written = [folder / MARK.sub(b"", path.encode()).decode() for path in changed]

    def run(self, numbers: list[int]) -> subprocess.CompletedProcess[bytes]:
        def kept(text: bytes) -> bytes:
            return MARK.sub(lambda mark: mark[0] * (int(mark[1]) in numbers), text)

        for file in self.written:
            file.unlink()
        self.written = [self.folder / kept(path.encode()).decode() for path in self.changed]
        for file, text in zip(self.written, self.changed.values(), strict=True):
            file.write_bytes(kept(text))
        return subprocess.run(
            ["sh", "-c", self.command],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def breaking(self, numbers: list[int]) -> Iterator[tuple[int, bytes]]:
        """Each rename that fails the command, with the command's output."""
        if numbers and (result := self.run(numbers)).returncode:
            if len(numbers) == 1:
                yield numbers[0], result.stdout
            else:
                yield from self.breaking(numbers[: len(numbers) // 2])
                yield from self.breaking(numbers[len(numbers) // 2 :])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("command", help="passes on the project as it is")
    parser.add_argument("--renames", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        graphs = Graphs(store := Store.at(Path(scratch)))
        before = store_folder(store, options.folder)
        symbols = sample(graphs, before, options.renames, options.seed)
        after, made = rename_all(graphs, before, symbols)
        paths = dict(store.files(after).items() - store.files(before).items())
        changed = {path: store.read(after, path) for path in paths}
        trial = Trial(options.folder, Path(scratch, "copy"), changed, options.command)
        if (unchanged := trial.run([])).returncode:
            parser.error(f"the command fails before any rename:\n{unchanged.stdout.decode()}")
        broken = 0
        for number, output in trial.breaking(list(made)):
            print(f"broken by {symbols[number]}:\n{output[-600:].decode(errors='replace')}")
            for each in made[number].undecided:
                if each.reason not in ("comment", "text"):
                    print(f"listed {each.path}:{each.line} ({each.reason}) | {each.code}")
            broken += 1
    row = [options.folder.name, len(made) - broken, len(symbols) - len(made), broken]
    print_table(["Project", "Passed", "Refused", "Broken"], [row])


if __name__ == "__main__":
    main()
