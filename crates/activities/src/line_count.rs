//! The example of docs/extending.md, which only the tests build.

use futures_util::TryStreamExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stores::{FileToken, Result};

use crate::{Activity, Task};

pub(crate) fn activity() -> Activity {
    Activity::new("LineCount", "Counts the lines of a file", run).repeatable()
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct Input {
    /// The file.
    file_token: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Output {
    /// Its line feeds.
    lines: usize,
}

async fn run(task: Task, input: Input) -> Result<Output> {
    let token: FileToken = input.file_token.parse()?;
    let mut chunks = task.stores.files(&token)?.read(&token).await?;
    let mut lines = 0;
    while let Some(chunk) = chunks.try_next().await? {
        lines += chunk.iter().filter(|byte| **byte == b'\n').count();
        task.progress.advance(0, chunk.len() as u64);
    }
    Ok(Output { lines })
}

mod tests {
    use std::sync::Arc;

    use serde_json::json;
    use settings::StoreSettings;
    use stores::Stores;

    use super::*;
    use crate::Supervisor;

    struct Nobody;

    #[async_trait::async_trait]
    impl Supervisor for Nobody {
        fn task_key(&self) -> Option<&str> {
            None
        }

        fn earlier_note(&self) -> Option<&str> {
            None
        }

        async fn check(&self) -> Result<()> {
            Ok(())
        }

        async fn confirm(&self, _note: Option<String>) -> Result<()> {
            Ok(())
        }
    }

    #[tokio::test]
    async fn counts_its_own_lines() {
        let folder = [("BasePath", env!("CARGO_MANIFEST_DIR"))];
        let store = StoreSettings::new("crate", "file", folder);
        let task = Task {
            stores: Arc::new(Stores::open(&[store], &[("file", stores::local::open)]).unwrap()),
            progress: Arc::default(),
            supervisor: Arc::new(Nobody),
            max_output_bytes: usize::MAX,
            allows_link_local: false,
        };
        let input = json!({"filetoken": "file://crate/src/line_count.rs"});
        let lines = include_str!("line_count.rs").lines().count();
        assert_eq!(activity().run(task, input).await.unwrap(), json!({"lines": lines}));
    }
}
