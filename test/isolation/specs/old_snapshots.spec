# The cache is shared, and may be filled before or after a snapshot is taken.
# Whoever fills it and whenever VACUUM runs, each snapshot sees its own rows.

setup
{
    SET client_min_messages = warning;
    CREATE EXTENSION IF NOT EXISTS gpujoin;
    -- A row to a page, with room for its later versions.
    CREATE TABLE item (id int, price int, filler char(900) DEFAULT '') WITH (fillfactor = 10, autovacuum_enabled = off);
    INSERT INTO item SELECT i, i FROM generate_series(1, 8) i;
    CREATE FUNCTION totals(OUT stock bigint, OUT forced bigint, OUT resident bigint, OUT streamed bigint)
    LANGUAGE plpgsql STABLE SET gpujoin.mode = force AS $$
    DECLARE
        before gpujoin.stats := gpujoin.stats();
    BEGIN
        PERFORM set_config('gpujoin.mode', 'off', true);
        SELECT sum(price) INTO stock FROM item;
        PERFORM set_config('gpujoin.mode', 'force', true);
        SELECT sum(price) INTO forced FROM item JOIN generate_series(1, 20) id USING (id);
        SELECT pages_resident - before.pages_resident, pages_streamed - before.pages_streamed
        INTO resident, streamed FROM gpujoin.stats WHERE fallbacks = before.fallbacks;
    END $$;
}
setup { VACUUM item; }
teardown { DROP FUNCTION totals; DROP TABLE item; }

session old
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM item; }
step old_read { SELECT * FROM totals(); }
step old_update { UPDATE item SET price = 50 WHERE id = 5; }
step release { COMMIT; }

session new
step read { SELECT * FROM totals(); }

session writer
step begin { BEGIN; }
step change { UPDATE item SET price = 100 WHERE id = 1; DELETE FROM item WHERE id = 2; INSERT INTO item VALUES (9, 1000); }
step commit { COMMIT; }
step rollback { ROLLBACK; }

session cleaner
step vacuum { VACUUM (TRUNCATE off) item; }

# The old snapshot keeps the changed pages from becoming all-visible until it ends.
permutation read snapshot change vacuum read old_read release vacuum read read
# A newer snapshot fills the cache that the old one then uses.
permutation snapshot change vacuum read old_read release
# The old snapshot fills the cache that a newer one then uses.
permutation snapshot change old_read read release
# Pages become all-visible, with other rows than those cached, while the snapshot is held.
permutation read change snapshot vacuum old_read old_read release
# A change in progress, which then commits or aborts.
permutation read begin change vacuum read commit read
permutation read snapshot begin change rollback vacuum old_read release
# The next statement sees the transaction's own write.
permutation read snapshot old_read old_update old_read read release
