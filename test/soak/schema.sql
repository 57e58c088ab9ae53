CREATE TABLE customer (id int PRIMARY KEY, name text, region int, credit numeric(10, 2));
INSERT INTO customer SELECT i, 'customer ' || i % 700, i % 13, i % 900 * 1.25 FROM generate_series(1, 3000) i;

CREATE TABLE sale (id int, customer int, day date, amount numeric(10, 2), units int, note text) PARTITION BY RANGE (id);
CREATE TABLE sale_old PARTITION OF sale FOR VALUES FROM (0) TO (20000);
CREATE TABLE sale_new PARTITION OF sale DEFAULT;
INSERT INTO sale
SELECT i, nullif(i * 7 % 3200, 0), date '2020-01-01' + i % 900, i % 5000 * 0.07, i % 9, 'note ' || i % 311
FROM generate_series(0, 39999) i;

CREATE TABLE offer (id int, days daterange);
CREATE PROCEDURE fill_offers(shift int) LANGUAGE sql AS $$
    INSERT INTO offer SELECT i, daterange(date '2020-01-01' + 9 * i, date '2020-01-03' + 9 * i + shift) FROM generate_series(1, 100) i
$$;
CALL fill_offers(0);
