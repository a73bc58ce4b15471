import pytest

from covey_agents.workspace.store import EXECUTABLE, Entry
from covey_protocol.errors import CoveyError

LIB = "def «old»(): ...\n"

CASES = {
    "every form of import": {
        "pkg/__init__.py": "from .lib import «old»\n__all__ = ['«old»', 'older']\n",
        "pkg/lib.py": LIB,
        "pkg/sub/__init__.py": "from .. import lib\nfrom ..lib import *\nlib.«old»()\n«old»()\n",
        "use.py": """\
            import pkg.lib, pkg.lib as short
            from pkg import «old», «old» as alias, sub
            pkg.lib.«old»(); short.«old»(); pkg.«old»(); alias(); sub.«old»()
            print(f"{«old»()!r}")
            @«old»
            def f(x=«old»): ...
            """,
    },
    "a src layout and a namespace package": {
        "src/pkg/lib.py": LIB,
        "tests/test_it.py": "from pkg.lib import «old»\nfrom pkg import lib\nlib.«old»\n",
    },
    "scripts beside each other": {
        "a/lib.py": LIB,
        "a/main.py": "from lib import «old»\n",
        "b/lib.py": "from elsewhere import old\n",
        "b/main.py": "from lib import old\n",
    },
    "local names that hide it": {
        "lib.py": """\
            def «old»(): ...
            def parameter(old=«old»): return old
            def later():
                print(old)
                old = 1
            def outer():
                def old(): ...
                def inner():
                    nonlocal old
                    old = old
            def declared():
                global «old»
                «old» = wrap(«old»)
            def forms():
                return [old for old in «old»()], lambda old: old, dict(old=«old»)
            def caught():
                try: ...
                except Exception as old: print(old)
            def walrus():
                return [(old := x) for x in y], old
            def matched(x):
                match x:
                    case [old]: return old
            def unpacked(x):
                with x as (a, old): return old
            def imported():
                from os import old
                old()
            """
    },
    "strings that are code": {
        "pkg/__init__.py": "",
        "pkg/lib.py": "class «old»:\n    def clone(self) -> 'list[«old»]': ...\n",
        "pkg/user.py": "from .lib import «old»\nx: Literal['old']\ny: Optional['«old»']\n",
        "test_it.py": """\
            from pkg import lib
            mock.patch("pkg.user.«old»"); mock.patch("pkg.lib.«old».clone")
            mock.patch.object(lib, "«old»"); monkeypatch.setattr(lib, "«old»", 1)
            mock.patch("other.lib.old"); print("old")
            """,
    },
    "an import with a fallback keeps its local name": {
        "lib.py": LIB,
        "use.py": """\
            try:
                from lib import «old→fresh as old»
            except ImportError:
                from compat import old
            old()
            """,
    },
    "a pytest fixture": {
        "conftest.py": "@pytest.fixture\ndef «old»(): ...\n",
        "test_it.py": """\
            def test_a(«old»): «old».x
            @pytest.mark.parametrize("old", [1])
            def test_b(old): old
            def helper(old): old
            """,
    },
    "a stub": {"lib.py": LIB, "lib.pyi": LIB},
    "a file with a syntax error": {
        "lib.py": LIB,
        "broken.py": "from lib import «old»\n«old»()\ndef f(:\n",
    },
    "import cycles": {
        "lib.py": "from b import *\n" + LIB,
        "b.py": "from lib import *\nfrom c import *\n«old»()\n",
        "c.py": "from b import *\nmissing()\n",
    },
}


@pytest.mark.parametrize("files", CASES.values(), ids=CASES)
def test_renames_what_is_marked_and_nothing_else(project, files):
    project(files).check_rename("old")


def test_a_namesake_in_a_class_is_another_symbol(project):
    source = """\
        def «old»(): ...
        class A:
            before = «old»
            def old(self) -> «old»: return «old»()
            after = old
            listed = [«old» for _ in old]
        A().old()
        """
    made = project({"lib.py": source})
    assert made.check_rename("old") == []
    assert made.rename("old").namesakes == ["lib.py:4:A.old"]


