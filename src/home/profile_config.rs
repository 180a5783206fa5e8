//! Determines from the configuration of a home in which profiles the reply-forge plugin runs.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use yaml_rust2::{Yaml, YamlLoader};

use super::{Home, list_directory};

const PLUGIN_NAME: &str = "dsh-reply-forge-v3";
pub(super) const PLUGIN_PACKAGES: [&str; 2] = [PLUGIN_NAME, "@local/dsh-reply-forge-v3"];
/// Bundles that start DSH without the web server, which the plugin needs.
const HEADLESS_BUNDLES: [&str; 4] = [
    "dsh-headless",
    "dsh-sdk-app",
    "dsh-sdk-minimal",
    "dsh-acp-app",
];

/// Whether a profile runs the reply-forge plugin, or why it does not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PluginState {
    Runs,
    NotInstalled,
    Disabled,
    Headless,
    Unknown,
}

/// One directory under `profiles`.
#[derive(Debug, Clone, Serialize)]
pub struct Profile {
    pub name: String,
    pub plugin: PluginState,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    dsh: ManifestSection,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ManifestSection {
    profile: ProfileSection,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProfileSection {
    bundles: Vec<String>,
}

pub(super) fn read_text(path: &Path) -> Option<String> {
    Some(
        encoding_rs::UTF_8
            .decode(&fs::read(path).ok()?)
            .0
            .into_owned(),
    )
}

/// Lists the bundles of the profile in `directory`. Returns `None` if its manifest is unreadable.
pub(super) fn list_bundles(directory: &Path) -> Option<Vec<String>> {
    let manifest: Manifest =
        serde_json::from_str(&read_text(&directory.join("package.json"))?).ok()?;
    Some(manifest.dsh.profile.bundles)
}

/// Reads the entries of `cordis.patch.yml` in `directory`. Returns `None` if it is not a YAML list.
/// A `!!js` value is read as a string and never evaluated.
pub(super) fn read_patch_layer(directory: &Path) -> Option<Vec<Yaml>> {
    let path = directory.join("cordis.patch.yml");
    if !path.exists() {
        return Some(Vec::new());
    }
    match YamlLoader::load_from_str(&read_text(&path)?)
        .ok()?
        .into_iter()
        .next()
    {
        Some(Yaml::Array(entries)) => Some(entries),
        None | Some(Yaml::Null) => Some(Vec::new()),
        Some(_) => None,
    }
}

impl Home {
    /// Whether any profile has the reply-forge plugin installed.
    pub fn has_plugin(&self) -> bool {
        let profiles = self.read_profiles();
        profiles
            .iter()
            .any(|profile| profile.plugin != PluginState::NotInstalled)
    }

    /// Replaces a leading `~` in `path` by `user_directory`, as the host does for `DSH_HOME`.
    pub fn expand_tilde(path: &Path, user_directory: Option<&Path>) -> std::path::PathBuf {
        let rest = path.to_str().and_then(|path| {
            if path == "~" {
                Some("")
            } else {
                path.strip_prefix("~/").or(path.strip_prefix("~\\"))
            }
        });
        user_directory
            .zip(rest)
            .map_or(path.into(), |(user_directory, rest)| {
                user_directory.join(rest)
            })
    }

    pub(super) fn list_profile_directories(&self) -> Vec<std::path::PathBuf> {
        let mut directories = list_directory(&self.0.join("profiles")).unwrap_or_default();
        directories.retain(|directory| directory.is_dir() && !directory.ends_with("node_modules"));
        directories
    }

    pub fn read_profiles(&self) -> Vec<Profile> {
        let profile = |directory: &std::path::PathBuf| Profile {
            name: directory
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            plugin: self
                .read_plugin_state(directory)
                .unwrap_or(PluginState::Unknown),
        };
        self.list_profile_directories()
            .iter()
            .map(profile)
            .collect()
    }

    fn read_plugin_state(&self, directory: &Path) -> Option<PluginState> {
        if !PLUGIN_PACKAGES.iter().any(|package| {
            directory
                .join("node_modules")
                .join(package)
                .join("package.json")
                .exists()
        }) {
            return Some(PluginState::NotInstalled);
        }
        let bundles = list_bundles(directory)?;
        let has_bundle = |name: &str| {
            bundles
                .iter()
                .any(|bundle| bundle.strip_prefix("@deepseek-ai/") == Some(name))
        };
        let is_plugin_name = |value: &Yaml| {
            value
                .as_str()
                .is_some_and(|name| PLUGIN_PACKAGES.contains(&name))
        };
        let mut is_mounted = bundles
            .iter()
            .any(|bundle| PLUGIN_PACKAGES.contains(&bundle.as_str()));
        let mut disabled = Yaml::Boolean(false);
        for entry in [read_patch_layer(directory)?, read_patch_layer(&self.0)?]
            .iter()
            .flatten()
        {
            let inserted = entry["insert"]
                .as_vec()
                .and_then(|entries| entries.iter().find(|entry| is_plugin_name(&entry["name"])));
            is_mounted |= inserted.is_some();
            let setting = inserted
                .or(Some(entry).filter(|entry| is_plugin_name(&entry["id"])))
                .map(|entry| &entry["disabled"]);
            if let Some(setting) = setting.filter(|setting| !setting.is_badvalue()) {
                disabled = setting.clone();
            }
        }
        let has_headless_name = ["headless", "sdk", "sdk-minimal", "acp"]
            .iter()
            .any(|name| directory.ends_with(name))
            && !has_bundle("dsh-web-app");
        Some(match disabled.as_bool()? {
            _ if !is_mounted => PluginState::Disabled,
            true => PluginState::Disabled,
            false if has_headless_name || HEADLESS_BUNDLES.into_iter().any(has_bundle) => {
                PluginState::Headless
            }
            false => PluginState::Runs,
        })
    }
}
