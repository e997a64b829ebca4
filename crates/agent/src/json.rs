//! A JSON object whose values are parsed lazily, on access.
//!
//! A field that is never accessed is skipped, so neither its size nor its type can cause an error.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::input::{BOM, PayloadError};

/// An object's members in source order. Each value is a slice of the original text.
#[derive(Default)]
pub(crate) struct LazyObject<'a>(pub Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'a> LazyObject<'a> {
    /// Returns the value of `key` if it is a `T`. As in JavaScript, the last duplicate key is used.
    pub fn get<T: Deserialize<'a>>(&self, key: &str) -> Option<T> {
        let (_, value) = self.0.iter().rfind(|(name, _)| name == key)?;
        serde_json::from_str(value.get()).ok()
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.0.iter().any(|(name, _)| name == key)
    }

    pub fn get_string(&self, key: &str) -> Option<String> {
        self.get(key).map(|LossyString(text)| text.into_owned())
    }

    /// Returns the string value of `key`, or `None` if it is absent or empty.
    pub fn get_non_empty(&self, key: &str) -> Option<String> {
        self.get_string(key).filter(|text| !text.is_empty())
    }

    /// Returns the string value of the required tool argument `key`, or an error if it is absent.
    pub fn require_string(&self, key: &'static str) -> Result<String, PayloadError> {
        self.get_string(key).ok_or(PayloadError::MissingArgument(key))
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.get(key) == Some(true) || self.get_string(key).is_some_and(|text| text == "true")
    }
}

impl<'de> Deserialize<'de> for LazyObject<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ObjectVisitor)
    }
}

struct ObjectVisitor;

impl<'de> Visitor<'de> for ObjectVisitor {
    type Value = LazyObject<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((LossyString(key), value)) = map.next_entry()? {
            members.push((key, value));
        }
        Ok(LazyObject(members))
    }
}

/// A string decoded from bytes: JavaScript can send an unpaired surrogate, which `String` rejects.
struct LossyString<'a>(Cow<'a, str>);

impl<'de> Deserialize<'de> for LossyString<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(LossyStringVisitor)
    }
}

struct LossyStringVisitor;

impl<'de> Visitor<'de> for LossyStringVisitor {
    type Value = LossyString<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
        Ok(LossyString(String::from_utf8_lossy(bytes)))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(LossyString(String::from_utf8_lossy(bytes).into_owned().into()))
    }
}

pub(crate) fn parse_object(text: &str) -> Result<LazyObject<'_>, PayloadError> {
    serde_json::from_str(text.trim_start_matches(BOM)).map_err(PayloadError::Malformed)
}
