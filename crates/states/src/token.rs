//! Task tokens.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use protocol::{ApiError, code};
use subtle::ConstantTimeEq;

use crate::store::{Secret, TaskId};

/// A task's id, with a secret that is drawn anew each time that the task is handed out.
#[derive(Clone, Copy)]
pub(crate) struct Token {
    pub(crate) task: TaskId,
    pub(crate) secret: Secret,
}

impl Token {
    pub(crate) fn draw(task: TaskId) -> Self {
        Self { task, secret: rand::random() }
    }

    pub(crate) fn parse(text: &str) -> Result<Self, ApiError> {
        let parse = || {
            let bytes = URL_SAFE_NO_PAD.decode(text).ok()?;
            let (task, secret) = bytes.split_first_chunk()?;
            Some(Self { task: TaskId::from_be_bytes(*task), secret: secret.try_into().ok()? })
        };
        parse().ok_or_else(|| ApiError::new(code::INVALID_TOKEN, "Invalid Token: 'Invalid token'"))
    }

    pub(crate) fn text(&self) -> String {
        URL_SAFE_NO_PAD.encode([&self.task.to_be_bytes()[..], &self.secret].concat())
    }

    pub(crate) fn matches(&self, secret: &Secret) -> bool {
        self.secret.ct_eq(secret).into()
    }
}
