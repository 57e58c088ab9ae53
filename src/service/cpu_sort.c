#include "service/cpu_sort.h"

#include "service/support.h"
#include "service/thread_pool.h"

#define DIGIT_BITS 8
#define DIGITS (1 << DIGIT_BITS)
#define ROWS_A_PART 65536u

typedef struct Pass
{
	RowSort sorting;
	uint32_t (*places)[DIGITS]; /* for each part: first how many rows have a digit, then where */
	int shift;
} Pass;

static uint32_t
part_end(const Pass *pass, uint32_t part)
{
	return LESSER((part + 1) * ROWS_A_PART, pass->sorting.count);
}

static void
count_part(void *workspace, const void *argument, uint32_t part)
{
	const Pass pass = *(const Pass *) argument;

	(void) workspace;
	memset(pass.places[part], 0, sizeof(pass.places[part]));
	for (uint32_t at = part * ROWS_A_PART; at < part_end(&pass, part); at++)
		pass.places[part][(pass.sorting.keys[at] >> pass.shift) % DIGITS]++;
}

static void
move_part(void *workspace, const void *argument, uint32_t part)
{
	const Pass pass = *(const Pass *) argument;

	(void) workspace;
	for (uint32_t at = part * ROWS_A_PART; at < part_end(&pass, part); at++)
	{
		uint32_t to = pass.places[part][(pass.sorting.keys[at] >> pass.shift) % DIGITS]++;

		pass.sorting.spare_keys[to] = pass.sorting.keys[at];
		pass.sorting.spare_rows[to] = pass.sorting.rows[at];
	}
}

/* Returns false if all rows have the same digit. */
static bool
counts_to_places(const Pass *pass, uint32_t parts)
{
	uint32_t next = 0;

	for (int digit = 0; digit < DIGITS; digit++)
	{
		uint32_t first = next;

		for (uint32_t part = 0; part < parts; part++)
		{
			uint32_t count = pass->places[part][digit];

			pass->places[part][digit] = next;
			next += count;
		}
		if (next - first == pass->sorting.count)
			return false;
	}
	return true;
}

bool
cpu_sort(Stream *stream, RowSort *sorting)
{
	uint32_t parts = (sorting->count + ROWS_A_PART - 1) / ROWS_A_PART;
	Pass pass = {*sorting, host_allocate(parts, sizeof(*pass.places)), 0};

	for (; pass.shift < sorting->bits; pass.shift += DIGIT_BITS)
	{
		RowSort from = pass.sorting;

		thread_pool_run(stream->own, count_part, &pass, parts);
		if (!counts_to_places(&pass, parts))
			continue;
		thread_pool_run(stream->own, move_part, &pass, parts);
		pass.sorting = (RowSort){from.spare_keys, from.keys,  from.spare_rows,
								 from.rows,		  from.count, from.bits};
	}
	*sorting = pass.sorting;
	free(pass.places);
	return true;
}
