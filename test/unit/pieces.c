#include "pieces.h"

TableKey
table_key(uint32_t relation)
{
	return (TableKey){.database = 5, .relation = relation, .file_number = relation};
}

void
append_column_keys(Message *message, uint32_t count)
{
	for (uint32_t column = 0; column < count; column++)
		message_append(message, &(ColumnKey){.attnum = (int32_t) column + 1}, sizeof(ColumnKey));
}

Message
pack_piece(const Rows *rows, PieceHead head, uint32_t first_page)
{
	Message chunk =
		pack_rows(rows, first_page * PAGE_ROWS, (first_page + head.page_count) * PAGE_ROWS);
	uint64_t start = message_append(&chunk, &head, sizeof(head));

	append_column_keys(&chunk, rows->width);
	for (uint32_t at = 0; at < head.page_count; at++)
		message_append(&chunk,
					   &(PieceEntry){head.stamp.map_lsn, first_page + at, (at + 1) * PAGE_ROWS},
					   sizeof(PieceEntry));
	((ChunkHead *) chunk.data)->piece_size = chunk.size - start;
	return chunk;
}
