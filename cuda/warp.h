/*
 * A running warp: the tile in its hands, its registers, and the queue before each stage.
 */
#ifndef GPUJOIN_WARP_H
#define GPUJOIN_WARP_H

#include "launch.h"
#include "tile.h"

#ifdef __CUDACC__
#define ITEM_ARRAY __align__(16)
#define FLAG_ARRAY __align__(ITEMS)
#else
#define ITEM_ARRAY __attribute__((aligned(64)))
#define FLAG_ARRAY ITEM_ARRAY
#endif

#define SPAN_ITEMS (SPAN_TILES * ITEMS)

/* A register: one value for each item. */
typedef struct Vector
{
	ITEM_ARRAY int64_t low[ITEMS];
	ITEM_ARRAY int64_t high[ITEMS];
	FLAG_ARRAY uint8_t state[ITEMS];
} Vector;

/* In a queue's fill: it holds rows that were put back, so it runs without waiting to be full. */
#define FILL_URGENT 0x8000
#define FILL_ROWS(fill) ((fill) & (FILL_URGENT - 1))

#define NO_RELATION (-1)

/* One relation's rows in a tile. Passed by value, so that a hot loop keeps it in registers. */
typedef struct TileRows
{
	int count;
	uint32_t first;
	uint32_t ahead;			 /* as many rows exist this much further on, and will be read */
	const uint32_t *numbers; /* NULL if they count up from `first` */
	const uint8_t *live;
} TileRows;

/* A range or key filter, bound to the column of one chunk. */
typedef struct __attribute__((aligned(16))) ColumnFilter
{
	const void *values;
	const uint8_t *nulls;
	const uint32_t *bitmap;
	uint64_t first; /* the least stored value that passes */
	uint64_t span;
	uint32_t first_bit; /* its place in the bitmap */
	uint32_t width;
} ColumnFilter;

/* Arrays over ITEMS belong to the lane; everything else is the same in all lanes. */
typedef struct Warp
{
	const Pipeline *pipeline;
	const KdsColumn *source; /* the columns of the current chunk */
	uint32_t *queues;
	uint32_t index;
	int ready_queues;
	bool must_suspend;
	uint8_t tiles_without_twins;

	int count;		 /* the tile's extent; items beyond it are not live */
	int consecutive; /* the relation whose rows follow each other from first_row, or NO_RELATION */
	uint32_t first_row;
	uint32_t ahead;
	bool has_tickets; /* whether SLOT_TICKET is meaningful */

	FLAG_ARRAY uint8_t live[ITEMS];
	WarpContext context;
	ColumnFilter leading[MAX_LEADING_FILTERS];
	ITEM_ARRAY uint32_t slots[SLOT_COUNT][ITEMS];
	uint32_t rows_out[MAX_STAGES];
	Vector scratch;
	Vector registers[MAX_REGISTERS];
	/* Computed strings. On a GPU only the lane can read them, and only with plain loads. */
	uint64_t strings[SHORT_STRINGS][ITEMS][SHORT_STRING_WORDS];
} Warp;

INLINE TileRows
warp_rows(const Warp *warp, int relation)
{
	TileRows rows = {warp->count, warp->first_row, warp->ahead,
					 relation == warp->consecutive ? NULL : warp->slots[relation], warp->live};

	return rows;
}

INLINE uint32_t
tile_row(TileRows rows, int i)
{
	return rows.numbers != NULL ? rows.numbers[i] : rows.first + ITEM_INDEX(i);
}

INLINE Value
vector_value(const Vector *vector, int kind, int i)
{
	Value value = {vector->low[i], kind == VALUE_DECIMAL ? vector->high[i] : 0};

	return value;
}

INLINE void
vector_set(Vector *vector, int kind, int i, Value value)
{
	vector->low[i] = value.low;
	if (kind == VALUE_DECIMAL)
		vector->high[i] = value.high;
}

INLINE bool
vector_has_value(const Vector *vector, int i)
{
	return (vector->state[i] & STATE_NO_VALUE) == 0;
}

INLINE bool
vector_is_true(const Vector *vector, int i)
{
	return vector_has_value(vector, i) & (vector->low[i] != 0);
}

INLINE bool
fill_is_ready(uint32_t fill)
{
	return fill >= TILE;
}

INLINE void
queue_set_fill(Warp *warp, int stage, uint32_t fill)
{
	warp->ready_queues += fill_is_ready(fill) - fill_is_ready(warp->context.fill[stage]);
	warp->context.fill[stage] = (uint16_t) fill;
}

/* Compacts the flagged items of the warp's tile onto the queue before a stage. */
INLINE void
queue_push(Warp *warp, int stage, const uint8_t *flags)
{
	const Stage *target = &warp->pipeline->stages[stage];
	uint32_t fill = warp->context.fill[stage];
	uint32_t *queue = warp->queues + target->queue + FILL_ROWS(fill);
	Selection selection;

	tile_select(&selection, flags, warp->count);
	if (selection.count == 0)
		return;
	for (uint64_t slots = target->carried; slots != 0; slots &= slots - 1)
	{
		int slot = lowest_bit(slots);
		uint32_t unset = slot == SLOT_TICKET && !warp->has_tickets ? NO_ROW : 0;

		FOR_SELECTED(i, rank, &selection)
			queue[rank] = warp->slots[slot][i] | unset;
		queue += target->queue_rows;
	}
	queue_set_fill(warp, stage, fill + selection.count);
}

/* The same for the survivors of a span of the source, which have no other slot yet. */
INLINE void
queue_push_span(Warp *warp, int stage, TileRows source, int survivors)
{
	const Stage *target = &warp->pipeline->stages[stage];
	uint32_t fill = warp->context.fill[stage];
	uint32_t *queue = warp->queues + target->queue + fill;

	if (target->carried & SLOT_BIT(SOURCE_RELATION))
	{
		span_list(queue, source.live, source.first, source.count);
		queue += target->queue_rows;
	}
	if (target->may_ask)
		FOR_LANES(rank, (uint32_t) survivors)
			queue[rank] = NO_ROW;
	queue_set_fill(warp, stage, fill + survivors);
}

/* Puts back rows that cannot go on until the host has acted; the warp stops after this tile. */
OUTLINE void
queue_defer(Warp *warp, int stage, const uint8_t *flags)
{
	queue_push(warp, stage, flags);
	queue_set_fill(warp, stage, warp->context.fill[stage] | FILL_URGENT);
	warp->must_suspend = true;
}

/* Takes the newest rows of a queue as the tile, or gives every item the one newest row. */
INLINE void
queue_pop(Warp *warp, int stage, bool spreads)
{
	const Stage *target = &warp->pipeline->stages[stage];
	int rows = FILL_ROWS(warp->context.fill[stage]);
	int taken = spreads ? 1 : LESSER(rows, TILE);
	int count = spreads ? TILE : taken;
	const uint32_t *queue = warp->queues + target->queue + (rows - taken);

	warp_sync();
	for (uint64_t slots = target->carried; slots != 0; slots &= slots - 1)
	{
		uint32_t *slot = warp->slots[lowest_bit(slots)];

		FOR_ITEMS_APART(i, count)
			slot[i] = ITEM_INDEX(i) < count ? queue[spreads ? 0 : ITEM_INDEX(i)] : 0;
		queue += target->queue_rows;
	}
	warp_sync();
	FOR_ITEMS(i, count)
		warp->live[i] = ITEM_INDEX(i) < count;
	warp->count = count;
	warp->consecutive = NO_RELATION;
	warp->has_tickets = target->may_ask;
	queue_set_fill(warp, stage, rows - taken);
}

#endif
