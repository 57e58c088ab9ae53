SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE FUNCTION has_subplan(query text) RETURNS boolean
RETURN property(plan_of(query, 'COSTS OFF'), 'Parent Relationship') ? 'SubPlan';
CREATE FUNCTION has_cte(query text) RETURNS boolean
RETURN property(plan_of(query, 'COSTS OFF'), 'Node Type') ? 'CTE Scan';
CREATE FUNCTION joins_groups(query text) RETURNS text
RETURN CASE WHEN has_subplan(query) THEN 'WRONG: a subquery runs for each row' ELSE offloads(query) END;
CREATE FUNCTION keeps_subquery(query text) RETURNS text
RETURN CASE WHEN has_subplan(query) THEN agreed_outcome(query) ELSE 'WRONG: rewritten' END;
CREATE FUNCTION inlines_cte(query text) RETURNS text
RETURN CASE WHEN has_cte(query) THEN 'WRONG: not inlined' ELSE offloads(query) END;
CREATE FUNCTION keeps_cte(query text) RETURNS text
RETURN CASE WHEN has_cte(query) THEN agreed_outcome(query) ELSE 'WRONG: inlined' END;

-- Items 1 to 9 have no sales. No item asks for the sales of 41 to 49, whose quantity is 0.
CREATE TABLE item AS
SELECT nullif(i, 40) AS id, i % 4 AS kind, i % 7 AS size, ('k' || i)::varchar(5) AS code, (i / 2.0)::numeric(6,2) AS weight
FROM generate_series(1, 40) i;
CREATE TABLE sale AS
SELECT nullif(k, 50)::int8 AS item, i % 3 AS shop, CASE WHEN k > 40 THEN 0 WHEN k <> 20 THEN 1 + i % 5 END AS quantity,
    (i % 17 / 4.0)::numeric(8,2) AS price, 'k' || k AS code, round(k / 2.0, 1 + i % 3) AS weight, i / 4.0::float8 AS score
FROM generate_series(1, 600) i, LATERAL (SELECT 10 + i % 41 AS k) key;
CREATE TABLE shop AS SELECT i AS id, 'shop ' || i AS name FROM generate_series(0, 1) i;
VACUUM ANALYZE item, sale, shop;
\set sold 'FROM sale s WHERE s.item = i.id'

-- Each aggregate, with empty groups, a group of NULLs and NULL keys on both sides.
SELECT value,
    joins_groups(format('SELECT i.*, (SELECT %s %s) FROM item i', value, :'sold')),
    joins_groups(format('SELECT * FROM item i WHERE size < (SELECT %s %s)', value, :'sold')),
    joins_groups(format('SELECT * FROM item i WHERE size = (SELECT %s %s)', value, :'sold')),
    joins_groups(format('SELECT * FROM item i WHERE (SELECT %s %s) IS NULL OR kind = 0', value, :'sold'))
FROM unnest(ARRAY['count(*)', 'count(quantity)', 'count(DISTINCT shop)', 'count(*) FILTER (WHERE shop = 1)',
    'sum(quantity)', 'min(quantity)', 'max(price)', '1.5 * avg(price)', 'sum(price * (1 - price) + quantity)',
    'coalesce(sum(quantity), 3)', 'count(*) + 2', 'max(quantity) - min(quantity) + i.kind',
    'CASE WHEN count(*) = 0 THEN 1 ELSE sum(quantity) / count(*) END']) value;

-- Keys: turned round, several, computed, and of other types and collations.
CREATE COLLATION bytewise FROM "C";
SELECT key, joins_groups(format('SELECT i.*, (SELECT count(*) FROM sale s WHERE %s) FROM item i', key)) FROM unnest(ARRAY[
    'i.id = s.item', 's.item = i.id AND (s.shop = i.kind AND quantity > 1)', 's.item = i.id AND s.item = i.size',
    's.shop = i.id AND s.quantity = i.id', 's.item % 5 = i.id % 9', 'coalesce(s.item, 0) = coalesce(i.id, 0)',
    's.code = i.code', 's.code = i.code COLLATE bytewise', 's.code::name = i.code::text', 's.weight = i.weight',
    's.score = i.id', 's.item = i.weight']) key;

