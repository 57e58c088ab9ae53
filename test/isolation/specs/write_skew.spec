# Each transaction takes a doctor off call, having seen through a join that another is on call.
# The cache is warm, and must not hide either read from SERIALIZABLE.

setup
{
    SET client_min_messages = warning;
    CREATE EXTENSION IF NOT EXISTS gpujoin;
    CREATE TABLE doctor (id int PRIMARY KEY, ward int, on_call boolean, filler char(900) DEFAULT '') WITH (fillfactor = 10);
    INSERT INTO doctor VALUES (1, 1, true), (2, 1, true);
    CREATE TABLE ward AS SELECT 1 AS id;
    -- The answer, and what the scans that gave it added to the counters.
    CREATE FUNCTION on_call(OUT doctors bigint, OUT offloaded boolean, OUT used_cache boolean)
    LANGUAGE plpgsql SET gpujoin.mode = force AS $$
    DECLARE
        before gpujoin.stats := gpujoin.stats();
    BEGIN
        SELECT count(*) INTO doctors FROM doctor d JOIN ward w ON w.id = d.ward WHERE d.on_call;
        SELECT (offloads, fallbacks) = (before.offloads + 1, before.fallbacks), pages_resident > before.pages_resident
        INTO offloaded, used_cache FROM gpujoin.stats;
    END $$;
}
setup { VACUUM doctor, ward; }
setup { DO $$ BEGIN PERFORM gpujoin.prewarm('doctor'), gpujoin.prewarm('ward'); END $$; }
teardown { DROP FUNCTION on_call; DROP TABLE doctor, ward; }

# Updates go by index, so that only the join reads the other doctor's row.
session first
setup { SET enable_seqscan = off; }
step begin1 { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step repeatable1 { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step safe1 { BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY DEFERRABLE; }
step read1 { SELECT * FROM on_call(); }
step leave1 { UPDATE doctor SET on_call = false WHERE id = 1; }
step commit1 { COMMIT; }

session second
setup { SET enable_seqscan = off; }
step begin2 { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step repeatable2 { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step read2 { SELECT * FROM on_call(); }
step leave2 { UPDATE doctor SET on_call = false WHERE id = 2; }
step commit2 { COMMIT; }

# Both read first: the writers meet predicate locks.
permutation begin1 begin2 read1 read2 leave1 leave2 commit1 commit2
# Both write first: the readers meet rows that they cannot see.
permutation begin1 begin2 leave1 leave2 read1 read2 commit1 commit2
# One reads before the other's write, and one after.
permutation begin1 begin2 read1 leave1 read2 leave2 commit1 commit2
# One after the other is no conflict.
permutation begin1 read1 leave1 commit1 begin2 read2 leave2 commit2
# REPEATABLE READ uses the cache, and allows the skew.
permutation repeatable1 repeatable2 read1 read2 leave1 leave2 commit1 commit2
# A safe snapshot may use the cache.
permutation safe1 read1 commit1
