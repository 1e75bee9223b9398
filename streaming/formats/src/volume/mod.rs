//! Reads NRRD and raw volumes into a pyramid.

mod nrrd;
mod samples;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use eyepoint_scenegraph::{
    BrickLayout, Intake, ModelData, PixelFormat, Pose, RawLayout, SampleType, VolumeOptions,
};
use glam::{DAffine3, DMat3, UVec3};
pub(crate) use nrrd::data_files;
use samples::{Encoding, Samples, bytes_of};
use serde_json::{Value, json};

use crate::open_plain_file;
use crate::pyramid::{MOST_BYTES, Pyramid, encode};

const MOST_SIDE: u32 = 8192;
const MOST_STEPS: u64 = if cfg!(fuzzing) { 16 } else { 1 << 20 };
const DEFAULT_RATE_HZ: f64 = 10.0;

/// What a volume's files hold, and where.
struct Description {
    size: UVec3,
    steps: u64,
    sample: SampleType,
    big_endian: bool,
    /// Its columns are a voxel's sides, in metres and in a model file's axes.
    voxel_m: DMat3,
    encoding: Encoding,
    /// Each holds an equal share of the samples, from this offset on.
    files: Vec<(PathBuf, u64)>,
    lines_to_skip: u64,
    /// `None` puts the samples at the file's end.
    bytes_to_skip: Option<u64>,
}

impl Description {
    fn of_raw(path: &Path, raw: RawLayout) -> Result<Self, String> {
        let (_, length) = open_plain_file(path)?;
        let step_bytes = raw
            .size
            .as_u64vec3()
            .to_array()
            .into_iter()
            .fold(bytes_of(raw.sample) as u64, u64::saturating_mul);
        if length < step_bytes || !length.is_multiple_of(step_bytes) {
            let (size, sample) = (raw.size, raw.sample);
            return Err(format!(
                "its {length} bytes are not whole blocks of {size} {sample:?} samples; check its size and type"
            ));
        }
        Ok(Self {
            size: raw.size,
            steps: length / step_bytes.max(1),
            sample: raw.sample,
            big_endian: raw.big_endian,
            voxel_m: DMat3::from_diagonal(raw.spacing_m.as_dvec3()),
            encoding: Encoding::Raw,
            files: vec![(path.to_owned(), 0)],
            lines_to_skip: 0,
            bytes_to_skip: Some(0),
        })
    }

    /// How many samples there are, if that is within the limits.
    fn count(&self) -> Result<u64, String> {
        let (size, steps) = (self.size, self.steps);
        let fits =
            size.min_element() > 0 && size.max_element() <= MOST_SIDE && (1..=MOST_STEPS).contains(&steps);
        let count = fits
            .then(|| size.as_u64vec3().element_product() * steps)
            .filter(|count| count * bytes_of(self.sample) as u64 <= MOST_BYTES);
        if !self.voxel_m.determinant().is_normal() {
            return Err("its spacing is 0 or not a number; correct it".into());
        }
        let count = count.ok_or_else(|| format!("it claims {steps} × {size} voxels, but the limits are 1 to {MOST_SIDE} a side, {MOST_STEPS} time steps and 64 GiB; resample it"))?;
        if !(0..3).all(|axis| self.voxel_m.col(axis).length() * f64::from(size[axis]) < 1e9) {
            return Err("it is over the limit of 1e9 m across; correct its spacing or its units".into());
        }
        Ok(count)
    }
}

pub(crate) fn read(
    path: &Path,
    options: &VolumeOptions,
    intake: &mut Intake,
) -> Result<(ModelData, Value), String> {
    let found = options.raw.map_or_else(|| nrrd::describe(path), |raw| Description::of_raw(path, raw))?;
    let mut samples = Samples::open(&found, found.count()?)?;
    // Half floats hold 16-bit integers to one part in 2,048, and quartering keeps them in range.
    let (format, stored_per_value, seen_per_value) = match found.sample {
        SampleType::U8 => (PixelFormat::R8, 1.0, 1.0 / 255.0),
        SampleType::I8 | SampleType::U16 | SampleType::I16 => (PixelFormat::R16F, 0.25, 0.25),
        _ => (PixelFormat::R32F, 1.0, 1.0),
    };
    let (size, steps, rate_hz) = (found.size, found.steps as u32, options.rate_hz.unwrap_or(DEFAULT_RATE_HZ));
    let mut pyramid =
        Pyramid::new(path, BrickLayout { steps, rate_hz, ..BrickLayout::new(size, false, format) })?;
    let (mut low, mut high, slices) = (f32::INFINITY, f32::NEG_INFINITY, u64::from(size.z) * found.steps);
    for done in 0..slices {
        intake.progress(done as f32 / slices as f32)?;
        let mut slice = Vec::with_capacity((size.x * size.y) as usize * format.bytes());
        for _ in 0..size.y {
            samples.read(size.x as usize, |value| {
                // A sample that is not a number would spread through the filters.
                let value = if value.is_finite() { value } else { 0.0 };
                (low, high) = (low.min(value), high.max(value));
                encode(format, value * stored_per_value, &mut slice);
            })?;
        }
        pyramid.push(slice)?;
    }
    let drawable = intake.add_paged_volume(
        Arc::new(pyramid.finish()?),
        options.transfer.clone(),
        low..=high,
        seen_per_value,
    )?;
    let (scale, rotation, _) = DAffine3::from_mat3(found.voxel_m).to_scale_rotation_translation();
    let mut pose = Pose::IDENTITY.with_rotation(rotation.normalize());
    pose.scale = scale * size.as_dvec3();
    let size_m = pose.scale.abs().as_vec3().to_array();
    let facts = json!({ "size": size.to_array(), "steps": steps, "size_m": size_m, "values": [low, high] });
    Ok((ModelData::single(pose, drawable), facts))
}
