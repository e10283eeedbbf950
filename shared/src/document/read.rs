//! Reads rows back from a document or from a row's own file, one row at a time.

use std::{
    collections::BTreeMap,
    fmt,
    io::{self, BufRead},
    sync::Arc,
};

use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

use super::{IDENTITY_COLUMNS, TextFormat, json::compact};
use crate::{
    api::Gvk,
    row::{Origin, RowId},
};

/// A row as a file holds it.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredRow {
    /// Its identity. No file says whether the origin is `qualified`, so that is false.
    pub id: RowId,
    /// The cluster that wrote it; empty if that had no name.
    pub cluster: String,
    /// Its attributes, as a compact JSON object. From a table, each value is the text of a cell.
    pub attributes: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields<A> {
    target_namespace: String,
    target_name: String,
    namespace: String,
    name: String,
    #[serde(default)]
    group: String,
    version: String,
    kind: String,
    uid: String,
    #[serde(default)]
    item: String,
    #[serde(default)]
    cluster: String,
    attributes: A,
}

impl<A> Fields<A> {
    fn into_row(self, attributes: impl FnOnce(A) -> String) -> StoredRow {
        let origin = Origin {
            target_namespace: self.target_namespace,
            target_name: self.target_name,
            gvk: Gvk { group: self.group, version: self.version, kind: self.kind },
            ..Origin::default()
        };
        let id = RowId {
            origin: Arc::new(origin),
            namespace: self.namespace.into(),
            name: self.name.into(),
            uid: self.uid.into(),
            item: self.item.into(),
        };
        StoredRow { id, cluster: self.cluster, attributes: attributes(self.attributes) }
    }
}

impl StoredRow {
    /// Reads what [`super::row_file`] wrote. Any other text gives `None`.
    pub fn from_file(format: TextFormat, text: &[u8]) -> Option<Self> {
        if format == TextFormat::Yaml {
            let fields: Fields<Value> = from_yaml(text)?;
            return Some(fields.into_row(|attributes| attributes.to_string()));
        }
        serde_json::from_slice(text).ok().map(Self::from_json)
    }

    /// Reads a record of a table from its titles and cells. The identity ends with `cluster`.
    pub fn from_cells<'a>(cells: impl IntoIterator<Item = (&'a str, &'a str)>) -> Option<Self> {
        let (mut cells, mut identity) = (cells.into_iter(), serde_json::Map::new());
        while !identity.contains_key("cluster") {
            let (title, cell) = cells.next()?;
            identity.insert(title.into(), cell.into());
        }
        let attributes: BTreeMap<_, _> = cells.collect();
        identity.insert("attributes".into(), serde_json::to_string(&attributes).ok()?.into());
        let fields: Fields<String> = serde_json::from_value(identity.into()).ok()?;
        Some(fields.into_row(|attributes| attributes))
    }

    fn from_json(fields: Fields<Box<RawValue>>) -> Self {
        fields.into_row(|attributes| compact(attributes.get()))
    }
}

/// Calls `each` with every row of a document that [`super::write`] wrote.
///
/// Other text is an error of the kind `InvalidData`, which quotes nothing.
pub fn read(
    format: TextFormat,
    document: impl BufRead,
    each: &mut dyn FnMut(StoredRow),
) -> io::Result<()> {
    match format {
        TextFormat::Json | TextFormat::IndentedJson => {
            let mut json = serde_json::Deserializer::from_reader(document);
            json.deserialize_map(Items(each)).and_then(|()| json.end()).map_err(|_| malformed())
        }
        TextFormat::Ndjson => document.split(b'\n').try_for_each(|line| {
            each(StoredRow::from_file(format, &line?).ok_or_else(malformed)?);
            Ok(())
        }),
        TextFormat::Yaml => read_yaml(document, each),
        TextFormat::Csv => read_csv(document, each).ok_or_else(malformed),
    }
}

/// The parser's default limits are below what a row may hold.
pub(super) fn from_yaml<T: DeserializeOwned>(text: &[u8]) -> Option<T> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_depth: 136, max_nodes: 4_000_000, max_events: 8_000_000 },
    };
    serde_saphyr::from_slice_with_options(text, options).ok()
}

fn malformed() -> io::Error {
    io::ErrorKind::InvalidData.into()
}

/// Visits a JSON document, and then the array of its `items`.
struct Items<'a>(&'a mut dyn FnMut(StoredRow));

impl<'de> Visitor<'de> for Items<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a document")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
        let mut has_items = false;
        while let Some(key) = map.next_key::<String>()? {
            has_items |= key == "items";
            match &*key {
                "items" => map.next_value_seed(Items(self.0))?,
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        if has_items { Ok(()) } else { Err(de::Error::missing_field("items")) }
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut items: S) -> Result<(), S::Error> {
        while let Some(fields) = items.next_element()? {
            self.0(StoredRow::from_json(fields));
        }
        Ok(())
    }
}

impl<'de> de::DeserializeSeed<'de> for Items<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

/// Cuts the document at the start of each item, so that only one is parsed at a time.
fn read_yaml(document: impl BufRead, each: &mut dyn FnMut(StoredRow)) -> io::Result<()> {
    let mut lines = document.split(b'\n');
    loop {
        match &*lines.next().ok_or_else(malformed)?? {
            b"items:" => break,
            b"items: []" => return Ok(()),
            _ => {}
        }
    }
    let mut item = Vec::new();
    let mut finish = |item: &mut Vec<u8>| {
        each(StoredRow::from_file(TextFormat::Yaml, item).ok_or_else(malformed)?);
        item.clear();
        io::Result::Ok(())
    };
    for line in lines {
        let line = line?;
        match line.split_at_checked(4) {
            Some((b"  - ", rest)) => {
                if !item.is_empty() {
                    finish(&mut item)?;
                }
                item.extend(rest);
            }
            Some((b"    ", rest)) => item.extend(rest),
            None if line.is_empty() => {}
            _ => return Err(malformed()),
        }
        item.push(b'\n');
    }
    finish(&mut item)
}

fn read_csv(document: impl BufRead, each: &mut dyn FnMut(StoredRow)) -> Option<()> {
    let mut reader = csv::Reader::from_reader(document);
    let titles = reader.headers().ok().filter(|it| it.get(0) == Some(IDENTITY_COLUMNS[0]))?.clone();
    for record in reader.records() {
        let record = record.ok()?;
        each(StoredRow::from_cells(titles.iter().zip(record.iter().map(super::csv::plain_text)))?);
    }
    Some(())
}
