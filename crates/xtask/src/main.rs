//! Project tasks: demo, test and bench.

fn main() {}
