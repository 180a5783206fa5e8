//! Random sessions in which no two texts are equal.

use fastrand::Rng;

use super::COLORS;
use crate::fixtures::Session;

struct SessionGenerator<'r> {
    rng: &'r mut Rng,
    session: Session,
    /// The turn number and text of each visible tool result, and of each turn's visible last reply.
    results: Vec<(usize, String)>,
    replies: Vec<(usize, String)>,
}

impl SessionGenerator<'_> {
    fn generate_text(&mut self, prefix: &str) -> String {
        format!(
            "{prefix} {} is {}",
            self.rng.u32(..),
            COLORS[self.rng.usize(..COLORS.len())]
        )
    }

    fn sample_one_in_four(&mut self) -> bool {
        self.rng.u8(..4) == 0
    }

    fn queue_prompt(&mut self) {
        let prompt = self.generate_text("prompt");
        if self.sample_one_in_four() {
            self.session.queue_prompt_with_image(&prompt)
        } else {
            self.session.queue_prompt(&prompt)
        };
    }

    fn maybe_compact(&mut self) {
        if self.replies.len() > 1 && self.sample_one_in_four() {
            let (turn, last) = self.replies[self.rng.usize(..self.replies.len() - 1)].clone();
            let summary = self.generate_text("summary");
            self.session.add_compaction(&last, &summary);
            self.replies
                .retain(|(message_turn, _)| *message_turn > turn);
            self.results
                .retain(|(message_turn, _)| *message_turn > turn);
        }
    }

    fn add_step(&mut self, turn: usize) {
        let (input, output) = (self.generate_text("input"), self.generate_text("output"));
        match self.rng.u8(..6) {
            0 => _ = self.session.add_steering_prompt(&input),
            1 if !self.results.is_empty() => {
                let index = self.rng.usize(..self.results.len());
                self.session.prune_result(
                    &std::mem::replace(&mut self.results[index].1, output.clone()),
                    &output,
                );
            }
            kind => {
                [
                    Session::add_call,
                    Session::add_approved_call,
                    Session::add_dispatching_call,
                ][usize::from(kind % 3)](&mut self.session, &input, &output);
                self.results.push((turn, output));
            }
        }
    }

    /// Adds a turn whose prompt is already queued, and queues the next prompt.
    fn add_turn(&mut self, turn: usize) {
        self.session.open_turn();
        self.maybe_compact();
        self.session.deliver_prompt();
        let is_queued_early = self.sample_one_in_four();
        if is_queued_early {
            self.queue_prompt();
        }
        (0..self.rng.u8(..4)).for_each(|_| self.add_step(turn));
        let (attempt, thought, reply) = (
            self.generate_text("attempt"),
            self.generate_text("thought"),
            self.generate_text("reply"),
        );
        if self.sample_one_in_four() {
            self.session.add_failed_attempt(&attempt);
        }
        self.session.finish_turn(&thought, &reply);
        self.replies.push((turn, reply));
        if self.session.format >= 3 && self.sample_one_in_four() {
            let (old, new) = (
                self.replies[self.rng.usize(..self.replies.len())].1.clone(),
                self.generate_text("patch"),
            );
            let name = ["reply-forge/patch", "plugin:reply-forge/patch"][self.rng.usize(..2)];
            self.session.add_patch_event(name, &old, &new);
        }
        self.maybe_compact();
        if !is_queued_early {
            self.queue_prompt();
        }
    }
}

pub fn generate_session(format: u32, rng: &mut Rng) -> Session {
    let mut session = Session::new(format, "parent");
    (session.is_plain, session.packs_deltas, session.deltas) =
        (rng.u8(..4) == 0, rng.u8(..4) > 0, (rng.usize(..9), 12));
    let (turns, fork_after) = (rng.usize(4..10), rng.usize(1..20));
    let mut generator = SessionGenerator {
        rng,
        session,
        results: Vec::new(),
        replies: Vec::new(),
    };
    generator.queue_prompt();
    for turn in 1..=turns {
        generator.add_turn(turn);
        if turn == fork_after {
            generator.session = generator.session.create_fork("alpha");
        }
    }
    generator.queue_prompt();
    generator.session.header["id"] = "session-alpha".into();
    generator.session
}
