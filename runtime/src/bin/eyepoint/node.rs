//! `eyepoint node`, and what it takes from the process round it.

use std::io::{BufRead, IsTerminal};
use std::path::PathBuf;

use clap::Args;
use eyepoint::{Error, Rig};
use eyepoint_cluster::LIFELINE;
use eyepoint_platform::{Interrupt, use_display};

#[derive(Args)]
pub(super) struct NodeFlags {
    /// The node's name in the rig
    name: String,
    /// The same rig as the master's
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath, required_unless_present = "rig_text")]
    rig: Option<PathBuf>,
    /// From the master: its rig as it is in force, whatever the file says now
    #[arg(long, hide = true)]
    rig_text: Option<String>,
    /// Draw with no display, even if the master has one
    #[arg(long)]
    headless: bool,
}

impl NodeFlags {
    pub fn run(self) -> Result<(), Error> {
        let rig = match (self.rig, self.rig_text) {
            (Some(path), Some(text)) => Rig::parse_at(&text, &path),
            (Some(path), None) => Rig::load(path),
            (None, text) => Rig::parse(&text.unwrap_or_default()),
        }?;
        if let Some(display) = rig
            .settings()
            .cluster
            .nodes
            .iter()
            .find(|node| node.name == self.name)
            .and_then(|node| node.display.as_ref())
        {
            // SAFETY: the command has started no other thread yet.
            unsafe { use_display(display) }
        }
        if !std::io::stdin().is_terminal() {
            std::thread::spawn(end_with_the_master);
        }
        eyepoint::run_node(rig, &self.name, self.headless)
    }
}

fn end_with_the_master() {
    let mut lines = std::io::stdin().lock().lines().map_while(Result::ok);
    if lines.next().is_some_and(|line| line.trim() == LIFELINE) {
        lines.for_each(drop);
        // The second ends a node that the first has not.
        for _ in 0..2 {
            Interrupt::raise();
            std::thread::sleep(std::time::Duration::from_secs(1));
        }
    }
}
