//! `SQLBulkInsert` between PostgreSQL servers, checked through `psql`.

mod matching;
mod queries;
mod staging;
