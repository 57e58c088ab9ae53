"""Throw-away clusters: in a temporary directory, on a private socket, gone on exit.

    with GpuJoinServer({"work_mem": "64MB"}) as server, server.connect() as session:
        assert session.value("SELECT 1") == "1"

Server is a stock cluster; GpuJoinServer preloads and creates the extension. installation.py says
which PostgreSQL they run, and session.py what a session can do.
"""

import ctypes
import os
import re
import shutil
import signal
import subprocess
import sys
import time

from . import installation, sandbox
from .session import Session, SqlError, quote_literal

SUPERUSER = "postgres"
PORT = 5432  # It only names the socket file, and the directory is private.
PR_SET_PDEATHSIG = 1
STOP_SIGNALS = {"fast": signal.SIGINT, "immediate": signal.SIGQUIT, "crash": signal.SIGKILL}
DEFAULT_SETTINGS = {"fsync": "off", "timezone": "UTC", "log_line_prefix": "%m [%p] "}
# Another process's snapshot or pin would keep VACUUM from marking a page all-visible.
NO_BACKGROUND_WORK = {"autovacuum": "off", "bgwriter_lru_maxpages": 0, "max_wal_size": "4GB"}


class ServerError(Exception):
    pass


def default_device():
    return os.environ.get("GPUJOIN_DEVICE", "cpu")


