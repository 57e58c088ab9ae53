#include "compat.h"

#include "compile/extents.h"

#include "catalog/pg_statistic.h"
#include "catalog/pg_type.h"
#include "compile/constant.h"
#include "compile/postgis.h"
#include "geography.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

/* Both ranges' bounds, and one for a constructor. */
#define REGISTERS_A_PREDICATE 4
/* A pointer to a toasted shape is narrower than any point. */
#define LEAST_POINT_WIDTH 28
#define MOST_POINT_WIDTH 45
#define SPHEROID_ARGUMENT 3

static Oid
base_type(const Expr *value)
{
	return getBaseType(exprType((const Node *) value));
}

Subject
subject_of(const Expr *value)
{
	switch (base_type(value))
	{
		case INETOID:
		case CIDROID:
			return SUBJECT_NETWORK;
		case POINTOID:
			return SUBJECT_POINT;
		case BOXOID:
			return SUBJECT_BOX;
		case CIRCLEOID:
			return SUBJECT_CIRCLE;
		case POLYGONOID:
			return SUBJECT_POLYGON;
		default:
			if (postgis_is_geography(base_type(value)))
				return SUBJECT_GEOGRAPHY;
			return postgis_is_geometry(base_type(value)) ? SUBJECT_GEOMETRY : SUBJECT_SCALAR;
	}
}

int
range_element_size(const Expr *value)
{
	switch (base_type(value))
	{
		case INT4RANGEOID:
		case DATERANGEOID:
			return sizeof(int32);
		case INT8RANGEOID:
		case TSRANGEOID:
		case TSTZRANGEOID:
			return sizeof(int64);
		case NUMRANGEOID:
			return 0;
		default:
			return NOT_A_RANGE;
	}
}

static Expr *
unwrapped(Expr *value)
{
	while (IsA(value, RelabelType) || IsA(value, PlaceHolderVar))
		value = IsA(value, RelabelType) ? ((RelabelType *) value)->arg
										: ((PlaceHolderVar *) value)->phexpr;
	return value;
}

/* The call has no function unless it is such a constructor. */
static Call
constructor_of(Expr *value, int code)
{
	Call call = IsA(value, FuncExpr) && varies_by_row((Node *) value) ? call_of(value) : (Call){0};

	return call.function != NULL && call.function->code == code ? call : (Call){0};
}

/* A column or a constant, as its bytes. */
static bool
compile_bytes(Program *program, Expr *value, int target)
{
	Value constant = {0};
	Shape shape;
	Datum datum;
	bool is_null;
	Op *op;

	if (IsA(value, Var))
		return compile_value(program, value, target, &shape);
	if (!evaluate_constant(program, value, &datum, &is_null) ||
		(!is_null &&
		 !constant_value(program, encoding_of_column(base_type(value), -1), datum, &constant)))
		return false;
	op = emit(program, OP_CONSTANT, VALUE_BYTES, target, target);
	op->constant = constant;
	op->flag = is_null ? STATE_NULL : 0;
	return true;
}

static bool
compile_element(Program *program, Expr *value, int target)
{
	Shape shape;
	int kind;

	if (!compile_operand(program, value, target, &shape) || shape_scale(&shape) > RANGE_SCALE)
		return false;
	if ((kind = encoding_kind(shape.encoding)) == VALUE_DECIMAL)
		emit_rescale(program, target, &shape, RANGE_SCALE);
	(kind == VALUE_DECIMAL ? emit_fallible : emit)(program, OP_RANGE_ELEMENT, kind, target, target);
	return true;
}

/* Returns a constructor's MAKE_*_INCLUSIVE flags, or -1. */
static int
inclusive_bounds(Program *program, const Call *call)
{
	const char *spelling = "[)";
	Datum datum;

	if (list_length(call->arguments) > 2)
	{
		if (!constant_argument(program, call, 2, &datum))
			return -1;
		spelling = TextDatumGetCString(datum);
	}
	if (strlen(spelling) != 2 || strchr("[(", spelling[0]) == NULL ||
		strchr("])", spelling[1]) == NULL)
		return -1;
	return (spelling[0] == '[' ? MAKE_LOWER_INCLUSIVE : 0) |
		   (spelling[1] == ']' ? MAKE_UPPER_INCLUSIVE : 0);
}

/* An element of this size may have no successor. */
static int64
discrete_limit(Oid range)
{
	if (range == DATERANGEOID)
		return DATE_END_JULIAN - POSTGRES_EPOCH_JDATE - 1;
	return range == INT4RANGEOID ? PG_INT32_MAX : range == INT8RANGEOID ? PG_INT64_MAX : 0;
}

