/*
 * A geometry is laid out as PostGIS's liblwgeom/gserialized.txt says: a head, perhaps further flags
 * and a box, and the shape. That has its type and a count, and then vertices, rings or shapes.
 */
#include "compat.h"

#include "compile/figure_encoding.h"

#include "compile/geodetic_box.h"
#include "compile/postgis.h"
#include "compile/raster_builder.h"
#include "utils/geo_decls.h"

#define FLAGS_OFFSET 3
#define FLAG_Z 0x01
#define FLAG_M 0x02
#define FLAG_BOX 0x04
#define FLAG_EXTENDED 0x10
#define FLAG_SECOND_VERSION 0x40
#define FLAG_LATER_VERSION 0x80
#define GEOCENTRIC_AXES 3
#define LEAST_RING_VERTICES 4
#define MOST_POINT_BYTES (sizeof(PlainPoint) + 2 * sizeof(double))

/* Two words, in the place of one double. */
typedef struct ShapeHead
{
	uint32 type;
	uint32 count;
} ShapeHead;

typedef struct Reading
{
	const double *doubles;
	uint32 next;
	uint32 end;
	int stride;
	RingSpan *rings;
	uint32 *shells;
	uint32 ring_count;
	uint32 polygon_count;
	uint64 edges;
} Reading;

static void
copy_with_long_header(char *to, const struct varlena *value)
{
	SET_VARSIZE(to, VARHDRSZ + VARSIZE_ANY_EXHDR(value));
	memcpy(VARDATA(to), VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value));
}

static Reading
begin_reading(const struct varlena *value)
{
	uint32 end = (VARHDRSZ + VARSIZE_ANY_EXHDR(value) + sizeof(double) - 1) / sizeof(double);
	char *copy = palloc0(end * sizeof(double));

	copy_with_long_header(copy, value);
	return (Reading){(const double *) copy, .end = end, .stride = 2};
}

static bool
vertices_are_sane(const Reading *reading, uint32 first, uint32 count)
{
	const double *vertex = reading->doubles + first;
	bool sane = first + (uint64) count * reading->stride <= reading->end;

	for (uint32 at = 0; sane && at < count; at++, vertex += reading->stride)
		sane = coordinate_is_sane(vertex[0]) && coordinate_is_sane(vertex[1]);
	return sane;
}

/* The value, its summary, and the outline and raster of any polygons that were read. */
static const char *
finish(const Reading *reading, int subject, Summary summary, uint32 *size)
{
	size_t start = reading->end * sizeof(double);
	uint64 most_nodes = outline_most_nodes(reading->ring_count, reading->edges);
	uint32 side = summary.kind == FIGURE_AREA ? raster_side(reading->edges) : 0;
	uint8 *whole = repalloc_huge((void *) reading->doubles, start + sizeof(Summary) +
																most_nodes * sizeof(OutlineNode) +
																raster_size(side));
	Summary *stored = memcpy(whole + start, &summary, sizeof(Summary));
	Area area = {(const double *) whole, reading->stride, reading->rings, reading->shells,
				 reading->polygon_count};
	Figure figure;

	if (summary.kind == FIGURE_AREA)
		stored->node_count = outline_build(&area, (OutlineNode *) (stored + 1));
	*size = start + sizeof(Summary) + stored->node_count * sizeof(OutlineNode);
	figure = figure_from(subject, whole, *size);
	stored->raster_side = side;
	if (side > 0 && !raster_build(&area, subject, &figure, whole + *size))
		stored->raster_side = 0;
	*size += raster_size(stored->raster_side);
	return (const char *) whole;
}

const char *
encode_polygon(const struct varlena *value, uint32 *size)
{
	Reading reading = begin_reading(value);
	RingSpan ring = {offsetof(POLYGON, p) / sizeof(double), ((POLYGON *) reading.doubles)->npts};
	uint32 shells[] = {0, 1};
	Summary summary = {.kind = FIGURE_UNKNOWN};

	if (ring.edges > 0 && vertices_are_sane(&reading, ring.first, ring.edges))
		summary =
			(Summary){box_of_vertices(reading.doubles + ring.first, ring.edges, 2), FIGURE_AREA};
	reading.rings = &ring;
	reading.shells = shells;
	reading.ring_count = reading.polygon_count = 1;
	reading.edges = ring.edges;
	return finish(&reading, SUBJECT_POLYGON, summary, size);
}

static ShapeHead
read_head(Reading *reading)
{
	ShapeHead head = {GEOMETRY_ANY, 1};

	if (reading->next < reading->end)
		memcpy(&head, reading->doubles + reading->next++, sizeof(head));
	return head;
}

