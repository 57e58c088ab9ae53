/*
 * The arguments of the kernels. The service fills them in; every address is one on the device.
 */
#ifndef GPUJOIN_LAUNCH_H
#define GPUJOIN_LAUNCH_H

#include "kds.h"
#include "program.h"

/* Up to four stages for each depth, and the scan's filters and the sink. */
#define MAX_SCAN_FILTERS 30
#define MAX_LEADING_FILTERS 6
#define MAX_STAGES (4 * MAX_DEPTHS + MAX_SCAN_FILTERS + 2)

/* A row in flight is a set of slots: a row number for each relation, and these. */
enum
{
	SLOT_CURSOR = MAX_DEPTHS + 1, /* the next candidate */
	SLOT_END,					  /* one past the last candidate */
	SLOT_MATCHED, /* 1 if any candidate has matched, plus twice its offer's number */
	SLOT_TICKET,  /* the question asked about the row, or NO_ROW */
	SLOT_CELL,	  /* of a tree's grid */
	SLOT_LISTED,  /* a bit for each candidate that is left in that cell; 0 if the row walks */
	SLOT_TRIED,	  /* the candidates that a tree has given it */
	SLOT_REACHES, /* two slots for each */
	SLOT_COUNT = SLOT_REACHES + 2 * MOST_REACHES
};

#define SLOT_BIT(slot) ((uint64_t) 1 << (slot))

/* A bump allocator for copied strings. `used` may pass the capacity: that is what was wanted. */
typedef struct Heap
{
	char *start;
	uint64_t capacity;
	uint64_t *used;
} Heap;

typedef struct StoreStatus
{
	uint64_t rows;		/* reserved; may pass the capacity */
	uint64_t heap_used; /* likewise */
	uint64_t key_low;	/* bounds on the first column, as ACCUMULATE_MIN and _MAX hold them */
	uint64_t key_high;
} StoreStatus;

/* A destination for rows: a result buffer, a batch of questions, or an inner side. */
typedef struct Store
{
	const Output *outputs;
	const KdsColumn *columns;
	uint8_t *has_nulls; /* for each column */
	StoreStatus *status;
	Heap heap;
	uint32_t capacity;
	uint16_t column_count;
	bool bounds_key;
} Store;

typedef enum TableKind
{
	TABLE_LOOP,	   /* no keys: every row is a candidate, unless there is a tree */
	TABLE_DIRECT,  /* one integer key in a dense range */
	TABLE_LINEAR,  /* linear probing */
	TABLE_BUCKETS, /* the same from the start of a bucket, which has a Bloom word */
	TABLE_RADIX	   /* a small table for each partition of the rows */
} TableKind;

#define BUCKET_SLOTS 4

#define TREE_BITS 2
#define TREE_FAN (1 << TREE_BITS)

/* One reach of four siblings. A set of siblings has one of these for each reach. */
typedef struct __attribute__((aligned(16))) SiblingReaches
{
	int64_t of[TREE_FAN];
} SiblingReaches;

#define CELL_SETS 7
#define CELL_PART_BITS 4
#define CELL_PARTS (1 << CELL_PART_BITS)

/* In place of a count of sets. */
enum
{
	CELL_CROWDED = CELL_SETS + 1,
	CELL_SPLIT
};

typedef struct __attribute__((aligned(16))) GridCell
{
	uint32_t set_count;
	union
	{
		uint32_t sets[CELL_SETS]; /* the first position of each, in order */
		struct
		{
			uint32_t first; /* the positions that can be reached */
			uint32_t end;
			uint32_t first_part; /* if it is split */
		} crowd;
	};
} GridCell;

/* See grid_axis.h. */
typedef struct GridAxis
{
	int64_t least; /* other words count as these */
	int64_t most;
	double scale; /* if they are floats */
	uint64_t origin;
	uint64_t last_place;
	uint8_t widening; /* shifts, of which one is 0 */
	uint8_t narrowing;
} GridAxis;

/* See grid.h. */
typedef struct Grid
{
	GridCell *cells; /* the whole ones, and then parts; NULL if there is no grid */
	GridAxis axes[MOST_REACHES / 2];
	uint32_t cell_count;
} Grid;

