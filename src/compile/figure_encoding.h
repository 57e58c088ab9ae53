/*
 * Gives polygons and PostGIS geometries the form that cuda/figure.h reads.
 */
#ifndef GPUJOIN_FIGURE_ENCODING_H
#define GPUJOIN_FIGURE_ENCODING_H

/* They take a value that is not compressed or external. The result lasts until the next call. */
extern const char *encode_polygon(const struct varlena *value, uint32 *size);
extern const char *encode_geometry(const struct varlena *value, uint32 *size);

#endif
