"""`search`, `index` and their commands, on a real stack."""

import json

import pytest

from covey_protocol.errors import CoveyError
from tests.search.shop import SHOP
from tests.support.stack import git, write_files


@pytest.fixture
async def search(make_repo, client):
    async with client(make_repo(SHOP)) as covey:
        yield lambda query, **options: covey.call("search", query=query, **options)


def paths(hits):
    return {hit["path"] for hit in hits}


async def test_the_best_hit_for_each_kind_of_query(search):
    cases = {
        "verify_password": ("shop/passwords.py", "verify_password"),
        "Cart": ("shop/cart.py", "Cart"),
        "Cart.total": ("shop/cart.py", "Cart.total"),
        "Shop::Cart#total": ("shop/cart.py", "Cart.total"),
        "shop.cart.Cart": ("shop/cart.py", "Cart"),
        "how are discounts applied?": ("shop/cart.py", "Cart.apply_discount"),
        "exponential backoff": ("web/retry.ts", "exponentialBackoff"),
        "wait longer after a failure": ("web/retry.ts", "exponentialBackoff"),
        "the account is locked until tomorrow": ("shop/accounts.py", "Account.log_in"),
        "rotating certificates": ("docs/operations.md", "Rotating certificates"),
        "keepalive": ("deploy/nginx.conf", ""),
        "nginx": ("deploy/nginx.conf", ""),
        "test_discount_is_applied_to_the_total": (
            "tests/test_cart.py",
            "test_discount_is_applied_to_the_total",
        ),
    }
    best = {query: (await search(query))[0] for query in cases}
    assert {query: (hit["path"], hit["symbol"]) for query, hit in best.items()} == cases


async def test_a_hit_has_its_lines_and_a_snippet(search):
    hits = await search("derive the stored form")
    assert (hits[0]["start_line"], hits[0]["end_line"], hits[0]["source"]) == (4, 6, "code")
    assert '5\t"""Derive the stored form of a password."""' in hits[0]["snippet"]
    assert [hit["score"] for hit in hits] == sorted((hit["score"] for hit in hits), reverse=True)


async def test_a_traceback_leads_to_its_frames_however_it_was_saved(search):
    report = (
        "Checkout crashes\n\nIt worked last week, and I expected it to work today.\n"
        "Traceback (most recent call last):\n"
        '  File "/srv/app/shop/cart.py", line 60, in apply_discount\n'
        '  File "/srv/app/shop/cart.py", line 30, in total\n'
        "TypeError: unsupported operand\n"
    )
    hits = await search(report)
    assert {hit["symbol"] for hit in hits[:2]} == {"Cart.total", "Cart.apply_discount"}
    assert await search("\ufeff\r\n" + report.replace("\n", "\r\n")) == hits


async def test_a_file_is_found_alike_in_any_marked_encoding(make_repo, client):
    text = "# Größe\r\n\r\n\r\ndef measure_parcel():\r\n    return 'größe'\r\n"
    encodings = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
    async with client(make_repo({f"{e}/a.py": text.encode(e) for e in encodings})) as covey:
        for encoding in encodings:
            hits = await covey.call("search", query="größe", path=encoding)
            assert {(hit["symbol"], hit["snippet"]) for hit in hits} == {
                ("", "1\t# Größe"),
                ("measure_parcel", "5\treturn 'größe'"),
            }


async def test_limits_and_filters(search):
    assert len(await search("password", limit=2)) == 2
    spread = await search("password", per_file=1)
    assert len(spread) == len(paths(spread)) == 2
    query = "cart attempt proxy"
    assert paths(await search(query, source="docs")) == {"docs/operations.md"}
    assert paths(await search(query, language="TypeScript")) == {"web/retry.ts"}
    assert paths(await search(query, language="md")) == {"docs/operations.md"}
    for path in ("tests", "./tests/", "tests/test_cart.py", "**/test_*.py", "/tests"):
        assert paths(await search(query, path=path)) == {"tests/test_cart.py"}
    assert paths(await search(query, path="*.{ts,md}")) == {"web/retry.ts", "docs/operations.md"}
    assert await search(query, path="test") == await search(query, path="**/art.p?") == []


