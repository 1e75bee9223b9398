//! What several examples share.

pub mod cigi;
pub mod glb;
pub mod mountains;
