"""The quality of the public `search` capability, with the weights that are shipped.

On the rows that they were fitted to, `retrieval_fit` gives the fairer, cross-validated figures.
"""

import asyncio
from pathlib import Path

from benchmarks import retrieval_rows
from benchmarks.harness import fresh_home
from benchmarks.retrieval_rows import Row
from covey import Client


async def judge(root: Path, rows: list[Row]) -> list[tuple[Row, dict[str, float]]]:
    results = []
    async with Client(repo=root) as covey:
        for row in rows:
            files = await covey.call("search", query=row.query, limit=10, per_file=1)
            hits = await covey.call("search", query=row.query, limit=10)
            paths = [hit["path"] for hit in files]
            symbols = [f"{hit['path']}::{hit['symbol']}" for hit in hits]
            results.append((row, retrieval_rows.measure(row, paths, symbols)))
    return results


def main() -> None:
    arguments = retrieval_rows.parser(__doc__).parse_args()
    corpora = retrieval_rows.load(arguments.rows, arguments.corpora).items()
    with fresh_home():
        results = [each for root, rows in corpora for each in asyncio.run(judge(root, rows))]
    retrieval_rows.report(results)


if __name__ == "__main__":
    main()
