"""A use on an object of unknown type is renamed only where it could hardly mean anything else."""

import pytest

CART = "class Cart:\n    def «add_item»(self, item): ...\n    def empty(self): ...\n"

RENAMED = {
    "a parameter": "def f(cart): cart.«add_item»(1), cart.empty()",
    "a result": "def f(x): x.carts()[0].«add_item»(1)",
    "a callback": "def f(cart): return map(cart.«add_item», [])",
    "a subclass's": "from cart import *\nclass B(Cart):\n  def «add_item»(s, x): s.b.«add_item»(x)",
    "a copy": "import copy\ndef f(x): copy.deepcopy(x).«add_item»(1), sorted(x)[0].«add_item»(1)",
    "any type": "from typing import Any\ndef f(x: Any): x.«add_item»(1)",
    "a wrapped one": "import lib, cart\nlib.lazy(cart.Cart).«add_item»(1)",
    "a mock": "from unittest import mock\nx = mock.Mock()\nx.«add_item».assert_called()",
    "no other fits": "class B:\n  def add_item(s): ...\ndef f(x): x.«add_item»(1)",
}
LISTED = {
    "another class's": "class Menu:\n  def add_item(s, item): ...\ndef f(x): x.add_item(1)",
    "other arguments": "def f(x): x.add_item(1, 2)",
    "made by a library": "import gui\nmenu = gui.Menu()\nmenu.add_item(1)\ndef f(x): x.add_item(1)",
    "declared as a library's": "from gui import Menu\ndef f(x: Menu | None): x.add_item(1)",
    "passed from a library": "import gui\ndef f(x): x.add_item(1)\nf(gui.bar().menu)",
    "returned from a library": "import gui\ndef menu(): return gui.Menu()\nmenu().add_item(1)",
    "held": "import gui\nclass A:\n  def f(s): s.m = gui.Menu()\n  def g(s): s.m.add_item(1)",
    "inherited from a library": "import gui\nclass A(gui.Menu):\n  def f(self): self.add_item(1)",
    "a library's function": "import gui\ngui.add_item(1)\ndef f(x): x.add_item(1)",
    "with unknown members": "def f(x): x.add_item(1), x.popup_at(0)",
    "made at run time": "make(add_item=print)\ndef f(x): x.add_item(1)",
}


@pytest.mark.parametrize("source", RENAMED.values(), ids=RENAMED)
def test_the_only_method_of_its_name_is_renamed(project, source):
    made = project({"cart.py": CART, "use.py": source + "\n"})
    assert made.check_rename("Cart.add_item") == []
    assert made.rename("Cart.add_item").inferred > 0


@pytest.mark.parametrize("source", LISTED.values(), ids=LISTED)
def test_what_may_be_another_method_is_listed(project, source):
    left = project({"cart.py": CART, "use.py": source + "\n"}).check_rename("Cart.add_item")
    assert ("use.py", source.count("\n", 0, source.rindex("add_item")) + 1, "dynamic") in left


@pytest.mark.parametrize("name", ["get", "close", "startswith", "read_text", "to_dict"])
def test_a_name_that_libraries_use_is_listed(project, name):
    source = f"class A:\n    def «{name}»(self): ...\ndef f(x): x.{name}()\n"
    assert project({"a.py": source}).check_rename(name) == [("a.py", 3, "dynamic")]


def test_a_wrapper_keeps_its_call_of_what_it_wraps(project):
    source = "class Store:\n    def «get_object»(self): return self.client.get_object()\n"
    assert project({"a.py": source}).check_rename("get_object") == [("a.py", 2, "dynamic")]


def test_an_attribute_of_data_is_listed(project):
    source = "class A:\n    «dry_run» = True\ndef f(options): options.dry_run\n"
    assert project({"a.py": source}).check_rename("dry_run") == [("a.py", 3, "dynamic")]


OTHER_LANGUAGES = {
    "a.js": "class A { «tally»() {} }\nexport const f = (x) => x.«tally»();",
    "a.rb": "class A\n  def «tally»; end\nend\ndef f(x); x.«tally»; end",
    "a.php": "<?php class A { function «tally»() {} }\nfunction f($x) { $x->«tally»(); }",
    "a.go": "package p\ntype A int\nfunc (A) «tally»() {}\nfunc f(c chan A) { (<-c).«tally»() }",
    "a.rs": "struct A;\nimpl A { fn «tally»(&self) {} }\nfn f(pair: (A, A)) { pair.0.«tally»() }",
    "A.java": "class A<T> { void «tally»() {} T t() {} void f(A<A> a) { a.t().«tally»(); } }",
    "a.c": "struct A { int «tally»; };\n#define COUNT(a) (a)->«tally»\n",
}


@pytest.mark.parametrize("path", OTHER_LANGUAGES)
def test_it_holds_in_other_languages(project, path):
    assert project({path: OTHER_LANGUAGES[path]}).check_rename("tally") == []


def test_doctests_are_renamed(project):
    source = """\
        def «tally»():
            '''Call tally.

            >>> from shop import «tally»
            >>> print('tally', «tally»(), tally=1)  # tally
            '''
        """
    assert {line for _, line, _ in project({"shop.py": source}).check_rename("tally")} == {2, 5}
    foreign = source.replace("shop import «tally»", "lib import tally").replace(
        ", «tally»", ", tally"
    )
    assert len(project({"shop.py": foreign}).check_rename("tally")) == 6


def test_rusts_doc_tests_are_renamed(project):
    source = """\
        struct A;
        impl A {
            /// Call a.tally().
            /// ```
            /// let tally = A.«tally»(); // A.tally()
            /// ```
            /// Not a.tally().
            fn «tally»(&self) {}
        }
        """
    assert {line for _, line, _ in project({"a.rs": source}).check_rename("tally")} == {3, 5, 7}
