//! One suite for every SQL engine. An engine's file gives a [`TestEngine`] to `suite!`, and adds tests of its own.

mod bench;
pub(crate) mod cases;
pub(crate) mod mysql;
#[cfg(feature = "odbc")]
mod odbc;
mod oracle;
pub(crate) mod postgres;
pub(crate) mod sqlite;
mod sqlserver;
mod unseen;
mod views;

pub(crate) use self::bench::{Bench, TestEngine, WRONG_PASSWORD};

/// One test for each case, each on an engine of its own. An expression that gives `None` skips them.
macro_rules! suite {
    ($engine:expr) => {
        $crate::engines::suite!($engine;
            values::every_type_comes_back_with_its_edge_values,
            values::an_extreme_value_comes_back_or_is_refused,
            values::odd_names_stay_names,
            loads::appends_add_and_a_failed_replace_keeps_the_old_rows,
            loads::no_delete_reaches_another_table,
            loads::rejects_take_the_rows_that_the_table_refuses,
            loads::tables_and_columns_are_created,
            loads::a_load_can_read_its_own_store_and_table,
            merges::a_merge_counts_exactly_what_it_changes,
            merges::a_merge_refuses_keys_that_name_no_one_row,
            merges::a_large_merge_needs_no_index,
            merges::incremental_runs_read_from_the_watermark,
            exports::a_purge_deletes_the_rows_that_it_has_archived,
            exports::a_purge_deletes_as_many_equal_rows_as_it_has_archived,
            once::a_load_id_is_taken_once,
            once::a_worker_killed_before_its_commit_loads_once,
            once::a_worker_killed_after_its_commit_loads_once,
            queries::scripts_answer_with_values_and_rows,
            queries::a_failed_script_says_its_line_and_what_stays,
            queries::a_source_query_runs_as_written,
            queries::a_stopped_task_ends_its_statement_and_keeps_nothing,
            queries::health_tells_a_working_store_from_a_wrong_password
        );
    };
    ($engine:expr; $($module:ident::$case:ident),+) => {
        $(
            #[test]
            fn $case() {
                if let Some(engine) = Option::<$crate::engines::TestEngine>::from($engine) {
                    $crate::engines::cases::$module::$case($crate::engines::Bench::new(engine));
                }
            }
        )+
    };
}
pub(crate) use suite;
