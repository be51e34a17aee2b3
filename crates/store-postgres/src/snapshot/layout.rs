//! Where a table's rows lie, and how its columns compare.
//!
//! A row is known by its `ctid`, with its partition if it has one. That place holds while the snapshot keeps the row
//! from being vacuumed and the lock keeps the table from being rewritten. Reading by it needs no key and no index.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;

use postgres_protocol::Oid;
use stores::walk::{Reference, RowId, WalkedTable};
use stores::{ErrorKind, Result, Structure, TableName};
use tokio_postgres::types::Type;

use crate::catalog;
use crate::connection::Connection;
use crate::quote;

const COMPARISONS: &str = include_str!("comparisons.sql");

const RIGHTS: &str = "
    SELECT has_table_privilege(c.oid, 'SELECT'),
           CASE WHEN pg_has_role(c.relowner, 'USAGE') OR pg_has_role(d.datdba, 'USAGE') THEN true
                WHEN current_setting('server_version_num')::int >= 170000 THEN has_table_privilege(c.oid, 'MAINTAIN')
                ELSE false END
    FROM pg_class c, pg_database d WHERE c.oid = $1 AND d.datname = current_database()";

const PARTITIONS: &str = "
    SELECT c.oid, n.nspname::text, c.relname::text, c.relkind = 'f',
           has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE')
               AND NOT row_security_active(c.oid)
    FROM pg_partition_tree($1) JOIN pg_class c ON c.oid = relid JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE isleaf";

const PARTITION_KEYS: &str = "
    SELECT k.conrelid, n.nspname::text, p.relname::text,
           ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = k.conrelid AND attnum = ANY(k.conkey)
                 ORDER BY array_position(k.conkey, attnum))
    FROM pg_partition_tree($1) JOIN pg_constraint k ON k.conrelid = relid
         JOIN pg_class p ON p.oid = coalesce(pg_partition_root(k.confrelid), k.confrelid)
         JOIN pg_namespace n ON n.oid = p.relnamespace
    WHERE isleaf AND k.contype = 'f'";

/// A foreign key as one partition has it.
struct PartitionKey {
    partition: Oid,
    parent: TableName,
    columns: Vec<String>,
}

pub(super) struct Layout {
    /// The table as an item of `FROM`.
    pub(super) from: String,
    /// If it is partitioned: the partitions that the role may read by their own names.
    pub(super) partitions: Option<HashMap<Oid, String>>,
    partition_keys: Vec<PartitionKey>,
    columns: HashMap<String, Comparison>,
}

pub(super) struct Comparison {
    pub(super) base_type: String,
    /// The `=` of an extension's type, which the search path may not find.
    pub(super) own_equality: Option<String>,
    pub(super) collation: Option<String>,
    /// Whether only the same bytes are equal.
    pub(super) is_deterministic: bool,
}

pub(super) async fn admit(connection: &mut Connection, table: Structure) -> Result<WalkedTable> {
    let name = &table.name;
    let relation = catalog::find(connection, name).await?.ok_or_else(|| name.missing())?;
    let params = [(&relation.oid as _, Type::OID)];
    let rights = connection.query(RIGHTS, &params).await?.pop().ok_or_else(|| name.missing())?;
    if !rights.get::<_, bool>(0) {
        return Err(ErrorKind::QueryFailed
            .because(format!("the role may not read all of {name}"))
            .and("Grant it SELECT on the table"));
    }
    if relation.row_security {
        return Err(ErrorKind::QueryFailed
            .because(format!("row-level security may hide rows of {name} from this role"))
            .and("Use a role with BYPASSRLS"));
    }
    super::hold(connection, &relation).await?;
    let columns = connection.query(COMPARISONS, &params).await?.into_iter().map(|row| {
        let comparison = Comparison {
            base_type: row.get("base_type"),
            own_equality: row.get("own_equality"),
            collation: row.get("collation_name"),
            is_deterministic: row.get("is_deterministic"),
        };
        (row.get("name"), comparison)
    });
    let (columns, quoted) = (columns.collect(), quote::table(name));
    let analysis = rights.get::<_, bool>(1).then(|| format!("ANALYZE {quoted}"));
    let (from, partitions) = match relation.kind {
        'p' => (quoted, Some(partitions(connection, relation.oid).await?)),
        _ => (format!("ONLY {quoted}"), None),
    };
    let mut partition_keys = Vec::new();
    if partitions.is_some() {
        let rows = connection.query(PARTITION_KEYS, &params).await?;
        partition_keys.extend(rows.iter().map(|row| PartitionKey {
            partition: row.get(0),
            parent: TableName { schema: row.get(1), table: row.get(2) },
            columns: row.get(3),
        }));
    }
    let layout = Box::new(Layout { from, partitions, partition_keys, columns });
    Ok(WalkedTable { structure: table, analysis, layout })
}

