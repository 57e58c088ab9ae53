-- constant
SELECT 1;
-- lookup
SELECT * FROM purchase WHERE id = 4711;
-- lookup-text
SELECT id FROM customer WHERE email = md5('4711');
-- lookup-join
SELECT p.total, c.email FROM purchase p JOIN customer c ON c.id = p.customer WHERE p.id = 4711;
-- lookup-five-tables
SELECT c.email, n.name, d.name, l.quantity FROM purchase p JOIN customer c ON c.id = p.customer JOIN country n ON n.id = c.country JOIN line l ON l.purchase = p.id JOIN product d ON d.id = l.product WHERE p.id = 4711;
-- lookup-left-join
SELECT c.id, p.total FROM customer c LEFT JOIN purchase p ON p.customer = c.id WHERE c.id = 4711;
-- lookup-list
SELECT p.id, c.email FROM purchase p JOIN customer c ON c.id = p.customer WHERE p.id IN (3, 1415, 9265, 35897, 93238, 46264, 33832, 79502);
-- lookup-grouped
SELECT p.status, sum(l.quantity) FROM purchase p JOIN line l ON l.purchase = p.id WHERE p.customer = 4711 GROUP BY 1;
-- range-hour
SELECT c.country, sum(p.total) FROM purchase p JOIN customer c ON c.id = p.customer WHERE placed BETWEEN '2020-02-01 10:00' AND '2020-02-01 11:00' GROUP BY 1;
-- range-day
SELECT sum(l.quantity) FROM purchase p JOIN line l ON l.purchase = p.id WHERE placed >= '2020-02-01' AND placed < '2020-02-02';
-- range-scattered
SELECT sum(p.total) FROM line l JOIN purchase p ON p.id = l.purchase WHERE l.product = 77;
-- tiny-join
SELECT c.name, s.name FROM country c JOIN status s USING (id);
-- tiny-cross
SELECT count(*) FROM country c JOIN status s ON c.id > s.id;
-- tiny-grouped
SELECT id % 3, count(*) FROM country GROUP BY 1;
-- thousands-join
SELECT count(*), sum(b.next) FROM link_1 a JOIN link_2 b ON b.id = a.next;
-- thousands-grouped
SELECT id % 10, sum(price) FROM product GROUP BY 1;
-- limit-1
SELECT 1 FROM purchase p JOIN line l ON l.purchase = p.id LIMIT 1;
-- limit-1-unindexed
SELECT 1 FROM line l JOIN status s ON s.id = l.quantity LIMIT 1;
-- limit-1-filtered
SELECT 1 FROM line l JOIN product d ON d.id = l.product WHERE l.quantity + 1 = 3 AND d.id % 2 = 0 LIMIT 1;
-- limit-latest
SELECT p.id, c.email FROM purchase p JOIN customer c ON c.id = p.customer ORDER BY placed DESC LIMIT 20;
-- limit-page
SELECT p.id, c.email FROM purchase p JOIN customer c ON c.id = p.customer ORDER BY p.id LIMIT 20 OFFSET 500;
-- limit-groups
SELECT purchase, sum(quantity) FROM line GROUP BY 1 ORDER BY 1 LIMIT 10;
-- exists
SELECT EXISTS (SELECT FROM purchase p JOIN line l ON l.purchase = p.id WHERE l.quantity = 3);
-- exists-correlated
SELECT id FROM customer c WHERE id < 20 AND EXISTS (SELECT FROM purchase WHERE customer = c.id AND status = 1);
-- not-exists
SELECT id FROM customer c WHERE id < 20 AND NOT EXISTS (SELECT FROM purchase WHERE customer = c.id AND status = 1);
-- not-in
SELECT id FROM country WHERE id NOT IN (SELECT id FROM status);
-- scalar-subquery
SELECT id FROM purchase p WHERE id < 10 AND total >= (SELECT avg(total) FROM purchase WHERE customer = p.customer);
-- wide-rows
SELECT * FROM profile f JOIN customer c ON c.id = f.customer;
-- wide-toasted
SELECT d.id, CASE WHEN d.id % 1000 = 0 THEN body END FROM document d JOIN customer c ON c.id = d.customer;
-- many-rows
SELECT p.id, s.name FROM purchase p JOIN status s ON s.id = p.status WHERE p.id < 30000;
-- rescan-subquery
SELECT sum((SELECT sum(quantity) FROM purchase p JOIN line ON purchase = p.id WHERE p.id = i)) FROM generate_series(1, 10000) i;
-- rescan-tiny
SELECT sum((SELECT count(*) FROM country c JOIN status s USING (id) WHERE c.id < i)) FROM generate_series(1, 10000) i;
-- rescan-lateral
SELECT sum(total) FROM generate_series(1, 10000) i, LATERAL (SELECT total FROM purchase p JOIN status s ON s.id = p.status WHERE customer = i ORDER BY placed LIMIT 1) first;
-- rescan-function
SELECT sum(spent(i)) FROM generate_series(1, 1000) i;
-- recursive
WITH RECURSIVE walk (id, step) AS (SELECT 1, 0 UNION ALL SELECT next, step + 1 FROM walk JOIN link_1 USING (id) WHERE step < 200) SELECT sum(id) FROM walk;
-- stale-emptied
SELECT count(*), sum(c.country) FROM emptied e JOIN customer c ON c.id = e.customer;
-- stale-grown
SELECT count(*), sum(c.country) FROM grown g JOIN customer c ON c.id = g.customer;
-- stale-shifted
SELECT count(*), sum(c.country) FROM shifted s JOIN customer c ON c.id = s.customer WHERE state = 1;
-- partitions-pruned
SELECT sum(amount), max(email) FROM event e JOIN customer c ON c.id = e.customer WHERE day = 500;
-- partitions-pruned-late
SELECT sum(amount) FROM event e JOIN status s ON s.id = e.amount WHERE day = (SELECT 500);
-- partitions-all
SELECT s.name, count(*) FROM event e JOIN status s ON s.id = e.amount GROUP BY 1;
-- partitions-aggregate
SELECT sum(amount) FROM event;
-- tables-8
SELECT link_8.next FROM link_1 JOIN link_2 ON link_2.id = link_1.next JOIN link_3 ON link_3.id = link_2.next JOIN link_4 ON link_4.id = link_3.next JOIN link_5 ON link_5.id = link_4.next JOIN link_6 ON link_6.id = link_5.next JOIN link_7 ON link_7.id = link_6.next JOIN link_8 ON link_8.id = link_7.next WHERE link_1.id = 1;
-- tables-20
SELECT link_20.next FROM link_1 JOIN link_2 ON link_2.id = link_1.next JOIN link_3 ON link_3.id = link_2.next JOIN link_4 ON link_4.id = link_3.next JOIN link_5 ON link_5.id = link_4.next JOIN link_6 ON link_6.id = link_5.next JOIN link_7 ON link_7.id = link_6.next JOIN link_8 ON link_8.id = link_7.next JOIN link_9 ON link_9.id = link_8.next JOIN link_10 ON link_10.id = link_9.next JOIN link_11 ON link_11.id = link_10.next JOIN link_12 ON link_12.id = link_11.next JOIN link_13 ON link_13.id = link_12.next JOIN link_14 ON link_14.id = link_13.next JOIN link_15 ON link_15.id = link_14.next JOIN link_16 ON link_16.id = link_15.next JOIN link_17 ON link_17.id = link_16.next JOIN link_18 ON link_18.id = link_17.next JOIN link_19 ON link_19.id = link_18.next JOIN link_20 ON link_20.id = link_19.next WHERE link_1.id = 1;
-- tables-20-range
SELECT sum(link_20.next) FROM link_1 JOIN link_2 ON link_2.id = link_1.next JOIN link_3 ON link_3.id = link_2.next JOIN link_4 ON link_4.id = link_3.next JOIN link_5 ON link_5.id = link_4.next JOIN link_6 ON link_6.id = link_5.next JOIN link_7 ON link_7.id = link_6.next JOIN link_8 ON link_8.id = link_7.next JOIN link_9 ON link_9.id = link_8.next JOIN link_10 ON link_10.id = link_9.next JOIN link_11 ON link_11.id = link_10.next JOIN link_12 ON link_12.id = link_11.next JOIN link_13 ON link_13.id = link_12.next JOIN link_14 ON link_14.id = link_13.next JOIN link_15 ON link_15.id = link_14.next JOIN link_16 ON link_16.id = link_15.next JOIN link_17 ON link_17.id = link_16.next JOIN link_18 ON link_18.id = link_17.next JOIN link_19 ON link_19.id = link_18.next JOIN link_20 ON link_20.id = link_19.next WHERE link_1.id < 50;
-- tables-20-star
SELECT * FROM link_1 LEFT JOIN link_2 ON link_2.id = link_1.next LEFT JOIN link_3 ON link_3.id = link_1.next LEFT JOIN link_4 ON link_4.id = link_1.next LEFT JOIN link_5 ON link_5.id = link_1.next LEFT JOIN link_6 ON link_6.id = link_1.next LEFT JOIN link_7 ON link_7.id = link_1.next LEFT JOIN link_8 ON link_8.id = link_1.next LEFT JOIN link_9 ON link_9.id = link_1.next LEFT JOIN link_10 ON link_10.id = link_1.next LEFT JOIN link_11 ON link_11.id = link_1.next LEFT JOIN link_12 ON link_12.id = link_1.next LEFT JOIN link_13 ON link_13.id = link_1.next LEFT JOIN link_14 ON link_14.id = link_1.next LEFT JOIN link_15 ON link_15.id = link_1.next LEFT JOIN link_16 ON link_16.id = link_1.next LEFT JOIN link_17 ON link_17.id = link_1.next LEFT JOIN link_18 ON link_18.id = link_1.next LEFT JOIN link_19 ON link_19.id = link_1.next LEFT JOIN link_20 ON link_20.id = link_1.next WHERE link_1.id = 1;
-- index-min-max
SELECT min(placed), max(placed) FROM purchase;
-- index-count
SELECT count(*) FROM purchase WHERE customer = 4711;
-- index-count-range
SELECT count(*) FROM line WHERE purchase BETWEEN 1000 AND 3000;
-- index-sum-range
SELECT status, sum(total) FROM purchase WHERE placed >= '2020-02-01' AND placed < '2020-02-02' GROUP BY 1;
-- catalog
SELECT a.attname FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid WHERE c.relname = 'purchase';
