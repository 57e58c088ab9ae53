/*
 * The values that ANALYZE has kept of a column of numbers or text. What is concluded from them
 * affects only speed, since a value that the device cannot take is undecided.
 */
#ifndef GPUJOIN_SAMPLES_H
#define GPUJOIN_SAMPLES_H

#include "nodes/pathnodes.h"

/* An integer is given as a numeric. */
extern struct varlena *sample_copy(Datum value, Oid type);
/* Lists of such copies. */
extern List *column_samples(Oid table, AttrNumber attribute, bool inherited);
extern List *variable_samples(PlannerInfo *root, const Var *variable);
/* What a UNION ALL's arms or a simple subquery compute for a column; *root becomes their level. */
extern List *column_definitions(PlannerInfo **root, const Var *variable);

#endif
