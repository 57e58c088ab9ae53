/*
 * A backend's connection to the service. Idle ones are kept for the next query.
 *
 * The first failure sticks: every later request fails at once, so callers check only at the points
 * where they would act on it.
 */
#ifndef GPUJOIN_CONNECTION_H
#define GPUJOIN_CONNECTION_H

#include "activity.h"
#include "protocol/protocol.h"
#include "storage/fd.h"

typedef struct Line
{
	int socket; /* -1 if closed */
	char *buffer;
	size_t buffer_size;
	uint64 generation; /* of the service at its other end */
} Line;

typedef struct Connection
{
	Line line;
	Failure failure;
	File spill_file;	/* 0 until the service asks for one; an error closes it too */
	Activity *activity; /* if it is set, it is given the headway of each run */
	uint64 queued_nanoseconds;
	MemoryContextCallback on_reset;
} Connection;

/* Resetting the current memory context, as an error does, hangs up and so cancels its work. */
extern Connection *connection_create(void);
/* Does nothing if it is open. */
extern bool connection_open(Connection *connection);
/* Ends its task, and forgets its failure. */
extern void connection_close(Connection *connection);

/* Returns the buffer, whose contents are lost, or NULL. */
extern char *connection_reserve(Connection *connection, uint64 size);
extern Reply connection_request(Connection *connection, Request request);
/* Copies the payload to the buffer first. */
extern Reply connection_send(Connection *connection, Request request, const void *payload);
/* Returns false. */
extern bool connection_fail(Connection *connection, Failure failure);

static inline bool
connection_is_sound(const Connection *connection)
{
	return connection->failure == FAILURE_NONE;
}

extern const char *failure_reason(Failure failure);
extern _Noreturn void failure_raise(Failure failure);

#endif
