/*
 * Finds PostGIS's types and functions. Their OIDs differ between databases, and a name alone proves
 * nothing, so each must be a member of the extension.
 */
#ifndef GPUJOIN_POSTGIS_H
#define GPUJOIN_POSTGIS_H

#include "compile/functions.h"
#include "nodes/primnodes.h"

/* The numbers of shapes, in a value and in a type modifier. */
typedef enum GeometryType
{
	GEOMETRY_ANY,
	GEOMETRY_POINT,
	GEOMETRY_LINE,
	GEOMETRY_POLYGON,
	GEOMETRY_MULTIPOINT,
	GEOMETRY_MULTILINE,
	GEOMETRY_MULTIPOLYGON
} GeometryType;

extern bool postgis_is_geometry(Oid type);
extern bool postgis_is_geography(Oid type);
extern GeometryType postgis_declared_type(int32 typmod);
/* 0 if there is none. */
extern int32 postgis_declared_srid(int32 typmod);
/* Gives the bytes that a geometry with this SRID has. Fails for one that PostGIS would change. */
extern bool postgis_space(int32 srid, int64 *space);
/* NULL if the device lacks it. */
extern const DeviceFunction *postgis_function(Oid function);
/* The geometry, if the value is its cast to a geography; otherwise NULL. */
extern Expr *postgis_cast_geometry(const Expr *value);
/* Whether it has one of those predicates that can raise an error, which nothing can hold back. */
extern bool postgis_may_raise(Node *expression);

#endif
