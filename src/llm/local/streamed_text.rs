//! A reply's text as it is generated.
//!
//! The streamed pieces add up to the final text, and never show part of a stop string.

use super::generation::OnDelta;

pub struct StreamedText {
    text: String,
    /// How many bytes of `text` have been streamed. The rest could be the start of a stop string.
    streamed: usize,
    stop: Vec<String>,
    on_delta: Option<OnDelta>,
}

impl StreamedText {
    pub fn new(mut stop: Vec<String>, on_delta: Option<OnDelta>) -> Self {
        stop.retain(|stop| !stop.is_empty());
        Self {
            text: String::new(),
            streamed: 0,
            stop,
            on_delta,
        }
    }

    /// Adds a piece. Returns whether a stop string has ended the reply.
    pub fn push(&mut self, piece: &str) -> bool {
        self.text.push_str(piece);
        let unsent = &self.text[self.streamed..];
        if let Some(stop_at) = self.stop.iter().filter_map(|stop| unsent.find(stop)).min() {
            self.text.truncate(self.streamed + stop_at);
            return true;
        }
        self.stream_up_to(self.streamed + self.safe_length(unsent));
        false
    }

    /// Streams what was held back, and returns the whole text.
    pub fn finish(mut self) -> String {
        self.stream_up_to(self.text.len());
        self.text
    }

    /// The length of `unsent` without any ending that could still grow into a stop string.
    fn safe_length(&self, unsent: &str) -> usize {
        for (at, _) in unsent.char_indices() {
            if self.stop.iter().any(|stop| stop.starts_with(&unsent[at..])) {
                return at;
            }
        }
        unsent.len()
    }

    fn stream_up_to(&mut self, end: usize) {
        if end > self.streamed
            && let Some(on_delta) = &self.on_delta
        {
            on_delta(&self.text[self.streamed..end]);
        }
        self.streamed = end;
    }
}
