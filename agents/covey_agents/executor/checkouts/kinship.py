"""What names and contents say of whether a product was made from a source. Pure."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from covey_agents.executor.checkouts.staleness import SOURCES, is_extension
from covey_agents.workspace.names import any_of
from covey_agents.workspace.secrets import TEST_FOLDER

BANNER_BYTES, BANNER_LINES, LONG_LINE = 400, 6, 1_000
FILE_NAME = r"(?<![\w-])[\w-]+(?:\.\w+)+"
# These lists only excuse. A name that is on none of them is suspected.
LOCAL_SETTINGS = any_of(
    "local[._]* *[._]local *[._]local.* .*rc .gitignore .*-version .tool-versions *.pem *.lock"
)
DATABASES_AND_SETTINGS = re.compile(
    r"\.(?:sqlite3?|db)(?:-wal|-shm|-journal)?$|(?:^|[/._-])(?:settings|config)[/._-](?!h$)",
    re.IGNORECASE,
)
# A script may write those only if its path says so.
MAKERS = re.compile(
    r"(?<![a-z])(?:(?:code)?gen(?:erat\w+)?|build|make|create|render|configure|setup|seeds?|load"
    r"|schemas?|migrat\w+|fixtures?|init_?db|scripts?|tools?|openapi)(?![a-z])",
    re.IGNORECASE,
)
VERSION_FILES = any_of("version version.* _version.* __version__.*")
SCRIPTS = any_of("*.py *.pyi *.js *.mjs *.cjs *.rb")
TYPED_SCRIPTS = any_of("*.ts *.tsx *.mts *.cts *.jsx")
OTHER_HANDWRITTEN = any_of("*.sh *.php *.lua *.pl *.sql *.json *.y*ml *.toml *.ini *.cfg *.conf")
PROSE_AND_TESTS = any_of(
    "*.md *.rst *.adoc README* CHANGE* NEWS* AUTHORS* LICEN[CS]E* .gitignore "
    "test_* *_test.* *.test.* *.spec.*"
)
DOCS_FOLDER = re.compile(r"(?:^|/)(?:docs?|changelog(?:\.d)?|changes|news)/", re.IGNORECASE)


def sources_named(command: str) -> set[str]:
    """The file names of code and settings in a command. A build's outputs seldom appear there."""
    names = re.findall(FILE_NAME, command)
    kinds = (SCRIPTS, OTHER_HANDWRITTEN, *SOURCES.values())
    return {name for name in names if any(kind.match(name) for kind in kinds)}


def stem_of(path: str) -> str:
    return PurePosixPath(path).stem


def is_prose_or_test(source: str) -> bool:
    in_folder = TEST_FOLDER.search(source) or DOCS_FOLDER.search(source)
    return bool(in_folder or PROSE_AND_TESTS.match(_name(source)))


def is_ordinary_module(source: str) -> bool:
    """Code that tests run straight from its file, and that does not seem to write other files."""
    is_script = SCRIPTS.match(_name(source)) or TYPED_SCRIPTS.match(_name(source))
    return bool(is_script) and not MAKERS.search(source)


def is_local_setting(product: str) -> bool:
    return bool(LOCAL_SETTINGS.match(_name(product)))


def may_come_from(product: str, source: str) -> bool:
    if VERSION_FILES.match(_name(product)):
        return "version" in _name(source).lower()
    if is_extension(product) and SCRIPTS.match(_name(source)):
        return False
    if DATABASES_AND_SETTINGS.search(product) and (
        is_ordinary_module(source) or is_prose_or_test(source)
    ):
        # Unless one is the other's copy or translation.
        return _name(product).partition(".")[0] == _name(source).partition(".")[0]
    return not is_local_setting(product)


def signs(product: str, data: bytes, edits: dict[str, set[bytes]]) -> Iterator[tuple[str, str]]:
    """Each edit, given with the lines that it removed, that the product seems to be made from."""
    head = b" ".join(data[:BANNER_BYTES].splitlines()[:BANNER_LINES]).decode(errors="replace")
    lines = telling_lines(data)
    named = re.findall(FILE_NAME, head) if lines and "generated" in head.lower() else []
    is_code = SCRIPTS.match(_name(product))
    is_minified = is_code and product.endswith("js") and any(len(x) > LONG_LINE for x in lines)
    for source, removed in edits.items():
        is_bundled = is_minified and SOURCES["web"].match(source)
        is_input = is_bundled or (is_code and MAKERS.search(source))
        if _name(source) in named:
            yield source, "says that it was generated from"
        elif not lines.isdisjoint(removed) and may_come_from(product, source):
            yield source, "still has a line that was removed from"
        elif is_input and not is_prose_or_test(source) and may_come_from(product, source):
            yield source, "is code that may have been made from"


def telling_lines(data: bytes) -> set[bytes]:
    """Not a lone bracket, which is in every text; and none of a binary, which may hold anything."""
    if b"\0" in data:
        return set()
    return {line.strip() for line in data.splitlines() if re.search(rb"\w", line)}


def _name(path: str) -> str:
    return path.rpartition("/")[2]
