/*
 * Where a pipeline finds the chain's columns: in its source, in groups, or in an inner side.
 */
#ifndef GPUJOIN_TASK_COLUMNS_H
#define GPUJOIN_TASK_COLUMNS_H

#include "compile/task.h"

extern ColumnId locate_column(TaskPipeline *pipeline, int number);
/* For a Program, whose scope is the pipeline. */
extern ColumnId find_column(void *pipeline, const Var *column);
extern NumericSurvey survey_column(void *pipeline, const Var *column);

/* A walker that adds the numbers of an expression's columns to a List **. */
extern bool collect_columns(Node *node, void *numbers);
extern Output *column_outputs(TaskPipeline *pipeline, List *numbers, int skipped);
extern int fields_and_totals(const TaskPipeline *grouper);

#endif
