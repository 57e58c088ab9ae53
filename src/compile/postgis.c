#include "postgres.h"

#include "compile/postgis.h"

#include "access/htup_details.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "extension_objects.h"
#include "figure.h"
#include "nodes/nodeFuncs.h"
#include "utils/syscache.h"

#define MOST_USER_SRID 998999

typedef struct NamedFunction
{
	const char *name;
	const char
		*arguments; /* a letter for each: geometry, geography (e), float, integer or boolean */
	DeviceFunction entry;
} NamedFunction;

/* clang-format off */
#define PREDICATE(name, ...) {name, "gg", {InvalidOid, OP_FIGURES_RELATE, __VA_ARGS__}}

static const NamedFunction functions[] = {
	PREDICATE("geometry_overlaps", RELATION_BOXES_MEET),
	PREDICATE("st_intersects", RELATION_MEETS),
	PREDICATE("st_contains", RELATION_HOLDS), PREDICATE("st_covers", RELATION_HOLDS),
	PREDICATE("st_within", RELATION_HOLDS, REQUIRES_SWAP),
	PREDICATE("st_coveredby", RELATION_HOLDS, REQUIRES_SWAP),
	PREDICATE("st_containsproperly", RELATION_OTHER), PREDICATE("st_crosses", RELATION_OTHER),
	PREDICATE("st_overlaps", RELATION_OTHER), PREDICATE("st_touches", RELATION_OTHER),
	{"st_dwithin", "ggf", {InvalidOid, OP_FIGURES_RELATE, RELATION_NEAR}},
	{"st_dwithin", "eefb", {InvalidOid, OP_FIGURES_RELATE, RELATION_NEAR}},
	{"st_makepoint", "ff", {InvalidOid, OP_MAKE_POINT}},
	{"st_point", "ff", {InvalidOid, OP_MAKE_POINT}},
	{"st_point", "ffi", {InvalidOid, OP_MAKE_POINT, CALL_SETS_SPACE}},
	{"st_setsrid", "gi", {InvalidOid, OP_MAKE_POINT, CALL_SETS_SPACE}},
};
/* clang-format on */

static const NamedFunction geography_cast = {"geography", "g"};

/* Membership has no cache of its own, and an extension's objects stay its own until they go. */
static bool
is_type(Oid type, const char *name, Oid *last_found)
{
	if (type < FirstNormalObjectId || !type_is_named(type, name) ||
		(type != *last_found && !belongs_to_extension(TypeRelationId, type, "postgis")))
		return false;
	*last_found = type;
	return true;
}

bool
postgis_is_geometry(Oid type)
{
	static Oid last_found;

	return is_type(type, "geometry", &last_found);
}

bool
postgis_is_geography(Oid type)
{
	static Oid last_found;

	return is_type(type, "geography", &last_found);
}

GeometryType
postgis_declared_type(int32 typmod)
{
	return typmod < 0 ? GEOMETRY_ANY : (typmod & 0xfc) >> 2;
}

int32
postgis_declared_srid(int32 typmod)
{
	return typmod < 0 ? 0 : (typmod & 0x0fffff00) >> 8;
}

bool
postgis_space(int32 srid, int64 *space)
{
	*space = space_of_srid(srid);
	return srid >= 0 && srid <= MOST_USER_SRID;
}

static bool
letter_stands_for(char letter, Oid type)
{
	if (letter == 'g' || letter == 'e')
		return letter == 'g' ? postgis_is_geometry(type) : postgis_is_geography(type);
	return type == (letter == 'f' ? FLOAT8OID : letter == 'i' ? INT4OID : BOOLOID);
}

static bool
takes(const FormData_pg_proc *function, const char *arguments)
{
	bool takes_them = function->pronargs == (int) strlen(arguments);

	for (int at = 0; takes_them && at < function->pronargs; at++)
		takes_them = letter_stands_for(arguments[at], function->proargtypes.values[at]);
	return takes_them;
}

/* `last_found` has an OID for each of the candidates. */
static const NamedFunction *
find_among(Oid function, const NamedFunction *candidates, size_t count, Oid *last_found)
{
	HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	const NamedFunction *found = NULL;
	Form_pg_proc entry;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for function %u", function);
	entry = (Form_pg_proc) GETSTRUCT(row);
	for (size_t at = 0; at < count && entry->prolang == ClanguageId; at++)
		if (strcmp(NameStr(entry->proname), candidates[at].name) == 0 &&
			takes(entry, candidates[at].arguments) &&
			(function == last_found[at] ||
			 belongs_to_extension(ProcedureRelationId, function, "postgis")))
		{
			last_found[at] = function;
			found = &candidates[at];
		}
	ReleaseSysCache(row);
	return found;
}

const DeviceFunction *
postgis_function(Oid function)
{
	static Oid last_found[lengthof(functions)];
	const NamedFunction *found = find_among(function, functions, lengthof(functions), last_found);

	return found != NULL ? &found->entry : NULL;
}

Expr *
postgis_cast_geometry(const Expr *value)
{
	static Oid last_found;
	const FuncExpr *call = (const FuncExpr *) value;

	return IsA(value, FuncExpr) && find_among(call->funcid, &geography_cast, 1, &last_found) != NULL
			   ? linitial(call->args)
			   : NULL;
}

static bool
finds_raising_predicate(Node *node, void *unused)
{
	const DeviceFunction *function =
		node != NULL && IsA(node, FuncExpr) ? postgis_function(((FuncExpr *) node)->funcid) : NULL;

	return (function != NULL && function->code == OP_FIGURES_RELATE) ||
		   expression_tree_walker(node, finds_raising_predicate, NULL);
}

bool
postgis_may_raise(Node *expression)
{
	return finds_raising_predicate(expression, NULL);
}
