"""Conventions, as read from a repository's documents and commits."""

from tests.support.stack import git, write_files

README = """\
# Widgets
[![build](https://example.invalid/b.svg)](https://example.invalid)

Widgets draws charts. It is fast.

## Testing

Run the suite with:

```sh
# all of it
$ make check
```

## License
You must keep this notice.
"""
GUIDE = """\
# Contributing

Thanks for coming here to help us. Every public function must have a
[docstring](docs/style.md).

## Code style
- Lines are 88 characters at most.

## Pull requests
Patches without a ticket will be closed, so you must open an issue first. Please ensure that
each pull request updates the changelog.

## Funding
You should give what you can.

## Code of Conduct
Never insult anyone.
"""
RECORD = """\
# 3. Store events in Postgres

## Status

{}

## Context
We tried files.

## Decision
Events go in one append-only table.
"""
FILES = {
    "README.md": README,
    ".github/CONTRIBUTING.md": GUIDE,
    "docs/adr/0003-events.md": RECORD.format("Accepted"),
    "docs/adr/0001-old.md": RECORD.format("Superseded by 3").replace("Postgres", "Redis"),
}
EXPECTED = {
    "Testing: Run the suite with: `make check`": "README.md",
    "Contributing: Every public function must have a docstring.": ".github/CONTRIBUTING.md",
    "Code style: Lines are 88 characters at most.": ".github/CONTRIBUTING.md",
    "Pull requests: Please ensure that each pull request updates the changelog.": (
        ".github/CONTRIBUTING.md"
    ),
    "3. Store events in Postgres: Events go in one append-only table.": "docs/adr/0003-events.md",
}


async def conventions(covey):
    await covey.refresh()
    return {memory["text"]: memory["origin"] for memory in await covey.call("list_memories")}


async def test_rules_are_found_however_the_files_were_saved(client, make_repo):
    windows = {path: "\ufeff" + text.replace("\n", "\r\n") for path, text in FILES.items()}
    for files in (FILES, windows):
        async with client(make_repo(files)) as covey:
            assert await conventions(covey) == EXPECTED
            found = await covey.call("recall", query="where are events stored?")
            assert [each["origin"] for each in found] == ["docs/adr/0003-events.md"]


async def test_they_follow_their_source_and_can_be_forgotten(client, make_repo):
    repo = make_repo({"CONTRIBUTING.rst": "Style\n=====\n\n* Use tabs.\n* Avoid globals.\n"})
    async with client(repo) as covey:
        [unwanted] = await covey.call("recall", query="globals")
        await covey.call("forget_memory", id=unwanted["id"])
        assert list(await conventions(covey)) == ["Style: Use tabs."]
        write_files(repo, {"CONTRIBUTING.rst": "Style\n=====\n\n* Use spaces.\n* Avoid globals.\n"})
        assert list(await conventions(covey)) == ["Style: Use spaces."]


async def test_a_habit_needs_most_recent_commits(client, make_repo):
    repo = make_repo({"a.py": ""})
    async with client(repo) as covey:
        assert await conventions(covey) == {}
        for number in range(5):
            git(repo, "commit", "-q", "--allow-empty", "-m", f"fix(core): case {number}")
        [(text, origin)] = (await conventions(covey)).items()
    assert "Conventional Commits" in text and origin == "recent commits"


async def test_a_guide_that_may_not_be_read_is_not_recalled(client, make_repo):
    rule = '[[policy.rules]]\naction = "deny"\npath = ".github/*"\n'
    async with client(make_repo(FILES | {"covey.toml": rule})) as covey:
        assert await covey.call("recall", query="docstring") == []
        assert await covey.call("recall", query="events")
