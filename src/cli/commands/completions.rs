//! `forge completions`.

use anyhow::Result;
use clap_complete::Shell;
use serde::Serialize;

use crate::cli::context::Context;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  forge completions bash > ~/.local/share/bash-completion/completions/forge\n  \
    forge completions powershell | Out-String | Invoke-Expression"
)]
pub struct Args {
    /// The shell to generate the script for
    shell: Shell,
    /// The name that forge is installed under
    #[arg(long, default_value = "forge")]
    name: String,
}

#[derive(Serialize)]
struct ScriptJson {
    script: String,
}

/// Returns the script that completes the arguments of `command` when it is run as `program_name`.
pub fn generate_script(mut command: clap::Command, shell: Shell, program_name: &str) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, program_name, &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

pub fn run(context: &Context, args: Args, command: clap::Command) -> Result<u8> {
    let script = generate_script(command, args.shell, &args.name);
    if context.output.json {
        context.output.print_json(true, ScriptJson { script });
    } else {
        context.output.write_bytes(script.as_bytes());
    }
    Ok(0)
}
