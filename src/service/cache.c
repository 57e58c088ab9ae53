#include "service/cache.h"

#include <pthread.h>

#include "service/support.h"

/* Each VACUUM of a few pages leaves a small piece. Past this many, they are read again as one. */
#define MOST_SMALL_PIECES 8
#define SMALL_PIECE_PAGES (SEGMENT_PAGES / 16)
#define SMALL_PIECE_BYTES ((uint64_t) 1 << 20)

typedef struct Piece
{
	struct Piece *next; /* newest first */
	uint64_t id;
	Stamp stamp;
	uint32_t class_xmin; /* if a zero LSN leaves nothing else to tell this file from its heir */
	uint32_t page_count;
	uint32_t valid_count;
	uint32_t slot_count;
	Column **slots; /* by the table's column index; NULL where it lacks the column */
	PieceEntry *entries;
	PageSet valid;
} Piece;

typedef struct TableColumn
{
	ColumnKey key;
	uint64_t last_used;
} TableColumn;

typedef struct Table
{
	struct Table *next;
	TableKey key;
	TableColumn *columns;
	Piece **segments;
	uint32_t column_count;
	uint32_t segment_count;
	bool refused;
} Table;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Table *tables;
static uint64_t capacity;
static uint64_t used[MOST_DEVICES];
static uint64_t ticks; /* orders uses, and names pieces */

void
cache_open(uint64_t size)
{
	capacity = size;
}

uint64_t
cache_used(uint32_t ordinal)
{
	uint64_t size;

	pthread_mutex_lock(&lock);
	size = used[ordinal];
	pthread_mutex_unlock(&lock);
	return size;
}

/* Small tables would otherwise all be on the first. */
uint32_t
cache_device_of(const PieceHead *head)
{
	return (head->table.relation + head->segment) % device.count;
}

static Column *
piece_column(const Piece *piece, uint32_t slot)
{
	return slot < piece->slot_count ? piece->slots[slot] : NULL;
}

static uint64_t
piece_size(const Piece *piece)
{
	uint64_t size = 0;

	for (uint32_t slot = 0; slot < piece->slot_count; slot++)
		size += piece->slots[slot] != NULL ? GREATER(piece->slots[slot]->size, 1) : 0;
	return size;
}

static void
drop_column(Stream *stream, Piece *piece, uint32_t slot)
{
	if (piece_column(piece, slot) == NULL)
		return;
	used[0] -= derived_drop_from(stream, piece->slots[slot]);
	used[piece->slots[slot]->device] -= piece->slots[slot]->size;
	piece->slots[slot]->is_cached = false;
	column_release(stream, piece->slots[slot]);
	piece->slots[slot] = NULL;
}

static void
drop_piece(Stream *stream, Piece **link)
{
	Piece *piece = *link;

	*link = piece->next;
	for (uint32_t slot = 0; slot < piece->slot_count; slot++)
		drop_column(stream, piece, slot);
	free(piece->slots);
	free(piece->entries);
	free(piece);
}

static void
drop_segments_from(Stream *stream, Table *table, uint32_t first)
{
	for (uint32_t segment = first; segment < table->segment_count; segment++)
		while (table->segments[segment] != NULL)
			drop_piece(stream, &table->segments[segment]);
}

static Table *
find_table(const TableKey *key)
{
	Table *table = tables;

	while (table != NULL && memcmp(&table->key, key, sizeof(TableKey)) != 0)
		table = table->next;
	return table;
}

/* Finds the table's index for each column, adding those that it lacks, and marks them as used. */
static uint32_t *
use_columns(Table *table, const ColumnKey *keys, uint32_t count)
{
	uint32_t *slots = host_allocate(count, sizeof(uint32_t));

	for (uint32_t column = 0; column < count; column++)
	{
		uint32_t slot = 0;

		while (slot < table->column_count &&
			   memcmp(&table->columns[slot].key, &keys[column], sizeof(ColumnKey)) != 0)
			slot++;
		if (slot == table->column_count)
			APPEND(table->columns, table->column_count, ((TableColumn){keys[column], 0}));
		table->columns[slot].last_used = ++ticks;
		slots[column] = slot;
	}
	return slots;
}

