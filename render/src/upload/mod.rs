//! Puts assets on the GPU: fill a pixel buffer, copy, fence, flush, wait, publish.

mod job;
mod materials;
mod meshes;
mod staging;
mod streams;
mod video;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use eyepoint_scenegraph::{AssetId, Hull};
use glow::HasContext;
pub use job::Upload;
pub(crate) use job::upload_now;
use job::{Job, Room};
use materials::Materials;
use meshes::{Allocation, Arenas};
use rustc_hash::FxHashMap;
use staging::Staging;
use streams::Stream;
use video::Converter;

use crate::resident::{GpuMesh, Linked};
use crate::texture::GpuTexture;
use crate::user_shader::UserProgram;
use crate::{Compiled, Device, Fence, RenderError, Resident, SharedPrograms};

/// GPU memory that later tables do not name, but earlier ones may.
#[derive(Default)]
pub struct Retired(Vec<Memory>);

enum Memory {
    Mesh(Allocation),
    Texture(GpuTexture),
    Block((glow::Buffer, i32)),
    Buffer(glow::Buffer),
    Program(glow::Program),
    Stream(Box<Stream>),
    Shader(Arc<UserProgram>),
}

/// How an uploader works.
#[derive(Clone, Copy, Debug)]
pub struct UploadSetup {
    /// Its GPU's place among all.
    pub gpu: usize,
    /// How many GPUs each stream feeds.
    pub gpus: usize,
    /// Whether it copies from client memory, with no pixel buffers.
    pub is_direct: bool,
    /// For materials' samplers.
    pub anisotropy: f32,
}

/// Owns every GL object that the share group's contexts have in common. Every call must be given
/// the same device.
///
/// Work goes in batches: any number of steps, then [`seal`](Self::seal), [`land`](Self::land) and
/// [`announce_frames`](Self::announce_frames).
pub struct Uploader {
    setup: UploadSetup,
    staging: Staging,
    arenas: Arenas,
    materials: Materials,
    converter: Option<Converter>,
    allocations: FxHashMap<AssetId, Allocation>,
    first_copies: FxHashMap<AssetId, GpuTexture>,
    streams: Vec<(AssetId, Stream)>,
    /// Streams take turns, from this one on.
    next_stream: usize,
    job: Option<Job>,
    /// The next table to publish, and whether it differs from the last.
    table: Resident,
    has_changed: bool,
    retired: Retired,
    /// The streams' slots that this batch has filled.
    risen: Vec<(AssetId, usize)>,
}

impl Uploader {
    /// The table that there is before any upload.
    pub fn first_table(basics: SharedPrograms) -> Resident {
        Resident::new(basics.0)
    }

    /// Starts from [`first_table`](Self::first_table).
    pub fn new(device: &Device, basics: SharedPrograms, setup: UploadSetup) -> Result<Self, RenderError> {
        Ok(Self {
            setup,
            staging: Staging::new(device, setup.is_direct)?,
            arenas: Arenas::default(),
            materials: Materials::new(setup.anisotropy),
            converter: None,
            allocations: FxHashMap::default(),
            first_copies: FxHashMap::default(),
            streams: Vec::new(),
            next_stream: 0,
            job: None,
            table: Self::first_table(basics),
            has_changed: false,
            retired: Retired::default(),
            risen: Vec::new(),
        })
    }

    /// For a context that is lost or about to end: takes back the memory that streams' producers were lent in it.
    pub fn end_streams(&mut self) {
        self.streams.clear();
    }

    /// How many bytes have gone up.
    pub fn bytes_sent(&self) -> u64 {
        self.staging.bytes_sent
    }

    /// Whether a step can be taken without waiting for the GPU.
    pub fn has_room(&self, device: &Device) -> bool {
        self.staging.has_room(device)
    }

    /// Begins an upload. The last must have ended.
    pub fn begin(&mut self, device: &Device, upload: Upload) -> Result<(), RenderError> {
        self.job =
            Some(Job::new(device, upload, &mut self.arenas, |id| self.table.textures.get(&id).copied())?);
        Ok(())
    }

    /// Sends a slice of the upload that has begun. True if it has ended.
    pub fn step(&mut self, device: &Device) -> Result<bool, RenderError> {
        let Some(mut job) = self.job.take() else { return Ok(true) };
        if job.step(device, &mut self.staging)? {
            return self.enter(device, job).map(|()| true);
        }
        self.job = Some(job);
        Ok(false)
    }

