#include "service/row_store.h"

#include "service/support.h"

#define MOST_ROWS ((uint64_t) INT32_MAX)
#define LEAST_HEAP_SIZE 4096

static uint8_t *
has_nulls(const RowStore *store)
{
	return (uint8_t *) (store->status + 1);
}

static size_t
status_size(const RowStore *store)
{
	return sizeof(StoreStatus) + store->column_count;
}

void
row_store_init(RowStore *store, Owner *owner, Output *outputs, uint16_t column_count, bool outbound)
{
	*store = (RowStore){
		.owner = owner, .outputs = outputs, .column_count = column_count, .outbound = outbound};
	store->columns = host_allocate(column_count, sizeof(KdsColumn));
	store->status = host_allocate(1, status_size(store));
	for (int column = 0; column < column_count; column++)
		outputs[column].copied = outputs[column].from.kind == VALUE_BYTES;
}

void
row_store_free(RowStore *store)
{
	free(store->columns);
	free(store->status);
}

uint32_t
row_store_rows(const RowStore *store)
{
	return LESSER(store->status->rows, store->capacity);
}

uint64_t
row_store_row_size(const RowStore *store)
{
	uint64_t size = 1;

	for (int column = 0; column < store->column_count; column++)
		size += store->outputs[column].width + 1;
	return size;
}

bool
row_store_overflowed(const RowStore *store)
{
	return store->status->rows > store->capacity || store->status->heap_used > store->heap.capacity;
}

/* A narrow column holds any signed value of its width. */
static KdsHeader
column_header(const RowStore *store, int column, bool with_nulls)
{
	uint8_t width = store->outputs[column].width;

	return (KdsHeader){.min = width < 8 ? -((int64_t) 1 << (8 * width - 1)) : 0,
					   .kind = store->outputs[column].from.kind,
					   .width = width,
					   .has_nulls = with_nulls};
}

static Charge
charge(const RowStore *store)
{
	return store->outbound ? PASSING : CHARGED;
}

/* Strings leave as offsets, since the backend sees the heap at another address. */
static void
rebase_strings(RowStore *store)
{
	for (int column = 0; store->outbound && column < store->column_count; column++)
		if (store->outputs[column].from.kind == VALUE_BYTES)
			store->columns[column].base = (int64_t) (uintptr_t) store->heap.start;
}

bool
row_store_reserve(RowStore *store, uint64_t rows)
{
	Stream *stream = store->owner->budget->stream;
	uint32_t stored = row_store_rows(store);
	uint64_t size = 0;
	char *memory;

	rows = GREATER(rows, 1);
	if (rows <= store->capacity)
		return true;
	if (store->capacity == MOST_ROWS)
		return budget_fail(store->owner->budget, FAILURE_TOO_LARGE);
	rows = LESSER(rows, MOST_ROWS);
	for (int column = 0; column < store->column_count; column++)
	{
		KdsHeader header = column_header(store, column, true);

		size += kds_size(&header, rows);
	}
	if ((memory = memory_allocate(store->owner, size, charge(store))) == NULL)
		return false;

	size = 0;
	for (int column = 0; column < store->column_count; column++)
	{
		KdsHeader header = column_header(store, column, true);
		KdsColumn old = store->columns[column];
		KdsColumn larger = kds_bind(&header, rows, memory + size);

		device.copy(stream, larger.values, old.values, (size_t) stored * header.width);
		device.copy(stream, larger.nulls, old.nulls, stored);
		store->columns[column] = larger;
		size += kds_size(&header, rows);
	}
	memory_release(store->owner, store->memory);
	store->memory = memory;
	store->capacity = rows;
	store->status->rows = stored;
	rebase_strings(store);
	return true;
}

/* An inner side's earlier heaps stay, because its rows point into them. */
bool
row_store_replace_heap(RowStore *store, uint64_t size)
{
	if (store->outbound)
		memory_release(store->owner, store->heap.start);
	store->heap.capacity = ROUND_UP(GREATER(size, LEAST_HEAP_SIZE), KDS_ALIGNMENT);
	store->heap.start = memory_allocate(store->owner, store->heap.capacity, charge(store));
	store->status->heap_used = 0;
	rebase_strings(store);
	return store->heap.start != NULL;
}