/* Frees one column's pieces that no query is reading, from the table's end, until `size` fits. */
static void
evict_column(Stream *stream, Table *table, uint32_t slot, uint64_t size)
{
	for (uint32_t segment = table->segment_count;
		 used[stream->device] + size > capacity && segment-- > 0;)
		for (Piece **link = &table->segments[segment]; *link != NULL;)
		{
			const Column *column = piece_column(*link, slot);
			bool idle = column != NULL && column->device == stream->device &&
						__atomic_load_n(&column->references, __ATOMIC_RELAXED) == 1;

			if (idle)
				drop_column(stream, *link, slot);
			if (idle && piece_size(*link) == 0)
				drop_piece(stream, link);
			else
				link = &(*link)->next;
		}
}

/* What is derived is quicker to make again than a column is to read. */
static bool
evict_derived(Stream *stream, uint64_t size)
{
	uint64_t freed = 1;

	while (freed > 0 && size <= capacity && used[0] + size > capacity)
		used[0] -= freed = derived_drop_oldest(stream);
	return used[0] + size <= capacity;
}

/*
 * Evicts the least recently used columns, but none used since `protected_since`. A table larger
 * than the cache therefore keeps the part that came first, instead of chasing its own tail.
 */
static bool
make_room(Stream *stream, uint64_t size, uint64_t protected_since)
{
	uint64_t tried = 0;

	evict_derived(stream, size);
	while (size <= capacity && used[stream->device] + size > capacity)
	{
		Table *oldest = NULL;
		uint32_t oldest_slot = 0;
		uint64_t oldest_use = protected_since;

		for (Table *table = tables; table != NULL; table = table->next)
			for (uint32_t slot = 0; slot < table->column_count; slot++)
				if (table->columns[slot].last_used > tried &&
					table->columns[slot].last_used < oldest_use)
				{
					oldest = table;
					oldest_slot = slot;
					oldest_use = table->columns[slot].last_used;
				}
		if (oldest == NULL)
			break;
		evict_column(stream, oldest, oldest_slot, size);
		tried = oldest_use;
	}
	return used[stream->device] + size <= capacity;
}

static bool
piece_supersedes(const Piece *newer, const Piece *older)
{
	for (uint32_t slot = 0; slot < older->slot_count; slot++)
		if (older->slots[slot] != NULL && piece_column(newer, slot) == NULL)
			return false;
	for (int word = 0; word < PAGE_SET_WORDS; word++)
		if ((older->valid.words[word] & ~newer->valid.words[word]) != 0)
			return false;
	return true;
}

static bool
piece_is_small(const Piece *piece)
{
	return piece->valid_count < SMALL_PIECE_PAGES && piece_size(piece) < SMALL_PIECE_BYTES;
}

/* Drops the pieces that the segment's newest has made useless, and too many small ones. */
static void
prune_segment(Stream *stream, Piece *newest)
{
	uint32_t small = 0;

	for (const Piece *piece = newest->next; piece != NULL; piece = piece->next)
		small += piece_is_small(piece);
	for (Piece **link = &newest->next; *link != NULL;)
		if (piece_supersedes(newest, *link) ||
			(small >= MOST_SMALL_PIECES && piece_is_small(*link)))
			drop_piece(stream, link);
		else
			link = &(*link)->next;
}

/* Finds the piece with exactly these pages, or makes one, and puts it first in its segment. */
static Piece *
place_piece(Table *table, const PieceHead *head, const PieceEntry *entries)
{
	size_t size = head->page_count * sizeof(PieceEntry);
	uint32_t class_xmin = head->stamp.map_lsn == 0 ? head->class_xmin : 0;
	Piece **link;
	Piece *piece;

	for (uint32_t page = 0; page < head->page_count; page++)
		class_xmin = entries[page].lsn == 0 ? head->class_xmin : class_xmin;
	while (table->segment_count <= head->segment)
		APPEND(table->segments, table->segment_count, NULL);
	for (link = &table->segments[head->segment]; (piece = *link) != NULL; link = &piece->next)
		if (piece->page_count == head->page_count && piece->class_xmin == class_xmin &&
			memcmp(piece->entries, entries, size) == 0)
			break;

	if (piece != NULL)
		*link = piece->next;
	else
	{
		piece = host_allocate(1, sizeof(Piece));
		piece->entries = host_duplicate(entries, size);
		piece->page_count = head->page_count;
		piece->class_xmin = class_xmin;
	}
	piece->next = table->segments[head->segment];
	table->segments[head->segment] = piece;

	/* A new name, so that a revalidation of the old stamp is not applied to this one. */
	piece->id = ++ticks;
	piece->stamp = head->stamp;
	piece->valid_count = piece->page_count;
	for (uint32_t page = 0; page < head->page_count; page++)
		page_set_add(&piece->valid, entries[page].page);
	return piece;
}

