//! ARNs. An orchestrator is one region and one account, so those parts are ignored when read.

use protocol::{ApiError, code};

const PREFIX: &str = "arn:aws:states:local:000000000000";

pub(crate) fn activity(name: &str) -> String {
    format!("{PREFIX}:activity:{name}")
}

pub(crate) fn machine(name: &str) -> String {
    format!("{PREFIX}:stateMachine:{name}")
}

pub(crate) fn execution(machine: &str, name: &str) -> String {
    format!("{PREFIX}:execution:{machine}:{name}")
}

pub(crate) fn check_name(name: &str) -> Result<(), ApiError> {
    let rule =
        "a name has 1 to 80 characters, without white space or any of <>{}[]?*\"#%\\^|~`$&,;:/";
    if asl::is_valid_name(name) {
        Ok(())
    } else {
        Err(ApiError::new(code::INVALID_NAME, format!("Invalid Name: '{name:.100}': {rule}")))
    }
}

/// The `N` names that end an ARN of the given kind.
pub(crate) fn names<const N: usize>(arn: &str, kind: &str) -> Result<[String; N], ApiError> {
    let names = match &arn.splitn(7 + N, ':').collect::<Vec<_>>()[..] {
        ["arn", _, "states", _, _, found, names @ ..] if *found == kind => {
            <[&str; N]>::try_from(names).ok()
        }
        _ => None,
    };
    names
        .filter(|names| names.iter().all(|name| asl::is_valid_name(name)))
        .map(|names| names.map(str::to_owned))
        .ok_or_else(|| {
            let qualified = kind == "stateMachine"
                && arn.contains(":stateMachine:")
                && arn.split(':').count() == 8;
            let hint =
                if qualified { "; Transload does not offer versions or aliases" } else { "" };
            ApiError::new(
                code::INVALID_ARN,
                format!("Invalid Arn: '{arn:.256}' names no {kind}{hint}"),
            )
        })
}

/// What can be tagged, by name.
pub(crate) enum Resource {
    Activity(String),
    Machine(String),
}

impl Resource {
    pub(crate) fn parse(arn: &str) -> Result<Self, ApiError> {
        names(arn, "activity")
            .map(|[name]| Self::Activity(name))
            .or_else(|_| names(arn, "stateMachine").map(|[name]| Self::Machine(name)))
    }

    pub(crate) fn arn(&self) -> String {
        match self {
            Self::Activity(name) => activity(name),
            Self::Machine(name) => machine(name),
        }
    }
}
