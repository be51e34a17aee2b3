-- Watches the writes of all who do not say that they know schema {version}. An orchestrator remembers rows, and would
-- not notice them.
CREATE OR REPLACE FUNCTION foreign_write() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    turn bigint := hashtextextended('transload states', 0);
BEGIN
    IF EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
                                      AND classid::bigint << 32 | objid::bigint = turn) THEN
        RAISE 'a newer orchestrator has migrated the database to schema {version}: upgrade this one';
    END IF;
    -- A change by hand takes a turn like any other, and has every orchestrator read anew.
    PERFORM pg_advisory_xact_lock(turn), set_config('transload.schema', '{version}', true);
    UPDATE transload_states.last_writer SET drawn = 0;
    RETURN NULL;
END $$;

DO $$
DECLARE
    watched regclass;
BEGIN
    FOR watched IN SELECT oid FROM pg_class WHERE relnamespace = 'transload_states'::regnamespace AND relkind = 'r'
                                              AND relname NOT IN ('last_writer', 'migrations') LOOP
        EXECUTE format($trigger$
            DROP TRIGGER IF EXISTS foreign_write ON %1$s;
            CREATE TRIGGER foreign_write BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %1$s
                WHEN (coalesce(nullif(current_setting('transload.schema', true), ''), '0')::int < {version})
                EXECUTE FUNCTION foreign_write()$trigger$, watched);
    END LOOP;
END $$
