"""The languages that Covey parses, each described as data."""

from covey_agents.index.languages import (
    c,
    csharp,
    go,
    java,
    javascript,
    php,
    python,
    ruby,
    rust,
    typescript,
)
from covey_agents.index.languages.language import Language

LANGUAGES: dict[str, Language] = {
    language.name: language
    for language in (
        python.PYTHON,
        javascript.JAVASCRIPT,
        typescript.TYPESCRIPT,
        typescript.TSX,
        go.GO,
        rust.RUST,
        java.JAVA,
        c.C,
        c.CPP,
        csharp.CSHARP,
        ruby.RUBY,
        php.PHP,
    )
}
