"""Where n32verify came from, as an argument with which pip installs the same code on another machine.

The project is in no package index, so its name alone would install a stranger's package. An installer
records the source in `direct_url.json` (PEP 610). A clone is asked for its remote and its commit.
"""

import json
import os
import re
import shutil
import subprocess
from enum import Enum
from importlib.metadata import distributions
from pathlib import Path
from urllib.parse import SplitResult, quote, unquote, urlsplit
from urllib.request import url2pathname

from n32verify.errors import InputError
from n32verify.protocol.frozen import frozen
from n32verify.resources import IS_BUNDLED, SHIPPED

_ARCHIVES = (".whl", ".tar.gz", ".tgz", ".zip")
_GIT_SCHEMES = ("git+https", "git+http", "git+ssh", "git+git", "git+file")
# These serve a public repository over HTTPS at the path that it has over SSH, and then ask for no key.
_FORGES = ("github.com", "gitlab.com", "codeberg.org", "bitbucket.org")
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_SCP_FORM = re.compile(r"(?P<host>(?:[^/@]+@)?[\w.-]+):(?!//)/?(?P<path>.+)")
_FIXED_REVISION = re.compile(r"@([0-9a-f]{7,}|v?\d+\.\d[\w.-]*)$")
# A bare `/`, `?` or `#` in a password ends the host early, and the real host then follows a later `@`.
_LATE_HOST = re.compile(r"(?<!/)@[^/?#]*(\.[^/?#]*/|:)")
_LATE_HOST_AFTER_A_PORT = re.compile(r"(?<!/)@[^?#]*/")
_PIP_KEY = re.compile(r"(egg|subdirectory|md5|sha\d+)=")
# Neither pip, YAML nor a CI service's variables give any of these a meaning.
_PLAIN_PATH = re.compile(r"[\w./+ -]+")
_NOT_IN_A_PLAIN_URL = re.compile(r"[^A-Za-z0-9_.~:/@#%&=+,\[\]-]")
_FORMS = "give `--from` a git URL such as git+https://HOST/PATH@COMMIT, a wheel's URL or path, or a clone"


class Caveat(Enum):
    """Why pip may not get the same code elsewhere. The texts go into job files, so none quotes the user."""

    UNKNOWN = "This installation does not record where it came from, so the job fails until it has a source."
    LOCAL = "The source is on the machine where `init` ran, so the job works only there."
    SSH = "The source needs an SSH key, which a fork's job does not have."
    CREDENTIALS = (
        "The URL's credentials or query were left out. If it needs them, a fork's job cannot use it."
    )
    UNPINNED = "The source names no commit, version or hash, so what it installs can change."
    UNPUSHED = "The clone knows of no remote branch that has this commit. Push it, if it is new."
    CHANGED = (
        "The n32verify that wrote this job differs from that commit, so the job's verdicts may differ too."
    )


@frozen
class Origin:
    source: str = ""
    """A URL, or a path from the suite's folder."""
    caveats: tuple[Caveat, ...] = (Caveat.UNKNOWN,)


def installed_origin(suite: Path) -> Origin:
    """Of the code that is running."""
    if not IS_BUNDLED:
        return _of_clone(SHIPPED)
    package = SHIPPED.parent
    installed = next(iter(distributions(name="n32verify", path=[str(package.parent)])), None)
    record = json.loads((installed and installed.read_text("direct_url.json")) or "{}")
    if not (url := record.get("url")):
        return Origin()
    subdirectory = record.get("subdirectory", "")
    if vcs := record.get("vcs_info"):
        return _of_url(f"{vcs['vcs']}+{url}@{vcs['commit_id']}", subdirectory=subdirectory)
    path = Path(url2pathname(urlsplit(url).path)) if url.startswith("file:") else None
    if path and "dir_info" in record:
        return _of_clone(path / subdirectory, copy=package)
    if path and (inside := _inside(suite, path)):
        return inside
    digest = record.get("archive_info", {}).get("hashes", {}).get("sha256", "")
    return _of_url(url, sha256=digest, subdirectory=subdirectory)


def given_origin(text: str, suite: Path) -> Origin:
    """Of `--from`. An error does not repeat a URL, which may hold a password."""
    if not text.strip() or not text.isprintable():
        raise InputError("`--from` is empty or has a control character", hint=_FORMS)
    if os.path.exists(text):  # noqa: PTH110  The name may be overlong.
        return _of_path(Path(text), suite)
    url = text.strip().removeprefix("n32verify @ ")
    if "://" not in url and not ("@" in url and _SCP_FORM.fullmatch(url)):
        raise InputError("`--from` is neither a URL nor a path that exists", hint=_FORMS)
    parts = _split(_without_scp_form(url.removeprefix("git+")))
    if parts and parts.scheme in ("https", "http", "file") and parts.path.endswith(_ARCHIVES):
        origin = _of_url(parts.geturl())
    else:
        origin = _of_git_url(url.removeprefix("git+"))
    if not origin.source:
        raise InputError(
            "`--from` is not a URL that pip can install from", hint=f"{_FORMS}; leave any password out"
        )
    return origin


def repository_top(folder: Path) -> Path | None:
    """Of the git repository that the folder is in."""
    top = _git(folder, "rev-parse", "--show-toplevel")
    return Path(top) if top else None


def _of_path(path: Path, suite: Path) -> Origin:
    if not (path.name.endswith(_ARCHIVES) if path.is_file() else (path / "scripts/n32verify").is_dir()):
        raise InputError(f"{path} is neither a wheel, a source archive nor n32verify's source", hint=_FORMS)
    if path.is_dir() and (clone := _of_clone(path.resolve())).source:
        return clone
    return _inside(suite, path) or _of_url(path.resolve().as_uri())