    /// Leaves a mesh or texture that is half sent. True if that was the upload that had begun.
    pub fn abandon(&mut self) -> bool {
        let Some(job) = self.job.take_if(|job| matches!(job.upload, Upload::Mesh(..) | Upload::Texture(..)))
        else {
            return false;
        };
        self.retired.0.extend(match job.room {
            Room::Mesh(place) => Some(Memory::Mesh(place)),
            Room::Texture(texture) => Some(Memory::Texture(texture)),
            Room::None => None,
        });
        self.has_changed = true;
        true
    }

    /// Puts a finished upload in the next table.
    fn enter(&mut self, device: &Device, job: Job) -> Result<(), RenderError> {
        self.has_changed |= !matches!(job.upload, Upload::Brick { .. });
        match (job.upload, job.room) {
            (Upload::Mesh(id, mesh), Room::Mesh(place)) => {
                self.evict(id);
                let (buffers, topology, first_index) = (place.buffers, mesh.topology, place.indices.start);
                // `terrain.glsl` says what these coordinates are.
                let altitudes_m = mesh.vertices.iter().map(|it| it.uvs[1].y + it.uvs[1].x.max(0.0));
                let (index_count, summit_m) =
                    (place.indices.len() as u32, altitudes_m.fold(f32::MIN, f32::max).ceil() as i16);
                self.table
                    .meshes
                    .insert(id, GpuMesh { buffers, topology, first_index, index_count, summit_m });
                self.table.hulls.extend(Hull::of(&mesh).map(|hull| (id, Arc::new(hull))));
                self.allocations.insert(id, place);
            }
            (Upload::Texture(id, ..) | Upload::Atlas(id, _), Room::Texture(texture)) => {
                self.evict(id);
                self.first_copies.entry(id).or_insert(texture);
                self.table.textures.insert(id, texture);
            }
            (Upload::PageTable(id, _), Room::Texture(table)) => {
                self.retired.0.extend(self.table.page_tables.insert(id, table).map(Memory::Texture));
            }
            (Upload::Material(id, info), _) => {
                self.table.materials.insert(id, self.materials.upload(device, &mut self.staging, &info)?);
            }
            (Upload::CustomMaterial(id, info, bindings), _) => {
                let mut material = self.materials.upload(device, &mut self.staging, &info)?;
                material.custom =
                    Some(Arc::new(self.materials.upload_bindings(device, &mut self.staging, &bindings)?));
                self.table.materials.insert(id, material);
            }
            (Upload::Program(Compiled(linked)), _) => match linked {
                Linked::Surface(variant, program) => drop(self.table.surfaces.insert(variant, program)),
                Linked::User(id, program) => drop(self.table.shaders.insert(id, program)),
                Linked::Video(program) => self.converter = Some(Converter::new(device, program)?),
            },
            (Upload::Target(id, shape), _) => drop(self.table.targets.insert(id, shape)),
            (Upload::Stream(id, ring), _) => {
                ring.give_back(self.setup.gpu);
                self.streams.push((id, Stream::new(ring)));
            }
            (Upload::Evict(id), _) => self.evict(id),
            (Upload::Release(id), _) => self.release(id),
            _ => {}
        }
        Ok(())
    }

    fn evict(&mut self, id: AssetId) {
        self.table.meshes.remove(&id);
        self.table.hulls.remove(&id);
        self.retired.0.extend(self.allocations.remove(&id).map(Memory::Mesh));
        if let Some(&first) = self.first_copies.get(&id) {
            self.retired.0.extend(
                self.table.textures.insert(id, first).filter(|&old| old != first).map(Memory::Texture),
            );
        }
    }

