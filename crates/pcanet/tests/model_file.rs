//! Fitting, saving and loading models.

mod common;

use common::*;
use pcanet::{Answers, Error, Maps, Model, Progress, Training};

/// Together they use every kind of array that a model file can hold.
const RECIPES: [&str; 6] = [
    "pcanet2 size=28x23 filters=3 grid=2",
    "pcanet size=28x23 filters=[2,8] grid=3",
    "pcanet size=28x23 filters=[2,8] grid=3 wpca=5 head=ridge",
    "o2p size=28x23 grid=2 wpca=4",
    "lbp size=28x23 grid=2 head=kernel scaling=balanced",
    "lbp size=28x23 grid=2 copies=2 whiten=4",
];

fn load_nine_faces() -> (Vec<Maps>, Vec<String>) {
    load_faces(|person, image_index| person < 3 && image_index < 3)
}

#[test]
fn model_round_trips_and_is_independent_of_thread_count() {
    let data = load_nine_faces();
    for text in RECIPES.into_iter().chain(["auto"]) {
        let [single_threaded, multi_threaded] = [1, 3].map(|thread_count| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(thread_count)
                .build()
                .unwrap()
                .install(|| fit_classifier(text, &data))
        });
        assert!(
            serialise_model(&single_threaded) == serialise_model(&multi_threaded)
                && serialise_model(&Model::from_bytes(&serialise_model(&single_threaded)).unwrap())
                    == serialise_model(&single_threaded),
            "{text}"
        );
    }
}

/// `PCANET_WRITE_FIXTURES=version-N` adds the files of a new format version. Those of earlier versions never change.
#[test]
fn models_of_every_format_version_give_their_saved_predictions() {
    let (root, (probes, _)) = (
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats"),
        load_faces(|person, image_index| person < 3 && image_index == 5),
    );
    let compute_scores = |model: &Model| {
        model
            .predict(&probes, Progress::default())
            .unwrap()
            .into_iter()
            .flat_map(|p| [p.scores, p.probabilities.unwrap()].concat())
    };
    for (version, (recipe_index, text)) in
        std::env::var("PCANET_WRITE_FIXTURES").iter().cycle().zip(RECIPES.iter().enumerate())
    {
        let (model, path) =
            (fit_classifier(text, &load_nine_faces()), root.join(format!("{version}-{recipe_index}.model")));
        model.save(&path).unwrap();
        std::fs::write(
            path.with_extension("txt"),
            compute_scores(&model).map(|score| format!("{score}\n")).collect::<String>(),
        )
        .unwrap();
    }
    let paths: Vec<_> = root
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().unwrap() == "model")
        .collect();
    assert!(paths.len() >= RECIPES.len());
    for path in paths {
        let expected = std::fs::read_to_string(path.with_extension("txt")).unwrap();
        let actual: Vec<f32> = compute_scores(&Model::load(&path).unwrap()).collect();
        assert!(
            actual.len() == 18
                && actual.iter().zip(expected.lines()).all(|(a, b)| (a - b.parse::<f32>().unwrap()).abs() < 2e-4),
            "{path:?}"
        );
    }
}

#[test]
fn truncated_or_modified_file_is_rejected() {
    let mut file = serialise_model(&fit_classifier(RECIPES[0], &load_nine_faces()));
    for index in 0..file.len() {
        assert!(Model::from_bytes(&file[..index]).is_err());
        file[index] ^= 1 << (index % 8);
        assert!(matches!(Model::from_bytes(&file), Err(Error::Format(_))));
        file[index] ^= 1 << (index % 8);
    }
}

#[test]
fn failed_write_preserves_the_old_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("model");
    std::fs::write(&path, "old").unwrap();
    let result = pcanet::write_atomically(&path, |file| {
        std::io::Write::write_all(file, &[0; 1 << 17]).map_err(Error::Io).and(Err::<(), _>(Error::Cancelled))
    });
    assert!(
        result.is_err() && std::fs::read(&path).unwrap() == b"old" && directory.path().read_dir().unwrap().count() == 1
    );
}

#[test]
fn progress_listener_cancels_a_fit() {
    let (images, labels) = load_nine_faces();
    for task in ["reading", "learning filters, stage 2", "extracting features", "training the SVM", "calibrating"] {
        let handle_step = |step: pcanet::Step<'_>| step.task != task;
        let training =
            Training { progress: Progress::new(&handle_step), ..Training::new(&images, Answers::Classes(&labels)) };
        assert!(
            matches!(Model::fit(&parse_recipe("pcanet2 grid=2 head=svm"), &training), Err(Error::Cancelled)),
            "{task}"
        );
    }
}

#[test]
fn black_frames_give_finite_scores_from_every_head() {
    let (mut images, labels) = load_nine_faces();
    images[4] = Maps::zeros(1, 112, 92);
    let data = (images, labels);
    for text in RECIPES.into_iter().chain(["auto"]) {
        for prediction in fit_classifier(text, &data).predict(&data.0, Progress::default()).unwrap() {
            assert!(
                prediction.scores.iter().chain(&prediction.probabilities.unwrap()).all(|value| value.is_finite()),
                "{text}"
            );
        }
    }
}

#[test]
fn model_above_the_size_limit_is_rejected_before_fitting_or_reading() {
    let images: Vec<Maps> = (0..70).map(|i| Maps::from_fn(1, 8, 8, |_, y, x| ((i + x * y * y) % 7) as f32)).collect();
    let labels: Vec<String> = (0..70).map(|class| class.to_string()).collect();
    let oversized_recipe = parse_recipe("pcanet filter_size=5 filters=16 grid=8 head=svm");
    let message =
        Model::fit(&oversized_recipe, &Training::new(&images, Answers::Classes(&labels))).unwrap_err().to_string();
    assert!(message.contains("17.5 GiB, and the limit is 16 GiB"), "{message}");

    // Only Linux guarantees that the file is sparse.
    if cfg!(target_os = "linux") {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), b"PCANET\r\n").unwrap();
        file.as_file().set_len(17 << 30).unwrap();
        assert!(Model::load(file.path()).unwrap_err().to_string().contains("the limit is 16 GiB"));
    }
}

#[test]
fn model_of_a_later_format_is_neither_loaded_nor_replaced() {
    let model = fit_classifier(RECIPES[0], &load_nine_faces());
    let mut bytes = serialise_model(&model);
    bytes.truncate(bytes.len() - 8);
    bytes[8] = 99;
    bytes.extend(xxhash_rust::xxh3::xxh3_64(&bytes).to_le_bytes());
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("model");
    std::fs::write(&path, &bytes).unwrap();
    assert!(Model::load(&path).unwrap_err().to_string().contains("format version 99"));
    assert!(model.save(&path).unwrap_err().to_string().contains("cannot be loaded"));
    assert_eq!(std::fs::read(&path).unwrap(), bytes);
}
