//! Tests of the alignment on surfaces that are given as seqs.

use super::*;

/// `surface` alternates between prompts and replies. Returns the shadowed seqs, and whether they are decided.
fn resolve(
    span_kind: SpanKind,
    referenced: &[u64],
    surface: &[u64],
    anchors: &[(u64, u64)],
    is_length_reliable: bool,
) -> (Vec<u64>, bool) {
    let create_node = |(index, &seq): (usize, &u64)| {
        let is_prompt = index % 2 == 0;
        let event_type = if is_prompt {
            EventType::UserMessage
        } else {
            EventType::AssistantMessage
        };
        SurfaceNode {
            seq: Seq(seq),
            event_type,
            is_prompt,
            is_appended: true,
        }
    };
    let nodes: Vec<SurfaceNode> = surface.iter().enumerate().map(create_node).collect();
    let references = ReferencedSeqs {
        start: Seq(referenced[0]),
        end: Seq(referenced[referenced.len() - 1]),
        seqs: referenced.iter().copied().map(Seq).collect(),
        compaction_seqs: None,
        is_consistent: true,
    };
    let anchors: Vec<Anchor> = anchors
        .iter()
        .map(|&(old, new)| Anchor {
            old: Seq(old),
            new: Seq(new),
        })
        .collect();
    let anchors = Anchors::from_candidates(&anchors);
    let alignment = Alignment {
        nodes: &nodes,
        references: &references,
        anchors: &anchors,
        span_kind,
        is_length_reliable,
    };
    let SpanResolution { span, is_decided } = alignment.resolve();
    (span.map(|index| surface[index]).collect(), is_decided)
}

#[test]
fn any_number_of_shifts_is_resolved() {
    let list_seqs = |turn_count: u64, turn_length: u64| -> Vec<u64> {
        (0..turn_count)
            .flat_map(|turn| [5 + turn * turn_length, 6 + turn * turn_length])
            .collect()
    };
    let resolved = resolve(
        SpanKind::Prefix,
        &list_seqs(40, 9),
        &list_seqs(43, 8),
        &[(43 * 9, 43 * 8)],
        true,
    );
    assert_eq!(resolved, (list_seqs(40, 8), true));
}

#[test]
fn the_span_kind_decides_between_spans_that_fit() {
    let surface = [5, 6, 12, 13, 19, 20];
    assert_eq!(
        resolve(
            SpanKind::Prefix,
            &[4, 5, 11, 12],
            &surface,
            &[(22, 30)],
            true
        ),
        (vec![5, 6, 12, 13], true)
    );
    assert_eq!(
        resolve(SpanKind::Suffix, &[15, 16], &surface, &[], true),
        (vec![19, 20], true)
    );
}

#[test]
fn insertions_and_removals_together_shadow_only_what_is_certain() {
    assert_eq!(
        resolve(SpanKind::Prefix, &[7], &[4, 233], &[(223, 232)], true),
        (vec![4], true)
    );
    assert_eq!(
        resolve(SpanKind::Prefix, &[14, 18], &[7, 14, 17], &[(28, 27)], true),
        (vec![14], false)
    );
}

#[test]
fn an_ambiguous_edit_shadows_nothing() {
    assert_eq!(
        resolve(SpanKind::Prompt, &[15], &[5, 6, 12, 13, 19, 20], &[], true),
        (vec![], false)
    );
}

#[test]
fn a_message_that_can_precede_a_removed_start_stays_visible() {
    let resolved = resolve(
        SpanKind::Suffix,
        &[19, 20, 26, 27],
        &[5, 6, 12, 13, 20, 21],
        &[(28, 22)],
        false,
    );
    assert_eq!(resolved, (vec![20, 21], false));
}

#[test]
fn a_checkpoint_before_the_start_is_not_the_end() {
    let surface = [(16, false), (10, true), (11, true)];
    let nodes = surface.map(|(seq, is_appended)| SurfaceNode {
        seq: Seq(seq),
        event_type: EventType::UserMessage,
        is_prompt: false,
        is_appended,
    });
    let anchors = [
        Anchor {
            old: Seq(16),
            new: Seq(16),
        },
        Anchor {
            old: Seq(35),
            new: Seq(27),
        },
    ];
    let alignment = Alignment {
        nodes: &nodes,
        references: &ReferencedSeqs {
            start: Seq(10),
            end: Seq(23),
            seqs: [10, 11, 22, 23].map(Seq).to_vec(),
            compaction_seqs: None,
            is_consistent: true,
        },
        anchors: &Anchors::from_candidates(&anchors),
        span_kind: SpanKind::Suffix,
        is_length_reliable: false,
    };
    assert_eq!(
        alignment.resolve(),
        SpanResolution {
            span: 1..3,
            is_decided: false
        }
    );
}

#[test]
fn a_removed_turn_does_not_extend_the_span() {
    let resolved = resolve(
        SpanKind::Prefix,
        &[5, 6, 13, 14, 21, 22],
        &[5, 6, 13, 14, 21, 22],
        &[(34, 26)],
        false,
    );
    assert_eq!(resolved, (vec![5, 6, 13, 14], false));
}

#[test]
fn a_removed_message_does_not_extend_the_span() {
    let resolved = resolve(
        SpanKind::Prefix,
        &[5, 6, 9, 14, 15],
        &[5, 6, 13, 14, 21, 22],
        &[(27, 26)],
        true,
    );
    assert_eq!(resolved, (vec![5, 6, 13, 14], false));
}
