-- How the columns of table $1 compare: by their types without domains, and by their collations.
WITH RECURSIVE base(name, collation_id, type_id) AS (
    SELECT attname, attcollation, atttypid FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
    UNION ALL SELECT name, collation_id, typbasetype FROM base JOIN pg_type ON oid = type_id WHERE typtype = 'd')
SELECT name::text, format('%s.%I', t.typnamespace::regnamespace, t.typname) AS base_type,
       CASE WHEN t.typtype = 'b' AND t.typnamespace <> 'pg_catalog'::regnamespace THEN
           (SELECT format('OPERATOR(%s.=)', oprnamespace::regnamespace) FROM pg_operator
            WHERE (oprname, oprleft, oprright, oprnamespace) = ('=', t.oid, t.oid, t.typnamespace))
       END AS own_equality,
       c.collnamespace::regnamespace::text || '.' || quote_ident(c.collname) AS collation_name,
       coalesce(c.collisdeterministic, true) AS is_deterministic
FROM base JOIN pg_type t ON t.oid = type_id AND t.typtype <> 'd' LEFT JOIN pg_collation c ON c.oid = collation_id
