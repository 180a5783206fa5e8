//! The imports between the files of `src/` follow the layer order and have no cycle.
//!
//! A file imports another if a `use` declaration or an inline path, including one in a macro call, names an
//! item that the other defines. Re-exports are followed to the definition. `#[cfg(test)]` items are skipped.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use walkdir::WalkDir;

/// The top-level modules. Each can import only those before it.
const LAYERS: [&str; 26] = [
    "row_index",
    "seq",
    "seq_set",
    "messages",
    "error",
    "parallel",
    "json",
    "jsonl",
    "format",
    "home",
    "session",
    "verify",
    "draft",
    "transcript",
    "check",
    "commit",
    "operations",
    "advice",
    "repair",
    "redact",
    "slim",
    "trash",
    "import",
    "export",
    "service",
    "cli",
];

/// The segments of a Rust path.
type Segments = Vec<String>;

/// Maps each module, such as `format::spec`, to the modules that it imports.
type ImportGraph = BTreeMap<String, BTreeSet<String>>;

/// The paths in one source file.
#[derive(Default)]
struct SourceFile {
    /// Every path, except those of re-exports.
    paths: Vec<Segments>,
    /// The path of each name that a `use` declaration binds.
    bindings: BTreeMap<String, Segments>,
    /// The names of the child modules that are declared with `#[cfg(test)]`.
    test_modules: Vec<String>,
}

fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

fn is_ident(token: &TokenTree, name: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == name)
}

fn is_group(token: &TokenTree, delimiter: Delimiter) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == delimiter)
}

fn is_test_attribute(token: &TokenTree) -> bool {
    is_group(token, Delimiter::Bracket) && token.to_string().replace(' ', "") == "[cfg(test)]"
}

/// Parses the path or `use` tree at the start of `tokens` into `paths`, and returns the remaining tokens.
fn parse_path<'a>(
    mut tokens: &'a [TokenTree],
    mut prefix: Segments,
    paths: &mut Vec<Segments>,
) -> &'a [TokenTree] {
    loop {
        match tokens {
            [TokenTree::Ident(ident), first, second, rest @ ..]
                if is_punct(first, ':') && is_punct(second, ':') =>
            {
                prefix.push(ident.to_string());
                tokens = rest;
            }
            [TokenTree::Group(group), rest @ ..] if group.delimiter() == Delimiter::Brace => {
                let subtrees: Vec<_> = group.stream().into_iter().collect();
                for subtree in subtrees.split(|token| is_punct(token, ',')) {
                    if !subtree.is_empty() {
                        parse_path(subtree, prefix.clone(), paths);
                    }
                }
                return rest;
            }
            [TokenTree::Ident(ident), rest @ ..] => {
                if ident != "self" {
                    prefix.push(ident.to_string());
                }
                paths.push(prefix);
                return rest;
            }
            _ => {
                paths.push(prefix);
                return tokens;
            }
        }
    }
}

impl SourceFile {
    fn parse(source: &str) -> SourceFile {
        let mut file = SourceFile::default();
        file.collect_paths(source.parse().unwrap());
        file
    }

    fn collect_paths(&mut self, stream: TokenStream) {
        let tokens: Vec<_> = stream.into_iter().collect();
        let mut remaining = tokens.as_slice();
        while let [first, rest @ ..] = remaining {
            remaining = match (first, rest) {
                _ if is_test_attribute(first) => self.skip_test_item(rest),
                _ if is_ident(first, "use") => self.parse_use(rest, false),
                (_, [keyword, tree @ ..] | [_, keyword, tree @ ..])
                    if is_ident(first, "pub") && is_ident(keyword, "use") =>
                {
                    self.parse_use(tree, true)
                }
                (TokenTree::Ident(_), [colon, second_colon, ..])
                    if is_punct(colon, ':') && is_punct(second_colon, ':') =>
                {
                    parse_path(remaining, Vec::new(), &mut self.paths)
                }
                (TokenTree::Group(group), _) => {
                    self.collect_paths(group.stream());
                    rest
                }
                _ => rest,
            };
        }
    }

    fn parse_use<'a>(&mut self, tokens: &'a [TokenTree], is_reexport: bool) -> &'a [TokenTree] {
        let mut paths = Vec::new();
        let rest = parse_path(tokens, Vec::new(), &mut paths);
        for path in paths {
            // `use name;` exports a macro of this file.
            if let [_, .., name] = path.as_slice() {
                self.bindings.insert(name.clone(), path.clone());
            }
            if !is_reexport {
                self.paths.push(path);
            }
        }
        rest
    }

    /// Returns the tokens after the item at the start of `tokens`.
    fn skip_test_item<'a>(&mut self, tokens: &'a [TokenTree]) -> &'a [TokenTree] {
        let is_end = |token| is_punct(token, ';') || is_group(token, Delimiter::Brace);
        let item_len = tokens.iter().position(is_end).unwrap_or(tokens.len());
        let (item, rest) = tokens.split_at(item_len);
        if let [.., keyword, name] = item
            && is_ident(keyword, "mod")
        {
            self.test_modules.push(name.to_string());
        }
        rest.get(1..).unwrap_or_default()
    }
}

/// The source files of the library and the binary, by module path.
struct SourceTree(BTreeMap<Segments, SourceFile>);

