CREATE TABLE country (id int PRIMARY KEY, name text);
INSERT INTO country SELECT i, 'country ' || i FROM generate_series(0, 24) i;

CREATE TABLE status (id int PRIMARY KEY, name text);
INSERT INTO status SELECT i, 'status ' || i FROM generate_series(0, 4) i;

CREATE TABLE product (id int PRIMARY KEY, name text, price numeric(10, 2));
INSERT INTO product SELECT i, 'product ' || i, i % 500 / 4.0 FROM generate_series(0, 1999) i;

CREATE TABLE customer (id int PRIMARY KEY, country int, email text UNIQUE);
INSERT INTO customer SELECT i, i % 25, md5(i::text) FROM generate_series(0, 49999) i;

CREATE TABLE purchase (id int PRIMARY KEY, customer int, status int, placed timestamp, total numeric(10, 2));
INSERT INTO purchase
SELECT i, i * 7919::int8 % 50000, i % 5, timestamp '2020-01-01' + i * interval '1 minute', i % 9973 / 4.0
FROM generate_series(0, 299999) i;
CREATE INDEX ON purchase (customer);
CREATE INDEX ON purchase (placed);

CREATE TABLE line (purchase int, position int, product int, quantity int, PRIMARY KEY (purchase, position));
INSERT INTO line SELECT i / 3, i % 3, i * 31 % 2000, i % 7 FROM generate_series(0, 899999) i;
CREATE INDEX ON line (product);

CREATE TABLE profile (customer int PRIMARY KEY, biography text, address text);
INSERT INTO profile SELECT i, repeat(md5(i::text), 25), repeat(md5((-i)::text), 10) FROM generate_series(0, 19999) i;

CREATE TABLE document (id int PRIMARY KEY, customer int, body text);
ALTER TABLE document ALTER body SET STORAGE external;
INSERT INTO document SELECT i, i * 3, repeat(md5(i::text), 200) FROM generate_series(0, 4999) i;

CREATE TABLE event (day int, customer int, amount int) PARTITION BY LIST (day);
CREATE TABLE emptied (id int, customer int);
INSERT INTO emptied SELECT i, i % 50000 FROM generate_series(0, 199999) i;
CREATE TABLE grown (id int, customer int);
INSERT INTO grown SELECT i, i FROM generate_series(0, 9) i;
CREATE TABLE shifted (id int, customer int, state int);
INSERT INTO shifted SELECT i, i % 50000, 1 FROM generate_series(0, 199999) i;
CREATE INDEX ON shifted (state);

DO $$
BEGIN
    FOR day IN 0..999 LOOP
        EXECUTE format('CREATE TABLE event_%s PARTITION OF event FOR VALUES IN (%1$s)', day);
    END LOOP;
    FOR link IN 1..20 LOOP
        EXECUTE format('CREATE TABLE link_%s (id int PRIMARY KEY, next int)', link);
        EXECUTE format('INSERT INTO link_%s SELECT i, i * 7 %% 5000 FROM generate_series(0, 4999) i', link);
    END LOOP;
END $$;
INSERT INTO event SELECT i % 1000, i % 49999, i % 100 FROM generate_series(0, 99999) i;

CREATE FUNCTION spent(buyer int) RETURNS numeric LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT sum(quantity) FROM purchase p JOIN line ON purchase = p.id WHERE customer = buyer);
END $$;
