#include "service/join_table.h"

#include "service/radix.h"
#include "service/support.h"
#include "service/tree.h"

/* A direct index may be this much sparser than its keys, or else this small. */
#define DIRECT_KEYS_A_ROW 16
#define DIRECT_SMALL_RANGE ((uint64_t) 1 << 22)
#define LEAST_PARTITION_SLOTS 64

/* A table being built. */
typedef struct Builder
{
	TableBuild build;
	BuildStatus status;
	const KdsColumn *keys;
	Owner *owner;
	Arguments *arguments;
} Builder;

static uint64_t
slot_count(const JoinTable *table)
{
	return ((uint64_t) table->slot_mask + 1) * table->partitions;
}

static void
choose_one_partition(JoinTable *table)
{
	bool is_narrow = table->key_count == 1 &&
					 (table->key_kinds[0] == VALUE_WORD || table->key_kinds[0] == VALUE_FLOAT);

	table->kind = is_narrow ? TABLE_LINEAR : TABLE_BUCKETS;
	table->partitions = 1;
	table->slot_mask = GREATER(next_power_of_two(2 * (uint64_t) table->rows), BUCKET_SLOTS) - 1;
	table->home_mask =
		is_narrow ? table->slot_mask : table->slot_mask / BUCKET_SLOTS * BUCKET_SLOTS;
}

/* Partitions are half full on average. A low gpujoin.radix_rows makes them small too. */
static void
consider_radix(JoinTable *table, const PipelineRun *run)
{
	uint64_t least = radix_least_rows(run->task);
	uint32_t slots =
		LESSER(GREATER(next_power_of_two(2 * least), LEAST_PARTITION_SLOTS), MOST_PARTITION_SLOTS);
	JoinTable radix = *table;

	radix.kind = TABLE_RADIX;
	radix.partitions = 2 * (uint64_t) table->rows / slots + 1;
	radix.slot_mask = radix.home_mask = slots - 1;
	if (table->rows >= least &&
		budget_room(&run->task->budget) >=
			(radix_copy_size(run->store.columns, run->store.column_count, table->rows) +
			 slot_count(&radix) * sizeof(uint64_t) + 4 * sizeof(uint32_t) * table->rows))
		*table = radix;
}

static void
choose_kind(JoinTable *table, const PipelineRun *run)
{
	uint64_t low = ~run->store.status->key_low;
	uint64_t high = run->store.status->key_high;
	uint64_t span = low <= high ? high - low : 0;
	uint64_t affordable = budget_share(&run->task->budget, UINT64_MAX) / sizeof(uint32_t);
	uint64_t worthwhile = GREATER((uint64_t) table->rows * DIRECT_KEYS_A_ROW, DIRECT_SMALL_RANGE);

	/* Below four keys a row, the index is smaller than the hash table would be. */
	affordable = GREATER(affordable, (uint64_t) table->rows * 4);
	table->exact = table->key_count == 1 && table->key_kinds[0] == VALUE_WORD && span < UINT32_MAX;
	table->low = low <= high ? (int64_t) (low ^ SIGN_BIT) : 0;
	table->range = span + 1;
	if (table->exact && span < LESSER(LESSER(worthwhile, affordable), INT32_MAX))
		table->kind = TABLE_DIRECT;
	else
	{
		choose_one_partition(table);
		consider_radix(table, run);
	}
}

static void *
allocate_words(Builder *builder)
{
	return memory_allocate(builder->owner, builder->build.table.rows * sizeof(uint32_t), CHARGED);
}

static bool
allocate_slots(JoinTable *table, Owner *owner)
{
	uint64_t bitmap_words = ROUND_UP(table->range, 1024) / 32;
	uint64_t size = slot_count(table) * sizeof(uint64_t);

	if (table->kind == TABLE_RADIX)
		return (table->slots = memory_allocate(owner, size, CHARGED)) != NULL;
	if (table->kind != TABLE_DIRECT)
		return (table->slots = memory_allocate_zeros(owner, size, CHARGED)) != NULL;
	table->bitmap =
		memory_allocate_zeros(owner, (bitmap_words + table->range) * sizeof(uint32_t), CHARGED);
	if (table->bitmap == NULL)
		return false;
	table->index = table->bitmap + bitmap_words;
	return true;
}

