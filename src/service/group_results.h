/*
 * Adds the values of aggregates to finished groups, as further columns.
 */
#ifndef GPUJOIN_SERVICE_GROUP_RESULTS_H
#define GPUJOIN_SERVICE_GROUP_RESULTS_H

#include "service/task.h"

/* groups_finish, and then the results that the run's pipeline asks for. */
extern bool groups_finish_with_results(PipelineRun *run);

#endif
