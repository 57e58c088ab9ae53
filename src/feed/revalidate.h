/*
 * Brings cached pieces up to date after VACUUM has written to the visibility map.
 */
#ifndef GPUJOIN_REVALIDATE_H
#define GPUJOIN_REVALIDATE_H

#include "feed/residency.h"

/* The connection's buffer holds `size` bytes of StalePieces, and `query` a later map. */
extern void revalidate_pieces(Relation table, const ResidentQuery *query, Connection *connection,
							  uint64 size);

#endif
