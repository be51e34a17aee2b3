-- 100,000 executions of 500 machines, a minute apart, in SQL that both databases take.
-- `busy` has every other one. One in nine fails; those of `busy` stand, and the others are made good.
CREATE TEMPORARY TABLE numbers AS
WITH RECURSIVE up (n) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM up WHERE n < 100000) SELECT n FROM up;

INSERT INTO definitions (text) VALUES ('{"StartAt": "A", "States": {"A": {"Type": "Succeed"}}}');
INSERT INTO machines (name, definition, role_arn, created_at)
SELECT CASE n WHEN 500 THEN 'busy' ELSE 'load-' || n END, 1, '', :now FROM numbers WHERE n <= 500;
INSERT INTO tags SELECT 'arn:aws:states:local:000000000000:stateMachine:' || name, 'team', substr(name, 1, 6) FROM machines;
INSERT INTO schedules (machine, name, cron, time_zone, enabled, allows_overlap, catches_up, next_at, input)
SELECT name, 'nightly', '30 2 * * *', 'Europe/Brussels', 1, 0, 1, :now + 86400000, '{}' FROM machines;

INSERT INTO executions (machine, name, unique_id, definition, role_arn, started_at, input)
SELECT CASE n % 2 WHEN 0 THEN 'busy' ELSE 'load-' || (1 + n / 2 % 499) END, 'run-' || n, 'id-' || n, 1, '',
       :now - (100001 - n) * 60000, '{"day": ' || n || '}'
FROM numbers ORDER BY n;
INSERT INTO endings (execution, status, stopped_at, error, cause, output)
SELECT id, CASE id % 9 WHEN 0 THEN 'FAILED' ELSE 'SUCCEEDED' END, started_at + 20000 + id * 7919 % 9000,
       CASE id % 9 WHEN 0 THEN 'dFakto.SQL.QueryFailed' END,
       CASE id % 9 WHEN 0 THEN 'The table staging.orders has no column discount.' END,
       CASE WHEN id % 9 > 0 THEN '{"rows": 1}' END
FROM executions;
INSERT INTO statuses (execution, machine, status, stopped_at, job_digest, stands, made_good_by)
SELECT id, machine, status, stopped_at, id, CASE id % 18 WHEN 0 THEN 1 ELSE 0 END, CASE id % 18 WHEN 9 THEN id + 998 END
FROM executions JOIN endings ON execution = id;
INSERT INTO ended_counts SELECT machine, status, count(*) FROM statuses GROUP BY machine, status;
INSERT INTO run_rows SELECT id, 1000000 + id FROM executions WHERE id % 9 > 0;
