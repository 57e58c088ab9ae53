/*
 * Serves a REQUEST_SIMILAR from start to end.
 */
#ifndef GPUJOIN_SIMILAR_JOIN_H
#define GPUJOIN_SIMILAR_JOIN_H

#include "service/device.h"
#include "service/peer.h"

extern Reply similar_join(Peer *peer, Stream *stream, uint64_t size);

#endif
