-- What schema $1 has that is neither a table nor a part of one. What an extension owns comes with the extension.
WITH here AS (SELECT oid FROM pg_namespace WHERE nspname = $1::name)
SELECT CASE prokind WHEN 'p' THEN 'procedure ' ELSE 'function ' END || proname
FROM pg_proc p JOIN here ON here.oid = pronamespace
WHERE NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid) = ('pg_proc'::regclass, p.oid) AND deptype IN ('e', 'i'))
UNION
SELECT 'sequence ' || relname
FROM pg_class c JOIN here ON here.oid = relnamespace
WHERE relkind = 'S'
  AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid) = ('pg_class'::regclass, c.oid) AND deptype IN ('e', 'i'))
  AND NOT EXISTS (SELECT FROM pg_depend
                  WHERE (classid, refclassid, refobjid) = ('pg_attrdef'::regclass, 'pg_class'::regclass, c.oid))
UNION
SELECT 'the grants to ' || CASE grantee WHEN 0 THEN 'PUBLIC' ELSE pg_get_userbyid(grantee) END
FROM pg_class c JOIN here ON here.oid = relnamespace,
     LATERAL (SELECT relacl UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = c.oid) lists(acl),
     aclexplode(acl)
WHERE grantee <> relowner AND relname NOT IN ($2::name, $3::name)
ORDER BY 1