/* PostGIS does not treat every odd polygon alike on all its paths, so those are left to it. */
static bool
read_polygon(Reading *reading, ShapeHead head)
{
	const uint32 *sizes = (const uint32 *) (reading->doubles + reading->next);

	if (head.type != GEOMETRY_POLYGON || head.count == 0 ||
		(reading->next += (head.count + 1) / 2) > reading->end)
		return false;
	for (uint32 ring = 0; ring < head.count; ring++)
	{
		const double *first = reading->doubles + reading->next;

		if (sizes[ring] < LEAST_RING_VERTICES ||
			!vertices_are_sane(reading, reading->next, sizes[ring]) ||
			/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): as PostGIS tests closure. */
			memcmp(first, first + (size_t) (sizes[ring] - 1) * reading->stride, sizeof(Point)) != 0)
			return false;
		reading->rings[reading->ring_count++] = (RingSpan){reading->next, sizes[ring] - 1};
		reading->edges += sizes[ring];
		reading->next += sizes[ring] * reading->stride;
	}
	reading->shells[++reading->polygon_count] = reading->ring_count;
	return true;
}

static bool
read_area(Reading *reading, ShapeHead head)
{
	size_t most_rings = reading->end / (LEAST_RING_VERTICES * reading->stride) + 1;

	if (head.type != GEOMETRY_POLYGON && head.type != GEOMETRY_MULTIPOLYGON)
		return false;
	reading->rings = palloc(most_rings * sizeof(RingSpan));
	reading->shells = palloc0(most_rings * sizeof(uint32));
	if (head.type == GEOMETRY_POLYGON)
		return read_polygon(reading, head);
	for (uint32 part = 0; part < head.count; part++)
		if (!read_polygon(reading, read_head(reading)))
			return false;
	return true;
}

/* PostGIS stores no box for a point or a short line, alone or as the one part of a shape. */
static Summary
summarise_vertices(Reading *reading, ShapeHead head, bool is_geodetic)
{
	const double *first;

	if ((head.type == GEOMETRY_MULTIPOINT || head.type == GEOMETRY_MULTILINE) && head.count == 1)
		head = read_head(reading);
	if ((head.type != GEOMETRY_POINT && head.type != GEOMETRY_LINE) || head.count == 0 ||
		(is_geodetic && head.count > 2) || !vertices_are_sane(reading, reading->next, head.count))
		return (Summary){.kind = FIGURE_UNKNOWN};
	first = reading->doubles + reading->next;
	return (Summary){is_geodetic
						 ? box_of_arc(first, first + (size_t) (head.count - 1) * reading->stride)
						 : box_of_vertices(first, head.count, reading->stride),
					 FIGURE_OTHER};
}

static Summary
summarise_geometry(Reading *reading, int flags)
{
	bool is_geodetic = (flags & FLAG_GEODETIC) != 0;
	Summary summary = {.kind = FIGURE_OTHER};
	const float *box;
	ShapeHead head;

	reading->stride += ((flags & FLAG_Z) != 0) + ((flags & FLAG_M) != 0);
	reading->next = 1 + ((flags & FLAG_SECOND_VERSION) != 0 && (flags & FLAG_EXTENDED) != 0);
	box = (const float *) (reading->doubles + reading->next);
	reading->next += (flags & FLAG_BOX) == 0 ? 0 : is_geodetic ? GEOCENTRIC_AXES : reading->stride;
	head = read_head(reading);
	if ((flags & FLAG_LATER_VERSION) != 0 || head.type == GEOMETRY_ANY)
		return (Summary){.kind = FIGURE_UNKNOWN};
	if ((flags & FLAG_BOX) == 0)
		return head.count == 0 ? (Summary){.kind = FIGURE_EMPTY}
							   : summarise_vertices(reading, head, is_geodetic);
	for (int side = 0; side < 2 * (is_geodetic ? GEOCENTRIC_AXES : 2); side++)
		if (!coordinate_is_sane(box[side]))
			return (Summary){.kind = FIGURE_UNKNOWN};
	if (is_geodetic)
		return (Summary){box_of_geocentric(box), FIGURE_OTHER};
	summary.box = (FloatBox){{box[0], box[2]}, {box[1], box[3]}};
	summary.kind = head.count > 0 && read_area(reading, head) ? FIGURE_AREA : FIGURE_OTHER;
	return summary;
}

const char *
encode_geometry(const struct varlena *value, uint32 *size)
{
	static union
	{
		PlainPoint point;
		char bytes[MOST_POINT_BYTES];
	} small;
	int flags = ((const uint8 *) VARDATA_ANY(value))[FLAGS_OFFSET];
	Reading reading;

	*size = VARHDRSZ + VARSIZE_ANY_EXHDR(value);
	if (*size >= sizeof(PlainPoint) && *size <= MOST_POINT_BYTES &&
		(flags & ~(FLAG_Z | FLAG_M | FLAG_GEODETIC | FLAG_SECOND_VERSION)) == 0)
	{
		copy_with_long_header(small.bytes, value);
		if (small.point.type == GEOMETRY_POINT && small.point.count == 1)
			return small.bytes;
	}
	reading = begin_reading(value);
	return finish(&reading, SUBJECT_GEOMETRY, summarise_geometry(&reading, flags), size);
}
