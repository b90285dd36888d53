-- The calls and spans of each probe on each host, from the recordings in the current folder. It is a query for DuckDB:
--
--   cd run1 && duckdb < ../examples/calls-by-host.sql
--
-- The columns are named, since guessing them from the first lines would miss some.
-- An argument is reached as args->>'fd'.

WITH records AS (
    FROM read_json('*.jsonl', format = 'newline_delimited', filename = true,
                   columns = {type: 'VARCHAR', host: 'VARCHAR', probe: 'VARCHAR', args: 'JSON', retval: 'JSON',
                              duration_ns: 'UBIGINT', count: 'UBIGINT'})
),
-- Only a recording's start record names its host.
hosts AS (
    SELECT filename, host FROM records WHERE type = 'start'
),
losses AS (
    SELECT hosts.host, sum(count) AS lost FROM records JOIN hosts USING (filename) WHERE type = 'lost' GROUP BY ALL
),
calls AS (
    SELECT hosts.host, probe, duration_ns,
           CASE WHEN json_type(retval) IN ('BIGINT', 'UBIGINT') THEN retval::VARCHAR::HUGEINT END AS result
    FROM records JOIN hosts USING (filename)
    WHERE type IN ('call', 'span')
)
SELECT host,
       probe,
       count(*) AS calls,
       count(*) FILTER (result < 0) AS negative_results,
       sum(result) AS sum_of_results,
       quantile_disc(duration_ns, 0.5) AS p50_ns,
       quantile_disc(duration_ns, 0.99) AS p99_ns,
       max(duration_ns) AS max_ns,
       coalesce(any_value(lost), 0) AS lost_on_host
FROM calls LEFT JOIN losses USING (host)
GROUP BY host, probe
ORDER BY p99_ns DESC;
