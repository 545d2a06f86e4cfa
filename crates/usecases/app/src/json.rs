//! An answer that is written as JSON once, and sent to many readers.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

use crate::{Failure, Result};

/// A `T`, already written as JSON.
#[derive(Debug)]
pub struct Json<T>(Arc<RawValue>, PhantomData<fn() -> T>);

impl<T: Serialize> Json<T> {
    pub fn of(value: &T) -> Result<Self> {
        Self::written_from(value)
    }
}

impl<T> Json<T> {
    /// Writes a value of another type, which has the same JSON form as a `T`.
    pub(crate) fn written_from(value: &impl Serialize) -> Result<Self> {
        Ok(Self(to_raw_value(value).map_err(Failure::bug)?.into(), PhantomData))
    }

    pub fn bytes(&self) -> usize {
        self.0.get().len()
    }
}

impl<T> Clone for Json<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T> Serialize for Json<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<T: JsonSchema> JsonSchema for Json<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn schema_id() -> Cow<'static, str> {
        T::schema_id()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}
