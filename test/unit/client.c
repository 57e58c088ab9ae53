#include "client.h"

#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "protocol/channel.h"
#include "service/session.h"
#include "service/support.h"

static uint32_t device_warps;
static int connection;
static int spill_file;
static pthread_t session;
static char *buffer;
static uint64_t buffer_size;

void
open_named_device(const char *name, uint32_t cpu_threads)
{
	const char *problem = NULL;

	if (strcmp(name, "cpu") == 0)
		device_open_cpu(1, cpu_threads);
	else
		problem = strcmp(name, "cuda") == 0 ? device_open_cuda(1) : "the devices are cpu and cuda";
	if (problem != NULL)
		service_fail("could not open \"%s\": %s", name, problem);
	device_warps = device.max_warps;
}

void
limit_warps(uint32_t warps)
{
	device.max_warps = LESSER(warps, device_warps);
}

uint64_t
memory_in_use(void)
{
	uint64_t size = 0;

	for (uint32_t ordinal = 0; ordinal < MOST_DEVICES; ordinal++)
		size += device_memory_used(ordinal);
	return size;
}

static void *
serve(void *socket)
{
	session_serve((int) (intptr_t) socket);
	return NULL;
}

static void
unmap_buffer(void)
{
	if (buffer != NULL)
		munmap(buffer, buffer_size);
	buffer = NULL;
	buffer_size = 0;
}

void
client_connect(void)
{
	int ends[2];

	CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
	connection = ends[0];
	CHECK((spill_file = memfd_create("spill", MFD_CLOEXEC)) >= 0);
	CHECK(pthread_create(&session, NULL, serve, (void *) (intptr_t) ends[1]) == 0);
}

void
client_disconnect(void)
{
	close(connection);
	pthread_join(session, NULL);
	close(spill_file);
	unmap_buffer();
}

void
use_devices(uint32_t count)
{
	client_disconnect();
	device.count = count;
	client_connect();
}

int
client_socket(void)
{
	return connection;
}

static Reply
exchange_once(Request request, int file)
{
	struct pollfd watched = {.fd = connection, .events = POLLIN};
	Reply reply;
	int descriptor;

	CHECK(channel_send(connection, &request, sizeof(request), file));
	CHECK(poll(&watched, 1, -1) == 1);
	CHECK(channel_receive(connection, &reply, sizeof(reply), &descriptor) == RECEIVED_MESSAGE);
	if (descriptor != NO_DESCRIPTOR)
	{
		unmap_buffer();
		buffer_size = reply.buffer_size;
		buffer = mmap(NULL, buffer_size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
		CHECK(buffer != MAP_FAILED);
		close(descriptor);
	}
	CHECK(reply.buffer_size == buffer_size && reply.size <= buffer_size);
	return reply;
}

static Reply
exchange(Request request)
{
	Reply reply = exchange_once(request, NO_DESCRIPTOR);

	for (;;)
		if (reply.kind == REPLY_WORKING)
			reply = exchange_once(request, NO_DESCRIPTOR);
		else if (reply.kind == REPLY_FILE)
		{
			CHECK(ftruncate(spill_file, (off_t) reply.value) == 0);
			reply = exchange_once((Request){.kind = REQUEST_FILE, .pipeline = request.pipeline},
								  spill_file);
		}
		else
			return reply;
}

Reply
client_request(Request request, Message payload)
{
	if (payload.data == NULL)
		return exchange(request);
	if (buffer == NULL || payload.size > buffer_size)
		exchange((Request){.kind = REQUEST_RESERVE, .size = payload.size});
	CHECK(buffer != NULL && payload.size <= buffer_size);
	memcpy(buffer, payload.data, payload.size);
	request.size = payload.size;
	return exchange(request);
}

void *
client_payload(void)
{
	return buffer;
}

uint64_t
client_begin(Message spec)
{
	Reply reply = client_request((Request){.kind = REQUEST_BEGIN}, spec);

	CHECK_EQUAL(reply.kind, REPLY_DONE);
	return reply.value;
}

void
client_end(void)
{
	Request request = {.kind = REQUEST_END};

	CHECK(channel_send(connection, &request, sizeof(request), NO_DESCRIPTOR));
	/* It has no reply, so wait for that of the next. */
	exchange((Request){.kind = REQUEST_RESERVE});
}

uint64_t
client_forget(TableKey pattern)
{
	Reply reply = client_request((Request){.kind = REQUEST_FORGET},
								 (Message){(char *) &pattern, sizeof(pattern)});

	CHECK_EQUAL(reply.kind, REPLY_DONE);
	return reply.value;
}