/* Lets a row skip the listed rows that are out of its reach: see tree.h. Its keys follow the
 * table's.
 */
typedef struct Tree
{
	SiblingReaches *nodes; /* level by level from the leaves up; NULL if there is no tree */
	uint32_t least_space;
	uint32_t most_space;
	uint8_t reaches;
	uint8_t space_key; /* its place among all keys, or 0 */
	Grid grid;
} Tree;

INLINE uint32_t
tree_level_size(uint32_t rows, int level)
{
	return ((rows - 1) >> TREE_BITS * level) + 1;
}

/* The first set of a level: the lower levels' sizes add up to no more than this. */
INLINE uint32_t
tree_level_start(uint32_t rows, int level)
{
	return (rows - (rows >> TREE_BITS * level)) / (TREE_FAN - 1) + 2 * level;
}

/* The first reach of a node's siblings. */
INLINE SiblingReaches *
tree_siblings(const Tree *tree, int reaches, uint32_t rows, int level, uint32_t node)
{
	return tree->nodes + (size_t) (tree_level_start(rows, level) + node / TREE_FAN) * reaches;
}

/*
 * Finds, for a key, the first row that was inserted with it. If keys repeat, that row has the
 * offset and count of all of them in `list`. The keys are the relation's first columns.
 */
typedef struct JoinTable
{
	const KdsColumn *columns;
	uint64_t *slots;   /* hashed: see slots.h */
	uint32_t *bloom;   /* hashed: a word for each BUCKET_SLOTS slots, or NULL */
	uint32_t *index;   /* direct: the row plus one */
	uint32_t *bitmap;  /* direct: the keys that are present */
	uint32_t *repeats; /* for each first row, how many more share its key */
	uint32_t *offsets;
	uint32_t *list;
	uint32_t *matched;	   /* a bit for each row, if the join marks them */
	uint32_t *claims;	   /* for each first row, how many with its key are marked */
	const uint32_t *found; /* for each row of a partitioned source, its first row here */
	int64_t low;		   /* direct or exact: the least key */
	uint64_t range;		   /* and the size of their range */
	uint32_t partitions;
	uint32_t slot_mask; /* the slots of a partition, less one */
	uint32_t home_mask; /* the same without the place in a bucket */
	uint32_t rows;
	uint32_t most_repeats;
	bool exact;	  /* equal codes mean equal keys */
	bool deletes; /* a key goes once all its rows are marked */
	uint8_t kind;
	uint8_t key_count;
	uint8_t key_kinds[MAX_JOIN_KEYS];
	Tree tree;
} JoinTable;

typedef struct BuildStatus
{
	uint32_t has_repeats;
	uint32_t has_excess; /* a partition has more rows than one block inserts */
	uint32_t overflowed; /* or more keys than slots */
	uint32_t listed;
	uint64_t most_repeats;
} BuildStatus;

typedef struct TableBuild
{
	JoinTable table;
	uint32_t *first_rows;			/* for each row, the first with its key, or NO_ROW */
	uint32_t *ranks;				/* and its place among those rows */
	const uint32_t *partition_ends; /* radix: the rows are in order of partition */
	const uint32_t *codes;			/* of the rows, if they were kept */
	BuildStatus *status;
} TableBuild;

typedef struct GroupStatus
{
	uint64_t groups; /* reserved; may pass the capacity */
	uint64_t heap_used;
	uint64_t inexact;		/* an input or a total did not fit its accumulator */
	uint64_t took_extremes; /* some row found room for all of its strings */
} GroupStatus;

#define MAX_ID_SOURCES 4

/* For each row of an inner side, an id of its grouping keys: from 1, or NO_ROW if one is NULL. */
typedef struct IdSource
{
	const uint32_t *ids;
	uint32_t stride;
	uint32_t relation;
} IdSource;

/* Where all keys come from inner sides, their ids give a row's group without reading any key. */
typedef struct GroupMemo
{
	uint32_t *groups; /* the group plus one, or 0; NULL if there is no memo */
	uint32_t source_count;
	IdSource sources[MAX_ID_SOURCES];
} GroupMemo;

/*
 * Groups are numbered in order of arrival. A record holds a group's null flags, its keys and the
 * columns that depend on them. The first groups have several copies of their accumulators, which
 * spreads the traffic when groups are few or one is hot.
 */
