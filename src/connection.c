#include "compat.h"

#include "connection.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "commands/tablespace.h"
#include "miscadmin.h"
#include "protocol/channel.h"
#include "shared_state.h"
#include "storage/latch.h"
#include "wait_events.h"

#define MOST_IDLE_LINES 2
/* A larger buffer goes back to the service, where any connection can use it. */
#define MOST_IDLE_BUFFER_SIZE (8 << 20)

static const Line closed_line = {.socket = -1};
static Line idle_lines[MOST_IDLE_LINES];
static int idle_count;

static const struct
{
	int code;
	const char *reason;
} failures[] = {
	[FAILURE_NO_SERVICE] = {ERRCODE_SYSTEM_ERROR, "the gpujoin service is not running"},
	[FAILURE_WORK_MEM] = {ERRCODE_CONFIGURATION_LIMIT_EXCEEDED, "gpujoin.work_mem is too small"},
	[FAILURE_DEVICE_MEMORY] = {ERRCODE_OUT_OF_MEMORY, "the device is out of memory"},
	[FAILURE_TEMPORARY_FILE] = {ERRCODE_IO_ERROR, "a temporary file could not be written or read"},
	[FAILURE_TOO_LARGE] = {ERRCODE_PROGRAM_LIMIT_EXCEEDED, "an input is too large for the device"},
	[FAILURE_INEXACT] = {ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
						 "an aggregate is too large for the device"},
	[FAILURE_EXPRESSION] = {ERRCODE_DATA_EXCEPTION,
							"an expression failed or has a value that the device cannot hold"},
	[FAILURE_PROTOCOL] = {ERRCODE_INTERNAL_ERROR, "the gpujoin service refused a request"},
};

const char *
failure_reason(Failure failure)
{
	return failures[failure].reason;
}

void
failure_raise(Failure failure)
{
	ereport(ERROR, errcode(failures[failure].code),
			errmsg("gpujoin could not continue: %s", failure_reason(failure)));
}

static void
unmap_buffer(Line *line)
{
	if (line->buffer != NULL)
		munmap(line->buffer, line->buffer_size);
	line->buffer = NULL;
	line->buffer_size = 0;
}

static void
hang_up(void *argument)
{
	Line *line = argument;

	if (line->socket < 0)
		return;
	unmap_buffer(line);
	close(line->socket);
	ReleaseExternalFD();
	*line = closed_line;
}

static Line
dial(uint64 generation)
{
	struct sockaddr_un address = channel_address();
	Line line = {.generation = generation};

	if (!AcquireExternalFD())
		return closed_line;
	line.socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (line.socket < 0)
		ReleaseExternalFD();
	else if (connect(line.socket, (struct sockaddr *) &address, sizeof(address)) != 0)
		hang_up(&line);
	return line;
}

Connection *
connection_create(void)
{
	Connection *connection = palloc(sizeof(Connection));

	*connection = (Connection){.line = closed_line, .on_reset = {hang_up, &connection->line}};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &connection->on_reset);
	return connection;
}

bool
connection_fail(Connection *connection, Failure failure)
{
	if (connection_is_sound(connection))
		connection->failure = failure;
	return false;
}

bool
connection_open(Connection *connection)
{
	Line *line = &connection->line;
	ServiceState service;

	if (line->socket >= 0)
		return connection_is_sound(connection);
	service = service_state();
	while (line->socket < 0 && idle_count > 0)
	{
		*line = idle_lines[--idle_count];
		if (line->generation != service.generation)
			hang_up(line);
	}
	if (line->socket < 0 && service.pid != 0)
		*line = dial(service.generation);
	if (line->socket < 0)
		return connection_fail(connection, FAILURE_NO_SERVICE);
	return connection_reserve(connection, 1) != NULL;
}

void
connection_close(Connection *connection)
{
	Line *line = &connection->line;
	Request end = {.kind = REQUEST_END};

	if (line->socket >= 0 && connection_is_sound(connection) && idle_count < MOST_IDLE_LINES &&
		line->buffer_size <= MOST_IDLE_BUFFER_SIZE &&
		channel_send(line->socket, &end, sizeof(end), NO_DESCRIPTOR))
	{
		idle_lines[idle_count++] = *line;
		*line = closed_line;
	}
	hang_up(line);
	if (connection->spill_file > 0)
		FileClose(connection->spill_file);
	connection->spill_file = 0;
	connection->failure = FAILURE_NONE;
}

