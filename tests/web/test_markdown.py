"""Whatever a model writes, its Markdown becomes harmless elements."""

from hypothesis import given, settings
from hypothesis import strategies as st

from covey.web.prose import Element, prose_of

HARMLESS = {"a", "blockquote", "br", "code", "em", "hr", "li", "ol", "p", "pre", "s", "strong"}
HARMLESS |= {"ul", "table", "tbody", "td", "th", "thead", "tr", *(f"h{n}" for n in range(1, 7))}
PARTS = [
    *("<script>", "<img src=x>", "![a](http://x.example/a)", "[a](javascript:b)", "[a](/api/b)"),
    *("<https://x.example>", "[a](data:text/html,b)", "[r]: ftp://x", "[r]", "|a|\n|-|\n", "7. "),
    *("\n", "\n\n", "> ", "- ", "# ", "*", "**", "~~", "`", "```", "[", "]", "(", ")", "a", " "),
]


def elements(tree):
    for node in tree:
        if isinstance(node, Element):
            yield node
            yield from elements(node.children)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PARTS), max_size=20).map("".join))
def test_only_plain_elements_and_web_links(text):
    for element in elements(prose_of(text)):
        assert element.tag in HARMLESS
        assert element.href is None or element.href.startswith(("http://", "https://"))


def test_html_and_images_stay_as_text():
    (paragraph,) = prose_of("<b>x</b> ![chart](http://x.example/a.png)")
    assert "".join(paragraph.children) == "<b>x</b> [image: chart]"


def test_code_is_not_taken_for_emphasis():
    code = "pkg/__init__.py, _private_ and 2**a + 3**b * c*d*e"
    (paragraph,) = prose_of(f"{code}, **not** this")
    assert [part for part in paragraph.children if part] == [
        f"{code}, ",
        Element("strong", ["not"]),
        " this",
    ]


def test_what_is_too_long_or_deep_is_shown_as_it_is():
    deep = "*a " * 2000 + "b" + " a*" * 2000
    for text in ("word " * 30_000, deep, f"![{deep}](x)"):
        assert prose_of(text) == [Element("pre", [text])]
