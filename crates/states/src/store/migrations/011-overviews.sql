-- The file of the folder of machines that defines a machine.
ALTER TABLE machines ADD COLUMN file TEXT;

-- Of the machine and the input, which make a job. Executions that were stored before have none.
ALTER TABLE statuses ADD COLUMN job_digest INTEGER;
-- A failure stands until it is redriven, dismissed, or made good by a later run of the same job.
ALTER TABLE statuses ADD COLUMN stands INTEGER NOT NULL DEFAULT 0;
ALTER TABLE statuses ADD COLUMN made_good_by INTEGER;
UPDATE statuses SET stands = 1 WHERE status IN ('FAILED', 'TIMED_OUT') AND NOT EXISTS (
    SELECT 1 FROM statuses later
    WHERE later.machine = statuses.machine AND later.status = 'SUCCEEDED' AND later.execution > statuses.execution);

-- PostgreSQL keeps the plan that it made while the tables were empty, when any index looked as good as any other.
-- So these are on expressions: a query that spells one has no other index to take, and no other query takes it.
CREATE INDEX standing_failures ON statuses ((execution + 0)) WHERE stands = 1;
CREATE INDEX standing_failures_by_machine ON statuses ((machine || ''), (execution + 0)) WHERE stands = 1;
CREATE INDEX standing_failures_by_job ON statuses (job_digest) WHERE stands <> 0;
CREATE INDEX failures_made_good ON statuses (made_good_by, (execution + 0)) WHERE made_good_by IS NOT NULL;
CREATE INDEX statuses_of_all_machines ON statuses ((status || ''), (execution + 0));
CREATE INDEX executions_by_name ON executions ((name || ''), (id + 0));
CREATE INDEX executions_by_start ON executions (started_at, (id + 0));
CREATE INDEX schedules_skipped ON schedules (last_at) WHERE skip_reason IS NOT NULL;
