//! The kinds of work. A job's name is also that of its tables and of its folder.

use serde_json::{Value, json};

pub(super) const ACTIVITIES: [&str; 2] = ["SQLBulkInsert", "SQLExport"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Store {
    Folder,
    S3,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Replace,
    Append,
    AppendWithId,
    Create,
    Merge,
    Incremental,
    FromFiles(Store),
    Export(Store),
    Purge(Store),
}

pub(super) struct Job {
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    /// With enough bytes for several writers, and for an upload in parts.
    pub(super) is_large: bool,
}

pub(super) const ALL: [Job; 14] = [
    Job::small("replaced", Kind::Replace),
    Job::small("appended", Kind::Append),
    Job::small("appended_with_id", Kind::AppendWithId),
    Job::small("created", Kind::Create),
    Job::large("created_large", Kind::Create),
    Job::small("merged", Kind::Merge),
    Job::small("incremental", Kind::Incremental),
    Job::small("from_folder", Kind::FromFiles(Store::Folder)),
    Job::small("from_s3", Kind::FromFiles(Store::S3)),
    Job::small("to_folder", Kind::Export(Store::Folder)),
    Job::small("to_s3", Kind::Export(Store::S3)),
    Job::large("to_s3_large", Kind::Export(Store::S3)),
    Job::small("purged_to_folder", Kind::Purge(Store::Folder)),
    Job::small("purged_to_s3", Kind::Purge(Store::S3)),
];

impl Job {
    const fn small(name: &'static str, kind: Kind) -> Self {
        Self { name, kind, is_large: false }
    }

    const fn large(name: &'static str, kind: Kind) -> Self {
        Self { name, kind, is_large: true }
    }

    /// The store that it exports to.
    pub(super) fn exports_to(&self) -> Option<Store> {
        match self.kind {
            Kind::Export(store) | Kind::Purge(store) => Some(store),
            _ => None,
        }
    }

    /// Whether an execution adds to what its destination has.
    pub(super) fn accumulates(&self) -> bool {
        matches!(self.kind, Kind::Append | Kind::AppendWithId | Kind::Purge(_))
    }

    pub(super) fn activity(&self) -> &'static str {
        ACTIVITIES[usize::from(self.exports_to().is_some())]
    }

    /// The activity's input.
    pub(super) fn input(&self, execution: &str) -> Value {
        let folder = |store| match store {
            Store::Folder => format!("file://folder/{}/", self.name),
            Store::S3 => format!("s3://s3/{}/", self.name),
        };
        let mut input = json!({
            "Source": {"ConnectionName": "source", "TableName": self.name},
            "Destination": {"ConnectionName": "target", "TableName": self.name},
        });
        match self.kind {
            Kind::Replace => input["Destination"]["TruncateFirst"] = true.into(),
            Kind::Append => {}
            Kind::AppendWithId => input["Destination"]["LoadId"] = execution.into(),
            Kind::Create => input["Destination"]["CreateTable"] = true.into(),
            Kind::Merge => {
                input["Destination"]["MergeKeys"] = json!(["id"]);
                input["Destination"]["DeleteMissing"] = true.into();
            }
            Kind::Incremental => {
                input["Source"]["Incremental"] = json!({"Column": "version", "Overlap": 0});
                input["Destination"]["MergeKeys"] = json!(["id"]);
            }
            Kind::FromFiles(store) => {
                input["Source"] = json!({"FileToken": folder(store) + "*.csv"});
                input["Destination"]["TruncateFirst"] = true.into();
            }
            Kind::Export(store) => {
                let rows = if self.is_large { 10_000 } else { 30 };
                input["Destination"] = json!({"FileToken": folder(store), "MaxRowsPerFile": rows});
            }
            Kind::Purge(store) => {
                input["Destination"] = json!({"FileToken": folder(store)});
                input["Purge"] = true.into();
            }
        }
        input
    }
}
