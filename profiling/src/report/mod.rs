//! One self-contained HTML page about one recording, or comparing two.

mod digest;

use std::path::Path;

use digest::Digest;

use crate::read_recording;

/// The page's text. An error names the file.
pub fn html_report(recordings: &[&Path]) -> Result<String, String> {
    let mut runs = Vec::new();
    for path in recordings {
        let mut digest = Digest::default();
        let (setup, is_whole) = read_recording(path, |setup, record| digest.add(setup, record))?;
        if !is_whole {
            log::warn!(
                "{} is cut short or damaged, so the report covers it only as far as it goes",
                path.display()
            );
        }
        let run = digest.finish(&path.to_string_lossy(), &setup, is_whole);
        runs.push(run.ok_or_else(|| format!("{}: it ends before its first frame", path.display()))?);
    }
    // Without `<`, no name can end the script element that holds it; the page adds names only as text.
    let data = serde_json::Value::from(runs).to_string().replace('<', "\\u003c");
    let (style, script) = (include_str!("page.css"), include_str!("page.js"));
    Ok(format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>Eyepoint frame report</title>\n<style>\n{style}</style>\n<body>\n<h1>Eyepoint frame report</h1>\n\
         <script id=\"data\" type=\"application/json\">{data}</script>\n<script>\n{script}</script>\n"
    ))
}
