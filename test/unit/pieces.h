/*
 * Chunks that are offered to the cache as pieces of a table.
 */
#ifndef GPUJOIN_UNIT_PIECES_H
#define GPUJOIN_UNIT_PIECES_H

#include "packing.h"

#define PAGE_ROWS 25

extern TableKey table_key(uint32_t relation);
extern void append_column_keys(Message *message, uint32_t count);
/* Page p of the head's segment has the PAGE_ROWS rows from p * PAGE_ROWS on. */
extern Message pack_piece(const Rows *rows, PieceHead head, uint32_t first_page);

#endif
