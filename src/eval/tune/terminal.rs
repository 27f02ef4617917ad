//! Presents what `tune` found as text for a terminal.

use super::findings::TuneReport;
use super::wording;
use crate::eval::format::{align, without_control_characters};

impl TuneReport {
    pub fn table(&self) -> String {
        let mut stages = String::from("The profile:");
        for (index, sentence) in self.stages.iter().enumerate() {
            stages += &format!("\n  {}. {sentence}", index + 1);
        }
        let notes: Vec<String> = self.notes.iter().map(|it| format!("Note: {it}")).collect();
        let mut sections = vec![
            wording::subject(self),
            format!("{}\n{}", align(&wording::figures(self)), wording::LEGEND),
            stages,
            wording::review(self),
            notes.join("\n"),
            self.reason.clone(),
            self.profile.clone(),
        ];
        sections.retain(|section| !section.is_empty());
        without_control_characters(&sections.join("\n\n"))
    }
}