bool
compile_range_bound(Program *program, Expr *value, bool upper, int target)
{
	int size = range_element_size(value);
	Call call = constructor_of(unwrapped(value), OP_RANGE_MAKE);
	int inclusive;
	Op *op;

	if (size == NOT_A_RANGE)
		return compile_element(program, value, target);
	if (call.function == NULL)
	{
		if (!compile_bytes(program, unwrapped(value), target))
			return false;
		op = (size == 0 ? emit_fallible : emit)(program, OP_RANGE_BOUND, VALUE_BYTES, target,
												target);
		op->flag = upper;
		op->constant.low = size;
		return true;
	}
	if ((inclusive = inclusive_bounds(program, &call)) < 0 ||
		!compile_element(program, linitial(call.arguments), target) ||
		!compile_element(program, lsecond(call.arguments), target + 1))
		return false;
	op = emit_fallible(program, OP_RANGE_MAKE, VALUE_DECIMAL, target, target + 1);
	op->flag = inclusive | (upper ? MAKE_UPPER : 0);
	op->constant.low = discrete_limit(call.type);
	return true;
}

/* That the first range's lower bound is at most some bound of the second, or the reverse. */
static bool
compile_range_order(Program *program, const Call *call, bool upper, int target)
{
	bool other_upper = call->function->flag == RELATION_HOLDS ? upper : !upper;

	if (!compile_range_bound(program, extent_argument(call, 0), upper, target) ||
		!compile_range_bound(program, extent_argument(call, 1), other_upper, target + 1))
		return false;
	emit(program, OP_COMPARE, VALUE_DECIMAL, target, target + 1)->flag =
		ORDER_EQUAL | (upper ? ORDER_GREATER : ORDER_LESS);
	return true;
}

static bool
compile_range_predicate(Program *program, const Call *call, int target)
{
	if (range_element_size(extent_argument(call, 0)) == NOT_A_RANGE ||
		!compile_range_order(program, call, false, target) ||
		!compile_range_order(program, call, true, target + 1))
		return false;
	emit(program, OP_AND, VALUE_WORD, target, target + 1);
	return true;
}

static bool
compile_point(Program *program, Call call, Subject subject, int target)
{
	int64 space = 0;
	Shape shape;
	Datum srid;
	Op *op;

	if (call.function->flag == CALL_SETS_SPACE &&
		!(constant_argument(program, &call, list_length(call.arguments) - 1, &srid) &&
		  postgis_space(DatumGetInt32(srid), &space)))
		return false;
	if (exprType(linitial(call.arguments)) != FLOAT8OID)
	{
		call = constructor_of(unwrapped(linitial(call.arguments)), OP_MAKE_POINT);
		if (call.function == NULL || call.function->flag == CALL_SETS_SPACE)
			return false;
	}
	if (!compile_operand(program, linitial(call.arguments), target, &shape) ||
		!compile_operand(program, lsecond(call.arguments), target + 1, &shape) ||
		program->strings == SHORT_STRINGS)
		return false;
	op = emit(program, OP_MAKE_POINT, VALUE_FLOAT, target, target + 1);
	op->flag = subject;
	op->constant = (Value){program->strings++, space};
	return true;
}

/* The SRID that a column declares or a constructor sets, or else 0. */
static int32
evident_srid(Expr *value)
{
	Call call = constructor_of(unwrapped(value), OP_MAKE_POINT);
	const Const *srid;

	if (call.function == NULL || call.function->flag != CALL_SETS_SPACE)
		return postgis_declared_srid(exprTypmod((Node *) value));
	srid = llast(call.arguments);
	return IsA(srid, Const) && !srid->constisnull ? DatumGetInt32(srid->constvalue) : 0;
}

/* Only a point is the same figure as a geometry and as a geography, so its cast can be left out. */
static Expr *
without_cast_of_point(Expr *value)
{
	Expr *geometry = postgis_cast_geometry(value);
	int32 srid;

	if (geometry == NULL ||
		(postgis_declared_type(exprTypmod((Node *) geometry)) != GEOMETRY_POINT &&
		 constructor_of(unwrapped(geometry), OP_MAKE_POINT).function == NULL))
		return value;
	srid = evident_srid(geometry);
	return srid == 0 || srid_is_known(srid) ? unwrapped(geometry) : value;
}

