//! A scratch RavenDB server that lasts as long as its value.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::loopback;
use crate::service::Service;

/// Where an installation has the server, as the maker's wheel lays it out.
pub const SERVER: &str = "wheel/ravendb_embedded/target/nuget/contentFiles/any/any/RavenDBServer";
const SETTINGS: &[&str] = &[
    "Setup.Mode=None",
    "RunInMemory=true",
    "License.Eula.Accepted=true",
    // Nothing may call the maker's servers.
    "License.CanActivate=false",
    "License.CanForceUpdate=false",
    "License.CanRenew=false",
    "License.DisableAutoUpdate=true",
    "License.DisableAutoUpdateFromApi=true",
    "License.DisableLicenseSupportCheck=true",
    "Updates.BackgroundChecks.Disable=true",
    "Ai.Assistant.Disable=true",
    "Monitoring.OpenTelemetry.Enabled=false",
    // Tests purge tombstones when they mean to.
    "Tombstones.CleanupIntervalInMin=1440",
];

/// RavenDB on a free loopback port, without a licence.
pub struct RavenDb {
    /// Its address.
    pub url: String,
    _service: Service,
    _folder: TempDir,
}

impl RavenDb {
    /// Starts the server of an installation. With a PFX file it speaks TLS, and wants client certificates.
    pub fn start(installation: &Path, certificate: Option<&Path>) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("transload-ravendb-").tempdir()?;
        let scheme = if certificate.is_some() { "https" } else { "http" };
        let port = loopback::free_port()?;
        let url = format!("{scheme}://127.0.0.1:{port}");
        let mut command = Command::new(installation.join("lib/dotnet/dotnet"));
        command.arg(installation.join(SERVER).join("Raven.Server.dll")).arg("--non-interactive");
        command.args(SETTINGS.iter().map(|setting| format!("--{setting}"))).args([
            format!("--ServerUrl={url}"),
            format!("--ServerUrl.Tcp=tcp://127.0.0.1:{}", loopback::free_port()?),
            format!("--DataDir={}", folder.path().join("data").display()),
            format!("--Logs.Path={}", folder.path().join("logs").display()),
        ]);
        command
            .args(certificate.map(|pfx| format!("--Security.Certificate.Path={}", pfx.display())));
        command.env_clear().env("HOME", folder.path()).env("TMPDIR", folder.path()).envs([
            ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
            ("DOTNET_EnableDiagnostics", "0"),
            ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
            ("DOTNET_gcServer", "0"),
        ]);
        Ok(Self {
            url,
            _service: Service::start(&mut command, folder.path(), port)?,
            _folder: folder,
        })
    }
}
