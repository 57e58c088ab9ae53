/*
 * The similarity join: against a plain comparison of all pairs, and against the CPU's kernels.
 */
#include <math.h>

#include "check.h"
#include "client.h"
#include "protocol/similar_messages.h"

#define DIMENSIONS 16
#define UNIVERSE 64
#define ROWS_A_FAMILY 12
#define K 5

/* A set is also kept as a bit for each element. */
typedef struct Values
{
	SimilarKind kind;
	uint32_t count;
	SimilarRow *rows;
	uint32_t *words;
	uint32_t word_count;
	uint64_t *members;
} Values;

static void
add_set(Values *values, uint32_t row, uint64_t members)
{
	values->members[row] = members;
	for (uint32_t element = 0; element < UNIVERSE; element++)
		if (members >> element & 1)
		{
			if (values->kind == SIMILAR_WIDE_SETS)
				values->words[values->word_count++] = 7;
			values->words[values->word_count++] = element * 0x4000001;
			values->rows[row].size++;
		}
}

static void
add_vector(Values *values, uint32_t row, uint64_t members)
{
	float *parts = (float *) values->words + values->word_count;
	double squares = 0;

	for (int at = 0; at < DIMENSIONS; at++)
	{
		parts[at] = (float) __builtin_popcountll(members >> 4 * at & 15) - 0.75f;
		squares += parts[at] * parts[at];
	}
	for (int at = 0; at < DIMENSIONS; at++)
		parts[at] /= (float) sqrt(squares);
	values->word_count += values->rows[row].size = DIMENSIONS;
}

static uint64_t
sparse_word(int halvings)
{
	uint64_t word = UINT64_MAX;

	while (halvings-- > 0)
		word &= random_word();
	return word;
}

/* Families of rows that differ a little, or not at all. */
static Values
random_values(SimilarKind kind, uint32_t count)
{
	Values values = {kind,
					 count,
					 scratch_allocate(count, sizeof(SimilarRow)),
					 scratch_allocate(count, sizeof(uint64_t) * UNIVERSE),
					 0,
					 scratch_allocate(count, sizeof(uint64_t))};
	uint64_t family = 0;

	for (uint32_t row = 0; row < count; row++)
	{
		family = row % ROWS_A_FAMILY == 0 ? sparse_word(2) : family;
		values.rows[row].start = values.word_count;
		(kind == SIMILAR_VECTORS ? add_vector : add_set)(&values, row,
														 (family ^ sparse_word(5)) | 1);
	}
	return values;
}

static double
true_similarity(const Values *values, uint32_t left, uint32_t right)
{
	const float *parts = (const float *) values->words;
	double product = 0;

	if (values->kind != SIMILAR_VECTORS)
		return (double) __builtin_popcountll(values->members[left] & values->members[right]) /
			   __builtin_popcountll(values->members[left] | values->members[right]);
	for (int at = 0; at < DIMENSIONS; at++)
		product += (double) parts[left * DIMENSIONS + at] * parts[right * DIMENSIONS + at];
	return product;
}

static Reply
begin_self_join(const Values *values, SimilarMethod method, double recall, uint64_t memory)
{
	SimilarSpec spec = {.kind = values->kind,
						.method = method,
						.dimensions = values->kind == SIMILAR_VECTORS ? DIMENSIONS : 0,
						.k = K,
						.recall = recall,
						.seed = 3,
						.memory = memory,
						.right_rows = values->count,
						.is_self_join = true,
						.is_one_batch = true};
	SimilarPiece *piece;

	client_request((Request){.kind = REQUEST_RESERVE, .size = SIMILAR_BUFFER_SIZE}, NO_PAYLOAD);
	memcpy(client_payload(), &spec, sizeof(spec));
	CHECK_EQUAL(
		client_request((Request){.kind = REQUEST_SIMILAR, .size = sizeof(spec)}, NO_PAYLOAD).kind,
		REPLY_HUNGRY);
	piece = client_payload();
	*piece =
		(SimilarPiece){0, values->count, values->word_count, values->count, values->word_count};
	memcpy(piece + 1, values->rows, values->count * sizeof(SimilarRow));
	memcpy((SimilarRow *) (piece + 1) + values->count, values->words,
		   values->word_count * sizeof(uint32_t));
	return client_request((Request){.kind = REQUEST_RUN}, NO_PAYLOAD);
}

static Reply
skip_progress(Reply reply)
{
	while (reply.kind == REPLY_PROGRESS)
		reply = client_request((Request){.kind = REQUEST_RUN}, NO_PAYLOAD);
	return reply;
}

