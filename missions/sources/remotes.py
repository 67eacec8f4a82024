"""Fetches a remote repository's commit into a cache."""

import hashlib
import os
import re
import shlex
from dataclasses import replace
from urllib.parse import urlsplit

from django.conf import settings
from filelock import FileLock

from evidence.errors import BadInput
from missions.downloads import public_addresses
from missions.reach import Progress
from missions.sources.plumbing import GitFailed, Repository

FETCH_SECONDS = 3600
_PORTS = {"https": 443, "http": 80, "ssh": 22}


def address(url: str) -> tuple[str, str, int]:
    """Scheme, host and port. Spelled strictly, so that Git cannot read the URL another way."""
    short = re.fullmatch(r"(\w[\w.-]*@)?(\w[\w.-]*):(?!//|:)([\w~/][\w./~+-]*)", url, re.ASCII)
    if short:
        return "ssh", short[2].lower(), 22
    if not re.fullmatch(
        r"(https?://|ssh://(\w[\w.-]*@)?)(\w[\w.-]*|\[[0-9a-fA-F:]+\])(:\d{1,5})?/[\w./~+%@-]*",
        url,
        re.ASCII,
    ):
        raise BadInput(f"{url[:200]!r} is not an https or ssh address of a Git repository.")
    parts = urlsplit(url)
    try:
        return parts.scheme, parts.hostname or "", parts.port or _PORTS[parts.scheme]
    except ValueError:
        raise BadInput(f"{url} has no valid port.") from None


def _guard(url: str, trusted: bool) -> tuple[list[str], dict[str, str]]:
    """Git's options and environment. An untrusted URL is held to the address that was checked."""
    scheme, host, port = address(url)
    env = {"GIT_ALLOW_PROTOCOL": scheme}
    options = ["-c", "http.lowSpeedLimit=100", "-c", "http.lowSpeedTime=60"]
    if trusted:
        if settings.FORGE_OFFLINE:
            public_addresses(host, port, trusted=True)
        return options, env
    listed = {host, f"{host}:{port}"} & set(settings.FORGE_FETCH_ALLOW)
    if scheme == "ssh" and not listed:
        # Or whoever names a repository could have all that this machine's own key opens.
        raise BadInput(
            f"{url} needs this machine's ssh key. Use https, or list {host} in FORGE_FETCH_ALLOW."
        )
    checked = public_addresses(host, port)
    if scheme == "http" and not listed:
        raise BadInput(f"{url} is plain http. Use https.")
    pinned = ",".join(f"[{found}]" if ":" in found else found for found in checked)
    if host not in checked:
        options += ["-c", f"http.curloptResolve={host}:{port}:{pinned}"]
    options += ["-c", "http.followRedirects=false", "-c", "credential.helper="]
    ssh = ["-o", "BatchMode=yes", "-o", f"HostName={checked[0]}", "-o", f"HostKeyAlias={host}"]
    env["GIT_SSH_COMMAND"] = f"{os.environ.get('GIT_SSH_COMMAND', 'ssh')} {shlex.join(ssh)}"
    return options, env


def fetch(url: str, revision: str, trusted: bool, progress: Progress) -> tuple[Repository, str]:
    options, env = _guard(url, trusted)
    folder = settings.FORGE_HOME / "cache" / "git" / hashlib.sha256(url.encode()).hexdigest()[:32]
    with FileLock(f"{folder}.lock"):
        cache = Repository.create(folder)
        os.utime(folder)  # `forge gc` evicts by this time.
        if re.fullmatch("[0-9a-f]{40}", revision) and cache.commit(revision):
            return cache, revision
        progress(f"Fetching {url}")
        connected = replace(cache, env=env)

        def pull(*arguments: str) -> None:
            command = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--force"]
            connected.run(*options, *command, *arguments, kill_after_timeout=FETCH_SECONDS)

        try:
            pull("--depth=1", "--", url, revision)
            commit = cache.commit("FETCH_HEAD")
        except GitFailed:
            # Some servers hand out neither a bare hash nor a shallow history.
            deepen = ["--unshallow"] * (folder / "shallow").exists()
            everything = [
                "refs/heads/*:refs/heads/*",
                "refs/tags/*:refs/tags/*",
                "HEAD:refs/default",
            ]
            try:
                pull(*deepen, "--prune", "--", url, *everything)
            except GitFailed as error:
                raise BadInput(f"{url} could not be fetched. {error}") from None
            commit = cache.commit("refs/default" if revision == "HEAD" else revision)
    if commit is None:
        raise BadInput(f"{url} has no commit, branch or tag {revision}.")
    return cache, commit