bool
cache_admit(Stream *stream, const PieceHead *head, Column **columns, uint32_t count)
{
	const ColumnKey *keys = (const ColumnKey *) (head + 1);
	uint64_t size = 0;
	uint64_t since;
	uint32_t *slots;
	Table *table;
	bool admitted;

	for (uint32_t column = 0; column < count; column++)
		size += columns[column]->size;
	pthread_mutex_lock(&lock);
	if ((table = find_table(&head->table)) == NULL)
	{
		table = host_allocate(1, sizeof(Table));
		table->key = head->table;
		table->next = tables;
		tables = table;
	}
	since = ticks + 1;
	slots = use_columns(table, keys, count);
	admitted = make_room(stream, size, since);
	table->refused = !admitted;
	if (admitted)
	{
		Piece *piece = place_piece(table, head, (const PieceEntry *) (keys + count));

		while (piece->slot_count < table->column_count)
			APPEND(piece->slots, piece->slot_count, NULL);
		for (uint32_t column = 0; column < count; column++)
		{
			Column **slot = &piece->slots[slots[column]];

			if (*slot == NULL)
			{
				*slot = columns[column];
				(*slot)->is_cached = true;
				used[(*slot)->device] += (*slot)->size;
			}
			else
				column_release(stream, columns[column]);
			columns[column] = column_retain(*slot);
		}
		prune_segment(stream, piece);
	}
	pthread_mutex_unlock(&lock);
	free(slots);
	return admitted;
}

Derived *
cache_find_derived(DerivedKey key)
{
	Derived *derived;

	pthread_mutex_lock(&lock);
	derived = derived_find(key);
	pthread_mutex_unlock(&lock);
	return derived;
}

bool
cache_keep_derived(Stream *stream, DerivedKey key, Derived *derived)
{
	bool keeps = true;

	pthread_mutex_lock(&lock);
	for (uint32_t at = 0; at < key.origin_count; at++)
		keeps &= key.origins[at].column->is_cached;
	if (keeps && derived_are_many())
		used[0] -= derived_drop_oldest(stream);
	if ((keeps = keeps && evict_derived(stream, derived_size(derived))))
	{
		used[0] += derived_size(derived);
		derived_add(key, derived);
	}
	pthread_mutex_unlock(&lock);
	return keeps;
}

typedef struct Lookup
{
	Table *table;
	SegmentMap *maps;
	uint32_t *slots;
	Column **columns; /* of the piece last found to have them all */
	uint32_t column_count;
	uint32_t segment_count;
} Lookup;

static bool
piece_serves(const Lookup *lookup, const Piece *piece)
{
	for (uint32_t column = 0; column < lookup->column_count; column++)
		if ((lookup->columns[column] = piece_column(piece, lookup->slots[column])) == NULL)
			return false;
	return true;
}

/* A stamp newer than the query's own was taken while its snapshot was held, which is as good. */
static bool
piece_is_stale(const Piece *piece, const SegmentMap *map)
{
	return piece->stamp.map_lsn < map->stamp.map_lsn;
}

/* Returns the size of the list of stale pieces, and writes it if `out` is not NULL. */
static uint64_t
list_stale(const Lookup *lookup, char *out)
{
	uint64_t size = 0;

	for (uint32_t segment = 0; segment < lookup->segment_count; segment++)
		for (Piece *piece = lookup->table->segments[segment]; piece != NULL; piece = piece->next)
		{
			size_t entries = piece->page_count * sizeof(PieceEntry);

			if (!piece_is_stale(piece, &lookup->maps[segment]) || !piece_serves(lookup, piece))
				continue;
			if (out != NULL)
			{
				*(StalePiece *) (out + size) =
					(StalePiece){piece->id, segment, piece->page_count, piece->stamp, piece->valid};
				memcpy(out + size + sizeof(StalePiece), piece->entries, entries);
			}
			size += sizeof(StalePiece) + entries;
		}
	return size;
}