typedef struct GroupTable
{
	uint64_t *slots;
	uint64_t *records;
	uint64_t *totals;
	const Output *outputs;
	const Accumulator *accumulators;
	GroupStatus *status;
	Heap heap;
	GroupMemo memo;
	uint32_t slot_count; /* a power of two, above the capacity */
	uint32_t capacity;
	uint32_t replicated_groups;
	uint32_t replicas; /* a power of two */
	uint16_t key_count;
	uint16_t fixed_count; /* the outputs before the extremes */
	uint16_t output_count;
	uint16_t record_words;
	uint16_t accumulator_count;
	uint16_t total_words;
} GroupTable;

typedef enum ResultKind
{
	RESULT_PRESENT, /* true */
	RESULT_COUNT,
	RESULT_SUM,
	RESULT_AVERAGE, /* of floats */
	RESULT_MIN,
	RESULT_MAX
} ResultKind;

#define NO_WORD (-1)

/* An aggregate's value, from these words of a group's totals. */
typedef struct GroupResult
{
	uint8_t kind;
	uint8_t value_kind;
	int16_t rows;
	int16_t nulls;
	int16_t value;
	int16_t mark;
} GroupResult;

typedef struct ResultLaunch
{
	const KdsColumn *totals; /* the results follow them */
	const GroupResult *results;
	GroupStatus *status;
	uint16_t total_words;
	uint16_t result_count;
} ResultLaunch;

/* Turns groups into columns: the outputs, then a zeroed column for each word of the totals. */
typedef struct GroupFinish
{
	GroupTable table;
	const KdsColumn *columns;
	uint32_t groups;
} GroupFinish;

INLINE bool
join_tests_existence(int join)
{
	return join == JOIN_KIND_SEMI || join == JOIN_KIND_ANTI;
}

typedef enum StageKind
{
	STAGE_RANGE,	  /* a column lies between two words */
	STAGE_KEY_FILTER, /* a column is among the keys of a later depth */
	STAGE_BLOOM,	  /* keys may be among those of a later depth */
	STAGE_FILTER,	  /* any condition */
	STAGE_LOOKUP,	  /* keys to candidates */
	STAGE_MATCH,	  /* candidates to verdicts */
	STAGE_STORE,
	STAGE_AGGREGATE
} StageKind;

/* Tickets count a stage's questions, modulo this. */
#define TICKET_MASK 0x7fffffff

/* How a stage asks the backend for values that it cannot decide. */
typedef struct Inquiry
{
	Store questions;
	/* One for each result, then their display scales as a string, or NULL if it raised. */
	const KdsColumn *answers;
	uint32_t first_answer;
	uint32_t answer_count;
} Inquiry;

/* A loop step's code is one of these or an Opcode. */
enum
{
	LOOP_SAVE = LAST_OP + 1, /* the second value, before a push */
	LOOP_RESTORE,
	LOOP_LESS, /* flag: the result is inverted */
	LOOP_EQUAL,
	LOOP_FLOAT_LESS,
	LOOP_FLOAT_EQUAL
};

/* A step combines the top of a stack with the second value or, in this form, with a scalar. */
#define LOOP_SCALAR 1
#define LOOP_TOP_FIRST 2
/* The values that the stack holds below those two. */
#define MAX_LOOP_SAVES 4

typedef struct __attribute__((aligned(16))) LoopStep
{
	uint8_t code;
	uint8_t form;
	uint8_t place; /* the scalar's register, or the saved value's depth */
	uint8_t flag;  /* an operation's own, or a column's width */
	int64_t low;   /* the least valid result, or a column's base */
	int64_t high;
	const void *values;
} LoopStep;

/* The part of a nested loop's condition that depends on the candidate, if it is simple enough. */
typedef struct LoopProgram
{
	const LoopStep *steps;
	uint64_t scalars; /* the registers that it reads: values of the outer row, and constants */
	uint32_t step_count;
	bool narrow; /* all columns and results are 32-bit integers */
} LoopProgram;

