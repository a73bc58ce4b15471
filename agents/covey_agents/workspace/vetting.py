"""What a tree from the bus may not do to the user's disk, whoever made it."""

import os
import posixpath
import re
from pathlib import Path

from covey_agents.config.load import user_config_file
from covey_agents.workspace.paths import covering, resolve
from covey_agents.workspace.products import STAGING_PREFIX
from covey_agents.workspace.secrets import SECRET_FOLDERS
from covey_agents.workspace.store import LINK, Store
from covey_agents.workspace.wording import shown
from covey_protocol.errors import Code, CoveyError

REST = "`--only` can take the rest"


def vet(store: Store, root: Path, base: str, final: str) -> None:
    """Raises `forbidden_path`. The store itself refuses names such as `..` and `.git`."""
    own = (path.resolve() for path in (store.folder.parent, user_config_file()))
    private = [str(path.relative_to(root)) for path in own if path.is_relative_to(root)]
    changes, folders = store.compare(base, final)
    for path, _, _ in (*changes, *folders):
        if covering(private, path) or path.startswith(STAGING_PREFIX):
            raise _refusal(path, "is one of Covey's own files")
    for path, _, new in folders:
        if new and SECRET_FOLDERS.match(posixpath.basename(path)) and (root / path).exists():
            raise _refusal(path, "is a withheld folder")
        if not new and os.path.lexists(root / path / ".git"):
            raise _refusal(path, f"is a repository of its own, and would lose its files; {REST}")
    origins = {old: path for path, old, _ in changes}
    for path, old, new in changes:
        if new and new.mode == LINK:
            _vet_link(store, root, final, path, origins.get(new))
        folder, name = posixpath.split(path)
        # Where the folder goes too, the file stays for as long as anything else does.
        if name == ".coveyignore" and old and store.entry(final, folder):
            _vet_withholding(path, store.blob(old.id), store.blob(new.id) if new else b"")


def _vet_withholding(path: str, old: bytes, new: bytes) -> None:
    """A patch may add patterns, but no exception to those that are there."""
    before, after = (re.findall(rb"^[^#\r\n][^\r\n]*", text, re.MULTILINE) for text in (old, new))
    if before != [line for line in after if line in before or line.startswith(b"!")]:
        raise _refusal(path, f"could let in what it withholds, so edit it yourself; {REST}")


def _vet_link(store: Store, root: Path, final: str, path: str, origin: str | None) -> None:
    target = store.read(final, path)
    if not target or b"\0" in target:
        raise _refusal(path, "is a link to nothing")
    if origin and _leads_as_before(os.fsdecode(target), root / origin, root / path):
        return
    try:
        inner = resolve(store, final, str(root), path)
    except CoveyError:
        inner = ".."
    # Links that the snapshot left out, such as those in `.venv`, can lead outside too.
    if not Path(os.path.realpath(root / inner)).is_relative_to(root):
        raise _refusal(path, f"is a link that leaves the repository; {REST}")


def _leads_as_before(target: str, old_place: Path, new_place: Path) -> bool:
    """The user's own link, moved. A `..` after a name could go through a link of the patch's."""
    ends = {os.path.normpath(place.parent / target) for place in (old_place, new_place)}
    return len(ends) == 1 and ".." not in re.sub(r"^(\.\./)+", "", f"{target}/").split("/")


def _refusal(path: str, why: str) -> CoveyError:
    return CoveyError(
        Code.FORBIDDEN_PATH, f"the patch is refused: {shown(path)} {why}", [shown(path)]
    )
