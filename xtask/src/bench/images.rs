//! Benchmarks whose inputs are images.

use anyhow::Result;
use pcanet::{Answers, Extractor, Maps, Model, Progress, Recipe, Training};
use pcanet_linalg::Isa;
use serde_json::json;

use super::session::{Session, measure_min_time};
use crate::timing::Timing;

const FACE_SIZE: [usize; 2] = [150, 130];

/// Noisy sinusoidal gratings whose orientation depends on the class.
fn generate_images(
    count: usize,
    channels: usize,
    [height, width]: [usize; 2],
    class_count: usize,
) -> (Vec<Maps>, Vec<String>) {
    let mut rng = fastrand::Rng::with_seed(0);
    let generate_image = |index: usize| {
        let (sin, cos) = (3.0 * ((index % class_count) as f32 + rng.f32()) / class_count as f32).sin_cos();
        let image = Maps::from_fn(channels, height, width, |c, y, x| {
            0.4 + 0.2 * ((x as f32 * cos + y as f32 * sin) / 3.0 + c as f32).sin() + 0.3 * rng.f32()
        });
        (image, (index % class_count).to_string())
    };
    (0..count).map(generate_image).unzip()
}

fn write_images(session: &Session, images: &[Maps]) -> Result<()> {
    let ([height, width], channels) = (images[0].size(), images[0].channels());
    let interleaved = images
        .iter()
        .flat_map(|image| (0..image.data().len()).map(move |i| image.view().get_plane(i % channels)[i / channels]));
    session.write_array("images.npy", &[images.len(), height, width, channels], interleaved)
}

#[derive(Clone, Copy)]
struct Case {
    recipe: &'static str,
    size: [usize; 2],
    channels: usize,
    filter_size: usize,
    filter_count: usize,
    grid: usize,
    /// The number of images per call; by default, the peers' fastest batch size.
    batch_size: Option<usize>,
}

const PAPER_CASE: Case = Case {
    recipe: "pcanet2",
    size: FACE_SIZE,
    channels: 1,
    filter_size: 5,
    filter_count: 10,
    grid: 11,
    batch_size: None,
};

impl Case {
    fn build_recipe(self) -> Result<Recipe> {
        let filters = if self.recipe == "lbp" { "none".into() } else { self.filter_count.to_string() };
        let settings = format!(
            "filter_size={} filters={filters} grid={} colour={}",
            self.filter_size,
            self.grid,
            self.channels == 3
        );
        Ok(Recipe::named(self.recipe)?.with_all(settings.split(' '))?)
    }

    fn time_case(self, session: &mut Session) -> Result<()> {
        let Self { recipe, size: [height, width], channels, filter_size: k, filter_count: filters, grid, batch_size } =
            self;
        let image_count = batch_size.unwrap_or((200_000 / (height * width)).max(1));
        let (images, _) = generate_images(image_count, channels, self.size, 1);
        let extractor = Extractor::fit(&self.build_recipe()?, &images, Progress::default())?;
        let rust_ms =
            measure_min_time(1, || extractor.extract_features(&images, Progress::default()))? / image_count as f64;
        Model::from(extractor).save(session.get_path("model"))?;
        // About 200 ms of work, which amortises the process start-up.
        let command_images =
            generate_images(batch_size.unwrap_or(((200.0 / rust_ms) as usize).max(1)), channels, self.size, 1).0;
        write_images(session, &command_images)?;
        let command_ms =
            session.time_command("extract model images.npy -o /dev/null --threads 1")? / command_images.len() as f64;
        write_images(session, &images)?;

        let multiply_add_count =
            height * width * (filters * k * k * (channels + filters) + (filters + 1).pow(2) * (filters + 2) / 2);
        let peak_throughput = Isa::default().run_multiply_add_loop(100_000) as f64
            / measure_min_time(1, || anyhow::Ok(Isa::default().run_multiply_add_loop(100_000)))?;
        let remark = if recipe == "pcanet2" {
            format!("{:.0}% of the core's peak", 100.0 * multiply_add_count as f64 / rust_ms / peak_throughput)
        } else {
            String::new()
        };
        let shape = if recipe == "lbp" { String::new() } else { format!(", k {k}, L {filters}") };
        let batch_size = batch_size.map_or(String::new(), |batch_size| format!(", {batch_size} in a call"));
        let job = format!(
            "{recipe}, {height} x {width}{}{shape}, grid {grid}{batch_size}",
            if channels == 3 { " colour" } else { "" }
        );
        session.compare_with_peers(
            Timing { job, rust_ms: Some(rust_ms), command_ms: Some(command_ms), remark, ..Timing::default() },
            json!({ "job": recipe, "k": k, "filters": filters, "grid": grid }),
        )
    }
}

