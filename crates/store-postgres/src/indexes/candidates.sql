-- The indexes of table $1 and of its partitions, and whether the load can do without each.
-- An index that is attached to another counts as a part of that one. No rows when all must stay.
WITH RECURSIVE tables AS (
    SELECT oid, relowner, relnamespace, relname, relreplident FROM pg_class
    WHERE oid = ANY (ARRAY(SELECT relid::oid FROM pg_partition_tree($1)) || $1)
),
indexes AS (
    SELECT i.*, c.relam, t.relreplident, k.oid AS key, coalesce(pg_partition_root(c.oid)::oid, c.oid) AS top
    FROM tables t
    JOIN pg_index i ON i.indrelid = t.oid
    JOIN pg_class c ON c.oid = i.indexrelid
    LEFT JOIN pg_constraint k ON k.conrelid = t.oid AND k.conindid = c.oid AND k.contype IN ('p', 'u')
),
-- What runs for each row: on behalf of an index, or (0) of the table's types, defaults and checks.
evaluated (owner, classid, objid) AS (
    SELECT indexrelid, 'pg_class'::regclass::oid, indexrelid FROM indexes
    UNION SELECT 0, 'pg_class'::regclass, oid FROM tables
    UNION SELECT 0, 'pg_attrdef'::regclass, d.oid FROM tables t JOIN pg_attrdef d ON adrelid = t.oid
    UNION SELECT 0, 'pg_constraint'::regclass, k.oid FROM tables t JOIN pg_constraint k ON conrelid = t.oid
          WHERE contype = 'c'
    UNION SELECT e.owner, used.* FROM evaluated e, LATERAL (
        SELECT refclassid, refobjid FROM pg_depend d
        WHERE d.classid = e.classid AND d.objid = e.objid
          AND refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass, 'pg_type'::regclass)
        UNION ALL
        SELECT 'pg_constraint'::regclass, oid FROM pg_constraint
        WHERE e.classid = 'pg_type'::regclass AND contypid = e.objid
    ) used
),
user_functions AS (
    SELECT owner, EXISTS (SELECT FROM unnest(proconfig) setting WHERE setting LIKE 'search_path=%') AS sets_path
    FROM evaluated JOIN pg_proc p ON classid = 'pg_proc'::regclass AND p.oid = objid
    JOIN pg_language l ON l.oid = prolang WHERE lanname NOT IN ('c', 'internal')
)
SELECT top::regclass::text AS name, bool_or(NOT indimmediate) AS deferrable, bool_and(
    indisvalid AND indisready AND indislive
    -- Exclusion constraints, WITHOUT OVERLAPS among them, are checked row by row either way.
    AND NOT indisexclusion
    -- An extension's kind of index may keep state elsewhere, or need more memory than it is given.
    AND relam IN (SELECT oid FROM pg_am WHERE amname IN ('btree', 'hash', 'gin', 'gist', 'spgist', 'brin'))
    -- It is not part of an index of a table above this one.
    AND top IN (SELECT indexrelid FROM indexes)
    -- Nothing but its own parts depends on it, and it is not tied to an extension.
    AND NOT EXISTS (SELECT FROM pg_depend WHERE deptype NOT IN ('i', 'P')
        AND (refclassid = 'pg_class'::regclass AND refobjid = indexrelid
             OR refclassid = 'pg_constraint'::regclass AND refobjid = key))
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = indexrelid
        AND deptype IN ('e', 'x'))
    -- A build runs functions under another search_path than an insert does.
    AND indexrelid NOT IN (SELECT owner FROM user_functions WHERE NOT sets_path)
    -- Readers of the change stream would get rows without a key.
    AND NOT ((indisreplident OR indisprimary AND relreplident = 'd') AND (
        EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database())
        OR EXISTS (SELECT FROM pg_publication_tables p JOIN tables t
            ON p.tablename = t.relname AND quote_ident(p.schemaname) = t.relnamespace::regnamespace::text)))
) AS droppable
FROM indexes
WHERE (SELECT bool_and(pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'CREATE')) FROM tables)
  AND NOT EXISTS (SELECT FROM tables t JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = t.oid
      WHERE deptype = 'e')
  -- Functions, policies and INSERT triggers (bit 4) may look rows up, which without an index reads the whole table.
  AND NOT EXISTS (SELECT FROM user_functions WHERE owner = 0)
  AND NOT EXISTS (SELECT FROM tables WHERE row_security_active(oid))
  AND NOT EXISTS (SELECT FROM tables t JOIN pg_trigger ON tgrelid = t.oid
      WHERE tgtype & 4 <> 0 AND tgenabled <> 'D' AND NOT tgisinternal)
  -- The server builds no index on a table that has deferred checks pending.
  AND NOT EXISTS (SELECT FROM tables t JOIN pg_constraint ON conrelid = t.oid WHERE contype = 'f' AND condeferrable)
  AND NOT EXISTS (SELECT FROM pg_event_trigger
      WHERE evtenabled <> 'D' AND evtevent IN ('ddl_command_start', 'ddl_command_end', 'sql_drop')
        AND coalesce(evttags && '{CREATE INDEX, DROP INDEX, ALTER INDEX, ALTER TABLE, COMMENT}', true))
  -- A build sorts in temporary files, and each new index takes a place in the server's lock table.
  AND current_setting('temp_file_limit') = '-1'
  AND (SELECT count(*) FROM indexes) <= 1000
GROUP BY top
ORDER BY top
