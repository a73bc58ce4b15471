"""Keeps texts and parses between questions. Both are keyed by blob id, so neither can go stale."""

import gc
import threading
from collections.abc import Callable, Iterable
from itertools import filterfalse, islice

from cachetools import LRUCache, cached

from covey_agents.index.graph.parse.extract import extract
from covey_agents.index.graph.parse.facts import Facts
from covey_agents.index.graph.parse.summary import Summary, summarize
from covey_agents.index.graph.references import enclosing, references
from covey_agents.index.graph.resolve.modules import Modules
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.sources import Sources
from covey_agents.index.graph.symbols import defined_in
from covey_agents.index.languages.language import Language
from covey_agents.workspace.objects import LINK
from covey_agents.workspace.store import Store

MAX_TEXT_BYTES = 256 << 20
# Counted in bytes of source. A parse takes some forty times as much memory.
MAX_PARSED_BYTES = 6 << 20
MAX_SUMMARY_WORDS = 2_000_000
MAX_TREES = 4
# `callers` is on the way to an answer, so it reads no more than this.
QUICK_BYTES = 200_000


class Graphs:
    def __init__(self, store: Store) -> None:
        self.store = store
        lock = threading.Lock()
        self._trees = cached(LRUCache(MAX_TREES), lock=lock)(self._read_tree)
        self._texts = cached(LRUCache(MAX_TEXT_BYTES, lambda text: len(text) + 200), lock=lock)(
            store.blob
        )
        self._facts = cached(
            LRUCache(MAX_PARSED_BYTES, lambda facts: len(facts.source) + 200), lock=lock
        )(lambda path, language, blob: extract(path, language, self.text(blob)))
        self._summaries = cached(
            LRUCache(MAX_SUMMARY_WORDS, lambda summary: len(summary.words) + 20), lock=lock
        )(lambda language, blob: summarize(language, self.text(blob)))

    def open(
        self,
        tree: str,
        mentioning: Callable[[str], Iterable[str]] | None = None,
        readable: Callable[[str], bool] | None = None,
    ) -> Resolver:
        """For one question: it holds on to all that it has read. It sees only `readable` paths."""
        sources, modules = self._trees(tree, frozenset())
        if readable and (hidden := frozenset(filterfalse(readable, sources.files))):
            sources, modules = self._trees(tree, hidden)
        return Resolver(sources.for_question(mentioning), modules)

    def callers(
        self,
        tree: str,
        path: str,
        qualified: str,
        limit: int,
        mentioning: Callable[[str], Iterable[str]] | None = None,
    ) -> list[tuple[str, int, str]]:
        """A few certain calls of a definition, as (path, line, caller), from the nearest files."""
        graph = self.open(tree, mentioning)
        graph.arguments.max_depth = 0  # that would read beyond the budget
        file = graph.sources.facts(path)
        named = (each for each in defined_in(file) if each.qualified == qualified) if file else ()
        symbols = [each for symbol in islice(named, 1) for each in graph.classes.settle(symbol)]
        found = references(graph, symbols, QUICK_BYTES) if symbols else iter(())
        calls = (each for each in found if each.edge == "calls" and not each.guessed)
        return [
            (call.file.path, call.line, caller.qualified if caller else "")
            for call in islice(calls, limit)
            for caller in [enclosing(call.file, call.position)]
        ]

    def release(self) -> None:
        for function in (self._trees, self._texts, self._facts, self._summaries):
            function.cache_clear()
        gc.collect()  # scopes and their files refer to each other

    def text(self, blob: str) -> bytes:
        return self._texts(blob)

    def facts(self, path: str, language: Language, blob: str) -> Facts:
        return self._facts(path, language, blob)

    def summary(self, language: Language, blob: str) -> Summary:
        return self._summaries(language, blob)

    def _read_tree(self, tree: str, hidden: frozenset[str]) -> tuple[Sources, Modules]:
        entries = self.store.files(tree).items()
        files = {path: e.id for path, e in entries if e.mode != LINK and path not in hidden}
        sources = Sources(files, self)
        return sources, Modules(sources)
