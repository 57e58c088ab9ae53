/*
 * Messages between a backend and the service.
 *
 * A connection is a Unix socket and one shared buffer. The backend writes a payload into the buffer
 * and sends a request; the service writes its own there and replies. Exactly one side owns the
 * buffer at any time, and the service never waits for a backend except to read a request, so
 * nothing can deadlock. Closing the socket cancels and frees whatever the connection started.
 */
#ifndef GPUJOIN_PROTOCOL_H
#define GPUJOIN_PROTOCOL_H

#include "cache_messages.h"
#include "task_spec.h"

/* Relative to the data directory. Base backups skip this folder's contents. */
#define SERVICE_SOCKET "pg_stat_tmp/gpujoin.sock"
/* The service writes its DeviceReport to this descriptor when it is listening. */
#define SERVICE_READY_FD 3

typedef enum RequestKind
{
	REQUEST_RESERVE,	/* make the buffer hold `size` bytes */
	REQUEST_BEGIN,		/* a TaskSpec; the reply's value names the task */
	REQUEST_FEED,		/* a chunk for any connection's task; value: whether the cache took it */
	REQUEST_RESIDENT,	/* a ResidentQuery; value: the resident rows that joined the input */
	REQUEST_LAYOUT,		/* a ColumnOrigin for each source column, for the input that follows */
	REQUEST_REVALIDATE, /* the StalePieces of REPLY_STALE */
	REQUEST_RUN,		/* work on the pipeline's input */
	REQUEST_ANSWER,		/* a chunk of answers to REPLY_QUESTIONS; flags: the step */
	REQUEST_FILE,		/* has the descriptor that REPLY_FILE asked for; the run goes on */
	REQUEST_BOUND,		/* a Bound on the rows that are still to be returned */
	REQUEST_REPORT,		/* gives a TaskReport */
	REQUEST_END,		/* drop the task; has no reply */
	REQUEST_DEVICE,		/* gives a DeviceReport for each device; value: how many */
	REQUEST_CACHE_LIST, /* gives CachedColumnReports */
	REQUEST_FORGET,		/* TableKeys, where 0 matches anything; value: bytes freed */
	REQUEST_SIMILAR		/* a SimilarSpec; see similar_messages.h */
} RequestKind;

/* No more input will come: finish the pipeline. */
#define RUN_LAST 1
/* Hand over result rows even if the buffer is not full. */
#define RUN_FLUSH 2
/* An error has dropped some rows, so no inner row may count as unmatched. */
#define RUN_INCOMPLETE 4
/* The groups that are the source are not wanted, and have not been made. */
#define RUN_WITHOUT_GROUPS 8
/*
 * The input is not to be read: an index will bring the same rows. With RUN_LAST it is all of them,
 * and so finds a resident tree; the reply has that tree's rows, or 0.
 */
#define RUN_ONLY_NAMES 16

typedef struct Request
{
	uint32_t kind;
	uint32_t pipeline;
	uint64_t task; /* for REQUEST_FEED; 0 offers the chunk to the cache alone */
	uint64_t size; /* of the payload */
	uint64_t flags;
} Request;

typedef enum ReplyKind
{
	REPLY_DONE,		 /* to REQUEST_RUN: the input is used up; value: rows in an inner side */
	REPLY_ROWS,		 /* a chunk of results; value: the run is done too */
	REPLY_QUESTIONS, /* a chunk of questions; value: the step that asks */
	REPLY_FILE,		 /* value: the size that the temporary file must have */
	REPLY_WORKING,	 /* a long run shows its Headway; the same request makes it go on */
	REPLY_STALE,	 /* StalePieces */
	REPLY_HUNGRY,	 /* the next SimilarPiece is wanted */
	REPLY_PROGRESS,	 /* a SimilarProgress */
	REPLY_FAILED	 /* value: a Failure */
} ReplyKind;

typedef enum Failure
{
	FAILURE_NONE,
	FAILURE_NO_SERVICE,
	FAILURE_WORK_MEM,
	FAILURE_DEVICE_MEMORY,
	FAILURE_TEMPORARY_FILE,
	FAILURE_TOO_LARGE,
	FAILURE_INEXACT,
	FAILURE_EXPRESSION,
	FAILURE_PROTOCOL
} Failure;

/* How far the pipeline of a REQUEST_RUN is. */
typedef struct Headway
{
	uint64_t source_rows;
	uint64_t batches; /* of the whole task */
} Headway;

/* When the buffer has been replaced, the new one's descriptor comes with the reply. */
typedef struct Reply
{
	uint32_t kind;
	uint64_t value;
	uint64_t size; /* of the payload */
	uint64_t buffer_size;
	uint64_t queued_nanoseconds; /* since the last reply */
	Headway headway;
} Reply;

/*
 * A chunk is this, a KdsHeader for each column, the packed columns, a heap that all string columns
 * of a result share, and for a piece its PieceHead.
 */
typedef struct ChunkHead
{
	uint32_t rows;
	uint32_t column_count;
	uint64_t shared_heap_size;
	uint64_t piece_size;
} ChunkHead;

static inline KdsHeader *
chunk_headers(const ChunkHead *chunk)
{
	return (KdsHeader *) (chunk + 1);
}

static inline uint64_t
chunk_head_size(uint32_t column_count)
{
	return ROUND_UP(sizeof(ChunkHead) + column_count * sizeof(KdsHeader), KDS_ALIGNMENT);
}

static inline uint64_t
chunk_column_offset(const ChunkHead *chunk, uint32_t index)
{
	uint64_t size = chunk_head_size(chunk->column_count);

	for (uint32_t column = 0; column < index; column++)
		size += kds_size(&chunk_headers(chunk)[column], chunk->rows);
	return size;
}

/* The bytes up to the end of the last column. */
static inline uint64_t
chunk_columns_end(const ChunkHead *chunk)
{
	return chunk_column_offset(chunk, chunk->column_count);
}

/* A column of a chunk with a shared heap, as it is in a copy at `address`. */
static inline KdsColumn
chunk_column(const ChunkHead *chunk, uint32_t index, char *address)
{
	const KdsHeader *header = &chunk_headers(chunk)[index];
	KdsColumn column = kds_bind(header, chunk->rows, address + chunk_column_offset(chunk, index));

	if (header->kind == VALUE_BYTES)
		column.base = (int64_t) (uintptr_t) (address + chunk_columns_end(chunk));
	return column;
}

#define NOT_FED (-1)

/* Where a pipeline gets a column from, if chunks do not have just its own. */
typedef struct ColumnOrigin
{
	int32_t fed;   /* a column of the chunks, or NOT_FED for the same value in every row */
	uint32_t kind; /* of that value; a string is empty */
	int64_t constant;
} ColumnOrigin;

#define MOST_DEVICES 16

typedef struct DeviceReport
{
	char name[256];
	bool is_cuda;
	uint32_t threads;
	uint64_t memory_total;
	uint64_t cache_size;
	uint64_t memory_used; /* from here on, figures that change */
	uint64_t cache_used;
} DeviceReport;

#endif
