//! The `[cluster]` and `[node.NAME]` tables, and which windows are on which node.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use eyepoint_scenegraph::{Error, suggest};
use serde_json::{Value, json};

use super::WindowRig;
use super::schema::{ClusterKeys, NodeKeys, RigKeys};
use crate::spanned::Spanned;
use crate::toml_file::TomlFile;

const DEFAULT_PORT: u16 = 7447;
/// A set of nodes is one bit each in a `u64`.
const MOST_NODES: usize = 64;

/// What a node is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The scene's changes. It culls for itself.
    Replica,
    /// Finished display lists.
    RemoteDraw,
}

/// How a node's process is started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Start {
    /// The master starts it on its own machine.
    Local,
    /// The master runs this command.
    Command(String),
    /// Someone else starts it.
    ByHand,
}

/// A `[node.NAME]` table.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeRig {
    /// Its name.
    pub name: String,
    /// What it is sent.
    pub mode: Mode,
    /// How it is started.
    pub start: Start,
    /// Whether it swaps with the others.
    pub locked: bool,
    /// Its own rate, if that is not the master's.
    pub rate_hz: Option<f64>,
    /// Whether a run with a fixed step goes on without it.
    pub is_optional: bool,
    /// The folder in which it keeps assets.
    pub cache: Option<PathBuf>,
    /// How much that may hold.
    pub cache_bytes: u64,
    /// Its X server.
    pub display: Option<String>,
}

/// Whom the master lets in, and whom a node takes for its master.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Admission {
    /// The user's own processes, which share a secret. It is for loopback only.
    User,
    /// Whoever has a certificate from this folder.
    Keys(PathBuf),
    /// The link is plain TCP.
    Anyone,
}

/// The `[cluster]` table, and the nodes.
#[derive(Clone, Debug, PartialEq)]
pub struct Cluster {
    /// In the rig's order.
    pub nodes: Vec<NodeRig>,
    /// Port 0 is any free one, which only nodes that are local processes can be told.
    pub listen: SocketAddr,
    /// `HOST:PORT`, as nodes reach the master.
    pub connect: String,
    /// Who may join.
    pub admission: Admission,
    /// The whole rig as it is in force, and a hash of what it says.
    pub text: String,
    /// A hash of what the master's and the nodes' rigs must agree on.
    pub fingerprint: String,
}

impl Mode {
    pub(super) const WORDS: [(&str, Self); 2] =
        [("replica", Self::Replica), ("remote-draw", Self::RemoteDraw)];

    /// As a rig spells it.
    pub fn word(self) -> &'static str {
        Self::WORDS[self as usize].0
    }
}

impl Admission {
    /// What the other end of a TLS link must have.
    pub fn proof(&self) -> &'static str {
        if matches!(self, Self::Keys(_)) { "this cluster's keys" } else { "this user's secret" }
    }
}

impl NodeRig {
    fn read(file: &TomlFile, name: &Spanned<String>, keys: &NodeKeys, folder: &Path) -> Result<Self, Error> {
        let is_plain = |it: char| it.is_alphanumeric() || "-_.".contains(it);
        if name.get_ref().eq_ignore_ascii_case("master") || !name.get_ref().chars().all(is_plain) {
            return Err(file.error(name, "a node's name goes into commands and file names; use letters, digits, `-`, `_` and `.`, and not `master`"));
        }
        let is_no_command = |it: &&Spanned<Start>| matches!(it.get_ref(), Start::Command(line) if ["", "true", "false"].contains(&line.trim()));
        if let Some(start) = keys.start.as_ref().filter(is_no_command) {
            return Err(
                file.error(start, "that starts no node; give `start` a command, or `false` with no quotes")
            );
        }
        let rate_hz = file.number(&keys.rate_hz, "rate_hz", 0.1..=1000.0)?;
        if let Some(lock) = keys.lock.as_ref().filter(|it| *it.get_ref() && rate_hz.is_some()) {
            return Err(file.error(lock, "a locked node has the master's rate; remove `lock` or `rate_hz`"));
        }
        Ok(Self {
            name: name.get_ref().clone(),
            mode: file.word(&keys.mode, "mode", &Mode::WORDS)?.unwrap_or(Mode::Replica),
            start: keys.start.clone().map_or(Start::Local, Spanned::into_inner),
            locked: keys.lock.as_ref().map_or(rate_hz.is_none(), |lock| *lock.get_ref()),
            rate_hz,
            is_optional: keys.optional,
            cache: keys.cache.as_ref().map(|given| folder.join(given)),
            cache_bytes: (file.number(&keys.cache_mb, "cache_mb", 0.0..=1e7)?.unwrap_or(4096.0) * 1_048_576.0)
                as u64,
            display: None,
        })
    }
}

