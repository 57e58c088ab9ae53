#include "service/session.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "protocol/channel.h"
#include "service/cache.h"
#include "service/pipeline_run.h"
#include "service/run.h"
#include "service/similar_join.h"
#include "service/support.h"
#include "service/team.h"

typedef struct Session
{
	Peer peer;		/* first, so that exchange() finds the session */
	Stream *stream; /* the first device's */
	uint32_t chunks_fed;
	size_t known_buffer_size;
	uint64_t known_wait; /* of the ticket */
	Request request;
	bool interrupted; /* `request` came in the midst of a run, and has yet to be served */
	Arguments arguments[MOST_DEVICES];
	Task *task;
} Session;

static Reply
failed(Failure failure)
{
	return (Reply){.kind = REPLY_FAILED, .value = failure};
}

static Reply
done(uint64_t value, uint64_t size)
{
	return (Reply){.kind = REPLY_DONE, .value = value, .size = size};
}

static bool
piece_is_whole(const ChunkHead *chunk, const PieceHead *head)
{
	const PieceEntry *entries =
		(const PieceEntry *) ((const ColumnKey *) (head + 1) + chunk->column_count);

	if (chunk->piece_size < sizeof(PieceHead) || head->page_count == 0 ||
		head->segment > UINT32_MAX / SEGMENT_PAGES ||
		chunk->piece_size != sizeof(PieceHead) + chunk->column_count * sizeof(ColumnKey) +
								 head->page_count * sizeof(PieceEntry))
		return false;
	for (uint32_t at = 0; at < head->page_count; at++)
		if (entries[at].page >= SEGMENT_PAGES || entries[at].end_row > chunk->rows ||
			(at > 0 && entries[at].end_row < entries[at - 1].end_row))
			return false;
	return true;
}

/* Gives chunks of so many columns to the request's pipeline, if it has one, and clears them. */
static Reply
deliver(Session *session, const Request *request, Input *input, uint32_t columns, Reply success)
{
	Layout layout = task_layout(request->task, request->pipeline);
	Reply reply = success;

	if (layout.origins != NULL && !layout_fits(&layout, columns))
		reply = failed(FAILURE_PROTOCOL);
	else if (layout.origins != NULL && !layout_apply(&layout, session->arguments, input))
		reply = failed(FAILURE_DEVICE_MEMORY);
	else if (request->task != 0)
		reply = task_add_input(request->task, request->pipeline,
							   layout.origins != NULL ? layout.count : columns, input)
					? success
					: failed(FAILURE_PROTOCOL);
	input_clear(session->stream, input);
	free(layout.origins);
	return reply;
}

static Reply
serve_feed(Session *session, const Request *request)
{
	const ChunkHead *chunk = (const ChunkHead *) session->peer.buffer->data;
	const PieceHead *piece = NULL;
	Input input = {0};
	Column **columns;
	Stream *stream;

	if (!chunk_is_whole(chunk, request->size))
		return failed(FAILURE_PROTOCOL);
	if (chunk->piece_size > 0)
		piece = (const PieceHead *) (session->peer.buffer->data + chunk_columns_end(chunk));
	if (piece != NULL && !piece_is_whole(chunk, piece))
		return failed(FAILURE_PROTOCOL);

	stream = session
				 ->arguments[piece != NULL ? cache_device_of(piece)
										   : session->chunks_fed++ % device.count]
				 .stream;
	columns = host_allocate(chunk->column_count, sizeof(Column *));
	if (!chunk_upload(stream, chunk, columns))
	{
		free(columns);
		return failed(FAILURE_DEVICE_MEMORY);
	}
	input.transient = piece == NULL || !cache_admit(stream, piece, columns, chunk->column_count);
	input_add_chunk(&input, columns, chunk->column_count);
	input_add_range(&input, 0, chunk->rows);
	for (uint32_t column = 0; column < chunk->column_count; column++)
		column_release(stream, columns[column]);
	free(columns);
	return deliver(session, request, &input, chunk->column_count, done(!input.transient, 0));
}

static Reply
serve_resident(Session *session, const Request *request)
{
	const ResidentQuery *query = (const ResidentQuery *) session->peer.buffer->data;
	Input resident = {0};
	uint32_t column_count = query->column_count;
	uint64_t stale_size;

	if (request->size != resident_query_size(column_count, query->segment_count))
		return failed(FAILURE_PROTOCOL);
	if ((stale_size = cache_lookup(session->stream, &session->peer.buffer, &resident)) > 0)
		return (Reply){.kind = REPLY_STALE, .size = stale_size};
	return deliver(session, request, &resident, column_count,
				   done(input_rows(&resident), request->size));
}

static Reply
serve_layout(const Session *session, const Request *request)
{
	uint32_t count = session->task->pipelines[request->pipeline].source_column_count;

	if (request->size != count * sizeof(ColumnOrigin))
		return failed(FAILURE_PROTOCOL);
	task_set_layout(session->task->runs[request->pipeline],
					(Layout){(ColumnOrigin *) session->peer.buffer->data, count});
	return done(0, 0);
}