def wait_until(condition, what, timeout=60, pause=0.02):
    """Polls condition() and returns its first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(pause)
    return value


class Server:
    """A cluster that runs inside a `with` block. Start it from the main thread."""

    def __init__(self, settings=None, initdb_options=()):
        self.initdb_options = initdb_options
        self.settings = DEFAULT_SETTINGS | (settings or {})
        self.bindir = installation.bindir()
        self.directory = None  # The server may read and write here.
        self._postmaster = None

    def __enter__(self):
        _forget_other_clusters()
        _unwind_on_sigterm()
        self.directory = sandbox.make_directory("gpujoin-")
        self.data_directory = self.directory / "data"
        self.log_path = self.directory / "server.log"
        try:
            self._initdb()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        try:
            self.stop("immediate")
        finally:
            shutil.rmtree(self.directory, ignore_errors=True)

    @property
    def pid(self):
        return self._postmaster.pid

    def start(self):
        self._write_settings()
        prctl = ctypes.CDLL(None).prctl
        self._postmaster = self._spawn(
            ["postgres", "-D", self.data_directory],
            start_new_session=True,
            # Even a test run that is killed outright leaves no server behind.
            preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGQUIT),
        )
        self.wait_until_ready()

    def stop(self, mode="fast"):
        if self._postmaster:
            self._postmaster.send_signal(STOP_SIGNALS[mode])
            self._postmaster.wait(timeout=120)
            self._postmaster = None

    def restart(self, settings=None, mode="fast"):
        """Restarts with these settings changed; None as a value removes one."""
        self.stop(mode)
        self.settings |= settings or {}
        self.start()

    def wait_until_ready(self):
        wait_until(self._accepts_connections, "the server to accept connections")

    def connect(self, database="postgres", user=SUPERUSER):
        return Session(
            f"host='{self.directory}' port={PORT} dbname='{database}' user='{user}'"
            " client_encoding=UTF8"
        )

    def create_database(self, name):
        with self.connect() as session:
            session.execute(f'CREATE DATABASE "{name}"')

    def drop_database(self, name):
        with self.connect() as session:
            session.execute(f'DROP DATABASE "{name}" WITH (FORCE)')

    def client_environment(self):
        """Returns an environment in which psql, pgbench and their kin reach this server."""
        return os.environ | {
            "PATH": f"{self.bindir}{os.pathsep}{os.environ['PATH']}",
            "PGHOST": str(self.directory),
            "PGPORT": str(PORT),
            "PGUSER": SUPERUSER,
            "PGDATABASE": "postgres",
        }

    def run_client(self, command, **options):
        """Runs a client program to its end and captures what it prints."""
        environment = self.client_environment()
        return subprocess.run(
            command, env=environment, stdout=subprocess.PIPE, text=True, **options
        )

    def log(self):
        return self.log_path.read_text(errors="replace")

    def failure(self, message):
        """Returns an exception that carries the end of the log, which is about to be removed."""
        return ServerError("\n".join([f"{message}; its log ends:", *self.log().splitlines()[-30:]]))

    def _spawn(self, command, **options):
        with self.log_path.open("a") as log:
            return subprocess.Popen(
                [self.bindir / command[0], *command[1:]],
                cwd=self.directory,
                env=os.environ | {"HOME": str(self.directory), "LC_ALL": "C.UTF-8"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **sandbox.server_account(),
                **options,
            )

    def _initdb(self):
        options = ["--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
        options += self.initdb_options
        if self._spawn(["initdb", "-D", self.data_directory, "-U", SUPERUSER, *options]).wait():
            raise self.failure("could not create the cluster")
        with (self.data_directory / "postgresql.conf").open("a") as configuration:
            configuration.write("include 'test.conf'\n")

    def _write_settings(self):
        private = {"listen_addresses": "", "unix_socket_directories": self.directory, "port": PORT}
        path = self.data_directory / "test.conf"
        path.write_text(
            "".join(
                f"{name} = {quote_literal(value)}\n"
                for name, value in (self.settings | private).items()
                if value is not None
            )
        )
        sandbox.give_to_server(path)

    def _accepts_connections(self):
        if self._postmaster.poll() is not None:
            raise self.failure("the server exited")
        try:
            self.connect().close()
        except SqlError:
            return False
        return True


class GpuJoinServer(Server):
    """A cluster whose databases have the extension, and whose service runs on the given device.

    The device is "cpu", "cuda" or "auto"; by default GPUJOIN_DEVICE names it, or else it is "cpu".
    """

    def __init__(self, settings=None, device=None, initdb_options=()):
        preload = {
            "shared_preload_libraries": "gpujoin",
            "gpujoin.device": device or default_device(),
            "gpujoin.device_count": os.environ.get("GPUJOIN_DEVICE_COUNT", 1),
        }
        super().__init__(preload | (settings or {}), initdb_options)
        self._has_extension = False

    def wait_until_ready(self):
        super().wait_until_ready()
        if not self._has_extension:
            for database in ("postgres", "template1"):
                with self.connect(database) as session:
                    session.execute("CREATE EXTENSION gpujoin")
            self._has_extension = True
        self._wait_for_device()

    def devices(self):
        """Returns the name and kind of each device that the service runs on."""
        with self.connect() as session:
            return session.rows("SELECT name, kind FROM gpujoin.devices")

    def _wait_for_device(self):
        wanted = self.settings["gpujoin.device"]
        try:
            devices = wait_until(self.devices, "a device", timeout=20)
        except TimeoutError:
            raise self.failure(f"the server shows no {wanted} device") from None
        if wanted != "auto" and any(kind != wanted for _, kind in devices):
            raise self.failure(f"the server runs on {devices}, not on a {wanted} device")


class Standby(GpuJoinServer):
    """A hot standby that streams from a running GpuJoinServer."""

    def __init__(self, primary, settings=None):
        super().__init__(primary.settings | (settings or {}))
        self._primary = primary
        self._has_extension = True

    def catch_up(self):
        """Waits until all that the primary has logged so far is replayed."""
        with self._primary.connect() as primary, self.connect() as standby:
            # A commit flushes the records before it, such as VACUUM's.
            end = primary.value("SELECT pg_logical_emit_message(true, 'flush', '')")
            replayed = f"SELECT pg_last_wal_replay_lsn() >= '{end}'"
            wait_until(lambda: standby.value(replayed) == "t", "the standby to catch up")

    def _initdb(self):
        source = ["-h", self._primary.directory, "-p", str(PORT), "-U", SUPERUSER]
        options = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        if self._spawn(["pg_basebackup", "-D", self.data_directory, *source, *options]).wait():
            raise self.failure("could not copy the primary")


def _forget_other_clusters():
    """Drops libpq's variables: PGHOSTADDR or PGSERVICE would send sessions to another server."""
    for name in list(os.environ):
        if re.match("PG[A-Z]", name):
            del os.environ[name]


def _unwind_on_sigterm():
    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