static Neighbour *
self_join(const Values *values, SimilarMethod method, double recall)
{
	/* Room for the fewest tables. */
	uint64_t memory =
		values->word_count * sizeof(uint32_t) + values->count * 210 + SIMILAR_SPARE_MEMORY;
	Neighbour *lists = scratch_allocate(values->count, K * sizeof(Neighbour));
	Reply reply = skip_progress(begin_self_join(values, method, recall, memory));

	CHECK_EQUAL(reply.kind, REPLY_ROWS);
	CHECK_EQUAL(reply.size, values->count * sizeof(Neighbour) * K);
	memcpy(lists, client_payload(), reply.size);
	CHECK_EQUAL(client_request((Request){.kind = REQUEST_RUN}, NO_PAYLOAD).kind, REPLY_DONE);
	return lists;
}

/* Also checks that each similarity is true, and that each list descends. */
static double
checked_recall(const Values *values, const Neighbour *lists)
{
	uint32_t hits = 0;

	for (uint32_t at = 0; at < values->count * K; at++)
	{
		uint32_t left = at / K;
		uint32_t better = 0;
		double similarity;

		if (lists[at] == 0)
			continue;
		CHECK(neighbour_row(lists[at]) != left && neighbour_row(lists[at]) < values->count);
		CHECK(at % K == 0 || lists[at] < lists[at - 1]);
		similarity = true_similarity(values, left, neighbour_row(lists[at]));
		CHECK(fabs(similarity - neighbour_similarity(lists[at])) < 1e-6);
		for (uint32_t right = 0; right < values->count; right++)
			better += right != left && true_similarity(values, left, right) > similarity + 1e-6;
		hits += better < K;
	}
	return (double) hits / (values->count * K);
}

TEST(similar_rows_are_found_by_both_methods)
{
	for (SimilarKind kind = SIMILAR_SETS; kind <= SIMILAR_VECTORS; kind++)
	{
		Values values = random_values(kind, quick ? 77 : 301);

		describe_case("kind %d", kind);
		CHECK(checked_recall(&values, self_join(&values, SIMILAR_EXACT, 1)) == 1);
		CHECK(checked_recall(&values, self_join(&values, SIMILAR_LSH, 0.95)) >= 0.95);
	}
}

/* One round misses some neighbours, and it must be the same ones. */
TEST(similar_rows_are_the_same_as_on_one_cpu_thread)
{
	Device tested = device;
	Values values[] = {random_values(SIMILAR_SETS, 1100), random_values(SIMILAR_VECTORS, 1100)};

	for (uint32_t at = 0; at < LENGTH(values); at++)
	{
		const Neighbour *lists = self_join(&values[at], SIMILAR_LSH, 0.01);
		size_t size = values[at].count * sizeof(Neighbour) * K;

		client_disconnect();
		device_open_cpu(1, 1);
		client_connect();
		CHECK(memcmp(lists, self_join(&values[at], SIMILAR_LSH, 0.01), size) == 0);
		CHECK(memcmp(lists, self_join(&values[at], SIMILAR_EXACT, 1), size) != 0);
		client_disconnect();
		device = tested;
		client_connect();
	}
}

TEST(similar_join_fails_cleanly)
{
	Values values = random_values(SIMILAR_SETS, 100);
	uint64_t inputs = values.count * sizeof(SimilarRow) + values.word_count * sizeof(uint32_t);

	/* Each bound stops it at a later allocation. */
	for (uint64_t memory = 0; memory < inputs + 16000; memory += 2000)
	{
		Reply reply = skip_progress(begin_self_join(&values, SIMILAR_LSH, 0.95, memory));

		CHECK_EQUAL(reply.kind, REPLY_FAILED);
		CHECK_EQUAL(reply.value, FAILURE_WORK_MEM);
		CHECK_EQUAL(memory_in_use(), 0);
	}
	values.rows[50].size++;
	CHECK_EQUAL(begin_self_join(&values, SIMILAR_LSH, 0.95, 1 << 20).value, FAILURE_PROTOCOL);
}

TEST(similar_join_refuses_a_broken_spec)
{
	size_t fields[] = {offsetof(SimilarSpec, is_self_join),
					   offsetof(SimilarSpec, is_one_batch),
					   offsetof(SimilarSpec, kind),
					   offsetof(SimilarSpec, method),
					   offsetof(SimilarSpec, k) + 1,
					   offsetof(SimilarSpec, dimensions),
					   offsetof(SimilarSpec, min_similarity) + 3,
					   offsetof(SimilarSpec, recall) + 7};

	client_request((Request){.kind = REQUEST_RESERVE, .size = SIMILAR_BUFFER_SIZE}, NO_PAYLOAD);
	for (uint32_t at = 0; at < LENGTH(fields); at++)
	{
		SimilarSpec *spec = client_payload();
		Reply reply;

		describe_case("byte %zu", fields[at]);
		*spec = (SimilarSpec){.k = K, .recall = 0.5, .memory = 1 << 20};
		((uint8_t *) spec)[fields[at]] = 0x7f;
		reply =
			client_request((Request){.kind = REQUEST_SIMILAR, .size = sizeof(*spec)}, NO_PAYLOAD);
		CHECK_EQUAL(reply.kind, REPLY_FAILED);
		CHECK_EQUAL(reply.value, FAILURE_PROTOCOL);
	}
}
