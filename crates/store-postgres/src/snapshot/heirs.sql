-- Each table that inherits, with each table that it inherits from, directly or not. Partitions are no such tables.
WITH RECURSIVE line(ancestor, heir) AS (
    SELECT inhparent, inhrelid FROM pg_inherits JOIN pg_class ON oid = inhparent WHERE relkind = 'r'
    UNION SELECT ancestor, inhrelid FROM line JOIN pg_inherits ON inhparent = heir)
SELECT an.nspname::text, a.relname::text, hn.nspname::text, h.relname::text
FROM line JOIN pg_class a ON a.oid = ancestor JOIN pg_namespace an ON an.oid = a.relnamespace
     JOIN pg_class h ON h.oid = heir JOIN pg_namespace hn ON hn.oid = h.relnamespace
WHERE h.relpersistence <> 't'
ORDER BY 1, 2, 3, 4
