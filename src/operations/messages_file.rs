//! Parsing a messages file: the `messages` of a chat completion request, as a JSON array or as JSON Lines.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::error::{Error, ErrorCode};
use crate::json::JsString;
use crate::messages::InsertMessage as Message;

/// A prompt and its reply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Exchange {
    /// The user's text.
    pub prompt: JsString,
    /// The reasoning that precedes the reply.
    pub reasoning: Option<JsString>,
    /// The assistant's text.
    pub reply: JsString,
}

/// The members of a message. Others, such as `name` and `refusal`, are ignored.
#[derive(Deserialize)]
struct RawMessage<'t> {
    role: String,
    #[serde(borrow)]
    content: Option<&'t RawValue>,
    #[serde(borrow, alias = "reasoning")]
    reasoning_content: Option<&'t RawValue>,
    #[serde(borrow)]
    tool_calls: Option<Vec<&'t RawValue>>,
}

/// A whole request, or one line of a fine-tuning file.
#[derive(Deserialize)]
struct RawRequest<'t> {
    #[serde(borrow)]
    messages: Vec<&'t RawValue>,
}

/// An item of a `content` array.
#[derive(Deserialize)]
struct TextPart {
    text: JsString,
}

fn build_error(message: Message) -> Error {
    ErrorCode::BadInput
        .with_message(message)
        .with_hint(Message::MessagesSyntaxHint)
}

/// Returns the error for `value`, which is a slice of `text`.
fn build_line_error(text: &str, value: &RawValue, cause: Message) -> Error {
    let offset = value.get().as_ptr().addr() - text.as_ptr().addr();
    build_error(Message::AtLine {
        line: text[..offset].matches('\n').count() + 1,
        cause: cause.into(),
    })
}

/// Returns the messages in `text`, whose top-level values are messages, arrays of messages or requests.
fn split_messages(text: &str) -> Result<Vec<&RawValue>, Error> {
    let mut messages = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value.map_err(|error| {
            let cause = error.to_string();
            build_error(Message::InvalidJson { cause })
        })?;
        if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(value.get()) {
            messages.extend(items);
        } else if let Ok(request) = serde_json::from_str::<RawRequest>(value.get()) {
            messages.extend(request.messages);
        } else {
            messages.push(value);
        }
    }
    Ok(messages)
}

/// Parses `value`, a string or an array of text parts. Returns `None` if it is absent or blank.
fn parse_text(value: Option<&RawValue>, member: &'static str) -> Result<Option<JsString>, Message> {
    let Some(json) = value.map(RawValue::get) else {
        return Ok(None);
    };
    let text = if json.starts_with('[') {
        serde_json::from_str::<Vec<TextPart>>(json).map(|parts| {
            let texts: Vec<&[u8]> = parts.iter().map(|part| part.text.as_bytes()).collect();
            JsString::from(texts.join(&b'\n'))
        })
    } else {
        serde_json::from_str::<JsString>(json)
    };
    let text = text.map_err(|_| Message::ContentNotText { member })?;
    Ok((!text.is_blank()).then_some(text))
}

/// Returns the content and the reasoning of the message `value`, which must have `expected_role`.
fn parse_message(
    value: &RawValue,
    expected_role: &'static str,
) -> Result<(JsString, Option<JsString>), Message> {
    let message: RawMessage =
        serde_json::from_str(value.get()).map_err(|_| Message::NotAMessage)?;
    let role = message.role.trim().to_lowercase();
    if role != "user" && role != "assistant" {
        return Err(Message::UnsupportedRole { role });
    }
    if role != expected_role {
        return Err(Message::UnexpectedRole {
            role,
            expected_role,
        });
    }
    if message.tool_calls.is_some_and(|calls| !calls.is_empty()) {
        return Err(Message::HasToolCalls);
    }
    let reasoning = parse_text(message.reasoning_content, "reasoning_content")?;
    if role == "user" && reasoning.is_some() {
        return Err(Message::ReasoningInPrompt);
    }
    let member = "content";
    let content = parse_text(message.content, member)?.ok_or(Message::BlankText { member })?;
    Ok((content, reasoning))
}

/// Parses the decoded `text` of a messages file into at least one exchange. An error has the line of its message.
pub fn parse_messages_file(text: &str) -> Result<Vec<Exchange>, Error> {
    let parse = |value, role| {
        parse_message(value, role).map_err(|cause| build_line_error(text, value, cause))
    };
    let mut exchanges = Vec::new();
    for pair in split_messages(text)?.chunks(2) {
        let (prompt, _) = parse(pair[0], "user")?;
        let Some(&reply_value) = pair.get(1) else {
            return Err(build_line_error(text, pair[0], Message::MissingReply));
        };
        let (reply, reasoning) = parse(reply_value, "assistant")?;
        exchanges.push(Exchange {
            prompt,
            reasoning,
            reply,
        });
    }
    if exchanges.is_empty() {
        return Err(build_error(Message::NoMessages));
    }
    Ok(exchanges)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROMPT: &str = r#"{"role":"user","content":"问"}"#;
    const REPLY: &str = r#"{"role":"assistant","content":"a\nb","reasoning_content":"why"}"#;

    #[test]
    fn arrays_lines_requests_and_text_parts_give_the_same_exchange() {
        let parts = r#"{"role":"Assistant ","reasoning":"why","tool_calls":null,
            "content":[{"type":"text","text":"a"},{"type":"text","text":"b"}]}"#;
        let expected = [Exchange {
            prompt: "问".into(),
            reasoning: Some("why".into()),
            reply: "a\nb".into(),
        }];
        for text in [
            format!("[{PROMPT},\n{REPLY}]"),
            format!("\n{PROMPT}\n\n{REPLY}\n"),
            format!(r#"{{"model":"m","messages":[{PROMPT},{REPLY}]}}"#),
            format!("{PROMPT}\n{parts}"),
        ] {
            assert_eq!(parse_messages_file(&text).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn an_invalid_message_is_reported_with_its_line_and_cause() {
        for (message, cause) in [
            (r#"{"role":"system","content":"x"}"#, "the role is system"),
            (PROMPT, "assistant must come next"),
            (r#"{"role":"assistant","content":" "}"#, "content is blank"),
            (r#"{"role":"assistant","content":7}"#, "content is not text"),
            (r#"{"role":"assistant","content":[7]}"#, "is not text"),
            (r#"{"role":"assistant","tool_calls":[{}]}"#, "tool calls"),
            ("7", "not an object"),
            ("{role}", "not valid JSON"),
        ] {
            let error = parse_messages_file(&format!("[\n{PROMPT},\n{message}\n]")).unwrap_err();
            let error = error.to_string();
            assert!(error.contains("line 3") && error.contains(cause), "{error}");
        }
        assert!(parse_messages_file(PROMPT).is_err());
        assert!(parse_messages_file("[]").is_err());
    }
}
