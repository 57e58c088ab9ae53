#include "compat.h"

#include "supervisor.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "feed/hints.h"
#include "miscadmin.h"
#include "plan/autoload.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "settings.h"
#include "shared_state.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#define FIRST_DELAY_MS 100
#define LONGEST_DELAY_MS 30000
/* A service that lived this long was healthy, so the next one starts at once. */
#define HEALTHY_MS 2000

static pid_t service_pid;

void
supervisor_register(void)
{
	BackgroundWorker worker = {.bgw_name = "gpujoin supervisor",
							   .bgw_type = "gpujoin supervisor",
							   .bgw_flags = BGWORKER_SHMEM_ACCESS,
							   .bgw_start_time = BgWorkerStart_PostmasterStart,
							   .bgw_restart_time = 1,
							   .bgw_library_name = "gpujoin",
							   .bgw_function_name = "gpujoin_supervisor_main"};

	RegisterBackgroundWorker(&worker);
	autoload_install();
}

/* Returns its wait status. The service keeps nothing that must be saved. */
static int
stop_service(void)
{
	int status = 0;

	service_state_set(0, NULL);
	hints_clear();
	if (service_pid != 0)
	{
		kill(service_pid, SIGKILL);
		while (waitpid(service_pid, &status, 0) < 0 && errno == EINTR)
			;
	}
	service_pid = 0;
	unlink(SERVICE_SOCKET);
	return status;
}

static void
stop_service_at_exit(int code, Datum argument)
{
	stop_service();
}

/* The service dies with this process, and would leave its socket's file. */
static void
exit_at_once(SIGNAL_ARGS)
{
	unlink(SERVICE_SOCKET);
	SignalHandlerForCrashExit(postgres_signal_arg);
}

/* Returns the socket that the service reports on, and that closes when it dies; or -1. */
static int
start_service(void)
{
	char *arguments[] = {psprintf("%s/gpujoin_service", pkglib_path),
						 pstrdup(settings_device_name()),
						 psprintf("%d", gpujoin_settings.device_count),
						 psprintf("%d", gpujoin_settings.cache_size),
						 psprintf("%d", gpujoin_settings.cpu_threads),
						 psprintf("%d", MyProcPid),
						 NULL};
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		ereport(ERROR, errcode_for_socket_access(), errmsg("could not create a socket pair: %m"));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], SERVICE_READY_FD);
	errno = posix_spawn(&service_pid, arguments[0], &actions, NULL, arguments, environ);
	if (errno != 0)
	{
		ereport(LOG, errcode_for_file_access(), errmsg("could not start \"%s\": %m", arguments[0]));
		service_pid = 0;
		close(ends[0]);
		ends[0] = PGINVALID_SOCKET;
	}
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	for (char **argument = arguments; *argument != NULL; argument++)
		pfree(*argument);
	return ends[0];
}

/* Sleeps until the socket can be read or the time is up, and exits if the server is stopping. */
static void
wait_for(int socket, long milliseconds)
{
	int events = socket != PGINVALID_SOCKET ? WL_SOCKET_READABLE : WL_TIMEOUT;

	do
	{
		ResetLatch(MyLatch);
		if (ShutdownRequestPending)
			proc_exit(1);
	} while ((WaitLatchOrSocket(MyLatch, events | WL_LATCH_SET | WL_EXIT_ON_PM_DEATH, socket,
								milliseconds, PG_WAIT_EXTENSION) &
			  events) == 0);
}

/* Returns whether it was healthy for a while. */
static bool
watch_service(int socket)
{
	DeviceReport device;
	bool was_healthy = false;
	char *cause;

	wait_for(socket, -1);
	if (read(socket, &device, sizeof(device)) == sizeof(device))
	{
		TimestampTz ready = GetCurrentTimestamp();

		hints_clear();
		service_state_set(service_pid, &device);
		counter_add(COUNTER_SERVICE_STARTS, 1);
		ereport(LOG, errmsg("gpujoin service (PID %d) is running on %s", service_pid, device.name));
		wait_for(socket, -1);
		was_healthy = TimestampDifferenceExceeds(ready, GetCurrentTimestamp(), HEALTHY_MS);
	}
	close(socket);
	cause = wait_result_to_str(stop_service());
	ereport(LOG, errmsg("gpujoin service stopped"), errdetail("%s", cause));
	pfree(cause);
	return was_healthy;
}

void
gpujoin_supervisor_main(Datum argument)
{
	long delay = 0;

	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	pqsignal(SIGQUIT, exit_at_once);
	BackgroundWorkerUnblockSignals();
	before_shmem_exit(stop_service_at_exit, 0);
	for (;;)
	{
		int socket = start_service();

		if (socket != PGINVALID_SOCKET && watch_service(socket))
			delay = 0;
		delay = Min(Max(2 * delay, FIRST_DELAY_MS), LONGEST_DELAY_MS);
		ereport(LOG, errmsg("gpujoin service will start again in %ld ms", delay));
		wait_for(PGINVALID_SOCKET, delay);
	}
}
