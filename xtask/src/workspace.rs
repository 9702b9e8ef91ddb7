//! The checkout, and the commands that cargo builds from it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The project's commands; each is the binary of the package of the same name.
pub const COMMANDS: [&str; 3] = ["ngram-build", "ngram-gen", "ngram-query"];

/// The top folder of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the checkout")
}

/// Builds [`COMMANDS`] with a cargo profile, and returns the folder that holds them.
pub fn build_commands(profile: &str) -> Result<PathBuf> {
    let output = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
        .args(["build", "--bins", "--message-format=json-render-diagnostics", "--profile", profile])
        .args(COMMANDS.iter().flat_map(|name| ["--package", name]))
        .arg("--manifest-path")
        .arg(root().join("Cargo.toml"))
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "cargo could not build the commands");
    // Cargo says where it put them, whatever CARGO_TARGET_DIR and its configuration hold.
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<serde_json::Value>()
        .map_while(Result::ok)
        .find_map(|message| Some(Path::new(message["executable"].as_str()?).parent()?.to_owned()))
        .context("cargo built no command")
}
