"""PostGIS joins: what the device decides, what it leaves to PostGIS, and the errors."""

import unittest

from scenario import Execution, Scenario

from harness.session import SqlError

# A ring of 100,000 vertices with a wavy edge, a hole, and an island in the hole.
COAST = """
    ST_Collect(ST_MakePolygon(ST_AddPoint(shore, ST_StartPoint(shore)),
                              ARRAY[ST_ExteriorRing(ST_MakeEnvelope(-9, -9, 9, 9))]),
               ST_MakeEnvelope(-3, -3, 3, 3))
    FROM (SELECT ST_MakeLine(ST_Point(r * cos(a), r * sin(a)) ORDER BY i) AS shore
          FROM generate_series(0, 99999) i, LATERAL (SELECT i * pi() / 50000 AS a) angle,
               LATERAL (SELECT 30 + 4 * sin(a * 50) + sin(a * 3001) AS r) radius) ring
"""

COLLAPSED = (
    "POINT(1 1)",
    "POINT(2 2)",
    "POINT(0.5 2.0000000000001)",
    "MULTIPOINT(1 1, 1 1)",
    "LINESTRING(1 1, 1 1)",
    "LINESTRING(2 2, 2 2, 2 2)",
    "LINESTRING(0 0, 3 3)",
    "LINESTRING(0 2, 2 0)",
    "POLYGON((1 1, 1 1, 1 1, 1 1))",
    "POLYGON((0 0, 3 3, 3 3, 0 0))",
    "POLYGON((0 2, 1 1, 2 0, 0 2))",
    "POLYGON((0 0, 4 0, 4 4, 0 4, 0 0), (1 1, 1 1, 1 1, 1 1))",
    "POLYGON((0 0, 4 0, 4 2, 4 2.0000000000005, 4 4, 0 4, 0 0))",
    "MULTIPOLYGON(((2 2, 2 2, 2 2, 2 2)), ((0 0, 1 1, 0 0, 0 0)))",
)
# Each statement starts with an empty cache, and then repeats one argument or both.
ANSWERS = """
    CREATE FUNCTION answers(a geometry, b geometry) RETURNS SETOF boolean LANGUAGE plpgsql AS $$
    DECLARE
        far geometry := ST_MakeLine(ST_Point(-9, -9), ST_Point(9, 8));
        calls text := 'SELECT (array_agg(ST_Intersects(a, b)))[3] FROM unnest($1, $2) calls(a, b)';
    BEGIN
        RETURN QUERY EXECUTE calls USING ARRAY[NULL, NULL, a], ARRAY[NULL, NULL, b];
        RETURN QUERY EXECUTE calls USING ARRAY[a, a, a], ARRAY[b, b, b];
        RETURN QUERY EXECUTE calls USING ARRAY[far, ST_Reverse(far), a], ARRAY[b, b, b];
    END $$
"""


def pairs(condition, join="JOIN"):
    return f"SELECT a.id, p.id FROM area a {join} place p ON {condition}"


class PostGisScenario(Scenario):
    def setUp(self):
        super().setUp()
        if not self.session.rows("SELECT FROM pg_available_extensions WHERE name = 'postgis'"):
            raise unittest.SkipTest("needs postgis")
        self.execute(
            "SET auto_explain.log_min_duration = -1; CREATE EXTENSION postgis; RESET ALL",
            "CREATE TABLE area (id int, geom geometry); CREATE TABLE place (LIKE area)",
            "INSERT INTO area SELECT i, ST_Buffer(ST_Point(i * 9 - 30, i * 5 - 20), 7.3)"
            " FROM generate_series(1, 8) i",
            "INSERT INTO place SELECT i, ST_Point(i % 40 * 1.93 - 38.01, i / 40 * 1.87 - 37.01)"
            " FROM generate_series(0, 1599) i",
            "VACUUM ANALYZE area, place",
        )

    def rechecks(self, query):
        execution = self.compare(query)
        [depth] = execution.node["Depths"]
        self.assertEqual(depth["Method"], "GiST")
        self.assertTrue(execution.rows)
        return depth["Host Rechecks"]

    def assert_raises_as_stock(self, query):
        states = []
        for mode in ("off", "force"):
            self.execute(f"SET gpujoin.mode = {mode}")
            with self.assertRaises(SqlError) as raised:
                self.execute(query)
            states.append(raised.exception.sqlstate)
        self.assertEqual(states[0], states[1])
        self.assertIn("GiST", str(self.session.rows(f"EXPLAIN {query}")))


