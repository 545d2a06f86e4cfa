//! The headers of every answer, and the status code of each kind of failure.

use actix_web::HttpResponse;
use actix_web::body::MessageBody;
use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderValue};
pub use hotpod_serving::{JSON, with_header};
use hotpod_workbench_app::Failure;
use serde_json::{Value, json};

const POLICY: &str = "default-src 'none'; frame-ancestors 'none'";

pub fn typed(
    status: StatusCode,
    content_type: &'static str,
    body: impl MessageBody + 'static,
) -> HttpResponse {
    let response = hotpod_serving::typed(status, content_type, body);
    let response =
        with_header(response, header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    with_header(
        response,
        header::CROSS_ORIGIN_RESOURCE_POLICY,
        HeaderValue::from_static("same-origin"),
    )
}

/// An answer that is not a success.
pub struct Refusal(pub StatusCode, pub Value);

impl Refusal {
    pub fn new(status: StatusCode, error: impl ToString) -> Self {
        Self(status, json!({ "error": error.to_string() }))
    }

    pub fn unauthorized() -> Self {
        Self(StatusCode::UNAUTHORIZED, json!({}))
    }

    /// A fault of a project's names that project.
    pub fn of_project(mut self, name: Option<&str>) -> Self {
        if let Some((body, name)) =
            self.1.as_object_mut().filter(|_| self.0.is_server_error()).zip(name)
        {
            body.insert("project".into(), name.into());
        }
        self
    }

    pub fn answer(self) -> HttpResponse {
        typed(self.0, JSON, self.1.to_string())
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        let error = failure.to_string();
        match failure {
            Failure::Invalid(_) => Self::new(StatusCode::BAD_REQUEST, error),
            Failure::Missing(body) => Self(StatusCode::NOT_FOUND, body),
            Failure::Refused(_) => Self::new(StatusCode::CONFLICT, error),
            Failure::Problems(problems) => Self(
                StatusCode::UNPROCESSABLE_ENTITY,
                json!({ "error": error, "problems": problems }),
            ),
            Failure::Moved(current) => {
                Self(StatusCode::CONFLICT, json!({ "error": error, "current": current }))
            }
            Failure::NoStore => Self(
                StatusCode::SERVICE_UNAVAILABLE,
                json!({ "error": "no store", "detail": error }),
            ),
            Failure::Unavailable(_) => Self::new(StatusCode::SERVICE_UNAVAILABLE, error),
            Failure::TimedOut(_) => Self::new(StatusCode::GATEWAY_TIMEOUT, error),
            Failure::Broken(_) => Self::new(StatusCode::INTERNAL_SERVER_ERROR, error),
        }
    }
}
