//! Delivery markers, which record how much of the log was uploaded.

use super::defect::Defect;
use crate::check::Problem;
use crate::draft::DraftRow;
use crate::format::Format;
use crate::messages::CheckStructureMessage as Detail;
use crate::path;
use crate::session::{Header, LogOnlyPayload};

/// A marker of the log's own format must reference an earlier event, and this session unless it `is_inherited`.
pub fn check_marker(row: &mut DraftRow, header: &Header, is_inherited: bool) -> Result<(), Defect> {
    let Some(LogOnlyPayload::Delivery {
        session,
        format,
        through,
    }) = row.log_only_payload()
    else {
        return Ok(());
    };
    let problem = Problem::ForeignDeliveryMarker;
    let event_type = row.event_type.name();
    let marker_format = Format(*format);
    if marker_format > header.format && marker_format.is_known() {
        return Err(Defect::unrepairable(
            problem,
            Detail::MarkerOfLaterFormat { event_type },
        ));
    }
    if marker_format != header.format {
        return Ok(());
    }
    if through.is_none_or(|seq| seq >= row.seq) {
        return Err(Defect::unrepairable(
            problem,
            Detail::MarkerWithoutEarlierEvent { event_type },
        ));
    }
    if *session == header.id || (is_inherited && !session.is_empty()) {
        return Ok(());
    }
    row.set(path!(data.sessionId), header.id.as_str());
    Err(Defect::repaired(
        problem,
        Detail::MarkerOfOtherSession { event_type },
    ))
}
