-- All foreign keys. A partition, at either end, stands for its whole table.
-- `conperiod` is read through JSON because servers before version 18 lack it.
SELECT k.conname::text AS name, cn.nspname::text AS child_schema, c.relname::text AS child,
       pn.nspname::text AS parent_schema, p.relname::text AS parent,
       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = k.conrelid AND attnum = ANY(k.conkey)
             ORDER BY array_position(k.conkey, attnum)) AS columns,
       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = k.confrelid AND attnum = ANY(k.confkey)
             ORDER BY array_position(k.confkey, attnum)) AS parent_columns,
       coalesce((to_json(k) ->> 'conperiod')::bool, false) AS has_period,
       k.convalidated AND c.oid = k.conrelid AS is_proven, c.oid <> k.conrelid AS is_partial
FROM pg_constraint k
     JOIN pg_class c ON c.oid = coalesce(pg_partition_root(k.conrelid), k.conrelid)
     JOIN pg_class p ON p.oid = coalesce(pg_partition_root(k.confrelid), k.confrelid)
     JOIN pg_namespace cn ON cn.oid = c.relnamespace JOIN pg_namespace pn ON pn.oid = p.relnamespace
WHERE k.contype = 'f' AND k.conparentid = 0 AND c.relpersistence <> 't'
ORDER BY (c.oid, p.oid) <> (k.conrelid, k.confrelid), NOT k.convalidated, cn.nspname, c.relname, k.conname
