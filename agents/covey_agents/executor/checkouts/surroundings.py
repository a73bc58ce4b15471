"""All that a command has besides its checkout: variables, a home, a temp folder, toolchains."""

import os
from functools import cached_property
from pathlib import Path

from covey_agents.config.load import user_config_file
from covey_agents.config.settings import Settings
from covey_agents.executor.checkouts import disk, installs, pool
from covey_agents.executor.checkouts.checkout import Checkout
from covey_agents.executor.checkouts.job import Job
from covey_agents.executor.checkouts.products import Supplies, overlay_on
from covey_agents.executor.sandbox import toolchains, view
from covey_agents.executor.sandbox.backends import Sandbox
from covey_agents.executor.sandbox.box import Box, Mount, covering, is_shown, is_within
from covey_agents.workspace.snapshot import ENVIRONMENT

# Inside bubblewrap, for what has no place of its own.
SPARE = Path("/run/covey")
# Without the first, a command that is ended would take its buffered output with it.
DEFAULT_ENV = {"PYTHONUNBUFFERED": "1", "GIT_TERMINAL_PROMPT": "0", "PAGER": "cat"}
DEFAULT_PATH = "/usr/local/bin:/usr/bin:/bin"
CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
DEPLOYMENT_CONFIG = Path("/etc/covey")
INSTALLED_AT_HOME = f"{toolchains.PACKAGE_CACHES} .local/bin .local/lib .local/share/uv/python"


