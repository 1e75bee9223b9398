//! The shadow pass. A cascade is drawn only if no map has it already, whether another window has
//! drawn it in this frame or nothing in it has changed since the last.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use eyepoint_scenegraph::{CASCADES, DisplayList, Features, INSTANCES_PER_PAGE, MOVER_BIT};
use glam::UVec2;
use glow::HasContext;
use rustc_hash::FxHasher;

use super::stock::Stock;
use super::targets::{clear, set_scissor, set_viewport};
use crate::plan::Kind;
use crate::shadow_maps::{Map, ShadowMaps};
use crate::texture::{Format, GpuTexture};
use crate::variants::as_caster;
use crate::{Device, RenderError};

/// A map is freed once it has been passed over this often.
const MOST_PASSED_OVER: u32 = 1000;

/// A hash of all that a cascade's texels depend on.
pub(super) fn fingerprint(list: &DisplayList, stock: Stock) -> u64 {
    let (mut hasher, view, mut is_animated) = (FxHasher::default(), &list.view, false);
    hasher.write(bytemuck::bytes_of(&view.apex));
    hasher.write(bytemuck::bytes_of(&view.world_from_screen));
    hasher.write(bytemuck::cast_slice(&list.palettes));
    for run in &list.runs {
        let Some((features, material)) =
            as_caster(run.features).zip(stock.resident.materials.get(&run.material))
        else {
            continue;
        };
        let is_still = stock.resident.meshes.contains_key(&run.mesh);
        let map = material.maps[0]
            .filter(|_| features.has(Features::BASE_COLOR_MAP))
            .map(|it| stock.resident.textures.get(&it.0));
        // An app's shader may follow the time, and what is not in the table may be a stream or a target.
        is_animated |= features.has(Features::CUSTOM) || !is_still || matches!(map, Some(None));
        (run.mesh, run.material, run.count, map.flatten().map(|it| (it.name, it.is_reduced)))
            .hash(&mut hasher);
        for &reference in &list.references()[run.first as usize..][..run.count as usize] {
            let place = reference as usize;
            match reference & MOVER_BIT {
                0 => {
                    (list.pages[place / INSTANCES_PER_PAGE].id, place % INSTANCES_PER_PAGE).hash(&mut hasher)
                }
                _ => hasher.write(bytemuck::bytes_of(list.instance(reference))),
            }
        }
    }
    if is_animated {
        hasher.write(bytemuck::bytes_of(&list.ambience));
        hasher.write(bytemuck::cast_slice(&list.instance_data));
        stock.picks.iter().for_each(|pick| pick.sequence.hash(&mut hasher));
    }
    hasher.finish()
}

/// One window's use of the maps.
pub(super) struct ShadowPass {
    framebuffer: glow::Framebuffer,
    /// This frame's, each with the display list of its first cascade.
    held: Vec<(usize, Arc<GpuTexture>)>,
}

impl ShadowPass {
    pub fn new(device: &Device) -> Result<Self, RenderError> {
        let gl = &device.gl;
        // SAFETY: takes no pointers but the slice.
        unsafe {
            let framebuffer = gl.create_framebuffer()?;
            gl.bind_framebuffer(glow::FRAMEBUFFER, Some(framebuffer));
            gl.draw_buffers(&[glow::NONE]);
            gl.read_buffer(glow::NONE);
            Ok(Self { framebuffer, held: Vec::new() })
        }
    }

    pub fn map_of(&self, first_cascade: usize) -> Option<GpuTexture> {
        self.held.iter().find(|it| it.0 == first_cascade).map(|it| *it.1)
    }

    /// Call once the GPU has finished the frame.
    pub fn end_frame(&mut self) {
        self.held.clear();
    }

    /// Gets a map with these cascades, and has `draw` fill the viewport for each that it lacks.
    pub fn provide(
        &mut self,
        device: &Device,
        maps: &ShadowMaps,
        (first_cascade, side_px, wanted): (usize, u32, [u64; CASCADES]),
        mut draw: impl FnMut(usize) -> Result<(), RenderError>,
    ) -> Result<(), RenderError> {
        // Other windows wait here while this one issues what they would otherwise issue too.
        let (mut maps, gl) = (maps.0.lock(), &device.gl);
        maps.iter_mut().for_each(|map| map.passed_over += 1);
        for mut map in maps.extract_if(.., |map| map.passed_over > MOST_PASSED_OVER && map.is_free()) {
            map.drop_fence(device)?;
            map.texture.delete(gl);
        }
        let kept = |map: &Map| {
            map.fingerprints.iter().zip(wanted).filter(|(has, wanted)| **has == Some(*wanted)).count()
        };
        let usable = (0..maps.len())
            .filter(|&at| maps[at].side_px == side_px && (maps[at].is_free() || kept(&maps[at]) == CASCADES));
        let map = match usable.max_by_key(|&at| kept(&maps[at])) {
            Some(at) => &mut maps[at],
            None => {
                let format = Format::depth(device.capabilities.supports_clip_control);
                let texture = Arc::new(GpuTexture::flat(device, format, UVec2::splat(2 * side_px))?);
                maps.push_mut(Map {
                    texture,
                    side_px,
                    fingerprints: [None; CASCADES],
                    drawn: None,
                    passed_over: 0,
                })
            }
        };
        map.passed_over = 0;
        if kept(map) < CASCADES {
            map.drop_fence(device)?;
            self.attach(gl, Some(*map.texture));
            for (cascade, fingerprint) in wanted.into_iter().enumerate() {
                if map.fingerprints[cascade].replace(fingerprint) != Some(fingerprint) {
                    let [corner, size] =
                        [UVec2::new(cascade as u32 % 2, cascade as u32 / 2) * side_px, UVec2::splat(side_px)];
                    set_scissor(gl, Some([corner, size]));
                    clear(device, Kind::Depth, [0.0; 4]);
                    set_scissor(gl, None);
                    set_viewport(gl, corner, size);
                    draw(cascade)?;
                }
            }
            self.attach(gl, None);
            map.drawn = Some(device.fence()?);
        } else if let Some(drawn) = &map.drawn {
            device.order_after(drawn)?;
        }
        self.held.push((first_cascade, map.texture.clone()));
        Ok(())
    }

    fn attach(&self, gl: &glow::Context, texture: Option<GpuTexture>) {
        // SAFETY: takes no pointers.
        unsafe {
            gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, Some(self.framebuffer));
            gl.framebuffer_texture_2d(
                glow::DRAW_FRAMEBUFFER,
                glow::DEPTH_ATTACHMENT,
                glow::TEXTURE_2D,
                texture.map(|it| it.name),
                0,
            );
        }
    }
}
