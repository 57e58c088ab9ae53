-- shores
SELECT s.id, count(*) FROM shore s JOIN world_point p ON ST_Contains(s.geom, p.geom) GROUP BY s.id;
-- lakes
SELECT l.id, count(*) FROM lake l JOIN world_point p ON ST_Contains(l.geom, p.geom) GROUP BY l.id;
-- counties
SELECT c.id, count(*) FROM county c JOIN us_point p ON ST_Contains(c.geom, p.geom) GROUP BY c.id;
-- within-distance
SELECT count(*), sum(v.id), sum(s.id) FROM vehicle v JOIN station s ON ST_DWithin(v.geom, s.geom, 100);
-- geography
SELECT count(*), sum(c.id), sum(s.id) FROM customer c JOIN store s ON ST_DWithin(c.geom, s.geom, 100);
-- timestamps
SELECT count(*), sum(m.id), sum(p.id) FROM moment m JOIN period p ON p.span @> m.at;
