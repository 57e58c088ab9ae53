"""Generates bands, ranges, networks, figures and places, and the conditions that join them.

Values lie on a small grid, so that ends coincide and points fall on edges and vertices. Some are
then moved by about as much as an operator's tolerance.
"""

import datetime
import ipaddress
import math
from dataclasses import dataclass

GRID = 40
NUDGES = (0,) * 12 + (5e-7, -5e-7, 1e-6, -1.5e-6, 3e-6, 0.25, 1 / 3)
# Only for points: PostGIS 3.3 overlooks so short an edge when it sees a polygon a second time.
TINY_NUDGES = (0,) * 6 + (1e-13, -1e-13)
EPOCH = datetime.datetime(1999, 12, 20)


@dataclass
class Family:
    columns: dict  # by name, their types
    row: object  # takes the generator, and returns a text or None for each column
    conditions: list  # on the tables {a} and {b}
    indexed: list  # columns


# By type: its range type, the text of a grid position, and the values at its extremes.
SCALARS = {
    "int4": ("int4range", lambda n: n - 9, ("-2147483648", "2147483646")),
    "int8": ("int8range", lambda n: (n - 9) * 3**35, (f"{-(2**63)}", f"{2**63 - 2}")),
    "numeric(12,2)": ("numrange", lambda n: n / 4 - 3, ("-9999999999.99", "NaN")),
    "numeric": ("numrange", lambda n: f"{n / 7 - 2:.{n % 5 * 6}f}", ("-Infinity", "1e40")),
    "date": (
        "daterange",
        lambda n: (EPOCH + datetime.timedelta(n)).date(),
        ("-infinity", "infinity"),
    ),
    "timestamp": ("tsrange", lambda n: EPOCH + datetime.timedelta(n), ("-infinity", "infinity")),
    "timestamptz": (
        "tstzrange",
        lambda n: EPOCH + datetime.timedelta(microseconds=n),
        ("-infinity", "infinity"),
    ),
    "float8": (None, lambda n: (n - 9) * -0.5, ("-Infinity", "NaN")),
    'text COLLATE "C"': (None, lambda n: f"{'shared prefix' * (n > 20)}{n:03}", ("", "~")),
}
BANDS = [
    "{a}.at BETWEEN {b}.low AND {b}.high",
    "{a}.at > {b}.low AND {b}.high > {a}.at",
    "{a}.low <= {b}.high AND {b}.low < {a}.high",
    "{a}.low < {b}.low AND {a}.at <= {b}.at",
    "{a}.at >= {b}.low AND {a}.at < {b}.high AND {a}.id BETWEEN {b}.id - 70 AND {b}.id + 70",
    "{a}.at BETWEEN {b}.low AND {b}.high AND {a}.id > {b}.id",
    "{a}.id / -3.0 * -1 BETWEEN {b}.id AND {b}.id * 1.5",
    "{a}.id BETWEEN sqrt(abs({b}.id)) AND {b}.k * 9",
]
RANGES = [
    "{a}.span && {b}.span",
    "{a}.span @> {b}.span",
    "{a}.span <@ {b}.span",
    "{a}.span @> {b}.at",
    "{a}.at <@ {b}.span",
    "{a}.span && {b}.span AND {a}.at >= {b}.low AND {a}.at <= {b}.high",
    "({a}.span * {a}.span) @> {b}.span",
    "RANGE({a}.low, {a}.high) && {b}.span",
    "RANGE({a}.low, {a}.high, '()') <@ {b}.span",
    "RANGE({a}.low, {a}.high, '[]') @> {b}.at",
    "RANGE({a}.low, {a}.high, '(]') && RANGE({b}.low, {b}.high)",
]


def scalars(rng):
    name = rng.choice(list(SCALARS))
    range_type, spell, extremes = SCALARS[name]
    positions = sorted(range(GRID), key=lambda n: float(spell(n))) if "numeric" in name else None
    positions = positions or list(range(GRID))[:: -1 if name == "float8" else 1]

    def end(rng, index, side):
        odd = rng.random()
        return None if odd < 0.04 else extremes[side] if odd < 0.08 else spell(positions[index])

    def row(rng):
        first = rng.randrange(GRID)
        last = min(first + rng.choice((0, 1, 1, 2, 3, 9, GRID)), GRID - 1)
        low, high = end(rng, first, 0), end(rng, last, 1)
        ends = ",".join("" if value is None else f'"{value}"' for value in (low, high))
        span = rng.choice([None, "empty"] + [f"{a}{ends}{b}" for a in "[(" * 3 for b in "])" * 3])
        return [end(rng, rng.randrange(GRID), rng.randrange(2)), low, high, span][: len(columns)]

    columns = {"at": name, "low": name, "high": name}
    if not range_type:
        return Family(columns, row, BANDS, [])
    columns["span"] = range_type
    ranges = [condition.replace("RANGE", range_type) for condition in RANGES]
    return Family(columns, row, BANDS + ranges * 2, ["span"])


