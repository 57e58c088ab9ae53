#include "service/buffer.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "service/device.h"
#include "service/support.h"

#define LEAST_SIZE ((size_t) 256 << 10)
#define MOST_IDLE_BYTES ((size_t) 384 << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static SharedBuffer *idle;
static size_t idle_bytes;

static void
buffer_destroy(SharedBuffer *buffer)
{
	if (buffer->data != MAP_FAILED)
		munmap(buffer->data, buffer->size);
	if (buffer->descriptor >= 0)
		close(buffer->descriptor);
	free(buffer);
}

static SharedBuffer *
buffer_create(size_t size)
{
	SharedBuffer *buffer = host_allocate(1, sizeof(SharedBuffer));

	buffer->size = size;
	buffer->data = MAP_FAILED;
	buffer->descriptor = memfd_create("gpujoin", MFD_CLOEXEC);
	/* Allocating now turns a lack of memory into an error here, not a signal later. */
	if (buffer->descriptor >= 0 && posix_fallocate(buffer->descriptor, 0, (off_t) size) == 0)
		buffer->data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
							buffer->descriptor, 0);
	if (buffer->data != MAP_FAILED && device.pin(buffer->data, size))
		return buffer;
	buffer_destroy(buffer);
	return NULL;
}

static SharedBuffer *
take_idle(size_t size)
{
	SharedBuffer **link = &idle;
	SharedBuffer *found;

	pthread_mutex_lock(&lock);
	while (*link != NULL && (*link)->size != size)
		link = &(*link)->next_idle;
	if ((found = *link) != NULL)
	{
		*link = found->next_idle;
		idle_bytes -= size;
	}
	pthread_mutex_unlock(&lock);
	return found;
}

bool
buffer_reserve(SharedBuffer **buffer, size_t size)
{
	SharedBuffer *larger;

	if (*buffer != NULL && (*buffer)->size >= size)
		return true;
	if (size > device.report.memory_total)
		return false;
	size = next_power_of_two(GREATER(size, LEAST_SIZE));
	if ((larger = take_idle(size)) == NULL && (larger = buffer_create(size)) == NULL)
		return false;
	buffer_release(*buffer);
	*buffer = larger;
	return true;
}

void
buffer_release(SharedBuffer *buffer)
{
	bool kept;

	if (buffer == NULL)
		return;
	pthread_mutex_lock(&lock);
	kept = idle_bytes + buffer->size <= MOST_IDLE_BYTES;
	if (kept)
	{
		buffer->next_idle = idle;
		idle = buffer;
		idle_bytes += buffer->size;
	}
	pthread_mutex_unlock(&lock);
	if (!kept)
	{
		device.unpin(buffer->data);
		buffer_destroy(buffer);
	}
}
