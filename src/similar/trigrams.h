/*
 * The trigrams of a text, the same as pg_trgm's on this version of the server.
 */
#ifndef GPUJOIN_TRIGRAMS_H
#define GPUJOIN_TRIGRAMS_H

#include "similar/elements.h"

extern void trigrams_add(Elements *elements, const char *text, int size);

#endif
