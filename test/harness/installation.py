"""The PostgreSQL installation that test servers run from.

By default it is a private copy of the one that PG_CONFIG names, with the extension installed into
the copy. PostgreSQL finds its files relative to its executable, so this needs no root and leaves
the original untouched. With GPUJOIN_INSTALLED=1 it is the PostgreSQL on PATH, as it is.
"""

import atexit
import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

from . import REPOSITORY, sandbox

# An installed gpujoin would mask a file that `make install` forgets; the rest is only bulk.
NOT_COPIED = ("gpujoin*", "bitcode", "man", "doc", "terminfo", "*.a", "postgis*--*--*")


def use_installed():
    """Chooses the PostgreSQL on PATH. Call it before the first server starts."""
    os.environ["GPUJOIN_INSTALLED"] = "1"


def is_installed():
    return os.environ.get("GPUJOIN_INSTALLED") == "1"


@functools.cache
def bindir():
    """Returns the directory of the server's programs. A private copy lasts until exit."""
    return _find_installed() if is_installed() else _stage()


def major_version():
    version = subprocess.check_output([bindir() / "postgres", "--version"], text=True)
    return int(re.search(r"\d+", version)[0])


def server_headers():
    """Returns the directory of the server's headers, or None if they are not installed."""
    program = shutil.which(bindir() / "pg_config" if is_installed() else _pg_config_program())
    headers = program and _pg_config("includedir-server", program)
    return headers if headers and (headers / "postgres.h").exists() else None


def _pg_config_program():
    return os.environ.get("PG_CONFIG") or "pg_config"


def _pg_config(name, program=None):
    command = [program or _pg_config_program(), f"--{name}"]
    return Path(subprocess.check_output(command, text=True).strip())


def _find_installed():
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    if shutil.which(_pg_config_program()):  # Debian keeps the server's programs off PATH.
        return _pg_config("bindir")
    raise SystemExit("no PostgreSQL found: put the directory that holds initdb on PATH")


def _stage():
    root = sandbox.make_directory("gpujoin-install-")
    atexit.register(shutil.rmtree, root, ignore_errors=True)

    def staged(name):
        return root / _pg_config(name).relative_to("/")

    umask = os.umask(0o022)  # The server's account must be able to read the copy.
    try:
        for name in ("bindir", "pkglibdir", "sharedir"):
            ignore = shutil.ignore_patterns(*NOT_COPIED)
            shutil.copytree(_pg_config(name), staged(name), symlinks=True, ignore=ignore)
        copied_pg_config = staged("bindir") / "pg_config"
        if _pg_config("sharedir", copied_pg_config) == _pg_config("sharedir"):
            moves = {_pg_config(name): staged(name) for name in ("pkglibdir", "sharedir")}
            _rewrite_paths(staged("bindir") / "postgres", moves)
        _borrow_pgtap(staged("sharedir") / "extension")
        _make_install(root)
    finally:
        os.umask(umask)
    return staged("bindir")


def _rewrite_paths(program, moves):
    """Moves a conda build, which keeps to its compiled-in paths wherever it is copied.

    Those paths are padded with zeros so that the installer can overwrite them, and so can we.
    """
    image = program.read_bytes()
    for old, new in moves.items():
        replacement = bytes(new) + b"\0"
        padded = bytes(old).ljust(len(replacement), b"\0")
        if padded not in image:
            raise SystemExit(f"cannot relocate {old}: install the extension and use --installed")
        image = image.replace(padded, replacement)
    program.write_bytes(image)


def _borrow_pgtap(extensions):
    """pgTAP is pure SQL, so the distribution's package for one version serves any other."""
    packaged = sorted(Path("/usr/share/postgresql").glob("*/extension/pgtap.control"))
    if packaged and not (extensions / "pgtap.control").exists():
        for file in (packaged[-1], *packaged[-1].parent.glob("pgtap--*.sql")):
            shutil.copy(file, extensions)


def _make_install(root):
    command = ["make", "install", f"DESTDIR={root}", f"PG_CONFIG={_pg_config_program()}"]
    made = subprocess.run(
        command, cwd=REPOSITORY, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if made.returncode != 0:
        raise SystemExit(f"{made.stdout}\nmake install failed")
