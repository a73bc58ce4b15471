"""The manual's links and paths lead somewhere."""

import re

import pytest

from tests.docs.manual import PAGES, ROOT, prose_of


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_and_paths(page):
    text = prose_of(page)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
    roots = "protocol|bus|agents|clients|benchmarks|deploy|scripts|examples|tests"
    for path in re.findall(rf"`((?:{roots})/[\w./-]+)`", text):
        assert (ROOT / path).exists(), path
