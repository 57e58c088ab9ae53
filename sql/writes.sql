SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE stock AS SELECT i AS item, i % 7 AS amount FROM generate_series(1, 500) i;
CREATE TABLE delivery AS SELECT i * 3 AS item, i AS amount FROM generate_series(1, 200) i;
VACUUM ANALYZE stock, delivery;

-- Runs a statement, and returns the rows that it leaves in "stock" before undoing it.
CREATE FUNCTION stock_after(statement text, offloaded boolean) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    rows text[];
BEGIN
    IF offloaded THEN
        PERFORM offloaded_plan(statement);
    ELSE
        SET LOCAL gpujoin.mode = off;
        EXECUTE statement;
    END IF;
    rows := (outcome('TABLE stock', 'off')).rows;
    RAISE SQLSTATE 'UNDO1';
EXCEPTION WHEN SQLSTATE 'UNDO1' THEN
    RETURN rows;
END $$;

SELECT split_part(statement, ' ', 1), stock_after(statement, true) = stock_after(statement, false) AS as_stock
FROM unnest(ARRAY[
    'INSERT INTO stock SELECT item, s.amount + d.amount FROM stock s JOIN delivery d USING (item)',
    'UPDATE stock s SET amount = s.amount + d.amount FROM delivery d WHERE d.item = s.item',
    'DELETE FROM stock s USING delivery d WHERE d.item = s.item AND d.amount > s.amount * 20',
    'MERGE INTO stock s USING delivery d ON d.item = s.item
        WHEN MATCHED THEN UPDATE SET amount = d.amount WHEN NOT MATCHED THEN INSERT VALUES (d.item, d.amount)',
    'WITH gone AS (DELETE FROM delivery RETURNING *) INSERT INTO stock SELECT g.* FROM gone g JOIN delivery USING (item)'
]) statement;

\set joined 'SELECT item, s.amount + d.amount AS amount FROM stock s JOIN delivery d USING (item)'
SELECT property(offloaded_plan('CREATE TABLE copied AS ' || :'joined'), 'Method');
SELECT outcome('TABLE copied', 'off') = outcome(:'joined', 'off') AS as_stock;
SELECT offloads(:'joined' || ' FOR UPDATE');
