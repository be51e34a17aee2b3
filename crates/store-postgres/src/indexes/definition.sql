-- The index named $1, then the indexes of its partitions.
SELECT
    name,
    coalesce((SELECT spcname::text FROM pg_tablespace WHERE oid = c.reltablespace), '') AS tablespace,
    CASE WHEN k.oid IS NULL THEN pg_get_indexdef(c.oid)
         -- The server prints a key without its storage options, which go before DEFERRABLE.
         ELSE format('ALTER TABLE ONLY %s ADD CONSTRAINT %I %s %s %s %s', table_name, k.conname,
             regexp_replace(pg_get_constraintdef(k.oid), ' DEFERRABLE( INITIALLY DEFERRED)?$', ''),
             (SELECT 'WITH (' || string_agg(format('%I = %L', option_name, option_value), ', ') || ')'
              FROM pg_options_to_table(c.reloptions)),
             CASE WHEN k.condeferrable THEN 'DEFERRABLE' END,
             CASE WHEN k.condeferred THEN 'INITIALLY DEFERRED' END)
    END AS creation,
    CASE WHEN k.oid IS NULL THEN 'DROP INDEX ' || name
         ELSE format('ALTER TABLE %s DROP CONSTRAINT %I', table_name, k.conname)
    END AS removal,
    ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid ORDER BY attnum) AS columns,
    array_remove(ARRAY[
        format('COMMENT ON INDEX %s IS ', name) || quote_literal(obj_description(c.oid, 'pg_class')),
        'COMMENT ON CONSTRAINT ' || quote_ident(k.conname) || ' ON ' || table_name
            || ' IS ' || quote_literal(obj_description(k.oid, 'pg_constraint'))
    ], NULL) || ARRAY(
        SELECT format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s', name, attnum, attstattarget)
        FROM pg_attribute WHERE attrelid = c.oid AND attstattarget >= 0 ORDER BY attnum
    ) AS annotations,
    (SELECT format('ALTER INDEX %s ATTACH PARTITION %s', inhparent::regclass, name)
     FROM pg_inherits WHERE inhrelid = c.oid) AS attachment,
    -- What the table uses the index for. A partitioned index is fit for that once its partitions are attached.
    array_remove(ARRAY[
        CASE WHEN i.indisclustered THEN format('ALTER TABLE ONLY %s CLUSTER ON %I', table_name, c.relname) END,
        CASE WHEN i.indisreplident
             THEN format('ALTER TABLE ONLY %s REPLICA IDENTITY USING INDEX %I', table_name, c.relname) END
    ], NULL) AS roles,
    i.indexprs IS NOT NULL AS has_expressions,
    -- Whole catalog rows, so that a rebuild that loses a property of a newer server does not pass for exact.
    -- Expression trees hold positions in their first text, and connoinherit says how a partition's key was attached.
    jsonb_build_array(
        pg_get_indexdef(c.oid), c.relowner, c.relpersistence, c.reloptions,
        to_jsonb(i) - '{indexrelid, indcheckxmin, indexprs, indpred}'::text[],
        to_jsonb(k) - '{oid, conindid, conparentid, connoinherit}'::text[],
        ARRAY(SELECT to_jsonb(a) - 'attrelid' FROM pg_attribute a WHERE attrelid = c.oid ORDER BY attnum)
    )::text AS catalog
FROM (SELECT $1::regclass AS relid, 0 AS level UNION SELECT relid, level FROM pg_partition_tree($1::regclass)) tree
JOIN pg_class c ON c.oid = tree.relid
JOIN pg_index i ON i.indexrelid = c.oid
LEFT JOIN pg_constraint k ON k.conrelid = i.indrelid AND k.conindid = c.oid AND k.contype IN ('p', 'u'),
LATERAL (SELECT c.oid::regclass::text AS name, i.indrelid::regclass::text AS table_name) names
ORDER BY tree.level, name
