//! A reply's text as it is generated.
//!
//! The streamed pieces add up to the final text, and never show part of a stop string.

use super::generation::{OnDelta, TokenChoice};

pub struct StreamedText {
    text: String,
    /// How many bytes of `text` have been streamed. The rest could be the start of a stop string.
    streamed: usize,
    /// Empty unless log-probabilities were asked for.
    tokens: Vec<TokenChoice>,
    /// Where in `text` each of `tokens` starts.
    token_starts: Vec<usize>,
    stop: Vec<String>,
    on_delta: Option<OnDelta>,
}

impl StreamedText {
    pub fn new(mut stop: Vec<String>, on_delta: Option<OnDelta>) -> Self {
        stop.retain(|stop| !stop.is_empty());
        Self {
            text: String::new(),
            streamed: 0,
            tokens: Vec::new(),
            token_starts: Vec::new(),
            stop,
            on_delta,
        }
    }

    /// Records a token whose text is about to be added.
    pub fn push_token(&mut self, token: TokenChoice) {
        self.tokens.push(token);
        self.token_starts.push(self.text.len());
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

    /// Streams what was held back, and returns the whole text with its tokens.
    pub fn finish(mut self) -> (String, Vec<TokenChoice>) {
        self.stream_up_to(self.text.len());
        self.tokens.truncate(self.tokens_before(self.text.len()));
        (self.text, self.tokens)
    }

    fn tokens_before(&self, offset: usize) -> usize {
        self.token_starts.partition_point(|start| *start < offset)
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
            let tokens = self.tokens_before(self.streamed)..self.tokens_before(end);
            on_delta(&self.text[self.streamed..end], &self.tokens[tokens]);
        }
        self.streamed = end;
    }
}
