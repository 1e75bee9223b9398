//! The GL contexts that a run would get, and what they offer.

use eyepoint::{Error, ErrorKind};
use eyepoint_render::{Capabilities, Device, Feature};

use super::{Finding, attempt, trial_rig};

const UPDATE: &str = "update the GPU's driver, or use a GPU that has it";

struct Driver {
    name: String,
    is_software: bool,
    details: Vec<Finding>,
}

/// Details the window's driver, or else the first headless one that works. If there is any, it returns that
/// headless one's number.
pub(super) fn examine(has_display: bool, findings: &mut Vec<Finding>) -> Option<Option<u8>> {
    let mut chosen = None;
    let windowed = has_display.then_some(None).into_iter();
    for gpu in windowed.chain((0..eyepoint_platform::gpu_count().clamp(1, 64) as u8).map(Some)) {
        let (name, cost) = match gpu {
            None => ("window gpu".to_owned(), "runs can only be headless".to_owned()),
            Some(gpu) => (format!("headless gpu {gpu}"), format!("headless runs with `gpu = {gpu}` fail")),
        };
        match attempt(|| probe(gpu)) {
            Ok(driver) => {
                // Mesa lists its software renderer after the real GPUs, and there it is no lack.
                findings.push(Finding::new(name, &driver.name).lacking_if(
                    driver.is_software && gpu.is_none_or(|gpu| gpu == 0),
                    "the CPU draws, so only small windows hold their rate, and shadows, MSAA and HDR are off",
                    "install the GPU's driver, and unset LIBGL_ALWAYS_SOFTWARE",
                ));
                chosen.get_or_insert((gpu, driver.details));
            }
            Err(why) => {
                let cause = why.split_once("window `doctor`: ").map_or(&*why, |parts| parts.1);
                findings.push(Finding::failed(name, cause, &cost));
            }
        }
    }
    let (gpu, details) = chosen?;
    findings.extend(details);
    Some(gpu)
}

fn probe(gpu: Option<u8>) -> Result<Driver, Error> {
    let headless = gpu.is_some();
    let mut displays = eyepoint_platform::open(&trial_rig(gpu).settings().window_requests(headless), None)?;
    let pending_context = displays.windows[0].pending_context.take().expect("the rig has no nodes");
    let (current, device) = pending_context.enter().map_err(|why| ErrorKind::Graphics.error(why))?;
    let Capabilities { renderer, version, is_software, max_texture_px, max_3d_px, .. } = &device.capabilities;
    let max_samples = device.capabilities.samples_up_to(u32::MAX, false);
    let limits = format!("{max_samples}× MSAA, textures of {max_texture_px} px, 3D ones of {max_3d_px} px");
    let mut details = vec![Finding::new("gl version", version), Finding::new("gl limits", limits)];
    details.extend(Feature::ALL.iter().map(|it| feature(it, &device)));
    if !headless {
        details.push(swap_groups(current.set_swap_group(true)));
        current.set_swap_group(false);
    }
    Ok(Driver { name: format!("{renderer}, by {}", device.vendor()), is_software: *is_software, details })
}

fn feature(feature: &Feature, device: &Device) -> Finding {
    let extensions: Vec<_> = feature.extensions.iter().map(|&it| (it, device.has_extension(it))).collect();
    // GPUs that draw in tiles are those that offer only GLES, by and large.
    let is_wanted = !feature.is_for_tilers || device.capabilities.is_embedded;
    let finding = match (feature.is_in)(&device.capabilities) {
        true if extensions.iter().any(|it| it.1) => Finding::new(feature.name, "yes"),
        true => Finding::new(feature.name, "part of this API"),
        false if is_wanted => Finding::new(feature.name, "no").lacking(feature.cost, UPDATE),
        false => Finding::new(feature.name, "not needed without tiling"),
    };
    finding.with_extensions(extensions)
}

fn swap_groups(has_joined: bool) -> Finding {
    Finding::new("swap groups", if has_joined { "yes" } else { "no" })
        .with_extensions(vec![("GLX_NV_swap_group", has_joined)])
        .lacking_if(
            !has_joined,
            "several windows have only the software frame lock",
            "span the monitors with one window (`monitors`), or use X11 and a GPU that has swap groups",
        )
}
