//! The activities: typed input, typed output and one function each.
