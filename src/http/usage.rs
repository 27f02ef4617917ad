//! `GET /usage`: what named keys have used in a month.

use std::collections::BTreeMap;

use axum::extract::Query;
use axum::extract::rejection::QueryRejection;
use axum::{Extension, Json};
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::problem::Problem;
use super::server::{Routes, State};
use crate::run::{Caller, Error, ErrorKind, Month, in_dollars};
use crate::store::KeyUsage;

#[derive(Serialize, ToSchema)]
struct UsageReport {
    /// Your own key, or every key for an admin. Empty without a named key.
    keys: Vec<KeyReport>,
}

/// What one key has used, on all replicas. Each reports every second.
#[derive(Default, Serialize, ToSchema)]
struct KeyReport {
    name: String,
    month: String,
    calls: i64,
    prompt_tokens: i64,
    completion_tokens: i64,
    /// Of the calls whose cost is known.
    cost_usd: f64,
    /// The calls whose cost is not.
    unpriced_calls: i64,
    /// What replicas have set aside from the quota, and not used.
    reserved_calls: i64,
    reserved_usd: f64,
    /// The key's quotas, as they are now.
    #[schema(required)]
    monthly_calls: Option<u64>,
    #[schema(required)]
    monthly_usd: Option<f64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct UsageQuery {
    /// Such as `2027-01`. By default, this month in UTC.
    #[param(nullable = false)]
    month: Option<String>,
}

pub fn routes() -> Routes {
    Routes::default().routes(routes!(get_usage))
}

/// What your key has used this month, or for an admin what every key has
#[utoipa::path(
    get,
    path = "/usage",
    tag = "runs",
    params(UsageQuery),
    responses((status = 200, description = "The usage of each key", body = UsageReport)),
    extensions(("x-errors" = json!([ErrorKind::Unavailable]))),
)]
async fn get_usage(
    server: State,
    Extension(caller): Extension<Caller>,
    query: Result<Query<UsageQuery>, QueryRejection>,
) -> Result<Json<UsageReport>, Problem> {
    let Query(query) = query.map_err(|rejection| Error::invalid(rejection.body_text()))?;
    let month = match query.month {
        Some(name) => Month::parse(&name).ok_or(Error::invalid("month: must be as 2027-01"))?,
        None => Month::current(),
    };
    let Some(own) = caller.key() else {
        return Ok(Json(UsageReport { keys: Vec::new() }));
    };
    let may_see = |name: &str| own.is_admin || *own.name == *name;
    let mut keys: Vec<_> = server.settings.api_keys.named().collect();
    keys.retain(|key| may_see(&key.name));
    try_join_all(keys.iter().map(|key| key.flush())).await?;

    // A key that has been removed from the settings still has its bill.
    let stored = server.store.usage_in(&month.name).await;
    let mut reports = BTreeMap::new();
    for usage in stored.map_err(Error::from)? {
        if may_see(&usage.key) {
            reports.insert(usage.key.clone(), KeyReport::from(usage));
        }
    }
    for key in keys {
        let report = reports.entry(key.name.to_string()).or_default();
        (report.monthly_calls, report.monthly_usd) = (key.quota.calls, key.quota.usd);
    }
    let named = reports.into_iter().map(|(name, report)| KeyReport {
        name,
        month: month.name.clone(),
        ..report
    });
    let keys = named.collect();
    Ok(Json(UsageReport { keys }))
}

impl From<KeyUsage> for KeyReport {
    fn from(KeyUsage { used, reserved, .. }: KeyUsage) -> Self {
        Self {
            calls: used.amount.calls,
            prompt_tokens: used.prompt_tokens,
            completion_tokens: used.completion_tokens,
            cost_usd: in_dollars(used.amount.nano_usd),
            unpriced_calls: used.unpriced_calls,
            reserved_calls: reserved.calls,
            reserved_usd: in_dollars(reserved.nano_usd),
            ..Self::default()
        }
    }
}