pub fn time_extraction(session: &mut Session) -> Result<()> {
    [
        PAPER_CASE,
        Case { recipe: "pcanet", filter_count: 8, ..PAPER_CASE },
        Case { recipe: "lbp", grid: 7, ..PAPER_CASE },
    ]
    .into_iter()
    .try_for_each(|case| case.time_case(session))?;
    let ((images, _), recipe) = (generate_images(256, 1, FACE_SIZE, 1), PAPER_CASE.build_recipe()?);
    write_images(session, &images)?;
    let rust_ms = measure_min_time(1, || Extractor::fit(&recipe, &images, Progress::default()))? / 256.0;
    let command_ms = session.time_command("fit images.npy --recipe pcanet2 -o /dev/null --threads 1")? / 256.0;
    let timing = Timing {
        job: "filter learning, 150 x 130, k 5, L 10".into(),
        rust_ms: Some(rust_ms),
        command_ms: Some(command_ms),
        ..Timing::default()
    };
    session.compare_with_peers(timing, json!({ "job": "learn", "k": 5, "filters": 10 }))
}

pub fn time_sweep(session: &mut Session) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut draw_odd_size = || [(); 2].map(|()| rng.usize(20..160) * 2 + 1);
    let cases = [
        Case { size: [28, 28], grid: 4, batch_size: Some(2000), ..PAPER_CASE },
        Case { size: [28, 28], filter_size: 3, filter_count: 4, grid: 1, ..PAPER_CASE },
        Case { size: [64, 64], filter_size: 7, filter_count: 8, grid: 16, ..PAPER_CASE },
        Case { batch_size: Some(1), ..PAPER_CASE },
        Case { size: [200, 200], filter_size: 9, filter_count: 16, grid: 1, ..PAPER_CASE },
        Case { size: draw_odd_size(), channels: 3, filter_size: 3, filter_count: 6, grid: 5, ..PAPER_CASE },
        Case { size: draw_odd_size(), filter_size: 7, filter_count: 12, grid: 8, ..PAPER_CASE },
        Case { size: [1000, 1500], ..PAPER_CASE },
    ];
    cases.into_iter().try_for_each(|case| case.time_case(session))
}

pub fn time_files(session: &mut Session) -> Result<()> {
    let (photos, _) = generate_images(200, 3, [300, 260], 1);
    std::fs::create_dir_all(session.get_path("photos"))?;
    for (index, photo) in photos.iter().enumerate() {
        let get_pixel = |x: u32, y: u32| {
            image::Rgb([0, 1, 2].map(|c| (255.0 * photo.view().get_plane(c)[(y * 260 + x) as usize]) as u8))
        };
        image::RgbImage::from_fn(260, 300, get_pixel).save(session.get_path(&format!("photos/{index}.jpg")))?;
    }
    let (gallery, labels) = generate_images(40, 1, FACE_SIZE, 40);
    Model::fit(&PAPER_CASE.build_recipe()?, &Training::new(&gallery, Answers::Classes(&labels)))?
        .save(session.get_path("model"))?;
    let command_ms = session.time_command("extract model photos -o features.npy --threads 1")? / 200.0;
    let timing = Timing {
        job: "a directory of 300 x 260 JPEGs to a pcanet2 feature file".into(),
        command_ms: Some(command_ms),
        ..Timing::default()
    };
    session.compare_with_peers(timing, json!({ "job": "photos", "k": 5, "filters": 10, "grid": 11 }))?;
    let command_ms = Some(session.time_command("predict model photos/0.jpg")?);
    session.record_timing(Timing {
        job: "predict on one image, pcanet2 with a gallery of 40, from start to exit".into(),
        command_ms,
        ..Timing::default()
    });
    Ok(())
}

