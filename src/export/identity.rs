//! The words that identify the user in a log: the account name and the home directory.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::home::encode_id;

/// Default account names. They identify nobody and are ordinary words, so they are masked only in a home directory.
const GENERIC_NAMES: [&str; 14] = [
    "admin",
    "administrator",
    "app",
    "default",
    "dev",
    "guest",
    "home",
    "node",
    "public",
    "root",
    "runner",
    "test",
    "ubuntu",
    "user",
];

/// The user that an anonymized export must not name.
#[derive(Debug, Clone, Default)]
pub struct UserIdentity {
    /// The account name.
    pub name: Option<String>,
    /// The user's home directory.
    pub home_directory: Option<PathBuf>,
}

/// Returns the home directory that contains `cwd`: `C:\Users\li` for `C:\Users\li\app`.
fn infer_home_directory(cwd: &str) -> Option<&str> {
    let mut end = 0;
    let mut follows_users_directory = false;
    // The deepest standard location is `/mnt/c/Users/NAME`.
    for component in cwd.split(['/', '\\']).take(5) {
        end += component.len();
        if follows_users_directory {
            return Some(&cwd[..end]);
        }
        follows_users_directory = component == "home" || component.eq_ignore_ascii_case("users");
        end += 1;
    }
    None
}

/// Returns `name` as it is, in lower case, in upper case, capitalized, and as DSH encodes it in a directory name.
fn list_name_forms(name: &str) -> [String; 5] {
    let mut characters = name.chars();
    let initial = characters.next().into_iter().flat_map(char::to_uppercase);
    [
        name.into(),
        name.to_lowercase(),
        name.to_uppercase(),
        initial.chain(characters).collect(),
        encode_id(name),
    ]
}

impl UserIdentity {
    /// Lists the words to mask. `cwds` are the working directories of the sessions, which can be another account's.
    pub(super) fn list_words<'a>(&self, cwds: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
        let mut directories: Vec<String> = cwds
            .filter_map(infer_home_directory)
            .map(String::from)
            .collect();
        let own_directory = self.home_directory.as_ref();
        directories.extend(own_directory.map(|path| path.display().to_string()));
        let mut names = Vec::from_iter(self.name.as_deref());
        let mut words = BTreeSet::new();
        for directory in &directories {
            let directory = directory.trim_end_matches(['/', '\\']);
            if let Some((_, name)) = directory.rsplit_once(['/', '\\']) {
                names.push(name);
                words.extend([directory.into(), directory.replace('\\', "/")]);
            }
        }
        for name in names {
            if !GENERIC_NAMES.contains(&&*name.to_lowercase()) {
                words.extend(list_name_forms(name));
            }
        }
        words.retain(|word| word.chars().count() >= 2);
        words
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_home_directory_is_inferred_on_every_platform() {
        for (cwd, expected) in [
            (r"C:\Users\张三\app", Some(r"C:\Users\张三")),
            ("/mnt/c/Users/li/app", Some("/mnt/c/Users/li")),
            ("/home/li", Some("/home/li")),
            ("/srv/a/b/c/d/users/api", None),
        ] {
            assert_eq!(infer_home_directory(cwd), expected);
        }
    }

    #[test]
    fn a_generic_name_is_masked_only_in_its_home_directory() {
        let identity = UserIdentity {
            name: Some("user".into()),
            home_directory: Some("/home/user/".into()),
        };
        let words = identity.list_words(std::iter::empty());
        assert_eq!(Vec::from_iter(words), ["/home/user"]);
    }
}
