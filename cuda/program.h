/*
 * What the compiler hands to a device: flat programs over registers, and the parts of sinks.
 * Nothing here holds an address.
 */
#ifndef GPUJOIN_PROGRAM_H
#define GPUJOIN_PROGRAM_H

#include "value.h"

#define MAX_DEPTHS 32
#define MAX_REGISTERS 40
#define MAX_JOIN_KEYS 8
#define MOST_REACHES 4
/* The keys, and for a tree the reaches, a space and a margin. */
#define MAX_LOOKUP_RESULTS (MAX_JOIN_KEYS + MOST_REACHES + 2)

/* Relation 0 is a pipeline's source, and relation d the inner side of depth d. */
#define SOURCE_RELATION 0
/* In place of a relation: the "column" is a register. */
#define IN_REGISTER 255

typedef struct ColumnId
{
	uint16_t column;
	uint8_t relation;
	uint8_t kind;
} ColumnId;

/*
 * Each item of a register has a state. An undecided value is one that would raise an error, or that
 * the device cannot compute; it spreads exactly where PostgreSQL would have evaluated it. The other
 * bits hold a decimal's display scale.
 */
#define STATE_NULL 1
#define STATE_UNDECIDED 2
#define STATE_NO_VALUE (STATE_NULL | STATE_UNDECIDED)
#define STATE_SCALE_SHIFT 2

/* The outcomes that a comparison accepts. */
#define ORDER_LESS 1
#define ORDER_EQUAL 2
#define ORDER_GREATER 4

/* Each comment gives the meaning of an operation's flag and of its constant. */
typedef enum Opcode
{
	OP_COLUMN,	 /* flag: the state of a value */
	OP_CONSTANT, /* flag: its state; a string is an offset among the constants */

	/* Integers. The constant is the least and the greatest valid result. */
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_MODULO,
	OP_NEGATE,
	OP_ABSOLUTE,
	OP_NARROW,

	/* Floats. Flag: the result has single precision. */
	OP_FLOAT_ADD,
	OP_FLOAT_SUBTRACT,
	OP_FLOAT_MULTIPLY,
	OP_FLOAT_DIVIDE,
	OP_FLOAT_NEGATE,
	OP_FLOAT_ABSOLUTE,
	OP_FLOAT_NARROW,
	OP_FLOAT_FROM_WORD,
	OP_FLOAT_TO_WORD,

	OP_DECIMAL_ADD,
	OP_DECIMAL_SUBTRACT,
	OP_DECIMAL_MULTIPLY,
	OP_DECIMAL_NEGATE,
	OP_DECIMAL_ABSOLUTE,
	OP_DECIMAL_RESCALE, /* constant: the factor */
	OP_DECIMAL_FROM_WORD,

	OP_DATE_TO_TIMESTAMP,

	OP_COMPARE, /* flag: the accepted outcomes */
	OP_IN,		/* flag: the state when absent; constant: offset and count of SetMembers */
	OP_LIKE,	/* flag: the text is UTF-8; constant: offset of the pattern */

	OP_AND,
	OP_OR,
	OP_NOT,
	OP_IS_NULL,
	OP_IS_TRUE,
	OP_COALESCE,
	OP_SELECT, /* a if c is true, else b */

	/* The calendar. Flag: a CalendarUnit. */
	OP_EXTRACT,
	OP_DATE_PART,
	OP_DATE_TRUNC,
	OP_ADD_MONTHS,		 /* constant: how many */
	OP_ADD_MICROSECONDS, /* constant: how many */
	OP_TIMESTAMP_TO_DATE,
	OP_INTERVAL_SPAN,	 /* a decimal that compares as the interval does */
	OP_INTERVAL_EXTRACT, /* these two take its bytes, or the difference of two timestamps */
	OP_INTERVAL_PART,
	OP_DATE_BIN, /* from origin b; constant: the stride */
	OP_TO_LOCAL, /* for these three, constant: offset and count of a zone's Transitions */
	OP_FROM_LOCAL,
	OP_TRUNCATE_LOCAL,

	OP_DECIMAL_PARSE,	/* from a numeric's bytes; flag: the scale */
	OP_DECIMAL_ROUND,	/* flag: a Rounding; constant: the divisor */
	OP_DECIMAL_DISPLAY, /* flag: the new display scale; constant: a bound on the size */
	OP_DECIMAL_DIVIDE,	/* flag: the result's scale; constant: those of a and b */
	OP_WIDTH_BUCKET, /* from b to c, also for floats; flag: it divides first; constant: how many */
	OP_DECIMAL_TO_WORD,
	OP_DECIMAL_TO_FLOAT, /* constant: the divisor */

	/* Text. Flag: TEXT_*. For a string result, the constant says which short string. */
	OP_LENGTH,
	OP_STARTS_WITH,
	OP_LIKE_ALTERED, /* constant: offset of the pattern, and the length that spaces make up */
	OP_SUBSTRING,	 /* c characters from position b */
	OP_SUFFIX,		 /* all from position b */
	OP_LEFT,
	OP_RIGHT,
	OP_SPLIT_PART, /* field c between delimiters b */
	OP_CHANGE_CASE,
	OP_TRIM_SPACES,

	/* Values with an extent. A range's bounds are decimals: see range.h. */
	OP_RANGE_BOUND, /* flag: the upper one; constant: an element's size, or 0 for numerics */
	OP_RANGE_ELEMENT,
	OP_RANGE_MAKE,	   /* flag: MAKE_*; constant: a discrete element's limit, or 0 */
	OP_NETWORKS_NEST,  /* flag: how the lengths of the prefixes may compare */
	OP_FIGURES_RELATE, /* within distance c; flag: a FigureRelation; constant: both Subjects */
	OP_MAKE_POINT,	   /* flag: a Subject; constant: which short string, and the space */
	OP_REACH /* or all four of a figure, widened by b; flag: REACH_*; constant: a Subject */
} Opcode;

