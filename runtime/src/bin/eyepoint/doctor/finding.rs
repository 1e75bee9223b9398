//! What the doctor found, as text and as JSON.

use std::fmt;

use serde_json::{Value, json};

const VERSION: u32 = 1;

pub(super) struct Finding {
    name: String,
    found: String,
    /// What it costs, and what to do.
    lack: Option<[String; 2]>,
    /// Each, and whether the driver lists it.
    extensions: Vec<(&'static str, bool)>,
}

impl Finding {
    pub fn new(name: impl Into<String>, found: impl Into<String>) -> Self {
        Self { name: name.into(), found: found.into(), lack: None, extensions: Vec::new() }
    }

    /// From an error, whose remedy follows its last semicolon.
    pub fn failed(name: impl Into<String>, error: &str, cost: &str) -> Self {
        let (found, remedy) = error.rsplit_once("; ").unwrap_or((error, "RUST_LOG=debug may tell more"));
        Self::new(name, found).lacking(cost, remedy)
    }

    pub fn lacking(self, cost: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { lack: Some([cost.into(), remedy.into()]), ..self }
    }

    pub fn lacking_if(self, lacks: bool, cost: impl Into<String>, remedy: impl Into<String>) -> Self {
        if lacks { self.lacking(cost, remedy) } else { self }
    }

    pub fn with_extensions(self, extensions: Vec<(&'static str, bool)>) -> Self {
        Self { extensions, ..self }
    }

    fn to_json(&self) -> Value {
        let mut object = json!({ "ok": self.lack.is_none(), "found": self.found });
        if let Some([cost, remedy]) = &self.lack {
            (object["cost"], object["remedy"]) = (json!(cost), json!(remedy));
        }
        self.extensions.iter().for_each(|&(name, is_listed)| object["extensions"][name] = is_listed.into());
        object
    }
}

pub(crate) struct Diagnosis {
    /// Whether the trial run drew its frames, in a window or headless.
    pub can_run: bool,
    pub(super) findings: Vec<Finding>,
}

impl Diagnosis {
    pub fn to_json(&self) -> String {
        let findings: serde_json::Map<_, _> =
            self.findings.iter().map(|it| (it.name.replace([' ', '-'], "_"), it.to_json())).collect();
        let release = env!("CARGO_PKG_VERSION");
        let all =
            json!({ "version": VERSION, "release": release, "can_run": self.can_run, "findings": findings });
        format!("{all:#}")
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for Finding { name, found, lack, extensions } in &self.findings {
            write!(out, "{:<6}{name:<21}{found}", if lack.is_some() { "LACK" } else { "ok" })?;
            for (extension, is_listed) in extensions {
                write!(out, " {}{extension}", if *is_listed { '+' } else { '-' })?;
            }
            if let Some([cost, remedy]) = lack {
                write!(out, "\n{0:27}cost: {cost}\n{0:27}to do: {remedy}", "")?;
            }
            writeln!(out)?;
        }
        let verdict = if self.can_run { "runs" } else { "cannot run" };
        write!(out, "\nEyepoint {} {verdict} here.", env!("CARGO_PKG_VERSION"))
    }
}
