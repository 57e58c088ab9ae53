/*
 * A message that is cut, malformed or out of turn is refused, and the connection goes on.
 */
#include <poll.h>

#include "grouping.h"
#include "pieces.h"
#include "protocol/channel.h"

#define CHECK_REFUSED(request, payload) CHECK(is_refused(request, payload))

static const Request begin = {.kind = REQUEST_BEGIN};
static const Request offer = {.kind = REQUEST_FEED};

static bool
is_refused(Request request, Message payload)
{
	Reply reply = client_request(request, payload);

	return reply.kind == REPLY_FAILED && reply.value == FAILURE_PROTOCOL;
}

static Chain
small_chain(void)
{
	return (Chain){generate_table(PAGE_ROWS, 9, KEYS_WITH_NULLS),
				   1,
				   {{.inner = generate_table(9, 9, KEYS_UNIQUE), .condition = BY_HOST}}};
}

static Message
small_piece(void)
{
	return pack_piece(generate_table(2 * PAGE_ROWS, 9, KEYS_WITH_NULLS),
					  (PieceHead){.table = table_key(1), .page_count = 2}, 0);
}

static void
check_every_cut(Request request, Message whole)
{
	for (uint64_t size = 0; size < whole.size; size++)
		CHECK_REFUSED(request, ((Message){whole.data, size}));
	CHECK_EQUAL(client_request(request, whole).kind, REPLY_DONE);
	message_append(&whole, NULL, KDS_ALIGNMENT);
	CHECK_REFUSED(request, whole);
}

TEST(messages_that_are_cut_or_too_long)
{
	Chain chain = small_chain();
	Message query = {0};

	message_append(&query, &(ResidentQuery){.column_count = 1, .segment_count = 1},
				   sizeof(ResidentQuery));
	message_append(&query, NULL, sizeof(ColumnKey) + sizeof(SegmentMap));
	check_every_cut(begin, plan_serialize(chain_plan(&chain)));
	check_every_cut(offer, small_piece());
	check_every_cut((Request){.kind = REQUEST_RESIDENT}, query);
	check_chain(&chain, chain_plan(&chain));
}

static Op *
first_op(const Plan *plan)
{
	return (Op *) plan->arrays[ARRAY_OPS].data;
}

