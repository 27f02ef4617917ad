//! What named keys have used, and the slices of their quotas that replicas hold.
//!
//! A replica spends only from a slice that it has been granted here, under a lock on the key's row,
//! so together they never pass a quota. It reports running totals, so a report can be repeated.

use std::ops::{Add, Sub};

use sqlx::{query, query_as};

use super::database::{Database, Store};
use super::error::{DatabaseError, StoreError};

/// A replica that holds a slice reports every second. One that has been silent this long is taken
/// to have died, and nobody waits for its slice.
const SILENCE_OF_THE_DEAD_MS: i64 = 10_000;
/// Longer than any run, so that no replica can still report on a slice that has been deleted.
const SLICE_RETENTION_MS: i64 = 62 * 24 * 3600 * 1000;
/// Beyond what it needs now, a replica gets at most this fraction of what is free.
const SPARE_DIVISOR: i64 = 8;

/// What a quota limits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Amount {
    pub calls: i64,
    /// Billionths of a US dollar.
    pub nano_usd: i64,
}

impl Amount {
    pub fn covers(self, other: Self) -> bool {
        self.calls >= other.calls && self.nano_usd >= other.nano_usd
    }

    /// The lower of each.
    pub fn min(self, other: Self) -> Self {
        self.zip(other, i64::min)
    }

    /// The higher of each.
    pub fn max(self, other: Self) -> Self {
        self.zip(other, i64::max)
    }

    pub fn times(self, factor: i64) -> Self {
        Self {
            calls: self.calls.saturating_mul(factor),
            nano_usd: self.nano_usd.saturating_mul(factor),
        }
    }

    fn zip(self, other: Self, combine: fn(i64, i64) -> i64) -> Self {
        Self {
            calls: combine(self.calls, other.calls),
            nano_usd: combine(self.nano_usd, other.nano_usd),
        }
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, i64::saturating_add)
    }
}

impl Sub for Amount {
    type Output = Self;

    /// Never below zero.
    fn sub(self, other: Self) -> Self {
        self.zip(other, |own, other| own.saturating_sub(other).max(0))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Used {
    pub amount: Amount,
    /// Calls whose cost is not known, and so is not in `amount`.
    pub unpriced_calls: i64,
    pub prompt_tokens: i64,
    pub completion_tokens: i64,
}

/// One replica's account of one key in one month. Its amounts are on top of `used`.
pub struct Report<'a> {
    pub key: &'a str,
    pub month: &'a str,
    pub replica: &'a str,
    pub quota: Amount,
    /// Since the month or the process began.
    pub used: Used,
    /// What it may go on spending until it has the answer, and so holds in any case.
    pub kept: Amount,
    /// Anything less than this is of no use to it.
    pub least: Amount,
    /// What all its calls need now.
    pub needed: Amount,
    /// What it would like on top, for the calls to come.
    pub spare: Amount,
}

/// The answer to a [`Report`]. Its amounts are on top of the `used` of that.
#[derive(Debug, PartialEq)]
pub struct Grant {
    pub slice: Amount,
    /// The most that the replica could hope for, if the live others gave back their slices.
    pub left: Amount,
}

pub struct KeyUsage {
    pub key: String,
    pub used: Used,
    pub reserved: Amount,
}

/// A row's counts, in the order of the tables' columns.
type Counts = (i64, i64, i64, i64, i64, i64, i64);

fn from_counts(counts: Counts) -> (Used, Amount) {
    let (calls, unpriced_calls, prompt_tokens, completion_tokens, nano_usd, ..) = counts;
    let (.., reserved_calls, reserved_nano_usd) = counts;
    let used = Used {
        amount: Amount { calls, nano_usd },
        unpriced_calls,
        prompt_tokens,
        completion_tokens,
    };
    let reserved = Amount {
        calls: reserved_calls,
        nano_usd: reserved_nano_usd,
    };
    (used, reserved)
}

fn to_counts(used: Used, reserved: Amount) -> [i64; 7] {
    [
        used.amount.calls,
        used.unpriced_calls,
        used.prompt_tokens,
        used.completion_tokens,
        used.amount.nano_usd,
        reserved.calls,
        reserved.nano_usd,
    ]
}

/// An update that changes nothing still locks the row.
const LOCK_TOTAL: &str = "
    INSERT INTO thinktwice_usage (key_name, month) VALUES ($1, $2)
    ON CONFLICT (month, key_name) DO UPDATE SET key_name = excluded.key_name
    RETURNING calls, unpriced_calls, prompt_tokens, completion_tokens, nano_usd,
              reserved_calls, reserved_nano_usd";
const READ_SLICE: &str = "
    SELECT calls, unpriced_calls, prompt_tokens, completion_tokens, nano_usd,
           reserved_calls, reserved_nano_usd
    FROM thinktwice_slices WHERE key_name = $1 AND month = $2 AND replica = $3";
const SUM_STRANDED: &str = "
    SELECT CAST(coalesce(sum(reserved_calls), 0) AS BIGINT),
           CAST(coalesce(sum(reserved_nano_usd), 0) AS BIGINT)
    FROM thinktwice_slices, thinktwice_clock
    WHERE key_name = $1 AND month = $2 AND replica <> $3 AND reported_at < now - $4
    AND (reserved_calls > 0 OR reserved_nano_usd > 0)";
const WRITE_SLICE: &str = "
    INSERT INTO thinktwice_slices
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, (SELECT now FROM thinktwice_clock))
    ON CONFLICT (key_name, month, replica) DO UPDATE SET
        calls = $4, unpriced_calls = $5, prompt_tokens = $6, completion_tokens = $7, nano_usd = $8,
        reserved_calls = $9, reserved_nano_usd = $10, reported_at = excluded.reported_at";
