/*
 * Preloaded into a test's server, this makes one chosen call fail, in whichever process makes it.
 * The test and all those processes share the Plan, in the file that GPUJOIN_FAULTS names.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(function) *) dlsym(RTLD_NEXT, #function))
#define LEFTOVER_BYTE 0xa5

/* As in test_faults.py. */
typedef enum Kind
{
	MESSAGE = 1,
	SERVICE_MEMORY,
	VITAL_MEMORY, /* the service ends without it */
	BACKEND_MEMORY,
	DISK
} Kind;

typedef struct Plan
{
	int32_t kind;
	int32_t countdown; /* the call that takes it to zero fails */
	int32_t backend;
} Plan;

extern void *__libc_malloc(size_t size);
extern void *__libc_calloc(size_t count, size_t size);

static Plan *plan;
static bool in_service;

static __attribute__((constructor)) void
open_plan(void)
{
	int file = open(getenv("GPUJOIN_FAULTS"), O_RDWR);

	plan = mmap(NULL, sizeof(Plan), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	close(file);
	in_service = strcmp(program_invocation_short_name, "gpujoin_service") == 0;
}

static bool
fails(Kind kind, int error)
{
	if (plan == NULL || plan->kind != (int32_t) kind ||
		__atomic_sub_fetch(&plan->countdown, 1, __ATOMIC_SEQ_CST) != 0)
		return false;
	errno = error;
	return true;
}

static bool
memory_fails(void)
{
	if (in_service)
		return fails(SERVICE_MEMORY, ENOMEM);
	return plan != NULL && plan->backend == getpid() && fails(BACKEND_MEMORY, ENOMEM);
}

/* PostgreSQL itself calls none of these three on a local connection. */
int
connect(int socket, __CONST_SOCKADDR_ARG address, socklen_t size)
{
	return fails(MESSAGE, ECONNREFUSED) ? -1 : REAL(connect)(socket, address, size);
}

ssize_t
sendmsg(int socket, const struct msghdr *message, int flags)
{
	return fails(MESSAGE, EPIPE) ? -1 : REAL(sendmsg)(socket, message, flags);
}

ssize_t
recvmsg(int socket, struct msghdr *message, int flags)
{
	ssize_t size = REAL(recvmsg)(socket, message, flags);

	return size > 0 && fails(MESSAGE, ECONNRESET) ? -1 : size;
}

/* The CPU device's memory comes from here, and holds what no query may see. */
void *
malloc(size_t size)
{
	void *memory = memory_fails() ? NULL : __libc_malloc(size);

	return in_service && memory != NULL ? memset(memory, LEFTOVER_BYTE, size) : memory;
}

void *
calloc(size_t count, size_t size)
{
	return in_service && fails(VITAL_MEMORY, ENOMEM) ? NULL : __libc_calloc(count, size);
}

void *
mmap(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
	return memory_fails() ? MAP_FAILED : REAL(mmap)(address, size, protection, flags, file, offset);
}

int
memfd_create(const char *name, unsigned int flags)
{
	return memory_fails() ? -1 : REAL(memfd_create)(name, flags);
}

int
posix_fallocate(int file, off_t offset, off_t size)
{
	return memory_fails() ? ENOSPC : REAL(posix_fallocate)(file, offset, size);
}

int
pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*work)(void *),
			   void *argument)
{
	return memory_fails() ? EAGAIN : REAL(pthread_create)(thread, attributes, work, argument);
}

/* Of a backend's writes, only the one that enlarges a spill file is of a single byte. */
ssize_t
pwrite(int file, const void *data, size_t size, off_t offset)
{
	return (in_service || size == 1) && fails(DISK, ENOSPC)
			   ? -1
			   : REAL(pwrite)(file, data, size, offset);
}

ssize_t
pread(int file, void *data, size_t size, off_t offset)
{
	return in_service && fails(DISK, EIO) ? -1 : REAL(pread)(file, data, size, offset);
}
