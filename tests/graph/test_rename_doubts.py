"""What a rename cannot get right, it lists or refuses."""

import pytest

from covey_protocol.errors import CoveyError

# The doubt is on line 2 of the last file.
LISTED = {
    "a stand-in under #if": (
        "a.old",
        "fresh",
        {"a.c": "void «old»() {}\n", "b.c": "#ifdef SOLO\nstatic void old() {}\n#endif\n"},
    ),
    "taken from an unknown object": (
        "A.old",
        "fresh",
        {
            "a.js": """\
                class A { «old»() {} }
                function f({ old }) {}
                """
        },
    ),
    "Lombok's getter": (
        "A.old",
        "fresh",
        {
            "A.java": """\
                import lombok.Data; @Data class A { int «old»; }
                class B { int f(A a) { return a.getOld(); } }
                """
        },
    ),
    "a bundler's alias": (
        "old",
        "fresh",
        {
            "a.ts": "export function «old»() {}\n",
            "b.ts": """\
                import 'x';
                import { old } from '~/lib';
                """,
        },
    ),
    "a module on sys.path": (
        "old",
        "fresh",
        {
            "tools/deep/lib.py": "def «old»(): ...\n",
            "a.py": """\
                import lib
                lib.old()
                """,
        },
    ),
    "a class that fits the interface": (
        "I.old",
        "fresh",
        {
            "a.ts": """\
                interface I { «old»(): void }
                class A { old() {} }
                """
        },
    ),
    "a protocol that the class fits": (
        "A.old",
        "fresh",
        {
            "a.py": """\
                class P(Protocol):
                    def old(self): ...
                class A:
                    def «old»(self): ...
                """
        },
    ),
    "what replaces a star import": (
        "base.OLD",
        "fresh",
        {
            "base.py": "«OLD» = 1\n",
            "prod.py": """\
                from base import *
                OLD = 2
                """,
        },
    ),
    "a keyword passed on": (
        "f.old",
        "fresh",
        {
            "a.py": "def f(«old»): ...\n",
            "b.py": """\
                import a, functools
                functools.partial(a.f, old=1)
                """,
        },
    ),
    "a base made at run time": (
        "A.old",
        "fresh",
        {
            "a.js": """\
                class A { «old»() {} }
                const mix = (Base) => class extends Base { old() {} };
                """
        },
    ),
    "a mocked module": (
        "a.old",
        "fresh",
        {
            "a.js": "export function «old»() {}\n",
            "b.js": """\
                import './a';
                jest.mock('./a', () => ({ old: 1 }));
                """,
        },
    ),
}


@pytest.mark.parametrize(("old", "new", "files"), LISTED.values(), ids=LISTED)
def test_it_is_listed(project, old, new, files):
    assert project(files).check_rename(old, new) == [(list(files)[-1], 2, "dynamic")]


REFUSED = {
    "a star that comes later": (
        "lib.old",
        "fresh",
        {
            "lib.py": "def old(): ...\n",
            "b.py": "def fresh(): ...\n",
            "a.py": """\
                from lib import old
                from b import *
                old()
                """,
        },
    ),
    "a star that would replace a name": (
        "lib.old",
        "fresh",
        {
            "lib.py": "def old(): ...\n",
            "b.py": "def fresh(): ...\n",
            "a.py": """\
                from b import fresh
                from lib import *
                fresh()
                """,
        },
    ),
    "a star after the definition": (
        "a.old",
        "fresh",
        {
            "b.py": "def fresh(): ...\n",
            "a.py": """\
                def old(): ...
                from b import *
                old()
                """,
        },
    ),
    "two exported stars": (
        "a.old",
        "fresh",
        {
            "a.js": "export function old() {}\n",
            "b.js": "export function fresh() {}\n",
            "i.js": """\
                export * from './a.js';
                export * from './b.js';
                """,
            "c.js": "import { fresh } from './i.js';\n",
        },
    ),
    "a private name used outside": (
        "A.old",
        "__fresh",
        {
            "a.py": """\
                class A:
                    def old(self): ...
                A().old()
                """
        },
    ),
    "a private name used in a class": (
        "old",
        "__fresh",
        {
            "a.py": """\
                def old(): ...
                class A:
                    def f(self): old()
                """
        },
    ),
    "a component in lower case": (
        "Old",
        "fresh",
        {
            "a.tsx": """\
                function Old() { return null }
                const x = <Old />;
                """
        },
    ),
    "a variable that an accessor reads": (
        "A#@old",
        "@fresh",
        {
            "a.rb": """\
                class A
                  attr_reader :old
                  def initialize; @old = 1; end
                end
                """
        },
    ),
}


@pytest.mark.parametrize(("old", "new", "files"), REFUSED.values(), ids=REFUSED)
def test_it_is_refused(project, old, new, files):
    with pytest.raises(CoveyError) as raised:
        project(files).rename(old, new)
    assert raised.value.code == "conflict"
