"""Everyday ways to mean a name without plainly using it."""

import pytest

RENAMED = {
    "a private name made public": (
        "A.__old",
        "fresh",
        {
            "a.py": """\
                class A:
                    def «__old»(self): self.«__old»()
                A().«_A__old»()
                """
        },
    ),
    "a private name": (
        "A.__old",
        "__fresh",
        {
            "a.py": """\
                class A:
                    «__old» = 1
                A.«_A__old→_A__fresh»
                """
        },
    ),
    "the class of a private name": (
        "Old",
        "Fresh",
        {
            "a.py": """\
                class «Old»:
                    def __init__(self): self.__x = 1
                «Old»()._«Old»__x
                """
        },
    ),
    "getattr": (
        "A.old",
        "fresh",
        {
            "a.py": """\
                class A:
                    __match_args__ = ("«old»",)
                    «old» = 1
                    def f(self, x): getattr(self, "«old»"), getattr(x, "old")
                """
        },
    ),
    "a keyword in overrides": (
        "A.f.old",
        "fresh",
        {
            "a.py": """\
                class A:
                    def f(self, «old»): return «old»
                class B(A):
                    def f(self, «old»): return super().f(«old»=«old»)
                def g(a: A): a.f(«old»=1)
                B().f(«old»=2)
                """
        },
    ),
    "props": (
        "Props.old",
        "fresh",
        {
            "a.tsx": """\
                interface Props { «old»: string }
                function C({ «old→fresh: old» }: Props) { return <b>{old}</b> }
                const x = <C «old»="" />;
                """
        },
    ),
    "a quoted member": ("A.old", "fresh", {"a.js": 'class A { «old»() { this["«old»"]() } }\n'}),
    "an object's method": (
        "api.old",
        "fresh",
        {
            "a.js": "export const api = { «old»() {}, g() { this.«old»() } };\n",
            "b.js": """\
                import { api } from './a.js';
                api.«old»();
                """,
        },
    ),
    "a variant passed to a macro": (
        "V.Num",
        "Fresh",
        {
            "a.rs": """\
                struct Num; enum V { «Num»(Num), B }
                macro_rules! make { ($to:ident, $from:ty) => { V::$to(<$from>::new()) } }
                macro_rules! all { ($($v:ident),*) => { [$(V::$v),*] } }
                fn f() { make!(«Num», Num); all!(B, «Num»); }
                """
        },
    ),
    "a shorthand in a macro": (
        "A.old",
        "fresh",
        {
            "a.rs": """\
                struct A { «old»: u8 }
                fn f(old: u8) { vec![A { «old→fresh: old» }]; }
                """
        },
    ),
    "a constant in a pattern": (
        "OLD",
        "FRESH",
        {
            "a.rs": """\
                const «OLD»: u8 = 1;
                fn f() { if let Some(«OLD») = g() {} }
                """
        },
    ),
    "initializers and casts": (
        "A.old",
        "fresh",
        {
            "a.cc": """\
                class API A;
                class API A { A(int old); A(char old) : «old»(old) {} int «old»; };
                A::A(int old) : «old»(old) {}
                int f(void* p) { return static_cast<A*>(p)->«old»; }
                struct B { int old; };
                """
        },
    ),
    "one definition for each platform": (
        "old",
        "fresh",
        {
            "a.h": "void «old»(void);\n",
            "unix.c": """\
                #include "a.h"
                void «old»(void) {}
                """,
            "win.c": """\
                #include "a.h"
                void «old»(void) {}
                """,
        },
    ),
    "designated initializers": (
        "A.old",
        "fresh",
        {
            "a.c": """\
                struct A { int «old»; };
                struct A all[] = { { .«old» = 0 } };
                void f() { g((struct A){ .«old» = 0 }); }
                """
        },
    ),
    "an example test": (
        "Old",
        "Fresh",
        {
            "a.go": """\
                package m
                func «Old»() {}
                """,
            "a_test.go": """\
                package m
                func Example«Old»() {}
                """,
        },
    ),
    "a record's accessor": (
        "P.old",
        "fresh",
        {
            "P.java": """\
                record P(int «old») { public int «old»() { return «old»; } }
                class U { int g(P p) { return p.«old»(); } }
                """
        },
    ),
    "an attribute": (
        "OldAttribute",
        "FreshAttribute",
        {
            "a.cs": """\
                class «OldAttribute» : System.Attribute {}
                [«Old→Fresh»] class B {}
                """
        },
    ),
    "an accessor": (
        "A#old",
        "fresh",
        {
            "a.rb": """\
                class A
                  attr_accessor :«old»
                  def initialize(old); @«old» = old; end
                  def f; self.«old» = «old» + @«old»; end
                end
                A.new(1).«old» = 2
                """
        },
    ),
    "a writer": (
        "A#old",
        "fresh",
        {
            "a.rb": """\
                class A
                  def «old»; end
                  def «old»=(v); end
                  def f; self.«old» = 1; self.«old» += 1; end
                end
                """
        },
    ),
    "symbols": (
        "A#old",
        "fresh",
        {
            "a.rb": """\
                class A
                  before_action :«old»
                  def «old»; end
                  private :«old»
                  def f(old); send(:«old»); all.map(&:«old»); h[:old]; end
                end
                """
        },
    ),
    "a keyword": (
        "A.initialize.old",
        "fresh",
        {
            "a.rb": """\
                class A
                  def initialize(«old»:); @old = «old»; end
                end
                """,
            "b.rb": "A.new(«old»: 1)\n",
        },
    ),
    "autoload": (
        "Old",
        "Fresh",
        {
            "lib/m.rb": """\
                module M
                  autoload :«Old», "m/old"
                end
                """,
            "lib/m/old.rb": """\
                module M
                  class «Old»; end
                end
                """,
        },
    ),
    "callables": (
        "A::old",
        "fresh",
        {
            "a.php": """\
                <?php namespace App;
                class A { function «old»() { array_map([$this, '«old»'], ['a', 'old']); } }
                call_user_func('App\\A::«old»');
                """
        },
    ),
    "a class in a string": (
        "Old",
        "Fresh",
        {
            "a.php": """\
                <?php namespace App;
                class «Old» {}
                f('App\\«Old»', "App\\\\«Old»", 'Other\\Old', 'Old');
                """
        },
    ),
    "a static property": (
        "A::old",
        "fresh",
        {
            "a.php": """\
                <?php class A { static $«old»; }
                function f($old) { return A::$«old» + $old; }
                """
        },
    ),
}


@pytest.mark.parametrize(("old", "new", "files"), RENAMED.values(), ids=RENAMED)
def test_it_is_renamed(project, old, new, files):
    project(files).check_rename(old, new)
