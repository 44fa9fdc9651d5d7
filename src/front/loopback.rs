//! Keeps web pages away from a service that asks for no token.
//!
//! A browser on this machine reaches loopback on behalf of any page. The page shows in `Origin`
//! and `Sec-Fetch-Site`, or, if its own name was made to resolve to loopback, in `Host`.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::HeaderValue;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;

use crate::api::{ApiError, ErrorCode};

pub(super) fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}

pub(super) fn refuse_foreign(request: &Request) -> Result<(), ApiError> {
    let headers = request.headers();
    let refuse = |what: &str| {
        let message =
            format!("{what}; to serve other names and sites, start the service with --tokens");
        Err(ApiError::new(ErrorCode::Forbidden, message))
    };
    let is_local_host =
        |host: &HeaderValue| Authority::try_from(host.as_bytes()).is_ok_and(|host| is_local(&host));
    if !headers.get_all(HOST).iter().all(is_local_host)
        || !request.uri().authority().is_none_or(is_local)
    {
        return refuse("the Host header is neither localhost nor a loopback address");
    }
    if !headers.get_all(ORIGIN).iter().all(|origin| is_own_origin(origin, headers.get(HOST))) {
        return refuse("the Origin header names another site");
    }
    let is_foreign = |site: &HeaderValue| site != "same-origin" && site != "none";
    if !request.method().is_safe() && headers.get_all("sec-fetch-site").iter().any(is_foreign) {
        return refuse("the Sec-Fetch-Site header says that another site sent this");
    }
    Ok(())
}

/// Any port will do, since a tunnel may change it.
fn is_local(authority: &Authority) -> bool {
    let host = authority.host();
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(is_loopback)
}

/// A page on another port of this machine is foreign too.
fn is_own_origin(origin: &HeaderValue, host: Option<&HeaderValue>) -> bool {
    let origin = origin.as_bytes();
    let authority = origin.strip_prefix(b"http://").or_else(|| origin.strip_prefix(b"https://"));
    authority
        .zip(host)
        .is_some_and(|(authority, host)| authority.eq_ignore_ascii_case(host.as_bytes()))
}
