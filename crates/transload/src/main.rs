//! Moves data between databases and files, as activities of a state machine.

fn main() {}
