//! Typed, range-checked reads from buffers, with sparse substitution.

use glam::{Mat4, Vec4};
use gltf::json::accessor::ComponentType;
use gltf::json::{Index, buffer};

use super::document::Document;
use super::{Fault, pick, valid};

/// Evenly spaced elements, all known to lie within `bytes`.
#[derive(Clone, Copy)]
struct Elements<'a> {
    bytes: &'a [u8],
    stride: usize,
    scalar: ComponentType,
}

impl<'a> Elements<'a> {
    fn new(
        document: &'a Document,
        view: Index<buffer::View>,
        offset: u64,
        count: u64,
        scalar: ComponentType,
        width: usize,
    ) -> Result<Self, Fault> {
        let (bytes, stride) = document.view(view)?;
        let size = scalar.size() * width;
        let stride = stride.filter(|&stride| stride > 0).unwrap_or(size);
        let needed = (stride as u64).saturating_mul(count.saturating_sub(1)).saturating_add(size as u64);
        match bytes.get(offset as usize..).filter(|rest| count == 0 || needed <= rest.len() as u64) {
            Some(bytes) => Ok(Self { bytes, stride, scalar }),
            None => Err(format!("its {count} elements run past the end of buffer view {view}")),
        }
    }

    /// f64 holds every component type exactly.
    fn get(&self, element: usize, component: usize) -> f64 {
        let at = &self.bytes[element * self.stride + component * self.scalar.size()..];
        match self.scalar {
            ComponentType::I8 => (at[0] as i8).into(),
            ComponentType::U8 => at[0].into(),
            ComponentType::I16 => i16::from_le_bytes([at[0], at[1]]).into(),
            ComponentType::U16 => u16::from_le_bytes([at[0], at[1]]).into(),
            ComponentType::U32 => u32::from_le_bytes([at[0], at[1], at[2], at[3]]).into(),
            ComponentType::F32 => f32::from_le_bytes([at[0], at[1], at[2], at[3]]).into(),
        }
    }
}

/// What a normalised integer is divided by.
pub(super) fn full_scale(scalar: ComponentType) -> f64 {
    match scalar {
        ComponentType::I8 => 127.0,
        ComponentType::U8 => 255.0,
        ComponentType::I16 => 32_767.0,
        ComponentType::U16 => 65_535.0,
        ComponentType::U32 | ComponentType::F32 => 1.0,
    }
}

pub(super) struct Accessor<'a> {
    pub count: usize,
    width: usize,
    full_scale: Option<f64>,
    /// `None` reads as zeros.
    dense: Option<Elements<'a>>,
    /// Rising element numbers, and the values that replace those elements.
    sparse: Option<(Vec<usize>, Elements<'a>)>,
}

impl<'a> Accessor<'a> {
    /// Opens an accessor whose elements have one of these numbers of components.
    pub fn open(document: &'a Document, index: usize, widths: &[usize]) -> Result<Self, Fault> {
        let json = pick(&document.root.accessors, index, "accessor")?;
        Self::checked(document, json, widths).map_err(|fault| format!("accessor {index}: {fault}"))
    }

    fn checked(document: &'a Document, json: &gltf::json::Accessor, widths: &[usize]) -> Result<Self, Fault> {
        let scalar = valid(&json.component_type, "componentType")?.0;
        let width = valid(&json.type_, "type")?.multiplicity();
        if !widths.contains(&width) {
            return Err(format!("its elements have {width} components, where {} are needed", widths[0]));
        }
        let offset = json.byte_offset.map_or(0, |offset| offset.0);
        let dense =
            json.buffer_view.map(|view| Elements::new(document, view, offset, json.count.0, scalar, width));
        let sparse = json.sparse.as_ref().map(|sparse| {
            let (count, keys, values) = (sparse.count.0, &sparse.indices, &sparse.values);
            let key_type = valid(&keys.component_type, "componentType")?.0;
            let keys = Elements::new(document, keys.buffer_view, keys.byte_offset.0, count, key_type, 1)?;
            document.spend(count, size_of::<usize>())?;
            let keys: Vec<_> = (0..count as usize).map(|key| keys.get(key, 0) as usize).collect();
            if !keys.is_sorted() || keys.last().is_some_and(|&last| last as u64 >= json.count.0) {
                return Err("its sparse indices are out of order or out of range".to_owned());
            }
            Ok((
                keys,
                Elements::new(document, values.buffer_view, values.byte_offset.0, count, scalar, width)?,
            ))
        });
        Ok(Self {
            count: json.count.0 as usize,
            width,
            full_scale: json.normalized.then(|| full_scale(scalar)),
            dense: dense.transpose()?,
            sparse: sparse.transpose()?,
        })
    }

    fn component(&self, element: usize, component: usize) -> f64 {
        let replaced = self
            .sparse
            .as_ref()
            .and_then(|(keys, values)| Some((values, keys.binary_search(&element).ok()?)));
        let source = replaced.or(self.dense.as_ref().map(|dense| (dense, element)));
        source.map_or(0.0, |(elements, at)| elements.get(at, component))
    }

    /// An element below `count`. Components that it lacks are 1, as an absent alpha is.
    pub fn vector(&self, element: usize) -> Vec4 {
        let mut vector = Vec4::ONE;
        for component in 0..self.width {
            let raw = self.component(element, component);
            vector[component] = self.full_scale.map_or(raw, |full| (raw / full).max(-1.0)) as f32;
        }
        vector
    }

    /// An element of sixteen components, below `count`.
    pub fn matrix(&self, element: usize) -> Mat4 {
        Mat4::from_cols_array(&std::array::from_fn(|component| self.component(element, component) as f32))
    }

    /// A scalar element below `count`.
    pub fn integer(&self, element: usize) -> u32 {
        self.component(element, 0) as u32
    }

    /// Every element.
    pub fn vectors(&self, document: &Document) -> Result<Vec<Vec4>, Fault> {
        document.spend(self.count as u64, size_of::<Vec4>())?;
        Ok((0..self.count).map(|element| self.vector(element)).collect())
    }
}
