"""A process that indexes batches of files: one JSON line in, the name of a batch file out.

It ends when its input does, and so with the indexer, however that dies.
"""

import json
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from covey_agents.index.admission import HUGE_BYTES, as_indexed
from covey_agents.index.analysis import Vocabulary, analyse
from covey_agents.index.segment import unlabel
from covey_agents.index.shelf import Shelf
from covey_agents.workspace.store import Store

BATCH_SECONDS = 60
"""The alarm ends a parser that is stuck. The indexer then looks for the file that did it."""
_MOST_WORDS = 500_000


def sources(store: Store, labels: list[str]) -> Iterator[tuple[str, bytes | None]]:
    for label in labels:
        blob = unlabel(label)[0]
        yield label, as_indexed(store.blob(blob)) if store.size(blob) <= HUGE_BYTES else None


def main(home: Path) -> None:
    store, shelf, vocabulary = Store.at(home), Shelf(home), Vocabulary()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for line in sys.stdin:
        labels, parse = json.loads(line)
        signal.alarm(BATCH_SECONDS)
        try:
            batch = analyse(sources(store, labels), vocabulary, parse)
            reply = {"batch": shelf.put_segment(batch, ".batch")}
        except OSError as error:
            reply = {"error": str(error)}
        signal.alarm(0)
        print(json.dumps(reply), flush=True)
        if len(vocabulary) > _MOST_WORDS:
            vocabulary = Vocabulary()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
