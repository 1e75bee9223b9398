//! What OBJ files need beyond `ufbx`: their material files, their writers' slips, and the line of a fault.

use std::path::{Path, PathBuf};

use crate::models::Library;
use crate::warnings::Warnings;
use crate::{folder_of, without_bom};

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let ends = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
    bytes.split(move |&it| it == ends).map(<[u8]>::trim_ascii)
}

/// An OBJ or material file as `ufbx` wants it. Some versions of Blender leave a material's name empty.
pub(super) fn mended(bytes: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(bytes.len() + 1);
    for line in lines(without_bom(bytes)) {
        text.extend(line);
        text.extend(if let b"usemtl" | b"newmtl" = line { &b" unnamed\n"[..] } else { b"\n" });
    }
    text
}

/// The first line on which a vertex or a face has something other than numbers.
pub(super) fn first_fault(bytes: &[u8]) -> Option<String> {
    lines(bytes).enumerate().find_map(|(number, line)| {
        let line = String::from_utf8_lossy(line);
        let mut words = line.split('#').next()?.split([' ', '\t', '/', '\\']).filter(|it| !it.is_empty());
        words.next().filter(|it| ["v", "vt", "vn", "f", "l", "p"].contains(it))?;
        let word = words.find(|it| it.parse::<f64>().is_err())?;
        Some(format!("line {}: a number should stand where `{:.40}` does; correct it", number + 1, word))
    })
}

/// The material files that an OBJ file names. If none is found, it is the one that has its own name.
pub(super) fn material_files(
    path: &Path,
    bytes: &[u8],
    library: &Library,
    warnings: &Warnings,
) -> Vec<PathBuf> {
    let find = |name: &str| library.finder.find(name.trim_matches('"'), folder_of(path));
    let lines = lines(bytes).filter_map(|it| it.strip_prefix(b"mtllib"));
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    for line in lines.map(|it| String::from_utf8_lossy(it.trim_ascii())) {
        // The line is a list, unless it is one name with spaces in it.
        let files = find(&line).map(|it| vec![it]).or_else(|| line.split_whitespace().map(find).collect());
        match files {
            Some(files) => found.extend(files),
            None => missing.push(line),
        }
    }
    let own = path.with_extension("mtl");
    match library.finder.beside(path, &own.file_name().unwrap_or_default().to_string_lossy()) {
        Some(own) if found.is_empty() => found.push(own),
        _ => missing.iter().for_each(|name| warnings.miss("material file", name)),
    }
    found.sort();
    found.dedup();
    found
}