/* Each statement spoils a fresh plan of one depth. */
#define CHECK_SPOILED_PLAN(statement) \
	do \
	{ \
		Plan *plan = chain_plan(&chain); \
		PipelineSpec *probe = &plan_pipelines(plan)[1]; \
		StepSpec *steps = &plan_steps(plan)[probe->steps.first]; \
\
		(void) steps; \
		statement; \
		describe_case("%s", #statement); \
		CHECK_REFUSED(begin, plan_serialize(plan)); \
	} while (0)

TEST(messages_with_a_malformed_task)
{
	Chain chain = small_chain();

	CHECK_SPOILED_PLAN(probe->steps.count = 0);
	CHECK_SPOILED_PLAN(probe->steps.count++);
	CHECK_SPOILED_PLAN(probe->steps.count--);
	CHECK_SPOILED_PLAN(probe->outputs.first = UINT32_MAX);
	CHECK_SPOILED_PLAN(probe->accumulators.count = 1);
	CHECK_SPOILED_PLAN(probe->key_count = 100);
	CHECK_SPOILED_PLAN(probe->kept = true);
	CHECK_SPOILED_PLAN(probe->sink = SINK_GROUPS);
	CHECK_SPOILED_PLAN(plan_pipelines(plan)[0].key_count = MAX_JOIN_KEYS + 1);
	CHECK_SPOILED_PLAN(plan_pipelines(plan)[0].sink = SINK_RESULT);
	CHECK_SPOILED_PLAN(steps[0].inner = 1);
	CHECK_SPOILED_PLAN(steps[0].relation = MAX_DEPTHS + 1);
	CHECK_SPOILED_PLAN(steps[0].ops.count = 1000);
	CHECK_SPOILED_PLAN(steps[1].kind = STAGE_FILTER);
	CHECK_SPOILED_PLAN(steps[1].questions.first = 1000);
	CHECK_SPOILED_PLAN(steps[1].result_count = MAX_REGISTERS + 1);
	CHECK_SPOILED_PLAN(steps[2].kind = STAGE_FILTER);
	CHECK_SPOILED_PLAN(first_op(plan)->code = LAST_OP + 1);
	CHECK_SPOILED_PLAN(first_op(plan)->result = MAX_REGISTERS);
	CHECK_SPOILED_PLAN(first_op(plan)->column.column = MOST_COLUMNS);
	CHECK_SPOILED_PLAN(first_op(plan)->column.relation = 1);
	CHECK_SPOILED_PLAN(first_op(plan)->code = OP_LIKE);
	CHECK_SPOILED_PLAN(((Output *) plan->arrays[ARRAY_OUTPUTS].data)->width = 3);
	check_chain(&chain, chain_plan(&chain));
}

#define CHECK_SPOILED_PIECE(statement) \
	do \
	{ \
		Message message = small_piece(); \
		ChunkHead *chunk = (ChunkHead *) message.data; \
		PieceHead *head = (PieceHead *) (message.data + chunk_columns_end(chunk)); \
		PieceEntry *entries = (PieceEntry *) (message.data + message.size) - head->page_count; \
\
		(void) entries; \
		statement; \
		describe_case("%s", #statement); \
		CHECK_REFUSED(offer, message); \
	} while (0)

TEST(messages_with_a_malformed_chunk)
{
	CHECK_SPOILED_PIECE(chunk->rows = UINT32_MAX);
	CHECK_SPOILED_PIECE(chunk->column_count = UINT32_MAX);
	CHECK_SPOILED_PIECE(chunk->piece_size = UINT64_MAX);
	CHECK_SPOILED_PIECE(chunk_headers(chunk)[KEY_TEXT].heap_size = UINT64_MAX);
	CHECK_SPOILED_PIECE(head->page_count = 0);
	CHECK_SPOILED_PIECE(head->page_count = UINT32_MAX);
	CHECK_SPOILED_PIECE(head->segment = UINT32_MAX);
	CHECK_SPOILED_PIECE(entries[1].page = SEGMENT_PAGES);
	CHECK_SPOILED_PIECE(entries[1].end_row++);
	CHECK_SPOILED_PIECE(entries[1].end_row = entries[0].end_row - 1);
}

/* The sanitizers are the judge of what the service made of them. */
TEST(messages_with_random_damage_leave_the_service_sound)
{
	Chain chain = small_chain();
	Message whole[] = {plan_serialize(chain_plan(&chain)), small_piece()};
	uint32_t refused = 0;

	for (uint32_t round = 0; round < scaled(20000); round++)
	{
		Message message = whole[round % 2];
		char *byte = message.data + random_below(message.size);
		char before = *byte;

		*byte = (char) random_word();
		refused += is_refused(round % 2 == 0 ? begin : offer, message);
		*byte = before;
	}
	CHECK(refused > scaled(500));
	check_chain(&chain, chain_plan(&chain));
}

TEST(messages_with_an_impossible_width)
{
	Rows *rows = rows_new("w");
	Message chunk;

	/* Alignment gives three bytes a value the same size as four. */
	ADD_ROW(rows, NUMBER(0));
	ADD_ROW(rows, NUMBER(1 << 20));
	chunk = pack_rows(rows, 0, rows->count);
	chunk_headers((ChunkHead *) chunk.data)->width = 3;
	CHECK_REFUSED(offer, chunk);
}

TEST(messages_out_of_turn)
{
	Chain chain = small_chain();
	Message spec = plan_serialize(chain_plan(&chain));
	Message rows = pack_rows(chain.source, 0, chain.source->count);
	Request run = {.kind = REQUEST_RUN, .pipeline = 1, .flags = RUN_LAST};
	uint64_t task;

	CHECK_REFUSED(begin, NO_PAYLOAD);
	CHECK_REFUSED(run, rows);
	CHECK_REFUSED(((Request){.kind = REQUEST_FORGET + 100}), rows);
	CHECK_REFUSED(((Request){.kind = REQUEST_FEED, .size = UINT64_MAX}), NO_PAYLOAD);
	CHECK_EQUAL(
		client_request((Request){.kind = REQUEST_RESERVE, .size = UINT64_MAX}, NO_PAYLOAD).value,
		FAILURE_DEVICE_MEMORY);

	task = client_begin(spec);
	CHECK_REFUSED(((Request){.kind = REQUEST_FEED, .task = task + 1}), rows);
	CHECK_REFUSED(((Request){.kind = REQUEST_FEED, .task = task, .pipeline = 2}), rows);
	CHECK_REFUSED(((Request){.kind = REQUEST_FEED, .task = task}), pack_rows(rows_new("w"), 0, 0));
	CHECK_REFUSED(((Request){.kind = REQUEST_RUN, .pipeline = 2}), NO_PAYLOAD);
	/* Its inner side is not built. */
	CHECK_REFUSED(run, NO_PAYLOAD);
	client_begin(spec);
	CHECK_REFUSED(((Request){.kind = REQUEST_ANSWER}), rows);
	/* Its groups are not finished. */
	client_begin(plan_serialize(grouping_plan(chain.source, KEY_DENSE, 1)));
	CHECK_REFUSED(run, NO_PAYLOAD);
	check_chain(&chain, chain_plan(&chain));
}

TEST(messages_with_a_layout)
{
	Chain chain = small_chain();
	const Plan *plan = chain_plan(&chain);
	Message rows = pack_rows(chain.source, 0, chain.source->count);
	uint32_t count = ((const ChunkHead *) rows.data)->column_count;
	ColumnOrigin origins[MAX_REGISTERS] = {0};
	Message layout = {(char *) origins, count * sizeof(ColumnOrigin)};
	Request setting = {.kind = REQUEST_LAYOUT, .pipeline = 1};
	Request feeding = {REQUEST_FEED, 1, .task = client_begin(plan_serialize(plan))};

	CHECK_REFUSED(setting, ((Message){layout.data, layout.size - 1}));
	CHECK_EQUAL(client_request(setting, layout).kind, REPLY_DONE);
	CHECK_EQUAL(client_request(feeding, rows).kind, REPLY_DONE);
	origins[0] = (ColumnOrigin){NOT_FED, VALUE_BYTES, 0};
	client_request(setting, layout);
	CHECK_EQUAL(client_request(feeding, rows).kind, REPLY_DONE);
	CHECK_REFUSED(feeding, pack_rows(rows_new(""), 0, 0));
	origins[0].kind++;
	client_request(setting, layout);
	CHECK_REFUSED(feeding, rows);
	origins[0].fed = (int32_t) count;
	client_request(setting, layout);
	CHECK_REFUSED(feeding, rows);
	check_chain(&chain, plan);
}

TEST(messages_that_feed_a_finished_pipeline)
{
	const Rows *source = generate_table(9, 9, KEYS_UNIQUE);
	Execution execution = execute(grouping_plan(source, KEY_DENSE, 1));

	execution_feed_and_run(&execution, 0);
	CHECK_EQUAL(execution.failure, FAILURE_PROTOCOL);
}

TEST(messages_of_the_wrong_size_end_the_connection)
{
	Chain chain = small_chain();
	struct pollfd watched = {.fd = client_socket(), .events = POLLIN};
	Reply reply;

	check_chain(&chain, chain_plan(&chain));
	CHECK(channel_send(client_socket(), &begin, sizeof(begin) - 1, NO_DESCRIPTOR));
	CHECK_EQUAL(poll(&watched, 1, -1), 1);
	CHECK_EQUAL(channel_receive(client_socket(), &reply, sizeof(reply), NULL), RECEIVED_END);
	client_disconnect();
	client_connect();
}