typedef struct Stage
{
	uint8_t kind;
	uint8_t join;
	uint8_t relation;
	uint8_t result_count; /* the program leaves its results in the first registers */
	bool may_ask;
	bool decides; /* a lookup that needs no match stage */
	ColumnId column;
	uint32_t op_count;
	uint32_t deferred_ops;	/* the loads of the first results, which a GroupMemo mostly saves */
	uint32_t invariant_ops; /* a match's first operations, which do not depend on the candidate */
	uint32_t queue;			/* where its queue starts in a warp's context, in words */
	uint32_t queue_rows;	/* the room for each slot */
	uint64_t carried;		/* the slots that its queue holds */
	int64_t low;
	int64_t high;
	const Op *ops;
	uint32_t *memo; /* a filter's verdicts on the dictionary entries of `column` */
	JoinTable table;
	Inquiry inquiry;
	LoopProgram loop;
} Stage;

/* Rows of one source chunk. A warp claims a morsel of them at a time. */
typedef struct SourceRange
{
	uint32_t chunk;
	uint32_t first_row;
	uint32_t end_row;
	uint32_t first_morsel;
} SourceRange;

INLINE const SourceRange *
range_of_morsel(const SourceRange *ranges, uint32_t count, uint32_t morsel)
{
	for (; count > 1; count -= count / 2)
		ranges += ranges[count / 2].first_morsel <= morsel ? count / 2 : 0;
	return ranges;
}

/* A row with so many candidates that all warps share them. They are a range, cut into morsels. */
typedef struct Offer
{
	uint32_t stage;
	uint32_t matched;
	uint32_t slots[SLOT_COUNT];
} Offer;

typedef struct OfferList
{
	SourceRange *ranges;
	Offer *offers;
} OfferList;

#define MOST_OFFERS 16384
#define OFFER_MORSEL_TILES 16
/* One word counts offers above this bit and their morsels below it. */
#define OFFER_COUNT_SHIFT 40

typedef enum Phase
{
	PHASE_SOURCE,
	PHASE_CANDIDATES, /* the morsels are parts of offers */
	PHASE_UNMATCHED	  /* the offers that none of those matched go on */
} Phase;

typedef struct PipelineStatus
{
	uint64_t claimed_morsels;
	uint64_t suspended_warps;
	uint64_t offers_tried;
	uint64_t offers_made;
	uint64_t rows_out[MAX_STAGES];
} PipelineStatus;

/* What a warp keeps between launches. Its queues follow. */
typedef struct WarpContext
{
	uint32_t chunk;		   /* of every row in the queues */
	uint32_t morsel_chunk; /* of the rows claimed and not yet read */
	uint32_t morsel_range;
	uint32_t next_row;
	uint32_t end_row;
	uint32_t exhausted;		/* no morsel is left to claim */
	uint32_t met_undecided; /* among one row's candidates, so it takes them one at a time */
	uint16_t fill[MAX_STAGES];
} WarpContext;

#define CONTEXT_HEAD_WORDS (ROUND_UP(sizeof(WarpContext), 128) / sizeof(uint32_t))

/* The store drops a row if this output has a value that compares otherwise. */
typedef struct Bound
{
	Value value;
	uint16_t output;
	uint8_t outcomes; /* none if there is no bound */
} Bound;

typedef struct Pipeline
{
	const Stage *stages;
	const char *constants;
	const SourceRange *ranges;
	const uint32_t *memo_offsets; /* for each chunk */
	uint32_t *contexts;
	PipelineStatus *status;
	uint32_t stage_count;
	uint32_t source_column_count;
	uint32_t range_count;
	uint32_t morsel_count;
	uint32_t morsel_rows;
	uint32_t warp_count;
	uint32_t context_words;
	uint32_t slice_microseconds;
	bool resumes;
	uint8_t phase;
	Offer *offers;			 /* that the ranges belong to, after the first phase */
	OfferList new_offers;	 /* NULL if no key has enough rows */
	uint8_t leading_filters; /* the first stages, while they are ranges or key filters */
	/* If not the source, the ranges name this relation's rows, and the unmatched ones enter. */
	uint8_t entry_relation;
	uint8_t entry_stage;
	const uint32_t *entry_matched;
	const KdsColumn *relations[MAX_DEPTHS + 1]; /* the source has columns for each chunk */
	Store store;
	Bound bound;
	GroupTable groups;
} Pipeline;

#endif