def test_a_method_goes_with_its_overrides(project):
    source = """\
        class Base:
            def «old»(self): ...
            @classmethod
            def make(cls) -> "Base": return cls().«old»()
        class Child(Base):
            def «old»(this): super().«old»(); this.«old»(); Base.«old»(this)
            @staticmethod
            def free(thing): thing.old()
        class Mixin:
            def «old»(self): ...
        class Mixed(Mixin, Base): ...
        class Other:
            def old(self): self.old()
        class Holder:
            def __init__(self, given: Optional[Base]):
                self.made, self.given = None, None
            @property
            def child(self): return Child()
            def use(self, many: list[Child]):
                self.child.«old»()
                for each in many: each.«old»()
                for each in [Base(), Child()]: each.«old»()
        def flow(flag):
            x = Base()
            x.«old»()
            x = Other()
            x.old()
            if flag: x = Base()
            x.old()
            Base.make().«old»()
        """
    left = project({"lib.py": source}).check_rename("Child.old")
    assert left == [("lib.py", 8, "dynamic"), ("lib.py", 29, "dynamic")]


def test_a_parameter_has_the_type_that_every_caller_passes(project):
    files = {
        "lib.py": """\
            class Cart:
                def «old»(self): ...
            class Other:
                def old(self): ...
            def only_carts(x, cart): cart.«old»()
            def both(thing): thing.old()
            def callback(thing): thing.old()
            class Shop:
                def __init__(self, cart): self.cart = cart
                def total(self): self.cart.«old»()
            only_carts(1, Cart()); only_carts(1, cart=Cart()); Shop(Cart())
            both(Cart()); both(Other())
            callback(Cart()); register(callback)
            """,
        "tests/conftest.py": "from lib import *\n@pytest.fixture\ndef cart():\n    yield Cart()\n",
        "tests/test_it.py": "def test_it(cart): cart.«old»()\n",
    }
    assert [line for _, line, _ in project(files).check_rename("Cart.old")] == [6, 7]


def test_a_test_double_says_nothing_about_real_callers(project):
    files = {
        "lib.py": "def fetch(session): session.old()\n",
        "tests/test_it.py": "from lib import *\nclass Fake:\n  def «old»(s): ...\nfetch(Fake())\n",
    }
    assert project(files).check_rename("old") == [("lib.py", 1, "dynamic")]


def test_guessed_uses_are_renamed_on_request(project):
    source = (
        "import os\nclass A:\n    def «old»(self): ...\ndef f(x): x.«old»(), os.old(), 'a'.old\n"
    )
    assert project({"lib.py": source}).check_rename("old", guessed=True) == []


def test_fields_constants_and_parameters(project):
    fields = (
        "@dataclass\nclass A:\n    «old»: int\n    def f(self): self.«old» = 1\nA(«old»=1).«old»\n"
    )
    project({"lib.py": fields}).check_rename("A.old")
    slots = "class A:\n    __slots__ = ('«old»',)\n    def f(self): self.«old» = 1\n"
    project({"lib.py": slots}).check_rename("old")
    constant = {"lib.py": "«OLD» = 1\n«OLD» += 1\n", "use.py": "import lib\nlib.«OLD» = 2\n"}
    project(constant).check_rename("OLD")
    parameter = {"lib.py": "def f(«old»): «old»\n", "use.py": "from lib import f\nf(«old»=old)\n"}
    project(parameter).check_rename("f.old")


def test_a_keyword_that_may_set_the_field_is_listed(project):
    source = "from dataclasses import replace\nclass A:\n    «old»: int\nreplace(A(), old=2)\n"
    assert project({"lib.py": source}).check_rename("old") == [("lib.py", 4, "dynamic")]


