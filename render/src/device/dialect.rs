//! The GLSL that a driver speaks.

/// What a driver changes in the text of our shaders.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dialect {
    pub is_embedded: bool,
    pub has_log_depth: bool,
    pub has_sample_mask: bool,
    /// How many slices of the cloud table one pass fills: 4 or 8.
    pub cloud_slices: u32,
}

impl Dialect {
    /// What goes before a stage's source: a version, precisions, and the stage as a symbol.
    pub fn preamble(self, stage: &str) -> String {
        let (version, extension) = match self.is_embedded {
            true => ("300 es", "GL_OES_sample_variables"),
            false => ("330 core", "GL_ARB_sample_shading"),
        };
        let extension = (self.has_sample_mask && stage == "FRAGMENT")
            .then(|| format!("#extension {extension} : enable\n"));
        let precisions = ["float", "int", "sampler2D", "usampler2D", "sampler3D", "sampler2DArray"]
            .map(|kind| format!("precision highp {kind};\n"));
        format!(
            "#version {version}\n{}#define {stage}\n{}",
            extension.unwrap_or_default(),
            precisions.concat()
        )
    }
}
