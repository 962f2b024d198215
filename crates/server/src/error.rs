//! How the API says no.

use std::{fmt::Display, io};

use axum::{
    extract::{FromRequest, FromRequestParts, rejection},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use millrace_cluster::control;
use millrace_flow::Problems;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::{Problem, QueueView};

pub type Result<T> = std::result::Result<T, Error>;

/// The body of every answer that is not a success.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = ApiError)]
pub struct Error {
    pub code: Code,
    pub message: String,
    /// For `invalid`, the mistakes in a flow.
    pub problems: Vec<Problem>,
    /// For `holds_data`, the queues.
    pub queues: Vec<QueueView>,
    /// `problems`, as the log words them.
    #[serde(skip)]
    pub mistakes: Option<Box<Problems>>,
    /// Another node wrote first, and the change can be made again.
    #[serde(skip)]
    pub is_outdated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ErrorCode)]
pub enum Code {
    BadRequest,
    Unauthorized,
    Forbidden,
    NotFound,
    /// Someone else changed the same thing first, or the name is taken.
    Conflict,
    /// The change needs `leftovers`.
    HoldsData,
    TooLarge,
    Invalid,
    Throttled,
    /// The cluster's Kafka, or one of its nodes, does not answer, or the server has too many connections.
    Unavailable,
    Internal,
}

impl Code {
    pub fn because(self, message: impl Display) -> Error {
        let (problems, queues, mistakes, is_outdated) = Default::default();
        Error { code: self, message: message.to_string(), problems, queues, mistakes, is_outdated }
    }

    fn status(self) -> StatusCode {
        match self {
            Self::BadRequest => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::Conflict | Self::HoldsData => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Throttled => StatusCode::TOO_MANY_REQUESTS,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        if self.code == Code::Internal {
            tracing::error!(cause = %self.message, "a request to the API failed");
        }
        (self.code.status(), axum::Json(self)).into_response()
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.downcast::<control::Error>() {
            Ok(error) => error.into(),
            Err(error) => Code::Internal.because(format!("cannot use the data directory: {error}")),
        }
    }
}

impl From<control::Error> for Error {
    fn from(error: control::Error) -> Self {
        match error {
            control::Error::Outdated => Self { is_outdated: true, ..Code::Conflict.because(error) },
            control::Error::TooLarge(_) => Code::TooLarge.because(error),
            control::Error::Unavailable(_) => Code::Unavailable.because(error),
        }
    }
}

impl From<millrace_engine::Error> for Error {
    fn from(error: millrace_engine::Error) -> Self {
        match error {
            millrace_engine::Error::Refused(_) | millrace_engine::Error::Plan { .. } => Code::Invalid.because(error),
            _ => Code::Internal.because(error),
        }
    }
}

/// Runs work that reads the disk or computes for long, off the threads that run flows.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|panic| Code::Internal.because(panic))?
}

/// These are axum's extractors, refusing with an [`Error`].
#[derive(FromRequest)]
#[from_request(via(axum::Json), rejection(Error))]
pub struct Json<T>(pub T);

#[derive(FromRequestParts)]
#[from_request(via(axum::extract::Query), rejection(Error))]
pub struct Query<T>(pub T);

#[derive(FromRequestParts)]
#[from_request(via(axum::extract::Path), rejection(Error))]
pub struct Path<T>(pub T);

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}

impl From<rejection::JsonRejection> for Error {
    fn from(rejection: rejection::JsonRejection) -> Self {
        bad_body(rejection.status(), rejection.body_text())
    }
}

impl From<rejection::BytesRejection> for Error {
    fn from(rejection: rejection::BytesRejection) -> Self {
        bad_body(rejection.status(), rejection.body_text())
    }
}

fn bad_body(status: StatusCode, message: String) -> Error {
    match status {
        StatusCode::PAYLOAD_TOO_LARGE => {
            Code::TooLarge.because("the body is over the limit, which is 20 MB, or 32 KiB for sign-in and users")
        }
        _ => Code::BadRequest.because(message),
    }
}

impl From<rejection::QueryRejection> for Error {
    fn from(rejection: rejection::QueryRejection) -> Self {
        Code::BadRequest.because(rejection.body_text())
    }
}

impl From<rejection::PathRejection> for Error {
    fn from(rejection: rejection::PathRejection) -> Self {
        Code::BadRequest.because(rejection.body_text())
    }
}
