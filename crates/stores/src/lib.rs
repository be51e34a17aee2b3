//! The store traits and the local folder store.
