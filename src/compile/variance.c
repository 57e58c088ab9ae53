#include "compat.h"

#include "compile/variance.h"

#include "catalog/pg_type.h"
#include "compile/decimal.h"
#include "compile/new_nodes.h"
#include "nodes/nodeFuncs.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"

/* Each moves some 50 more bits of a sum into its last term. */
#define GATHERING_PASSES 4

static bool
takes_root(Aggregation aggregation)
{
	return aggregation == AGGREGATION_STDDEV_POP || aggregation == AGGREGATION_STDDEV_SAMP;
}

bool
aggregation_is_variance(Aggregation aggregation)
{
	return aggregation == AGGREGATION_VAR_POP || aggregation == AGGREGATION_VAR_SAMP ||
		   takes_root(aggregation);
}

bool
aggregation_is_of_sample(Aggregation aggregation)
{
	return aggregation == AGGREGATION_VAR_SAMP || aggregation == AGGREGATION_STDDEV_SAMP;
}

static Wide
divisor(Aggregation aggregation, int64 count)
{
	return (Wide) count * (count - aggregation_is_of_sample(aggregation));
}

static Oid
cast_to_numeric(Oid integer_type)
{
	if (integer_type == INT2OID)
		return F_NUMERIC_INT2;
	return integer_type == INT4OID ? F_NUMERIC_INT4 : F_NUMERIC_INT8;
}

Expr *
square_of(Expr *number)
{
	Oid type = getBaseType(exprType((Node *) number));

	if (type != NUMERICOID)
		number = function_call(cast_to_numeric(type), list_make1(number));
	return function_call(F_NUMERIC_MUL, list_make2(number, number));
}

static Datum
product(Datum a, Datum b)
{
	return DirectFunctionCall2(numeric_mul, a, b);
}

static bool
exceeds(Datum a, Datum b)
{
	return DatumGetBool(DirectFunctionCall2(numeric_gt, a, b));
}

static int
display_scale(Datum number)
{
	return numeric_display_scale((struct varlena *) DatumGetPointer(number));
}

/*
 * The nearest root with the scale of its square. numeric_sqrt may give more places, and rounding
 * those again would go the wrong way from just below a half.
 */
static Datum
root_at_same_scale(Datum square)
{
	Datum scale = Int32GetDatum(display_scale(square));
	Datum root = DirectFunctionCall1(numeric_sqrt, square);
	Datum below = DirectFunctionCall2(numeric_trunc, root, scale);
	Datum rounded = DirectFunctionCall2(numeric_round, root, scale);
	Datum middle =
		product(DirectFunctionCall2(numeric_add, below, rounded), decimal_to_numeric(5, 1));

	return exceeds(product(middle, middle), square) ? below : rounded;
}

Datum
numeric_variance(Aggregation aggregation, int64 count, Datum sum, Datum squares)
{
	Datum zero = decimal_to_numeric(0, 0);
	Datum spread;
	Datum variance;

	if (numeric_is_nan(DatumGetNumeric(sum)))
		return sum;

	/* This drops only zeros. The dividend's scale is the least that the quotient can have. */
	squares = DirectFunctionCall2(numeric_trunc, squares, Int32GetDatum(2 * display_scale(sum)));
	spread = DirectFunctionCall2(numeric_sub, product(decimal_to_numeric(count, 0), squares),
								 product(sum, sum));
	if (!exceeds(spread, zero))
		return zero;
	variance = DirectFunctionCall2(numeric_div, spread,
								   decimal_to_numeric(divisor(aggregation, count), 0));
	return takes_root(aggregation) ? root_at_same_scale(variance) : variance;
}

/* count * squares - sum * sum. Its terms are exact, so their cancelling loses nothing. */
static double
float_spread(double count, Twofold sum, Twofold squares)
{
	const Twofold products[] = {
		twofold_product(count, squares.rounded), twofold_product(-sum.rounded, sum.rounded),
		twofold_product(count, squares.residue), twofold_product(-2 * sum.rounded, sum.residue),
		twofold_product(-sum.residue, sum.residue)};
	double terms[2 * lengthof(products)];

	memcpy(terms, products, sizeof(terms));
	for (int pass = 0; pass < GATHERING_PASSES; pass++)
		for (int at = 1; at < (int) lengthof(terms); at++)
		{
			Twofold pair = twofold_sum(terms[at - 1], terms[at]);

			terms[at - 1] = pair.residue;
			terms[at] = pair.rounded;
		}
	return terms[lengthof(terms) - 1];
}

double
float_variance(Aggregation aggregation, int64 count, Twofold sum, Twofold squares, bool all_equal)
{
	double spread = float_spread((double) count, sum, squares);
	double variance;

	/* An infinite input gives NaN too. */
	if (isnan(spread))
		return get_float8_nan();
	if (all_equal || spread <= 0)
		return 0;
	variance = spread / (double) divisor(aggregation, count);
	return takes_root(aggregation) ? sqrt(variance) : variance;
}
