"""The `[sandbox]` table."""

from typing import Literal

from covey_agents.config.section import Count, Section
from covey_protocol.budget import Amount


class SandboxSettings(Section, frozen=True):
    backend: Literal["auto", "bubblewrap", "landlock", "none"] = "auto"
    """With `none`, as where no sandbox works, every command needs approval."""
    overlay: bool = True
    """Mount dependency folders copy-on-write where the kernel allows it."""
    timeout: Amount = 600
    """Seconds, for a command that names no timeout."""
    setup_timeout: Amount = 1800
    memory_mb: Count | None = None
    """For all of a command's processes together. By default, half of the machine's memory."""
    processes: Count = 1024
    file_mb: Count = 16_384
    """The size of any one file that a command writes."""
    output_kb: Count = 128
    """How much of each stream is kept: its start and its end."""
    read: list[str] = []
    """More files and folders that commands may read."""
    env: dict[str, str] = {}
    """More variables for commands."""