static uint64_t
kernel_items(ItemKernel kernel, const JoinTable *table)
{
	if (kernel == KERNEL_TABLE_BLOOM || kernel == KERNEL_TABLE_RESTORE)
		return slot_count(table);
	if (kernel == KERNEL_RADIX_INSERT)
		return table->partitions;
	return kernel < FIRST_BLOCK_KERNEL ? table->rows : blocks_for(table->rows);
}

static void
enqueue(Stream *stream, ItemKernel kernel, const TableBuild *build)
{
	device_run_items(stream, (ItemLaunch){.kernel = kernel, .build = *build},
					 kernel_items(kernel, &build->table));
}

/* Runs kernels in order, and waits for them. */
static bool
run_kernels(Builder *builder, const ItemKernel *kernels, int count)
{
	TableBuild *build = &builder->build;
	Arguments *arguments = builder->arguments;
	Sent sent;

	do
	{
		arguments_begin(arguments);
		build->status = arguments_mirror(arguments, &builder->status, sizeof(BuildStatus));
		build->table.columns =
			arguments_put(arguments, builder->keys, build->table.key_count * sizeof(KdsColumn));
	} while ((sent = arguments_send(arguments)) == ARGUMENTS_AGAIN);
	if (sent != ARGUMENTS_SENT)
		return budget_fail(builder->owner->budget, FAILURE_DEVICE_MEMORY);
	for (int at = 0; at < count; at++)
		enqueue(arguments->stream, kernels[at], build);
	arguments_collect(arguments);
	return true;
}

static bool
insert_rows(Builder *builder, ItemKernel kernel)
{
	return allocate_slots(&builder->build.table, builder->owner) &&
		   run_kernels(builder, &kernel, 1);
}

/* Leaves the store's rows in order of partition. */
static bool
sort_store(RadixSort *sort, RowStore *store)
{
	Stream *stream = sort->run->task->arguments->stream;
	KdsColumn *copy = sort->copies[0];
	void *block = radix_allocate_copy(store->owner, copy, store->column_count, sort->row_count);

	if (block == NULL || !radix_sort(sort))
		return false;
	for (int at = 0; sort->rows.columns == copy && at < store->column_count; at++)
	{
		device.copy(stream, store->columns[at].values, copy[at].values,
					(size_t) sort->row_count * copy[at].width);
		if (copy[at].nulls != NULL)
			device.copy(stream, store->columns[at].nulls, copy[at].nulls, sort->row_count);
	}
	memory_release(store->owner, block);
	return true;
}

static bool
insert_by_partition(Builder *builder, PipelineRun *run)
{
	static const ItemKernel excess = KERNEL_TABLE_INSERT;
	TableBuild *build = &builder->build;
	RowStore *store = &run->store;
	SourceRange all = {.end_row = build->table.rows};
	RadixSort sort = {
		.run = run,
		.table = &build->table,
		.rows = {.columns = store->columns,
				 .ranges = &all,
				 .range_count = 1,
				 .column_count = store->column_count},
		.chunk_count = 1,
		.row_count = build->table.rows,
		.copies = {host_duplicate(store->columns, store->column_count * sizeof(KdsColumn)),
				   store->columns}};
	bool going;

	for (int key = 0; key < build->table.key_count; key++)
		sort.rows.keys[key] = key;
	going = sort_store(&sort, store);
	free(sort.copies[0]);
	build->partition_ends = sort.ends;
	build->codes = sort.rows.codes;
	if (!going || !insert_rows(builder, KERNEL_RADIX_INSERT) ||
		(builder->status.has_excess && !run_kernels(builder, &excess, 1)))
		return false;
	radix_sort_end(&sort);
	build->codes = NULL;
	if (!builder->status.overflowed)
		return true;
	/* Too many keys have codes in one partition. A single table has room for any codes. */
	memory_release(builder->owner, build->table.slots);
	choose_one_partition(&build->table);
	return insert_rows(builder, KERNEL_TABLE_INSERT);
}

