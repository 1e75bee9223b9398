//! The public API, a line an item, read from rustdoc's pages. Those include what is re-exported.

use std::collections::BTreeSet;
use std::path::Path;

use super::{assert_as_promised, files_in, in_repository};

/// The compiler's other marker traits come and go with its releases.
const AUTO_TRAITS: [&str; 2] = ["Send for ", "Sync for "];
const COMPILER_INTERNALS: [&str; 2] = ["StructuralPartialEq for ", "TrivialClone for "];

#[test]
#[ignore = "needs `cargo doc` first, as in ./dev test"]
fn the_public_api_is_as_promised() {
    let docs = Path::new(env!("CARGO_TARGET_TMPDIR")).join("../doc/eyepoint");
    assert!(docs.join("index.html").exists(), "there is no {}; run ./dev test", docs.display());
    let mut lines = BTreeSet::new();
    add_module(&docs, "", &mut lines);
    let manifest =
        |path| std::fs::read_to_string(in_repository(path)).unwrap().parse::<toml::Table>().unwrap();
    for name in ["bevy_ecs", "glam"] {
        let version = &manifest("Cargo.toml")["workspace"]["dependencies"][name]["version"];
        lines.insert(format!("crate {name} = {version}"));
    }
    let features = manifest("runtime/Cargo.toml")["features"].clone();
    lines.extend(features.as_table().unwrap().keys().map(|name| format!("feature {name}")));
    assert_as_promised("api.txt", &lines);
}

fn add_module(folder: &Path, prefix: &str, lines: &mut BTreeSet<String>) {
    // A private module's folder has only redirections.
    let Ok(index) = std::fs::read_to_string(folder.join("index.html")) else { return };
    // These are the crate's and bevy_ecs's items over again.
    let is_prelude = prefix == "prelude::";
    for statement in index.split("<code>pub use ").skip(1).map(|it| plain(before(it, ";</code>"))) {
        let name = statement.rsplit([' ', ':']).next().unwrap();
        lines.insert(if is_prelude {
            format!("{prefix}{name}")
        } else {
            format!("{prefix}{name}: pub use {statement}")
        });
    }
    for path in files_in(folder, "", "") {
        match path.file_name().unwrap().to_str().unwrap().split('.').collect::<Vec<_>>()[..] {
            [module] => add_module(&path, &format!("{prefix}{module}::"), lines),
            [_, name, "html"] if is_prelude => {
                lines.insert(format!("{prefix}{}", name.trim_end_matches('!')));
            }
            [kind, name, "html"] => {
                let page = std::fs::read_to_string(&path).unwrap();
                let facts = declaration(kind, &page).into_iter().chain(members(name, &page));
                lines.extend(facts.map(|fact| format!("{prefix}{name}: {fact}")));
            }
            _ => {}
        }
    }
}

/// The item's own line, and one for each field or variant. Where one more member would break users' code,
/// the item's line lists them all, so that it changes.
fn declaration(kind: &str, page: &str) -> Vec<String> {
    let html = before(page.split_once("item-decl\">").expect("rustdoc's pages have changed").1, "</pre>");
    let text = plain(html);
    let is_open = html.contains("/* private fields */") || before(&text, "pub ").contains("non_exhaustive");
    let body_at = text.find("pub ").and_then(|start| Some(start + text[start..].find(['{', '('])?));
    match (kind, body_at) {
        ("fn", _) => vec![without_parameter_names(&text)],
        ("trait", _) => {
            let required: BTreeSet<_> =
                page.split("id=\"tymethod.").skip(1).map(|it| before(it, "\"")).collect();
            vec![format!("{} requires {required:?}", before(&text, " {"))]
        }
        ("struct" | "enum", Some(at)) if is_open => {
            let members = list(&text[at + 1..]).0.into_iter().filter(|it| !it.starts_with("/*"));
            members.map(str::to_owned).chain([format!("{} {{ .. }}", text[..at].trim_end())]).collect()
        }
        _ => vec![text],
    }
}

