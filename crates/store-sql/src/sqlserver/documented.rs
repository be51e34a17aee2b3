//! The catalog queries, against the pages "sys.… (Transact-SQL)" of Microsoft's reference.

use super::syntax::TransactSql;
use super::times::Precision;
use super::{catalog, connection, rights};
use crate::documented::{View, strangers};
use crate::engine::Syntax;

/// With the columns that a view inherits from `sys.objects` or `sys.columns`.
const VIEWS: &[View] = &[
    ("sys.check_constraints", "name parent_object_id is_disabled definition"),
    (
        "sys.columns",
        "object_id name column_id system_type_id user_type_id max_length precision scale collation_name \
         is_nullable is_ansi_padded is_identity is_computed xml_collection_id default_object_id \
         generated_always_type encryption_type is_hidden is_masked",
    ),
    ("sys.computed_columns", "object_id column_id definition"),
    (
        "sys.databases",
        "name collation_name is_read_only snapshot_isolation_state is_read_committed_snapshot_on",
    ),
    ("sys.default_constraints", "object_id definition"),
    ("sys.dm_sql_referenced_entities", "referenced_database_name referenced_id referenced_class"),
    ("sys.dm_tran_active_transactions", "transaction_id transaction_begin_time"),
    (
        "sys.dm_tran_database_transactions",
        "transaction_id database_id database_transaction_begin_time",
    ),
    ("sys.dm_tran_session_transactions", "session_id transaction_id"),
    (
        "sys.foreign_key_columns",
        "constraint_object_id constraint_column_id parent_object_id parent_column_id \
         referenced_object_id referenced_column_id",
    ),
    (
        "sys.foreign_keys",
        "name object_id parent_object_id referenced_object_id is_disabled delete_referential_action \
         update_referential_action",
    ),
    ("sys.identity_columns", "object_id column_id seed_value increment_value last_value"),
    (
        "sys.index_columns",
        "object_id index_id column_id key_ordinal is_descending_key is_included_column",
    ),
    (
        "sys.indexes",
        "object_id name index_id type is_unique ignore_dup_key is_primary_key is_unique_constraint \
         is_disabled is_hypothetical has_filter filter_definition",
    ),
    ("sys.objects", "name object_id schema_id type create_date is_ms_shipped"),
    ("sys.partitions", "object_id index_id rows"),
    ("sys.schemas", "name schema_id"),
    ("sys.security_policies", "object_id is_enabled"),
    ("sys.security_predicates", "object_id target_object_id predicate_type"),
    ("sys.trigger_events", "object_id type_desc"),
    ("sys.triggers", "name object_id parent_id is_disabled"),
    ("sys.types", "name user_type_id schema_id is_user_defined"),
    ("sys.views", "name object_id modify_date"),
];

#[test]
fn queries_name_only_documented_views_and_columns() {
    for sql in [
        catalog::OLDEST_TRANSACTION,
        catalog::TABLE,
        catalog::COLUMNS,
        catalog::INDEXES,
        &catalog::keys_at("parent_object_id"),
        &catalog::keys_at("referenced_object_id"),
        catalog::CHECKS,
        catalog::LEFT_OUT,
        catalog::GENERATION,
        catalog::DELETE_TRIGGERS,
        &TransactSql { times: Precision::Exact }.views(&|column| column.to_owned()).unwrap(),
        &catalog::listing(None, None),
        &catalog::listing(Some("s"), Some("t")),
        &catalog::beneath("[s].[v]").query,
        connection::DATABASE,
        rights::FILTERS,
        rights::MASKS,
        rights::DROPS_DUPLICATES,
    ] {
        assert_eq!(strangers(sql, VIEWS), [""; 0], "{sql}");
    }
}
