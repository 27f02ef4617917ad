//! How a reply's code did on the tests.

#[derive(Debug)]
pub struct TestReport {
    pub passed: bool,
    /// The share of checks that passed. It is 1 only for a pass.
    pub score: f64,
    /// What went wrong, for the model's next attempt. It does not quote the tests.
    pub feedback: String,
}

impl TestReport {
    pub(super) fn failure(feedback: impl Into<String>) -> Self {
        Self {
            passed: false,
            score: 0.0,
            feedback: feedback.into(),
        }
    }
}
