//! The `insert` operations.

use serde_json::{Value, json};

use super::Trial;
use super::conversation::{Conversation, Message, MessageKind};
use crate::fixtures::{get_items, read_rows_of_type};

impl Conversation {
    /// Inserts `messages` as a turn after the turn with `turn_order`, or at the start if that is 0.
    fn insert_turn(&mut self, turn_order: u64, is_last: bool, messages: Vec<Message>) {
        // Messages between turns precede a new last turn, and follow any other. They outlast a dropped turn.
        let orders = self.messages.iter().map(|message| message.turn_order);
        let boundary = if is_last {
            orders.fold(turn_order, u64::max) | 1
        } else {
            turn_order
        };
        for message in &mut self.messages {
            if message.kind == MessageKind::System && turn_order == 0 {
                message.turn_order = 2;
            } else if message.turn_order > boundary {
                message.turn_order += 2;
            }
        }
        let is_earlier = |message: &Message| {
            message.turn_order <= boundary || message.kind == MessageKind::System
        };
        let index = self
            .messages
            .iter()
            .take_while(|message| is_earlier(message))
            .count();
        let messages = messages.into_iter().map(|mut message| {
            message.turn_order = (boundary | 1) + 1;
            message
        });
        self.messages.splice(index..index, messages);
    }
}

impl Trial {
    /// Runs `insert` with `members` as flags, or twice as a line of a plan.
    fn run_insert(&mut self, mut members: Value) {
        if self.rng.bool() {
            let mut args = vec!["insert".to_owned(), "alpha".to_owned()];
            for (member, value) in members.as_object().unwrap() {
                args.push(format!(
                    "--{}={}",
                    member.replace('_', "-"),
                    value.as_str().unwrap()
                ));
            }
            self.run(&Vec::from_iter(args.iter().map(String::as_str)));
            return;
        }
        members["op"] = "insert".into();
        members["session"] = "alpha".into();
        println!("{members}");
        self.sandbox.write_file("plan", members.to_string());
        self.run(&["batch", "plan"]);
        self.run(&["batch", "plan", "--check"]);
    }

    pub(super) fn insert_exchange(&mut self) -> Option<()> {
        let (turn_order, turn) = match self.pick_turn().filter(|_| self.rng.u8(..4) > 0) {
            Some((prompt, turn)) => (prompt.turn_order, turn),
            None => (0, 0),
        };
        let is_last = read_rows_of_type(&self.log, "turn/start").len() as u64 == turn;
        let [prompt, reasoning, reply] = [(); 3].map(|()| self.generate_text());
        if self.rng.u8(..3) == 0 {
            let messages = json!([{"role": "user", "content": prompt},
        {"role": "assistant", "content": reply, "reasoning_content": reasoning}]);
            self.sandbox.write_file("messages", messages.to_string());
            self.run(&[
                "insert",
                "alpha",
                "--after-turn",
                &turn.to_string(),
                "--messages",
                "messages",
            ]);
        } else {
            self.run_insert(
            json!({"after_turn": turn.to_string(), "prompt": prompt, "reasoning": reasoning, "reply": reply}),
        );
        }
        // Only the ids come from forge.
        let shown = self.sandbox.show_session("alpha");
        let build_message = |kind, texts: &[&String]| {
            let mut messages = get_items(&shown["messages"]).iter();
            let message = messages.find(|message| message["content"][0]["text"] == **texts[0]);
            let content = Value::from_iter(texts.iter().map(|text| json!({"text": text})));
            Message::new(
                &json!({"id": message.unwrap()["id"], "content": content}),
                kind,
            )
        };
        let messages = vec![
            build_message(MessageKind::Prompt, &[&prompt]),
            build_message(MessageKind::Reply, &[&reasoning, &reply]),
        ];
        self.model.insert_turn(turn_order, is_last, messages);
        Some(())
    }

    pub(super) fn insert_block(&mut self) -> Option<()> {
        let mut candidates = self.model.list_visible_messages();
        candidates
            .retain(|message| matches!(message.kind, MessageKind::Prompt | MessageKind::Reply));
        let message = self.rng.choice(candidates)?.clone();
        let index = self.rng.usize(..=message.texts.len());
        let is_reasoning = message.kind == MessageKind::Reply && self.rng.bool();
        let member = if is_reasoning { "reasoning" } else { "text" };
        let text = self.generate_text();
        let address = format!("{}.{index}", self.get_position(&message.id)["seq"]);
        self.run_insert(json!({"before": address, member: text}));
        let stored = self
            .model
            .messages
            .iter_mut()
            .find(|each| each.id == message.id)?;
        stored.texts.insert(index, Some(text.clone()));
        stored.original_texts.insert(index, Some(text));
        Some(())
    }
}
