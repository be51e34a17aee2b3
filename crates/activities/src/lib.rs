//! The activities: typed input, typed output and one function each.

mod activity;
mod bulk_insert;
mod checksum;
mod design;
mod document_etl;
mod export;
mod files;
mod gzip;
mod http;
mod input;
mod insert_from_json;
#[cfg(test)]
mod line_count;
mod migrate;
mod query;
mod script;
mod source;
mod sql_query;
mod subset;
mod task;
mod watched;

pub use activity::{Activity, Failure};
pub use task::{Supervisor, Task};

/// Every activity, in the order of the listing.
pub fn all() -> Vec<Activity> {
    vec![
        bulk_insert::activity(),
        sql_query::activity(),
        insert_from_json::activity(),
        migrate::activity(),
        subset::extract::activity(),
        subset::inject::activity(),
        document_etl::activity(),
        http::activity(),
        gzip::activity(),
        files::list_activity(),
        files::copy_activity(),
        files::move_activity(),
        files::delete_activity(),
        export::activity(),
        export::to_csv::activity(),
    ]
}