impl Cluster {
    /// Also gives each window its node.
    pub(super) fn read(
        file: &TomlFile,
        keys: &RigKeys,
        folder: &Path,
        windows: &mut [WindowRig],
    ) -> Result<Self, Error> {
        let of_views = keys.view.values().flat_map(|view| &view.nodes).flat_map(Spanned::get_ref);
        let named = keys.window.values().flat_map(|window| &window.node).chain(of_views);
        let mut names: Vec<&Spanned<String>> = Vec::new();
        for name in named.filter(|name| name.get_ref() != "master") {
            names.extend((names.len() <= MOST_NODES && !names.contains(&name)).then_some(name));
        }
        super::check_names(file, names.iter().copied(), "node", MOST_NODES)?;
        if let Some(unused) = keys.node.keys().find(|name| !names.contains(name)) {
            let remedy = match names.is_empty() {
                true => format!("give a window `node = \"{unused}\"`"),
                false => suggest(unused.get_ref(), names.iter().map(|name| name.get_ref().as_str())),
            };
            return Err(file.error(unused, format!("no window is on node `{unused}`; {remedy}")));
        }
        let is_misspelt = |name: &&&Spanned<String>| {
            !keys.node.contains_key(**name) && strsim::damerau_levenshtein(name.get_ref(), "master") == 1
        };
        if let Some(name) = names.iter().find(is_misspelt) {
            return Err(file.error(
                name,
                format!("did you mean `master`? If `{name}` is a node, give it a [node.{name}] table"),
            ));
        }
        let node = |&name: &&Spanned<String>| {
            NodeRig::read(file, name, keys.node.get(name).unwrap_or(&NodeKeys::default()), folder)
        };
        let mut nodes = names.iter().map(node).collect::<Result<Vec<_>, _>>()?;
        assign_windows(file, keys, &mut nodes, windows)?;
        let (listen, connect) =
            addresses(file, &keys.cluster, nodes.iter().all(|node| node.start == Start::Local))?;
        let (text, fingerprint) = if nodes.is_empty() {
            Default::default()
        } else {
            (file.text().to_owned(), fingerprint(file.text())?)
        };
        let admission = match &keys.cluster.keys {
            Some(given) => Admission::Keys(folder.join(given.get_ref())),
            None if keys.cluster.unencrypted_and_open_to_anyone => Admission::Anyone,
            None => Admission::User,
        };
        Ok(Self { nodes, listen, connect, admission, text, fingerprint })
    }

    /// The place of the node of that name.
    pub fn find(&self, name: &str) -> Result<usize, String> {
        let names = self.nodes.iter().map(|node| node.name.as_str());
        names.clone().position(|it| it == name).ok_or_else(|| match self.nodes.is_empty() {
            true => format!("the rig has no nodes; give a window `node = \"{name}\"`"),
            false => format!("the rig has no node `{name}`; {}", suggest(name, names)),
        })
    }

    /// Makes this, which is an edited rig's, tell of what a run that began with `first` takes from it: the views.
    pub(super) fn keep_all_but_views_of(&mut self, first: &Self) -> Result<(), Error> {
        let [mut in_force, mut edited] = [table(&first.text)?, table(&self.text)?];
        in_force.remove("view");
        in_force.extend(edited.remove_entry("view"));
        self.text = in_force.to_string();
        self.fingerprint = fingerprint(&self.text)?;
        Ok(())
    }

    /// The message for an address that cannot be listened on.
    pub fn cannot_listen(&self, cause: impl std::fmt::Display) -> String {
        format!("cannot listen for nodes on {}: {cause}; change `listen` in the rig's [cluster]", self.listen)
    }

    /// The name or address that the master's certificate must bear.
    pub fn master_host(&self) -> &str {
        self.connect.rsplit_once(':').unwrap_or_default().0.trim_matches(['[', ']'])
    }

    /// For a port that was left open.
    pub fn use_port(&mut self, port: u16) {
        self.listen.set_port(port);
        self.connect = self.listen.to_string();
    }
}

fn table(text: &str) -> Result<toml::Table, Error> {
    TomlFile::new("rig", text).peek()
}

