#include "service/join_table.h"

#include "service/support.h"

/* A direct index may be this much sparser than its keys, or else this small. */
#define DIRECT_KEYS_A_ROW 16
#define DIRECT_SMALL_RANGE ((uint64_t) 1 << 22)

static void
choose_kind(JoinTable *table, const RowStore *rows)
{
	uint64_t low = ~rows->status->key_low;
	uint64_t high = rows->status->key_high;
	uint64_t span = low <= high ? high - low : 0;
	uint64_t affordable = budget_share(rows->owner->budget, UINT64_MAX) / sizeof(uint32_t);
	uint64_t worthwhile = GREATER((uint64_t) table->rows * DIRECT_KEYS_A_ROW, DIRECT_SMALL_RANGE);

	/* Below four keys a row, the index is smaller than the hash table would be. */
	affordable = GREATER(affordable, (uint64_t) table->rows * 4);
	if (table->key_count == 1 && table->key_kinds[0] == VALUE_WORD &&
		span < LESSER(LESSER(worthwhile, affordable), INT32_MAX))
	{
		table->kind = TABLE_DIRECT;
		table->low = low <= high ? (int64_t) (low ^ SIGN_BIT) : 0;
		table->size = span + 1;
	}
	else
	{
		table->kind = TABLE_HASH;
		table->size = next_power_of_two(2 * (uint64_t) table->rows + 1);
	}
}

static bool
allocate_slots(JoinTable *table, Owner *owner)
{
	uint64_t bitmap_words = ROUND_UP(table->size, 1024) / 32;

	if (table->kind == TABLE_HASH)
		return (table->slots =
					memory_allocate_zeros(owner, table->size * sizeof(uint64_t), CHARGED)) != NULL;
	table->bitmap =
		memory_allocate_zeros(owner, (bitmap_words + table->size) * sizeof(uint32_t), CHARGED);
	if (table->bitmap == NULL)
		return false;
	table->index = table->bitmap + bitmap_words;
	return true;
}

/* Runs the kernels from `first` to `last` over the rows, and waits for them. */
static bool
run_passes(TableBuild *build, const KdsColumn *keys, Budget *budget, BuildStatus *status,
		   Arguments *arguments, ItemKernel first, ItemKernel last)
{
	Sent sent;

	do
	{
		arguments_begin(arguments);
		build->status = arguments_mirror(arguments, status, sizeof(*status));
		build->table.columns =
			arguments_put(arguments, keys, build->table.key_count * sizeof(KdsColumn));
	} while ((sent = arguments_send(arguments)) == ARGUMENTS_AGAIN);
	if (sent != ARGUMENTS_SENT)
		return budget_fail(budget, FAILURE_DEVICE_MEMORY);
	for (ItemKernel kernel = first; kernel <= last; kernel++)
		device_run_items(arguments->stream, (ItemLaunch){.kernel = kernel, .build = *build},
						 build->table.rows);
	arguments_collect(arguments);
	return true;
}

bool
join_table_build(JoinTable *table, RowStore *rows, int key_count, Arguments *arguments)
{
	Owner *owner = rows->owner;
	TableBuild build = {.table = {.rows = row_store_rows(rows), .key_count = key_count}};
	BuildStatus status = {0};
	uint64_t word_a_row = (uint64_t) build.table.rows * sizeof(uint32_t);

	*table = build.table;
	if (key_count == 0)
		return true;
	for (int key = 0; key < key_count; key++)
		build.table.key_kinds[key] = rows->outputs[key].from.kind;
	choose_kind(&build.table, rows);
	if (!allocate_slots(&build.table, owner) ||
		(build.table.repeats = memory_allocate_zeros(owner, word_a_row, CHARGED)) == NULL ||
		(build.first_rows = memory_allocate(owner, 2 * word_a_row, CHARGED)) == NULL)
		return false;
	build.ranks = build.first_rows + build.table.rows;
	if (!run_passes(&build, rows->columns, owner->budget, &status, arguments, KERNEL_TABLE_INSERT,
					KERNEL_TABLE_INSERT))
		return false;

	if (status.has_repeats)
	{
		if ((build.table.offsets = memory_allocate(owner, 2 * word_a_row, CHARGED)) == NULL)
			return false;
		build.table.list = build.table.offsets + build.table.rows;
		if (!run_passes(&build, rows->columns, owner->budget, &status, arguments,
						KERNEL_TABLE_RESERVE, KERNEL_TABLE_LIST))
			return false;
	}
	else
	{
		memory_release(owner, build.table.repeats);
		build.table.repeats = NULL;
	}
	memory_release(owner, build.first_rows);
	*table = build.table;
	return true;
}

uint32_t *
join_table_number(const RowStore *rows, const ColumnId *keys, int key_count, Owner *owner,
				  Arguments *arguments, uint32_t *distinct)
{
	TableBuild build = {
		.table = {.rows = row_store_rows(rows), .kind = TABLE_HASH, .key_count = key_count}};
	BuildStatus status = {0};
	KdsColumn columns[MAX_JOIN_KEYS];
	uint64_t word_a_row = (uint64_t) build.table.rows * sizeof(uint32_t);

	for (int key = 0; key < key_count; key++)
	{
		columns[key] = rows->columns[keys[key].column];
		build.table.key_kinds[key] = keys[key].kind;
	}
	build.table.size = next_power_of_two(2 * (uint64_t) build.table.rows + 1);
	if (!allocate_slots(&build.table, owner) ||
		(build.first_rows = memory_allocate(owner, word_a_row, CHARGED)) == NULL ||
		(build.ranks = memory_allocate(owner, word_a_row, CHARGED)) == NULL ||
		!run_passes(&build, columns, owner->budget, &status, arguments, KERNEL_IDS_CLAIM,
					KERNEL_IDS_SHARE))
		return NULL;
	memory_release(owner, build.table.slots);
	memory_release(owner, build.first_rows);
	*distinct = status.listed;
	return build.ranks;
}
