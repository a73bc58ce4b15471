"""Commits a patch on top of HEAD as a new branch. The index and working tree are untouched."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

from covey_agents.workspace.git import Git
from covey_agents.workspace.merge import only
from covey_agents.workspace.names import folders_above
from covey_agents.workspace.store import EMPTY_TREE, LINK, Entry, Store
from covey_agents.workspace.wording import some
from covey_protocol.errors import Code, CoveyError

OFF = ("unspecified", "unset")
ANONYMOUS = ("-c", "user.name=Covey", "-c", "user.email=covey@localhost")


def commit_to_branch(
    store: Store, root: Path, base: str, final: str, name: str, message: str
) -> str:
    """Returns the commit's id. It holds the patch alone, none of the user's uncommitted work."""
    git, ref = Git.of(root), f"refs/heads/{name}"
    paths = {change.path for change in store.changes(base, final)}
    _check(git, root, name, sorted(paths))
    head = git.head()
    committed = _committed(store, git, head, paths) if head else EMPTY_TREE
    sides = [only(store, tree, paths) for tree in (base, final)]
    old, new = _as_git_stores(store, git, committed, *sides)
    try:
        merged = store.merge(old, committed, new)
    except CoveyError as error:
        if error.code != Code.CONFLICT:
            raise
        problem = (
            f"the patch builds on uncommitted work in {some(error.details)}: commit that first"
        )
        raise CoveyError(Code.CONFLICT, problem, error.details) from None
    tree = _write_tree(store, git, head, committed, merged)
    identity = () if git.run("var", "GIT_COMMITTER_IDENT", ok=(0, 128)) else ANONYMOUS
    parents = ("-p", head) if head else ()
    # Signing would start whichever program the repository's config names.
    made = (*identity, "commit-tree", "--no-gpg-sign", *parents, tree)
    commit = git.text(*made, stdin=message.replace("\0", "").encode(errors="replace") + b"\n")
    git.run(*identity, "update-ref", ref, commit, "")
    return commit


def _check(git: Git, root: Path, name: str, paths: list[str]) -> None:
    ref = f"refs/heads/{name}"
    if not git.folder.exists():
        raise CoveyError(Code.INVALID_INPUT, f"{root} is not a git repository, so has no branches")
    plain = not name.startswith("-") and name != "HEAD" and "\0" not in name
    if not plain or git.text("check-ref-format", "--normalize", ref, ok=(0, 1)) != ref:
        raise CoveyError(Code.INVALID_INPUT, f"{name!r} is not a valid branch name")
    current = git.text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1))
    if ref == current or git.run("rev-parse", "--quiet", "--verify", ref, ok=(0, 1)):
        raise CoveyError(Code.ALREADY_EXISTS, f"the branch {name} already exists")
    if not paths:
        raise CoveyError(Code.INVALID_INPUT, "the patch changes no file, so there is no commit")
    nested = [p for p in paths if any((root / up / ".git").exists() for up in folders_above(p))]
    # Without its filter, a file would be committed unencrypted, or whole instead of as a pointer.
    filtered = [p for p, value in _attribute(git, "filter", paths) if value not in OFF]
    for found, why in ((nested, "is in another repository"), (filtered, "needs a git filter")):
        if found:
            raise CoveyError(Code.INVALID_INPUT, f"{some(found)} {why}: apply without --branch")


def _attribute(git: Git, name: str, paths: list[str]) -> list[tuple[str, str]]:
    asked = os.fsencode("".join(f"{path}\0" for path in paths))
    fields = git.text("check-attr", "--stdin", "-z", name, stdin=asked).split("\0")
    return list(zip(fields[0::3], fields[2::3], strict=False))


def _committed(store: Store, git: Git, head: str, paths: set[str]) -> str:
    """HEAD's version of `paths`, as a tree in the store."""
    entries = {}
    with store.batch() as batch:
        for row in git.text("ls-tree", "-r", "-z", head).split("\0")[:-1]:
            about, _, path = row.partition("\t")
            mode, kind, object_id = about.split()
            if path in paths and kind == "blob":
                entries[path] = Entry(
                    batch.blob(git.run("cat-file", kind, object_id)), int(mode, 8)
                )
        return batch.write(EMPTY_TREE, entries)


def _as_git_stores(store: Store, git: Git, committed: str, old: str, new: str) -> list[str]:
    """The two trees with LF in the files that git checks out with CRLF."""
    paths = [change.path for change in store.changes(old, new)]
    automatic = git.text("config", "core.autocrlf", ok=(0, 1)).lower() in ("true", "input")
    ends = dict(_attribute(git, "eol", paths))
    converted = [
        path
        for path, text in _attribute(git, "text", paths)
        if text != "unset" and (automatic or text not in OFF or ends[path] not in OFF)
        if not (store.entry(committed, path) and b"\r\n" in store.read(committed, path))
    ]

    def normalised(tree: str) -> str:
        files = store.files(tree)
        texts = {p: store.read(tree, p) for p in converted if p in files and files[p].mode != LINK}
        edits = {p: data.replace(b"\r\n", b"\n") for p, data in texts.items() if b"\0" not in data}
        return store.write(tree, edits)

    return [normalised(old), normalised(new)]


def _write_tree(store: Store, git: Git, head: str | None, committed: str, merged: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        git = replace(git, extra_env={"GIT_INDEX_FILE": f"{scratch}/index"})
        whole = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")
        git.run(*whole, "read-tree", head or "--empty")
        rows = []
        for path, _, new in sorted(store.changes(committed, merged), key=lambda c: bool(c.new)):
            data = store.blob(new.id) if new else b""
            object_id = git.text("hash-object", "-w", "--no-filters", "--stdin", stdin=data)
            rows.append(f"{new.mode if new else 0:o} {object_id}\t{path}\0")
        git.run(*whole, "update-index", "-z", "--index-info", stdin=os.fsencode("".join(rows)))
        return git.text(*whole, "write-tree", "--missing-ok")