/// Comments, spacing, line ends and the order of keys do not count. That of windows and views does.
fn fingerprint(text: &str) -> Result<String, Error> {
    let mut said: Value = TomlFile::new("rig", text).peek()?;
    let order =
        ["window", "view"].map(|kind| said[kind].as_object().map(|all| json!(Vec::from_iter(all.keys()))));
    said.sort_all_objects();
    Ok(blake3::hash(json!([order, said]).to_string().as_bytes()).to_hex()[..12].to_owned())
}

fn assign_windows(
    file: &TomlFile,
    keys: &RigKeys,
    nodes: &mut [NodeRig],
    windows: &mut [WindowRig],
) -> Result<(), Error> {
    for (window, given) in windows.iter_mut().zip(keys.window.values()) {
        window.node =
            given.node.as_ref().and_then(|name| nodes.iter().position(|node| node.name == *name.get_ref()));
        let Some(node) = window.node.map(|node| &mut nodes[node]) else {
            if let Some(display) = &given.display {
                return Err(file.error(
                    display,
                    "another X server needs a process of its own; give this window a `node` too",
                ));
            }
            continue;
        };
        node.locked &= window.locked;
        if let Some(display) = given
            .display
            .as_ref()
            .filter(|it| node.display.get_or_insert_with(|| it.get_ref().clone()) != it.get_ref())
        {
            return Err(file.error(
                display,
                format!(
                    "node `{}` has another `display` already; give each X server its own node",
                    node.name
                ),
            ));
        }
    }
    for (window, given) in windows.iter_mut().zip(keys.window.values()) {
        let Some(node) = window.node.map(|node| &nodes[node]) else { continue };
        window.locked = node.locked;
        if let Some(lock) = given.lock.as_ref().filter(|it| *it.get_ref() && !node.locked) {
            return Err(file.error(
                lock,
                format!(
                    "node `{}` is not locked, and its windows all go together; remove this `lock`",
                    node.name
                ),
            ));
        }
    }
    Ok(())
}

fn addresses(
    file: &TomlFile,
    keys: &ClusterKeys,
    are_all_local: bool,
) -> Result<(SocketAddr, String), Error> {
    let parse = |text: &str| {
        text.trim()
            .to_lowercase()
            .replace("localhost:", "127.0.0.1:")
            .parse::<SocketAddr>()
            .ok()
            .filter(|it| it.port() != 0)
    };
    let listen = match &keys.listen {
        Some(given) => parse(given.get_ref()).ok_or_else(|| {
            file.error(given, "give `listen` an IP address and a port, as in \"10.0.0.1:7447\"")
        })?,
        None => SocketAddr::new(
            IpAddr::V4(Ipv4Addr::LOCALHOST),
            if are_all_local && keys.connect.is_none() { 0 } else { DEFAULT_PORT },
        ),
    };
    let is_named = |text: &str| {
        let is_host = |host: &str| {
            !host.is_empty() && host.chars().all(|it| it.is_ascii_alphanumeric() || "-.".contains(it))
        };
        text.rsplit_once(':').is_some_and(|(host, port)| is_host(host) && port.parse::<u16>().is_ok())
    };
    let connect = match (&keys.connect, &keys.listen) {
        (Some(given), _) if let Some(address) = parse(given.get_ref()) => address.to_string(),
        (Some(given), _) if is_named(given.get_ref().trim()) => given.get_ref().trim().to_owned(),
        (Some(given), _) => {
            return Err(file.error(
                given,
                "give `connect` the master's name or address and a port, as in \"host1:7447\"",
            ));
        }
        (None, Some(given)) if listen.ip().is_unspecified() => {
            return Err(file.error(given, "nodes cannot connect to that address; add `connect = \"HOST:PORT\"`, or listen on one address"));
        }
        (None, _) => listen.to_string(),
    };
    let is_beyond_loopback =
        |given: &&Spanned<String>| parse(given.get_ref()).is_none_or(|it| !it.ip().is_loopback());
    match (keys.listen.iter().chain(&keys.connect).find(is_beyond_loopback), &keys.keys, keys.unencrypted_and_open_to_anyone) {
        (Some(given), None, false) => Err(file.error(given, "beyond loopback a cluster needs TLS: add `keys = \"keys\"` and run `eyepoint keys --rig FILE`, or set `unencrypted_and_open_to_anyone = true`")),
        (_, Some(given), true) => Err(file.error(given, "the rig has both `keys` and `unencrypted_and_open_to_anyone`; keep one")),
        _ => Ok((listen, connect)),
    }
}
