//! Writers that were killed while they replaced a file, on a server that renames onto none.

use std::fs;
use std::path::Path;

use crate::support::{Sandbox, SftpFolder, json};

/// `interrupt` must leave `a.txt` in the folder of the store `remote` stepped aside for a file that holds `new`.
pub(super) fn assert_the_file_is_found_again(
    sandbox: &Sandbox,
    store: &str,
    folder: &Path,
    interrupt: impl Fn(),
) {
    let (file, pattern) = (format!("{store}a.txt"), format!("{store}*"));
    for (activity, token) in [("FileList", &pattern), ("FileList", &file), ("FileCopy", &file)] {
        interrupt();
        assert!(!folder.join("a.txt").exists());
        let input = json!({"FileToken": token, "DestinationFileToken": "file://files/copy"});
        assert_eq!(sandbox.call(activity, &input).output()["count"], 1, "{activity} {token}");
        assert_eq!(fs::read(folder.join("a.txt")).unwrap(), b"new");
    }
    interrupt();
    assert_eq!(sandbox.call("FileDelete", &json!({"FileToken": file})).output()["count"], 1);
    assert_eq!(sandbox.call("FileList", &json!({"FileToken": pattern})).output()["count"], 0);
}

#[test]
fn on_sftp_whoever_misses_the_file_ends_its_replacement() {
    let folder = SftpFolder::create_with(&["ForceCommand internal-sftp -P posix-rename"]);
    let (mut sandbox, ready) = (Sandbox::create(), stores::ready_name("a.txt"));
    folder.add_to(&mut sandbox, "remote");
    assert_the_file_is_found_again(&sandbox, "sftp://remote/", &folder.path(""), || {
        folder.put("a.txt", "old");
        folder.put(&ready, "new");
        fs::rename(folder.path("a.txt"), folder.path(&stores::draft_name())).unwrap();
    });

    // One that was killed before the old file stepped aside does not outlive that file.
    folder.put("a.txt", "old");
    folder.put(&ready, "new");
    let input = json!({"FileToken": "sftp://remote/a.txt"});
    assert_eq!(sandbox.call("FileDelete", &input).output()["count"], 1);
    assert_eq!(sandbox.call("FileList", &input).output()["count"], 0);
}
