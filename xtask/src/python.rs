//! Running the peers, which are Python scripts.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use pcanet_benchmarks::tables::Benchmark;
use pcanet_eval::{FoldResult, Job, Labelled, Study};
use serde_json::json;

/// A command for one of `xtask/peers`.
pub fn build_script_command(python: &Path, name: &str) -> Command {
    let mut command = Command::new(python);
    // These variables can restrict NumPy's OpenBLAS to slower kernels.
    command
        .env_remove("OPENBLAS_CORETYPE")
        .env_remove("OPENBLAS_L2_SIZE")
        .arg(crate::paths::get_root().join("xtask/peers").join(name));
    command
}

/// A pretrained network that `frozen_network.py` evaluates as a fixed feature extractor.
pub struct Network {
    /// The method name in the tables.
    pub row_name: &'static str,
    /// Its key in the script's `NETWORK_LOADERS`.
    key: &'static str,
    /// The sets that it runs on besides the few-label ones.
    other_datasets: &'static [&'static str],
}

pub const NETWORKS: &[Network] = &[
    Network {
        row_name: "frozen ResNet-18",
        key: "resnet-18",
        other_datasets: &[
            "orl-13",
            "fashion-1k",
            "orl",
            "yale-b",
            "kth-tips",
            "breast-mnist",
            "lfwcrop",
            "fg-net",
            "fashion-mnist",
        ],
    },
    Network { row_name: "frozen DINOv2-small", key: "dinov2-small", other_datasets: &[] },
];

impl Network {
    pub fn supports_benchmark(&self, benchmark: &Benchmark) -> bool {
        benchmark.is_few_label() || self.other_datasets.contains(&benchmark.name)
    }

    /// Passes the study's images and `jobs` to the script, and returns one outcome for each job.
    pub fn run_jobs(
        &self,
        python: &Path,
        benchmark: &Benchmark,
        study: &Study<'_>,
        jobs: &[Job],
    ) -> Result<Vec<FoldResult>> {
        let (directory, mut shapes) = (tempfile::tempdir()?, Vec::new());
        let mut pixels = std::io::BufWriter::new(std::fs::File::create(directory.path().join("pixels"))?);
        for index in 0..study.samples.sample_count() {
            let image = study.samples.open_sample(index)?.read_frame()?;
            let [height, width] = image.view().size();
            shapes.push([image.view().channels(), height, width]);
            pixels.write_all(bytemuck::cast_slice(image.view().data()))?;
        }
        pixels.flush()?;
        let targets = match &study.labelled {
            Labelled::Classes(labels) => json!(labels),
            Labelled::Targets(targets) => json!(targets),
            Labelled::Unlabelled => json!(null),
        };
        let request = json!({
            "network": self.key,
            "few_label": benchmark.is_few_label(),
            "shapes": shapes,
            "targets": targets,
            "groups": study.groups,
            "jobs": jobs,
        });
        std::fs::write(directory.path().join("request.json"), request.to_string())?;
        let output = build_script_command(python, "frozen_network.py")
            .arg(directory.path())
            .stderr(Stdio::inherit())
            .output()?;
        ensure!(
            output.status.success(),
            "{} failed; install xtask/peers/requirements.txt for {}",
            self.row_name,
            python.display()
        );
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}
