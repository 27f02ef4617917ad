//! A calendar month in UTC.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

#[derive(Clone, Debug)]
pub struct Month {
    /// Such as `2027-01`.
    pub name: String,
    end: Timestamp,
}

impl Month {
    pub fn current() -> Self {
        Self::of(TimeZone::UTC.to_datetime(Timestamp::now()).date())
    }

    pub fn parse(name: &str) -> Option<Self> {
        format!("{name}-01").parse().ok().map(Self::of)
    }

    fn of(day: Date) -> Self {
        let next = day.first_of_month().saturating_add(1.month());
        let end = TimeZone::UTC.to_timestamp(next.into());
        Self {
            name: format!("{:04}-{:02}", day.year(), day.month()),
            end: end.unwrap_or(Timestamp::MAX),
        }
    }

    pub fn is_over(&self) -> bool {
        Timestamp::now() >= self.end
    }
}
