-- Each join type under an aggregate, one a line, each after its name.
-- left
SELECT count(*), count(pr_partkey), sum(lo_revenue), sum(pr_rebate) FROM lineorder LEFT JOIN promotion ON lo_partkey = pr_partkey;
-- right
SELECT count(*), count(lo_partkey), sum(lo_revenue), sum(pr_rebate) FROM lineorder RIGHT JOIN promotion ON lo_partkey = pr_partkey;
-- full
SELECT count(*), count(lo_partkey), count(pr_partkey), sum(lo_revenue), sum(pr_rebate) FROM lineorder FULL JOIN promotion ON lo_partkey = pr_partkey;
-- semi
SELECT count(*), sum(lo_revenue) FROM lineorder WHERE EXISTS (SELECT 1 FROM promotion WHERE lo_partkey = pr_partkey);
-- anti
SELECT count(*), sum(lo_revenue) FROM lineorder WHERE NOT EXISTS (SELECT 1 FROM promotion WHERE lo_partkey = pr_partkey);
