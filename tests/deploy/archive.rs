//! What `cargo xtask dist` packs.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use xtask::{dist, process};

use super::write;
use crate::support::checkout;

/// Runs a script that sees none of the developer's settings.
#[track_caller]
fn shell(folder: &Path, script: &str) -> String {
    let mut shell = Command::new("bash");
    shell.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(folder);
    shell.env("CHECKOUT", checkout("")).env("BINARY", env!("CARGO_BIN_EXE_transload"));
    process::capture(shell.args(["-ec", script])).unwrap()
}

#[test]
fn the_archive_runs_elsewhere_and_holds_no_untracked_file() {
    let [source, output] = [(); 2].map(|()| TempDir::new().unwrap());
    let (source, output) = (source.path(), output.path());
    // Without its debugging information, the binary packs in a fraction of the time.
    shell(
        source,
        r#"cp -R "$CHECKOUT"/{CHANGELOG.md,LICENSE,README.md,config,deploy,docker-compose.yml,docs} .
           git init -q; git add .; git -c user.name=test -c user.email=test@example.com commit -qm all
           strip -o binary "$BINARY""#,
    );
    write(&source.join("config/password"), "left behind");

    let archive = dist::pack(source, &source.join("binary"), output).unwrap();
    let name = archive.file_name().unwrap().to_str().unwrap().strip_suffix(".tar.gz").unwrap();
    let version = env!("CARGO_PKG_VERSION");
    assert!(name.starts_with(&format!("transload-{version}-{}", std::env::consts::ARCH)), "{name}");
    assert_eq!(fs::read_dir(output).unwrap().count(), 2);
    shell(output, &format!("sha256sum --check {name}.tar.gz.sha256; tar xzf {name}.tar.gz"));

    let unpacked = output.join(name);
    assert_eq!(shell(&unpacked, "./transload --version"), format!("transload {version}"));
    shell(&unpacked, "./transload validate config/machines/extract-packages.json");
    shell(&unpacked, "source completions/transload.bash; complete -p transload");
    for file in [
        "CHANGELOG.md",
        "LICENSE",
        "README.md",
        "completions/_transload",
        "deploy/kubernetes/base/kustomization.yaml",
        "deploy/systemd/transload-workers.service",
        "docs/settings.md",
    ] {
        assert!(unpacked.join(file).is_file(), "{file}");
    }
    assert!(!unpacked.join("config/password").exists());

    for paths in [
        r"grep -oh '\./[^:]*' docker-compose.yml deploy/compose.*.yml",
        r"grep -oP '\]\(\K[^):#]+(?=[)#])' README.md",
        r"grep -oP '^COPY \K\S+' deploy/Dockerfile",
        r"grep -ohP '\]\(\K\.\./[^)#]+' docs/*.md | cut -c 4-",
    ] {
        let paths = shell(&unpacked, paths);
        assert!(!paths.is_empty());
        paths.lines().for_each(|path| assert!(unpacked.join(path).exists(), "{path}"));
    }
}