def networks(_rng):
    def row(rng):
        width = rng.choice((32, 32, 128))
        bits = rng.choice((0, 1, 7, 8, 9, 24, 31, 32, 63, 64, 65, 127, 128, width, width))
        number = sum(rng.randrange(2) << (shift % width) for shift in (0, 1, 23, 24, 63, 64, -1))
        kind = ipaddress.IPv4Interface if width == 32 else ipaddress.IPv6Interface
        address = kind((number % 2**width, min(bits, width)))
        return [address, address.network]

    operators = ("<<", "<<=", ">>", ">>=", "&&")
    conditions = [f"{{a}}.{c} {op} {{b}}.net" for op in operators for c in ("host", "net")]
    conditions.append("network({a}.host) >>= {b}.host")
    return Family({"host": "inet", "net": "cidr"}, row, conditions, ["net inet_ops"])


class Plane:
    def __init__(self, rng):
        self.unit = rng.choice((1, 1, 0.1, 1e-5, 12345.678))
        self.origin = rng.choice((0, -GRID / 2, -GRID / 2, 4e6))

    def place(self, rng, x, y):
        return tuple((value + self.origin) * self.unit + rng.choice(NUDGES) for value in (x, y))

    def point(self, rng):
        place = self.place(rng, rng.randrange(2 * GRID) / 2, rng.randrange(2 * GRID) / 2)
        return tuple(value + rng.choice(TINY_NUDGES) for value in place)

    def ring(self, rng, centre=None, size=None):
        """Mostly a star, which is valid. In any other order of its vertices it crosses itself."""
        x, y = centre or (rng.randrange(GRID), rng.randrange(GRID))
        size = size or rng.choice((2, 4, 9, GRID))
        count = rng.choice((3, 4, 4, 5, 8, 9, 33, 140))
        vertices = []
        for number in range(count):
            angle, radius = 2 * math.pi * number / count, size * rng.choice((0.6, 1, 1))
            dx, dy = round(radius * math.cos(angle)), round(radius * math.sin(angle))
            vertices.append(self.place(rng, x + dx, y + dy))
        if rng.random() < 0.15:
            rng.shuffle(vertices)
        return vertices[:: rng.choice((1, -1))]


def geometric(rng):
    plane = Plane(rng)

    def row(rng):
        x, y = rng.randrange(GRID), rng.randrange(GRID)
        far = plane.place(rng, x + rng.choice((0, 1, 5, 20)), y + rng.choice((0, 2, 5)))
        point = plane.point(rng) if rng.random() < 0.99 else ("NaN", 1)
        return [
            "({},{})".format(*point),
            f"({plane.place(rng, x, y)},{far})",
            f"<{plane.point(rng)},{rng.choice((0, 1, 2.5, 5)) * plane.unit}>",
            f"({','.join(map(str, plane.ring(rng)[:12]))})",
        ]

    columns = {"p": "point", "b": "box", "c": "circle", "shape": "polygon"}
    conditions = [f"{{a}}.{c} {op} {{b}}.{c}" for c in "bc" for op in ("&&", "@>", "<@")]
    for figure in ("b", "c", "shape", "shape"):
        conditions += [f"{{a}}.{figure} @> {{b}}.p", f"{{a}}.p <@ {{b}}.{figure}"]
    conditions += [
        "{a}.p ~= {b}.p",
        "{a}.shape && polygon({b}.b)",
        "box({a}.c) @> {b}.p",
        "point({a}.id % 40, {a}.k * 3) <@ {b}.shape",
    ]
    return Family(columns, row, conditions, list(columns))