impl SourceTree {
    fn read() -> SourceTree {
        let source_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let mut files = BTreeMap::new();
        for entry in WalkDir::new(&source_directory) {
            let path = entry.unwrap().into_path();
            if path.extension().is_none_or(|extension| extension != "rs") {
                continue;
            }
            let stem = path
                .strip_prefix(&source_directory)
                .unwrap()
                .with_extension("");
            let mut module: Segments = stem
                .iter()
                .map(|name| name.to_string_lossy().into())
                .collect();
            module.pop_if(|name| name == "mod");
            if module != ["lib"] && module != ["main"] {
                files.insert(
                    module,
                    SourceFile::parse(&fs::read_to_string(&path).unwrap()),
                );
            }
        }
        SourceTree(files)
    }

    /// Whether `module` or one of its ancestors is declared with `#[cfg(test)]`.
    fn is_test_module(&self, module: &[String]) -> bool {
        (1..module.len()).any(|depth| {
            let parent = self.0.get(&module[..depth]);
            parent.is_some_and(|parent| parent.test_modules.contains(&module[depth]))
        })
    }

    /// Returns the module that defines the item at `path`, as named in `scope`, or `None` for an external item.
    fn resolve_path(&self, scope: &[String], path: &[String]) -> Option<Segments> {
        let mut module = scope.to_vec();
        for (index, segment) in path.iter().enumerate() {
            let child = [module.as_slice(), std::slice::from_ref(segment)].concat();
            match segment.as_str() {
                "crate" | "forge" => module.clear(),
                "super" => module.truncate(module.len().saturating_sub(1)),
                "self" => {}
                _ if self.0.contains_key(&child) => module = child,
                _ => {
                    return match self.0.get(&module)?.bindings.get(segment) {
                        // `use anyhow::anyhow` must not resolve to itself.
                        Some(target) if target[0] != *segment => {
                            self.resolve_path(&module, &[target, &path[index + 1..]].concat())
                        }
                        _ => (index > 0).then_some(module),
                    };
                }
            }
        }
        self.0.contains_key(&module).then_some(module)
    }

    fn build_import_graph(&self) -> ImportGraph {
        let mut graph = ImportGraph::new();
        for (module, file) in &self.0 {
            if self.is_test_module(module) {
                continue;
            }
            let imports = file
                .paths
                .iter()
                .filter_map(|path| self.resolve_path(module, path))
                .filter(|imported| imported != module)
                .map(|imported| imported.join("::"));
            graph.insert(module.join("::"), imports.collect());
        }
        graph
    }
}

fn get_layer_index(module: &str) -> usize {
    let name = module.split("::").next().unwrap();
    LAYERS
        .iter()
        .position(|layer| *layer == name)
        .unwrap_or_else(|| panic!("add `{name}` to LAYERS"))
}

fn list_upward_imports(graph: &ImportGraph) -> Vec<String> {
    let mut upward_imports = Vec::new();
    for (module, imports) in graph {
        for imported in imports {
            if get_layer_index(imported) > get_layer_index(module) {
                upward_imports.push(format!("{module} -> {imported}"));
            }
        }
    }
    upward_imports
}

/// Returns a shortest cycle through `start`, beginning with its smallest module.
fn find_cycle<'a>(graph: &'a ImportGraph, start: &'a str) -> Option<Vec<&'a str>> {
    let mut visited = BTreeSet::new();
    let mut queue = VecDeque::from([vec![start]]);
    while let Some(mut chain) = queue.pop_front() {
        for imported in graph.get(*chain.last()?).into_iter().flatten() {
            if imported == start {
                let smallest_index = (0..chain.len()).min_by_key(|index| chain[*index])?;
                chain.rotate_left(smallest_index);
                return Some(chain);
            }
            if visited.insert(imported) {
                queue.push_back([chain.as_slice(), &[imported.as_str()]].concat());
            }
        }
    }
    None
}

fn list_cycles(graph: &ImportGraph) -> Vec<String> {
    let cycles: BTreeSet<_> = graph
        .keys()
        .filter_map(|module| find_cycle(graph, module))
        .collect();
    cycles
        .iter()
        .map(|cycle| format!("{} -> {}", cycle.join(" -> "), cycle[0]))
        .collect()
}

#[test]
fn each_layer_imports_only_earlier_layers() {
    let upward_imports = list_upward_imports(&SourceTree::read().build_import_graph());
    assert!(
        upward_imports.is_empty(),
        "imports of a later layer:\n{}",
        upward_imports.join("\n")
    );
}

#[test]
fn no_files_import_each_other() {
    let cycles = list_cycles(&SourceTree::read().build_import_graph());
    assert!(cycles.is_empty(), "import cycles:\n{}", cycles.join("\n"));
}

#[test]
fn violations_are_found_through_reexports_and_macro_calls() {
    let sources = [
        ("json", "mod node; mod parser; pub use node::Node;"),
        (
            "json::node",
            "use super::{parser::{self, Token}}; use std::fmt;",
        ),
        (
            "json::parser",
            "fn parse() { dbg!(crate::json::Node::new(), crate::cli::run()); }",
        ),
        (
            "error",
            "// crate::cli::run\n#[cfg(test)] mod tests { use crate::cli::run; }",
        ),
        ("cli", "use forge::error::Error;"),
    ];
    let files = sources.map(|(module, source)| {
        (
            module.split("::").map(String::from).collect(),
            SourceFile::parse(source),
        )
    });
    let graph = SourceTree(files.into()).build_import_graph();
    assert_eq!(list_upward_imports(&graph), ["json::parser -> cli"]);
    assert_eq!(
        list_cycles(&graph),
        ["json::node -> json::parser -> json::node"]
    );
}
