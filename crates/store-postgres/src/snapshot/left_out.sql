-- What table $1 has that a structure does not describe, and a guess at its rows for when it was never analysed.
SELECT ARRAY(
           SELECT 'trigger ' || tgname FROM pg_trigger WHERE tgrelid = $1 AND NOT tgisinternal
           UNION ALL SELECT 'trigger ' || tgname || ' of ' || tgrelid::regclass
                     FROM pg_partition_tree($1) JOIN pg_trigger ON tgrelid = relid
                     WHERE NOT tgisinternal AND tgname NOT IN (SELECT tgname FROM pg_trigger WHERE tgrelid = $1)
           UNION ALL SELECT 'rule ' || rulename FROM pg_rewrite WHERE ev_class = $1 AND rulename <> '_RETURN'
           UNION ALL SELECT 'row-level security' WHERE c.relrowsecurity
           UNION ALL SELECT 'its partitions with their own keys (their rows are in the one table)' WHERE c.relkind = 'p'
           UNION ALL SELECT 'its inheritance from ' || inhparent::regclass FROM pg_inherits
                     WHERE inhrelid = $1 AND NOT c.relispartition
           UNION ALL SELECT 'the rows of ' || inhrelid::regclass || ', which inherits from it' FROM pg_inherits
                     WHERE c.relkind = 'r' AND inhparent = $1
           UNION ALL SELECT 'comments' WHERE EXISTS (
                         SELECT FROM pg_description WHERE (objoid, classoid) = ($1, 'pg_class'::regclass))
           UNION ALL SELECT 'invalid index ' || indexrelid::regclass FROM pg_index WHERE indrelid = $1 AND NOT indisvalid
           UNION ALL SELECT CASE WHEN NOT convalidated THEN 'constraint ' || conname || ', which is NOT VALID'
                                 ELSE 'the options of foreign key ' || conname END
                     FROM pg_constraint WHERE conrelid = $1 AND (
                         NOT convalidated OR contype = 'f' AND pg_get_constraintdef(oid) ~ 'MATCH FULL|SET \w+ \(')
       ) AS left_out,
       coalesce((SELECT sum(pg_relation_size(relid))::bigint FROM pg_partition_tree($1) WHERE isleaf),
                pg_relation_size($1), 0) / 100 AS guessed_rows
FROM pg_class c WHERE c.oid = $1
