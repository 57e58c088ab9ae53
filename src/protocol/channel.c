#include "protocol/channel.h"

#include <errno.h>
#include <sched.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "protocol/protocol.h"

#define POLL_NANOSECONDS 150000

typedef union Control
{
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
} Control;

struct sockaddr_un
channel_address(void)
{
	return (struct sockaddr_un){.sun_family = AF_UNIX, .sun_path = SERVICE_SOCKET};
}

uint64_t
clock_nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t) now.tv_sec * 1000000000 + (uint64_t) now.tv_nsec;
}

bool
channel_send(int socket, const void *message, size_t size, int descriptor)
{
	struct iovec body = {(void *) message, size};
	struct msghdr envelope = {.msg_iov = &body, .msg_iovlen = 1};
	Control control = {.space = {0}};
	ssize_t sent;

	if (descriptor != NO_DESCRIPTOR)
	{
		control.header.cmsg_len = CMSG_LEN(sizeof(int));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &descriptor, sizeof(int));
		envelope.msg_control = &control;
		envelope.msg_controllen = sizeof(control);
	}
	do
		sent = sendmsg(socket, &envelope, MSG_NOSIGNAL);
	while (sent < 0 && errno == EINTR);
	return sent == (ssize_t) size;
}

Received
channel_receive(int socket, void *message, size_t size, int *descriptor)
{
	uint64_t deadline = clock_nanoseconds() + POLL_NANOSECONDS;
	struct iovec body = {message, size};
	struct msghdr envelope = {.msg_iov = &body, .msg_iovlen = 1};
	Control control;
	ssize_t received;

	if (descriptor != NULL)
	{
		*descriptor = NO_DESCRIPTOR;
		envelope.msg_control = &control;
		envelope.msg_controllen = sizeof(control);
	}
	while ((received = recvmsg(socket, &envelope, MSG_DONTWAIT | MSG_CMSG_CLOEXEC)) < 0)
	{
		if (errno != EAGAIN && errno != EINTR)
			return RECEIVED_END;
		if (clock_nanoseconds() > deadline)
			return RECEIVED_NOTHING_YET;
		sched_yield();
	}
	if (received != (ssize_t) size || (envelope.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) != 0)
		return RECEIVED_END;
	if (descriptor != NULL && CMSG_FIRSTHDR(&envelope) != NULL)
		memcpy(descriptor, CMSG_DATA(&control.header), sizeof(int));
	return RECEIVED_MESSAGE;
}
