//! The reference model: a list of messages, some of which shadow earlier ones. It has no rows, text copies or
//! renumbering.

use serde_json::Value;

use crate::fixtures::{Session, get_blocks, get_items, get_message};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum MessageKind {
    System,
    Prompt,
    Reply,
    Result,
    Summary,
}

#[derive(Clone)]
pub struct Message {
    /// A pruned result has the id of its original.
    pub id: String,
    /// The text of each block; `None` for a block without text.
    pub texts: Vec<Option<String>>,
    pub original_texts: Vec<Option<String>>,
    pub kind: MessageKind,
    /// The seq in the generated log. It identifies the message after renumbering.
    original_seq: u64,
    /// Twice the original turn number, plus 1 if the message follows the end of that turn.
    pub turn_order: u64,
    shadowed_seqs: Vec<u64>,
    /// The id of the call that a reply ends with, or that a result answers.
    call_id: Option<String>,
}

/// A text that can be edited.
#[derive(Debug, Clone)]
pub struct Block {
    pub id: String,
    pub index: usize,
    pub text: String,
    pub original: String,
    pub is_reply: bool,
    pub is_call: bool,
    pub turn_order: u64,
}

impl Block {
    pub fn is_edited(&self) -> bool {
        self.text != self.original
    }
}

/// The text of `block`, or the arguments of a tool call.
pub fn get_text(block: &Value) -> Option<String> {
    block["text"]
        .as_str()
        .or(block["arguments"].as_str())
        .map(String::from)
}

impl Message {
    pub fn new(message: &Value, kind: MessageKind) -> Message {
        let texts: Vec<_> = get_blocks(message).iter().map(get_text).collect();
        let id = message["id"].as_str().unwrap().into();
        Message {
            id,
            original_texts: texts.clone(),
            texts,
            kind,
            original_seq: 0,
            turn_order: 0,
            shadowed_seqs: Vec::new(),
            call_id: message["source"]["callId"]
                .as_str()
                .or(message["content"][0]["id"].as_str())
                .map(String::from),
        }
    }

    fn is_call(&self, index: usize) -> bool {
        self.kind == MessageKind::Reply
            && self.texts[index]
                .as_ref()
                .is_some_and(|text| text.starts_with('{'))
    }

    fn list_blocks(&self) -> impl Iterator<Item = Block> {
        let block = |(index, text): (usize, &Option<String>)| {
            let (text, original) = (text.clone()?, self.original_texts[index].clone()?);
            Some(Block {
                id: self.id.clone(),
                index,
                text,
                original,
                is_reply: self.kind == MessageKind::Reply && !self.is_call(index),
                is_call: self.is_call(index),
                turn_order: self.turn_order,
            })
        };
        self.texts
            .iter()
            .enumerate()
            .filter_map(block)
            .filter(|_| self.kind != MessageKind::System)
    }
}

#[derive(Clone, Default)]
pub struct Conversation {
    pub messages: Vec<Message>,
    pub pending: Vec<Message>,
}

impl Conversation {
    pub fn from_session(session: &Session) -> Conversation {
        let (mut model, mut turn_order) = (Conversation::default(), 1);
        for row in &session.rows {
            let (data, is_appended) = (&row["data"], row["surfaceOp"] == "append");
            let kind = match row["type"].as_str().unwrap() {
                "system/message" => MessageKind::System,
                "user/message" if is_appended => MessageKind::Prompt,
                "user/message" => MessageKind::Summary,
                "assistant/message" => MessageKind::Reply,
                "tool/result" => MessageKind::Result,
                "turn/start" | "turn/end" => {
                    turn_order += 1;
                    continue;
                }
                "agent/inbox/spliced" => {
                    model.pending.extend(
                        get_items(&data["inserted"])
                            .iter()
                            .map(|prompt| Message::new(prompt, MessageKind::Prompt)),
                    );
                    continue;
                }
                "reply-forge/patch" | "plugin:reply-forge/patch" => {
                    let target = &data["targets"][0];
                    let reply = model
                        .messages
                        .iter_mut()
                        .find(|message| target["seq"] == message.original_seq)
                        .unwrap();
                    reply.texts[1] = target["text"].as_str().map(String::from);
                    continue;
                }
                _ => continue,
            };
            let shadowed_seqs = get_items(&row["sourceEventSeqs"])
                .iter()
                .filter(|_| !is_appended)
                .filter_map(Value::as_u64)
                .collect();
            let message = Message {
                original_seq: row["seq"].as_u64().unwrap(),
                turn_order,
                shadowed_seqs,
                ..Message::new(get_message(row), kind)
            };
            model.pending.retain(|prompt| prompt.id != message.id);
            model.messages.push(message);
        }
        model
    }

