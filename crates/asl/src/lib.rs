//! Amazon States Language: parse, validate and evaluate, without I/O.