#define LAST_OP OP_REACH
#define FIRST_FUNCTION_OP OP_EXTRACT
#define FIRST_DECIMAL_FUNCTION_OP OP_DECIMAL_PARSE
#define FIRST_TEXT_OP OP_LENGTH
#define FIRST_EXTENT_OP OP_RANGE_BOUND

/* Of the decimals that stand for a numrange's bounds. */
#define RANGE_SCALE 20

#define TEXT_UTF8 1
#define TEXT_TO_LOWER 2
#define TEXT_TO_UPPER 4
#define TEXT_CHANGES_CASE (TEXT_TO_LOWER | TEXT_TO_UPPER)
#define TEXT_ASCII_ONLY \
	8 /* other characters may have a case too, and make the result undecided \
	   */

#define MAKE_UPPER 1
#define MAKE_LOWER_INCLUSIVE 2
#define MAKE_UPPER_INCLUSIVE 4

#define REACH_GREATER 1 /* its value must be at least the other side's */
#define REACH_INNER 2
#define REACH_SECOND_AXIS 4
#define REACH_SPACE 8	 /* in place of a reach, a geometry's SRID */
#define REACH_ROUNDED 16 /* for RELATION_BOXES_MEET */

typedef enum Subject
{
	SUBJECT_SCALAR,
	SUBJECT_NETWORK,
	SUBJECT_POINT,
	SUBJECT_BOX,
	SUBJECT_CIRCLE,
	SUBJECT_POLYGON,
	SUBJECT_GEOMETRY,
	SUBJECT_GEOGRAPHY
} Subject;

/* Of the first figure to the second. None holds if their boxes are apart. */
typedef enum FigureRelation
{
	RELATION_BOXES_MEET,
	RELATION_MEETS,
	RELATION_HOLDS,
	RELATION_NEAR,
	RELATION_OTHER
} FigureRelation;

typedef enum Rounding
{
	ROUNDING_NEAREST, /* halves go away from zero */
	ROUNDING_TO_ZERO,
	ROUNDING_DOWN,
	ROUNDING_UP
} Rounding;

/* A timestamp can be truncated to those up to the millennium. */
typedef enum CalendarUnit
{
	CALENDAR_MICROSECOND,
	CALENDAR_MILLISECOND,
	CALENDAR_SECOND,
	CALENDAR_MINUTE,
	CALENDAR_HOUR,
	CALENDAR_DAY,
	CALENDAR_WEEK,
	CALENDAR_MONTH,
	CALENDAR_QUARTER,
	CALENDAR_YEAR,
	CALENDAR_DECADE,
	CALENDAR_CENTURY,
	CALENDAR_MILLENNIUM,
	CALENDAR_ISO_YEAR,
	CALENDAR_JULIAN_DAY,
	CALENDAR_EPOCH,
	CALENDAR_DAY_EPOCH, /* a date's, in whole seconds */
	CALENDAR_DAY_OF_WEEK,
	CALENDAR_ISO_DAY_OF_WEEK,
	CALENDAR_DAY_OF_YEAR
} CalendarUnit;