def spatial(rng):
    plane = Plane(rng)
    srid = rng.choice((0, 4326, 3857))

    def vertices(points, extra):
        return f"({','.join(f'{x!r} {y!r}{extra}' for x, y in points)})"

    def polygon(rng, extra, is_part=True):
        x, y = rng.randrange(GRID), rng.randrange(GRID)
        rings = [plane.ring(rng, (x, y))]
        for _ in range(rng.choice((0, 0, 1, 2, 6))):
            rings.append(plane.ring(rng, (x + rng.randint(-4, 4), y + rng.randint(-4, 4)), 2))
        if len(rings) > 1 and not is_part:
            # Where a hole crosses such a shell, PostGIS 3.3's first answer differs from its second.
            corners = ((-9, -9), (9, -9), (9, 9), (-9, 9))
            rings = [[plane.place(rng, x + dx, y + dy) for dx, dy in corners], *rings[1:]]
            rings = rings if plane.unit >= 1 else rings[:1]
        return f"({','.join(vertices(ring + ring[:1], extra) for ring in rings)})"

    def row(rng):
        extra = rng.choice(("",) * 6 + (" 7", " 7 8"))
        point = vertices([plane.point(rng)], extra)
        parts = ",".join(polygon(rng, extra) for _ in range(rng.choice((1, 2, 6))))
        x, y = plane.point(rng)
        far = (x + 3 * plane.unit, y + 4 * plane.unit)
        others = [
            f"LINESTRING{vertices([(x, y), far], extra)}",
            f"LINESTRING{vertices([(x, y), far, (x, far[1])], extra)}",
            f"MULTIPOINT({point})",
            f"POLYGON({vertices([(x, y), far, (x, far[1]), (x, y)], extra)})",
            f"POINT{point}",
        ]
        shapes = [
            f"POINT{point}" if rng.random() < 0.97 else "POINT EMPTY",
            rng.choice(
                [f"POLYGON{polygon(rng, extra, False)}", f"MULTIPOLYGON({parts})"] * 15
                + ["POLYGON EMPTY"]
            ),
            rng.choice(others),
        ]
        return [f"SRID={srid};{shape}" for shape in shapes] + [rng.randrange(4) * plane.unit]

    near = (f"{plane.unit * 2.5}", "{a}.radius", "{b}.radius", "0")
    conditions = [f"ST_DWithin({{a}}.p, {{b}}.{c}, {d})" for d in near for c in ("p", "other")]
    for name in ("Intersects", "Contains", "Covers"):
        conditions += [f"ST_{name}({{a}}.{c}, {{b}}.p)" for c in ("area", "area", "p")]
    for name in ("Intersects", "Within", "CoveredBy"):
        conditions += [f"ST_{name}({{a}}.p, {{b}}.area)"] * 2
    for name in ("Intersects", "Touches", "Crosses", "Overlaps", "ContainsProperly"):
        conditions.append(f"ST_{name}({{a}}.other, {{b}}.other)")
    conditions += [f"{{a}}.{c} && {{b}}.{d}" for c in ("p", "area") for d in ("p", "other")]
    conditions += [
        f"ST_Contains({{a}}.area, ST_SetSRID(ST_MakePoint({{b}}.id % 40, {{b}}.k * 3), {srid}))",
        "ST_DWithin(ST_Force2D({a}.p), {b}.p, {a}.radius)",
    ]
    columns = {"p": "geometry", "area": "geometry", "other": "geometry", "radius": "float8"}
    return Family(columns, row, conditions, ["p", "area", "other"])


def geographic(rng):
    """Places around a pole, the date line or neither, at about the distances asked for."""
    step = rng.choice((1e-7, 1e-3, 1e-3, 0.2, 2))
    west, south = rng.choice((0, 11.5, 180)), rng.choice((0, 48.1, -75, 90, -90))
    srid = rng.choice((4326, 4326, 4326, 4269))
    metres = step * 111_195

    def place(rng):
        latitude = south + rng.randint(-GRID // 4, GRID // 4) * step
        longitude = west + rng.randint(-GRID // 4, GRID // 4) * (18 if abs(south) == 90 else step)
        latitude = latitude if abs(latitude) <= 90 else math.copysign(180, latitude) - latitude
        return longitude - 360 * (longitude > 180), latitude

    def nearby(rng, count):
        """Short edges, since PostGIS raises an error for one between antipodes."""
        x, y = place(rng)
        x, y = x - math.copysign(3 * step, x), y - math.copysign(3 * step, y)
        corners = ((-2, -1), (2, -1), (1, 2), (-2, -1))[:count]
        return ",".join(f"{x + dx * step!r} {y + dy * step!r}" for dx, dy in corners)

    def row(rng):
        x, y = place(rng)
        point = f"POINT({x!r} {y!r}{rng.choice(('',) * 7 + (' 7',))})"
        others = [f"LINESTRING({nearby(rng, 2)})", f"LINESTRING({nearby(rng, 3)})"]
        others += [f"POLYGON(({nearby(rng, 4)}))", f"MULTIPOINT({nearby(rng, 1)})", "POINT EMPTY"]
        shapes = [point, f"POINT({x!r} {y!r})", rng.choice(others)]
        return [f"SRID={srid};{shape}" for shape in shapes] + [x, y, rng.randint(-1, 3) * metres]

    limits = [repr(metres * share) for share in (0, 0.993, 0.997, 1, 1.003, 2.5, 2.5)]
    limits += ["{a}.radius", "{b}.radius", f"{metres}, false", f"{metres * 2}, {{a}}.k > 3"]
    made = f"ST_SetSRID(ST_MakePoint({{b}}.x, {{b}}.y), {srid})::geography"
    others = ("{b}.p", "{b}.p", "{b}.plane::geography", made)
    conditions = [f"ST_DWithin({{a}}.p, {b}, {limit})" for b in others for limit in limits]
    conditions.append("ST_DWithin({a}.p, {b}.p, 2.001e7)")
    if step >= 1e-3:
        # PostGIS measures to an edge in another way when it repeats, some centimetres apart.
        conditions += [f"ST_DWithin({{a}}.p, {{b}}.other, {metres * 2.37})"] * 10
    columns = {"p": "geography", "plane": f"geometry(Point, {srid})", "other": "geography"}
    return Family(columns | dict.fromkeys(("x", "y", "radius"), "float8"), row, conditions, ["p"])
