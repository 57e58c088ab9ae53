/*
 * Decodes the tuples of one heap page, an attribute at a time.
 */
#ifndef GPUJOIN_DECODER_H
#define GPUJOIN_DECODER_H

#include "access/htup_details.h"
#include "feed/builder.h"

typedef struct Decoder Decoder;

/* Each attribute, which may be PRESENCE_ATTRIBUTE, is listed once. */
extern Decoder *decoder_create(TupleDesc row_type, const AttrNumber *attributes, int count);
extern Builder *decoder_create_builder(const Decoder *decoder);
/* The page must be pinned. */
extern void decoder_run(const Decoder *decoder, const HeapTupleHeader *tuples, int count,
						Builder *builder);

#endif