static void
add_to_report(TaskReport *report, const Task *task)
{
	StepReport *steps = (StepReport *) (report + 1);

	report->launches += task->report.launches;
	report->batches += task->report.batches;
	report->peak_memory = GREATER(report->peak_memory, task->budget.peak);
	for (uint32_t step = 0; step < task->step_count; step++)
		steps[step] = report_sum(steps[step], task->retired_steps[step]);
	for (uint32_t pipeline = 0; pipeline < task->pipeline_count; pipeline++)
		pipeline_run_report(task->runs[pipeline], steps);
}

static Reply
serve_report(Session *session)
{
	Task *task = session->task;
	uint64_t size = sizeof(TaskReport) + task->step_count * sizeof(StepReport);
	TaskReport *report;

	if (!buffer_reserve(&session->peer.buffer, size))
		return failed(FAILURE_DEVICE_MEMORY);
	report = (TaskReport *) session->peer.buffer->data;
	memset(report, 0, size);
	report->build_nanoseconds = task->report.build_nanoseconds;
	report->kernel_nanoseconds = task->report.kernel_nanoseconds;
	report->spill_memory = task->space->memory_peak;
	report->spill_disk = task->space->file_size;
	report->devices = device.count;
	for (uint32_t ordinal = 0; ordinal < device.count; ordinal++)
		add_to_report(report, task_on_device(task, ordinal));
	return done(0, size);
}

static Reply
serve_bound(const Session *session, const Request *request)
{
	const Bound *bound = (const Bound *) session->peer.buffer->data;

	if (request->size != sizeof(Bound) ||
		bound->output >= session->task->pipelines[session->task->pipeline_count - 1].outputs.count)
		return failed(FAILURE_PROTOCOL);
	for (uint32_t ordinal = 0; ordinal < device.count; ordinal++)
		task_on_device(session->task, ordinal)->bound = *bound;
	return done(0, 0);
}

static void
take_turn(Peer *peer)
{
	queue_enter(&peer->ticket);
	peer->asked_at = clock_nanoseconds();
}

static Reply
serve_in_turn(Session *session, const Request *request)
{
	Reply reply;

	take_turn(&session->peer);
	reply = request->kind == REQUEST_RUN
				? run_pipeline(session->task, request->pipeline, request->flags)
				: similar_join(&session->peer, session->stream, request->size);
	queue_leave(&session->peer.ticket);
	return reply;
}

static Reply
serve_task(Session *session, const Request *request)
{
	Task *task = session->task;
	const ChunkHead *answers = (const ChunkHead *) session->peer.buffer->data;

	if (task == NULL || request->pipeline >= task->pipeline_count)
		return failed(FAILURE_PROTOCOL);
	if (request->kind == REQUEST_REPORT)
		return serve_report(session);
	if (request->kind == REQUEST_LAYOUT)
		return serve_layout(session, request);
	if (request->kind == REQUEST_BOUND)
		return serve_bound(session, request);
	if (request->kind == REQUEST_RUN)
		return serve_in_turn(session, request);
	if (!chunk_is_whole(answers, request->size))
		return failed(FAILURE_PROTOCOL);
	if (task->team != NULL)
		task = task->team->acting;
	return run_take_answers(task->runs[request->pipeline], request->flags, answers)
			   ? done(0, 0)
			   : failed(task->budget.failure);
}

static Reply
serve_forget(Session *session, const Request *request)
{
	const TableKey *patterns = (const TableKey *) session->peer.buffer->data;
	uint64_t freed = 0;

	for (uint64_t at = 0; at < request->size / sizeof(TableKey); at++)
		freed += cache_forget(session->stream, &patterns[at]);
	return done(freed, 0);
}

static Reply
serve_device(Session *session)
{
	DeviceReport *reports = (DeviceReport *) session->peer.buffer->data;

	for (uint32_t ordinal = 0; ordinal < device.count; ordinal++)
	{
		reports[ordinal] = device.report;
		reports[ordinal].memory_used = device_memory_used(ordinal);
		reports[ordinal].cache_used = cache_used(ordinal);
	}
	return done(device.count, device.count * sizeof(DeviceReport));
}

