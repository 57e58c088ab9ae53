#include "bench_sides.h"

#include <math.h>
#include <pthread.h>
#include <unistd.h>

#include "check.h"
#include "service/support.h"
#include "service/task.h"

#define CHUNK_ROWS ((uint64_t) 1 << 20)
#define MOST_THREADS 32
#define MOST_SIDE_COLUMNS 3
/* A prime above any row count, so its multiples visit every remainder. */
#define SHUFFLE_STRIDE 2654435761u
#define LOW_NIBBLES 0x0f0f0f0f0f0f0f0f
#define LETTERS 0x6161616161616161

typedef enum Salt
{
	SALT_PAYLOAD, /* plus the side */
	SALT_KEY = SIDES,
	SALT_KEY_HIGH,
	SALT_MATCH,
	SALT_SKEW
} Salt;

typedef struct Generation
{
	const JoinShape *shape;
	Sides *sides;
	uint64_t next_chunk; /* the sides take turns */
	bool out_of_memory;
	pthread_mutex_t lock;
} Generation;

/* One-to-one for each salt. */
static uint64_t
scramble(uint64_t number, Salt salt)
{
	return hash_mix(HASH_SEED * (salt + 1), number);
}

/* One-to-one. */
static uint32_t
scramble_32(uint32_t number)
{
	number = (number ^ (number >> 16)) * 0x7feb352d;
	number = (number ^ (number >> 15)) * 0x846ca68b;
	return number ^ (number >> 16);
}

static uint32_t
payload(int side, uint64_t row)
{
	return scramble(row, SALT_PAYLOAD + side) & INT32_MAX;
}

static uint64_t
shuffle(uint64_t number, uint64_t count)
{
	return number * SHUFFLE_STRIDE % count;
}

/* Inverts the density 1 / x from 0.5 to count + 0.5, which is close to Zipf 1.0. */
static uint64_t
zipf_rank(uint64_t random, uint64_t count)
{
	double rank = (pow(2.0 * (double) count + 1, (double) random * 0x1p-64) - 1) / 2;

	return LESSER((uint64_t) rank, count - 1);
}

static uint64_t
referred_id(const JoinShape *shape, uint64_t row)
{
	uint64_t random = scramble(row, SALT_SKEW);
	uint64_t rank = row;

	if (scramble(row, SALT_MATCH) % 100 >= shape->match_percent)
		return shape->rows + row;
	if (shape->skew == SKEW_ZIPF)
		rank = zipf_rank(random, shape->rows);
	else if (shape->skew == SKEW_HALF && random % 2 == 0)
		rank = 0;
	else if (shape->skew == SKEW_DUPLICATES)
		rank = shuffle(row, shape->rows) / DUPLICATES_A_KEY;
	return shuffle(rank, shape->rows);
}

static KdsHeader
number_header(int kind, int width)
{
	if (width == sizeof(int32_t))
		return (KdsHeader){.min = INT32_MIN, .max = INT32_MAX, .kind = kind, .width = width};
	return (KdsHeader){.min = INT64_MIN, .max = INT64_MAX, .kind = kind, .width = width};
}

static uint64_t
string_room(KeyShape key)
{
	return bytes_words(key.size) * sizeof(uint64_t);
}

static KdsHeader
key_header(KeyShape key, uint64_t rows)
{
	if (key.kind != VALUE_BYTES)
		return number_header(key.kind, key.size);
	return (KdsHeader){
		.heap_size = rows * string_room(key), .kind = key.kind, .width = sizeof(uint32_t)};
}

/* Letters, of which only the last 16 differ between keys. */
static void
write_string(Bytes *bytes, uint32_t size, uint64_t number)
{
	uint64_t *end = (uint64_t *) bytes + bytes_words(size);

	bytes->size = size;
	memset(bytes + 1, 'k', size);
	end[-2] = LETTERS + (number & LOW_NIBBLES);
	end[-1] = LETTERS + ((number >> 4) & LOW_NIBBLES);
	bytes_seal(bytes);
}

static void
write_key(KeyShape key, const KdsColumn *columns, uint32_t row, uint64_t id)
{
	uint64_t word = key.size == sizeof(int32_t) ? scramble_32(id) : scramble(id, SALT_KEY);

	if (key.kind == VALUE_BYTES)
	{
		uint64_t offset = row * string_room(key);

		write_string((Bytes *) (uintptr_t) (columns->base + offset), key.size, word);
		kds_store(columns->values, columns->width, row, offset);
	}
	else if (key.kind == VALUE_DECIMAL)
		((Value *) columns->values)[row] = (Value){
			(int64_t) word, (int64_t) scramble(id, SALT_KEY_HIGH) >> (128 - DECIMAL_BITS + 1)};
	else
		for (int column = 0; column < key.columns; column++)
			kds_store(columns[column].values, key.size, row,
					  column == 0 ? word : scramble(id, SALT_KEY_HIGH));
}

