#include "compat.h"

#include "feed/revalidate.h"

#include "feed/wal.h"
#include "miscadmin.h"

/* Reading this much WAL takes about as long as checking one page that is not in shared buffers. */
#define WAL_BYTES_A_PAGE 1024
/* Checking this few pages is quicker than a flush of the WAL. */
#define FEW_PAGES 256

static const PieceEntry *
piece_entries(const StalePiece *piece)
{
	return (const PieceEntry *) (piece + 1);
}

static const StalePiece *
next_piece(const StalePiece *piece)
{
	return (const StalePiece *) (piece_entries(piece) + piece->page_count);
}

/* Returns, for each segment, the pages that may have changed; or NULL to check them all. */
static PageSet *
find_suspects(Relation table, const ResidentQuery *query, const StalePiece *first,
			  const StalePiece *end)
{
	XLogRecPtr from = PG_UINT64_MAX;
	XLogRecPtr to = 0;
	uint64 pages = 0;
	PageSet *suspects;

	for (const StalePiece *piece = first; piece < end; piece = next_piece(piece))
	{
		XLogRecPtr map_lsn = resident_maps(query)[piece->segment].stamp.map_lsn;

		if (map_lsn <= piece->stamp.wal_position)
			return NULL;
		from = Min(from, piece->stamp.wal_position);
		to = Max(to, map_lsn);
		pages += piece->page_count;
	}
	if (pages <= FEW_PAGES || to - from > pages * WAL_BYTES_A_PAGE)
		return NULL;
	suspects = palloc0(query->segment_count * sizeof(PageSet));
	return wal_mentioned_pages(table, from, to, suspects, query->segment_count) ? suspects : NULL;
}

static bool
page_is_unchanged(Relation table, BlockNumber page, XLogRecPtr lsn, BufferAccessStrategy strategy)
{
	Buffer buffer;
	bool unchanged;

	CHECK_FOR_INTERRUPTS();
	buffer = ReadBufferExtended(table, MAIN_FORKNUM, page, RBM_NORMAL, strategy);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	unchanged = PageIsAllVisible(BufferGetPage(buffer)) && BufferGetLSNAtomic(buffer) == lsn;
	UnlockReleaseBuffer(buffer);
	return unchanged;
}

void
revalidate_pieces(Relation table, const ResidentQuery *query, Connection *connection, uint64 size)
{
	const StalePiece *first = (const StalePiece *) connection->line.buffer;
	const StalePiece *end = (const StalePiece *) (connection->line.buffer + size);
	PageSet *suspects = find_suspects(table, query, first, end);
	BufferAccessStrategy strategy = GetAccessStrategy(BAS_BULKREAD);
	StringInfoData checked;
	char head[REVALIDATION_HEAD_SIZE] = {0};

	initStringInfo(&checked);
	memcpy(head, &query->table, sizeof(TableKey));
	appendBinaryStringInfo(&checked, head, sizeof(head));
	for (const StalePiece *piece = first; piece < end; piece = next_piece(piece))
	{
		const SegmentMap *map = &resident_maps(query)[piece->segment];
		StalePiece fresh = *piece;

		fresh.stamp = map->stamp;
		for (int word = 0; word < PAGE_SET_WORDS; word++)
			fresh.valid.words[word] &= map->visible.words[word];
		for (uint32 at = 0; at < piece->page_count; at++)
		{
			const PieceEntry *entry = &piece_entries(piece)[at];

			if (page_set_has(&fresh.valid, entry->page) &&
				(suspects == NULL || page_set_has(&suspects[piece->segment], entry->page)) &&
				!page_is_unchanged(table, piece->segment * SEGMENT_PAGES + entry->page, entry->lsn,
								   strategy))
				page_set_remove(&fresh.valid, entry->page);
		}
		appendBinaryStringInfo(&checked, (const char *) &fresh, sizeof(fresh));
	}
	FreeAccessStrategy(strategy);
	connection_send(connection, (Request){.kind = REQUEST_REVALIDATE, .size = checked.len},
					checked.data);
}