static Wait
wait_for_request(RequestKind kind)
{
	if (kind == REQUEST_RUN || kind == REQUEST_FILE || kind == REQUEST_SIMILAR)
		return WAIT_RUN;
	return kind == REQUEST_FEED || kind == REQUEST_ANSWER ? WAIT_TRANSFER : WAIT_SERVICE;
}

static bool
receive_reply(const Line *line, Wait wait, Reply *reply, int *descriptor)
{
	Received received;

	while ((received = channel_receive(line->socket, reply, sizeof(Reply), descriptor)) ==
		   RECEIVED_NOTHING_YET)
	{
		WaitLatchOrSocket(MyLatch, WL_SOCKET_READABLE | WL_LATCH_SET | WL_EXIT_ON_PM_DEATH,
						  line->socket, -1, wait_event(wait));
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
	return received == RECEIVED_MESSAGE;
}

static bool
map_buffer(Line *line, int descriptor, size_t size)
{
	char *buffer =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, descriptor, 0);

	close(descriptor);
	unmap_buffer(line);
	if (buffer == MAP_FAILED)
		return false;
	line->buffer = buffer;
	line->buffer_size = size;
	return true;
}

static Reply
take_note(Connection *connection, RequestKind kind, Reply reply)
{
	connection->queued_nanoseconds += reply.queued_nanoseconds;
	counter_add(COUNTER_QUEUE_TIME, reply.queued_nanoseconds);
	if (connection->activity != NULL && kind == REQUEST_RUN)
		activity_set_headway(connection->activity, reply.headway);
	return reply;
}

static Reply
exchange(Connection *connection, Request request, int file)
{
	Line *line = &connection->line;
	Reply reply;
	int descriptor;

	CHECK_FOR_INTERRUPTS();
	if (!connection_is_sound(connection) ||
		!channel_send(line->socket, &request, sizeof(request), file) ||
		!receive_reply(line, wait_for_request(request.kind), &reply, &descriptor))
		connection_fail(connection, FAILURE_NO_SERVICE);
	else if (descriptor != NO_DESCRIPTOR && !map_buffer(line, descriptor, reply.buffer_size))
		connection_fail(connection, FAILURE_DEVICE_MEMORY);
	else if (reply.kind == REPLY_FAILED)
		connection_fail(connection, (Failure) reply.value);
	else
		return take_note(connection, request.kind, reply);
	return (Reply){.kind = REPLY_FAILED};
}

/* Writing the last byte makes PostgreSQL count all of them against temp_file_limit. */
static int
enlarge_spill_file(Connection *connection, uint64 size)
{
	char last = 0;

	if (connection->spill_file == 0)
	{
		PrepareTempTablespaces();
		connection->spill_file = OpenTemporaryFile(false);
	}
	if (FileWrite(connection->spill_file, &last, 1, (off_t) size - 1, WAIT_EVENT_BUFFILE_WRITE) !=
		1)
	{
		connection_fail(connection, FAILURE_TEMPORARY_FILE);
		return NO_DESCRIPTOR;
	}
	return FileGetRawDesc(connection->spill_file);
}

Reply
connection_request(Connection *connection, Request request)
{
	Reply reply = exchange(connection, request, NO_DESCRIPTOR);

	while (reply.kind == REPLY_FILE || reply.kind == REPLY_WORKING)
		reply = reply.kind == REPLY_WORKING
					? exchange(connection, request, NO_DESCRIPTOR)
					: exchange(connection,
							   (Request){.kind = REQUEST_FILE, .pipeline = request.pipeline},
							   enlarge_spill_file(connection, reply.value));
	return reply;
}

char *
connection_reserve(Connection *connection, uint64 size)
{
	if (size > connection->line.buffer_size)
		connection_request(connection, (Request){.kind = REQUEST_RESERVE, .size = size});
	return connection_is_sound(connection) ? connection->line.buffer : NULL;
}

Reply
connection_send(Connection *connection, Request request, const void *payload)
{
	char *buffer = connection_reserve(connection, request.size);

	if (buffer != NULL)
		memcpy(buffer, payload, request.size);
	return connection_request(connection, request);
}