def test_lists_what_it_could_not_decide(project):
    files = {
        "lib.py": LIB + "# old\ngetattr(x, 'old')\ndef f(x): x.old\n",
        "README.md": "Call\n`old()`, not `older()`.\n",
        "huge.py": b"old()\n" + b"#" * 3_000_000,
        "picture.bin": b"\0 old ",
    }
    assert project(files).check_rename("old") == [
        ("README.md", 2, "text"),
        ("huge.py", 1, "unparsed"),
        ("lib.py", 2, "comment"),
        ("lib.py", 3, "string"),
        ("lib.py", 4, "dynamic"),
    ]


def test_keeps_every_other_byte_and_the_mode(project):
    sources = {
        "lib.py": b"\xef\xbb\xbfdef old():\r\n\treturn 'caf\xc3\xa9', old\r\n",
        "latin.py": b"# coding: latin-1\nfrom lib import old\nprint('\xe9\xff', old())",
    }
    made = project(sources)
    script = Entry(made.store.entry(made.tree, "latin.py").id, EXECUTABLE)
    made.tree = made.store.write(made.tree, {"latin.py": script})
    tree = made.rename("old").tree
    for path, source in sources.items():
        assert made.store.read(tree, path) == source.replace(b"old", b"fresh")
    assert made.store.entry(tree, "latin.py").mode == EXECUTABLE


COLLISIONS = {
    "in the same module": {"lib.py": LIB + "def fresh(): ...\n"},
    "with an import": {"lib.py": LIB, "a.py": "from lib import old\nfrom os import fresh\n"},
    "with an importer's own": {"lib.py": LIB, "a.py": "from lib import old\nfresh = 1\n"},
    "hidden by a parameter": {"lib.py": LIB + "def f(fresh): old()\n"},
    "hiding a built-in": {"lib.py": LIB + "fresh([])\n"},
    "through a star": {"lib.py": LIB, "a.py": "from lib import *\nfresh()\n"},
    "with a subclass": {"a.py": "class A:\n def old(s): ...\nclass B(A):\n def fresh(s): ...\n"},
    "with an attribute": {"a.py": "class A:\n def old(s): s.fresh = 1\n"},
    "with a submodule": {"p/__init__.py": LIB, "p/fresh.py": "", "a.py": "from p import fresh\n"},
}


@pytest.mark.parametrize("files", COLLISIONS.values(), ids=COLLISIONS)
def test_refuses_a_collision(project, files):
    with pytest.raises(CoveyError, match=r"`fresh`.* at \S+\.py:\d") as raised:
        project(files).rename("old")
    assert raised.value.code == "conflict"


def test_the_new_name_may_be_in_use_elsewhere(project):
    files = {"lib.py": LIB + "def f(fresh): x.fresh\n", "a.py": "from lib import «old» as fresh\n"}
    project(files).check_rename("old")


@pytest.mark.parametrize("new", ["", "class", "1x", "a b", "a-b", "a\nb", "x.y", "old"])
def test_refuses_a_bad_name(project, new):
    with pytest.raises(CoveyError) as raised:
        project({"lib.py": LIB}).rename("old", new)
    assert raised.value.code == "invalid_input"


def test_an_ambiguous_name_lists_ways_to_pick(project):
    made = project({"a.py": LIB, "b.py": "def old(): ...\n"})
    with pytest.raises(CoveyError) as raised:
        made.rename("old")
    assert (raised.value.code, raised.value.details) == ("ambiguous", ["a.py:1:old", "b.py:1:old"])
    for spelling in ("a.py:1:old", "a.py::old", "a.old", "`a.old()`"):
        made.check_rename(spelling)
    made.check_rename("old", path="./a.py")


def test_an_unknown_name_suggests_near_ones(project):
    with pytest.raises(CoveyError, match="did you mean parse_header") as raised:
        project({"a.py": "def parse_header(): ...\n"}).rename("parse_haeder")
    assert raised.value.code == "not_found"
