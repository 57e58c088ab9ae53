/*
 * One backend's connection, served by a thread of its own.
 */
#ifndef GPUJOIN_SESSION_H
#define GPUJOIN_SESSION_H

/* Serves the socket until it closes, then frees all that it held and closes this end. */
extern void session_serve(int socket);

#endif
