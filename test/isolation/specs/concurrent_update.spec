# A row that another transaction has changed meanwhile is checked again in its new version.
# Each recheck runs with stock joins, then forced, and the two must give the same rows.

setup
{
    SET client_min_messages = warning;
    CREATE EXTENSION IF NOT EXISTS gpujoin;
    CREATE TABLE account AS SELECT i AS id, i AS plan, 100 * i AS balance FROM generate_series(1, 4) i;
    CREATE TABLE plan AS SELECT i AS id, i AS fee FROM generate_series(1, 4) i;
}
setup { VACUUM ANALYZE account, plan; }
setup { DO $$ BEGIN PERFORM gpujoin.prewarm('account'), gpujoin.prewarm('plan'), gpujoin.reset_stats(); END $$; }
teardown { DROP TABLE account, plan; }

# Account 1 still qualifies, 2 fails the filter, 3 has another partner, and 4 is gone.
session writer
setup { BEGIN; }
step change
{
    UPDATE account SET balance = 1000 WHERE id = 1;
    UPDATE account SET balance = 0 WHERE id = 2;
    UPDATE account SET plan = 1 WHERE id = 3;
    DELETE FROM account WHERE id = 4;
}
step commit { COMMIT; }
step rollback { ROLLBACK; }

session joiner
setup { SET default_transaction_isolation = 'read committed'; }
step stock { SET gpujoin.mode = off; }
step force { SET gpujoin.mode = force; }
step repeatable { SET default_transaction_isolation = 'repeatable read'; }
step update { UPDATE account a SET balance = balance - fee FROM plan p WHERE p.id = a.plan AND balance > fee; }
step delete { DELETE FROM account a USING plan p WHERE p.id = a.plan AND balance > fee; }
step lock { SELECT a.id, balance, fee FROM account a JOIN plan p ON p.id = a.plan WHERE balance > fee ORDER BY 1 FOR UPDATE OF a; }
step lock_outer { SELECT a.id, balance, fee FROM account a LEFT JOIN plan p ON p.id = a.plan AND balance > fee ORDER BY 1 FOR UPDATE OF a; }
step skip_locked { SELECT a.id FROM account a JOIN plan p ON p.id = a.plan ORDER BY 1 FOR UPDATE OF a SKIP LOCKED; }
step show { SELECT * FROM account ORDER BY id; }
step proof { SELECT offloads > 0 AS offloaded, fallbacks FROM gpujoin.stats; }

permutation stock change update commit show
permutation force change update commit show proof
permutation stock change delete commit show
permutation force change delete commit show proof
permutation stock change lock commit
permutation force change lock commit proof
permutation stock change lock_outer commit
permutation force change lock_outer commit proof

# These have no recheck.
permutation force change update rollback show proof
permutation force change skip_locked commit proof
permutation force repeatable change update commit show