bool
compile_extent(Program *program, Expr *value, int target)
{
	Expr *plain = without_cast_of_point(unwrapped(value));
	Call call = constructor_of(plain, OP_MAKE_POINT);

	return call.function != NULL ? compile_point(program, call, subject_of(plain), target)
								 : compile_bytes(program, plain, target);
}

bool
extent_may_be_off_earth(Expr *value)
{
	Expr *geometry = postgis_cast_geometry(unwrapped(value));
	int32 srid;

	if (subject_of(value) != SUBJECT_GEOGRAPHY)
		return false;
	srid = evident_srid(geometry != NULL ? geometry : value);
	return srid != 0 && !srid_is_of_earth(srid);
}

/* GEOMETRY_POLYGON stands for whatever may be an area. */
static GeometryType
likely_type(PlannerInfo *root, Expr *value)
{
	GeometryType type = postgis_declared_type(exprTypmod((Node *) value));
	VariableStatData column;
	int width = INT_MAX;

	if (subject_of(value) < SUBJECT_GEOMETRY)
		return subject_of(value) == SUBJECT_POLYGON ? GEOMETRY_POLYGON : GEOMETRY_POINT;
	if (type != GEOMETRY_ANY)
		return type == GEOMETRY_MULTIPOLYGON ? GEOMETRY_POLYGON : type;
	if (constructor_of(value, OP_MAKE_POINT).function != NULL)
		return GEOMETRY_POINT;
	if (IsA(value, Const) && !((Const *) value)->constisnull)
		width = VARSIZE_ANY_EXHDR(DatumGetPointer(((Const *) value)->constvalue));
	examine_variable(root, (Node *) value, 0, &column);
	if (HeapTupleIsValid(column.statsTuple))
		width = ((Form_pg_statistic) GETSTRUCT(column.statsTuple))->stawidth;
	ReleaseVariableStats(column);
	return width >= LEAST_POINT_WIDTH && width <= MOST_POINT_WIDTH ? GEOMETRY_POINT
																   : GEOMETRY_POLYGON;
}

/* Whether the device is likely to decide the pairs whose boxes meet. */
static bool
figures_suit_device(PlannerInfo *root, const Call *call)
{
	int relation = call->function->flag;
	GeometryType first =
		likely_type(root, without_cast_of_point(unwrapped(extent_argument(call, 0))));
	GeometryType second =
		likely_type(root, without_cast_of_point(unwrapped(extent_argument(call, 1))));

	if (relation == RELATION_BOXES_MEET || relation == RELATION_OTHER)
		return relation == RELATION_BOXES_MEET;
	if (relation == RELATION_MEETS && first == GEOMETRY_POINT && second == GEOMETRY_POLYGON)
		return true;
	return second == GEOMETRY_POINT &&
		   (first == GEOMETRY_POINT || (first == GEOMETRY_POLYGON && relation != RELATION_NEAR));
}

bool
compile_extent_call(Program *program, const Call *call, int target)
{
	const DeviceFunction *function = call->function;
	bool has_distance = list_length(call->arguments) > 2;
	Datum uses_spheroid;
	Shape shape;
	Op *op;

	if (target + REGISTERS_A_PREDICATE > MAX_REGISTERS)
		return false;
	if (function->code == OP_RANGE_BOUND)
		return compile_range_predicate(program, call, target);
	/* The device's verdicts hold for the sphere and the spheroid, but not for a NULL choice. */
	if (list_length(call->arguments) > SPHEROID_ARGUMENT &&
		!constant_argument(program, call, SPHEROID_ARGUMENT, &uses_spheroid))
		return false;
	if (extent_may_be_off_earth(extent_argument(call, 0)) ||
		extent_may_be_off_earth(extent_argument(call, 1)) ||
		!compile_extent(program, extent_argument(call, 0), target) ||
		!compile_extent(program, extent_argument(call, 1), target + 1) ||
		(has_distance && !compile_operand(program, lthird(call->arguments), target + 2, &shape)))
		return false;
	op = emit(program, function->code, VALUE_BYTES, target, target + 1);
	op->flag = function->flag;
	if (function->code == OP_NETWORKS_NEST)
		return true;
	op->c = has_distance ? target + 2 : target;
	op->constant =
		(Value){subject_of(extent_argument(call, 0)), subject_of(extent_argument(call, 1))};
	program->may_ask = true;
	program->uses_host |= program->root != NULL && !figures_suit_device(program->root, call);
	return true;
}
