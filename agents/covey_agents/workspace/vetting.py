"""What a tree from the bus may not do to the user's disk, whoever made it."""

import os
import posixpath
from pathlib import Path

from covey_agents.config.load import user_config_file
from covey_agents.workspace.paths import covering, resolve
from covey_agents.workspace.products import STAGING_PREFIX
from covey_agents.workspace.secrets import SECRET_FOLDERS
from covey_agents.workspace.store import LINK, Store
from covey_agents.workspace.wording import shown
from covey_protocol.errors import Code, CoveyError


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
    existing = {old for _, old, _ in changes}
    for path, _, new in changes:
        if new and new.mode == LINK:
            _vet_link(store, root, final, path, moved=new in existing)


def _vet_link(store: Store, root: Path, final: str, path: str, moved: bool) -> None:
    target = store.read(final, path)
    if not target or b"\0" in target:
        raise _refusal(path, "is a link to nothing")
    if moved and target.startswith(b"/"):  # The user's own link, pointing where it always did.
        return
    try:
        inner = resolve(store, final, str(root), path)
    except CoveyError:
        inner = ".."
    # Links that the snapshot left out, such as those in `.venv`, can lead outside too.
    if not Path(os.path.realpath(root / inner)).is_relative_to(root):
        raise _refusal(path, "is a link that leaves the repository; `--only` can take the rest")


def _refusal(path: str, why: str) -> CoveyError:
    return CoveyError(
        Code.FORBIDDEN_PATH, f"the patch is refused: {shown(path)} {why}", [shown(path)]
    )
