"""Brings a snapshot's record up to date, reading only the files whose stamps changed."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from covey_agents.config.workspace import WorkspaceSettings
from covey_agents.workspace.batch import Batch
from covey_agents.workspace.disk import read_regular
from covey_agents.workspace.git import Git
from covey_agents.workspace.objects import mode_of
from covey_agents.workspace.products import choose_products
from covey_agents.workspace.record import Layout, Record
from covey_agents.workspace.secrets import SNIFF_BYTES, secret_content, secret_if_personal
from covey_agents.workspace.stamps import lasting_stamp_and_size
from covey_agents.workspace.store import EMPTY_FOLDER, LINK, Entry, Store
from covey_agents.workspace.survey import Surveyor, too_large
from covey_agents.workspace.wording import shown

MB = 1 << 20
# A workspace travels with every task.
MAX_LISTED = 300


def survey_layout(
    store: Store, root: Path, private: list[Path], limits: WorkspaceSettings
) -> Layout:
    survey = Surveyor(root, Git(store.folder, root), private, limits).survey()
    for path in survey.ignored:
        if not path.endswith("/") and _holds_secret(root / path, path in survey.personal):
            survey.withheld.append(path)
    return Layout(
        files=_join(survey.files),
        folders=_join(survey.folders),
        withheld=_join(survey.withheld),
        ignored=_join(survey.ignored),
        allowed=_join(survey.allowed),
        test_keys=_join(survey.test_keys),
        excludes=survey.excludes,
        watched=_join(survey.watched),
        stamps=list(survey.watched.values()),
    )


def capture(
    store: Store,
    root: Path,
    old: Record,
    current: list[int],
    layout: Layout,
    limits: WorkspaceSettings,
) -> Record:
    """`current` has the stamps that the files of `old` have now."""
    base, paths, known = f"{root}/", _split(layout.files), _split(old.layout.files)
    rows = zip(known, old.stamps, old.sizes, current, strict=True)
    unchanged = {path: (was, size) for path, was, size, now in rows if was == now}
    stale = [path for path in paths if path not in unchanged]
    now = {path: unchanged.get(path) or lasting_stamp_and_size(base + path) for path in paths}
    kept_out = (now.keys() & _split(old.kept_out)).difference(stale)
    file_limit = int(limits.max_file_mb * MB)
    if sum(size for _, size in now.values() if size <= file_limit) > limits.max_total_mb * MB:
        raise too_large(root, f"{limits.max_total_mb:g} MB", "max_total_mb")

    allowed = set(_split(layout.allowed))
    edits: dict[str, Entry | None] = dict.fromkeys(path for path in known if path not in now)
    with store.batch() as batch:
        for path in stale:
            try:
                edits[path] = read_entry(batch, base + path, file_limit, path in allowed)
            except (FileNotFoundError, NotADirectoryError):
                edits[path] = None
            else:
                if edits[path] is None:
                    kept_out.add(path)
        if layout.folders != old.layout.folders or None in edits.values():
            _settle_folders(edits, old.layout, layout, now.keys() - kept_out)
        tree = batch.write(old.tree, edits)

    withheld, products = _lists(layout, kept_out)
    return replace(
        old,
        tree=tree,
        layout=layout,
        stamps=[stamp for stamp, _ in now.values()],
        sizes=[size for _, size in now.values()],
        kept_out=_join(sorted(kept_out)),
        withheld=withheld,
        products=products,
    )


def read_entry(batch: Batch, path: str, limit: int, allowed: bool) -> Entry | None:
    """The file's entry, or nothing if it must be withheld."""
    status = os.lstat(path)
    if stat.S_ISLNK(status.st_mode):
        return Entry(batch.blob(os.fsencode(os.readlink(path))), LINK)  # noqa: PTH115 (exact text)
    if status.st_size > limit or not stat.S_ISREG(status.st_mode):
        return None
    try:
        data = read_regular(path)
    except PermissionError:
        return None
    if not allowed and secret_content(path, data):
        return None
    return Entry(batch.blob(data), mode_of(status.st_mode))


def _settle_folders(
    edits: dict[str, Entry | None], old: Layout, new: Layout, files: Iterable[str]
) -> None:
    """Adds the edits that leave the tree with exactly the new layout's folders."""
    folders = {path[:-1] for path in _split(new.folders)}
    for gone in {path[:-1] for path in _split(old.folders)} - folders:
        edits.setdefault(gone, None)
    present = (path for path in files if path not in edits or edits[path])
    occupied = {path.rpartition("/")[0] for path in (*present, *folders)}
    edits.update(dict.fromkeys(folders - occupied, EMPTY_FOLDER))


def _lists(layout: Layout, kept_out: set[str]) -> tuple[list[str], list[str]]:
    """The workspace's withheld paths and products."""
    withheld = sorted({*_split(layout.withheld), *kept_out}, key=lambda p: (p.count("/"), p))
    test_keys = sorted(set(withheld).intersection(_split(layout.test_keys)))
    products = choose_products(_split(layout.ignored), withheld)[:MAX_LISTED]
    usable = [path for path in products + test_keys[:MAX_LISTED] if shown(path) == path]
    return [shown(path) for path in withheld[:MAX_LISTED]], usable


def _holds_secret(path: Path, is_personal: bool) -> bool:
    try:
        if path.lstat().st_size > SNIFF_BYTES:
            return False
        data = read_regular(path, SNIFF_BYTES)
    except OSError:  # A link, or nothing that a command could read either.
        return False
    return secret_content(str(path), data) or (is_personal and secret_if_personal(str(path), data))


def _join(paths: Iterable[str]) -> bytes:
    return os.fsencode("\0".join(paths))


def _split(joined: bytes) -> list[str]:
    return os.fsdecode(joined).split("\0") if joined else []
