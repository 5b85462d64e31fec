//! An Avro body as the JSON that the same record would have been.

use std::collections::HashMap;

use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::types::Value as Datum;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::{MAX_RECORD_BYTES, Result, Unreadable, connect};

pub struct Avro {
    root: Schema,
    references: Vec<Schema>,
    /// The schema as written, since the parsed one lacks Kafka Connect's type names.
    written: Value,
    /// Its records, by their names without a namespace.
    records: HashMap<String, Value>,
}

impl Avro {
    pub fn parse(text: &str, references: &[String]) -> anyhow::Result<Self> {
        // A few bytes can announce a huge list.
        apache_avro::util::max_allocation_bytes(4 * MAX_RECORD_BYTES);
        let mut records = HashMap::new();
        for text in references.iter().map(String::as_str).chain([text]) {
            collect_records(&serde_json::from_str(text)?, &mut records);
        }
        let (root, references) = Schema::parse_str_with_list(text, references)?;
        Ok(Self { root, references, written: serde_json::from_str(text)?, records })
    }

    pub fn read(&self, mut body: &[u8]) -> Result<Value> {
        let schemas = self.references.iter().chain([&self.root]).collect();
        let reader = GenericDatumReader::builder(&self.root).writer_schemata(schemas).and_then(|reader| reader.build());
        // The library's own message may quote the record.
        match reader.and_then(|reader| reader.read_value(&mut body)) {
            Ok(datum) if body.is_empty() => Ok(self.json(datum, &self.written)),
            _ => Err(Unreadable::new("its Avro body does not fit the schema that it names, or is past a limit")),
        }
    }

    fn json(&self, datum: Datum, schema: &Value) -> Value {
        let schema = schema.as_str().and_then(|name| self.records.get(short(name))).unwrap_or(schema);
        let named = |name: &str, number: i64| connect::logical(name, &number.into(), &Value::Null).unwrap_or_default();
        let value = match datum {
            Datum::Union(branch, datum) => return self.json(*datum, &schema[branch as usize]),
            Datum::Record(fields) => {
                let field = |(at, (name, datum))| (name, self.json(datum, &schema["fields"][at]["type"]));
                fields.into_iter().enumerate().map(field).collect()
            }
            Datum::Array(items) => items.into_iter().map(|item| self.json(item, &schema["items"])).collect(),
            Datum::Map(entries) => {
                let mut map: Value =
                    entries.into_iter().map(|(key, v)| (key, self.json(v, &schema["values"]))).collect();
                map.sort_all_objects();
                map
            }
            Datum::Bytes(bytes) | Datum::Fixed(_, bytes) => BASE64_STANDARD.encode(bytes).into(),
            Datum::Decimal(decimal) => {
                let encoded = BASE64_STANDARD.encode(Vec::try_from(decimal).unwrap_or_default()).into();
                connect::decimal(&encoded, schema.get("scale").unwrap_or(&0.into())).unwrap_or(encoded)
            }
            Datum::BigDecimal(decimal) => decimal.to_scientific_notation().into(),
            Datum::Date(days) => named("io.debezium.time.Date", days.into()),
            Datum::TimestampMillis(n) | Datum::LocalTimestampMillis(n) => named("io.debezium.time.Timestamp", n),
            Datum::TimestampMicros(n) | Datum::LocalTimestampMicros(n) => named("io.debezium.time.MicroTimestamp", n),
            Datum::TimestampNanos(n) | Datum::LocalTimestampNanos(n) => named("io.debezium.time.NanoTimestamp", n),
            // JSON has no NaN.
            other => other.try_into().unwrap_or_default(),
        };
        let name = schema["connect.name"].as_str();
        name.and_then(|name| connect::logical(name, &value, &schema["connect.parameters"])).unwrap_or(value)
    }
}

fn short(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

fn collect_records(schema: &Value, records: &mut HashMap<String, Value>) {
    if let Some(name) = schema["name"].as_str().filter(|_| schema["type"] == "record") {
        records.insert(short(name).to_owned(), schema.clone());
    }
    let fields = schema.as_object().into_iter().flat_map(|schema| schema.values());
    fields.chain(schema.as_array().into_iter().flatten()).for_each(|inner| collect_records(inner, records));
}
