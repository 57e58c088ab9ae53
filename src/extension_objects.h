/*
 * Recognises other extensions' objects, whose OIDs differ between databases. Anyone may reuse a
 * name, so callers check both the name and the membership.
 */
#ifndef GPUJOIN_EXTENSION_OBJECTS_H
#define GPUJOIN_EXTENSION_OBJECTS_H

extern bool type_is_named(Oid type, const char *name);
extern bool belongs_to_extension(Oid catalog, Oid object, const char *extension_name);

#endif
