use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use pcanet::samples::scan_each_sample;
use pcanet_eval::Files;
use pcanet_eval::check::{Finding, FindingKind, find_problems, render_check_report};

use crate::data_arguments::DataArguments;
use crate::outputs::{OutputKind, Outputs, write_file};
use crate::summary::{describe_data, describe_inferences, describe_skipped_files};
use crate::terminal::Terminal;

/// The report lists all findings.
const MAX_PRINTED_FINDINGS: usize = 10;

/// Show what was read and what is wrong with it, without training
#[derive(Args)]
#[command(after_help = "\
Finds unreadable files, duplicates and near-duplicates, one image under two labels, leaks across splits, blank or \
odd-sized images, tiny classes, and class names that differ only in case.

Example:
  pcanet check photos/ --report check.html")]
pub struct Check {
    /// Write an HTML page with every finding and its images
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    data: DataArguments,
}

impl Check {
    pub fn execute_command(self, terminal: &Terminal) -> Result<()> {
        let dataset = self.data.read_dataset(&Outputs::new(OutputKind::Data, &self.report)?)?;
        let results = scan_each_sample(&Files(&dataset.items), terminal.get_progress())?;
        let (mut items, mut metadata, mut findings) = (Vec::new(), Vec::new(), Vec::new());
        for (item, result) in dataset.items.into_iter().zip(results) {
            match result {
                Ok(sample) => {
                    items.push(item);
                    metadata.push(sample);
                }
                Err(error) => findings.push(Finding {
                    kind: FindingKind::Unreadable,
                    description: error.to_string(),
                    indices: Vec::new(),
                }),
            }
        }
        findings.extend(find_problems(&items, &metadata));
        let mut summary = describe_data(&self.data.path, &items, &metadata);
        summary.extend(
            describe_inferences(&dataset.inferences).into_iter().chain(describe_skipped_files(&dataset.skipped)),
        );
        if let Some(path) = &self.report {
            let page = render_check_report(&self.data.path.display().to_string(), &summary, &items, &findings)?;
            write_file(path, |write_bytes| write_bytes(page.as_bytes()))?;
            terminal.print_message(format_args!("Wrote {}.", path.display()));
        }
        Ok(terminal.print_result(format!("{}\n{}", summary.join("\n"), format_findings(&findings)).as_bytes())?)
    }
}

fn format_findings(findings: &[Finding]) -> String {
    let mut text = String::from(if findings.is_empty() { "\nNo problems found.\n" } else { "" });
    for section in findings.chunk_by(|a, b| a.kind == b.kind) {
        text += &format!("\n{} ({}):\n", section[0].kind, section.len());
        text.extend(section.iter().take(MAX_PRINTED_FINDINGS).map(|finding| format!("  {}\n", finding.description)));
        if section.len() > MAX_PRINTED_FINDINGS {
            text += &format!("  and {} more, which --report lists\n", section.len() - MAX_PRINTED_FINDINGS);
        }
    }
    text
}
