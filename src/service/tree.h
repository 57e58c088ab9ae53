/*
 * Packs the tree of a GiST depth over a table's rows.
 */
#ifndef GPUJOIN_SERVICE_TREE_H
#define GPUJOIN_SERVICE_TREE_H

#include "service/task.h"

/*
 * Adds a tree to the table, if the run has its keys and the table leaves enough candidates to need
 * one. If the table has keys too, `first_rows` are those of its build.
 */
extern bool tree_build(PipelineRun *run, JoinTable *table, const uint32_t *first_rows);

#endif
