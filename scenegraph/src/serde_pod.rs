//! Serialises plain arrays as their bytes, which is many times faster than number by number.

use bytemuck::Pod;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

const _: () = assert!(cfg!(target_endian = "little"), "the bytes are read as little-endian");

/// For `#[serde(with)]` on a vector.
pub fn serialize<T: Pod, S: Serializer>(values: &[T], to: S) -> Result<S::Ok, S::Error> {
    to.serialize_bytes(bytemuck::cast_slice(values))
}

/// The reverse of [`serialize`].
pub fn deserialize<'de, T: Pod, D: Deserializer<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    <&[u8]>::deserialize(from).map(bytemuck::pod_collect_to_vec)
}

pub(crate) mod one {
    use super::{Deserialize, Deserializer, Error, Pod, Serializer};

    pub fn serialize<T: Pod, S: Serializer>(value: &T, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(bytemuck::bytes_of(value))
    }

    pub fn deserialize<'de, T: Pod, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
        bytemuck::try_pod_read_unaligned(<&[u8]>::deserialize(from)?).map_err(D::Error::custom)
    }
}

pub(crate) mod nested {
    use super::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(parts: &[Vec<u8>], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(parts.iter().map(|part| serde_bytes::Bytes::new(part)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Vec<u8>>, D::Error> {
        Ok(Vec::<&[u8]>::deserialize(from)?.into_iter().map(<[u8]>::to_vec).collect())
    }
}
