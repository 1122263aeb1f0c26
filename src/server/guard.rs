//! What every request must be, and how a failure is told.

use axum::body::to_bytes;
use axum::extract::{FromRequest, Request};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;
use crate::plan::{Diagnostic, MAX_BYTES, Refusal};

/// A page may load nothing from elsewhere, and no other site may frame it.
const POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; \
    connect-src 'self' ipc: http://ipc.localhost; frame-ancestors 'self'";

pub type Reply<T = Response> = Result<T, Failure>;

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct Failure {
    #[serde(skip)]
    status: StatusCode,
    pub error: String,
    /// Each mistake in a plan that was refused.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
}

impl Failure {
    pub fn new(status: StatusCode, error: impl ToString) -> Self {
        Self { status, error: error.to_string(), diagnostics: Vec::new() }
    }

    pub fn bad(error: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error)
    }

    pub fn missing(what: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("there is no {what}"))
    }

    pub fn bug() -> Self {
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "XiLoop has met a bug of its own; please report it, with the request",
        )
    }
}

impl From<Refusal> for Failure {
    fn from(Refusal(diagnostics): Refusal) -> Self {
        let line = |found: &Diagnostic| {
            if found.path.is_empty() { found.message.clone() } else { format!("{}: {}", found.path, found.message) }
        };
        Self {
            status: StatusCode::BAD_REQUEST,
            error: diagnostics.iter().map(line).collect::<Vec<_>>().join("\n"),
            diagnostics,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Plan(refusal) => refusal.into(),
            Error::Usage(_) | Error::Bench(_) => Self::bad(error),
            Error::CodeNotAllowed(_) => Self::new(
                StatusCode::FORBIDDEN,
                "this evidence holds code, which this would run; if you trust it, add `allow_code=true`",
            ),
            Error::Damaged { .. } | Error::Interrupted => Self::new(StatusCode::CONFLICT, error),
            Error::Io { .. } => Self::new(StatusCode::INTERNAL_SERVER_ERROR, error),
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, json(&self)).into_response()
    }
}

pub fn json(value: &impl Serialize) -> Response {
    json_text(serde_json::to_vec(value).expect("replies have only text keys"))
}

pub fn json_text(text: Vec<u8>) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], text).into_response()
}

/// A JSON body. No body at all is an empty object.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Body<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &S) -> Reply<Self> {
        let kind = request
            .headers()
            .get(header::CONTENT_TYPE)
            .map(|kind| kind.to_str().unwrap_or_default().split(';').next().unwrap_or_default().trim().to_lowercase());
        let too_large = || {
            Failure::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("the body is past the limit of {} MiB", MAX_BYTES >> 20),
            )
        };
        let bytes = to_bytes(request.into_body(), MAX_BYTES as usize).await.map_err(|_| too_large())?;
        // A form on another site can post any other type without the browser asking first.
        if kind.as_deref().map_or(!bytes.is_empty(), |kind| kind != "application/json") {
            return Err(Failure::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "send the body with `Content-Type: application/json`",
            ));
        }
        serde_json::from_slice(if bytes.is_empty() { b"{}" } else { &bytes })
            .map(Self)
            .map_err(|error| Failure::bad(format!("the body cannot be used: {error}")))
    }
}

fn is_local(authority: &str) -> bool {
    let host = authority
        .rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
        .map_or(authority, |parts| parts.0);
    ["localhost", "127.0.0.1", "[::1]"].iter().any(|local| local.eq_ignore_ascii_case(host))
}

fn comes_from_here(request: &Request) -> bool {
    let text = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let local_page = match text("origin") {
        Some(origin) => origin.split_once("://").is_some_and(|(_, authority)| is_local(authority)),
        // A page elsewhere can send a GET with no Origin, as an image does.
        None => text("sec-fetch-site") != Some("cross-site") || !request.uri().path().starts_with("/api/"),
    };
    local_page && text("host").is_some_and(is_local)
}

/// Refuses what a web page elsewhere could send through the user's browser, and gives every error one shape.
pub async fn guard(request: Request, next: Next) -> Response {
    if !comes_from_here(&request) {
        return Failure::new(
            StatusCode::FORBIDDEN,
            "the Host and Origin of a request must be local, such as 127.0.0.1 or localhost",
        )
        .into_response();
    }
    let mut response = next.run(request).await;
    let status = response.status();
    if status.is_client_error()
        && response.headers().get(header::CONTENT_TYPE).is_none_or(|kind| kind != "application/json")
    {
        let said = to_bytes(response.into_body(), 4096).await.unwrap_or_default();
        response = Failure::new(status, format!("{status} {}", String::from_utf8_lossy(&said)).trim()).into_response();
    }
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
