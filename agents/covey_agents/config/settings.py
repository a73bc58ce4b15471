"""Every setting, as the user's `config.toml` spells it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, field

from covey_agents.config.knowledge import KnowledgeSettings
from covey_agents.config.mcp import McpServerSettings, ServerName
from covey_agents.config.models import ModelSettings, overridden
from covey_agents.config.sandbox import SandboxSettings
from covey_agents.config.section import Section
from covey_agents.config.sources import SourcesSettings
from covey_agents.config.workspace import WorkspaceSettings
from covey_protocol.budget import Amount, Budget
from covey_protocol.policy import Mode, Rule


class BusSettings(Section, frozen=True):
    url: str | None = None
    """Join this bus instead of starting a local one."""
    credentials: str | None = None
    """A credentials file for that bus."""
    idle_seconds: Amount = 900
    """How long the local stack stays up with nothing to do."""
    archive_after: Annotated[float, Meta(ge=0, le=1e12)] = 10
    """Seconds from a goal's end until its log leaves the live stream."""


class PolicySettings(Section, frozen=True):
    mode: Mode = "auto"
    rules: list[Rule] = []


class Settings(Section, frozen=True):
    state: str
    """The folder of all state. Set from `COVEY_HOME`, never from a file."""
    check: str | None = None
    """The command that judges a change."""
    setup: str | None = None
    """The command that installs the project's dependencies."""
    model: ModelSettings = field(default_factory=ModelSettings)
    budget: Budget = field(default_factory=Budget)
    policy: PolicySettings = field(default_factory=PolicySettings)
    workspace: WorkspaceSettings = field(default_factory=WorkspaceSettings)
    sandbox: SandboxSettings = field(default_factory=SandboxSettings)
    knowledge: KnowledgeSettings = field(default_factory=KnowledgeSettings)
    sources: SourcesSettings = field(default_factory=SourcesSettings)
    mcp: dict[ServerName, McpServerSettings] = {}
    bus: BusSettings = field(default_factory=BusSettings)

    @property
    def home(self) -> Path:
        return Path(self.state)

    def with_model(self, given: Mapping[str, str]) -> "Settings":
        """With these keys of `[model]` on top, as if the shell had set them."""
        table = overridden(msgspec.to_builtins(self.model), given)
        return msgspec.structs.replace(self, model=msgspec.convert(table, ModelSettings))