    pub fn list_visible_messages(&self) -> Vec<&Message> {
        let mut visible: Vec<&Message> = Vec::new();
        for message in &self.messages {
            let insert_index = visible
                .iter()
                .position(|existing| message.shadowed_seqs.contains(&existing.original_seq))
                .unwrap_or(visible.len());
            visible.retain(|existing| !message.shadowed_seqs.contains(&existing.original_seq));
            visible.insert(insert_index, message);
        }
        visible
    }

    pub fn list_blocks(&self) -> Vec<Block> {
        self.list_visible_messages()
            .into_iter()
            .chain(&self.pending)
            .flat_map(Message::list_blocks)
            .collect()
    }

    pub fn list_prompts(&self) -> Vec<Block> {
        self.list_visible_messages()
            .into_iter()
            .filter(|message| message.kind == MessageKind::Prompt)
            .flat_map(Message::list_blocks)
            .collect()
    }

    pub fn set_text(&mut self, block: &Block, text: &str) {
        let copies = self
            .messages
            .iter_mut()
            .chain(&mut self.pending)
            .filter(|message| message.id == block.id);
        copies.for_each(|message| message.texts[block.index] = Some(text.into()));
    }

    pub fn is_in_last_turn(&self, prompt: &Block) -> bool {
        self.messages
            .iter()
            .all(|message| message.turn_order <= prompt.turn_order || message.turn_order % 2 == 1)
    }

    pub fn rewind(&mut self, prompt: &Block) {
        self.messages
            .retain(|message| message.turn_order <= prompt.turn_order);
        self.pending.clear();
    }

    pub fn list_droppable_messages(&self) -> Vec<&Message> {
        let mut messages = self.list_visible_messages();
        messages.retain(|message| message.kind != MessageKind::System);
        messages
    }

    /// Removes the block at `index` of the message `id`, and the result of a call.
    pub fn drop_block(&mut self, id: &str, index: usize) {
        let mut call_id = None;
        for message in self.messages.iter_mut().filter(|message| message.id == id) {
            if message.is_call(index) {
                call_id = message.call_id.take();
            }
            if message.texts.len() == 1
                && matches!(message.kind, MessageKind::Result | MessageKind::Summary)
            {
                message.texts[0] = Some("[removed]".into());
            } else {
                message.texts.remove(index);
                message.original_texts.remove(index);
            }
        }
        self.messages.retain(|message| {
            !message.texts.is_empty() && (call_id.is_none() || message.call_id != call_id)
        });
    }

    pub fn drop_images(&mut self) {
        let mut images = Vec::new();
        for message in self.list_droppable_messages() {
            images.extend(
                message
                    .texts
                    .iter()
                    .position(Option::is_none)
                    .map(|index| (message.id.clone(), index)),
            );
        }
        for (id, index) in images {
            self.drop_block(&id, index);
        }
    }

    pub fn drop_turn(&mut self, prompt: &Block) {
        self.drop_turns(prompt, prompt);
    }

    /// Removes the turns from that of the prompt `first` to that of the prompt `last`.
    pub fn drop_turns(&mut self, first: &Block, last: &Block) {
        let is_turn_local = |message: &&Message| {
            (first.turn_order..=last.turn_order).contains(&message.turn_order)
                && message.shadowed_seqs.is_empty()
                && message.kind != MessageKind::System
        };
        let removed_ids: Vec<String> = self
            .messages
            .iter()
            .filter(is_turn_local)
            .map(|message| message.id.clone())
            .collect();
        self.messages
            .retain(|message| !removed_ids.contains(&message.id));
    }
}
