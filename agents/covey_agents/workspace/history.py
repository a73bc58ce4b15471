"""Recent commits as a tree of small text files, so that search indexes them like any others."""

from covey_agents.workspace.git import Git
from covey_agents.workspace.secrets import without_credentials
from covey_agents.workspace.store import EMPTY_TREE, Store

MAX_MESSAGE_CHARACTERS, MAX_PATHS = 4_000, 40
LOG = (
    *("-c", "core.quotePath=false", "-c", "log.showRoot=true", "log", "--no-merges"),
    *("--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-renames", "--no-notes"),
    *("--no-color", "--encoding=UTF-8", "--name-only", "--format=%x00%H%x00%as%x00%B%x00"),
)


def record_history(store: Store, git: Git, head: str, count: int) -> str | None:
    """Each file is named by a commit's id, and holds its message, date and changed paths."""
    # A shallow or partial clone may lack objects; what git printed before it stopped still serves.
    log = git.run(*LOG, f"--max-count={count}", head, "--", ok=(0, 128))
    fields = iter(log.decode(errors="replace").split("\0")[1:])
    commits = {
        commit: _describe(date, message, paths)
        for commit, date, message, paths in zip(fields, fields, fields, fields, strict=False)
    }
    return store.write(EMPTY_TREE, commits) if commits else None


def _describe(date: str, message: str, paths: str) -> bytes:
    changed = "\n".join(paths.strip().split("\n")[:MAX_PATHS])
    message = without_credentials(message.strip()[:MAX_MESSAGE_CHARACTERS])
    text = f"{message}\n\nDate: {date}\nFiles:\n{changed}\n"
    return text.encode()