bool
row_store_open(RowStore *store, uint64_t size, uint64_t most_rows)
{
	bool has_strings = false;

	for (int column = 0; column < store->column_count; column++)
		has_strings |= store->outputs[column].copied;
	if (has_strings)
		size /= 2;
	store->status->rows = 0;
	return row_store_reserve(store, LESSER(size / row_store_row_size(store), most_rows)) &&
		   (!has_strings || row_store_replace_heap(store, size));
}

static uint64_t
least_grown_rows(const RowStore *store)
{
	return GREATER(store->status->rows, 2 * (uint64_t) store->capacity);
}

uint64_t
row_store_growth(const RowStore *store)
{
	uint64_t size = store->status->heap_used > store->heap.capacity ? 2 * store->heap.capacity : 0;

	if (store->status->rows > store->capacity)
		size += least_grown_rows(store) * row_store_row_size(store);
	return size;
}

bool
row_store_grow(RowStore *store)
{
	const Budget *budget = store->owner->budget;
	uint64_t wanted_rows = store->status->rows;
	uint64_t heap = store->heap.capacity;
	uint64_t wanted_heap = store->status->heap_used;
	uint64_t row_size = row_store_row_size(store);
	uint64_t rows = least_grown_rows(store);

	/* Where memory is plentiful, longer strides save launches. */
	rows = GREATER(rows, budget_share(budget, 2 * rows * row_size) / row_size);
	if (wanted_rows > store->capacity && !row_store_reserve(store, rows))
		return false;
	if (wanted_heap <= heap)
		return true;
	return row_store_replace_heap(
		store,
		store->outbound ? 2 * heap : GREATER(2 * heap, budget_share(budget, 4 * wanted_heap)));
}

void
row_store_seal(RowStore *store)
{
	for (int column = 0; column < store->column_count; column++)
		if (!has_nulls(store)[column])
			store->columns[column].nulls = NULL;
}

Store
row_store_mirror(RowStore *store, Arguments *arguments)
{
	StoreStatus *status = arguments_mirror(arguments, store->status, status_size(store));
	uintptr_t address = (uintptr_t) status;

	return (Store){
		.has_nulls = (uint8_t *) (address + sizeof(StoreStatus)),
		.status = status,
		.heap = {store->heap.start, store->heap.capacity,
				 (uint64_t *) (address + offsetof(StoreStatus, heap_used))},
		.capacity = store->capacity,
		.column_count = store->column_count,
	};
}

void
row_store_describe(const RowStore *store, Arguments *arguments, Store *described)
{
	described->outputs =
		arguments_put(arguments, store->outputs, store->column_count * sizeof(Output));
	described->columns =
		arguments_put(arguments, store->columns, store->column_count * sizeof(KdsColumn));
}

uint64_t
row_store_export(RowStore *store, SharedBuffer **buffer)
{
	Budget *budget = store->owner->budget;
	ChunkHead head = {.rows = row_store_rows(store),
					  .column_count = store->column_count,
					  .shared_heap_size = LESSER(store->status->heap_used, store->heap.capacity)};
	uint64_t size = chunk_head_size(head.column_count);
	uint64_t most = size + head.rows * row_store_row_size(store) + head.shared_heap_size +
					(uint64_t) head.column_count * 2 * KDS_ALIGNMENT;
	ChunkHead *chunk;

	if (!buffer_reserve(buffer, most))
		return budget_fail(budget, FAILURE_DEVICE_MEMORY);
	chunk = (ChunkHead *) (*buffer)->data;
	*chunk = head;
	for (int column = 0; column < store->column_count; column++)
	{
		KdsHeader header = column_header(store, column, has_nulls(store)[column]);
		KdsColumn packed = kds_bind(&header, head.rows, (*buffer)->data + size);

		device.copy(budget->stream, packed.values, store->columns[column].values,
					(size_t) head.rows * header.width);
		if (header.has_nulls)
			device.copy(budget->stream, packed.nulls, store->columns[column].nulls, head.rows);
		chunk_headers(chunk)[column] = header;
		size += kds_size(&header, head.rows);
	}
	device.copy(budget->stream, (*buffer)->data + size, store->heap.start, head.shared_heap_size);
	device.wait(budget->stream);
	memset(store->status, 0, status_size(store));
	return size + head.shared_heap_size;
}
