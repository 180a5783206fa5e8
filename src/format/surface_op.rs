//! The `surfaceOp` member of a message row.

use super::seq::Seq;
use super::spec::Format;
use crate::json::{JsonEditor, Node};

/// How a message changes the surface.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SurfaceOp {
    /// The message is added at the end.
    Append,
    /// The message replaces a span of the surface.
    Replace {
        /// The seq of the first replaced message.
        start: Seq,
        /// The seq of the last replaced message.
        end: Seq,
    },
    /// The member is missing or malformed.
    Malformed {
        /// The start of a replacement, if the member has one under the key of any format.
        start: Option<Seq>,
        /// The end of a replacement, if the member has one under the key of any format.
        end: Option<Seq>,
    },
}

/// Parses the `surfaceOp` of `row`.
pub fn parse_surface_op(row: Node, format: Format) -> SurfaceOp {
    let surface_op = row.get("surfaceOp");
    if surface_op.equals_str("append") {
        return SurfaceOp::Append;
    }
    let get_seq = |key| Seq::from_node(surface_op.get(key));
    if let [Some(start), Some(end)] = format.replace_keys().map(get_seq)
        && surface_op.get("op").equals_str("replace")
        && surface_op.members().count() == 3
    {
        return SurfaceOp::Replace { start, end };
    }
    SurfaceOp::Malformed {
        start: get_seq("start").or(get_seq("startSeq")),
        end: get_seq("end").or(get_seq("endSeq")),
    }
}

impl Format {
    /// Returns the keys of the start and the end of a replacement.
    pub fn replace_keys(self) -> [&'static str; 2] {
        self.spec().replace_keys
    }

    /// Builds the `surfaceOp` that replaces the messages from `start` to `end`, inclusive.
    pub fn build_replace_op(self, start: Seq, end: Seq) -> JsonEditor<'static> {
        let [start_key, end_key] = self.replace_keys();
        JsonEditor::object([
            ("op", "replace".into()),
            (start_key, start.into()),
            (end_key, end.into()),
        ])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Document;
    use crate::object;

    #[test]
    fn the_keys_of_another_format_are_malformed_but_keep_their_seqs() {
        let line = object! {"surfaceOp": Format(2).build_replace_op(Seq(3), Seq(5))}.to_bytes();
        let document = Document::parse(&line).unwrap();
        assert_eq!(
            parse_surface_op(document.root(), Format(2)),
            SurfaceOp::Replace {
                start: Seq(3),
                end: Seq(5)
            }
        );
        assert_eq!(
            parse_surface_op(document.root(), Format(3)),
            SurfaceOp::Malformed {
                start: Some(Seq(3)),
                end: Some(Seq(5))
            }
        );
    }
}
