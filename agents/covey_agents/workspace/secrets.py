"""What looks like a secret, by its name or its content. Pure."""

import re

from covey_agents.workspace.names import any_of

KEY_FILES = any_of(
    "id_rsa* id_dsa* id_ecdsa* id_ed25519* *.key *.p8 *.p12 *.pfx *.jks *.keystore *.ppk"
)
CREDENTIAL_FILES = any_of(
    ".env .env.* .env-* .env_* .env~ *.env .envrc .dev.vars .netrc _netrc .pgpass .my.cnf .pypirc "
    ".git-credentials .htpasswd .s3cfg .boto .dockercfg .vault-token .vault_pass* .terraformrc "
    ".secrets *.secret *.secrets *.kdbx *.tfstate *.tfstate.* terraform.tfvars *.auto.tfvars "
    ".Renviron kubeconfig *.kubeconfig .bash_history .zsh_history credentials .credentials "
    "client_secret*.json service[-_]account*.json "
    + " ".join(
        f"{stem}.{extension}"
        for word in ("credentials", ".credentials", "secret", "secrets", "*.secrets")
        for stem in (word, f"{word}.*")
        for extension in ("json", "yml", "yaml", "toml", "ini", "csv", "xml", "properties")
    )
)
CREDENTIAL_PATHS = re.compile(
    r"(?:^|/)(?:\.docker/config\.json|\.config/gh/hosts\.yml|\.git/(?:modules/.+/)?config)$"
)
SECRET_FOLDERS = any_of(".ssh .aws .gnupg .kube .azure .secrets .password-store .env .envs")
# Committed, these are usually source code.
SECRET_IF_IGNORED = any_of("secret secrets credentials keys")
# And these may be manifests or translations. `auth.json`, `prod-secrets.yaml`, `aws_credentials`.
SECRET_FILE_IF_IGNORED = re.compile(
    r"(?<![a-z])(?:(?:secrets?|credentials?|passwords?|auth|token|(?:api)?keys?)(?![a-z]).*"
    r"\.(?:json|ya?ml|toml|ini|conf|txt|properties)|credentials|\w+\.tfvars)$",
    re.IGNORECASE,
)
# Templates, public halves, and source code that is merely named after a secret.
HARMLESS = re.compile(
    r"(?:^|[._-])(?:example|sample|template|tmpl|tpl|dist|defaults?|schema)(?:$|[._-])"
    r"|\.(?:pub|md|rst|py|go|rs|java|rb|c|h|d\.ts)$",
    re.IGNORECASE,
)
TEST_FOLDER = re.compile(
    r"(?:^|[/_.-])(?:tests?|testing|testdata|specs?|fixtures?|e2e)(?:[_.-][^/]*)?/", re.IGNORECASE
)

SNIFF_BYTES = 1 << 16
# Before the key there may be comments, or the certificates that it goes with.
PRIVATE_KEY = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s|#.*\n)*(?:(?:Bag Attributes|-----BEGIN CERT)(?s:.*?))?"
    rb"(?:-----BEGIN [A-Z ]*PRIVATE KEY|PuTTY-User-Key-File|AGE-SECRET-KEY-1)"
)
SERVICE_ACCOUNT = re.compile(rb'"private_key"\s*:\s*"-----BEGIN')
# A literal token; `${NPM_TOKEN}` is only a reference to one.
REGISTRY_TOKEN = re.compile(rb"(?:_auth|_authToken|_password|npmAuthToken)\"?\s*[=: ]\s*\"?\w")
# Only shapes that nothing but a credential has.
TOKEN = (
    r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|[sr]k_live_|pypi-|AIza)"
    r"(?=[\w-]{0,40}(?:[A-Z]|[a-z\d]{16}))[\w-]{20,}"  # Unlike `sk-learn-model-selection`.
    r"|\b(?:npm|hf)_[A-Za-z\d]{30,}"  # Unlike `npm_package_devDependencies`.
    r"|\b(?:AKIA|ASIA)[0-9A-Z]{16}\b"
)
CREDENTIAL = TOKEN + (
    r"|(?<=://)[^\s/:@]+:[^\s/@]+(?=@)"
    r"|(?s:-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:END [A-Z ]*PRIVATE KEY-----|\Z))"
)


def without_credentials(text: str) -> str:
    return re.sub(CREDENTIAL, "[withheld]", text)


def secret_name(path: str) -> bool:
    name = path.rpartition("/")[2].strip("#")  # Emacs saves `x` as `#x#`.
    if KEY_FILES.match(name) or CREDENTIAL_FILES.match(name):
        return not HARMLESS.search(name)
    return CREDENTIAL_PATHS.search(path) is not None


def secret_path(path: str) -> bool:
    """By its own name, or that of a folder above it."""
    return secret_name(path) or any(map(SECRET_FOLDERS.match, path.split("/")[:-1]))


def secret_content(path: str, data: bytes) -> bool:
    """Names can say too little: a `.pem` may be a public certificate, and a key has any name."""
    name, head = path.rpartition("/")[2].lower(), data[:SNIFF_BYTES]
    if name.endswith(".pem"):
        return b"PRIVATE KEY" in data or b"-----BEGIN " not in head
    if name in (".npmrc", ".yarnrc", ".yarnrc.yml"):
        return REGISTRY_TOKEN.search(head) is not None
    if name.endswith(".json"):
        return SERVICE_ACCOUNT.search(head) is not None
    return PRIVATE_KEY.match(head) is not None


def secret_if_personal(path: str, data: bytes) -> bool:
    """A looser test, for where people keep their own keys: beside the sources, but ignored."""
    name = path.rpartition("/")[2]
    if SECRET_FILE_IF_IGNORED.search(name) and not HARMLESS.search(name):
        return True
    return b"\0" not in data and re.search(TOKEN.encode(), data) is not None


def is_test_key(path: str) -> bool:
    """Whether a withheld file, if it is committed, is one that the project's tests need."""
    name = path.rpartition("/")[2]
    return TEST_FOLDER.search(path) is not None and not CREDENTIAL_FILES.match(name)
