-- Star queries of shapes that the SSB lacks, one a line, each after its name.
-- avg
SELECT d_year, s_nation, avg(lo_revenue), avg(lo_discount), min(lo_supplycost), max(lo_quantity) FROM lineorder JOIN dates ON lo_orderdate = d_datekey JOIN supplier ON lo_suppkey = s_suppkey WHERE s_region = 'REGION-1' GROUP BY 1, 2 ORDER BY 1, 2;
-- case
SELECT d_year, sum(CASE WHEN s_nation = 'NATION-9' THEN lo_revenue ELSE 0 END), sum(CASE WHEN lo_discount > 7 THEN lo_supplycost WHEN lo_quantity < 10 THEN lo_tax END) FROM lineorder JOIN dates ON lo_orderdate = d_datekey JOIN supplier ON lo_suppkey = s_suppkey JOIN part ON lo_partkey = p_partkey WHERE p_mfgr = 'MFGR#3' GROUP BY 1 ORDER BY 1;
-- filter
SELECT c_nation, count(*) FILTER (WHERE lo_discount = 0), sum(lo_revenue) FILTER (WHERE d_year = 1994), sum(lo_revenue) FILTER (WHERE d_year = 1995 AND lo_quantity > 25) FROM lineorder JOIN dates ON lo_orderdate = d_datekey JOIN customer ON lo_custkey = c_custkey WHERE c_region = 'REGION-2' GROUP BY 1 ORDER BY 1;
-- like
SELECT p_category, count(*), sum(lo_revenue) FROM lineorder JOIN part ON lo_partkey = p_partkey JOIN customer ON lo_custkey = c_custkey WHERE p_brand1 LIKE 'MFGR#2%7' AND c_name LIKE '%12%' GROUP BY 1 ORDER BY 1;
-- numeric
SELECT s_nation, sum(CAST(lo_extendedprice AS numeric(12, 2)) * (1 - lo_discount * 0.01) * (1 + lo_tax * 0.01)) FROM lineorder JOIN dates ON lo_orderdate = d_datekey JOIN supplier ON lo_suppkey = s_suppkey WHERE d_year = 1995 GROUP BY 1 ORDER BY 1;
-- many-groups
SELECT lo_custkey, d_yearmonthnum, sum(lo_revenue) FROM lineorder JOIN dates ON lo_orderdate = d_datekey WHERE d_year = 1996 GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 100;
-- text-groups
SELECT c_city, s_city, count(*), sum(lo_revenue) FROM lineorder JOIN customer ON lo_custkey = c_custkey JOIN supplier ON lo_suppkey = s_suppkey WHERE s_region = 'REGION-4' GROUP BY 1, 2 HAVING sum(lo_quantity) > 25 * count(*) ORDER BY 1, 2;
-- unselective
SELECT c_region, s_region, p_mfgr, count(*), sum(lo_revenue - lo_supplycost) FROM lineorder JOIN dates ON lo_orderdate = d_datekey JOIN customer ON lo_custkey = c_custkey JOIN supplier ON lo_suppkey = s_suppkey JOIN part ON lo_partkey = p_partkey WHERE d_yearmonthnum <> 199401 GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
-- top-rows
SELECT lo_orderkey, lo_linenumber, c_name, s_name, lo_revenue FROM lineorder JOIN customer ON lo_custkey = c_custkey JOIN supplier ON lo_suppkey = s_suppkey WHERE c_region = 'REGION-3' AND c_nation = s_nation ORDER BY lo_revenue DESC, 1, 2 LIMIT 100;
-- rows
SELECT lo_orderkey, lo_linenumber, d_year, c_name, p_brand1, lo_revenue FROM lineorder JOIN dates ON lo_orderdate = d_datekey JOIN customer ON lo_custkey = c_custkey JOIN part ON lo_partkey = p_partkey WHERE d_year = 1997 AND c_nation = 'NATION-9' AND p_category = 'MFGR#14';
-- host-key
SELECT md5(c_city), d_year, sum(lo_revenue), count(*) FROM lineorder JOIN customer ON lo_custkey = c_custkey JOIN dates ON lo_orderdate = d_datekey WHERE c_region = 'REGION-2' GROUP BY 1, 2 ORDER BY 1, 2;
-- rollup
SELECT s_nation, d_year, sum(lo_revenue - lo_supplycost) FROM lineorder JOIN supplier ON lo_suppkey = s_suppkey JOIN dates ON lo_orderdate = d_datekey WHERE s_region = 'REGION-1' GROUP BY ROLLUP (s_nation, d_year) ORDER BY 1, 2;
-- union
SELECT d_year, sum(amount) FROM (SELECT lo_orderdate AS booked, lo_revenue AS amount FROM lineorder UNION ALL SELECT lo_commitdate, -lo_supplycost FROM lineorder WHERE lo_discount > 7) ledger JOIN dates ON booked = d_datekey WHERE d_year = 1995 GROUP BY 1;