-- Where the subquery can stand.
SELECT joins_groups(format(query, :'sold')) FROM unnest(ARRAY[
    'SELECT * FROM item i WHERE (SELECT count(*) %1$s) > 14 AND size > (SELECT min(quantity) %1$s)',
    'SELECT kind, count(*) FROM item i WHERE size < (SELECT max(quantity) %s) GROUP BY kind',
    'SELECT DISTINCT (SELECT count(*) %s) FROM item i ORDER BY 1 LIMIT 2',
    'SELECT id, rank() OVER (ORDER BY (SELECT sum(quantity) %s)) FROM item i',
    'SELECT h.id, i.id, (SELECT count(*) %s) FROM shop h LEFT JOIN item i ON i.id = 15 * h.id',
    'SELECT * FROM shop h FULL JOIN item i USING (id) WHERE i.kind IS NULL AND (SELECT count(*) %s) = 0',
    'SELECT * FROM shop h LEFT JOIN (SELECT id, (SELECT count(*) %s) FROM item i) v USING (id)',
    'SELECT * FROM shop WHERE id IN (SELECT kind FROM item i WHERE size > (SELECT avg(quantity) %s))',
    'SELECT * FROM shop h WHERE EXISTS (SELECT FROM item i WHERE kind = h.id AND size > (SELECT avg(quantity) %s))',
    'SELECT * FROM item i WHERE size < (SELECT count(*) %s AND price > (SELECT avg(price) FROM sale t WHERE t.shop = s.shop))',
    'SELECT * FROM item i WHERE size < (SELECT count(*) %s AND shop IN (SELECT id FROM shop WHERE name LIKE ''%%1''))',
    'SELECT * FROM item i WHERE size < (SELECT count(*) %s AND now() > current_date - 2)',
    'SELECT id FROM item i WHERE (SELECT count(*) %s) = 0 UNION ALL SELECT id FROM shop',
    'WITH sale AS MATERIALIZED (SELECT * FROM sale) SELECT * FROM item i WHERE size > (SELECT min(quantity) %s)']) query;
SELECT joins_groups($$
    SELECT * FROM item i, sale t WHERE t.item = i.id AND t.price = (
        SELECT min(price) FROM sale s JOIN shop h ON h.id = s.shop WHERE s.item = i.id) $$);
CREATE TABLE unsold (id int);
SELECT has_subplan('INSERT INTO unsold SELECT id FROM item i WHERE (SELECT count(*) ' || :'sold' || ') = 0');
INSERT INTO unsold SELECT id FROM item i WHERE (SELECT count(*) :sold) = 0;
SELECT array_agg(id ORDER BY id) FROM unsold;

-- Only the sales that the outer query can ask for are grouped.
CREATE FUNCTION sales_grouped(query text) RETURNS text
RETURN coalesce(jsonb_path_query_first(offloaded_plan(query),
    'strict $.** ? (@."Hash Cond" like_regex "s\\.item" && @."Join Type" like_regex "Inner|Semi")."Rows Out"')::text, 'all');
SELECT joins_groups(query), sales_grouped(query) FROM unnest(ARRAY[
    'item i WHERE true', 'item i WHERE kind = 1', 'item i WHERE kind = 1 AND 8 / (size + 1) > 1',
    'item i WHERE id IN (SELECT id FROM item WHERE size = 1)', 'item i JOIN item j ON j.id = i.id AND j.kind = 1 WHERE true',
    'item i LEFT JOIN item j ON j.id = i.id AND j.kind = 1 AND i.size = 1 WHERE true']) source,
    format('SELECT * FROM %s AND i.size < (SELECT count(*) %s)', source, :'sold') query;

-- What is computed from the aggregates sees only the groups that a row asks for, behind its guards.
SELECT joins_groups(format(query, :'sold')) FROM unnest(ARRAY[
    'SELECT * FROM item i WHERE (SELECT 100 / sum(quantity) %s) > 1',
    'SELECT * FROM item i WHERE kind = 100 / (SELECT sum(quantity) %s)',
    'SELECT * FROM item i WHERE id > 9 AND (SELECT 100 / count(*) %s) > 6',
    'SELECT * FROM item i WHERE id > 9 AND id IN (SELECT 11 FROM shop) AND (SELECT 100 / count(*) %s) > 1',
    'SELECT CASE WHEN id > 9 THEN (SELECT 100 / count(*) %s) END FROM item i',
    'SELECT 100 / n FROM (SELECT (SELECT sum(quantity) %s) n FROM item i) v WHERE n < 45']) query;