async def test_files_by_absolute_path_and_by_name(make_repo, client):
    readme = {"README.md": "# The package\n\nEdit package.json: package.json lists each package.\n"}
    repo = make_repo(SHOP | readme | {"package.json": '{"name": "shop"}'})
    async with client(repo) as covey:
        assert (await covey.call("search", query="package.json"))[0]["path"] == "package.json"
        found = await covey.call("search", query="cart", path=str(repo / "tests"))
        assert paths(found) == {"tests/test_cart.py"}
        with pytest.raises(CoveyError, match="outside the repository"):
            await covey.call("search", query="cart", path="../elsewhere")


async def test_a_file_that_a_rule_denies_takes_no_place_in_any_result(make_repo, client):
    rules = '[policy]\nrules = [{ action = "deny", effect = "read", path = "vault/*" }]\n'
    hidden = "from shop.cart import Cart\ndef discount(): return Cart().apply_discount(hunter)\n"
    repo = make_repo(SHOP | {"covey.toml": rules, "vault/discount.py": hidden})
    (repo / "alias").symlink_to("vault")
    async with client(repo) as covey:
        assert paths(await covey.call("search", query="discount", limit=1)) == {"shop/cart.py"}
        for result in (
            await covey.call("grep", pattern="discount"),
            await covey.call("locate", question="apply_discount"),
        ):
            assert "shop/cart.py" in str(result) and "vault" not in str(result)
        git(repo, "commit", "--amend", "-m", "Open the shop")
        await covey.refresh()
        (commit,) = await covey.call("search", query="open the shop", source="commits")
        assert "covey.toml" in commit["snippet"] and "vault" not in commit["snippet"]
        assert "No file has `hunter`" in (await covey.call("locate", question="hunter"))["answer"]
        with pytest.raises(CoveyError) as raised:
            await covey.call("grep", pattern="discount", path="alias/discount.py")
        assert raised.value.code == "denied"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_a_notebook_is_found_by_its_cells_whatever_it_plots(make_repo, client, ending):
    plot = {"data": {"image/png": "QUJD" * 400_000, "text/plain": ["printed"]}}
    cells = [{"outputs": [plot], "source": [f"def {name}(): pass"]} for name in ("fit", "gecko")]
    lines = json.dumps({"cells": cells, "nbformat": 4}, indent=1).split("\n")
    number = next(n for n, line in enumerate(lines, 1) if "gecko" in line)
    async with client(make_repo({"study.ipynb": ending.join(lines).encode()})) as covey:
        (hit,) = await covey.call("search", query="gecko")
        assert hit["snippet"] == f'{number}\t"def gecko(): pass"'
        assert await covey.call("search", query="printed") == []


async def test_names_with_letters_beyond_ascii_are_split_and_stemmed(make_repo, client):
    names = {"übersicht": "getHTTPÜbersicht", "values": "größe_values", "заказ": "СоздатьЗаказ"}
    source = "".join(f"def {name}(): pass\n" for name in names.values())
    async with client(make_repo({"a.py": source})) as covey:
        for query, name in names.items():
            assert [hit["symbol"] for hit in await covey.call("search", query=query)] == [name]


async def test_no_match_is_an_empty_list(search):
    for query in ("zzyzx", "???", "x" * 200_000, "<!--" * 5000, "a." * 50_000 + "("):
        assert paths(await search(query)) <= set(SHOP)
    assert await search("zzyzx") == []


async def test_bad_arguments_are_named(search):
    for query, options, cause in [
        (" ", {}, "empty"),
        ("cart", {"limit": 0}, "limit"),
        ("cart", {"source": "wiki"}, "source"),
        ("cart", {"language": "pyhton"}, "python"),
    ]:
        with pytest.raises(CoveyError, match=cause) as raised:
            await search(query, **options)
        assert raised.value.code == "invalid_arguments"


async def test_commits_are_searched(make_repo, client):
    repo = make_repo(SHOP)
    git(repo, "commit", "--allow-empty", "-m", "Drop the legacy voucher importer")
    async with client(repo) as covey:
        (hit,) = await covey.call("search", query="legacy voucher")
        assert await covey.call("search", query=hit["path"], limit=1, source="commits")
        assert await covey.call("search", query="a b c d e f 1 2 3", source="commits") == []
        assert await covey.call("search", query="voucher", source="code") == []
    assert hit["path"] == git(repo, "rev-parse", "HEAD").strip()
    assert (hit["source"], hit["symbol"]) == ("commits", "Drop the legacy voucher importer")


