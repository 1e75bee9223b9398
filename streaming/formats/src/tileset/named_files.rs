//! The files that a tileset's tiles name, found without decoding them.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use super::Node;
use super::content::{MOST_NESTING, instanced_model};
use super::source::Source;
use super::table::{Table, cut_off, word};
use crate::gltf;

/// What it costs to look at a tile, however small its files are.
const LEAST_BYTES_A_TILE: u64 = 16 << 10;

pub(super) fn below(root: &Arc<Node>, most_bytes: u64) -> Vec<PathBuf> {
    let (mut files, mut queue, mut bytes_read) = (Vec::new(), VecDeque::from([root.clone()]), 0);
    while let Some(node) = queue.pop_front().filter(|_| bytes_read < most_bytes) {
        bytes_read += LEAST_BYTES_A_TILE;
        // What cannot be read is not shown either.
        let Ok(family) = node.find_family() else { continue };
        for content in &family.contents {
            let bytes = content.read().unwrap_or_default();
            bytes_read += bytes.len() as u64;
            files.extend(named_in(&bytes, content, 0).unwrap_or_default());
            files.push(content.path.clone());
        }
        queue.extend(family.children.iter().cloned());
    }
    files
}

fn named_in(bytes: &[u8], content: &Source, depth: usize) -> Result<Vec<PathBuf>, String> {
    let folder = content.folder();
    match bytes.get(..4) {
        Some(b"b3dm") => gltf::named_in(Table::split(bytes, 7, "BATCH_LENGTH")?.1, folder),
        Some(b"i3dm") => {
            let body = Table::split(bytes, 8, "INSTANCES_LENGTH")?.1;
            if word(bytes, 7)? != 0 {
                return gltf::named_in(body, folder);
            }
            let model = instanced_model(&content.path, body)?;
            let named = gltf::named_in(&model.read()?, model.folder())?;
            Ok(named.into_iter().chain([model.path]).collect())
        }
        Some(b"cmpt") if depth < MOST_NESTING => {
            let (mut rest, mut files) = (bytes.get(16..).ok_or_else(cut_off)?, Vec::new());
            for _ in 0..word(bytes, 3)? {
                let part = rest.split_off(..word(rest, 2)?.max(12)).ok_or_else(cut_off)?;
                files.extend(named_in(part, content, depth + 1)?);
            }
            Ok(files)
        }
        Some(b"pnts") => Ok(Vec::new()),
        _ => gltf::named_in(bytes, folder),
    }
}
