"""The index is incremental, and survives kills, races and damage."""

import asyncio
import os
import random
import time

import psutil
import pytest

from covey_agents.index.ranking.query import parse
from covey_agents.index.ranking.ranker import rank
from covey_agents.index.shelf import collect
from covey_agents.indexer.build import Builder
from tests.search.shop import SHOP
from tests.support.processes import has_ended
from tests.support.stack import COVEY, wait_for

WORDS = ["cart", "price", "user", "token", "retry", "cache", "order", "stock", "mail", "tax"]


def module(chance, functions=3):
    return "".join(
        "def {}_{}():\n    return {}({})\n\n".format(*chance.choices(WORDS, k=4))
        for _ in range(functions)
    )


def modules(count, functions=3):
    chance = random.Random(count)
    return {f"pkg{n % 7}/{WORDS[n % 10]}{n}.py": module(chance, functions) for n in range(count)}


def results(index):
    queries = ["cart price", "retry_token", "user\n" + " ".join(WORDS * 4)]
    return [
        (hit.passage, pytest.approx(hit.score))
        for query in queries
        for hit in rank(index, parse(query), 20)
    ]


def test_any_history_of_edits_gives_the_results_of_a_fresh_build(lab, make_lab):
    chance, files = random.Random(0), modules(90)
    lab.index(files)
    for step in range(25):
        for path in chance.sample(sorted(files), chance.choice([1, 1, 2, 12])):
            content = files.pop(path)
            files |= chance.choice(
                [{}, {path: module(chance)}, {f"m{step}/{path}": content, f"n{step}.py": content}]
            )
        index = lab.index(files)
        assert len(lab.indexes.shelf.manifest(index.tree).slices) <= 3
        if step % 4 == 0:
            fresh = make_lab().index(files)
            assert results(index) == results(fresh)
            assert index.numbers.keys() == fresh.numbers.keys()


def test_only_what_changed_is_read(lab):
    files = modules(60)
    lab.index(files)
    assert lab.read == 60
    lab.index(files | {"new.py": "x = 1\n"})
    assert lab.read == 1
    lab.index(files | {"new.py": "x = 1\n", "newer.py": "y = 1\n"})
    assert lab.read == 1
    moved = lab.index({f"src/{path}": content for path, content in files.items()})
    assert lab.read == 0
    assert all(hit.passage.path.startswith("src/") for hit in rank(moved, parse("cart"), 5))


def test_names_are_found_exactly(lab):
    index = lab.index(SHOP | {"a.min.js": "verify_password", "b.txt": "“größe” 用户认证"})
    assert index.mentioning("verify_password") == ["shop/accounts.py", "shop/passwords.py"]
    assert index.mentioning("verify") == []
    assert index.mentioning("größe") == index.mentioning("gro\u0308ße") == ["b.txt"]
    assert index.defining("total") == index.defining("Cart.total") == ["shop/cart.py"]
    assert [hit.passage.path for hit in rank(index, parse("认证"), 5)] == ["b.txt"]


def test_old_versions_give_way_unless_they_are_asked_for(lab):
    folders = ("api/v1", "api/v2", "api/legacy", ".tools")
    index = lab.index({f"{folder}/pay.js": "function $refund() {}\n" for folder in folders})
    for query, folder in {
        "refund": "api/v2",
        "v1 refund": "api/v1",
        "legacy refund": "api/legacy",
    }.items():
        assert rank(index, parse(query), 1)[0].passage.path == f"{folder}/pay.js"
    assert len(index.defining("refund")) == len(folders)


def test_a_bonus_brings_in_a_chunk_that_shares_no_word(lab):
    index = lab.index(SHOP)
    chunk = next(n for n in range(index.chunk_count) if index.passage(n).path == "web/retry.ts")
    assert rank(index, parse("cart"), 1, bonuses={chunk: 50})[0].passage.path == "web/retry.ts"


@pytest.mark.parametrize("pattern", ["*.segment", "*.json"])
def test_a_damaged_index_is_built_again(lab, pattern):
    expected = results(lab.index(modules(20)))
    lab.indexes.release()
    (path,) = lab.indexes.shelf.folder.glob(pattern)
    content = path.read_bytes()
    path.unlink()
    path.write_bytes(content[: len(content) // 2])
    assert results(lab.index(modules(20))) == expected


async def test_two_indexers_may_race(lab):
    tree = lab.tree(modules(120, functions=250))
    await asyncio.gather(*(Builder(lab.home, lab.indexes.store).build(tree) for _ in range(2)))
    assert len(lab.indexes.load(tree).numbers) == 120
    assert not list(lab.indexes.shelf.folder.glob("*.batch"))


def test_collection_removes_old_indexes_and_keeps_what_new_ones_share(lab):
    files = modules(30)
    old, unrelated = lab.index(files).tree, lab.index(SHOP).tree
    new = lab.index(files | {"new.py": "x = 1\n"}).tree
    folder, long_ago = lab.indexes.shelf.folder, time.time() - 60 * 86400
    (other_format := folder.with_name("v0")).mkdir()
    for path in [other_format, *folder.iterdir()]:
        if path.name != f"{new}.json":
            os.utime(path, (long_ago, long_ago))
    collect(lab.home)
    assert lab.indexes.load(old) is None and lab.indexes.load(unrelated) is None
    assert len(lab.indexes.load(new).numbers) == 31
    assert len(list(folder.glob("*.segment"))) == 2
    assert not other_format.exists()


def test_a_killed_indexer_leaves_no_worker_and_its_work_is_used(own_stack, make_repo):
    repo = make_repo(modules(200, functions=160), commit=False)
    own_stack("up")
    indexer = psutil.Process(own_stack.agents("indexer")[0]["pid"])
    caller = own_stack.spawn(*COVEY, "index", cwd=repo)
    wait_for(lambda: list(own_stack.path.glob("index/*/*.batch")))
    indexer.suspend()
    workers = indexer.children()
    caller.kill()
    indexer.kill()
    wait_for(lambda: all(map(has_ended, workers)))
    report = own_stack("index", "--json", cwd=repo).json
    assert report["files"] == 200 > report["read"]
    assert own_stack("search", "cart_price", "--json", cwd=repo).json[0]["symbol"] == "cart_price"