const ADD_TO_TOTAL: &str = "
    UPDATE thinktwice_usage SET
        calls = calls + $3, unpriced_calls = unpriced_calls + $4,
        prompt_tokens = prompt_tokens + $5, completion_tokens = completion_tokens + $6,
        nano_usd = nano_usd + $7,
        reserved_calls = reserved_calls + $8, reserved_nano_usd = reserved_nano_usd + $9
    WHERE key_name = $1 AND month = $2";
const DELETE_OLD_SLICES: &str = "
    DELETE FROM thinktwice_slices
    WHERE key_name = $1 AND reported_at < (SELECT now FROM thinktwice_clock) - $2";
const READ_MONTH: &str = "
    SELECT key_name, calls, unpriced_calls, prompt_tokens, completion_tokens, nano_usd,
           reserved_calls, reserved_nano_usd
    FROM thinktwice_usage WHERE month = $1";

impl Store {
    /// Records what a replica has used, and gives it a new slice in place of its last.
    pub async fn report(&self, report: &Report<'_>) -> Result<Grant, StoreError> {
        self.run(|database| async move { record(&database, report).await })
            .await
    }

    /// The keys that have used or reserved anything in `month`.
    pub async fn usage_in(&self, month: &str) -> Result<Vec<KeyUsage>, StoreError> {
        type Row = (String, i64, i64, i64, i64, i64, i64, i64);
        let rows: Vec<Row> = self
            .run(|database| async move {
                let rows = on_either!(database, |it| {
                    let select = query_as(READ_MONTH).bind(month);
                    select.fetch_all(it.reader()).await
                });
                Ok(rows?)
            })
            .await?;
        let mut keys = Vec::new();
        for row in rows {
            let (used, reserved) = from_counts((row.1, row.2, row.3, row.4, row.5, row.6, row.7));
            keys.push(KeyUsage {
                key: row.0,
                used,
                reserved,
            });
        }
        Ok(keys)
    }
}

async fn record(database: &Database, report: &Report<'_>) -> Result<Grant, DatabaseError> {
    let (key, month, replica) = (report.key, report.month, report.replica);
    on_either!(database, |database| {
        let mut transaction = database.begin().await?;
        let total = query_as(LOCK_TOTAL).bind(key).bind(month);
        let (all_used, all_reserved) = from_counts(total.fetch_one(&mut *transaction).await?);
        let last = query_as(READ_SLICE).bind(key).bind(month).bind(replica);
        let last = last.fetch_optional(&mut *transaction).await?;
        if last.is_none() {
            let delete = query(DELETE_OLD_SLICES).bind(key).bind(SLICE_RETENTION_MS);
            delete.execute(&mut *transaction).await?;
        }
        let (last_used, last_slice) = last.map(from_counts).unwrap_or_default();

        let mut left = report.quota - (all_used.amount - last_used.amount) - report.used.amount;
        let of_others = all_reserved - last_slice;
        let free = left - of_others;
        if of_others != Amount::default() {
            let stranded = query_as(SUM_STRANDED).bind(key).bind(month).bind(replica);
            let stranded = stranded.bind(SILENCE_OF_THE_DEAD_MS);
            let (calls, nano_usd) = stranded.fetch_one(&mut *transaction).await?;
            left = left - Amount { calls, nano_usd };
        }
        let slice = report.slice_of(free);

        let mut write = query(WRITE_SLICE).bind(key).bind(month).bind(replica);
        let mut add = query(ADD_TO_TOTAL).bind(key).bind(month);
        let counts = to_counts(report.used, slice).into_iter();
        for (count, last_count) in counts.zip(to_counts(last_used, last_slice)) {
            write = write.bind(count);
            add = add.bind(count - last_count);
        }
        write.execute(&mut *transaction).await?;
        add.execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(Grant { slice, left })
    })
}

impl Report<'_> {
    /// Slices shrink as the quota runs out, so that little of it lies idle in any one replica.
    fn slice_of(&self, free: Amount) -> Amount {
        if !free.covers(self.least) {
            return self.kept;
        }
        let spare = self.spare.zip(free - self.needed, |wanted, free| {
            wanted.min(free / SPARE_DIVISOR)
        });
        (self.needed + spare).min(free).max(self.kept)
    }
}