class Surroundings:
    def __init__(self, settings: Settings, sandbox: Sandbox, job: Job, checkout: Checkout) -> None:
        self._settings, self._sandbox, self._job, self._checkout = settings, sandbox, job, checkout
        self._root, env = Path(job.workspace.root), job.workspace.env
        own = {name: value for name, value in os.environ.items() if name in ENVIRONMENT}
        # What decides which of the host's folders are shown, and what the command is told.
        self._host_env = {"PATH": DEFAULT_PATH} | (env if job.is_local else own)
        self._env = self._host_env if job.is_local else self._joined(env)
        self._home = next(iter(toolchains.folders_in(self._host_env.get("HOME", ""))), Path.home())

    def _joined(self, theirs: dict[str, str]) -> dict[str, str]:
        """From another machine, a locale holds here, and so do paths within the repository."""
        env = self._host_env | {
            k: v for k, v in theirs.items() if k.startswith(("LANG", "LC_", "TZ"))
        }
        for name in ("PATH", "PYTHONPATH", "NODE_PATH"):
            folders = toolchains.folders_in(theirs.get(name, ""))
            if inside := [str(folder) for folder in folders if is_within(folder, self._root)]:
                env[name] = ":".join(filter(None, [*inside, env.get(name)]))
        return env

    @cached_property
    def place(self) -> Path:
        """Where the command finds its checkout."""
        if not self._sandbox.moves_paths:
            return self._checkout.files
        # No mount point can be made in a read-only folder.
        blocked = not self._root.is_dir() and is_shown(self._root, view.system_view())
        return SPARE / "work" if blocked else self._root

    @cached_property
    def venvs(self) -> list[Path]:
        products = (origin / path for path, origin in self._job.origins.items())
        on_path = (folder.parent for folder in toolchains.folders_in(self._host_env["PATH"]))
        return sorted(filter(toolchains.is_venv, {*products, *on_path, *self._job.named_venvs}))

    @cached_property
    def sites(self) -> list[Path]:
        """Where the Pythons that the command can run keep their packages."""
        on_path = {folder.parent for folder in toolchains.folders_in(self._host_env["PATH"])}
        return installs.site_folders(sorted({*self.venvs, *on_path, self._home / ".local"}))

    @cached_property
    def editable_folders(self) -> list[Path]:
        roots = {self._root, *self._job.origins.values()}
        return [folder for root in roots for folder in installs.editable_folders(self.sites, root)]

    def objects_at(self, objects: Path) -> Path:
        return SPARE / "objects" if self._sandbox.moves_paths else objects

    def box(self, supplies: Supplies, objects: Path) -> Box:
        checkout, moves = self._checkout, self._sandbox.moves_paths
        temp = pool.temp_folder(checkout, short_path=not moves)
        scratch_home = disk.make_way(checkout.folder, "home", folder=True)
        temp_at, home_at = temp, scratch_home
        if moves:
            temp_at = SPARE / "tmp" if self._root == Path("/tmp") else Path("/tmp")
            is_usable = not is_within(self._home, self._root) and len(self._home.parts) > 1
            is_usable = is_usable and self._home.is_dir() and self._home != temp_at
            home_at = self._home if is_usable else SPARE / "home"
        own = [
            Mount("write", temp_at, temp),
            Mount("write", home_at, scratch_home),
            Mount("write", self.place, checkout.files),
            Mount("read", self.objects_at(objects), objects),
        ]
        host = self._host_view(home_at)
        self._add_package_caches(supplies, host, scratch_home, home_at)
        mounts = [*host, *own, *supplies.mounts]
        if moves:
            mounts += view.socket_covers(mounts)
            _make_mount_points(mounts)
        else:
            self._link_toolchains(mounts, scratch_home)
        env = self._variables() | {"HOME": str(home_at), "TMPDIR": str(temp_at)}
        network, locks = self._job.network, [checkout.lock.fileno()]
        return Box(self.place, env, mounts, network, supplies.overlays, locks)

    def _host_view(self, home_at: Path) -> list[Mount]:
        wanted = toolchains.toolchain_paths(self._host_env, self._home, self.venvs)
        for path, origin in self._job.origins.items():
            if origin == self._root and path.endswith("node_modules"):  # It may be a link.
                real = Path(os.path.realpath(origin / path))
                if real.name == "node_modules":
                    wanted.add(real)
        granted = [Path(path).expanduser() for path in self._settings.sandbox.read]
        if self._job.network:
            named = ":".join(os.environ.get(name, "") for name in CERTIFICATES)
            granted += [Path("/etc/resolv.conf"), *toolchains.folders_in(named)]
        homes = sorted({self._home, self._home.resolve(), Path.home()})
        own = (self._settings.home, user_config_file(), self._settings.bus.credentials)
        private = [Path(path).expanduser().resolve() for path in own if path]
        private += [DEPLOYMENT_CONFIG, self._root]
        mounts = view.host_view(wanted, granted, [h for h in homes if h.name], private)
        if not self._sandbox.moves_paths:
            return [*mounts, *(Mount("hide", path) for path in private)]
        # The checkout and the scratch home take these places.
        return [m for m in mounts if m.path != home_at and not is_within(m.path, self.place)]

    def _add_package_caches(
        self, supplies: Supplies, host: list[Mount], scratch_home: Path, home_at: Path
    ) -> None:
        names = [] if self._job.is_setup else toolchains.PACKAGE_CACHES.split()
        sources = {name: self._home / name for name in names if (self._home / name).is_dir()}
        if prepared := self._job.prepared_home:
            for name in INSTALLED_AT_HOME.split():
                source = prepared / name
                # A link there is the setup command's work, and could lead anywhere.
                if source.resolve() == source and source.is_dir() and any(source.iterdir()):
                    sources[name] = source
        for name, source in sources.items():
            host[:] = [mount for mount in host if not is_within(mount.path, home_at / name)]
            if self._sandbox.overlays:
                target = disk.make_way(scratch_home, name, folder=True)
                supplies.overlays.append(overlay_on(self._checkout.folder, source, target))
            else:
                path = (home_at if self._sandbox.moves_paths else self._home) / name
                host.append(Mount("read", path, source.resolve()))

    def _link_toolchains(self, mounts: list[Mount], scratch_home: Path) -> None:
        """Version managers look for their files from $HOME."""
        private = (self._settings.home, self._root)
        linked: list[Path] = []
        for mount in sorted(mounts, key=lambda mount: mount.path):
            is_tool = not any(is_within(mount.path, path) for path in (*private, *linked))
            if mount.access == "read" and is_tool and self._home in mount.path.parents:
                link = disk.make_way(scratch_home, str(mount.path.relative_to(self._home)))
                disk.remove(link)
                link.symlink_to(mount.source or mount.path)
                linked.append(mount.path)

    def _variables(self) -> dict[str, str]:
        env = DEFAULT_ENV | self._env
        if self.place != self._root:
            env = {
                name: ":".join(map(self._moved, value.split(":"))) for name, value in env.items()
            }
        if self.place != self._root and self.editable_folders:
            # Ahead of the editable install, which names the original.
            staged = [str(self.place / folder) for folder in self.editable_folders]
            env["PYTHONPATH"] = ":".join(filter(None, [env.get("PYTHONPATH"), *staged]))
        return (
            env | (_network_variables() if self._job.network else {}) | self._settings.sandbox.env
        )

    def _moved(self, path: str) -> str:
        inside = f"{path}/".startswith(f"{self._root}/")
        return f"{self.place}{path.removeprefix(str(self._root))}" if inside else path


def _network_variables() -> dict[str, str]:
    """How this machine reaches the network, unless that takes a password."""
    names = (*CERTIFICATES, *PROXIES)
    env = {k: v for k, v in os.environ.items() if k.upper() in names and "@" not in v}
    if bundle := env.get("SSL_CERT_FILE"):  # Neither pip nor Node reads that one.
        env = {"REQUESTS_CA_BUNDLE": bundle, "NODE_EXTRA_CA_CERTS": bundle} | env
    return env


def _make_mount_points(mounts: list[Mount]) -> None:
    """Bubblewrap would, but it follows links that an earlier command may have left."""
    for mount in mounts:
        outer = covering(mount.path.parent, mounts)
        if not outer or outer.access != "write" or not outer.source or mount.access == "hide":
            continue
        is_folder = (mount.source or mount.path).is_dir()
        point = disk.make_way(outer.source, str(mount.path.relative_to(outer.path)), is_folder)
        if not is_folder:
            disk.remove(point)
            point.touch()
