"""A persistent connection to a server. Values arrive as text, and NULL as None."""

import ctypes
import select
import time
from dataclasses import dataclass, field

from . import libpq

CONNECTION_FAILURE = "08006"


class SqlError(Exception):
    def __init__(self, sqlstate, message, detail=None, hint=None):
        super().__init__(f"{sqlstate}: {message}")
        self.sqlstate, self.message, self.detail, self.hint = sqlstate, message, detail, hint


@dataclass
class Result:
    columns: list = field(default_factory=list)
    types: list = field(default_factory=list)  # OIDs
    rows: list = field(default_factory=list)  # tuples
    tag: str = ""  # such as "UPDATE 3"
    notices: list = field(default_factory=list)
    seconds: float = 0.0  # until libpq held the last row; conversion to Python is not counted


def quote_literal(value):
    return "'" + str(value).replace("'", "''") + "'"


def _text(value):
    return None if value is None else value.decode(errors="backslashreplace")


class Session:
    """Use a session from one thread at a time; only cancel() may come from another."""

    def __init__(self, conninfo):
        self._pq = libpq.load()
        self._connection = self._pq.PQconnectdb(conninfo.encode())
        if not self.is_connected:
            error = self._connection_error()
            self.close()
            raise error
        self.pid = self._pq.PQbackendPID(self._connection)
        self._notices = []
        self._sent_at = None
        self._receiver = libpq.NoticeReceiver(self._receive_notice)
        self._pq.PQsetNoticeReceiver(self._connection, self._receiver, None)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._pq.PQfinish(self._connection)
        self._connection = None

    @property
    def is_connected(self):
        return self._pq.PQstatus(self._connection) == libpq.CONNECTION_OK

    @property
    def in_transaction(self):
        return self._pq.PQtransactionStatus(self._connection) != libpq.TRANSACTION_IDLE

    def execute(self, sql, timeout=None):
        """Runs SQL and returns the last statement's Result, or raises SqlError.

        Several statements in one string form one transaction.
        """
        self.send(sql)
        return self.receive(timeout)

    def rows(self, sql):
        return self.execute(sql).rows

    def value(self, sql):
        """Runs a query that returns exactly one value."""
        [[value]] = self.rows(sql)
        return value

    def send(self, sql):
        """Starts SQL without waiting; receive() collects the outcome."""
        self._notices = []
        self._sent_at = time.perf_counter()
        if not self._pq.PQsendQuery(self._connection, sql.encode()):
            raise self._connection_error()

    def is_busy(self):
        """Tells whether receive() would wait."""
        alive = self._pq.PQconsumeInput(self._connection)
        return bool(alive and self._pq.PQisBusy(self._connection))

    def receive(self, timeout=None):
        """Returns what execute() would. After a TimeoutError the statement is still running."""
        deadline = None if timeout is None else time.monotonic() + timeout
        result, error = Result(), None
        while handle := self._next_result(deadline):
            try:
                status = self._pq.PQresultStatus(handle)
                if status in (libpq.COPY_IN, libpq.COPY_OUT):
                    raise NotImplementedError("COPY through the client; name a file instead")
                if status == libpq.FATAL_ERROR:
                    error = error or self._read_error(handle)
                else:
                    result = self._read_result(handle)
            finally:
                self._pq.PQclear(handle)
        if error:
            raise error
        return result

    def cancel(self):
        request = self._pq.PQgetCancel(self._connection)
        reason = ctypes.create_string_buffer(256)
        sent = self._pq.PQcancel(request, reason, len(reason))
        self._pq.PQfreeCancel(request)
        if not sent:
            raise SqlError(CONNECTION_FAILURE, _text(reason.value))

    def _next_result(self, deadline):
        # Waiting here rather than inside libpq keeps Ctrl-C and the timeout working.
        while self.is_busy():
            left = None if deadline is None else max(0, deadline - time.monotonic())
            if not select.select([self._pq.PQsocket(self._connection)], [], [], left)[0]:
                raise TimeoutError(f"backend {self.pid} did not answer in time")
        return self._pq.PQgetResult(self._connection)

    def _read_result(self, handle):
        seconds = time.perf_counter() - self._sent_at
        pq = self._pq
        columns = range(pq.PQnfields(handle))

        def value(row, column):
            text = pq.PQgetvalue(handle, row, column)
            return None if not text and pq.PQgetisnull(handle, row, column) else _text(text)

        return Result(
            columns=[_text(pq.PQfname(handle, column)) for column in columns],
            types=[pq.PQftype(handle, column) for column in columns],
            rows=[tuple([value(row, c) for c in columns]) for row in range(pq.PQntuples(handle))],
            tag=_text(pq.PQcmdStatus(handle)),
            notices=self._notices,
            seconds=seconds,
        )

    def _field(self, handle, code):
        return _text(self._pq.PQresultErrorField(handle, code))

    def _read_error(self, handle):
        if sqlstate := self._field(handle, libpq.DIAG_SQLSTATE):
            codes = (libpq.DIAG_MESSAGE, libpq.DIAG_DETAIL, libpq.DIAG_HINT)
            return SqlError(sqlstate, *(self._field(handle, code) for code in codes))
        return SqlError(CONNECTION_FAILURE, _text(self._pq.PQresultErrorMessage(handle)).strip())

    def _connection_error(self):
        message = self._pq.PQerrorMessage(self._connection)
        return SqlError(CONNECTION_FAILURE, _text(message).strip())

    def _receive_notice(self, _, handle):
        self._notices.append(self._field(handle, libpq.DIAG_MESSAGE))