SELECT plans_gpujoin('SELECT (SELECT 100 / count(*) ' || :'sold' || ') FROM item i');

-- These could fail for a row that PostgreSQL does not reach, or depend on the order of the rows.
CREATE FUNCTION nonzero(n int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    ASSERT n IS DISTINCT FROM 0;
    RETURN true;
END $$;
CREATE TABLE vast AS SELECT 41 AS item, 9e131071 AS amount FROM generate_series(1, 2);
SELECT keeps_subquery(format(query, :'sold')) FROM unnest(ARRAY[
    'SELECT (SELECT sum(100 / quantity) %s) FROM item i',
    'SELECT (SELECT count(*) FILTER (WHERE 100 / quantity > 1) %s) FROM item i',
    'SELECT (SELECT count(*) %s AND nonzero(quantity)) FROM item i',
    'SELECT (SELECT count(*) %s AND random() < 2) FROM item i',
    'SELECT (SELECT sum(share) FROM (SELECT item, 100 / quantity AS share FROM sale) s WHERE s.item = i.id) FROM item i',
    'SELECT (SELECT sum(amount) FROM vast WHERE item = i.id) FROM item i',
    'SELECT (SELECT sum(score) %s) FROM item i',
    'SELECT (SELECT min(weight) %s) FROM item i',
    'SELECT CASE WHEN size > 0 THEN (SELECT count(*) FROM sale WHERE item = 100 / size) END FROM item i',
    'SELECT * FROM item i WHERE (SELECT count(*) %1$s) > 0 AND 100 / (SELECT count(*) %1$s) > 6',
    'SELECT * FROM item i, shop h WHERE (SELECT count(*) %s) > 0 AND 100 / (i.id - h.id) > 6',
    'SELECT * FROM (SELECT 100 / (id - 1) AS n FROM item i WHERE (SELECT count(*) %s) > 0) v JOIN item j ON j.id = v.n',
    'SELECT * FROM item i, generate_series(1, 20 / (id - 1)) WHERE (SELECT count(*) %s) > 0',
    'SELECT * FROM (SELECT (SELECT sum(quantity) %s) n FROM item i) v WHERE 100 / n > 1']) query;
-- The planner drops this arm before it can fold 1 / 0.
SELECT agreed_outcome('SELECT CASE WHEN false THEN (SELECT count(*) ' || :'sold' || ' AND shop = 1 / 0) END FROM item i');

-- A condition that guards a division stays a filter, wherever the planner can bring the two together.
\set guard 'size > (SELECT count(*) ' :sold ' AND quantity = 5)'
CREATE FUNCTION divided_items() RETURNS SETOF item LANGUAGE sql STABLE
AS 'SELECT i.* FROM item i JOIN shop h ON h.id = i.kind AND h.id / i.size < 9';
SELECT keeps_subquery(format(query, :'guard', 'SELECT * FROM item i WHERE ' || :'guard',
    'JOIN shop h ON h.id = kind AND h.id / size < 9')) FROM unnest(ARRAY[
    -- In a reader of the CTE.
    'WITH w AS (%2$s), x AS (SELECT w.id FROM w %3$s) SELECT count(*) FROM x',
    'WITH w AS (%2$s) SELECT count(*) FROM (SELECT w.id FROM w %3$s) x',
    'WITH w AS (%2$s), v AS (SELECT * FROM w) SELECT v.id FROM v %3$s UNION ALL SELECT 0',
    'WITH w AS (%2$s) SELECT 1 LIMIT (SELECT count(*) FROM w %3$s)',
    -- In a level below.
    'SELECT * FROM (SELECT item.* FROM item %3$s) i WHERE %1$s',
    'SELECT * FROM divided_items() i WHERE %s ORDER BY id',
    -- In an output that is computed at the scan.
    'SELECT sum(r) FROM shop h LEFT JOIN (SELECT kind, coalesce(100 / size, 0) r FROM item i WHERE %s) x ON kind = h.id',
    'SELECT sum(r) FROM shop h LEFT JOIN (SELECT kind, coalesce(100 / size, 0) r FROM (%2$s) w) x ON kind = h.id',
    'WITH x AS (SELECT kind, coalesce(100 / size, 0) r FROM item i WHERE %s) SELECT r FROM shop h LEFT JOIN x ON kind = h.id',
    'SELECT sum(r) FROM shop h LEFT JOIN (SELECT *, coalesce(100 / size, 0) r FROM item) i ON kind = h.id WHERE %s',
    -- In HAVING.
    'SELECT size FROM item i, shop h WHERE h.id = kind AND %s GROUP BY size, h.id HAVING h.id / size < 9',
    'SELECT size FROM (%2$s) w, shop h WHERE h.id = kind GROUP BY size, h.id HAVING h.id / size < 9',
    'SELECT size FROM (%2$s) w JOIN shop h ON h.id = kind GROUP BY size, h.id HAVING NOT (h.id / size > 9 OR count(*) = 0)',
    -- In a sort key, which parallel workers may compute before a join.
    '%2$s ORDER BY 100 / size, id',
    'SELECT id FROM item i ORDER BY 100 / (SELECT count(*) + 1 FROM sale WHERE item = i.id), id',
    'SELECT count(DISTINCT 100 / size) FROM item i WHERE %s']) query;
-- These divisions come after every join.
SELECT joins_groups(format(query, :'guard')) FROM unnest(ARRAY[
    'SELECT sum(100 / size) FROM item i WHERE %s',
    'SELECT kind, 100 / sum(size) FROM item i WHERE %s GROUP BY kind HAVING count(*) > 1 ORDER BY 2, 1',
    'SELECT 100 / size, (SELECT 100 / id FROM shop WHERE id = 1) FROM item i WHERE %s']) query;
-- Only PostgreSQL 18 has virtual columns.
SELECT current_setting('server_version_num')::int >= 180000 AS has_virtual \gset
CREATE TABLE portion AS SELECT id, kind, size FROM item;
\if :has_virtual
ALTER TABLE portion ADD share int GENERATED ALWAYS AS (coalesce(100 / size, 0)) VIRTUAL;
\else
ALTER TABLE portion ADD share int;
\endif
\set shares 'SELECT count(share) >= 0 FROM shop h LEFT JOIN portion i ON kind = h.id WHERE ' :guard
SELECT has_subplan(:'shares') = :'has_virtual' AS kept_if_virtual, agreed_outcome(:'shares');

-- Other shapes.
SELECT keeps_subquery(format(query, :'sold')) FROM unnest(ARRAY[
    'SELECT (SELECT count(*) %s AND s.shop < i.kind) FROM item i',
    'SELECT (SELECT count(*) %s OR s.shop = 1) FROM item i',
    'SELECT (SELECT count(*) FROM sale WHERE item IS NOT DISTINCT FROM id) FROM item i',
    'SELECT (SELECT max(greatest(quantity, size)) %s) FROM item i',
    'SELECT (SELECT count(*) %s HAVING count(*) > 14) FROM item i',
    'SELECT (SELECT count(*) %s GROUP BY ROLLUP (item) LIMIT 1) FROM item i',
    'SELECT (SELECT count(*) %s LIMIT 0) FROM item i',
    'SELECT (SELECT count(*) %s) FROM item i GROUP BY ROLLUP (id)',
    'SELECT (SELECT count(*) FROM item i WHERE size < (SELECT count(*) %s AND shop = h.id)) FROM shop h',
    'SELECT * FROM item i WHERE (SELECT count(*) %s) = 0 FOR UPDATE']) query;
SELECT has_subplan('UPDATE item i SET size = 0 WHERE (SELECT count(*) ' || :'sold' || ') = 0');

-- PostgreSQL returns these in the order of their FROM item, unless they are sorted again.
SELECT keeps_subquery(query), joins_groups(query || ' ORDER BY 1') FROM unnest(ARRAY[
    'generate_series(8, 12) i(id)', '(VALUES (12), (8)) i(id)',
    '(SELECT * FROM (SELECT id FROM item ORDER BY size, id LIMIT 5) page) i']) source,
    format('SELECT id, (SELECT count(*) %s) FROM %s', :'sold', source) query;

-- A cached plan follows its parameters and its tables.
SET plan_cache_mode = force_generic_plan;
PREPARE busy(int, int) AS SELECT count(*) FROM item i WHERE kind = $1 AND size < (SELECT count(*) :sold AND shop = $2);
SELECT has_subplan('EXECUTE busy(1, 1)'), offloads('EXECUTE busy(1, 1)');
EXECUTE busy(1, 1);
EXECUTE busy(2, 0);
EXECUTE busy(2, NULL);
ALTER TABLE sale ALTER shop TYPE int8 USING shop + 1;
EXECUTE busy(2, 0);
EXECUTE busy(2, 1);
SET gpujoin.mode = off;
SELECT count(*) FROM item i WHERE kind = 2 AND size < (SELECT count(*) :sold AND shop = 1);
SET gpujoin.mode = force;
RESET plan_cache_mode;

-- Policies and privileges apply as they do to the subquery, and to the copy of the outer filter.
CREATE ROLE regress_gpujoin_clerk;
GRANT SELECT (id, kind, size) ON item TO PUBLIC;
GRANT SELECT (item, quantity) ON sale TO PUBLIC;
ALTER TABLE item ENABLE ROW LEVEL SECURITY;
ALTER TABLE sale ENABLE ROW LEVEL SECURITY;
CREATE POLICY small ON item USING (size < 5);
CREATE POLICY own ON sale USING (shop = 1 AND code <> current_user);
CREATE VIEW dear_sale WITH (security_barrier) AS SELECT item, quantity FROM sale WHERE price > 2;
GRANT SELECT ON dear_sale TO PUBLIC;
\set counted 'SELECT id, (SELECT count(*) ' :sold ') FROM item i WHERE kind = 1'
PREPARE counted AS SELECT sum(count) FROM (:counted) v;
EXECUTE counted;
SET ROLE regress_gpujoin_clerk;
EXECUTE counted;
SELECT joins_groups(:'counted'), joins_groups(replace(:'counted', 'sale', 'dear_sale'));
SELECT agreed_outcome(replace(:'counted', '*', 'price')), agreed_outcome(replace(:'counted', 'kind', 'weight'));
-- A subquery that is never used needs no privilege.
SELECT agreed_outcome(format('SELECT v.id FROM (%s) v JOIN item USING (id)', replace(:'counted', '*', 'price')));
RESET ROLE;
ALTER POLICY own ON sale USING (nonzero(shop::int));
SET ROLE regress_gpujoin_clerk;
SELECT keeps_subquery(:'counted');
RESET ROLE;
DROP ROLE regress_gpujoin_clerk;

-- A CTE that is read twice.
\set best ' SELECT i.id, total FROM item i JOIN t ON t.item = i.id WHERE total >= (SELECT avg(total) FROM t)'
SELECT inlines_cte('WITH t AS (SELECT item, sum(price * quantity) AS total FROM sale GROUP BY item)' || :'best');
SELECT inlines_cte($$
    WITH t AS (SELECT item, sum(price * (1 - price)) AS total FROM sale GROUP BY item)
    SELECT * FROM item i JOIN t ON t.item = i.id WHERE total = (SELECT max(total) FROM t WHERE item < 40) $$);
SELECT keeps_cte('WITH t AS ' || cte || :'best') FROM unnest(ARRAY[
    'MATERIALIZED (SELECT item, sum(price) AS total FROM sale GROUP BY item)',
    '(SELECT item, count(*) AS total, sum(score) FROM sale GROUP BY item)',
    '(SELECT item, count(*) AS total FROM sale GROUP BY item, weight)',
    '(SELECT item, count(*) AS total FROM sale WHERE random() < 2 GROUP BY item)',
    '(SELECT item, quantity AS total FROM sale LIMIT 100)',
    '(SELECT item, quantity AS total, 1 / quantity FROM sale)']) cte;
SELECT keeps_cte($$
    WITH t AS (SELECT item, quantity FROM sale WHERE quantity % 9 % 8 <> 0)
    SELECT count(*) FROM t JOIN t u USING (item) WHERE 9 / t.quantity > 1 $$);

-- Its join guards the division, wherever the reader is.
\set sized 'WITH t AS (SELECT i.id, size FROM item i JOIN (SELECT id FROM item WHERE size <> 0) good USING (id))'
SELECT keeps_cte(:'sized' || format(query, 'FROM t WHERE 100 / size > 200', 'FROM t JOIN sale ON item = id')) FROM unnest(ARRAY[
    ' SELECT count(*) %2$s LIMIT (SELECT count(*) + 1 %1$s)',
    ' SELECT count(*) %2$s OFFSET (SELECT count(*) %1$s)',
    ' SELECT count(*) %2$s GROUP BY (SELECT count(*) %1$s)',
    ' SELECT count(*) OVER (ROWS (SELECT count(*) %s) PRECEDING) %s',
    ' SELECT count(*) FROM t, t u JOIN shop h ON h.id = u.size WHERE t.id = u.id GROUP BY 100 / t.size']) query;
SELECT format('%s, changed AS (%s) SELECT count(*) FROM t JOIN sale ON item = id', :'sized', change) FROM unnest(ARRAY[
    'INSERT INTO unsold SELECT id FROM t WHERE 100 / size > 200',
    'DELETE FROM unsold USING t WHERE t.id = unsold.id AND 100 / size > 200']) change \gexec

-- In auto, a query that is cheap as it is stays as it is.
CREATE TABLE ledger AS SELECT i % 2000 AS account, i % 97 AS amount FROM generate_series(1, 100000) i;
CREATE INDEX ON ledger (account);
VACUUM ANALYZE ledger;
SELECT gpujoin.prewarm('ledger') > 0;
SET gpujoin.mode = auto;
\set above 'SELECT count(*) FROM ledger l WHERE amount > (SELECT avg(amount) FROM ledger WHERE account = l.account)'
SELECT has_subplan(:'above'), has_subplan(:'above' || $$ AND ctid = '(0,1)' $$);
\set listed 'SELECT (SELECT avg(amount) FROM ledger WHERE account = l.account) FROM ledger l'
SET cursor_tuple_fraction = 1e-7;
SELECT has_subplan(:'listed'), has_subplan(:'listed' || ' LIMIT 1'), has_subplan('DECLARE c CURSOR FOR ' || :'listed');
SET gpujoin.mode = off;
SELECT has_subplan(:'above');

SET gpujoin.mode = force;

-- Each reader of a CTE gets a copy with its own harmless filters, and no other sinks into it.
\set totals 'WITH t AS (SELECT item, shop, sum(price / 2) total, min(quantity) least FROM sale GROUP BY 1, 2'
SELECT inlines_cte(:'totals' || query) FROM unnest(ARRAY[
    ') SELECT * FROM t a, t b WHERE a.item = b.item AND a.shop = 2 AND b.shop = 1 AND a.total / b.total > 1',
    ' HAVING min(quantity) > 0) SELECT a FROM t a, t b WHERE a.item = b.item AND a.shop = 2 AND b.shop = 1 AND 9 / (a.item - 45) < 0',
    ' UNION ALL SELECT id::int8, 4::int8, weight, size FROM item)
     SELECT * FROM t a JOIN t b USING (item) WHERE a.shop = 2 AND b.shop = 4 AND b.least > 0 AND 100 / b.least > a.total'
]) query;
SELECT keeps_cte(:'totals' || query) FROM unnest(ARRAY[
    ') SELECT * FROM t a, t b WHERE a.item = b.item AND a.shop = 2 AND a.total / b.total > 1',
    ') SELECT * FROM t a LEFT JOIN t b ON a.item = b.item + 30 WHERE a.shop = 2 AND b.shop IS NULL AND 1 / a.total > 0',
    ' UNION SELECT 1::int8, 1::int8, 1.0, 1) SELECT * FROM t a, t b WHERE a.item = b.item AND a.shop = 2 AND b.shop = 1'
]) query;

-- A filter that compares with an uncorrelated subquery runs first, however that may fail.
SELECT joins_groups(format('SELECT * FROM item i WHERE kind = (SELECT id FROM shop WHERE %s) AND size < (SELECT avg(quantity) %s)',
    condition, :'sold')) FROM unnest(ARRAY['id = 1', 'id = 2']) condition;

-- The arms of a set operation remove their duplicates, unless those count or can be told apart.
CREATE FUNCTION device_groupings(query text) RETURNS text
RETURN agreed_outcome(query) || ', groupings: ' || jsonb_array_length(property(plan_of(query), 'Aggregation'));
SELECT operation, outputs, device_groupings(format(
    'SELECT %s FROM sale s JOIN shop h ON h.id = s.shop %s SELECT %1$s FROM sale s WHERE quantity > 3', outputs, operation))
FROM unnest(ARRAY['UNION', 'INTERSECT', 'EXCEPT', 'EXCEPT ALL']) operation,
    unnest(ARRAY['item, price', 'code, 1', 'weight > 9', '100 / quantity IS NULL AND false, score']) outputs;

-- The device groups under grouping sets, and each arm of a UNION ALL.
\set all_totals 'count(*), count(item), sum(quantity), sum(item), avg(price), avg(quantity), min(price), max(shop) FILTER (WHERE quantity > 2)'
\set both '(SELECT item, shop, quantity, price FROM sale UNION ALL SELECT id::int8, kind::int8, size, weight FROM item) s'
\set alike '(SELECT * FROM sale WHERE item < 30 UNION ALL SELECT s.* FROM sale s JOIN shop h ON h.id = s.shop) s'
SELECT device_groupings(format(query, :'all_totals', :'alike', :'both')) FROM unnest(ARRAY[
    'SELECT item, shop, GROUPING(item, shop), %s FROM sale GROUP BY ROLLUP (item, shop)',
    'SELECT quantity > 2, name, %s FROM sale s LEFT JOIN shop h ON h.id = s.shop GROUP BY CUBE (1, 2) HAVING count(*) > 9',
    'SELECT name, %s FROM sale s LEFT JOIN shop h ON h.id = s.shop GROUP BY CUBE (1, item) HAVING name > ''a'' OR count(*) > 99',
    'SELECT item, %s FROM sale WHERE item < 0 GROUP BY GROUPING SETS (item, (), ())',
    'SELECT shop, rank() OVER (ORDER BY sum(price), shop), %s FROM sale GROUP BY ROLLUP (shop) ORDER BY 2 LIMIT 3',
    'WITH sold AS MATERIALIZED (TABLE sale) SELECT (SELECT sum(n) FROM (SELECT count(*) n FROM sold JOIN sale USING (item)
        WHERE sale.shop = h.id GROUP BY ROLLUP (item)) r) FROM shop h',
    'SELECT %s FROM %s',
    'SELECT shop, code, %s FROM %s GROUP BY code, shop HAVING sum(price) > 9',
    'SELECT shop, %s FROM %s GROUP BY ROLLUP (shop)',
    'WITH few AS MATERIALIZED (SELECT * FROM item WHERE id < 0) SELECT count(*), sum(id) FROM (TABLE few UNION ALL TABLE item) s',
    'SELECT shop, count(DISTINCT item) FROM sale GROUP BY ROLLUP (shop)',
    'SELECT shop, sum(score) FROM sale GROUP BY ROLLUP (shop)',
    -- These stay whole.
    'SELECT count(*) FROM sale GROUP BY ROLLUP (weight)',
    'SELECT shop, %1$s FROM %3$s GROUP BY shop',
    'SELECT count(*) FROM (SELECT FROM sale UNION ALL SELECT FROM item) s'
]) query;
-- What these return depends on the server's version.
SELECT device_groupings(format(query, :'alike')) LIKE '%groupings: 0' FROM unnest(ARRAY[
    'SELECT shop, count(*) FROM %s GROUP BY ROLLUP (shop, shop = 1) HAVING NOT (shop = 1)',
    'SELECT NOT (shop <> 1), count(*) FROM %s GROUP BY ROLLUP (shop, shop = 1)'
]) query;