/* Lays out a chunk in `room`, which grows to hold it. */
static ChunkHead *
open_chunk(ChunkHead *room, KeyShape key, uint32_t rows, KdsColumn *columns)
{
	ChunkHead head = {.rows = rows, .column_count = key.columns + 1};
	KdsHeader headers[MOST_SIDE_COLUMNS];
	uint64_t offsets[MOST_SIDE_COLUMNS + 1] = {chunk_head_size(head.column_count)};
	ChunkHead *chunk;

	CHECK(head.column_count <= MOST_SIDE_COLUMNS);
	for (uint32_t at = 0; at < head.column_count; at++)
	{
		headers[at] =
			at < key.columns ? key_header(key, rows) : number_header(VALUE_WORD, PAYLOAD_WIDTH);
		offsets[at + 1] = offsets[at] + kds_size(&headers[at], rows);
	}
	CHECK((chunk = realloc(room, offsets[head.column_count])) != NULL);
	*chunk = head;
	for (uint32_t at = 0; at < head.column_count; at++)
	{
		chunk_headers(chunk)[at] = headers[at];
		columns[at] = kds_bind(&headers[at], rows, (char *) chunk + offsets[at]);
	}
	return chunk;
}

/* Returns these rows' part of the answer. */
static Answer
fill_chunk(const JoinShape *shape, int side, uint64_t first, uint32_t rows,
		   const KdsColumn *columns)
{
	const KdsColumn *payloads = &columns[shape->key.columns];
	bool refers = side == shape->referring_side;
	int other = SIDES - 1 - side;
	Answer answer = {0};

	for (uint32_t at = 0; at < rows; at++)
	{
		uint64_t row = first + at;
		uint64_t id = refers ? referred_id(shape, row) : row;

		write_key(shape->key, columns, at, id);
		kds_store(payloads->values, PAYLOAD_WIDTH, at, payload(side, row) - payloads->base);
		if (refers && id < shape->rows)
		{
			answer.rows++;
			answer.sums[side] += payload(side, row);
			answer.sums[other] += payload(other, id);
		}
	}
	return answer;
}

static void
keep_chunk(Generation *generation, Stream *stream, int side, const ChunkHead *chunk, Answer part)
{
	Sides *sides = generation->sides;
	Column *columns[MOST_SIDE_COLUMNS];

	if (!chunk_upload(stream, chunk, columns))
	{
		__atomic_store_n(&generation->out_of_memory, true, __ATOMIC_RELAXED);
		return;
	}
	pthread_mutex_lock(&generation->lock);
	input_add_chunk(&sides->inputs[side], columns, chunk->column_count);
	input_add_range(&sides->inputs[side], 0, chunk->rows);
	for (uint32_t column = 0; column < chunk->column_count; column++)
	{
		sides->bytes[side] += columns[column]->size;
		column_release(stream, columns[column]);
	}
	sides->answer.rows += part.rows;
	for (int summed = 0; summed < SIDES; summed++)
		sides->answer.sums[summed] += part.sums[summed];
	pthread_mutex_unlock(&generation->lock);
}

static void *
generate_chunks(void *argument)
{
	Generation *generation = argument;
	const JoinShape *shape = generation->shape;
	Stream *stream = stream_open(0);
	ChunkHead *chunk = NULL;

	while (!__atomic_load_n(&generation->out_of_memory, __ATOMIC_RELAXED))
	{
		uint64_t number = __atomic_fetch_add(&generation->next_chunk, 1, __ATOMIC_RELAXED);
		uint64_t first = number / SIDES * CHUNK_ROWS;
		int side = (int) (number % SIDES);
		KdsColumn columns[MOST_SIDE_COLUMNS] = {0};

		if (first >= shape->rows)
			break;
		chunk = open_chunk(chunk, shape->key, LESSER(CHUNK_ROWS, shape->rows - first), columns);
		keep_chunk(generation, stream, side, chunk,
				   fill_chunk(shape, side, first, chunk->rows, columns));
	}
	free(chunk);
	stream_close(stream);
	return NULL;
}

bool
sides_generate(Sides *sides, const JoinShape *shape)
{
	Generation generation = {.shape = shape, .sides = sides, .lock = PTHREAD_MUTEX_INITIALIZER};
	long count = LESSER(sysconf(_SC_NPROCESSORS_ONLN), MOST_THREADS);
	pthread_t threads[MOST_THREADS];

	*sides = (Sides){0};
	for (long at = 0; at < count; at++)
		CHECK(pthread_create(&threads[at], NULL, generate_chunks, &generation) == 0);
	for (long at = 0; at < count; at++)
		pthread_join(threads[at], NULL);
	return !generation.out_of_memory;
}

void
sides_free(Sides *sides)
{
	Stream *stream = stream_open(0);

	for (int side = 0; side < SIDES; side++)
		input_clear(stream, &sides->inputs[side]);
	device.wait(stream);
	stream_close(stream);
}

static uint32_t
chunk_width(const Input *input)
{
	return input->column_count / input->chunk_count;
}

void
sides_feed(Sides *sides, int side, uint64_t task)
{
	Input *input = &sides->inputs[side];

	CHECK(task_add_input(task, side, chunk_width(input), input));
}
