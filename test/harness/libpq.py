"""The part of libpq that sessions use, through ctypes."""

import ctypes
import functools
from ctypes import c_char_p, c_int, c_void_p

from . import installation

CONNECTION_OK = 0
TRANSACTION_IDLE = 0
COPY_OUT, COPY_IN, FATAL_ERROR = 3, 4, 7
DIAG_SQLSTATE, DIAG_MESSAGE, DIAG_DETAIL, DIAG_HINT = b"CMDH"

NoticeReceiver = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)

# Each function's result type, then its argument types.
PROTOTYPES = {
    "PQbackendPID": (c_int, c_void_p),
    "PQcancel": (c_int, c_void_p, c_char_p, c_int),
    "PQclear": (None, c_void_p),
    "PQcmdStatus": (c_char_p, c_void_p),
    "PQconnectdb": (c_void_p, c_char_p),
    "PQconsumeInput": (c_int, c_void_p),
    "PQerrorMessage": (c_char_p, c_void_p),
    "PQfinish": (None, c_void_p),
    "PQfname": (c_char_p, c_void_p, c_int),
    "PQfreeCancel": (None, c_void_p),
    "PQftype": (ctypes.c_uint, c_void_p, c_int),
    "PQgetCancel": (c_void_p, c_void_p),
    "PQgetResult": (c_void_p, c_void_p),
    "PQgetisnull": (c_int, c_void_p, c_int, c_int),
    "PQgetvalue": (c_char_p, c_void_p, c_int, c_int),
    "PQisBusy": (c_int, c_void_p),
    "PQnfields": (c_int, c_void_p),
    "PQntuples": (c_int, c_void_p),
    "PQresultErrorField": (c_char_p, c_void_p, c_int),
    "PQresultErrorMessage": (c_char_p, c_void_p),
    "PQresultStatus": (c_int, c_void_p),
    "PQsendQuery": (c_int, c_void_p, c_char_p),
    "PQsetNoticeReceiver": (c_void_p, c_void_p, NoticeReceiver, c_void_p),
    "PQsocket": (c_int, c_void_p),
    "PQstatus": (c_int, c_void_p),
    "PQtransactionStatus": (c_int, c_void_p),
}


@functools.cache
def load():
    try:
        library = ctypes.CDLL("libpq.so.5")
    except OSError:
        library = ctypes.CDLL(str(installation.bindir().parent / "lib" / "libpq.so.5"))
    for name, (result, *arguments) in PROTOTYPES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library
