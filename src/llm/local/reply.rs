//! A reply's text as it grows. What is streamed adds up to the final text, and never shows part of a stop string.

pub type OnDelta = Box<dyn Fn(&str) + Send + Sync>;

pub struct Reply {
    text: String,
    streamed: usize,
    stop: Vec<String>,
    on_delta: Option<OnDelta>,
}

impl Reply {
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
        let held = &self.text[self.streamed..];
        if let Some(at) = self.stop.iter().filter_map(|stop| held.find(stop)).min() {
            self.text.truncate(self.streamed + at);
            return true;
        }
        let may_stop = |&at: &usize| self.stop.iter().any(|stop| stop.starts_with(&held[at..]));
        let safe = held
            .char_indices()
            .map(|(at, _)| at)
            .find(may_stop)
            .unwrap_or(held.len());
        self.stream(self.streamed + safe);
        false
    }

    pub fn finish(mut self) -> String {
        self.stream(self.text.len());
        self.text
    }

    fn stream(&mut self, end: usize) {
        if let Some(on_delta) = self.on_delta.as_ref().filter(|_| end > self.streamed) {
            on_delta(&self.text[self.streamed..end]);
        }
        self.streamed = end;
    }
}
