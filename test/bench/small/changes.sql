-- These follow the last ANALYZE, and leave its statistics stale.
DELETE FROM emptied WHERE id >= 100;
INSERT INTO grown SELECT i, i % 50000 FROM generate_series(10, 49999) i;
UPDATE shifted SET state = 2 WHERE id >= 20;
