/*
 * Reads claims of heap pages under a snapshot, and sends their columns to the service. The leader
 * and each worker have a reader.
 */
#ifndef GPUJOIN_READER_H
#define GPUJOIN_READER_H

#include "feed/worklist.h"

typedef struct Reader Reader;

extern Reader *reader_create(Relation table, Snapshot snapshot, Connection *connection,
							 const Worklist *work, bool leads);
/*
 * Reads about `pages` pages, or fewer if the budget runs out, and sends all that it read. Returns
 * whether the round has claims left.
 */
extern bool reader_run(Reader *reader, Worklist *work, BlockNumber pages);

#endif
