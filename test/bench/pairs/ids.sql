-- Rows :first to :last of one side. id is a permutation of the row numbers, because all the rows
-- of a lane rotate by the same random distance. OFFSET 0 has it computed once for all its uses.
SELECT i, (i + :lanes * mix(i % :lanes, :salt)) % :rows AS id,
       CAST(mix(i, :salt + 1) % 1000000 AS int) AS payload
FROM generate_series(CAST(:first AS bigint), :last) g(i) OFFSET 0
