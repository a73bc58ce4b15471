"""Only the pure check sees other addresses: every request here goes to a mock on loopback."""

import gzip
import socket

import pytest

from covey_agents.search.sources.addresses import is_public
from covey_agents.search.sources.fetch import MAX_PAGE_BYTES, fetch
from covey_protocol.errors import CoveyError

PRIVATE = """0.0.0.0 127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200
192.0.0.192 168.63.129.16 224.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fd00:ec2::254
fec0::1 ff02::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::a00:1 64:ff9b:1::1
2002:7f00:1:: 2001::1 2001:db8::1""".split()  # noqa: SIM905
PUBLIC = ["8.8.8.8", "172.32.0.1", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808"]


def test_which_addresses_are_public():
    assert list(filter(is_public, PRIVATE + PUBLIC)) == PUBLIC


@pytest.fixture
def site(mocks):
    mocks.other.answer(b"private")
    return mocks.site


async def get(site):
    return await fetch(site.url, [f"127.0.0.1:{site.port}"])


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_a_private_address_is_refused_also_after_a_redirect(site, mocks, host):
    target = f"http://{host}:{mocks.other.port}/"
    site.answer((302, b"", {"location": target}))
    for attempt in (fetch(target, []), get(site)):
        with pytest.raises(CoveyError, match="private address"):
            await attempt
    assert len(site.seen) == 1 and not mocks.other.seen


async def test_it_connects_to_the_address_that_it_checked(site, monkeypatch):
    looked_up, real = [], socket.getaddrinfo

    def resolve(host, *args, **options):
        looked_up.append(host.decode() if isinstance(host, bytes) else host)
        return real("127.0.0.1", *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    site.answer(b"hello")
    assert "hello" in (await fetch(f"http://Wiki.test:{site.port}/a?b=c", ["wiki.test"])).text
    assert looked_up.count("wiki.test") == 1
    (seen,) = site.seen
    assert (seen.headers["host"], seen.path, seen.query) == (
        f"wiki.test:{site.port}",
        "/a",
        {"b": "c"},
    )


async def test_redirects_are_followed_but_not_for_ever(site):
    latin = (200, "café".encode("latin-1"), {"content-type": "text/plain; charset=latin-1"})
    site.answer((301, b"", {"location": "/new"}), latin)
    page = await get(site)
    assert page.url == f"{site.url}/new" and "café" in page.text
    site.answer((301, b"", {"location": "/again"}))
    with pytest.raises(CoveyError, match="redirects more than"):
        await get(site)


async def test_a_huge_page_is_cut(site):
    site.answer((200, gzip.compress(b"a" * 3 * MAX_PAGE_BYTES), {"content-encoding": "gzip"}))
    page = await get(site)
    assert page.truncated and len(page.text) < MAX_PAGE_BYTES + 200


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ((404, b"", {}), "answered 404"),
        ((200, b"\x89PNG", {"content-type": "image/png"}), "not text"),
        ((200, b"x", {"content-type": "text/plain; charset=hex"}), "charset"),
        ((200, b"<div>" * 3000, {"content-type": "text/html"}), "HTML"),
        ((200, b"x", {"content-encoding": "gzip, gzip"}), "compressed"),
        ((200, b"not gzip", {"content-encoding": "gzip"}), "cannot reach"),
        ((302, b"", {"location": "file:///no/such/file"}), "http or https"),
    ],
)
async def test_what_cannot_be_read_gets_one_line(site, reply, said):
    site.answer(reply)
    with pytest.raises(CoveyError, match=said):
        await get(site)


@pytest.mark.parametrize("url", ["", "words", "http://", "http://[", "http://a:b@127.0.0.1:{}"])
async def test_a_bad_url_is_refused(site, url, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", None)
    with pytest.raises(CoveyError, match="http or https"):
        await fetch(url.format(site.port), [])


async def test_nothing_else_is_registered_unless_configured(client):
    async with client() as covey:
        offered = await covey.capabilities()
    assert offered["fetch_url"].effect == "network"
    assert not {"web_search", "search_github_repo"} & offered.keys()
