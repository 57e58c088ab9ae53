-- Inner sides for kinds.sql. Even keys that run past the last part leave unmatched rows on both sides.
CREATE TABLE promotion AS
SELECT CAST(2 * i AS int) AS pr_partkey, CAST(mix(i, 13) % 100 AS int) AS pr_rebate
FROM generate_series(1, :promotions) g(i);

CREATE TABLE points AS
SELECT CAST(mix(i, 14) % 1000000 AS int) AS x, CAST(mix(i, 15) % 200000 AS int) AS y
FROM generate_series(1, :points) g(i);
