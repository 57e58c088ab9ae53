/*
 * Puts the rows of an input in order of id, and those with the same id in order of their words, so
 * that nothing depends on the order of arrival.
 */
#ifndef GPUJOIN_SORTER_H
#define GPUJOIN_SORTER_H

typedef struct Sorter Sorter;

typedef struct SortedRow
{
	int64 id;
	const bytea *words;
} SortedRow;

/* It keeps to the current memory context. What passes the bound goes to temporary files. */
extern Sorter *sorter_create(int kilobytes);
extern void sorter_add(Sorter *sorter, SortedRow row);
extern void sorter_sort(Sorter *sorter);
/* The words last until the next call. Quickest when rows are asked for in order. */
extern SortedRow sorter_row(Sorter *sorter, uint32 number);
extern void sorter_end(Sorter *sorter);

#endif
