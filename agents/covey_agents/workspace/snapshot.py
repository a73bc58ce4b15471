"""Records a working tree, as it is on disk, in Covey's store. Never writes inside the tree."""

import os
from functools import cache
from pathlib import Path

import msgspec

from covey_agents.config.load import typed_path, user_config_file
from covey_agents.config.settings import Settings
from covey_agents.workspace.disk import digest, io_errors, replace_file
from covey_agents.workspace.git import Git
from covey_agents.workspace.identity import memories_id
from covey_agents.workspace.record import VERSION, Record, load_record
from covey_agents.workspace.stamps import stamp, stamps
from covey_agents.workspace.store import Store
from covey_agents.workspace.wording import shown
from covey_protocol.errors import Code, CoveyError
from covey_protocol.workspace import Workspace

# Where toolchains are, and how text is shown. None of them holds a credential.
ENVIRONMENT = frozenset(
    """PATH HOME USER LOGNAME LANG LANGUAGE TZ VIRTUAL_ENV CONDA_PREFIX PYTHONPATH PYENV_ROOT
    PYENV_VERSION NVM_DIR NVM_BIN NODE_PATH VOLTA_HOME CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN
    GOROOT GOPATH GOMODCACHE JAVA_HOME GEM_HOME GEM_PATH RBENV_ROOT DOTNET_ROOT LD_LIBRARY_PATH
    LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME""".split()  # noqa: SIM905
)


def find_root(folder: Path) -> Path:
    """The repository around `folder`; or `folder`, if there is none or that one ignores it."""
    folder = typed_path(folder)
    if not os.path.isdir(folder):  # noqa: PTH112 (never raises)
        raise CoveyError(Code.INVALID_INPUT, f"no such folder: {shown(str(folder))}")
    if shown(str(folder)) != str(folder):
        raise CoveyError(Code.INVALID_INPUT, f"the path {shown(str(folder))} is not valid UTF-8")
    for root in (folder, *folder.parents):
        if os.access(root / ".git" / "HEAD", os.F_OK) or (root / ".git").is_file():
            return root if root == folder or _belongs(folder, root) else folder
    return folder


def repo_id(root: Path) -> str:
    return digest(machine_id(), str(root))


@cache
def machine_id() -> str:
    """Containers made from one image share a machine id, so the host name counts too."""
    system = Path("/etc/machine-id")
    return digest(os.uname().nodename + (system.read_text() if system.exists() else ""))


def has_snapshot(store: Store, root: Path) -> bool:
    """Whether this machine has ever taken one of `root`."""
    return _record_file(store, root).exists()


def last_record(store: Store, root: Path) -> Record:
    return load_record(_record_file(store, root))


def _record_file(store: Store, root: Path) -> Path:
    return store.folder / "snapshots" / repo_id(root)


def take_snapshot(store: Store, root: Path, settings: Settings) -> tuple[str, Workspace]:
    with io_errors(f"take a snapshot of {root}"), store.in_use():
        record = _refresh(store, root, settings)
        memories = memories_id(settings.home, root, repo_id(root), record.head)
    embeddings = settings.knowledge.embeddings
    return record.tree, Workspace(
        root=str(root),
        repo=repo_id(root),
        machine=machine_id(),
        base=record.tree,
        env={k: v for k, v in os.environ.items() if k in ENVIRONMENT and shown(v) == v},
        withheld=record.withheld,
        products=record.products,
        excludes=record.layout.excludes,
        setup=settings.setup,
        history=record.history,
        memories=None if memories == repo_id(root) else memories,
        embeddings=None if embeddings.lower() == "off" else embeddings,
    )


def _refresh(store: Store, root: Path, settings: Settings) -> Record:
    limits = settings.workspace
    private = [path.resolve() for path in (settings.home, store.folder, user_config_file())]
    if root == private[0] or root.is_relative_to(private[1]):
        raise CoveyError(Code.INVALID_INPUT, f"{root} is Covey's own state folder")
    inputs = [*private, Path.home(), Path(os.environ.get("XDG_CONFIG_HOME", ""))]
    key = msgspec.msgpack.encode([VERSION, limits, [os.fsencode(path) for path in inputs]])
    record = old = last_record(store, root)
    if old.settings != key or not store.renew(old.tree):
        record = old = Record(key)

    layout = old.layout
    same_layout = bool(layout.watched) and stamps(root, layout.watched) == layout.stamps
    current = stamps(root, old.layout.files)
    if not same_layout or current != old.stamps:
        from covey_agents.workspace.capture import capture, survey_layout

        layout = layout if same_layout else survey_layout(store, root, private, limits)
        record = capture(store, root, old, current, layout, limits)
        store.lease(record.tree, parent=old.tree)
    record = _with_history(store, root, record, limits.history)
    if record is not old:
        replace_file(_record_file(store, root), msgspec.msgpack.encode(record))
    return record


def _with_history(store: Store, root: Path, record: Record, count: int) -> Record:
    git = Git.of(root)
    head = git.head() if count and git.folder.exists() else None
    shallow = stamp(str(git.folder / "shallow"))
    is_same = (head, shallow) == (record.head, record.shallow)
    if is_same and (record.history is None or store.renew(record.history)):
        return record
    from covey_agents.workspace.history import record_history

    if history := record_history(store, git, head, count) if head else None:
        store.lease(history, parent=record.history)
    return msgspec.structs.replace(record, head=head, shallow=shallow, history=history)


def _belongs(folder: Path, root: Path) -> bool:
    git, inner = Git.of(root), str(folder.relative_to(root))
    try:
        return not git.ignored([inner]) or bool(git.run("ls-files", "--", f":(literal){inner}"))
    except CoveyError:  # Not a repository that git can open.
        return False
