//! The JSON Schemas: against their copies, another project's validator, and the readers themselves.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use serde_json::{Value, json};

use super::{UPDATE, committed, desk_with_samples, files_in, in_repository, kept};
use crate::support::*;

const KINDS: [&str; 2] = ["rig", "scene"];

pub fn schema_text(kind: &str) -> String {
    Desk::new().run(&format!("schema {kind}")).succeeded().stdout
}

fn schema(kind: &str) -> Value {
    serde_json::from_str(&schema_text(kind)).unwrap()
}

/// As an editor sees it, with dates as strings.
fn as_json(toml: &str) -> Value {
    fn convert(value: toml::Value) -> Value {
        match value {
            toml::Value::Datetime(time) => time.to_string().into(),
            toml::Value::Array(items) => items.into_iter().map(convert).collect(),
            toml::Value::Table(table) => table.into_iter().map(|(key, it)| (key, convert(it))).collect(),
            plain => json!(plain),
        }
    }
    convert(toml::Value::Table(toml.parse().unwrap()))
}

/// The validator's complaint about each text that has one.
fn complaints(kind: &str, texts: &[String]) -> BTreeMap<usize, String> {
    let (desk, mut validator) = (Desk::new(), Command::new("jsonschema"));
    desk.write("schema.json", schema_text(kind));
    for (place, text) in texts.iter().enumerate() {
        desk.write(&place.to_string(), as_json(text).to_string());
        validator.args(["-i", &place.to_string()]);
    }
    let output = validator.args(["--output", "pretty", "schema.json"]).current_dir(desk.0.path()).output();
    let output = output.expect("python3-jsonschema is installed");
    let [passed, failed] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    let complaint = |place: usize| {
        let rest = failed.split_once(&format!("[ValidationError]===({place})===")).expect(&failed).1;
        (place, rest.trim_start().lines().next().unwrap().to_owned())
    };
    (0..texts.len())
        .filter(|place| !passed.contains(&format!("[SUCCESS]===({place})")))
        .map(complaint)
        .collect()
}

/// Visits a schema and all within it, each with its path of keys. With a file, it visits only those that the
/// file has a value for, and gives the JSON pointer of that.
fn walk(schema: &Value, path: &str, file: Option<(&Value, &str)>, visit: &mut dyn FnMut(&Value, &str, &str)) {
    visit(schema, path, file.map_or("", |it| it.1));
    for choice in schema["anyOf"].as_array().into_iter().flatten().filter(|it| it["type"] == "object") {
        walk(choice, path, file, visit);
    }
    let named = schema["properties"].as_object().into_iter().flatten().map(|(key, it)| (&**key, it));
    let each = [&schema["additionalProperties"], &schema["items"]].into_iter().filter(|it| it.is_object());
    for (key, inner) in named.chain(each.map(|it| ("*", it))) {
        let path = format!("{path}/{key}");
        let Some((value, pointer)) = file else {
            walk(inner, &path, None, visit);
            continue;
        };
        let in_table = value.as_object().into_iter().flatten().map(|(name, it)| (name.clone(), it));
        let in_list = value.as_array().into_iter().flatten().enumerate().map(|(at, it)| (at.to_string(), it));
        for (name, value) in in_table.chain(in_list).filter(|(name, _)| key == "*" || name == key) {
            walk(inner, &path, Some((value, &format!("{pointer}/{name}"))), visit);
        }
    }
}

fn samples(kind: &str) -> Vec<String> {
    files_in(&kept(""), kind, ".toml").iter().map(|it| std::fs::read_to_string(it).unwrap()).collect()
}

#[test]
fn the_copies_in_the_manual_are_current() {
    for kind in KINDS {
        let (path, current) = (format!("docs/schemas/{kind}.json"), schema_text(kind));
        assert!(committed(&in_repository(&path), &current) == current, "{path} is stale; {UPDATE}");
    }
}

#[test]
fn every_key_is_described_and_is_in_a_kept_sample() {
    for kind in KINDS {
        let (schema, mut unused) = (schema(kind), BTreeSet::new());
        walk(&schema, "", None, &mut |inner, path, _| {
            let is_new = unused.insert(path.to_owned());
            assert!(
                !is_new || path.ends_with('*') || inner["description"].is_string(),
                "{path} has no comment"
            );
            assert!(
                inner["properties"].is_null() || inner["additionalProperties"] == false,
                "{path} takes any key"
            );
        });
        assert!(unused.len() > 100);
        for sample in samples(kind) {
            walk(&schema, "", Some((&as_json(&sample), "")), &mut |_, path, _| _ = unused.remove(path));
        }
        assert!(unused.is_empty(), "keep one more {kind} in runtime/tests/kept, with {unused:?}");
    }
}