async fn partitions(connection: &mut Connection, table: Oid) -> Result<HashMap<Oid, String>> {
    let mut readable = HashMap::new();
    for row in connection.query(PARTITIONS, &[(&table, Type::OID)]).await? {
        let name = TableName { schema: row.get(1), table: row.get(2) };
        if row.get(3) {
            return Err(ErrorKind::InvalidInput.because(format!(
                "its partition {name} is a foreign table, whose rows are in no snapshot"
            )));
        }
        if row.get(4) {
            readable.insert(row.get(0), quote::table(&name));
        }
    }
    Ok(readable)
}

impl Layout {
    pub(super) fn comparison(&self, column: &str) -> Result<&Comparison> {
        let missing = || ErrorKind::QueryFailed.because(format!("column {column} does not exist"));
        self.columns.get(column).ok_or_else(missing)
    }

    /// The partitions in which the columns of one of this table's keys refer to another table instead.
    pub(super) fn partitions_outside(&self, key: &Reference) -> HashSet<Oid> {
        let alike =
            self.partition_keys.iter().filter(|own| key.is_partial && own.columns == key.columns);
        let (inside, others): (Vec<_>, Vec<_>) = alike.partition(|own| own.parent == key.parent);
        let mut outside: HashSet<_> = others.iter().map(|own| own.partition).collect();
        for own in inside {
            outside.remove(&own.partition);
        }
        outside
    }

    /// An expression for a row's id as bytes.
    pub(super) fn id(&self) -> &'static str {
        if self.partitions.is_some() {
            "oidsend(tableoid) || tidsend(ctid)"
        } else {
            "tidsend(ctid)"
        }
    }

    /// Reads ids that stand one after the other.
    pub(super) fn ids(&self, bytes: &[u8]) -> Vec<RowId> {
        let number = |bytes: &[u8]| bytes.iter().fold(0, |sum, byte| sum << 8 | i64::from(*byte));
        let part = if self.partitions.is_some() { 4 } else { 0 };
        let id = |id: &[u8]| RowId::Number(number(&id[..part]) as Oid, number(&id[part..]));
        bytes.chunks_exact(part + 6).map(id).collect()
    }

    /// A query for some columns of these rows. If they are `hidden`, the planner takes them for a few, and spends no
    /// time on each.
    pub(super) fn select(&self, columns: &str, rows: &[RowId], hidden: bool) -> String {
        let at = |from: &str, places: &[i64]| match (tids(places), hidden) {
            (tids, true) => {
                format!("SELECT {columns} FROM {from} WHERE ctid = ANY((SELECT {tids})::tid[])")
            }
            (tids, false) => format!("SELECT {columns} FROM {from} WHERE ctid = ANY({tids})"),
        };
        let mut parts = BTreeMap::<Oid, Vec<i64>>::new();
        for row in rows {
            if let RowId::Number(part, place) = row {
                parts.entry(*part).or_default().push(*place);
            }
        }
        let (mut queries, mut owners, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for (part, places) in parts {
            match self.partitions.as_ref().map_or(Some(&self.from), |own| own.get(&part)) {
                Some(from) => queries.push(at(from, &places)),
                None => {
                    owners.push(format!("{part},").repeat(places.len()));
                    others.extend(places);
                }
            }
        }
        // Through the whole table, a place is looked at in one partition after the other.
        if !others.is_empty() {
            queries.push(format!(
                "SELECT found.* FROM unnest('{{{}}}'::oid[], {}) wanted(part, place), LATERAL (\
                 SELECT {columns} FROM {} whole WHERE whole.ctid = wanted.place AND whole.tableoid = wanted.part LIMIT 1) found",
                owners.concat().trim_end_matches(','),
                tids(&others),
                self.from
            ));
        }
        match queries.is_empty() {
            true => format!("SELECT {columns} FROM {} WHERE false", self.from),
            false => queries.join(" UNION ALL "),
        }
    }
}

fn tids(places: &[i64]) -> String {
    let mut list = String::with_capacity(places.len() * 16);
    for place in places {
        let _ = write!(list, "\"({},{})\",", place >> 16, place & 0xffff);
    }
    format!("'{{{}}}'::tid[]", list.trim_end_matches(','))
}