    fn release(&mut self, id: AssetId) {
        self.evict(id);
        let table = &mut self.table;
        table.textures.remove(&id);
        table.targets.remove(&id);
        table.streams.remove(&id);
        let programs = table.surfaces.extract_if(|variant, _| variant.shader == Some(id));
        self.retired.0.extend(programs.map(|it| Memory::Program(it.1)));
        let material = table.materials.remove(&id);
        let memory = [
            self.first_copies.remove(&id).map(Memory::Texture),
            table.page_tables.remove(&id).map(Memory::Texture),
            material.as_ref().map(|material| Memory::Block(material.block)),
            material.and_then(|material| material.custom?.values).map(Memory::Buffer),
            table.shaders.remove(&id).map(Memory::Shader),
            self.streams.extract_if(.., |it| it.0 == id).next().map(|it| Memory::Stream(Box::new(it.1))),
        ];
        self.retired.0.extend(memory.into_iter().flatten());
    }

    /// Whether some stream has a frame to send.
    pub fn has_frames(&mut self, device: &Device) -> bool {
        self.streams.iter_mut().any(|(_, stream)| stream.has_work(device, self.setup.gpu))
    }

    /// Sends a slice of some stream's next frame. `None` if no stream has one, and otherwise whether
    /// that completed a frame.
    pub fn step_streams(&mut self, device: &Device) -> Result<Option<bool>, RenderError> {
        let count = self.streams.len();
        let mut turns = (self.next_stream..self.next_stream + count).map(|turn| turn % count);
        let Some(turn) = turns.find(|&turn| self.streams[turn].1.has_work(device, self.setup.gpu)) else {
            return Ok(None);
        };
        let (id, stream) = &mut self.streams[turn];
        if stream.make_room(device)? {
            self.table.streams.insert(*id, stream.frames);
            self.has_changed = true;
        }
        let risen = stream.step(device, &mut self.staging, self.converter.as_ref())?;
        self.risen.extend(risen.map(|slot| (*id, slot)));
        self.next_stream = turn + usize::from(risen.is_some());
        Ok(Some(risen.is_some()))
    }

    /// Ends a batch. No step may be taken until it has landed.
    pub fn seal(&self, device: &Device) -> Result<Fence, RenderError> {
        device.fence()
    }

    /// Waits for a batch. If it changed the table, returns the one to publish, and the memory to
    /// [`free`](Self::free) once no earlier table is held.
    pub fn land(
        &mut self,
        device: &Device,
        batch: Fence,
    ) -> Result<Option<(Resident, Retired)>, RenderError> {
        device.wait(batch)?;
        // With several GPUs, each needs the frame, so it is written to ordinary memory.
        for &(id, slot) in self.risen.iter().filter(|_| self.setup.gpus == 1 && !self.setup.is_direct) {
            if let Some((_, stream)) = self.streams.iter_mut().find(|it| it.0 == id)
                && !stream.ring.is_copied.load(Ordering::Relaxed)
            {
                // SAFETY: the batch's fence follows the slot's last step, and has just passed.
                unsafe { stream.lend_buffer(device, slot)? };
            }
        }
        device.check("uploading")?;
        Ok(std::mem::take(&mut self.has_changed)
            .then(|| (self.table.clone(), std::mem::take(&mut self.retired))))
    }

    /// Lets the frame loop show the frames that have landed. Their table must be published first.
    pub fn announce_frames(&mut self) {
        for (id, slot) in self.risen.drain(..) {
            self.streams
                .iter()
                .filter(|it| it.0 == id)
                .for_each(|it| it.1.ring.uploaded(slot, self.setup.gpus));
        }
    }

    /// Call only once no table that named it is held. False if it must be tried again later.
    pub fn free(&mut self, device: &Device, retired: &mut Retired) -> bool {
        let gl = &device.gl;
        while let Some(memory) = retired.0.pop() {
            match memory {
                Memory::Mesh(allocation) => self.arenas.free(device, allocation),
                Memory::Texture(texture) => texture.delete(gl),
                Memory::Block(block) => self.materials.free_blocks.push(block),
                // SAFETY: takes no pointers.
                Memory::Buffer(buffer) => unsafe { gl.delete_buffer(buffer) },
                // SAFETY: takes no pointers.
                Memory::Program(program) => unsafe { gl.delete_program(program) },
                Memory::Shader(shader) => {
                    // SAFETY: takes no pointers.
                    shader.by_window.iter().for_each(|it| unsafe { gl.delete_program(it.0) })
                }
                Memory::Stream(mut stream) => {
                    if !stream.try_delete(gl) {
                        retired.0.push(Memory::Stream(stream));
                        return false;
                    }
                }
            }
        }
        true
    }
}
