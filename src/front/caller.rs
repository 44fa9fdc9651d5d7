//! Who is calling, and what they may do.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;

use super::{Role, refusal};
use crate::api::{ApiError, ErrorCode};
use crate::files::tokens::{Grant, LOCAL};

/// Who sent a request, with a `name` and a `role`. Each check refuses with what is missing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Caller {
    pub name: String,
    pub role: Role,
    grant: Arc<Grant>,
}

impl From<Grant> for Caller {
    fn from(grant: Grant) -> Self {
        Self { name: grant.name.clone(), role: grant.role, grant: Arc::new(grant) }
    }
}

impl Caller {
    /// Whoever reaches a service that has no tokens.
    pub fn local() -> Self {
        let (owners, classes) = Default::default();
        Grant { name: LOCAL.to_owned(), role: Role::Admin, owners, classes, node: None }.into()
    }

    /// No token can have that name.
    pub fn is_local(&self) -> bool {
        self.name == LOCAL
    }

    pub fn may_read(&self) -> Result<(), ApiError> {
        self.needs(&[Role::Viewer, Role::Operator], "`viewer`, `operator` or `admin`")
    }

    pub fn may_operate(&self) -> Result<(), ApiError> {
        self.needs(&[Role::Operator], "`operator` or `admin`")
    }

    pub fn may_administer(&self) -> Result<(), ApiError> {
        self.needs(&[], "`admin`")
    }

    /// Whether it may submit, change or kill the topologies of an owner.
    pub fn may_change(&self, owner: &str) -> Result<(), ApiError> {
        self.may_operate()?;
        let owners = &self.grant.owners;
        self.admin_or(owners.contains(owner), || {
            format!("may change the topologies of {}, but not those of `{owner}`", listed(owners))
        })
    }

    /// The default class needs no grant.
    pub fn may_use_class(&self, class: &str, is_default: bool) -> Result<(), ApiError> {
        self.may_operate()?;
        let classes = &self.grant.classes;
        self.admin_or(is_default || classes.contains(class), || {
            let others = if classes.is_empty() {
                String::new()
            } else {
                format!(" and {}", listed(classes))
            };
            format!("is not granted the class `{class}`; it may use the default class{others}")
        })
    }

    /// The agent of a host speaks for each of its nodes, such as `host/numa-0`.
    pub fn may_speak_for(&self, node: &str) -> Result<(), ApiError> {
        self.needs(&[Role::Agent], "`agent` or `admin`")?;
        let own = self.grant.node.as_deref().unwrap_or_default();
        let is_own =
            node.strip_prefix(own).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        self.admin_or(is_own, || format!("speaks for `{own}`, but not for `{node}`"))
    }

    fn needs(&self, roles: &[Role], in_words: &str) -> Result<(), ApiError> {
        self.admin_or(roles.contains(&self.role), || {
            format!("has the role `{}`, and this needs {in_words}", self.role)
        })
    }

    fn admin_or(&self, is_granted: bool, lack: impl FnOnce() -> String) -> Result<(), ApiError> {
        if is_granted || self.role == Role::Admin {
            return Ok(());
        }
        Err(ApiError::new(ErrorCode::Forbidden, format!("token `{}` {}", self.name, lack())))
    }
}

fn listed(names: &BTreeSet<String>) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        parts.extensions.get().cloned().ok_or_else(refusal::no_token)
    }
}