/* Adds the piece's pages that are valid, all-visible now, and not supplied by another piece. */
static void
use_piece(const Lookup *lookup, Piece *piece, SegmentMap *map, Input *input)
{
	PageSet usable;
	uint32_t count;

	/* No page has been set since the stamp, so later revalidation can skip the WAL up to here. */
	if (piece->stamp.map_lsn == map->stamp.map_lsn)
		piece->stamp.wal_position = GREATER(piece->stamp.wal_position, map->stamp.wal_position);
	for (int word = 0; word < PAGE_SET_WORDS; word++)
	{
		usable.words[word] =
			piece->valid.words[word] & map->visible.words[word] & ~map->resident.words[word];
		map->resident.words[word] |= usable.words[word];
	}
	if ((count = page_set_count(&usable)) == 0)
		return;
	input_add_chunk(input, lookup->columns, lookup->column_count);
	if (count == piece->page_count)
		input_add_range(input, 0, piece->entries[count - 1].end_row);
	else
		for (uint32_t at = 0; at < piece->page_count; at++)
			if (page_set_has(&usable, piece->entries[at].page))
				input_add_range(input, at == 0 ? 0 : piece->entries[at - 1].end_row,
								piece->entries[at].end_row);
}

static uint64_t
look_up(Stream *stream, Lookup *lookup, SharedBuffer **buffer, Input *input)
{
	const ResidentQuery *query = (const ResidentQuery *) (*buffer)->data;
	uint64_t stale_size;

	for (uint32_t segment = 0; segment < lookup->segment_count; segment++)
		for (Piece **link = &lookup->table->segments[segment]; *link != NULL;)
			if ((*link)->class_xmin != 0 && (*link)->class_xmin != query->class_xmin)
				drop_piece(stream, link);
			else
				link = &(*link)->next;

	if (!query->revalidated && (stale_size = list_stale(lookup, NULL)) > 0)
	{
		/* The list overwrites the maps that choose it. */
		SegmentMap *maps = lookup->maps;
		bool fits;

		lookup->maps = host_duplicate(maps, lookup->segment_count * sizeof(SegmentMap));
		if ((fits = buffer_reserve(buffer, stale_size)))
			list_stale(lookup, (*buffer)->data);
		free(lookup->maps);
		lookup->maps = maps;
		if (fits)
			return stale_size;
	}
	for (uint32_t segment = 0; segment < lookup->segment_count; segment++)
		for (Piece *piece = lookup->table->segments[segment]; piece != NULL; piece = piece->next)
			if (!piece_is_stale(piece, &lookup->maps[segment]) && piece_serves(lookup, piece))
				use_piece(lookup, piece, &lookup->maps[segment], input);
	return 0;
}

uint64_t
cache_lookup(Stream *stream, SharedBuffer **buffer, Input *input)
{
	ResidentQuery *query = (ResidentQuery *) (*buffer)->data;
	ColumnKey *keys = (ColumnKey *) (query + 1);
	Lookup lookup = {.maps = (SegmentMap *) (keys + query->column_count),
					 .column_count = query->column_count};
	uint64_t stale_size = 0;

	pthread_mutex_lock(&lock);
	if ((lookup.table = find_table(&query->table)) != NULL)
	{
		drop_segments_from(stream, lookup.table, query->segment_count);
		lookup.segment_count = LESSER(query->segment_count, lookup.table->segment_count);
		lookup.slots = use_columns(lookup.table, keys, query->column_count);
		lookup.columns = host_allocate(query->column_count, sizeof(Column *));
		stale_size = look_up(stream, &lookup, buffer, input);
	}
	pthread_mutex_unlock(&lock);
	free(lookup.slots);
	free(lookup.columns);
	return stale_size;
}

