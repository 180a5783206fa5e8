use serde_json::Value;

use super::*;
use crate::{object, path};

fn to_serde_value(node: Node) -> Value {
    if node.is_object() {
        Value::Object(
            node.members()
                .map(|(key, value)| (key.to_string_lossy(), to_serde_value(value)))
                .collect(),
        )
    } else if node.is_array() {
        assert_eq!(node.array_len(), node.items().count());
        let mut escaped = Vec::new();
        node.append_escaped(&mut escaped);
        assert_eq!(
            JsString::from_escaped(&escaped).to_string(),
            node.items().map(Node::to_string_lossy).collect::<String>()
        );
        Value::Array(node.items().map(to_serde_value).collect())
    } else if node.is_string() {
        node.to_string_lossy().into()
    } else {
        serde_json::from_slice(node.raw()).unwrap()
    }
}

fn generate_value(rng: &mut fastrand::Rng, depth: u32) -> Value {
    let generate_string = |rng: &mut fastrand::Rng| -> Value {
        let length = if rng.u8(..8) == 0 {
            rng.usize(..200)
        } else {
            rng.usize(..6)
        };
        (0..length)
            .map(|_| {
                rng.choice("ab,]\"\\\\\n\r\u{1}你🌱 nt".chars().collect::<Vec<_>>())
                    .unwrap()
            })
            .collect::<String>()
            .into()
    };
    match rng.u8(..if depth > 3 { 5 } else { 7 }) {
        0 => generate_string(rng),
        1 => rng
            .choice([Value::Null, true.into(), false.into(), (-1.5).into()])
            .unwrap(),
        2 => rng.i64(-99..99).into(),
        3 => (0..rng.usize(..60)).map(|_| generate_string(rng)).collect(),
        4 => (0..rng.usize(..90))
            .map(|_| Value::from(rng.u64(..) >> rng.u32(8..64)))
            .collect(),
        5 => (0..rng.usize(..4))
            .map(|_| generate_value(rng, depth + 1))
            .collect(),
        _ => Value::Object(
            (0..rng.usize(..4))
                .map(|_| {
                    (
                        generate_string(rng).to_string(),
                        generate_value(rng, depth + 1),
                    )
                })
                .collect(),
        ),
    }
}

#[test]
fn agrees_with_serde_json_on_valid_and_corrupted_texts() {
    let mut rng = fastrand::Rng::with_seed(1);
    for iteration in 0..40_000 {
        let value = generate_value(&mut rng, 0);
        let mut text = if iteration % 8 == 0 {
            serde_json::to_vec_pretty(&value)
        } else {
            serde_json::to_vec(&value)
        }
        .unwrap();
        assert_eq!(
            to_serde_value(Document::parse(&text).unwrap().root()),
            value
        );
        let offset = rng.usize(..text.len());
        match rng.u8(..3) {
            0 => drop(text.remove(offset)),
            1 => text.insert(offset, rng.choice(*b"\"\\,0]u \n[x").unwrap()),
            _ => text.truncate(offset),
        }
        let expected = serde_json::from_slice::<serde::de::IgnoredAny>(&text).is_ok();
        assert_eq!(
            Document::parse(&text).is_ok(),
            expected,
            "{}",
            String::from_utf8_lossy(&text)
        );
    }
}

#[test]
fn lone_surrogates_and_deep_nesting_are_ordinary_data() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let row = format!(r#"{{"a":"x\ud83d","deep":{deep},"\udc00":1}}"#);
    let document = Document::parse(row.as_bytes()).unwrap();
    let mut text = document.root().get("a").text().unwrap();
    assert_eq!(text.to_json(), r#""x\ud83d""#);
    assert_eq!(serde_json::to_string(&text).unwrap(), r#""x\ud83d""#);
    assert!(document.root().has_lone_surrogate());
    assert_ne!(document.root().digest(), Digest::NONE);
    text.push(JsString::unescape(br#""\ude00!""#).as_bytes());
    assert_eq!(text.to_string(), "x😀!");
}

#[test]
fn an_edit_keeps_key_order_and_number_notation() {
    let document =
        Document::parse(br#"{"z":0.000001,"a":{"k":1,"k":2,"list":["x","y"]},"removed":1}"#)
            .unwrap();
    assert_eq!(document.root().get_path(&path!(a.k)).as_u64(), Some(2));
    let mut editor = JsonEditor::from(document.root());
    editor.set(&path!(a.list[1]), "\"").unwrap();
    editor.set(&path!(new), object! {"n": 1u64}).unwrap();
    editor.set(&path!(new.n), true).unwrap();
    editor.remove(&path!(removed)).unwrap();
    assert_eq!(
        editor.to_bytes(),
        br#"{"z":0.000001,"a":{"k":1,"k":2,"list":["x","\""]},"new":{"n":true}}"#
    );
}

#[test]
fn digests_ignore_key_order_escapes_and_number_notation() {
    let digest = |text: &str| Document::parse(text.as_bytes()).unwrap().root().digest();
    assert_eq!(
        digest(r#"{"a":"\u4f60\/","b":[1,2]}"#),
        digest(r#"{ "b":[1.0, 2], "a":"你/" }"#)
    );
    assert_ne!(digest(r#"{"a":1,"b":2}"#), digest(r#"{"a":2,"b":1}"#));
}
