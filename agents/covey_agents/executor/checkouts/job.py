"""One command's place in a goal."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from covey_agents.workspace.store import Entry, Store
from covey_protocol.policy import Policy, denies_reading
from covey_protocol.workspace import Workspace


@dataclass(frozen=True)
class Job:
    workspace: Workspace
    tree: str
    goal: str
    lasting: bool
    """Whether later commands may want what this one leaves."""
    policy: Policy = field(default_factory=Policy)
    network: bool = False
    origins: dict[str, Path] = field(default_factory=dict)
    """Each build product's path, and the folder that holds it at that path."""
    prepared_home: Path | None = None
    """The home folder that the project's setup command left."""
    prepared_tree: str | None = None
    """The tree that the setup command ran on, if it built more than dependencies."""
    is_setup: bool = False
    is_local: bool = False
    """Its environment is that of this machine's user, and so may name folders to show."""
    named_venvs: frozenset[Path] = frozenset()

    @property
    def base(self) -> str:
        return self.workspace.base or self.tree

    @property
    def built_from(self) -> str:
        """The tree that the products which the goal starts with were built from."""
        return self.prepared_tree or self.base

    def is_denied(self, path: str) -> bool:
        return denies_reading(self.policy, "run_shell", path)


def without_denied(store: Store, job: Job) -> tuple[Job, dict[str, Entry]]:
    """Withholds the files that a policy rule forbids reading. Also returns them, to put back."""
    if not any(rule.action == "deny" and rule.path for rule in job.policy.rules):
        return job, {}
    in_base, in_tree = (
        {path: entry for path, entry in store.files(tree).items() if job.is_denied(path)}
        for tree in (job.base, job.tree)
    )
    workspace = structs.replace(
        job.workspace,
        base=store.write(job.base, dict.fromkeys(in_base)),
        withheld=[*job.workspace.withheld, *sorted(in_base | in_tree)],
    )
    tree = store.write(job.tree, dict.fromkeys(in_tree))
    origins = {path: origin for path, origin in job.origins.items() if not job.is_denied(path)}
    return replace(job, workspace=workspace, tree=tree, origins=origins), in_tree