static void
revalidate_piece(Stream *stream, Table *table, const StalePiece *checked)
{
	Piece **link = &table->segments[checked->segment];
	Piece *piece;

	while ((piece = *link) != NULL && piece->id != checked->id)
		link = &piece->next;
	if (piece == NULL || piece->stamp.map_lsn >= checked->stamp.map_lsn)
		return;
	for (int word = 0; word < PAGE_SET_WORDS; word++)
		piece->valid.words[word] &= checked->valid.words[word];
	piece->valid_count = page_set_count(&piece->valid);
	piece->stamp = checked->stamp;
	/* Once most of its rows are dead weight, reading the rest again is the better deal. */
	if (piece->valid_count <= piece->page_count / 4)
		drop_piece(stream, link);
}

void
cache_revalidate(Stream *stream, const char *payload, uint64_t size)
{
	Table *table;

	pthread_mutex_lock(&lock);
	table = find_table((const TableKey *) payload);
	for (uint64_t at = REVALIDATION_HEAD_SIZE; table != NULL && at + sizeof(StalePiece) <= size;
		 at += sizeof(StalePiece))
		if (((const StalePiece *) (payload + at))->segment < table->segment_count)
			revalidate_piece(stream, table, (const StalePiece *) (payload + at));
	pthread_mutex_unlock(&lock);
}

static uint64_t
used_in_all(void)
{
	uint64_t size = 0;

	for (uint32_t ordinal = 0; ordinal < device.count; ordinal++)
		size += used[ordinal];
	return size;
}

static bool
field_matches(uint32_t pattern, uint32_t field)
{
	return pattern == 0 || pattern == field;
}

uint64_t
cache_forget(Stream *stream, const TableKey *pattern)
{
	uint64_t freed;

	pthread_mutex_lock(&lock);
	freed = used_in_all();
	for (Table **link = &tables; *link != NULL;)
	{
		Table *table = *link;

		if (!field_matches(pattern->database, table->key.database) ||
			!field_matches(pattern->relation, table->key.relation) ||
			!field_matches(pattern->tablespace, table->key.tablespace) ||
			!field_matches(pattern->file_number, table->key.file_number))
		{
			link = &table->next;
			continue;
		}
		*link = table->next;
		drop_segments_from(stream, table, 0);
		free(table->segments);
		free(table->columns);
		free(table);
	}
	freed -= used_in_all();
	pthread_mutex_unlock(&lock);
	return freed;
}

/* A page that two pieces hold counts once, but the bytes of both count. */
static CachedColumnReport
report_column(const Table *table, uint32_t slot)
{
	CachedColumnReport report = {
		.table = table->key, .attnum = table->columns[slot].key.attnum, .refused = table->refused};

	for (uint32_t segment = 0; segment < table->segment_count; segment++)
	{
		PageSet seen = {0};

		for (const Piece *piece = table->segments[segment]; piece != NULL; piece = piece->next)
		{
			if (piece_column(piece, slot) == NULL)
				continue;
			report.bytes += piece->slots[slot]->size;
			for (uint32_t at = 0; at < piece->page_count; at++)
			{
				const PieceEntry *entry = &piece->entries[at];

				if (!page_set_has(&piece->valid, entry->page) || page_set_has(&seen, entry->page))
					continue;
				page_set_add(&seen, entry->page);
				report.pages++;
				report.rows += entry->end_row - (at == 0 ? 0 : entry[-1].end_row);
			}
		}
	}
	return report;
}

uint64_t
cache_list(SharedBuffer **buffer)
{
	uint64_t columns = 0;
	uint64_t listed = 0;

	pthread_mutex_lock(&lock);
	for (const Table *table = tables; table != NULL; table = table->next)
		columns += table->column_count;
	if (buffer_reserve(buffer, columns * sizeof(CachedColumnReport)))
		for (const Table *table = tables; table != NULL; table = table->next)
			for (uint32_t slot = 0; slot < table->column_count; slot++)
			{
				CachedColumnReport report = report_column(table, slot);

				if (report.pages > 0 || report.refused)
					((CachedColumnReport *) (*buffer)->data)[listed++] = report;
			}
	pthread_mutex_unlock(&lock);
	return listed * sizeof(CachedColumnReport);
}
