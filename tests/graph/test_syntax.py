from textwrap import dedent

import pytest

from covey_agents.index.syntax import definitions, language_of, syntax_errors

# For each file: its text, and each definition as "kind qualified-name doc-line start-end".
SOURCES = {
    "a.py": (
        """\
        LIMIT = 1  # trailing
        # About A.
        @decorated
        class A:
            # About f.
            async def f(self):
                local = 1
        """,
        ["variable LIMIT 1 1-1", "class A 2 3-7", "method A.f 5 6-7"],
    ),
    "a.js": (
        """\
        /** About f.
         */
        export const f = () => {};
        class A { g() {} }
        A.prototype.h = function () {};
        """,
        ["function f 1 3-3", "class A 4 4-4", "method A.g 4 4-4", "method A.h 5 5-5"],
    ),
    "a.ts": (
        "// About I.\nexport interface I { f(): void }\ntype T = 1;\n",
        ["interface I 1 2-2", "method I.f 2 2-2", "type T 3 3-3"],
    ),
    "a.tsx": ("// About V.\nconst V = () => <p>hi</p>;\n", ["function V 1 2-2"]),
    "a.go": (
        """\
        package a
        // About T.
        type T struct{}
        // About F.
        func (t *T) F() {}
        const (
          A = 1
          // About B.
          B = 2
        )
        """,
        ["struct T 2 3-3", "method T.F 4 5-5", "constant A 7 7-7", "constant B 8 9-9"],
    ),
    "a.rs": (
        """\
        /// About S.
        #[derive(Debug)]
        struct S;
        impl<T> Trait for S<T> {
            /// About f.
            fn f() {}
        }
        """,
        ["struct S 1 3-3", "impl S 4 4-7", "method S.f 5 6-6"],
    ),
    "A.java": (
        "class A {\n  /** About f. */\n  @Override\n  void f() {}\n}\n",
        ["class A 1 1-5", "method A.f 2 3-4"],
    ),
    "a.c": (
        "#define N 1\n/* About f. */\nstatic char **f(void) {}\nint g(void);\n",
        ["macro N 1 1-1", "function f 2 3-3", "declaration g 4 4-4"],
    ),
    "a.cpp": (
        "class LIB_EXPORT A { void g(); };\n// About f.\ntemplate <class T>\nT& A::f() {}\n",
        ["class A 1 1-1", "declaration A.g 1 1-1", "method A.f 2 3-4"],
    ),
    "A.cs": (
        "namespace N;\nclass A {\n  /// About F.\n  [Fact]\n  void F() {}\n}\n",
        ["class A 2 2-6", "method A.F 3 4-5"],
    ),
    "a.rb": (
        "module M\n  # About f.\n  def self.f; end\nend\n",
        ["module M 1 1-4", "method M.f 2 3-3"],
    ),
    "a.php": (
        "<?php\nclass A {\n  /** About f. */\n  function f() {}\n}\n",
        ["class A 2 2-5", "method A.f 3 4-4"],
    ),
}


def described(path, source):
    return [
        f"{each.kind} {each.qualified} {each.doc_line} {each.start_line}-{each.end_line}"
        for each in definitions(language_of(path), source)
    ]


@pytest.mark.parametrize("path", SOURCES)
def test_definitions_keep_their_doc_comments(path):
    text, expected = SOURCES[path]
    source = dedent(text).encode()
    assert described(path, source) == expected
    assert syntax_errors(language_of(path), source) == []
    assert described(path, b"\xef\xbb\xbf" + source.replace(b"\n", b"\r\n")) == expected


@pytest.mark.parametrize("path", SOURCES)
def test_a_broken_file_is_read_as_far_as_it_parses(path):
    text, expected = SOURCES[path]
    source = dedent(text).encode() + b"\nbroken(\xff ]\n"
    assert described(path, source)[: len(expected)] == expected
    assert syntax_errors(language_of(path), source)[0].line >= text.count("\n")


def test_other_files_have_no_language():
    assert [language_of(path) for path in ("py", "a.md", "a.py/b", "A.PY")] == [None] * 3 + [
        "python"
    ]
