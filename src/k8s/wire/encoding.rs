//! The two encodings in which the API server sends objects.

use serde::de::DeserializeOwned;
use serde_json::{Result, Value};

use super::protobuf::{self, Shape};
use super::{Object, decode};

#[derive(Clone, Copy)]
pub enum Encoding {
    Json,
    Protobuf(&'static Shape),
}

impl Encoding {
    fn decode<T: DeserializeOwned>(self, bytes: &[u8]) -> Result<T> {
        match self {
            Self::Json => serde_json::from_slice(bytes),
            Self::Protobuf(shape) => protobuf::decode(shape, bytes),
        }
    }

    /// One bad object must not fail the list that it is in, so its stand-in takes its place.
    pub fn decode_or_outline<T: Object>(self, bytes: &[u8]) -> Result<T> {
        self.decode(bytes).or_else(|error| {
            let with_path =
                self.decode::<Value>(bytes).ok().and_then(|it| decode::<T>("", &it).err());
            let why = with_path.map_or(error.to_string(), |why| why.to_string());
            Ok(T::unreadable(self.decode(bytes)?, why))
        })
    }
}
