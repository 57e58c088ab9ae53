#include "service/cpu_memory.h"

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE ((size_t) 2 << 20)
#define LEAST_LARGE_SIZE (2 * HUGE_PAGE)
#define KEPT_BY_MALLOC (32 << 20)
#define MOST_IDLE_BLOCKS 64

typedef struct IdleBlock
{
	void *address;
	size_t size;
} IdleBlock;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static IdleBlock idle[MOST_IDLE_BLOCKS]; /* oldest first */
static int idle_count;
static uint64_t idle_bytes;
static uint64_t most_idle_bytes;

/* The lesser of `limit` and the number in a file, if it holds one. */
static uint64_t
limited_by_file(uint64_t limit, const char *path)
{
	FILE *file = fopen(path, "re");
	char line[32];
	uint64_t number = 0;

	if (file == NULL)
		return limit;
	if (fgets(line, sizeof(line), file) != NULL)
		number = strtoull(line, NULL, 10);
	(void) fclose(file);
	return number > 0 ? LESSER(limit, number) : limit;
}

uint64_t
cpu_memory_limit(void)
{
	uint64_t limit = (uint64_t) sysconf(_SC_PHYS_PAGES) * (uint64_t) sysconf(_SC_PAGESIZE);
	FILE *groups = fopen("/proc/self/cgroup", "re");
	char line[1024];
	char path[sizeof(line) + 64];

	while (groups != NULL && fgets(line, sizeof(line), groups) != NULL)
	{
		bool unified = strncmp(line, "0::", 3) == 0;
		char *group = strchr(line, '/');

		if (group == NULL || (!unified && strstr(line, ":memory:") == NULL))
			continue;
		for (char *end = group + strcspn(group, "\n"); end != NULL; end = strrchr(group, '/'))
		{
			*end = '\0';
			(void) snprintf(path, sizeof(path), "/sys/fs/cgroup%s%s/%s", unified ? "" : "/memory",
							group, unified ? "memory.max" : "memory.limit_in_bytes");
			limit = limited_by_file(limit, path);
		}
	}
	if (groups != NULL)
		(void) fclose(groups);
	return limit;
}

void
cpu_memory_open(uint64_t most_idle)
{
	most_idle_bytes = most_idle;
	mallopt(M_MMAP_THRESHOLD, KEPT_BY_MALLOC);
	mallopt(M_TRIM_THRESHOLD, KEPT_BY_MALLOC);
}

static void *
take_idle(int at)
{
	void *address = idle[at].address;

	idle_bytes -= idle[at].size;
	memmove(idle + at, idle + at + 1, (--idle_count - at) * sizeof(IdleBlock));
	return address;
}

void *
cpu_memory_allocate(size_t size)
{
	void *address = NULL;

	if (size < LEAST_LARGE_SIZE)
		return malloc(size);
	size = ROUND_UP(size, HUGE_PAGE);
	pthread_mutex_lock(&lock);
	for (int at = idle_count - 1; address == NULL && at >= 0; at--)
		if (idle[at].size >= size && idle[at].size <= size + size / 4)
			address = take_idle(at);
	pthread_mutex_unlock(&lock);
	if (address == NULL && (address = aligned_alloc(HUGE_PAGE, size)) != NULL)
		(void) madvise(address, size, MADV_HUGEPAGE);
	return address;
}

void
cpu_memory_release(void *address)
{
	IdleBlock block = {address, malloc_usable_size(address) / HUGE_PAGE * HUGE_PAGE};

	if (block.size < LEAST_LARGE_SIZE || block.size > most_idle_bytes ||
		(uintptr_t) address % HUGE_PAGE != 0)
	{
		free(address);
		return;
	}
	/* The kernel takes the pages back if anything else needs them. */
	(void) madvise(address, block.size, MADV_FREE);
	pthread_mutex_lock(&lock);
	while (idle_count == MOST_IDLE_BLOCKS || idle_bytes + block.size > most_idle_bytes)
		free(take_idle(0));
	idle[idle_count++] = block;
	idle_bytes += block.size;
	pthread_mutex_unlock(&lock);
}
