//! A named key: what it may use, and its account with the store.
//!
//! Every call first takes a [`Hold`] on the most that it could cost. Holds come out of a slice of the
//! quota that this process has been granted, so a call seldom waits for the database.

mod account;
mod hold;
mod month;
mod reporting;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex};

use futures_util::future::join_all;

use self::account::Account;
pub use self::hold::{Hold, Quota, Want, in_dollars};
pub use self::month::Month;
use super::budget::Price;
use super::error::{Error, ErrorKind, Result, excerpt};
use crate::store::Store;
use crate::sync::lock;

pub struct Key {
    pub name: Arc<str>,
    /// Whether it may see every key's usage.
    pub is_admin: bool,
    /// By our names for them. None for any.
    pub models: Option<Vec<String>>,
    pub quota: Quota,
    store: Arc<Store>,
    /// This month's, after last month's, in which calls may still be running.
    accounts: Mutex<Vec<Arc<Account>>>,
}

impl Key {
    /// With no limits.
    pub fn new(name: &str, store: Arc<Store>) -> Self {
        Self {
            name: name.into(),
            is_admin: false,
            models: None,
            quota: Quota::default(),
            store,
            accounts: Mutex::default(),
        }
    }

    pub fn may_use(&self, model: &str) -> bool {
        let models = self.models.as_ref();
        models.is_none_or(|models| models.iter().any(|name| name == model))
    }

    pub fn check_model(&self, model: &str) -> Result<()> {
        let Some(models) = self.models.as_ref().filter(|_| !self.may_use(model)) else {
            return Ok(());
        };
        let (name, model, allowed) = (&self.name, excerpt(model, 80), models.join(", "));
        Err(ErrorKind::Forbidden.because(format!(
            "the key `{name}` may not use the model `{model}`: choose one of [{allowed}]"
        )))
    }

    /// Refuses a model whose calls could not be held to the quota.
    pub fn check_price(&self, model: &str, price: Option<Price>) -> Result<()> {
        if self.quota.usd.is_none() || price.is_some() {
            return Ok(());
        }
        let (name, model) = (&self.name, excerpt(model, 80));
        Err(Error::invalid(format!(
            "the monthly_usd of the key `{name}` cannot be kept, because the model `{model}` has \
             no known price: give it one under [models] in the config file, or use monthly_calls"
        )))
    }

    /// Waits while only other calls' holds are in the way. Fails when the call could never fit.
    pub async fn hold(&self, want: Want) -> Result<Hold> {
        self.current_account().hold(want).await
    }

    /// Tells the store all that has been used, and gives back what is not held.
    pub async fn flush(&self) -> Result<()> {
        let accounts = lock(&self.accounts).clone();
        let flushed = join_all(accounts.iter().map(|account| account.flush())).await;
        flushed.into_iter().collect()
    }

    fn current_account(&self) -> Arc<Account> {
        let mut accounts = lock(&self.accounts);
        if let Some(current) = accounts.last().filter(|last| !last.month.is_over()) {
            return current.clone();
        }
        if accounts.len() > 1 {
            accounts.remove(0);
        }
        let current = Account::new(self, Month::current());
        accounts.push(current.clone());
        current
    }
}
