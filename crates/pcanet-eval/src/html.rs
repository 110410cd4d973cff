//! Page rendering and thumbnail encoding, shared by the HTML reports.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use pcanet::{Error, Samples};

use crate::visualisation::render_thumbnail;

/// Renders `body` after the common header, which shows the context's `title` and `summary`.
pub fn render_page(body: &str, context: &serde_json::Value) -> Result<String, Error> {
    let template = [include_str!("page_header.html"), body].concat();
    // The `.html` suffix enables auto-escaping.
    let page = minijinja::Environment::new().render_named_str("page.html", &template, minijinja::value::Serde(context));
    page.map_err(|error| Error::Source(error.into()))
}

/// A sample's thumbnail as a base64 PNG.
pub fn encode_thumbnail(samples: &dyn Samples, index: usize) -> Result<String, Error> {
    Ok(BASE64_STANDARD.encode(render_thumbnail(samples, index)?))
}
