//! The agent presets and providers of a home: DSH's own, and those that its configuration adds.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use walkdir::WalkDir;
use yaml_rust2::{Yaml, YamlLoader};

use super::paths::{Home, list_directory};
use super::profile_config::{PLUGIN_PACKAGES, list_bundles, read_text};
use crate::format::Format;

/// The agent presets of every home. The first is the default.
pub const BUILT_IN_PRESETS: [&str; 4] = ["standard", "minimal", "ptc", "cordis"];
/// The former name of `ptc`, which a migration replaces.
const RENAMED_PRESET: &str = "code";
const BUILT_IN_PROVIDERS: [&str; 2] = ["deepseek-official", "deepseek-account"];
const PRESET_PACKAGE: &str = "@deepseek-ai/dsh-agent-preset";
const OFFICIAL_SCOPE: &str = "@deepseek-ai/";

/// A bundle has its patch files in its own directory or in a subdirectory such as `presets`.
const MAX_BUNDLE_DEPTH: usize = 3;

/// The names that the YAML files of a home, of its profiles and of their bundles declare.
#[derive(Debug, Default)]
pub struct Declarations {
    presets: HashSet<String>,
    /// The directory names in `.agent-presets`, which only the hosts of older formats read.
    legacy_presets: HashSet<String>,
    /// The names of the declared providers.
    pub providers: HashSet<String>,
    /// The home can have further names: a plugin can register them in code, or a file is invalid.
    pub may_be_incomplete: bool,
}

impl Declarations {
    /// Reads the declarations of `home`. A file that is unreadable or invalid declares nothing.
    pub fn read(home: &Home) -> Declarations {
        let mut declarations = Declarations::default();
        declarations.add_directory(&home.0, 1);
        for profile in home.list_profile_directories() {
            declarations.add_directory(&profile, 1);
            let bundles = list_bundles(&profile);
            declarations.may_be_incomplete |= bundles.is_none();
            for bundle in bundles.unwrap_or_default() {
                declarations.may_be_incomplete |= !bundle.starts_with(OFFICIAL_SCOPE)
                    && !PLUGIN_PACKAGES.contains(&bundle.as_str());
                declarations
                    .add_directory(&profile.join("node_modules").join(bundle), MAX_BUNDLE_DEPTH);
            }
        }
        for path in list_directory(&home.0.join(".agent-presets")).unwrap_or_default() {
            if let Some(name) = path.file_name()
                && path.is_dir()
            {
                declarations
                    .legacy_presets
                    .insert(name.to_string_lossy().into_owned());
            }
        }
        declarations
    }

    /// Lists the presets with which DSH can resume a session of `format`.
    pub fn list_presets(&self, format: Format) -> BTreeSet<&str> {
        let mut names = BTreeSet::from(BUILT_IN_PRESETS);
        names.extend(self.presets.iter().map(String::as_str));
        if format.spec().has_code_preset {
            names.insert(RENAMED_PRESET);
        }
        if format < Format::NEWEST {
            names.extend(self.legacy_presets.iter().map(String::as_str));
        }
        names
    }

    /// Lists the built-in and the declared providers.
    pub fn list_providers(&self) -> BTreeSet<&str> {
        let mut names = BTreeSet::from(BUILT_IN_PROVIDERS);
        names.extend(self.providers.iter().map(String::as_str));
        names
    }

    fn add_directory(&mut self, directory: &Path, max_depth: usize) {
        for entry in WalkDir::new(directory)
            .max_depth(max_depth)
            .into_iter()
            .flatten()
        {
            let path = entry.path();
            if path
                .extension()
                .is_some_and(|extension| extension == "yml" || extension == "yaml")
                && let Some(text) = read_text(path)
            {
                let documents = YamlLoader::load_from_str(&text);
                self.may_be_incomplete |= documents.is_err();
                for document in documents.unwrap_or_default() {
                    self.add_node(&document);
                }
            }
        }
    }

    fn add_node(&mut self, node: &Yaml) {
        for entry in node["insert"].as_vec().into_iter().flatten() {
            let package = entry["name"].as_str().unwrap_or_default();
            self.may_be_incomplete |=
                !package.starts_with(OFFICIAL_SCOPE) && !PLUGIN_PACKAGES.contains(&package);
        }
        if node["name"].as_str() == Some(PRESET_PACKAGE) {
            self.presets
                .extend(node["config"]["id"].as_str().map(String::from));
        }
        if let Some(providers) = node["providers"].as_hash() {
            self.providers
                .extend(providers.keys().filter_map(Yaml::as_str).map(String::from));
        }
        match node {
            Yaml::Array(items) => items.iter().for_each(|item| self.add_node(item)),
            Yaml::Hash(members) => members.values().for_each(|value| self.add_node(value)),
            _ => {}
        }
    }
}
