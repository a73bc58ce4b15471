"""A caller that never writes the name refuses the rename. If that is forced, it is listed."""

import pytest

from covey_protocol.errors import CoveyError

VISITOR = """\
class Base:
    def visit(self, node):
        return getattr(self, f"visit_{type(node).__name__}")
class Name: ...
class Printer(Base):
    def visit_Name(self): self.visit_children(), self.visit_Name()
    def visit_children(self): ...
class Unrelated:
    def visit_Name(self): ...
"""

# What to rename, the file, its text, and the line to blame.
REFUSED = [
    ("Printer.visit_Name", "a.py", VISITOR, 3),
    ("Name", "a.py", VISITOR, 3),
    ("do_it", "a.py", "def do_it(): ...\ndef run(x): globals()['do_' + x]()", 2),
    ("it_hook", "a.py", "def it_hook(): ...\ndef run(m, x): getattr(m, '%s_hook' % x)", 2),
    ("onKey", "a.js", "class A { onKey() {}\n f(x) { this[`on${x}`]() } }", 2),
    ("on_key", "a.rb", 'class A\n def on_key; end\n def f(x); send("on_#{x}"); end\nend', 3),
    ("onKey", "a.php", "<?php class A { function onKey() {}\nfunction f($x) {"
     " $m = 'on' . ucfirst($x); $this->$m(); } }", 2),
    ("onKey", "A.java", 'class A { void onKey() {}\nvoid f() { c.getMethod("on" + x); } }', 2),
    ("do_it", "a.c", "void do_it() {}\n#define DO(x) do_##x()\nvoid f() { DO(it); do_it(); }", 2),
    ("OP", "a.c", "enum { OP };\n#define AT(x) L_##x:\nvoid f() { goto L_OP; AT(OP); }", 2),
    ("Size", "a.go", "package p\ntype I interface{ Size() }\nfunc f(i I) { i.Size() }", 2),
    ("size", "a.ts", "class A implements Set<1> { get size() { return this.size } }", 1),
    ("main", "a.c", "int main(void) {}", 1),
    ("init", "a.go", "package p\nfunc init() {}", 2),
    ("String", "a.go", "package p\ntype A int\nfunc (A) String() string {}", 3),
    ("toString", "A.java", "class A { String toString() {} }", 1),
    ("run", "A.java", "class A implements Runnable { public void run() {} }", 1),
    ("Tick", "a.cs", "class A : ITimer { public void Tick() {} }", 1),
    ("each", "a.rb", "class A\n def each; end\nend", 2),
    ("dig", "a.rb", "class A < Hash\n def dig(key); super; end\nend\nA.new.dig(1)", 2),
    ("do_GET", "a.py", "import lib\nclass A(lib.Handler):\n def do_GET(self): ...", 3),
    ("work", "a.py", "import lib\nclass A(lib.B):\n @override\n def work(s): s.work()", 4),
]  # fmt: skip


@pytest.mark.parametrize(("old", "path", "source", "line"), REFUSED)
def test_an_unseen_caller_refuses_the_rename(project, old, path, source, line):
    made = project({path: source + "\n"})
    with pytest.raises(CoveyError, match=rf"\({path}:{line}\).*anyway"):
        made.rename(old)
    listed = made.rename(old, force=True).undecided
    assert (path, line, "dynamic") in [(each.path, each.line, each.reason) for each in listed]


def test_a_lookup_that_only_might_find_it_is_listed(project):
    made = project({"a.py": VISITOR})
    assert [each.line for each in made.rename("visit_children").undecided] == [3]
    assert made.rename("Unrelated.visit_Name").undecided == []


ALLOWED = [
    ("do_it", "fresh", "a.py", "def do_it(): ...\ndef label(x): return 'do_' + x"),
    ("test_a", "test_b", "a.py", "import lib\nclass T(lib.TestCase):\n def test_a(self): ..."),
    ("get", "fresh", "a.py", "class A(Exception):\n def get(self): ..."),
    ("get", "fresh", "a.rs", "struct A;\nimpl Clone for A {}\nimpl A { fn get(&self) {} }"),
]


@pytest.mark.parametrize(("old", "new", "path", "source"), ALLOWED)
def test_a_likeness_alone_refuses_nothing(project, old, new, path, source):
    assert project({path: source + "\n"}).rename(old, new).undecided == []
