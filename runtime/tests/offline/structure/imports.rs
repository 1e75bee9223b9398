//! Reads a crate's source as tokens, to find which of its top-level modules import which.
//!
//! Tokens, unlike a syntax tree, also show the paths inside macros.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// For each top-level module, those that it imports, each with a name that it takes from there.
pub type Imports = BTreeMap<String, BTreeMap<String, String>>;

fn is(token: Option<&TokenTree>, text: &str) -> bool {
    match token {
        Some(TokenTree::Ident(name)) => name == text,
        Some(TokenTree::Punct(mark)) => text.chars().eq([mark.as_char()]),
        _ => false,
    }
}

fn is_block(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}

/// The tokens of one level, less what is marked `#[cfg(test)]`.
fn without_tests(stream: TokenStream) -> Vec<TokenTree> {
    let (mut tokens, mut kept) = (stream.into_iter(), Vec::new());
    while let Some(token) = tokens.next() {
        if is(kept.last(), "#") && token.to_string().replace(' ', "") == "[cfg(test)]" {
            kept.pop();
            tokens.find(|it| is(Some(it), ";") || is_block(it));
        } else {
            kept.push(token);
        }
    }
    kept
}

/// Each path that `a::{b, c::d as e}` stands for, with the name that it goes by.
fn flatten(tokens: &[TokenTree], mut path: Vec<String>) -> Vec<(Vec<String>, String)> {
    match tokens {
        [] => Vec::new(),
        [TokenTree::Group(group), ..] => (Vec::from_iter(group.stream()).split(|it| is(Some(it), ",")))
            .flat_map(|branch| flatten(branch, path.clone()))
            .collect(),
        [name, rest @ ..] => {
            path.push(name.to_string());
            if is(rest.first(), ":") && is(rest.get(1), ":") {
                return flatten(&rest[2..], path);
            }
            vec![(path, if is(rest.first(), "as") { &rest[1] } else { name }.to_string())]
        }
    }
}

#[derive(Default)]
struct Crate {
    modules: BTreeSet<String>,
    /// Each name that the root imports, with the first part of its path.
    exports: BTreeMap<String, String>,
    /// Where the root imports `*` from.
    globs: Vec<String>,
    /// Each top-level module, with a name that it takes from the root.
    taken: BTreeSet<(String, String)>,
}

impl Crate {
    /// `folder` holds the files of the module's children.
    fn read_file(&mut self, file: &Path, folder: &Path, module: &[String]) {
        let text = std::fs::read_to_string(file).unwrap_or_else(|cause| panic!("{file:?}: {cause}"));
        self.read(text.parse().unwrap(), folder, module);
    }

    fn read(&mut self, stream: TokenStream, folder: &Path, module: &[String]) {
        let (tokens, mut at) = (without_tests(stream), 0);
        while let Some(token) = tokens.get(at) {
            let starts_path = |word| is(Some(token), word) && is(tokens.get(at + 1), ":");
            if is(Some(token), "mod") {
                let name = tokens[at + 1].to_string();
                let (inner, child) = (folder.join(&name), [module, &[name]].concat());
                self.modules.insert(child[0].clone());
                match &tokens[at + 2] {
                    TokenTree::Group(body) => self.read(body.stream(), &inner, &child),
                    _ if inner.join("mod.rs").exists() => {
                        self.read_file(&inner.join("mod.rs"), &inner, &child)
                    }
                    _ => self.read_file(&inner.with_extension("rs"), &inner, &child),
                }
                at += 2;
            } else if module.is_empty() {
                if is(Some(token), "use") {
                    for (path, name) in flatten(&tokens[at + 1..], Vec::new()) {
                        let source = path.into_iter().find(|it| it != "crate" && it != "self").unwrap();
                        if name == "*" {
                            self.globs.push(source);
                        } else {
                            self.exports.insert(name, source);
                        }
                    }
                }
            } else if starts_path("crate") || starts_path("super") {
                for (path, _) in flatten(&tokens[at..], Vec::new()) {
                    let ups = path.iter().take_while(|it| ["crate", "super"].contains(&it.as_str())).count();
                    if path[0] == "crate" || ups == module.len() {
                        self.taken.insert((module[0].clone(), path[ups].clone()));
                    }
                }
            } else if let TokenTree::Group(group) = token {
                self.read(group.stream(), folder, module);
            }
            at += 1;
        }
    }

    /// The modules that a name in the root may come from.
    fn sources<'a>(&'a self, name: &'a String) -> Vec<&'a String> {
        match self.exports.get(name) {
            _ if name == "*" => self.modules.iter().collect(),
            _ if self.modules.contains(name) => vec![name],
            Some(source) if self.modules.contains(source) => vec![source],
            Some(alias) if alias != name && self.exports.contains_key(alias) => self.sources(alias),
            Some(_) => Vec::new(),
            None => self.globs.iter().filter(|it| self.modules.contains(*it)).collect(),
        }
    }
}

/// `root` is a crate's `lib.rs` or `main.rs`.
pub fn imports_of(root: &Path) -> Imports {
    let mut source = Crate::default();
    source.read_file(root, root.parent().unwrap(), &[]);
    let mut imports: Imports = source.modules.iter().map(|it| (it.clone(), BTreeMap::new())).collect();
    for (module, name) in &source.taken {
        let from = source.sources(name).into_iter().filter(|it| *it != module);
        imports.get_mut(module).unwrap().extend(from.map(|it| (it.clone(), name.clone())));
    }
    imports
}

/// The shortest circle through each module that is in one, as `a -(Name)-> b -(Other)-> a`.
pub fn circles(imports: &Imports) -> Vec<String> {
    let through = |start: &String| {
        let (mut seen, mut queue) = (BTreeSet::new(), VecDeque::from([(start, start.clone())]));
        while let Some((module, way)) = queue.pop_front() {
            for (next, name) in imports[module].iter().filter(|it| seen.insert(it.0)) {
                let way = format!("{way} -({name})-> {next}");
                if next == start {
                    return Some(way);
                }
                queue.push_back((next, way));
            }
        }
        None
    };
    imports.keys().filter_map(through).collect()
}

/// Each `(crate, name)` that some source takes from the root of another of the workspace's crates.
pub fn names_from_other_crates(source: &str) -> BTreeSet<(String, String)> {
    fn gather(stream: TokenStream, names: &mut BTreeSet<(String, String)>) {
        let tokens = without_tests(stream);
        for (at, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Group(group) => gather(group.stream(), names),
                _ if token.to_string().starts_with("eyepoint_") && is(tokens.get(at + 1), ":") => names
                    .extend(
                        flatten(&tokens[at..], Vec::new())
                            .into_iter()
                            .map(|(path, _)| (path[0].clone(), path[1].clone())),
                    ),
                _ => {}
            }
        }
    }
    let mut names = BTreeSet::new();
    gather(source.parse().unwrap(), &mut names);
    names
}
