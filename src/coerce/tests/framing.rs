use serde_json::json;

use super::*;

fn framed(id: u8, body: &[u8]) -> Vec<u8> {
    [&[0, 0, 0, 0, id], body].concat()
}

fn read(message: Message, schemas: &Schemas) -> Result<Draft> {
    let Coerced::Records(mut drafts) = coercer("").message_with(&message, schemas, now())? else { panic!("skipped") };
    Ok(drafts.remove(0))
}

fn avro(schema: Value, references: &[String]) -> Schema {
    Schema::parse(None, &schema.to_string(), references)
}

#[test]
fn a_json_body_needs_no_schema() {
    let payload = framed(1, br#"{"subject": "u1", "text": "Hi"}"#);
    let message = Message { payload: Some(&payload), ..Message::default() };
    assert_eq!(message.schemas(&Schemas::new()), []);
    assert_eq!(read(message, &Schemas::new()).unwrap().content.text, "Hi");
}

#[test]
fn a_debezium_change_in_avro_reads_like_one_in_json() {
    let record = |name: &str, fields: Value| json!({"type": "record", "name": name, "fields": fields});
    let source = record("Source", json!([{"name": "table", "type": "string"}])).to_string();
    let row = record(
        "Value",
        json!([{"name": "no", "type": "int"},
        {"name": "born", "type": ["null", {"type": "int", "connect.name": "io.debezium.time.Date"}]},
        {"name": "fee", "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}},
        {"name": "updated_at", "type": {"type": "long", "logicalType": "timestamp-millis"}}]),
    );
    let envelope = record(
        "Envelope",
        json!([{"name": "before", "type": ["null", row]},
        {"name": "after", "type": ["null", "Value"]}, {"name": "source", "type": "Source"}, {"name": "op", "type": "string"}]),
    );
    let (key, payload) = (framed(1, b"\x06"), framed(2, b"\x00\x02\x06\x02\x02\x04\x04\xd2\xd0\x0f\x0ausers\x02c"));
    let message = Message { key: Some(&key), payload: Some(&payload), headers: &[] };
    let ids = message.schemas(&Schemas::new());
    assert_eq!(ids, [SchemaId::Number(1), SchemaId::Number(2)]);
    assert!(read(message, &Schemas::new()).unwrap_err().to_string().contains("input.registry.url"));

    let key_schema = avro(record("Key", json!([{"name": "no", "type": "int"}])), &[]);
    let schemas = Schemas::from([(ids[0], key_schema), (ids[1], avro(envelope, &[source]))]);
    let draft = read(message, &schemas).unwrap();
    assert_eq!((subject(&draft), draft.name.as_deref()), (Some("3"), Some("users/3")));
    assert_eq!(
        data(&draft),
        json!({"no": 3, "born": "1970-01-02", "fee": 12.34, "updated_at": "1970-01-01T00:00:01Z"})
    );
    for length in 5..payload.len() {
        let cut = read(Message { payload: Some(&payload[..length]), ..message }, &schemas);
        assert!(cut.unwrap_err().to_string().contains("does not fit"), "{length}");
    }
}

#[test]
fn protobuf_is_refused_by_name() {
    let guid = [1; 17];
    let message = Message { key: None, payload: Some(b"\x0a\x02Hi"), headers: &[("__value_schema_id", &guid)] };
    let schemas = Schemas::from([(SchemaId::Guid([1; 16]), Schema::parse(Some("PROTOBUF"), "", &[]))]);
    assert!(read(message, &schemas).unwrap_err().to_string().starts_with("it is Protobuf"));
    let typed = Message { headers: &[("content-type", b"application/x-protobuf")], ..message };
    assert!(read(typed, &Schemas::new()).unwrap_err().to_string().starts_with("it is Protobuf"));
}
