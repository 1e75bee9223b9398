//! All that the built-in plugins are made from, for plugins that go as deep as they do.
//!
//! Unlike the names that the manual shows, these may change from one release to the next.

pub use eyepoint_formats as formats;
pub use eyepoint_frame::*;

/// The clock, and the parts of a frame's record.
pub mod profiling {
    pub use eyepoint_profiling::{
        HostRecord, NodeRecord, Span, Stage, Stopwatch, ViewRecord, WindowRecord, now_s, process_cpu_s,
        span_between, stall, thread_cpu_s,
    };
}

/// Components, assets, articulation, the cull index and display lists.
pub mod scenegraph {
    pub use eyepoint_scenegraph::{
        AirportLights, AlphaMode, Animation, Answer, Articulated, Articulation, AssetChange, AssetId, Assets,
        Attitude, Band, Billboard, BoundingSphere, Bounds, BrickKey, BrickLayout, Bricks, CONTROLS, Calendar,
        Canvas, ChangeFeed, Channel, Circuit, Clamp, Clip, CloudKind, CloudLayer, Color, Combine,
        Compression, Contacts, Content, Crossing, CullIndex, Culler, Delivery, DisplayList, EARTH_RADIUS_M,
        Earth, Effect, Emitter, Environment, Error, ErrorKind, Eye, FlightControl, Footprint, Footprints,
        ForeignAsset, ForeignAssets, Frame, FrameLayout, FrameQueue, FrameSet, FrameWork, Frustum, Geodetic,
        Geoid, Head, Hidden, Hit, INSTANCES_PER_PAGE, Image, Instance, InstanceData, InstancePage,
        InstanceSet, Intake, Interpolation, Job, LONGEST_NAME_BYTES, Layers, Level, LightPoint, LodFade,
        LodRange, MOVER_BIT, Material, MaterialData, MaterialRecord, Mesh, MeshData, Model, ModelNodes, Moon,
        Needs, NodeKind, Origin, Overlay, OverlayList, Pacing, PackedMesh, Packing, Paged, PagedFile,
        Palette, Part, Particles, Pass, Pavement, Pin, PixelFormat, Place, PlacedFootprint, Playback,
        Portion, Pose, PreCullStage, Precipitation, Presence, Property, QuerySource, QuerySources, Remarks,
        Run, RunwaySurface, Segment, Sensor, Shader, ShaderText, Shape, Simd, Source, SphereSweep, Status,
        StreamPick, Struck, SubViewKind, Sun, Surroundings, Switch, SwitchMask, TerrainPatch, TerrainShadow,
        Texture, TextureData, TextureMap, TextureShape, TextureStream, ThermalClass, Threshold, Thresholds,
        Topology, Traffic, Vertex, View, ViewPlacement, Views, Weather, WeatherRegion, Weathering, Wind,
        WindAloft, WindowArea, WorldPoses, Wrap, mercator_turns, serde_pod, suggest,
    };
}

/// Windows' layouts, and the frames of streams.
pub mod render {
    pub use eyepoint_render::{Ring, Showing};
}

/// Loaders, the pager and readback.
pub mod streaming {
    pub use eyepoint_streaming::{
        Data, FilePager, HAND_OVER, LoadError, Loadable, Loader, Loaders, Pager, Picture, Progress, Readback,
        Streaming, Ticket, Tile, TileBudget, TileSource, Viewers, cannot_write, survive,
    };
}

/// Threads' priorities, processes, sockets and private files.
pub mod platform {
    pub use eyepoint_platform::{
        Interrupt, Placement, STATE_FOLDER_VARIABLE, Tick, ask_for_receive_buffer, cache_folder,
        create_private_file, create_private_folder, end_group, give_way, lower_priority, machine_name,
        open_private_file, send_without_waiting, shell, spawn_tied, state_folder,
    };
    #[cfg(feature = "cluster")]
    pub use eyepoint_platform::{LocalListener, LocalSockets, LocalStream};
}
