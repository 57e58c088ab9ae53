/*
 * Runs a program on rows of operands, and compares register 0 with what each row should give.
 */
#ifndef GPUJOIN_UNIT_EVALUATION_H
#define GPUJOIN_UNIT_EVALUATION_H

#include "execute.h"

typedef struct Evaluation
{
	Plan *plan; /* begins by loading each operand into the register of its number */
	Rows *operands;
	Rows *wanted;
} Evaluation;

/* The kinds are letters, as for rows_new. */
extern Evaluation evaluation_new(const char *operand_kinds, char result_kind);
/* Without a result, the device must leave the row undecided. */
extern void evaluation_expect(Evaluation *evaluation, const Cell *operands, const Cell *result);
extern void evaluation_check(Evaluation *evaluation);

#endif
