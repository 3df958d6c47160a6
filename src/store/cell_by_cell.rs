//! Reads a run with only one of its cells in memory at a time.

use std::{fmt, io::BufReader};

use serde::{
    Deserializer,
    de::{DeserializeSeed, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value};

use super::{BUFFER_BYTES, Error, RUN, Result, Store};
use crate::model::{Cell, Run};

const CELLS: &str = "cells";

impl Store {
    /// Hands each cell to `visit`, and returns the run without them. It is for a run that the index has
    /// read before, as it takes a newer format for damage.
    pub(super) fn visit_cells(&self, id: &str, visit: impl FnMut(Cell)) -> Result<Run> {
        let text = BufReader::with_capacity(BUFFER_BYTES, self.open_run(id)?);
        let rest = serde_json::Deserializer::from_reader(text).deserialize_map(Fields(visit));
        let run = rest.and_then(serde_json::from_value);
        Ok(Run {
            id: id.into(),
            ..run.map_err(|error| Error::damaged(id, RUN, error))?
        })
    }
}

/// Gives the fields of a run, with an empty list of cells.
struct Fields<F>(F);

impl<'de, F: FnMut(Cell)> Visitor<'de> for Fields<F> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a run")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = map.next_key::<String>()? {
            let value = if key == CELLS {
                map.next_value_seed(Cells(&mut self.0))?;
                Value::Array(Vec::new())
            } else {
                map.next_value()?
            };
            fields.insert(key, value);
        }
        Ok(fields.into())
    }
}

struct Cells<F>(F);

impl<'de, F: FnMut(Cell)> DeserializeSeed<'de> for Cells<F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, list: D) -> std::result::Result<(), D::Error> {
        list.deserialize_seq(self)
    }
}

impl<'de, F: FnMut(Cell)> Visitor<'de> for Cells<F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of cells")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> std::result::Result<(), A::Error> {
        while let Some(cell) = list.next_element()? {
            (self.0)(cell);
        }
        Ok(())
    }
}
