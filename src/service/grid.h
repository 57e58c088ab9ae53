/*
 * Lays a grid over a tree: see cuda/grid.h.
 */
#ifndef GPUJOIN_SERVICE_GRID_H
#define GPUJOIN_SERVICE_GRID_H

#include "service/task.h"

/* A grid only saves time, so the tree goes without one if memory is short. */
extern bool grid_build(PipelineRun *run, JoinTable *table, const TreeSurvey *survey);

#endif
