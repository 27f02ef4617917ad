//! Separates a model's reasoning from what it says. Nothing inside a reasoning block is ever taken for an answer.

const TAGS: [&str; 3] = ["think>", "thinking>", "reasoning>"];

/// The reply without its reasoning: what follows the last closing tag, whose opening tag a chat template may have
/// swallowed, up to any tag that never closes. When only reasoning follows the answer, what precedes it.
pub fn visible(reply: &str) -> &str {
    let mut said = "";
    let mut start = Some(0);
    for (at, _) in reply.match_indices('<') {
        let rest = &reply[at + 1..];
        let name = rest.strip_prefix('/').unwrap_or(rest);
        let Some(tag) = TAGS.iter().find(|tag| name.get(..tag.len()).is_some_and(|s| s.eq_ignore_ascii_case(tag)))
        else {
            continue;
        };
        if reply[..at].ends_with(['`', '"', '\'']) && name[tag.len()..].starts_with(['`', '"', '\'']) {
            continue; // quoted in code or prose
        }
        if rest.starts_with('/') {
            start = Some(reply.len() - name.len() + tag.len());
        } else if let Some(before) = start.take().map(|start| reply[start..at].trim()).filter(|s| !s.is_empty()) {
            said = before;
        }
    }
    start.map(|start| reply[start..].trim()).filter(|after| !after.is_empty()).unwrap_or(said)
}