async def test_commits_are_narrowed_by_the_files_that_they_changed(make_repo, client):
    repo = make_repo(SHOP)
    for path in ("shop/voucher.py", "notes/voucher.md"):
        write_files(repo, {path: "x\n"})
        git(repo, "add", path)
        git(repo, "commit", "-m", f"Import vouchers for {path.partition('/')[0]}")
    async with client(repo) as covey:
        for narrowed in ({"path": "shop"}, {"language": "python"}):
            (hit,) = await covey.call("search", query="vouchers", source="commits", **narrowed)
            assert hit["symbol"] == "Import vouchers for shop"


async def test_commits_that_a_shallow_clone_fetches_later_are_found(make_repo, client, tmp_path):
    origin = make_repo(SHOP)
    for message in ("Drop the legacy voucher importer", "Tidy up"):
        git(origin, "commit", "--allow-empty", "-m", message)
    git(tmp_path, "clone", "-q", "--depth=1", f"file://{origin}", "shallow")
    async with client(tmp_path / "shallow") as covey:
        assert await covey.call("search", query="legacy voucher") == []
        git(tmp_path / "shallow", "fetch", "-q", "--unshallow")
        await covey.refresh()
        assert len(await covey.call("search", query="legacy voucher")) == 1


async def test_search_sees_the_tree_that_it_was_asked_about(make_repo, client):
    repo = make_repo(SHOP)
    async with client(repo) as before, client(repo) as after:
        assert await before.call("search", query="giftwrap") == []
        write_files(repo, {"shop/cart.py": "def giftwrap(): ...\n"})
        await after.refresh()
        assert paths(await after.call("search", query="giftwrap")) == {"shop/cart.py"}
        assert await after.call("search", query="quantity") == []
        assert await before.call("search", query="giftwrap") == []


async def test_a_step_searches_the_edits_of_the_steps_before_it(make_repo, client):
    write = {"path": "tax.py", "content": "def levy(): ...\n"}
    steps = [
        {"id": "write", "capability": "write_file", "args": write},
        {"id": "find", "capability": "search", "args": {"query": "levy"}, "needs": ["write"]},
    ]
    async with client(make_repo(SHOP)) as covey:
        outcome = await (await covey.submit(plan={"steps": steps})).result()
    assert "tax.py" in str(outcome.steps[1].output)


async def test_an_empty_repository(make_repo, client):
    async with client(make_repo({}, commit=False)) as covey:
        assert await covey.call("search", query="anything") == []
        assert (await covey.call("index"))["files"] == 0


def test_the_index_command_says_what_it_skipped_and_why(make_repo, covey):
    odd = {
        "logo.png": b"\x89PNG\0\0",
        "bundle.js": "var a=1;" * 2000,
        "api_pb.go": "// Code generated by protoc. DO NOT EDIT.\npackage api\n",
        "yarn.lock": "left-pad@1\n",
        "big.log": "early\n" + "a line of the log\n" * 70_000 + "belated\n",
    }
    repo = make_repo(SHOP | odd)
    (repo / "link.py").symlink_to("shop/cart.py")
    first = covey("index", cwd=repo)
    assert "Skipped 4 files: 1 binary, 1 minified, 2 generated." in first.stdout
    assert "Capped 1 large file" in first.stdout
    assert "Indexing files" in first.stderr
    again = covey("index", "--json", cwd=repo).json
    assert (again["files"], again["read"], again["commits"]) == (len(SHOP) + 1, 0, 1)
    assert paths(covey("search", "early", "--json", cwd=repo).json) == {"big.log"}


def test_the_search_command(make_repo, covey):
    repo = make_repo(SHOP | {"notes.txt": "quokka \x1b[2J " + "word " * 500})
    shown = covey("search", "apply", "discount", "-k", "1", cwd=repo).stdout
    assert shown.startswith("shop/cart.py:5-6  Cart.apply_discount\n     5  def apply_discount")
    piped = covey("search", "-", cwd=repo, input="quokka").stdout
    assert "notes.txt:1-1" in piped and "\x1b" not in piped and "…" in piped and len(piped) < 300
    assert covey("search", "", cwd=repo).code == 2
