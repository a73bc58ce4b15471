"""`covey cluster`'s files, and joining a NATS cluster that somebody else set up."""

import base64
import json
import os
import stat

import nkeys
import pytest

from covey import Client, CoveyError
from covey_agents.config.settings import BusSettings, Settings
from tests.support.cluster import Machines, SecuredMachines
from tests.support.stack import Home


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    machines = SecuredMachines(tmp_path_factory.mktemp("made"))
    machines.admin("certify", "other", "--host", "127.0.0.1")
    return machines


async def agents_seen(path, url=None):
    settings = Settings(state=str(path.parent), bus=BusSettings(url, str(path)))
    async with Client(settings=settings) as client:
        return await client.agents()


def test_secrets_are_private_and_no_server_holds_a_members(made):
    modes = {stat.S_IMODE(path.stat().st_mode) for path in (made.folder, *made.folder.rglob("*.*"))}
    assert modes == {0o600, 0o700}
    seed = json.loads(made.credentials("executor").read_text())["nkey_seed"]
    assert [p.name for p in made.folder.rglob("*.*") if seed in p.read_text()] == ["executor.json"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("init --host a --dir {made}", "not empty"),
        ("init --host a --host b", "three or more"),
        ("init --host 0.0.0.0", "by which a machine is reached"),
        ('init --host a"}}', "by which a machine is reached"),
        ("init --host a:99999", "HOST:PORT"),
        ("add executor --dir {made}", "a member already"),
        ("add a.b --dir {made}", "cannot be a name"),
        ("add control --dir {made}", "cannot be a role"),
        ("revoke exector --dir {made}", "did you mean 'executor'"),
        ("members", "holds no cluster"),
    ],
)
def test_bad_input_changes_nothing(made, tmp_path, arguments, cause):
    before = (made.folder / "cluster.json").read_bytes()
    refused = Home(tmp_path / "home")("cluster", *arguments.format(made=made.folder).split())
    assert (refused.code, cause in refused.stderr) == (2, True), refused.stderr
    assert (made.folder / "cluster.json").read_bytes() == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "neither Covey's credentials nor"),
        ('{"url": "x", "tokn": "hunter2"}', "did you mean 'token'"),
        ('{"token": "hunter2"', "truncated"),
        ('{"token": "hunter2"}', "names no server"),
        ('{"url": "x", "nkey_seed": "hunter2"}', "not a NATS user's seed"),
        ('{"url": "x", "ca": "hunter2"}', "cannot load its certificates"),
        ('{"url": "x", "ca_file": "gone.pem"}', "No such file"),
        ('{"v": 99}', "upgrade"),
    ],
)
async def test_a_bad_file_is_explained_without_its_secret(tmp_path, content, cause):
    (path := tmp_path / "bus.json").write_text(content)
    with pytest.raises(CoveyError, match=cause) as raised:
        await agents_seen(path)
    assert "hunter2" not in str(raised.value)


async def test_a_token_and_mutual_tls(made, tmp_path):
    keys = made.folder / "certificates" / "other"
    tls = ["--tlsverify", "--tlscert", keys / "tls.pem", "--tlskey", keys / "tls-key.pem"]
    with Machines(tmp_path) as machines:
        machines.serve("--auth", "secret", "--tlscacert", keys / "ca.pem", *tls)
        good = {"url": f"tls://127.0.0.1:{machines.port}", "token": "secret", "ca_file": "ca.pem"}
        good |= {"cert_file": "tls.pem", "key_file": "tls-key.pem"}
        (path := keys / "bus.json").write_text(json.dumps(good), encoding="utf-8-sig")
        try:
            assert await agents_seen(path) == []
            for change, cause in (({"token": "x"}, "Authorization"), ({"ca_file": None}, "verify")):
                path.write_text(json.dumps(good | change))
                with pytest.raises(CoveyError, match=cause):
                    await agents_seen(path)
        finally:
            path.unlink()


def key_pair(prefix):
    return nkeys.from_seed(nkeys.encode_seed(os.urandom(32), prefix))


def jwt(issuer, subject, kind, **claims):
    def part(data):
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    body = {"iss": issuer.public_key.decode(), "sub": subject.public_key.decode(), "iat": 1}
    body |= {"name": kind, "nats": {"type": kind, "version": 2, **claims}}
    header = {"typ": "JWT", "alg": "ed25519-nkey"}
    signed = ".".join(part(json.dumps(each).encode()) for each in (header, body))
    return f"{signed}.{part(issuer.sign(signed.encode()))}"


def test_a_nats_creds_file_saved_on_windows(tmp_path):
    operator, user = key_pair(nkeys.PREFIX_BYTE_OPERATOR), key_pair(nkeys.PREFIX_BYTE_USER)
    account, system = (key_pair(nkeys.PREFIX_BYTE_ACCOUNT) for _ in range(2))
    unlimited = dict.fromkeys(["subs", "data", "payload"], -1)
    limits = unlimited | dict.fromkeys(
        ["conn", "mem_storage", "disk_storage", "streams", "consumer"], -1
    )
    accounts = {
        account.public_key.decode(): jwt(operator, account, "account", limits=limits),
        system.public_key.decode(): jwt(operator, system, "account"),
    }
    (tmp_path / "nats.conf").write_text(
        f'operator: "{jwt(operator, operator, "operator")}"\n'
        f'system_account: "{system.public_key.decode()}"\n'
        f"resolver: MEMORY\nresolver_preload: {json.dumps(accounts)}\n"
    )
    (creds := tmp_path / "user.creds").write_text(
        f"-----BEGIN NATS USER JWT-----\n{jwt(account, user, 'user', **unlimited)}\n"
        "------END NATS USER JWT------\n\n"
        f"-----BEGIN USER NKEY SEED-----\n{user.seed.decode()}\n------END USER NKEY SEED------\n",
        newline="\r\n",
    )
    with Machines(tmp_path) as machines:
        machines.serve("-c", tmp_path / "nats.conf")
        assert "Authorization" in machines.machine("operator")("agents").stderr
        machines.machine("operator").env["COVEY_CREDENTIALS"] = str(creds)
        machines.await_agents(machines.agent("coordinator", "--credentials", creds))
