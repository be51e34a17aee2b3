//! `DocumentEtl`: documents to SQL rows by script.

#[expect(dead_code, reason = "the activity does not read them yet")]
mod sources;
