-- zipf_rank inverts the distribution of density 1 / x from 0.5 to the key count + 0.5, which is
-- close to Zipf 1.0. A row whose id matches nothing keeps it, so all joins return as many rows.
SELECT :id_key AS bigint_key, :rank_key AS zipf_key, payload
FROM (SELECT id, payload,
             CASE WHEN id >= :keys THEN id ELSE CAST(floor(
                 (exp(ln(CAST(2 * :keys + 1 AS float8)) * mix(i, :salt + 2) / 2147483648) - 1) / 2
             ) AS bigint) END AS zipf_rank
      FROM (:ids) ids OFFSET 0) ranks
