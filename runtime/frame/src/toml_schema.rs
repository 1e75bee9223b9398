//! JSON Schemas of rig and scene files, made from the types that read them.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use crate::toml_file::VERSION;

/// The schema of a file with these keys, as text. It is of draft 7, which all TOML editors read.
pub fn json_schema<Keys: JsonSchema>() -> String {
    let settings = SchemaSettings::draft07().with(|it| it.inline_subschemas = true);
    let generator = settings.with_transform(RecursiveTransform(fit_to_toml)).into_generator();
    let mut schema = generator.into_root_schema_for::<Keys>().to_value();
    schema["properties"]["version"] = json!({ "description": "The format's version.", "const": VERSION });
    schema["required"] = json!(["version"]);
    format!("{schema:#}\n")
}

/// TOML has no null, and neither Rust's names for numbers nor a comment's line ends mean anything to it.
fn fit_to_toml(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, value| keyword != "format" && !value.is_null());
    if let Some(Value::Array(choices)) = keywords.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
        if let [only] = &choices[..]
            && let Some(inner) = only["anyOf"].as_array()
        {
            *choices = inner.clone();
        }
    }
    if let Some(Value::Array(types)) = keywords.get_mut("type") {
        types.retain(|kind| kind != "null");
        if let [only] = &types[..] {
            keywords["type"] = only.clone();
        }
    }
    if let Some(Value::String(text)) = keywords.get_mut("description") {
        *text = text.replace('\n', " ");
    }
}

/// Limits a string to the words of a reader's table.
pub fn words<T>(table: &[(&str, T)]) -> impl FnMut(&mut Schema) + use<T> {
    one_of(&table.iter().map(|word| word.0).collect::<Vec<_>>())
}

/// Limits a string to some words. Editors offer those of the `enum`; the pattern lets any letter case pass.
pub fn one_of(words: &[&str]) -> impl FnMut(&mut Schema) + use<> {
    let either_case = |character: char| match character {
        'a'..='z' => format!("[{character}{}]", character.to_ascii_uppercase()),
        '+' => "[+]".to_owned(),
        _ => character.to_string(),
    };
    let patterns: Vec<String> = words.iter().map(|word| word.chars().map(either_case).collect()).collect();
    let choices = json!([{ "enum": words }, { "pattern": format!("^({})$", patterns.join("|")) }]);
    move |schema| _ = schema.insert("anyOf".into(), choices.clone())
}