def _inside(suite: Path, path: Path) -> Origin | None:
    """What is committed with the suite is in every checkout of it."""
    if not path.resolve().is_relative_to(suite.resolve()):
        return None
    place = path.resolve().relative_to(suite.resolve()).as_posix()
    return Origin(f"./{place}", ()) if _PLAIN_PATH.fullmatch(place) else None


def _of_clone(folder: Path, copy: Path | None = None) -> Origin:
    """`copy` is the package that was installed from the folder, which may have moved on since."""
    top = repository_top(folder)
    # An unpacked archive can lie in a repository that does not track it.
    if not top or not _git(folder, "ls-tree", "HEAD", "scripts/n32verify"):
        return Origin()
    remotes = sorted(_git(folder, "remote").split(), key=lambda name: name != "origin")
    holders = [
        name for name in remotes if _git(folder, "for-each-ref", "--contains=HEAD", f"refs/remotes/{name}")
    ]
    remote = _git(folder, "remote", "get-url", "--", (holders or remotes)[0]) if remotes else str(top)
    if "://" not in remote and not _SCP_FORM.fullmatch(remote):
        remote = (top / remote).resolve().as_uri()
    subdirectory = _git(folder, "rev-parse", "--show-prefix").rstrip("/")
    origin = _of_git_url(remote, _git(folder, "rev-parse", "HEAD"), subdirectory)
    if not origin.source:
        return origin
    caveats = [*origin.caveats]
    if remotes and not holders:
        caveats.append(Caveat.UNPUSHED)
    edits = _git(
        folder, "status", "--porcelain", "--", "pyproject.toml", "scripts", "templates", "models", "lemmas"
    )
    if edits or (copy and not _is_copy(copy, folder)):
        caveats.append(Caveat.CHANGED)
    return Origin(origin.source, tuple(caveats))


def _is_copy(package: Path, clone: Path) -> bool:
    for file in package.rglob("*"):
        if file.is_file() and "__pycache__" not in (parts := file.relative_to(package).parts):
            original = clone.joinpath(*parts[1:] if parts[0] == "_suite" else ("scripts/n32verify", *parts))
            if not original.is_file() or original.read_bytes() != file.read_bytes():
                return False
    return True


def _of_git_url(url: str, commit: str = "", subdirectory: str = "") -> Origin:
    """`url` is as git takes it."""
    parts = _split(f"git+{_without_scp_form(url)}")
    if not parts or parts.scheme not in _GIT_SCHEMES:
        return Origin()
    pinned = parts._replace(path=f"{parts.path}@{commit}") if commit else parts
    return _of_url(pinned.geturl(), subdirectory=subdirectory)


def _without_scp_form(url: str) -> str:
    scp = _SCP_FORM.fullmatch(url) if "://" not in url else None
    return f"ssh://{scp['host']}/{scp['path']}" if scp else url


def _of_url(url: str, **fragment: str) -> Origin:
    """Without credentials, and with all that could be more than text percent-encoded."""
    if not (parts := _split(url)):
        return Origin()
    scheme, (user, _, host) = parts.scheme, parts.netloc.rpartition("@")
    is_ssh = scheme.endswith("+ssh")
    account, colon, _ = unquote(user).partition(":")
    given = [*filter(None, parts.fragment.split("&")), *(f"{k}={quote(v)}" for k, v in fragment.items() if v)]
    keys = [each for each in given if _PIP_KEY.match(each)]
    is_local = scheme.endswith("file") or parts.hostname in _THIS_MACHINE
    is_pinned = _FIXED_REVISION.search(parts.path) if "+" in scheme else "sha256=" in "".join(keys)
    applies = {
        Caveat.LOCAL: is_local,
        Caveat.SSH: is_ssh and host not in _FORGES,
        Caveat.CREDENTIALS: bool(parts.query or keys != given or (colon if is_ssh else user)),
        Caveat.UNPINNED: not is_pinned and not is_local,
    }
    if is_ssh and host in _FORGES:
        scheme = "git+https"
    elif is_ssh and user:
        # An account's name is no secret, and SSH needs it.
        host = f"{quote(account)}@{host}"
    plain = f"{scheme}://{host}{parts.path}" + (f"#{'&'.join(keys)}" if keys else "")
    encoded = _NOT_IN_A_PLAIN_URL.sub(lambda match: quote(os.fsencode(match[0]), safe=""), plain)
    return Origin(encoded, tuple(caveat for caveat in applies if applies[caveat]))


def _split(url: str) -> SplitResult | None:
    """None for what is no URL. That includes one whose password would pass for a port, a path or a host."""
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        return None
    if parts.scheme.endswith("file"):
        return parts
    has_port = ":" in parts.netloc.rpartition("@")[2].rpartition("]")[2]
    late_host = _LATE_HOST_AFTER_A_PORT if has_port else _LATE_HOST
    rest = f"{parts.path}?{parts.query}#{parts.fragment}"
    return parts if parts.hostname and not late_host.search(rest) else None


def _git(folder: Path, *arguments: str) -> str:
    """Empty if git fails or is not installed."""
    if not shutil.which("git"):
        return ""
    run = subprocess.run(["git", "--no-optional-locks", "-C", folder, *arguments], capture_output=True)
    return os.fsdecode(run.stdout).rstrip("\n") if run.returncode == 0 else ""