static Reply
serve(Session *session, const Request *request)
{
	if (request->kind == REQUEST_RESERVE)
		return buffer_reserve(&session->peer.buffer, request->size) ? done(0, 0)
																	: failed(FAILURE_DEVICE_MEMORY);
	if (session->peer.buffer == NULL || request->size > session->peer.buffer->size)
		return failed(FAILURE_PROTOCOL);
	switch (request->kind)
	{
		case REQUEST_BEGIN:
			session->task = task_begin(session->task, (const TaskSpec *) session->peer.buffer->data,
									   request->size, session->arguments, &session->peer);
			return session->task != NULL ? done(session->task->id, 0) : failed(FAILURE_PROTOCOL);
		case REQUEST_FEED:
			return serve_feed(session, request);
		case REQUEST_RESIDENT:
			return serve_resident(session, request);
		case REQUEST_REVALIDATE:
			cache_revalidate(session->stream, session->peer.buffer->data, request->size);
			return done(0, 0);
		case REQUEST_LAYOUT:
		case REQUEST_RUN:
		case REQUEST_ANSWER:
		case REQUEST_BOUND:
		case REQUEST_REPORT:
			return serve_task(session, request);
		case REQUEST_DEVICE:
			return serve_device(session);
		case REQUEST_CACHE_LIST:
			return done(0, cache_list(&session->peer.buffer));
		case REQUEST_FORGET:
			return serve_forget(session, request);
		case REQUEST_SIMILAR:
			return serve_in_turn(session, request);
		default:
			return failed(FAILURE_PROTOCOL);
	}
}

static bool
receive(Session *session, Request *request)
{
	struct pollfd watched = {.fd = session->peer.socket, .events = POLLIN};
	Received received;
	int descriptor;

	while ((received = channel_receive(watched.fd, request, sizeof(*request), &descriptor)) ==
		   RECEIVED_NOTHING_YET)
		poll(&watched, 1, -1);
	if (descriptor != NO_DESCRIPTOR && request->kind == REQUEST_FILE &&
		session->peer.file == NO_DESCRIPTOR)
		session->peer.file = descriptor;
	else if (descriptor != NO_DESCRIPTOR)
		close(descriptor);
	return received == RECEIVED_MESSAGE;
}

/* A buffer is only ever replaced by a larger one. */
static bool
send_reply(Session *session, Reply reply)
{
	const SharedBuffer *buffer = session->peer.buffer;
	bool replaced = buffer != NULL && buffer->size > session->known_buffer_size;

	reply.buffer_size = session->known_buffer_size = buffer != NULL ? buffer->size : 0;
	reply.queued_nanoseconds = session->peer.ticket.waited - session->known_wait;
	session->known_wait = session->peer.ticket.waited;
	if (session->request.kind == REQUEST_RUN && reply.kind != REPLY_FAILED)
		reply.headway = run_headway(session->task, session->request.pipeline);
	return channel_send(session->peer.socket, &reply, sizeof(reply),
						replaced ? buffer->descriptor : NO_DESCRIPTOR);
}

static bool
await_resumption(Session *session, Reply reply)
{
	RequestKind awaited = reply.kind == REPLY_FILE ? REQUEST_FILE : REQUEST_RUN;
	Request request;

	while (send_reply(session, reply) && receive(session, &request))
	{
		if (request.kind == awaited && request.pipeline == session->request.pipeline)
		{
			if (awaited == REQUEST_RUN)
				session->peer.flags = request.flags;
			return true;
		}
		if (request.kind == REQUEST_BEGIN || request.kind == REQUEST_END)
		{
			session->request = request;
			session->interrupted = true;
			return false;
		}
		reply = request.kind == REQUEST_RUN ? failed(FAILURE_PROTOCOL) : serve(session, &request);
	}
	/* The two sides no longer agree on whose turn it is to speak. */
	shutdown(session->peer.socket, SHUT_RDWR);
	return false;
}

/* A backend may take any time to answer, so nobody waits for it with a turn in hand. */
static bool
exchange(Peer *peer, Reply reply)
{
	uint64_t started = clock_nanoseconds();
	bool resumed;

	queue_leave(&peer->ticket);
	resumed = await_resumption((Session *) peer, reply);
	peer->waited_nanoseconds += clock_nanoseconds() - started;
	take_turn(peer);
	return resumed;
}

void
session_serve(int socket)
{
	Session session = {.peer = {.socket = socket,
								.file = NO_DESCRIPTOR,
								.ticket.queue = &device_queue,
								.exchange = exchange}};

	for (uint32_t ordinal = 0; ordinal < device.count; ordinal++)
	{
		session.arguments[ordinal].stream = stream_open(ordinal);
		session.arguments[ordinal].stream->ticket = &session.peer.ticket;
	}
	session.stream = session.arguments[0].stream;
	while (session.interrupted || receive(&session, &session.request))
	{
		Reply reply;

		session.interrupted = false;
		if (session.request.kind == REQUEST_END)
		{
			task_end(session.task);
			session.task = NULL;
			continue;
		}
		reply = serve(&session, &session.request);
		if (!session.interrupted && !send_reply(&session, reply))
			break;
	}
	for (uint32_t ordinal = 0; ordinal < device.count; ordinal++)
		device.wait(session.arguments[ordinal].stream);
	task_end(session.task);
	for (uint32_t ordinal = 0; ordinal < device.count; ordinal++)
	{
		arguments_free(&session.arguments[ordinal]);
		stream_close(session.arguments[ordinal].stream);
	}
	buffer_release(session.peer.buffer);
	if (session.peer.file != NO_DESCRIPTOR)
		close(session.peer.file);
	close(socket);
}
