"""The spatial workload: points in real boundaries, points near points, and times in ranges."""

import importlib
import io
import json
import lzma
import sys
import tempfile

import tools
from cluster import WORKERS
from generation import MIX_FUNCTION, named_texts, row_ranges
from harness.session import quote_literal
from host import in_parallel
from query import Query

QUERIES = dict(named_texts("spatial/queries.sql"))
SECONDS_A_PERIOD = 30
SQUARE_METRES_A_STATION = 30_000
METRES_A_DEGREE = 111_000


def uniform(salt, low, high):
    return f"({low} + mix(i, {salt})::float8 / {2**31} * {high - low})"


def points(srid, west, east, south, north, salt):
    return (
        f"ST_Point({uniform(salt, west, east)}, {uniform(salt + 1, south, north)}, {srid}) AS geom"
    )


def places(side, salt):
    """Geographies in a square of so many metres, at 45 degrees north."""
    degrees = side / METRES_A_DEGREE
    east, north = uniform(salt, 0, degrees * 2**0.5), uniform(salt + 1, 45, 45 + degrees)
    return f"ST_Point({east}, {north})::geography AS geom"


class Spatial:
    name = "spatial"
    bytes_per_scale = 500 * 2**20
    must_offload = True
    answer_from_duckdb = False
    load_duckdb = None

    def __init__(self, scale, query_names):
        self.scale = scale
        self.queries = [Query(name, QUERIES[name]) for name in query_names]

    def is_used(self, table):
        return any(f" {table} " in query.sql for query in self.queries)

    def generated_tables(self):
        """Returns, by table, its rows and its columns. At any scale, a row has about one match."""
        million = round(self.scale * 100_000)
        side = (million * SQUARE_METRES_A_STATION) ** 0.5
        seconds = million * SECONDS_A_PERIOD
        time = "timestamptz '2020-01-01 00:00+00' + {} * interval '1 s'".format
        start = uniform(9, 0, seconds)
        end = f"({start} + {uniform(10, 0, 2 * SECONDS_A_PERIOD)})"
        tables = {
            "world_point": (10 * million, points(4326, -180, 180, -60, 80, 1)),
            "us_point": (10 * million, points(4326, -125, -67, 25, 49, 3)),
            "vehicle": (5 * million, points(3857, 0, side, 0, side, 5)),
            "station": (million, points(3857, 0, side, 0, side, 7)),
            "customer": (5 * million, places(side, 12)),
            "store": (million, places(side, 14)),
            "period": (million, f"tstzrange({time(start)}, {time(end)}) AS span"),
            "moment": (10 * million, f"{time(uniform(11, 0, seconds))} AS at"),
        }
        return {name: table for name, table in tables.items() if self.is_used(name)}

    def load_boundaries(self, database):
        folder = tools.prepare_boundaries()
        with tempfile.TemporaryDirectory() as site:
            tools.unpack(folder, site)
            sys.path.insert(0, site)
            shapefile = importlib.import_module("shapefile")

        for table in filter(self.is_used, tools.BOUNDARIES):
            content = io.BytesIO(lzma.decompress((folder / f"{table}.shp.xz").read_bytes()))
            shapes = [
                shape.__geo_interface__ for shape in shapefile.Reader(shp=content).iterShapes()
            ]
            database.execute(
                f"CREATE TABLE {table} AS SELECT id::int, ST_GeomFromGeoJSON(shape) AS geom FROM"
                f" json_array_elements({quote_literal(json.dumps(shapes))}) WITH ORDINALITY"
                " shapes(shape, id)"
            )
            yield table

    def load_postgres(self, database):
        database.execute(f"CREATE EXTENSION postgis; {MIX_FUNCTION}")
        tables = list(self.load_boundaries(database))
        jobs = []
        for table, (rows, columns) in self.generated_tables().items():
            select = f"SELECT i AS id, {columns} FROM generate_series({{}}, {{}}) i"
            database.execute(f"CREATE TABLE {table} AS {select.format(1, 0)}")
            jobs += [(table, select.format(*ends)) for ends in row_ranges(rows)]
            tables.append(table)
        in_parallel(lambda job: database.copy_selected(*job), jobs)
        # Stock may then scan either side in parallel, and look the other up.
        database.execute_all(
            f"CREATE INDEX ON {table} USING gist ({'span' if table == 'period' else 'geom'});"
            f"ALTER TABLE {table} SET (parallel_workers = {WORKERS})"
            for table in tables
            if table != "moment"
        )