#[test]
fn the_examples_and_the_manual_validate_and_wrong_files_do_not() {
    let read = |folder, end| {
        files_in(&in_repository(folder), "", end).into_iter().map(|it| std::fs::read_to_string(it).unwrap())
    };
    let pages: String = read("docs", ".md").chain(read("", ".md")).collect();
    let snippets = pages.split("```toml").skip(1).map(|rest| rest.split("```").next().unwrap());
    let whole =
        |it: &str| if as_json(it)["version"].is_null() { format!("version = 1\n{it}") } else { it.into() };
    let rig_keys = schema("rig")["properties"].clone();
    let is_rig = |text: &String| {
        as_json(text).as_object().unwrap().keys().any(|key| key != "version" && rig_keys.get(key).is_some())
    };
    let is_cargo_manifest = |text: &&str| text.contains("[dependencies]");
    let (rigs, scenes): (Vec<_>, Vec<_>) =
        snippets.filter(|it| !is_cargo_manifest(it)).map(whole).partition(is_rig);
    let wrong_rigs = [
        ("window.main = {}", "'version' is a required"),
        ("version = 2", "1 was expected"),
        ("version = 1\nview.a.headng_deg = 1", "'headng_deg' was unexpected"),
        ("version = 1\ntiming.threads = 'splat'", "'splat' is not valid"),
        ("version = 1\ntiming.rate_hz = 0", "less than the minimum"),
        ("version = 1\nwindow.a.size = [1, 2, 3]", "too long"),
        ("version = 1\nwindow.a.size = [0, 2]", "less than the minimum"),
        ("version = 1\nwindow.a.monitor = 1.5", "1.5 is not valid"),
        ("version = 1\nview.a.fov_deg = { left = 1 }", "is not valid"),
    ];
    let wrong_scenes = [
        ("version = 1\n[window.main]", "'window' was unexpected"),
        ("version = 1\nmodel.a.forward = '+z'", "'file' is a required"),
        ("version = 1\nentity = [{ eye = 'yes' }]", "not of type 'boolean'"),
        ("version = 1\nenvironment.background = [0, 0, 256]", "greater than the maximum"),
        ("version = 1\nhost.protocol = 'dis'", "'dis' is not valid"),
    ];
    for (kind, snippets, folder, wrong) in
        [("rig", rigs, "examples/rigs", &wrong_rigs[..]), ("scene", scenes, "examples/scenes", &wrong_scenes)]
    {
        let mut texts: Vec<_> = wrong.iter().map(|it| it.0.to_owned()).collect();
        assert!(!snippets.is_empty() && read(folder, ".toml").count() >= 5);
        texts.extend(snippets.into_iter().chain(read(folder, ".toml")).chain(samples(kind)));
        let mut found = complaints(kind, &texts);
        for (place, (text, reason)) in wrong.iter().enumerate() {
            assert_mentions(&found.remove(&place).unwrap_or(format!("no fault in {text}")), &[reason]);
        }
        assert!(found.is_empty(), "{found:?} in {:?}", Vec::from_iter(found.keys().map(|&it| &texts[it])));
    }
}

#[test]
fn the_ranges_and_words_are_those_of_the_readers() {
    let (desk, mut tried) = (desk_with_samples(), BTreeSet::new());
    for kind in KINDS {
        let schema = schema(kind);
        for sample in samples(kind).iter().map(|it| as_json(it)) {
            walk(&schema, "", Some((&sample, "")), &mut |inner, path, pointer| {
                let refusal = |value: Value| {
                    let mut edited = sample.clone();
                    *edited.pointer_mut(pointer).unwrap() = value;
                    let file =
                        desk.write("edited.toml", toml::to_string(&edited).unwrap()).path("edited.toml");
                    eyepoint::check(file).error().expect(path).to_string()
                };
                let (least, most) = (inner["minimum"].as_f64(), inner["maximum"].as_f64());
                if let Some(words) =
                    inner["anyOf"][0]["enum"].as_array().filter(|_| tried.insert(path.to_owned()))
                {
                    let words: Vec<_> = words.iter().map(|it| it.as_str().unwrap()).collect();
                    assert!(
                        refusal("?".into()).ends_with(&format!("from `{}`", words.join("`, `"))),
                        "{path}"
                    );
                } else if let Some(least) =
                    least.filter(|_| inner["type"] == "number" && tried.insert(path.to_owned()))
                {
                    let refusal = refusal((least - 0.5).into());
                    let range = format!("; give {least} to {}", most.unwrap_or(f64::INFINITY));
                    // Lists and places are judged as wholes, with messages of their own.
                    let is_part = path.ends_with('*') || refusal.contains("this is no place");
                    assert!(is_part || refusal.ends_with(&range), "{path}: {refusal}");
                }
            });
        }
    }
    assert!(tried.len() > 80, "{tried:?}");
}
