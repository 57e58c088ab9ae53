#include "compat.h"

#include "compile/keys.h"

#include "catalog/pg_type.h"
#include "compile/calls.h"
#include "compile/decimal.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

typedef enum KeyOutcome
{
	KEY_REFUSED,
	KEY_EXACT,
	KEY_APPROXIMATE /* unequal values may have equal keys */
} KeyOutcome;

/* A value of a type that the device compares. All of one family have the same form. */
static Const *
zero_of(Oid type)
{
	Datum datum = 0;
	int16 length;
	bool by_value;

	get_typlenbyval(type, &length, &by_value);
	if (getBaseType(type) == NUMERICOID)
		datum = decimal_to_numeric(0, 0);
	else if (!by_value)
	{
		char *zeros = palloc0(Max(length, VARHDRSZ));

		if (length < 0)
			SET_VARSIZE(zeros, VARHDRSZ);
		datum = PointerGetDatum(zeros);
	}
	return makeConst(type, -1, InvalidOid, length, datum, false, by_value);
}

static Expr *
never_null(Expr *value)
{
	CoalesceExpr *choice = makeNode(CoalesceExpr);

	choice->coalescetype = exprType((Node *) value);
	choice->coalescecollid = exprCollation((Node *) value);
	choice->args = list_make2(value, zero_of(choice->coalescetype));
	return (Expr *) choice;
}

static bool
compile_side(KeySide *side, Expr *value, int key)
{
	return (getBaseType(exprType((Node *) value)) == INTERVALOID ? compile_span : compile_operand)(
		side->program, value, key, &side->shapes[key]);
}

/*
 * The host replaces a numeric that does not fit by a surrogate, which differs from every decimal.
 * Only when both sides can have one may two of them meet.
 */
static KeyOutcome
add_key(KeySide *sides, Expr **values, bool null_safe)
{
	Program before[2] = {*sides[0].program, *sides[1].program};
	int key = list_length(sides[0].expressions);
	Expr *keys[2];
	bool compiled = true;
	bool surrogates_meet = true;
	int scale = 0;

	for (int at = 0; at < 2 && compiled; at++)
	{
		keys[at] = null_safe ? never_null(values[at]) : values[at];
		sides[at].program->may_ask = false;
		compiled = compile_side(&sides[at], keys[at], key);
		scale = Max(scale, shape_scale(&sides[at].shapes[key]));
	}
	for (int at = 0; at < 2; at++)
	{
		KeySide *side = &sides[at];

		if (!compiled)
		{
			program_rewind(side->program, &before[at]);
			continue;
		}
		emit_rescale(side->program, key, &side->shapes[key], scale);
		side->shapes[key].encoding.is_key = true;
		side->expressions = lappend(side->expressions, keys[at]);
		surrogates_meet &=
			side->program->may_ask && side->shapes[key].encoding.form == FORM_DECIMAL;
		side->program->may_ask |= before[at].may_ask;
	}
	if (!compiled)
		return KEY_REFUSED;
	return surrogates_meet ? KEY_APPROXIMATE : KEY_EXACT;
}

/* A value that only PostgreSQL can compare is replaced by its type's own hash. */
static KeyOutcome
add_clause(KeySide *sides, const OpExpr *clause, bool null_safe)
{
	Expr *values[2] = {linitial(clause->args), lsecond(clause->args)};
	KeyOutcome outcome = KEY_REFUSED;
	Oid hashes[2];

	if (list_length(sides[0].expressions) == MAX_JOIN_KEYS)
		return KEY_REFUSED;
	if (device_equality(clause->opno, clause->inputcollid))
		outcome = add_key(sides, values, null_safe);
	if (outcome != KEY_REFUSED || !get_op_hash_functions(clause->opno, &hashes[0], &hashes[1]))
		return outcome;
	for (int at = 0; at < 2; at++)
		values[at] = (Expr *) makeFuncExpr(hashes[at], INT4OID, list_make1(values[at]), InvalidOid,
										   clause->inputcollid, COERCE_EXPLICIT_CALL);
	add_key(sides, values, null_safe);
	return KEY_APPROXIMATE;
}

List *
compile_join_keys(const ChainNode *join, KeySide *sides)
{
	List *unsettled = NIL;
	ListCell *cell;

	foreach(cell, join->hash_clauses)
		if (add_clause(sides, lfirst(cell), false) != KEY_EXACT)
			unsettled = lappend(unsettled, lfirst(cell));
	foreach(cell, join->null_safe_keys)
		add_clause(sides, lfirst(cell), true);
	return unsettled;
}
