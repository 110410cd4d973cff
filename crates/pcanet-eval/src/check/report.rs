use pcanet::Error;
use pcanet_data::Item;
use serde_json::{Value, json};

use super::findings::Finding;
use crate::Files;
use crate::html::{encode_thumbnail, render_page};

/// Later findings of a kind are listed without images.
const MAX_ILLUSTRATED_FINDINGS: usize = 30;
const MAX_IMAGES_PER_FINDING: usize = 6;

/// One self-contained HTML page with `summary`, and each finding beside its images.
pub fn render_check_report(
    title: &str,
    summary: &[String],
    items: &[Item],
    findings: &[Finding],
) -> Result<String, Error> {
    let describe_image = |&index: &usize| {
        let item = &items[index];
        Ok(json!({ "png": encode_thumbnail(&Files(items), index)?, "name": item.name, "label": item.label }))
    };
    let describe_finding = |(rank, finding): (usize, &Finding)| {
        let indices =
            finding.indices.iter().take(if rank < MAX_ILLUSTRATED_FINDINGS { MAX_IMAGES_PER_FINDING } else { 0 });
        let images = indices.map(describe_image).collect::<Result<Vec<Value>, Error>>()?;
        Ok(json!({ "description": finding.description, "images": images }))
    };
    let describe_section = |findings: &[Finding]| {
        let entries = findings.iter().enumerate().map(describe_finding).collect::<Result<Vec<Value>, Error>>()?;
        Ok(json!({ "title": findings[0].kind.to_string(), "count": findings.len(), "findings": entries }))
    };
    let sections =
        findings.chunk_by(|a, b| a.kind == b.kind).map(describe_section).collect::<Result<Vec<Value>, Error>>()?;
    render_page(include_str!("page.html"), &json!({ "title": title, "summary": summary, "sections": sections }))
}
