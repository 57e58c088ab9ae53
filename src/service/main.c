/*
 * gpujoin_service: the program that owns the device and the cache. It runs in the data directory.
 *
 *   gpujoin_service auto|cuda|cpu DEVICES CACHE_KILOBYTES CPU_THREADS SUPERVISOR_PID
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/channel.h"
#include "service/cache.h"
#include "service/session.h"
#include "service/support.h"

static void
open_device(const char *wanted, uint32_t count, uint32_t threads)
{
	const char *problem = NULL;

	if (strcmp(wanted, "cpu") != 0 && (problem = device_open_cuda(count)) == NULL)
		return;
	if (strcmp(wanted, "cuda") == 0)
		service_fail("could not use a GPU: %s", problem);
	if (problem != NULL)
		(void) fprintf(stderr, "gpujoin service: no GPU (%s); using the CPU device\n", problem);
	device_open_cpu(count, threads);
}

static int
listen_for_backends(void)
{
	struct sockaddr_un address = channel_address();
	int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	umask(S_IXUSR | S_IRWXG | S_IRWXO);
	unlink(address.sun_path);
	if (listener < 0 || bind(listener, (struct sockaddr *) &address, sizeof(address)) != 0 ||
		listen(listener, SOMAXCONN) != 0)
		service_fail("could not listen on \"%s\": %s", address.sun_path, strerror(errno));
	return listener;
}

static bool
is_own_user(int socket)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

static void *
serve_in_thread(void *socket)
{
	session_serve((int) (intptr_t) socket);
	return NULL;
}

/* Each connection takes a socket and two buffers. */
static void
allow_all_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
	{
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

/* If Linux must kill a process for memory, any of the server's own would restart the cluster. */
static void
volunteer_for_the_oom_killer(void)
{
	FILE *score = fopen("/proc/self/oom_score_adj", "we");

	if (score == NULL)
		return;
	(void) fputs("1000", score);
	(void) fclose(score);
}

int
main(int count, char **arguments)
{
	long cache_kilobytes;
	int listener;

	if (count != 6)
		service_fail("this program is started by the PostgreSQL server");
	/* The cache must not outlive the server's shared memory: after a crash, LSNs can repeat. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != strtol(arguments[5], NULL, 10))
		service_fail("the supervisor is gone");
	allow_all_descriptors();
	volunteer_for_the_oom_killer();

	open_device(arguments[1], strtol(arguments[2], NULL, 10), strtol(arguments[4], NULL, 10));
	cache_kilobytes = strtol(arguments[3], NULL, 10);
	device.report.cache_size =
		cache_kilobytes < 0 ? device.default_cache_size : (uint64_t) cache_kilobytes * 1024;
	cache_open(device.report.cache_size);
	listener = listen_for_backends();
	if (write(SERVICE_READY_FD, &device.report, sizeof(DeviceReport)) != sizeof(DeviceReport))
		service_fail("could not report to the supervisor: %s", strerror(errno));

	for (;;)
	{
		int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
		pthread_t thread;

		if (socket < 0)
			usleep(1000);
		else if (is_own_user(socket) &&
				 pthread_create(&thread, NULL, serve_in_thread, (void *) (intptr_t) socket) == 0)
			pthread_detach(thread);
		else
			close(socket);
	}
}