class Geometry(PostGisScenario):
    def test_the_device_decides_points_in_polygons(self):
        for condition in (
            "a.geom && p.geom",
            "ST_Intersects(p.geom, a.geom)",
            "ST_Contains(a.geom, p.geom)",
            "ST_Covers(a.geom, p.geom)",
            "ST_Within(p.geom, a.geom)",
            "ST_CoveredBy(p.geom, a.geom)",
            "ST_Contains(a.geom, ST_SetSRID(ST_MakePoint(p.id::float8 / 50, 1.01), 0))",
        ):
            with self.subTest(condition):
                self.assertEqual(self.rechecks(pairs(condition, "LEFT JOIN")), 0)

    def test_the_device_decides_distances_between_points(self):
        for distance in ("2.5", "a.id % 5", "b.id % 4 * 1.1"):
            with self.subTest(distance):
                query = (
                    "SELECT a.id, b.id FROM place a JOIN place b"
                    f" ON ST_DWithin(a.geom, b.geom, {distance}) WHERE a.id % 20 < 2"
                )
                self.assertEqual(self.rechecks(query), 0)

    def test_a_distance_whose_square_underflows(self):
        self.execute(
            "INSERT INTO area VALUES (-1, ST_Point(1e-200, 0))",
            "INSERT INTO place VALUES (-1, ST_Point(0, 0))",
        )
        self.assertGreater(self.rechecks(pairs("ST_DWithin(a.geom, p.geom, 0)")), 0)

    def test_a_toasted_multipolygon_of_100000_vertices(self):
        self.execute(f"TRUNCATE area; INSERT INTO area SELECT 1, {COAST}", "VACUUM ANALYZE area")
        self.assertEqual(self.rechecks(pairs("ST_Contains(a.geom, p.geom)")), 0)
        self.execute(
            "INSERT INTO place SELECT -path[3], point.geom FROM area, ST_DumpPoints(geom) point"
            " WHERE path[3] % 2500 = 2"
        )
        vertices = self.number("SELECT count(*) FROM place WHERE id < 0")
        self.assertEqual(self.rechecks(pairs("ST_Covers(a.geom, p.geom)")), vertices)

    def test_a_raster_leaves_only_points_on_edges_undecided(self):
        """A staircase of 128 edges and a hole, with points on and beside the raster's lines."""
        self.execute(
            "TRUNCATE area, place; INSERT INTO area SELECT 1, ST_Difference("
            " ST_Union(ST_MakeEnvelope(i, 0, i + 1, i + 1)), ST_MakeEnvelope(20, 4, 28, 12))"
            " FROM generate_series(0, 31) i",
            "INSERT INTO place SELECT row_number() OVER (), ST_Point(x / 2.0 + d, y / 2.0 - d / 2)"
            " FROM generate_series(-1, 65) x, generate_series(-1, 65) y,"
            " unnest('{0, 1e-9, -1e-9}'::float8[]) d",
            "VACUUM ANALYZE area, place",
        )
        on_edges = self.number(
            "SELECT count(*) FROM area a, place p WHERE ST_Touches(a.geom, p.geom)"
        )
        for predicate in ("ST_Contains", "ST_Covers"):
            self.assertEqual(self.rechecks(pairs(f"{predicate}(a.geom, p.geom)")), on_edges)

    def test_a_grid_serves_many_points_and_stays_with_its_tree(self):
        def depth(distance, most_id):
            [found] = self.compare(
                "SELECT count(*), sum(a.id * b.id) FROM place a JOIN place b"
                f" ON ST_DWithin(a.geom, b.geom, {distance}) WHERE a.id < 150 AND b.id < {most_id}"
            ).node["Depths"]
            return "Grid Cells" in found, found["Tree Was Resident"]

        self.assertEqual([depth(1.93, 1600) for _ in range(2)], [(True, False), (True, True)])
        self.assertEqual(depth(4, 1600), (True, False))
        self.assertEqual([depth(limit, 250)[0] for limit in (1.93, 4)], [False, False])

    def test_postgis_decides_other_shapes_and_outer_joins_stay_right(self):
        self.execute("UPDATE place SET geom = ST_MakeLine(geom, ST_Translate(geom, 1, 2))")
        for condition in ("ST_Intersects(a.geom, p.geom)", "ST_Crosses(a.geom, p.geom)"):
            for join in ("LEFT JOIN", "RIGHT JOIN"):
                self.assertIn(self.rechecks(pairs(condition, join)), range(1, 1600))

    def test_collapsed_shapes_get_one_of_the_answers_of_postgis(self):
        """PostGIS takes another path when an argument repeats, and its paths can disagree."""
        shapes = ",".join(f"'{shape}'" for shape in COLLAPSED)
        self.execute(
            "SET gpujoin.mode = off; TRUNCATE area, place",
            f"INSERT INTO area SELECT id, shape::geometry FROM unnest(ARRAY[{shapes}])"
            " WITH ORDINALITY shapes(shape, id); INSERT INTO place TABLE area",
            "VACUUM ANALYZE area, place",
            ANSWERS,
        )
        answers = self.session.rows(
            "SELECT a.id, p.id, bool_and(answer), bool_or(answer)"
            " FROM area a, place p, answers(a.geom, p.geom) answer GROUP BY 1, 2"
        )
        always = {(a, p) for a, p, every, _ in answers if every == "t"}
        ever = {(a, p) for a, p, _, some in answers if some == "t"}
        self.execute("SET gpujoin.mode = force")
        execution = Execution.of(self.session.execute(pairs("ST_Intersects(a.geom, p.geom)")))
        self.assertEqual(execution.node["Depths"][0]["Method"], "GiST")
        found = set(map(tuple, execution.rows))
        self.assertEqual((always - found, found - ever), (set(), set()))
        self.assertGreater(len(always), len(COLLAPSED))

    def test_shapes_come_back_unchanged(self):
        self.execute(
            "INSERT INTO area VALUES (9, 'POLYGON EMPTY'), (10, 'CIRCULARSTRING(0 0, 1 1, 2 0)'),"
            " (11, 'GEOMETRYCOLLECTION(POINT EMPTY)'), (12, 'POINT ZM (1 2 3 4)'), (13, NULL),"
            " (14, postgis_dropbbox('POLYGON((0 0, 9 0, 9 9, 0 0))')), (15, 'POINT(1e300 0)')"
        )
        self.rechecks("SELECT a.*, b.* FROM area a LEFT JOIN area b ON a.geom && b.geom")

    def test_mixed_srids_raise_however_far_apart(self):
        self.execute("INSERT INTO place VALUES (-1, 'SRID=4326;POINT(170 80)')")
        self.assert_raises_as_stock(pairs("ST_Intersects(a.geom, p.geom)"))
        self.rechecks(pairs("a.geom && p.geom"))

    def test_an_index_never_meets_a_distant_srid(self):
        self.execute(
            "INSERT INTO place VALUES (-1, 'SRID=4326;POINT(170 80)')",
            "CREATE INDEX ON place USING gist (geom)",
        )
        self.rechecks(pairs("ST_Intersects(a.geom, p.geom)"))

    def test_a_negative_distance_raises(self):
        self.assert_raises_as_stock(pairs("ST_DWithin(a.geom, p.geom, -1)"))

    def test_an_error_cannot_come_ahead_of_a_limit(self):
        self.execute("INSERT INTO place VALUES (-1, 'SRID=4326;POINT(0 0)')")
        query = pairs("ST_Intersects(a.geom, p.geom)") + " LIMIT 1"
        self.assertNotIn("GpuJoin", str(self.session.rows(f"EXPLAIN {query}")))

    def test_a_function_is_not_known_by_its_name(self):
        self.execute(
            "CREATE SCHEMA mine; CREATE FUNCTION mine.st_contains(geometry, geometry)"
            " RETURNS boolean IMMUTABLE STRICT LANGUAGE c AS 'postgis-3', 'disjoint'"
        )
        self.addCleanup(self.execute, "DROP SCHEMA mine CASCADE")
        [depth] = self.compare(pairs("mine.st_contains(a.geom, p.geom)")).node["Depths"]
        self.assertEqual(depth["Method"], "Nested Loop")


