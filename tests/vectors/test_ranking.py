"""The order of cards, and of reranked hits."""

from covey_agents.index.ranking.ranker import Ranked
from covey_agents.index.vectors.deck import cards_of
from covey_agents.search.reranking import reordered
from covey_agents.workspace.store import EMPTY_TREE, Store


def test_files_take_turns_and_tests_come_last(tmp_path):
    store = Store.at(tmp_path)
    files = {
        "tests/test_a.py": b"def test_a(): pass\n",
        "README.md": b"# Title\nWords\n",
        "big.py": b"def first(): pass\ndef second(): pass\n",
        "small.py": b"def only(): pass\n",
        "vendor/lib.py": b"def theirs(): pass\n",
        "made.py": b"# @generated\ndef made(): pass\n",
        "blob.py": b"\0\1",
    }
    cards = cards_of(store, store.write(EMPTY_TREE, files), None, {})
    assert [
        (card.payload["kind"], card.payload["symbol"] or card.payload["path"]) for card in cards
    ] == [
        ("file", "big.py"),
        ("file", "small.py"),
        ("function", "first"),
        ("function", "only"),
        ("function", "second"),
        ("section", "Title"),
        ("function", "test_a"),
    ]


def test_a_reranker_swaps_close_hits_and_scores_still_fall():
    hits = [
        Ranked(name, score, 1, 0) for name, score in zip("abcd", (0.5, 0.45, 0.001, 0), strict=True)
    ]
    moved = reordered(hits, [0, 5, 5])
    assert [hit.passage for hit in moved] == list("bacd")
    assert [hit.score for hit in moved] == [hit.score for hit in hits]
