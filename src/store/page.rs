//! Lists that are read a page at a time, newest first.

/// A row's place in a list. The rows before it in this order make up the next page.
pub struct Cursor {
    /// Higher for a newer row.
    pub position: i64,
    /// Orders the rows that share a position.
    pub id: String,
}

impl Cursor {
    /// Reads the `next` of a [`Page`]. None is the start of the list.
    pub fn parse(text: Option<&str>) -> Result<Self, &'static str> {
        let Some(text) = text else {
            let (position, id) = (i64::MAX, String::new());
            return Ok(Self { position, id });
        };
        let parts = text.split_once('-').filter(|(_, id)| is_an_id(id));
        match parts.map(|(position, id)| (position.parse(), id.into())) {
            Some((Ok(position), id)) => Ok(Self { position, id }),
            _ => Err("cursor: must be the `next` of an earlier page"),
        }
    }
}

pub struct Page<Row> {
    pub rows: Vec<Row>,
    /// The cursor of the next page, if there is one.
    pub next: Option<String>,
}

impl<Row> Page<Row> {
    /// `rows` come from a query for one more than `limit`, which shows whether the list goes on.
    pub fn new(mut rows: Vec<Row>, limit: u32, place_of: fn(&Row) -> (i64, &str)) -> Self {
        let has_more = rows.len() > limit as usize;
        rows.truncate(limit as usize);
        let last = rows.last().filter(|_| has_more).map(place_of);
        let next = last.map(|(position, id)| format!("{position}-{id}"));
        Self { rows, next }
    }
}

/// Whether `text` has the form of a run's or a lesson's id.
pub fn is_an_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
