use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use pcanet::samples::SampleSubset;
use pcanet::validation::{Protocol, SplitOptions, SplitPlan, TrainingSet, plan_model_test, plan_splits};
use pcanet::{Extractor, Model, Recipe, Training};
use pcanet_data::Split;
use pcanet_eval::{Labelled, Method, Report, Row, Run, Study, format_markdown};

use crate::labelled_data::{LabelledArguments, LoadOptions};
use crate::outputs::{OutputKind, Outputs, write_file};
use crate::recipe_arguments::RecipeArguments;
use crate::summary::format_count;
use crate::terminal::Terminal;

/// Estimate a recipe's accuracy, by cross-validation or the data's own split; or test a saved model
#[derive(Args)]
#[command(after_help = "\
Examples:
  pcanet evaluate photos/ --report report.html
  pcanet evaluate scans.csv --group-column patient --json metrics.json
  pcanet evaluate new-photos/ --model photos.model")]
pub struct Evaluate {
    /// Test this model instead, leaving out the images that it was trained on
    #[arg(long, conflicts_with_all = ["recipe", "settings", "min_recall", "folds"])]
    model: Option<PathBuf>,
    /// Cross-validate in this many folds, even if the data has a split of its own [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    folds: Option<u32>,
    /// Write the metrics as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write an HTML page with the metrics, plots, filters and largest errors
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    method: RecipeArguments,
    #[command(flatten)]
    data: LabelledArguments,
}

impl Evaluate {
    pub fn execute_command(self, terminal: &Terminal) -> Result<()> {
        let outputs = Outputs::new(OutputKind::Data, self.json.iter().chain(&self.report))?;
        let (recipe, model) = (self.method.build_recipe(&outputs)?, self.model.as_ref().map(Model::load).transpose()?);
        outputs.check_inputs(&self.model)?;
        let data =
            self.data.load_data(&LoadOptions { model: model.as_ref(), ..LoadOptions::new(&outputs) }, terminal)?;
        let (samples, groups) = (data.get_samples(), Labelled::encode_groups(data.get_items()));
        let training_set = TrainingSet::new(&Training {
            groups: Some(&groups),
            progress: terminal.get_progress(),
            ..Training::new(samples, data.labelled.as_targets())
        })?;

        let is_test: Vec<bool> = data.get_items().iter().map(|item| item.split == Some(Split::Test)).collect();
        let (fold_count, seed) = (self.folds.map(|count| count as usize), self.method.seed);
        let options = SplitOptions { fold_count, is_test: &is_test, seed };
        let plan = match &model {
            Some(model) => plan_model_test(model, &training_set, &options)?,
            None => plan_splits(&training_set, &options)?,
        };
        let (protocol, description) = describe_plan(&plan);
        description.iter().for_each(|line| terminal.print_message(line));

        let study = Study::new(samples, data.labelled.clone(), training_set.get_groups().to_vec());
        let run = Run { seed, progress: terminal.get_progress(), ..Run::default() };
        let tested_recipe = model.as_ref().map_or(&recipe, Model::get_recipe);
        let reports_recall = tested_recipe.head.min_recall.is_some()
            || tested_recipe.auto.as_ref().is_some_and(|auto| auto.is_pinned("min_recall"));
        let name = tested_recipe.name.clone();
        let method = model.as_ref().map_or_else(|| Method::Recipe(recipe.into()), Method::Model);
        let results = study.run(&method, &plan.splits, &run)?;
        let is_regression = matches!(study.labelled, Labelled::Targets(_));
        let baseline = if is_regression { "baseline: the median" } else { "baseline: the majority class" };
        let mut rows: Vec<Row> = Vec::new();
        for (method, results) in [
            (if name.is_empty() { "recipe" } else { &name }, &results),
            (baseline, &study.run(&model.as_ref().map_or(Method::Median, Method::ModelPrior), &plan.splits, &run)?),
        ] {
            let recalls = if reports_recall { study.compute_recalls(results) } else { Vec::new() };
            rows.extend(study.figures(results).into_iter().chain(recalls).map(|mut row| {
                (row.dataset, row.protocol, row.method, row.seed) =
                    (self.data.source.path.display().to_string(), protocol.clone(), method.into(), seed);
                row
            }));
        }

        if let Some(path) = &self.json {
            write_file(path, |write_bytes| write_bytes(&serde_json::to_vec_pretty(&rows)?))?;
        }
        if let Some(path) = &self.report {
            let fit_first_fold = || {
                let train_samples = SampleSubset(samples, &plan.splits[0].train);
                Extractor::fit(&Recipe::from_toml(&results[0].recipe)?, &train_samples, run.progress)
            };
            let extractor = model.as_ref().map_or_else(fit_first_fold, |model| Ok(model.extractor().clone()))?;
            let summary = [&data.summary[..], &description].concat();
            let report = Report {
                study: &study,
                outcomes: &results,
                rows: &rows,
                summary: &summary,
                extractor: Some(&extractor),
            };
            let page = report.render_html()?;
            write_file(path, |write_bytes| write_bytes(page.as_bytes()))?;
            terminal.print_message(format_args!("Wrote {}.", path.display()));
        }
        terminal.print_message("Rates are in percent, with 95% intervals in brackets.");
        Ok(terminal.print_result(format_markdown(&rows).as_bytes())?)
    }
}

/// The protocol's name, and the lines that describe it.
fn describe_plan(plan: &SplitPlan) -> (String, Vec<String>) {
    let (fold_count, train_count, test_count) =
        (plan.splits.len(), plan.splits[0].train.len(), plan.splits[0].test.len());
    let (name, line) = match plan.protocol {
        Protocol::OwnSplit => (
            "own split".into(),
            format!("Training on {train_count} and testing on {test_count}, by the data's own split."),
        ),
        Protocol::CrossValidation => (
            format!("{fold_count} folds"),
            format!(
                "Cross-validating in {fold_count} folds; each refits the whole pipeline, and groups and duplicates stay on one side."
            ),
        ),
        Protocol::SavedModel => {
            ("saved model".into(), format!("Testing the model on {}.", format_count(test_count, "sample", "samples")))
        }
    };
    (name, [line].into_iter().chain(plan.diagnostics.iter().map(|diagnostic| format!("Note: {diagnostic}."))).collect())
}
