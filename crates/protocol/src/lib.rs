//! Step Functions wire types, signing and client.