static bool
list_repeats(Builder *builder)
{
	static const ItemKernel kernels[] = {KERNEL_TABLE_RANK, KERNEL_TABLE_RESERVE,
										 KERNEL_TABLE_LIST};
	TableBuild *build = &builder->build;
	JoinTable *table = &build->table;

	if ((table->repeats = memory_allocate_zeros(builder->owner, table->rows * sizeof(uint32_t),
												CHARGED)) == NULL ||
		(table->offsets = allocate_words(builder)) == NULL ||
		(table->list = allocate_words(builder)) == NULL ||
		(build->ranks = allocate_words(builder)) == NULL || !run_kernels(builder, kernels, 3))
		return false;
	memory_release(builder->owner, build->ranks);
	table->most_repeats = builder->status.most_repeats;
	return true;
}

static bool
fill_bloom(Builder *builder)
{
	JoinTable *table = &builder->build.table;

	table->bloom = memory_allocate_zeros(
		builder->owner, slot_count(table) / BUCKET_SLOTS * sizeof(uint32_t), CHARGED);
	if (table->bloom != NULL)
		enqueue(builder->arguments->stream, KERNEL_TABLE_BLOOM, &builder->build);
	return table->bloom != NULL;
}

bool
join_table_build(PipelineRun *run)
{
	Builder builder = {
		.build.table = {.rows = row_store_rows(&run->store), .key_count = run->spec->key_count},
		.keys = run->store.columns,
		.owner = &run->memory,
		.arguments = run->task->arguments};
	JoinTable *table = &builder.build.table;

	run->table = *table;
	if (table->key_count == 0)
		return tree_build(run, &run->table, NULL);
	for (int key = 0; key < table->key_count; key++)
		table->key_kinds[key] = run->store.outputs[key].from.kind;
	if ((builder.build.first_rows = allocate_words(&builder)) == NULL)
		return false;
	choose_kind(table, run);
	if (!(table->kind == TABLE_RADIX ? insert_by_partition(&builder, run)
									 : insert_rows(&builder, KERNEL_TABLE_INSERT)) ||
		(builder.status.has_repeats && !list_repeats(&builder)) ||
		!tree_build(run, table, builder.build.first_rows))
		return false;
	memory_release(builder.owner, builder.build.first_rows);
	if ((table->kind == TABLE_BUCKETS ||
		 (table->kind != TABLE_DIRECT && join_table_selectivity(run) < SELECTIVE)) &&
		!fill_bloom(&builder))
		return false;
	run->table = *table;
	return true;
}

void
join_table_restore(PipelineRun *run)
{
	if (run->table.deletes)
		enqueue(run->task->arguments->stream, KERNEL_TABLE_RESTORE,
				&(TableBuild){.table = run->table});
	run->table.deletes = false;
}

double
join_table_selectivity(const PipelineRun *run)
{
	return (double) run->table.rows / (double) GREATER(run->source_rows, 1);
}

uint32_t *
join_table_number(const RowStore *rows, const ColumnId *keys, int key_count, Owner *owner,
				  Arguments *arguments, uint32_t *distinct)
{
	static const ItemKernel kernels[] = {KERNEL_IDS_CLAIM, KERNEL_IDS_SHARE};
	KdsColumn columns[MAX_JOIN_KEYS];
	Builder builder = {.build.table = {.rows = row_store_rows(rows), .key_count = key_count},
					   .keys = columns,
					   .owner = owner,
					   .arguments = arguments};
	TableBuild *build = &builder.build;

	for (int key = 0; key < key_count; key++)
	{
		columns[key] = rows->columns[keys[key].column];
		build->table.key_kinds[key] = keys[key].kind;
	}
	choose_one_partition(&build->table);
	if (!allocate_slots(&build->table, owner) ||
		(build->first_rows = allocate_words(&builder)) == NULL ||
		(build->ranks = allocate_words(&builder)) == NULL || !run_kernels(&builder, kernels, 2))
		return NULL;
	memory_release(owner, build->table.slots);
	memory_release(owner, build->first_rows);
	*distinct = builder.status.listed;
	return build->ranks;
}
