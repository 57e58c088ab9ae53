/*
 * Estimates from statistics whether the device can change a text's case.
 */
#ifndef GPUJOIN_SURVEY_CASE_H
#define GPUJOIN_SURVEY_CASE_H

#include "nodes/pathnodes.h"

/* Whether most values are decided under these TEXT_* flags. A copy must be short as well. */
extern bool survey_case_change(PlannerInfo *root, Expr *text, int flags, bool is_copied);

#endif
