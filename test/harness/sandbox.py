"""Temporary directories and the account that a test server runs under."""

import os
import pwd
import stat
import tempfile
from pathlib import Path


def server_account():
    """Returns the subprocess arguments that drop root, which PostgreSQL refuses to run as."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def give_to_server(path):
    if account := server_account():
        os.chown(path, account["user"], account["group"])


def make_directory(prefix):
    """Makes a private directory of the server's account. The caller removes it."""
    parent = Path(tempfile.gettempdir())
    if server_account() and not _anyone_can_enter(parent):
        parent = Path("/tmp")
    directory = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    give_to_server(directory)
    return directory


def _anyone_can_enter(directory):
    return all(path.stat().st_mode & stat.S_IXOTH for path in (directory, *directory.parents))