pub fn time_auto(session: &mut Session) -> Result<()> {
    let ((images, labels), recipe) = (generate_images(1000, 1, [128, 128], 10), Recipe::named("auto")?);
    let mut model = None;
    let fit_ms = measure_min_time(2, || {
        Model::fit(&recipe, &Training::new(&images, Answers::Classes(&labels))).map(|fitted| model = Some(fitted))
    })?;
    let Some(model) = model else { return Ok(()) };
    session.record_timing(Timing {
        job: "fit on 1000 images of 128 x 128, two threads".into(),
        rust_ms: Some(fit_ms),
        ..Timing::default()
    });
    time_prediction(session, "predict with the model of 1000 images", &model, &images[..128])?;
    // On separable data the search prunes most branches. `weight=1` makes it keep the maximum number.
    let (images, labels) = generate_images(200, 1, [160, 160], 10);
    let largest_model = Model::fit(&recipe.with("weight=1")?, &Training::new(&images, Answers::Classes(&labels)))?;
    time_prediction(session, "predict with a model at auto's limit of work, 160 x 160", &largest_model, &images[..128])
}

fn time_prediction(session: &mut Session, job: &str, model: &Model, probes: &[Maps]) -> Result<()> {
    let (probes, probe_count) = (probes.to_vec(), probes.len() as f64);
    model.save(session.get_path("model"))?;
    write_images(session, &probes)?;
    let rust_ms = Some(measure_min_time(1, || model.predict(&probes, Progress::default()))? / probe_count);
    let command_ms = Some(session.time_command("predict model images.npy --threads 1")? / probe_count);
    session.compare_with_peers(
        Timing { job: job.into(), rust_ms, command_ms, ..Timing::default() },
        json!({ "job": "predict" }),
    )
}

/// Measures scaling with two threads, and with ten times the input.
pub fn time_scaling(session: &mut Session) -> Result<()> {
    let mut record_scaling = |job: &str, rust_ms: f64, reference_name: &str, reference_time: f64| {
        session.record_timing(Timing {
            job: job.into(),
            rust_ms: Some(rust_ms),
            peers: vec![(reference_name.into(), reference_time)],
            ..Timing::default()
        });
    };
    let time_extractor = |image_count, size, thread_count| {
        let images = generate_images(image_count, 1, size, 1).0;
        let extractor = Extractor::fit(&PAPER_CASE.build_recipe()?, &images, Progress::default())?;
        measure_min_time(thread_count, || extractor.extract_features(&images, Progress::default()))
    };
    let time_multiply_adds = |thread_count| {
        measure_min_time(thread_count, || {
            anyhow::Ok(rayon::join(
                || Isa::default().run_multiply_add_loop(5_000_000),
                || Isa::default().run_multiply_add_loop(5_000_000),
            ))
        })
    };
    let baseline_ms = time_extractor(100, FACE_SIZE, 1)?;
    record_scaling(
        "multiply-adds alone, two threads: the machine's limit",
        time_multiply_adds(2)?,
        "one thread",
        time_multiply_adds(1)?,
    );
    record_scaling("pcanet2 on 100 images, two threads", time_extractor(100, FACE_SIZE, 2)?, "one thread", baseline_ms);
    record_scaling(
        "pcanet2 on one image of 1000 x 1500, two threads",
        time_extractor(1, [1000, 1500], 2)?,
        "one thread",
        time_extractor(1, [1000, 1500], 1)?,
    );
    record_scaling(
        "pcanet2 on ten times the images",
        time_extractor(1000, FACE_SIZE, 1)?,
        "10 x the base case",
        10.0 * baseline_ms,
    );
    record_scaling(
        "pcanet2 on ten times the pixels",
        time_extractor(100, [474, 411], 1)?,
        "10 x the base case",
        10.0 * baseline_ms,
    );
    let time_svm = |class_count| {
        let ((images, labels), recipe) = (generate_images(2000, 1, [28, 28], class_count), Recipe::named("2standmap")?);
        measure_min_time(1, || {
            Model::fit(&recipe, &Training { calibrate: false, ..Training::new(&images, Answers::Classes(&labels)) })
        })
    };
    record_scaling(
        "fitting 2standmap with its SVM on ten times the classes",
        time_svm(100)?,
        "10 x the base case",
        10.0 * time_svm(10)?,
    );
    Ok(())
}
