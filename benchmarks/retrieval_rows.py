"""The labelled queries that search is fitted to and judged by, and the metrics over them.

A folder of rows holds `issues.jsonl` (bug reports from SWE-bench) and `short.jsonl` (phrases and
symbols from semble's benchmark). A row's source is in CORPORA/PACKAGE-VERSION.
"""

import argparse
import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from benchmarks.harness import print_table

METRICS = ["Acc@1", "Acc@5", "Acc@10", "Function@10", "Short NDCG@10"]


class Row(msgspec.Struct, frozen=True):
    package: str
    version: str
    query: str
    gold_files: list[str]
    gold_symbols: list[str] = []
    """Each is `path::Qualified.name`."""
    secondary_files: list[str] = []
    root: str = ""
    kind: str = "issues"


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("rows", type=Path, help="the folder of issues.jsonl and short.jsonl")
    arguments.add_argument("corpora", type=Path, help="the folder of unpacked releases")
    return arguments


def load(folder: Path, corpora: Path) -> dict[Path, list[Row]]:
    """The rows by the folder that they search. Their paths start from that folder."""
    rows = defaultdict(list)
    for kind in ("short", "issues"):
        for row in msgspec.json.Decoder(Row).decode_lines((folder / f"{kind}.jsonl").read_bytes()):
            release = f"{row.package.lstrip('@').replace('/', '-')}-{row.version}"
            paths = {
                field: [path.removeprefix(f"{row.root}/") for path in getattr(row, field)]
                for field in ("gold_files", "secondary_files", "gold_symbols")
            }
            root = (corpora / release / row.root).resolve()
            rows[root].append(msgspec.structs.replace(row, kind=kind, **paths))
    return rows


def measure(row: Row, files: Sequence[str], symbols: Sequence[str]) -> dict[str, float]:
    """`files` are the best ten, and `symbols` the best ten hits, spelt as gold symbols are."""
    if row.kind == "short":
        relevant = {*row.gold_files, *row.secondary_files}
        gain = sum(_discount(rank) for rank, path in enumerate(files[:10]) if path in relevant)
        return {"Short NDCG@10": gain / sum(map(_discount, range(min(len(relevant), 10))))}
    scores = {f"Acc@{k}": float(set(row.gold_files) <= set(files[:k])) for k in (1, 5, 10)}
    if row.gold_symbols:
        scores["Function@10"] = float(any(symbol in row.gold_symbols for symbol in symbols[:10]))
    return scores


def report(results: Iterable[tuple[Row, dict[str, float]]]) -> None:
    groups = defaultdict(list)
    for row, scores in results:
        groups[row.package].append(scores)
    groups["All"] = [scores for group in groups.values() for scores in group]
    lines = [[name, len(own), *(_mean(own, m) for m in METRICS)] for name, own in groups.items()]
    print_table(["Project", "Rows", *METRICS], lines)


def _mean(scores: list[dict[str, float]], metric: str) -> str:
    values = [each[metric] for each in scores if metric in each]
    return f"{statistics.mean(values):.3f}" if values else ""


def _discount(rank: int) -> float:
    return 1 / math.log2(rank + 2)