class Geography(PostGisScenario):
    def setUp(self):
        super().setUp()
        self.execute(
            "TRUNCATE area, place; ALTER TABLE area ALTER geom TYPE geography USING NULL;"
            "ALTER TABLE place ALTER geom TYPE geography USING NULL",
            "INSERT INTO area SELECT row_number() OVER (), ST_Point(x, y)"
            " FROM unnest('{-180, -179.999, 0, 11.5, 179.999, 180}'::float8[]) x,"
            " unnest('{-90, -89.999, -60, 0, 48.1, 89.999, 90}'::float8[]) y",
        )

    def surround(self, *distances):
        """Puts places at these distances on the spheroid, all around each area."""
        self.execute(
            "INSERT INTO place SELECT row_number() OVER (), ST_Project(geom, metres, radians(turn))"
            f" FROM area, unnest(ARRAY{list(distances)}::float8[]) metres,"
            " generate_series(0, 315, 45) turn",
            "VACUUM ANALYZE area, place",
        )

    def test_the_device_decides_clear_pairs_at_the_poles_and_the_date_line_too(self):
        self.surround(20, 240, 760)
        for limit in ("500", "500, false", "500 + a.id % 2", "-1"):
            with self.subTest(limit):
                query = pairs(f"ST_DWithin(a.geom, p.geom, {limit})", "LEFT JOIN")
                self.assertEqual(self.rechecks(query), 0)

    def test_postgis_decides_where_the_sphere_and_the_spheroid_could_differ(self):
        for metres in (0.0005, 500, 3e6, 1.97e7):
            self.execute("TRUNCATE place")
            self.surround(*(metres * share for share in (0.988, 0.994, 0.9999, 1, 1.0001, 1.012)))
            for uses_spheroid in ("true", "false"):
                with self.subTest(metres=metres, uses_spheroid=uses_spheroid):
                    query = pairs(f"ST_DWithin(a.geom, p.geom, {metres}, {uses_spheroid})")
                    self.assertGreater(self.rechecks(query), 0)

    def test_points_may_be_cast_from_geometries(self):
        self.surround(20, 760)
        self.execute(
            "ALTER TABLE place ALTER geom TYPE geometry(Point, 4326)"
            " USING postgis_dropbbox(geom::geometry),"
            " ADD x float8, ADD y float8; UPDATE place SET x = ST_X(geom), y = ST_Y(geom)"
        )
        for place in ("p.geom", "ST_Point(x, y)", "ST_SetSRID(ST_MakePoint(x, y), 4326)"):
            with self.subTest(place):
                query = pairs(f"ST_DWithin(a.geom, {place}::geography, 500)")
                self.assertEqual(self.rechecks(query), 0)

    def test_an_edge_bulges_beyond_its_ends(self):
        self.execute(
            "TRUNCATE area; INSERT INTO area VALUES (1, 'LINESTRING(-40 60, 40 60)'),"
            " (2, 'LINESTRING(150 -60, -150 -60, -140 -50)'), (3, 'POINT EMPTY'),"
            " (4, 'POLYGON((0 80, 120 80, -120 80, 0 80))'), (5, 'MULTIPOINT(20 20)')",
            "INSERT INTO place SELECT row_number() OVER (), ST_Point(x, y)"
            " FROM generate_series(-180, 180, 20) x, generate_series(-90, 90, 2) y",
            "VACUUM ANALYZE area, place",
        )
        self.assertLess(self.rechecks(pairs("ST_DWithin(a.geom, p.geom, 150000)")), 1000)

    def test_points_out_of_range_keep_to_the_tree(self):
        self.execute(
            "ALTER TABLE place ADD x float8, ADD y float8; INSERT INTO place (id, x, y)"
            " SELECT row_number() OVER (), x, y FROM unnest('{-348.5, 180.001, 360}'::float8[]) x,"
            " unnest('{-120, 0, 131.9, 180}'::float8[]) y",
            "VACUUM ANALYZE area, place",
        )
        query = pairs("ST_DWithin(a.geom, ST_Point(x, y)::geography, 500)")
        self.assertLess(self.rechecks(query), 50)

    def test_other_spheroids_of_the_earth_keep_to_the_tree(self):
        self.surround(20, 499.99, 500.01, 760)
        self.execute(
            "UPDATE area SET geom = ST_SetSRID(geom, 4267); UPDATE place SET geom ="
            " ST_SetSRID(geom, 4267); ALTER TABLE place ADD x float8, ADD y float8;"
            "UPDATE place SET x = ST_X(geom::geometry), y = ST_Y(geom::geometry)"
        )
        self.assertEqual(self.rechecks(pairs("ST_DWithin(a.geom, p.geom, 250)")), 0)
        for place in ("p.geom", "ST_Point(x, y, 4267)::geography"):
            with self.subTest(place):
                query = pairs(f"ST_DWithin(a.geom, {place}, 500)")
                self.assertLess(self.rechecks(query), 42 * 42 * 8)

    def test_another_srid_far_away_raises_nothing_beside_an_index(self):
        self.surround(20)
        self.execute(
            "INSERT INTO place VALUES (-1, 'SRID=4267;POINT(100 20)');"
            "CREATE INDEX ON area USING gist (geom)"
        )
        self.rechecks(pairs("ST_DWithin(a.geom, p.geom, 500)"))

    def test_postgis_decides_on_other_planets(self):
        self.surround(760)
        self.execute(
            "INSERT INTO spatial_ref_sys (srid, proj4text)"
            " VALUES (949900, '+proj=longlat +a=3396190 +b=3376200')"
        )
        for table in ("area", "place"):
            self.execute(f"UPDATE {table} SET geom = ST_SetSRID(geom, 949900)")
        query = pairs("ST_DWithin(a.geom, p.geom, 500)")
        self.assertEqual(self.rechecks(query), 42 * 42 * 8)
        self.execute("ALTER TABLE area ALTER geom TYPE geography(Point, 949900)")
        self.assertNotIn("GiST", str(self.session.rows(f"EXPLAIN {query}")))

    def test_the_spheroids_of_the_earth_have_the_assumed_radii(self):
        outliers = self.number(
            "SELECT count(*) FROM (SELECT min(srid) AS srid FROM spatial_ref_sys"
            " WHERE srid BETWEEN 3800 AND 9999 AND proj4text LIKE '+proj=longlat%'"
            r" GROUP BY substring(srtext FROM 'SPHEROID\[[^]]*')) spheroid,"
            " unnest('{0, 89.99}'::float8[]) y WHERE ST_Distance(ST_Point(0, y, srid)::geography,"
            " ST_Point(0, y + 0.01, srid)::geography) / radians(0.01)"
            " NOT BETWEEN 6334000 AND 6401000"
        )
        self.assertEqual(outliers, 0)

    def test_the_known_reference_systems_have_the_assumed_spheroid(self):
        for srid in (4269, 4258, 4283, 4490, 4674, 6318, 6668, 7844):
            lengths = self.number(
                "SELECT count(DISTINCT round(ST_Distance(ST_Point(0, 0, srid)::geography,"
                f" ST_Point(50, 70, srid)::geography))) FROM unnest(ARRAY[4326, {srid}]) srid"
            )
            self.assertEqual(lengths, 1)

    def test_mixed_srids_raise(self):
        self.surround(20)
        self.execute("INSERT INTO place VALUES (-1, 'SRID=4269;POINT(100 20)')")
        self.assert_raises_as_stock(pairs("ST_DWithin(a.geom, p.geom, 500)"))
