#include "compat.h"

#include "feed/wal.h"

#include <fcntl.h>

#include "access/xlog_internal.h"
#include "access/xlogreader.h"
#include "access/xlogrecovery.h"
#include "miscadmin.h"
#include "storage/fd.h"

typedef struct WalFile
{
	TimeLineID timeline;
	XLogSegNo number;
	int descriptor;
} WalFile;

static void
close_file(WalFile *file)
{
	if (file->descriptor >= 0)
		CloseTransientFile(file->descriptor);
	file->descriptor = -1;
}

/* The server's own callbacks raise an error for a file that has been removed. */
static int
read_page(XLogReaderState *reader, XLogRecPtr page, int wanted, XLogRecPtr record, char *contents)
{
	WalFile *file = reader->private_data;
	XLogSegNo number;

	XLByteToSeg(page, number, wal_segment_size);
	if (file->descriptor < 0 || file->number != number)
	{
		char path[MAXPGPATH];

		close_file(file);
		XLogFilePath(path, file->timeline, number, wal_segment_size);
		file->descriptor = OpenTransientFile(path, O_RDONLY | PG_BINARY);
		file->number = number;
	}
	if (file->descriptor < 0 ||
		pread(file->descriptor, contents, XLOG_BLCKSZ,
			  (off_t) XLogSegmentOffset(page, wal_segment_size)) != XLOG_BLCKSZ)
		return -1;
	return XLOG_BLCKSZ;
}

static bool
note_record(XLogReaderState *reader, const RelFileLocator *file, PageSet *segments,
			uint32 segment_count)
{
	if (XLogRecGetRmid(reader) == RM_DBASE_ID ||
		(XLogRecGetRmid(reader) == RM_SMGR_ID &&
		 memmem(XLogRecGetData(reader), XLogRecGetDataLen(reader), file, sizeof(*file)) != NULL))
		return false;
	for (int id = 0; id <= XLogRecMaxBlockId(reader); id++)
	{
		RelFileLocator named;
		ForkNumber fork;
		BlockNumber page;

		if (XLogRecGetBlockTagExtended(reader, id, &named, &fork, &page, NULL) &&
			fork == MAIN_FORKNUM && memcmp(&named, file, sizeof(named)) == 0 &&
			page / SEGMENT_PAGES < segment_count)
			page_set_add(&segments[page / SEGMENT_PAGES], page % SEGMENT_PAGES);
	}
	return true;
}

bool
wal_mentioned_pages(Relation table, XLogRecPtr start, XLogRecPtr end, PageSet *segments,
					uint32 segment_count)
{
	WalFile file = {.descriptor = -1};
	XLogReaderState *reader =
		XLogReaderAllocate(wal_segment_size, NULL, XL_ROUTINE(.page_read = read_page), &file);
	bool understood = true;
	char *problem;

	if (reader == NULL)
		return false;
	if (RecoveryInProgress())
		GetXLogReplayRecPtr(&file.timeline);
	else
	{
		XLogFlush(end);
		GetFlushRecPtr(&file.timeline);
	}
	XLogBeginRead(reader, start);
	while (understood && reader->EndRecPtr < end)
	{
		CHECK_FOR_INTERRUPTS();
		understood = XLogReadRecord(reader, &problem) != NULL &&
					 note_record(reader, &relation_locator(table), segments, segment_count);
	}
	XLogReaderFree(reader);
	close_file(&file);
	return understood;
}
