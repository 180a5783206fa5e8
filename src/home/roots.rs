//! The sessions roots and log encodings that a home's profiles configure.

use std::path::{Path, PathBuf};

use yaml_rust2::Yaml;

use super::paths::{is_same_path, normalize_path};
use super::profile_config::read_patch_layer;
use super::{Encoding, Home, SessionsRoot};

/// The effective settings of one profile's persistence backend.
#[derive(Default)]
struct BackendConfig {
    root: Option<String>,
    encoding: Option<Encoding>,
}

/// Whether a patch entry configures a persistence backend. The `sdk-minimal` profile gives it the id `sessions`.
fn is_backend_entry(entry: &Yaml) -> bool {
    let mut names = [&entry["id"], &entry["name"]]
        .into_iter()
        .filter_map(Yaml::as_str);
    names.any(|name| name == "sessions" || name.contains("session-persistence"))
}

impl BackendConfig {
    /// Applies the patch layers of `directories` in order. The last value of a setting wins.
    fn read_layers(directories: &[&Path]) -> BackendConfig {
        let mut config = BackendConfig::default();
        for patch in directories
            .iter()
            .filter_map(|directory| read_patch_layer(directory))
            .flatten()
        {
            let inserted_entries = patch["insert"].as_vec().into_iter().flatten();
            for entry in inserted_entries
                .chain([&patch])
                .filter(|entry| is_backend_entry(entry))
            {
                if let Some(root) = entry["config"]["root"].as_str() {
                    config.root = Some(root.into());
                }
                match entry["config"]["compression"].as_str() {
                    Some("none") => config.encoding = Some(Encoding::Plain),
                    Some("zstd") => config.encoding = Some(Encoding::Zstd),
                    _ => {}
                }
            }
        }
        config
    }

    /// Returns `None` for a relative path, which depends on DSH's working directory, and for any `!!js` expression
    /// other than `dshHomePath` with literal arguments.
    fn resolve_root(&self, home: &Home) -> Option<PathBuf> {
        let Some(setting) = &self.root else {
            return Some(home.root().dir);
        };
        if Path::new(setting).is_absolute() {
            return normalize_path(Path::new(setting)).ok();
        }
        let mut path = home.0.clone();
        for argument in setting
            .trim()
            .strip_prefix("dshHomePath(")?
            .strip_suffix(')')?
            .split(',')
        {
            path.push(parse_string_literal(argument.trim())?);
        }
        normalize_path(&path).ok()
    }
}

/// Returns the content of a JavaScript string literal that has no escapes.
fn parse_string_literal(literal: &str) -> Option<&str> {
    let content = ['\'', '"']
        .into_iter()
        .find_map(|quote| literal.strip_prefix(quote)?.strip_suffix(quote))?;
    (!content.contains(['\'', '"', '\\'])).then_some(content)
}

impl Home {
    /// Returns one configuration for each profile, or the home-wide one if there is no profile.
    fn read_backend_configs(&self) -> Vec<BackendConfig> {
        let profile_directories = self.list_profile_directories();
        if profile_directories.is_empty() {
            return vec![BackendConfig::read_layers(&[&self.0])];
        }
        profile_directories
            .iter()
            .map(|directory| BackendConfig::read_layers(&[directory, &self.0]))
            .collect()
    }

    /// Lists `<home>/sessions` and then every other root that the settings name. A root need not exist.
    pub fn list_roots(&self) -> Vec<SessionsRoot> {
        let mut roots = vec![self.root()];
        for dir in self
            .read_backend_configs()
            .iter()
            .filter_map(|config| config.resolve_root(self))
        {
            if !roots.iter().any(|root| is_same_path(&root.dir, &dir)) {
                roots.push(SessionsRoot {
                    dir,
                    home: Some(self.clone()),
                });
            }
        }
        roots
    }

    /// Lists the `root` settings that [`Home::list_roots`] omits because only a running DSH can resolve them.
    pub fn list_unresolved_roots(&self) -> Vec<String> {
        let configs = self
            .read_backend_configs()
            .into_iter()
            .filter(|config| config.resolve_root(self).is_none());
        let mut settings: Vec<String> = configs.filter_map(|config| config.root).collect();
        settings.sort();
        settings.dedup();
        settings
    }

    /// Returns the log encoding of `root_directory` if all profiles that use that root set the same one.
    pub(super) fn get_configured_encoding(&self, root_directory: &Path) -> Option<Encoding> {
        let mut configs = self.read_backend_configs();
        configs.retain(|config| {
            config
                .resolve_root(self)
                .is_some_and(|dir| is_same_path(&dir, root_directory))
        });
        let encoding = configs.first()?.encoding?;
        configs
            .iter()
            .all(|config| config.encoding == Some(encoding))
            .then_some(encoding)
    }
}
