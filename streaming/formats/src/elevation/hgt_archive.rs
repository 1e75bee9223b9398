//! `.hgt` files as they are downloaded: in a zip archive, or gzipped.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use positioned_io::ReadAt;

use super::raster::Raster;
use super::srtm::hgt_header;
use crate::zip_archive::{Archive, part_of};
use crate::{extension_of, gzip, open_plain_file};

/// macOS adds a hidden twin for each file.
fn is_hgt(entry: &str) -> bool {
    let name = entry.rsplit(['/', '\\']).next().unwrap_or_default();
    extension_of(Path::new(name)) == "hgt" && !name.starts_with('.')
}

fn archive(path: &Path) -> Result<Archive<BufReader<File>>, String> {
    Archive::open(BufReader::new(open_plain_file(path)?.0))
}

/// By its name, such as `N44W072.SRTMGL1.hgt.zip` or `NASADEM_HGT_n44w072.zip`, or else by what it holds.
pub(super) fn is_one(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    match extension_of(path).as_str() {
        "gz" => is_hgt(&stem),
        "zip" if stem.split(|it: char| !it.is_alphabetic()).any(|it| it == "hgt") => true,
        "zip" => archive(path).is_ok_and(|it| it.names().any(is_hgt)),
        _ => false,
    }
}

fn open_gzip(path: PathBuf, name: &str) -> Result<Raster<f32>, String> {
    // Its last four bytes are the length of what it holds.
    let ((file, own_length), mut last) = (open_plain_file(&path)?, [0; 4]);
    file.read_exact_at(own_length.saturating_sub(4), &mut last)
        .map_err(|_| "it is cut off; download it again")?;
    let (length, own_path) = (u32::from_le_bytes(last).into(), path.clone());
    let read = move |offset, count| {
        part_of(gzip::decoder(BufReader::new(open_plain_file(&own_path)?.0)), length, offset, count as u64)
    };
    Raster::new(path, hgt_header(name, length, read)?)
}

pub(super) fn open(path: &Path) -> Result<Vec<Raster<f32>>, String> {
    let own_name = path.file_name().unwrap_or_default().to_string_lossy();
    if extension_of(path) == "gz" {
        return match is_one(path) {
            true => open_gzip(path.to_owned(), &own_name).map(|it| vec![it]),
            false => Err("it is gzipped, and only an .hgt file can be read so; unpack it".into()),
        };
    }
    let mut all = archive(path)?;
    let names: Vec<_> = all.names().filter(|it| is_hgt(it)).map(String::from).collect();
    if names.is_empty() {
        return Err("it holds no .hgt file; if it holds other elevation, unzip it".into());
    }
    let mut open = |entry: &str| {
        let length = all.length_of(entry)?;
        let (own_path, own_entry) = (path.to_owned(), entry.to_owned());
        let read = move |offset, count| archive(&own_path)?.read_part(&own_entry, offset, count as u64);
        let name = entry.rsplit(['/', '\\']).next().unwrap_or_default();
        // A lone entry may leave its corner to the archive's name.
        let name = if names.len() == 1 { format!("{name} {own_name}") } else { name.to_owned() };
        Raster::new(path.to_owned(), hgt_header(&name, length, read)?)
    };
    names.iter().map(|entry| open(entry).map_err(|why| format!("{entry:.200}, in it: {why}"))).collect()
}