/* More than lie between any two timestamps. */
#define MOST_MONTHS 3600000

/* An infinite timestamp has no such field. */
INLINE bool
calendar_unit_repeats(int unit)
{
	return unit < CALENDAR_YEAR || unit >= CALENDAR_DAY_OF_WEEK;
}

/* The scale of the field as a numeric. */
INLINE int
calendar_unit_scale(int unit)
{
	if (unit == CALENDAR_SECOND || unit == CALENDAR_EPOCH)
		return 6;
	return unit == CALENDAR_MILLISECOND ? 3 : 0;
}

/* A program holds this many computed strings at once, each of this many words with its head. */
#define SHORT_STRINGS 4
#define SHORT_STRING_WORDS 5

typedef struct Op
{
	uint8_t code;
	uint8_t kind; /* of the operands */
	uint8_t flag;
	uint8_t result;
	uint8_t a;
	uint8_t b;
	uint8_t c;
	ColumnId column;
	Value constant;
} Op;

/* A member of an IN list. Members are sorted by hash; a string is an offset among the constants. */
typedef struct SetMember
{
	uint64_t hash;
	Value value;
} SetMember;

typedef enum JoinKind
{
	JOIN_KIND_INNER,
	JOIN_KIND_LEFT,
	JOIN_KIND_RIGHT,
	JOIN_KIND_FULL,
	JOIN_KIND_SEMI,
	JOIN_KIND_ANTI,
	JOIN_KIND_RIGHT_SEMI, /* the inner rows that have a match */
	JOIN_KIND_RIGHT_ANTI
} JoinKind;

INLINE bool
join_keeps_unmatched_outer(int join)
{
	return join == JOIN_KIND_LEFT || join == JOIN_KIND_FULL || join == JOIN_KIND_ANTI;
}

INLINE bool
join_keeps_unmatched_inner(int join)
{
	return join == JOIN_KIND_RIGHT || join == JOIN_KIND_FULL;
}

/* The outer side only marks inner rows, which go on by themselves once it is used up. */
INLINE bool
join_returns_only_inner(int join)
{
	return join == JOIN_KIND_RIGHT_SEMI || join == JOIN_KIND_RIGHT_ANTI;
}

INLINE bool
join_marks_inner(int join)
{
	return join_keeps_unmatched_inner(join) || join_returns_only_inner(join);
}

INLINE bool
join_keeps_matched_outer(int join)
{
	return join != JOIN_KIND_ANTI && !join_returns_only_inner(join);
}

typedef enum Extreme
{
	EXTREME_NONE,
	EXTREME_LEAST,
	EXTREME_GREATEST
} Extreme;

/* A value that a sink keeps. */
typedef struct Output
{
	ColumnId from;
	uint8_t width;
	bool copied;	 /* a string that may not outlive the launch; set by the service */
	uint8_t extreme; /* which of its group's strings; these are the last outputs */
} Output;

/* Every accumulator starts as zero bits. An SQL aggregate reads several of them. */
typedef enum AccumulatorKind
{
	ACCUMULATE_ROWS,
	ACCUMULATE_NULLS,
	ACCUMULATE_SUM,		 /* wraps at 64 bits, as PostgreSQL's sum of integers does */
	ACCUMULATE_SUM_WIDE, /* two signed words: low + high * 2^64 */
	ACCUMULATE_SUM_DOUBLE,
	ACCUMULATE_SUM_SINGLE,
	ACCUMULATE_MIN,	 /* the complement of what ACCUMULATE_MAX would hold */
	ACCUMULATE_MAX,	 /* the value's rank as a word, with the sign bit flipped */
	ACCUMULATE_MARK, /* decimals: the largest display scale, or MARK_NAN; floats: any but -0 */

	/* Sums of floats that lose almost nothing. A residue must have the next word. */
	ACCUMULATE_SUM_TWOFOLD,
	ACCUMULATE_SQUARES_TWOFOLD,
	ACCUMULATE_RESIDUE /* what rounding took from the word before; it reads no rows */
} AccumulatorKind;

INLINE bool
accumulator_has_residue(int kind)
{
	return kind == ACCUMULATE_SUM_TWOFOLD || kind == ACCUMULATE_SQUARES_TWOFOLD;
}

#define MARK_NAN 255

typedef struct Accumulator
{
	uint8_t kind;
	uint8_t value_kind;
	uint8_t input;		 /* a register */
	uint16_t word;		 /* its first word among a group's */
	bool marks_only_nan; /* the input's display scale is known */
} Accumulator;

#endif
