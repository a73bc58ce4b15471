"""A rename is the strictest test of a language's rules: each use is either marked or not."""
# ruff: noqa: E501

import pytest

from covey_protocol.errors import CoveyError

CASES = {
    "javascript modules": (
        "lib.js:old",
        {
            "src/lib.js": "export function «old»() {}\nexport const all = { «old→old: fresh» };\n",
            "src/index.js": "export * from './lib.js';\nexport { «old» as other } from './lib';\n",
            "app.jsx": """\
                import { «old», other } from './src';
                import * as lib from './src/lib';
                «old»(); lib.«old»(); other();
                const view = <a old={«old»} />;
                function hides({ old }) { return old; }
                function hoists() { old(); if (x) { var old; } }
                { let old; old(); }
                for (const old of all) old();
                async function later() { const { «old» } = await import('./src/lib'); «old»(); }
                """,
            "else.js": "import { old } from 'left-pad';\nold();\n",
        },
    ),
    "commonjs": (
        "lib.js:old",
        {
            "lib.js": "function «old»() {}\nmodule.exports = { «old», alias: «old» };\n",
            "a.js": """\
                const lib = require('./lib'), { «old», «old»: mine } = require('./lib');
                lib.«old»(); «old»(); require('./lib').«old»();
                { const { «old→fresh: old» } = lib; }
                """,
            "b.js": "exports.old = function () {};\n",
        },
    ),
    "a package's typings": (
        "Old",
        {
            "lib/error.js": "class «Old» {}\nexports.«Old» = «Old»;\n",
            "typings/index.d.ts": "export class «Old» {}\nexport function f(): «Old»;\n",
        },
    ),
    "prototypes": (
        "Route.prototype.old",
        {
            "route.js": """\
                module.exports = Route;
                function Route() {}
                Route.prototype.«old» = function () {};
                Route.prototype.run = function () { this.«old»(); each(function () { this.old(); }); };
                """,
            "other.js": "class Other { old() {} }\n",
            "a.js": "const R = require('./route');\nlet r;\nr = new R();\nr.«old»();\n",
        },
    ),
    "typescript": (
        "Shape.old",
        {
            "tsconfig.json": '{ // c\n "compilerOptions": {"paths": {"@/*": ["src/*"],}}}',
            "src/shape.ts": """\
                export interface Shape { «old»(): number }
                export default class Disc implements Shape { «old»() { return this.«old»() } }
                export class Other { old() {} }
                export async function load(): Promise<Shape | null> {}
                """,
            "app.tsx": """\
                import Round, { type Shape, Other, load } from '@/shape';
                class Board {
                  constructor(private main: Shape, private all: Shape[]) {}
                  draw = async () => {
                    this.main.«old»(); this.all[0]!.«old»(); (await load())?.«old»();
                    new Round().«old»(); new Other().old(); (x as Shape).«old»();
                  };
                }
                """,
        },
    ),
    "typescript's object literals and closures": (
        "Shape.old",
        {
            "a.ts": """\
                interface Shape { «old»(): void }
                class Other { old() {} }
                type Visit = (shape: Shape) => void;
                function draw(scale: number, options: { shapes: Shape[] }, visit?: Visit): Shape {
                  const old = () => {}, one: Shape = { «old→fresh: old» };
                  draw(1, { shapes: [{ «old»() {} }] }, (each) => each.«old»());
                  options.shapes.filter(Boolean).forEach(each => each.«old»());
                  const { shapes } = options; shapes[0].«old»();
                  return scale ? { «old»: () => {} } : ({ «old»() {} } as Shape);
                }
                function f<T extends Shape>(t: T, make: () => Shape, all: Map<string, Shape>) {
                  t.«old»(); make().«old»(); all.get('a').«old»(); const other: Other = { old() {} };
                }
                type Parts = Shape['«old»'] | Pick<Shape, 'a' | '«old»'> | Other['old'] | 'old';
                """
        },
    ),
    "typescript's unions": (
        "Cat.old",
        {
            "a.ts": """\
                class Cat { «old»() {} }
                namespace Dog { export type Kind = 1 }
                class Dog { «old»() {} }
                class Car { old() {} }
                type Pet = Cat | Dog;
                function f(pet: Pet, cat: Cat) { pet.«old»(); cat.onclick = () => {}; cat.«old»(); }
                let g: typeof Cat.prototype.«old»; jest.spyOn(Cat.prototype, '«old»');
                """
        },
    ),
    "go without a go.mod": (
        "T.Old",
        {
            "store/a.go": "package store\ntype T int\nfunc (T) «Old»() {}\n",
            "a.go": 'package p\nimport "example.org/app/store"\nfunc f(t store.T) { t.«Old»() }\n',
        },
    ),
    "go interfaces": (
        "Base.Old",
        {
            "a.go": """\
                package p
                import "bytes"
                type Node interface { «Old»(a, b int); Kind() }
                type Base struct{}
                func (Base) «Old»(a int, b int) {}
                type Leaf struct{ Base }
                func (Leaf) Kind() {}
                type Tree struct{}
                func (Tree) «Old»(a, b int) {}
                func (Tree) Kind() {}
                type Half struct{}
                func (Half) Old(a, b int) {}
                type Unary struct{}
                func (Unary) Old(a int) {}
                func (Unary) Kind() {}
                func two() (Half, Node)
                func f(buffer bytes.Buffer) {
                  half, node := two()
                  half.Old(1, 2); node.«Old»(1, 2); new(Tree).«Old»(1, 2); buffer.Old(1, 2)
                }
                """
        },
    ),
    "go's embedded types and build targets": (
        "Old",
        {
            "a.go": "package p\ntype T struct{ *«Old» }\nvar t = T{«Old»: nil}\nvar u = t.«Old»\n",
            "old_linux.go": "package p\ntype «Old» struct{}\n",
            "old_windows.go": "package p\ntype «Old» struct{}\n",
        },
    ),
    "go functions": (
        "store.Old",
        {
            "go.mod": "module example.org/app\n",
            "store/a.go": "package store\nfunc «Old»() {}\ntype T struct{ Old int }\n",
            "store/b.go": "package store\nfunc f() { «Old»(); Old := «Old»; Old(); _ = T{Old: 1} }\n",
            "other/a.go": "package other\nfunc Old() { Old() }\n",
            "main.go": """\
                package main
                import ( "example.org/app/store"; s "example.org/app/store"; "example.org/app/other" )
                func main() { store.«Old»(); s.«Old»(); other.Old() }
                """,
        },
    ),
    "go methods": (
        "Store.Old",
        {
            "a.go": "package p\ntype Store struct{}\nfunc New() (*Store, error) {}\n",
            "b.go": """\
                package p
                func (s *Store) «Old»() { s.«Old»() }
                type Wrapper struct { *Store; all []Store }
                type Other struct{}
                func (o Other) Old() { o.Old() }
                func f(w Wrapper) {
                  s, err := New()
                  s.«Old»(); w.«Old»()
                  for _, each := range w.all { each.«Old»() }
                }
                """,
        },
    ),
    "rust paths": (
        "util::old",
        {
            "Cargo.toml": '[package]\nname = "my-lib"\n',
            "src/lib.rs": "pub mod util;\nmod user;\npub use util::«old»;\n",
            "src/util.rs": """\
                pub fn «old»() {}
                mod tests { use super::*; fn t() { assert!(«old»()); let old = «old»(); old; } }
                """,
            "src/user/mod.rs": """\
                use crate::{util::{self, «old» as alias}};
                fn old() {}
                fn f() { util::«old»(); super::util::«old»(); crate::«old»(); old(); self::old(); }
                """,
            "tests/extern.rs": "extern crate my_lib;\nmod t { use super::my_lib::«old»; }\n",
            "tests/it.rs": "use my_lib::«old»;\nfn t() { «old»(); assert!(my_lib::util::«old»()); }\n",
        },
    ),
    "rust traits": (
        "Shape::old",
        {
            "src/lib.rs": """\
                trait Shape { fn «old»(&self); }
                struct Disc { old: u8 }
                impl Disc { fn new() -> Option<Self> { Some(Disc { old: 1 }) } }
                impl Shape for Disc { fn «old»(&self) { self.old; self.«old»(); } }
                struct Other;
                impl Other { fn old(&self) { self.old() } }
                fn f<T: Shape>(a: Box<dyn Shape>, t: &T) {
                    a.«old»(); t.«old»(); Disc::new()?.«old»(); Disc::new().unwrap().«old»();
                    if let Some(d) = Disc::new() { d.«old»(); }
                }
                """
        },
    ),
    "rust's closures, variants and macros": (
        "Bound::old",
        {
            "src/lib.rs": """\
                trait Bound { fn «old»(&self); }
                impl Bound for char { fn «old»(&self) {} }
                struct Span;
                impl Bound for Span { fn «old»(&self) {} }
                struct Other;
                impl Other { fn old(&self) {} }
                enum Either { Left(Span), Right(Other) }
                fn span() -> Span {}
                fn f(e: Either, all: Vec<Span>) {
                    match e { Either::Left(ref x) => x.clone().«old»(), Either::Right(x) => x.old() }
                    match all.first() { Some(x) => x.«old»(), None => {} }
                    all.iter().map(|x| x.«old»());
                    assert!(span().«old»());
                }
                """
        },
    ),
    "a rust trait for another crate's type": (
        "Extra::old",
        {
            "core/Cargo.toml": '[package]\nname = "base"\n',
            "core/src/lib.rs": "pub struct Span;\npub struct Other;\nimpl Other { fn old(&self) {} }\n",
            "app/Cargo.toml": '[package]\nname = "app"\n',
            "app/src/main.rs": """\
                trait Extra { fn «old»(&self); }
                impl Extra for base::Span { fn «old»(&self) {} }
                fn f(a: base::Span, b: base::Other) { a.«old»(); b.old(); }
                """,
        },
    ),
    "a rust function named after a macro": (
        "old",
        {"src/lib.rs": "fn «old»() { old!(«old»()); }\nmacro_rules! m { () => ($crate::«old»()) }"},
    ),
    "a rust macro named after a method": (
        "old",
        {
            "src/lib.rs": "macro_rules! «old» { () => () }",
            "src/a.rs": "fn f() { «old»!(); g().old(); old(); }",
        },
    ),
    "rust's constants": (
        "ast::Old",
        {
            "src/ast.rs": 'pub const «Old»: u8 = 1;\nfn f() { println!("{«Old»:?} {{Old}} Old"); }\n',
            "src/lib.rs": "mod ast;\nfn f(ast: u8) { ast::«Old»; }\n",
        },
    ),
    "rust fields": (
        "P::old",
        {
            "src/lib.rs": """\
                struct P { «old»: u8 }
                fn f(old: u8) { let p = P { «old→fresh: old» }; let P { «old→fresh: old» } = p; old; }
                fn g(old: u8) { vec![P { «old»: old }]; }
                """
        },
    ),
    "java methods": (
        "Shape.old",
        {
            "a/Shape.java": "package a; public interface Shape { int «old»(); }",
            "a/Disc.java": """\
                package a;
                public class Disc implements Shape {
                  int old;
                  public int «old»() { return old + «old»() + this.«old»() + this.old; }
                }
                """,
            "b/Use.java": """\
                package b;
                import a.*;
                class Use {
                  int old() { return old(); }
                  void f(List<Shape> all) {
                    var d = new Disc(); d.«old»(); all.get(0).«old»(); run(Disc::«old»);
                    new Shape() { public int «old»() { return 1; } };
                  }
                }
                """,
        },
    ),
    "java's overloads, lambdas and libraries": (
        "Request.old",
        {
            "a/A.java": """\
                package a;
                import java.util.*;
                class Request { void «old»() {} }
                interface Hook { void run(int n, Request request); }
                class A {
                  void old() {}
                  Request request() {}
                  A request(Request given) {}
                  void on(Hook hook) {}
                  Consumer<Request> use = each -> each.«old»();
                  void f(Map<String, Request> all, StringBuilder text) {
                    request().«old»(); request(null).old(); text.old();
                    on((n, each) -> each.«old»()); all.values().forEach(each -> each.«old»());
                  }
                }
                """
        },
    ),
    "java's switch labels": (
        "Kind.Old",
        {
            "A.java": """\
                enum Kind { «Old» }
                enum Other { Old }
                class Old { void f(Kind a, Other b) { switch (a) { case «Old»: } switch (b) { case Old: } } }
                """
        },
    ),
    "a java field named after a type": (
        "A.Old",
        {"A.java": "import lib.Old;\nclass A { Maker<Old> «Old» = Old::new; Object o = «Old»; }"},
    ),
    "java's annotated types": (
        "A.Old",
        {"A.java": "class A { class «Old» {} }\nclass B { A.@Nullable «Old» f() {} }\n"},
    ),
    "a java class and its file": (
        "a.Old",
        {
            "a/Old.java": "package a; public class «Old» { «Old»() {} static int x; }",
            "b/Use.java": "package b; import a.«Old»; class U extends «Old» { a.«Old» o = «Old».x; }",
            "c/Old.java": "package c; class Old { Old o; }",
        },
    ),
    "c": (
        "lib.c:old",
        {
            "lib.h": "int *«old»(int n);\nstruct s { int old; };\n",
            "lib.c": '#include "lib.h"\nint *«old»(int n) { return «old»(n); }\n',
            "main.c": """\
                #include "lib.h"
                int main(struct s *p) { «old»(p->old); { int old; old++; } return «old» != 0; }
                """,
            "local.c": "int f(void) { extern int *«old»(int); «old»(1); }\n",
            "other.c": "static int old(void) { return old(); }\n",
        },
    ),
    "c macros": (
        "old",
        {
            "lib.h": """\
                LIB_API int («old») (int n);
                #define TWICE(n) «old»(n) /* old */ + \\
                  «old»(n) + puts("old") + p->old + old##n
                #define SHADOW(old) old
                """,
            "lib.c": '#include "lib.h"\nl_inline int «old» (int n) { return «old»(n); }\n',
            "main.c": '#include "lib.h"\nPUBLIC(char *) f(void) { «old»(1); }\n',
        },
    ),
    "an opaque c struct": (
        "lib.c:old",
        {
            "lib.h": "typedef struct «old» «old»;\n«old» *make(void);\n",
            "lib.c": '#include "lib.h"\nstruct «old» { int n; };\n«old» *make(void) {}\n',
            "other.c": "struct old { int m; };\n",
        },
    ),
    "a c macro that stands in for a function": (
        "lib.c:old",
        {
            "conf.h": "struct s {\n#define «old» prefixed\nint n; };\n",
            "lib.h": '#include "conf.h"\nint «old»(void);\n',
            "lib.c": '#include "lib.h"\nint «old»(void) { return «old»(); }\n',
        },
    ),
    "c fields": (
        "node.old",
        {
            "a.h": "typedef struct node { int «old»; struct node *next; } node_t;\n",
            "a.c": "void f(node_t *n, int old) { node_t m = {.«old» = old}; n->next->«old»; }\n",
        },
    ),
    "cpp": (
        "Base::old",
        {
            "a.h": """\
                namespace app {
                class APP_EXPORT Base { public: virtual void «old»() = 0; };
                class Impl : public Base {
                  void «old»() override;
                  std::unique_ptr<Base> next_ GUARDED_BY(mu_);
                };
                struct Other { void old(); };
                }
                """,
            "a.cc": """\
                #include "a.h"
                namespace app {
                void Impl::«old»() { «old»(); next_->«old»(); Base::«old»(); }
                void Other::old() { old(); }
                }
                using namespace app;
                void f(app::Base& b, Other* o) { b.«old»(); o->old(); auto* i = new Impl(); i->«old»(); }
                void g(Size n) { Impl made(n); made.«old»(); }
                """,
        },
    ),
    "a cpp namespace and a variable of its name": (
        "Old",
        {"a.cc": "namespace log { class «Old» {}; }\nvoid f(log::«Old»* log) {}\n"},
    ),
    "a cpp class": (
        "Old",
        {
            "a.h": "class «Old» { «Old»(); ~«Old»(); void f(); };\n",
            "a.cc": "«Old»::«Old»() = default;\n«Old»::«Old»(int) {}\n«Old»::~«Old»() {}\nvoid «Old»::f() { «Old» x; }\n",
        },
    ),
    "csharp": (
        "IShape.Old",
        {
            "IShape.cs": "namespace App.Core;\npublic interface IShape { void «Old»(); }\n",
            "Disc.cs": "namespace App.Core { partial class Disc : IShape { void «Old»() {} } }\n",
            "Disc.More.cs": "namespace App.Core { partial class Disc { void F() { «Old»(); } } }\n",
            "Usings.cs": "global using App.Core;\n",
            "Use.cs": """\
                namespace Use;
                class U {
                  IShape? Shape { get; }
                  void Old() { Old(); Shape?.«Old»(); var d = new Disc(); d.«Old»(); }
                }
                """,
        },
    ),
    "ruby": (
        "Base#old",
        {
            "lib/base.rb": "module App\n  class Base\n    def «old»; end\n  end\nend\n",
            "lib/more.rb": """\
                module App
                  class Base
                    def run; «old»; self.«old»; old = 1; old; end
                  end
                end
                class App::Child < App::Base
                  def «old»; @other = Other.new; @other.old; end
                end
                class Other
                  def old; old; end
                end
                App::Child.new.«old»
                """,
        },
    ),
    "php": (
        "Base::old()",
        {
            "src/Base.php": "<?php namespace App\\Core;\nclass Base { public $old; function «old»() {} }",
            "src/Child.php": """\
                <?php namespace App;
                use App\\Core\\{Base as Root};
                class Child extends Root {
                  function __construct(private ?Core\\Base $next) {}
                  function «old»($old) { parent::«old»(); $this->next?->«old»(); $this->old; old(); }
                }
                $x = new \\App\\Child(); $x->«old»();
                """,
        },
    ),
    "a php class and its file": (
        "Old",
        {
            "src/Old.php": "<?php namespace App;\nclass «Old» {}",
            "a.php": "<?php use App\\«Old»;\nfunction f(«Old» $Old) { return new «Old»(«Old»::class); }",
        },
    ),
}


