//! The name by which suggested commands call this program.

use std::env;
use std::path::Path;
use std::sync::LazyLock;

use forge::error::shell_quote;

const DEFAULT_NAME: &str = "forge";

/// Returns the word that calls `program` again from `working_directory`.
///
/// PowerShell and file managers pass an absolute path even if the user did not type one. Such a program is assumed to
/// be on the `PATH`, unless it is in the working directory, as a download is.
fn format_program(program: &Path, working_directory: Option<&Path>) -> Option<String> {
    let is_exe = program
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("exe"));
    let program = if is_exe {
        &program.with_extension("")
    } else {
        program
    };
    let name = Path::new(program.file_name()?);
    let word = if !program.has_root() {
        program.into()
    } else if program.parent() == working_directory {
        Path::new(".").join(name)
    } else {
        name.into()
    };
    let quoted_word = shell_quote(&word);
    // PowerShell evaluates a quoted word without the call operator as a string.
    let needs_operator = cfg!(windows) && quoted_word.starts_with('\'');
    Some(if needs_operator {
        format!("& {quoted_word}")
    } else {
        quoted_word
    })
}

/// Returns the name by which the user called this program, quoted for the shell.
pub fn get_program_name() -> &'static str {
    static NAME: LazyLock<Option<String>> = LazyLock::new(|| {
        // A launcher such as `npx` sets this, because the executable is not on the `PATH`.
        if let Ok(command) = env::var("FORGE_PROGRAM_NAME") {
            return Some(command);
        }
        let program = env::args_os().next()?;
        format_program(program.as_ref(), env::current_dir().ok().as_deref())
    });
    NAME.as_deref().unwrap_or(DEFAULT_NAME)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_typed_or_local_path_is_repeated() {
        let directory = env::temp_dir().join("downloads");
        let format = |program: &Path| {
            format_program(program, Some(&directory))
                .unwrap()
                .replace('\\', "/")
        };
        assert_eq!(format("dsh-forge".as_ref()), "dsh-forge");
        assert_eq!(format("bin/forge".as_ref()), "bin/forge");
        assert_eq!(
            format(&directory.join("bin").join("dsh-forge.EXE")),
            "dsh-forge"
        );
        assert_eq!(format(&directory.join("forge.exe")), "./forge");
    }
}
