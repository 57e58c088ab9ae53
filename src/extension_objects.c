#include "postgres.h"

#include "extension_objects.h"

#include "access/htup_details.h"
#include "catalog/dependency.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "utils/syscache.h"

bool
type_is_named(Oid type, const char *name)
{
	HeapTuple row = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));
	bool is_named;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for type %u", type);
	is_named = strcmp(NameStr(((Form_pg_type) GETSTRUCT(row))->typname), name) == 0;
	ReleaseSysCache(row);
	return is_named;
}

bool
belongs_to_extension(Oid catalog, Oid object, const char *extension_name)
{
	Oid extension = getExtensionOfObject(catalog, object);
	const char *name = OidIsValid(extension) ? get_extension_name(extension) : NULL;

	return name != NULL && strcmp(name, extension_name) == 0;
}
