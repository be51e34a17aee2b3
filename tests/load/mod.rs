//! `SQLBulkInsert` between PostgreSQL servers, checked through `psql`.

mod atomic;
mod compression;
mod incremental;
mod indexes;
mod matching;
mod merge;
mod once;
mod parallel;
mod queries;
mod rejects;
mod staging;
mod tables;
mod types;