/// Methods, constants and trait impls, but not the blanket ones.
fn members(name: &str, page: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for section in page.split("<h2 id=\"").skip(1) {
        let (title, mut block) = (before(section, "\""), String::new());
        for header in section.split("class=\"code-header\">").skip(1) {
            let text = plain(before(before(header, "</h3>"), "</h4>"));
            let is_impl = text.starts_with("impl") || text.starts_with("unsafe impl");
            let names_one_of = |traits: &[&str]| traits.iter().any(|it| text.contains(it));
            match title {
                "implementations" if is_impl && text == format!("impl {name}") => block.clear(),
                "implementations" if is_impl => block = format!(" in {text}"),
                // rustdoc says `Self` or the name, as the item is the crate's own or another's.
                "implementations" => {
                    lines.push(without_parameter_names(&text).replace("Self", name) + &block)
                }
                "trait-implementations" | "foreign-impls" if is_impl => {
                    let head = before(&text, " where ");
                    block = format!(" in {head}");
                    // With no type parameter, bounds are a derive macro's, and name private fields' types.
                    let generics = head.strip_prefix("impl<").map(|it| list(it).0).unwrap_or_default();
                    let line = if generics.iter().all(|it| it.starts_with('\'')) { head } else { &text };
                    lines.extend((!names_one_of(&COMPILER_INTERNALS)).then(|| line.to_owned()));
                }
                "trait-implementations" if text.starts_with("type ") => lines.push(text + &block),
                "synthetic-implementations" if names_one_of(&AUTO_TRAITS) && !text.contains('!') => {
                    lines.push(text)
                }
                _ if title.starts_with("required-") || title.starts_with("provided-") => {
                    lines.push(without_parameter_names(&text));
                }
                _ => {}
            }
        }
    }
    lines
}

fn before<'a>(text: &'a str, end: &str) -> &'a str {
    text.split_once(end).map_or(text, |parts| parts.0)
}

/// With no markup, and on one line however rustdoc has broken it.
fn plain(html: &str) -> String {
    let spaced = format!("<>{}", html.replace("<div", " <div").replace("</div>", " "));
    // A toggle's label is the one text in a declaration that is not code.
    let pieces = spaced.split('<').filter_map(|piece| Some(piece.split_once('>')?.1));
    let text: String = pieces.filter(|text| !text.starts_with("Show ") && *text != "ⓘ").collect();
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let tidying = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&#39;", "'"),
        ("&amp;", "&"),
        ("( ", "("),
        (", )", ")"),
        (", }", " }"),
        (", {", " {"),
    ];
    tidying.iter().fold(line, |line, (from, to)| line.replace(from, to)).trim_end_matches(',').to_owned()
}

/// The members of a list whose opening bracket has gone, and the text from its closing one on.
fn list(text: &str) -> (Vec<&str>, &str) {
    let (mut members, mut depth, mut start) = (Vec::new(), 0, 0);
    for (at, character) in text.char_indices() {
        match character {
            '(' | '[' | '{' | '<' => depth += 1,
            '>' if text[..at].ends_with('-') => {}
            ')' | '}' | '>' | ',' if depth == 0 => {
                members.extend(Some(text[start..at].trim()).filter(|it| !it.is_empty()));
                start = at + 1;
                if character != ',' {
                    return (members, &text[at..]);
                }
            }
            ')' | ']' | '}' | '>' => depth -= 1,
            _ => {}
        }
    }
    panic!("a list is not closed: {text}");
}

/// Callers cannot tell if those change.
fn without_parameter_names(signature: &str) -> String {
    let Some(opening) = signature.find(['<', '(']).filter(|_| signature.contains("fn ")) else {
        return signature.to_owned();
    };
    let from_parameters = match signature[opening..].strip_prefix('<') {
        Some(generics) => &list(generics).1[1..],
        None => &signature[opening..],
    };
    let (parameters, rest) = list(&from_parameters[1..]);
    let types: Vec<_> =
        parameters.iter().map(|it| it.split_once(": ").map_or(*it, |parts| parts.1)).collect();
    format!("{}({}{rest}", signature.strip_suffix(from_parameters).unwrap(), types.join(", "))
}
