/*
 * gpujoin.similarity_join.
 */
#include "postgres.h"

#include <math.h>

#include "funcapi.h"
#include "shared_state.h"
#include "similar/batches.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

PG_FUNCTION_INFO_V1(gpujoin_similarity_join);

enum
{
	LEFT_QUERY,
	RIGHT_QUERY,
	K,
	MIN_SIMILARITY,
	RECALL,
	METHOD,
	SEED
};

static const char *const argument_names[] = {"left_query", "right_query", "k",	 "min_similarity",
											 "recall",	   "method",	  "seed"};

static uint32
checked_k(int32 k)
{
	if (k < 1 || k > MOST_NEIGHBOURS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("k must be between 1 and %d, not %d", MOST_NEIGHBOURS, k));
	return k;
}

/* The least real that passes `similarity >= bound` in SQL. */
static float4
checked_min_similarity(float8 bound)
{
	float4 nearest;

	if (!(bound >= -1 && bound <= 1))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("min_similarity must be between -1 and 1, not %g", bound));
	nearest = (float4) bound + 0.0f;
	return nearest < bound ? nextafterf(nearest, 1) : nearest;
}

static float8
checked_recall(float8 recall)
{
	if (!(recall > 0 && recall <= 1))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("recall must be above 0 and at most 1, not %g", recall));
	return recall;
}

static SimilarMethod
checked_method(const char *name)
{
	for (SimilarMethod method = SIMILAR_AUTO; method <= SIMILAR_LSH; method++)
		if (pg_strcasecmp(name, similar_method_names[method]) == 0)
			return method;
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("method must be \"auto\", \"exact\" or \"lsh\", not \"%s\"", name));
}

static char *
text_argument(FunctionCallInfo fcinfo, int index)
{
	return PG_ARGISNULL(index) ? NULL : TextDatumGetCString(PG_GETARG_DATUM(index));
}

static SimilarSpec
read_arguments(FunctionCallInfo fcinfo)
{
	SimilarSpec spec = {0};

	for (int index = LEFT_QUERY; index <= SEED; index++)
		if (index != RIGHT_QUERY && PG_ARGISNULL(index))
			ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					errmsg("%s cannot be NULL", argument_names[index]));
	spec.k = checked_k(PG_GETARG_INT32(K));
	spec.min_similarity = checked_min_similarity(PG_GETARG_FLOAT8(MIN_SIMILARITY));
	spec.recall = checked_recall(PG_GETARG_FLOAT8(RECALL));
	spec.method = checked_method(text_argument(fcinfo, METHOD));
	spec.seed = PG_GETARG_INT64(SEED);
	return spec;
}

Datum
gpujoin_similarity_join(PG_FUNCTION_ARGS)
{
	SimilarSpec spec = read_arguments(fcinfo);
	MemoryContext outer = CurrentMemoryContext;
	MemoryContext own =
		AllocSetContextCreate(outer, "gpujoin similarity join", ALLOCSET_DEFAULT_SIZES);
	Activity *activity;
	SimilarInputs inputs;

	shared_state_require();
	InitMaterializedSRF(fcinfo, 0);
	MemoryContextSwitchTo(own);
	activity = activity_begin("similarity join");
	inputs = inputs_read(text_argument(fcinfo, LEFT_QUERY), text_argument(fcinfo, RIGHT_QUERY),
						 activity);
	similar_run_batches(spec, &inputs, activity, (ReturnSetInfo *) fcinfo->resultinfo);
	inputs_close(&inputs);
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(own);
	return 0;
}