@pytest.mark.parametrize(("old", "files"), CASES.values(), ids=CASES)
def test_renames_what_is_marked_and_nothing_else(project, old, files):
    project(files).check_rename(old, "Fresh" if old.endswith("Old") else "fresh")


def test_a_class_takes_its_file_along(project):
    renamed = project({"a/Old.java": "public class Old {}"}).rename("Old", "New")
    assert renamed.moved == {"a/Old.java": "a/New.java"}


def test_go_refuses_to_hide_a_name_from_its_users(project):
    with pytest.raises(CoveyError, match=r"hidden from its use at main\.go:3"):
        project(CASES["go functions"][1]).rename("store.Old", "fresh")


OVERRIDES = {
    "A.java": "class A extends Reader { @Override void old() {} }",
    "a.cs": "class A : Stream { override void old() {} }",
    "a.cc": "class A : Stream { void old() override; };\nvoid A::old() {}",
    "a.ts": "class A extends Array { override old() {} }",
    "a.rs": "struct A;\nimpl Iterator for A { fn old(&self) {} }",
    "a.py": "from lib import Base\nclass A(Base):\n  def old(self): super().old()\n",
}


@pytest.mark.parametrize("path", OVERRIDES)
def test_what_overrides_a_library_keeps_its_name(project, path):
    with pytest.raises(CoveyError, match="overrides a member from outside the repository"):
        project({path: OVERRIDES[path]}).rename("A.old")


def test_a_method_that_may_override_a_library_is_pointed_out(project):
    source = (
        "import lib\nclass A(lib.Base):\n  def hook(s): ...\nclass B(object):\n  def own(s): ..."
    )
    made = project({"a.py": source + "\nA().hook()"})
    assert made.rename("hook").may_override and not made.rename("own").may_override


def test_an_object_that_may_implement_the_interface_is_listed(project):
    source = "interface I { «old»(): void }\nconst x = { old() {} }\n"
    assert project({"a.ts": source}).check_rename("I.old") == [("a.ts", 2, "dynamic")]
