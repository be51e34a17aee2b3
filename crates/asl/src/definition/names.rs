//! Names of activities, state machines and executions.

/// Whether AWS's rule for names holds: 1 to 80 characters, no white space and no reserved sign.
pub fn is_valid_name(name: &str) -> bool {
    let reserved =
        |c: char| c.is_whitespace() || c.is_control() || "<>{}[]?*\"#%\\^|~`$&,;:/".contains(c);
    (1..=80).contains(&name.chars().count()) && !name.contains(reserved)
}

/// The activity that a bare name or an activity's ARN stands for, whatever its region and account.
pub fn activity_name(resource: &str) -> Option<&str> {
    match resource.split(':').collect::<Vec<_>>()[..] {
        [name] | ["arn", _, "states", _, _, "activity", name] => {
            is_valid_name(name).then_some(name)
        }
        _ => None,
    }
}
