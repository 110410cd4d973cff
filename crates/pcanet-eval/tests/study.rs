//! Isolation of the folds, and resumption from checkpoints.

use std::sync::atomic::{AtomicUsize, Ordering};

use pcanet::{Error, Maps, Progress, Recipe};
use pcanet_data::{Dataset, Options};
use pcanet_eval::{Checkpoints, Job, Labelled, Method, Run, Study};

/// Ten images of each of thirteen people.
fn load_faces() -> Vec<Maps> {
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/../../datasets/orl-13");
    let items = Dataset::read(directory.as_ref(), &Options::default()).unwrap().items;
    items.iter().map(|item| item.frames().unwrap().next().unwrap().unwrap()).collect()
}

fn make_labels(sample_count: usize) -> Labelled {
    Labelled::Classes((0..sample_count).map(|index| (index / 10).to_string()).collect())
}

#[test]
fn fitted_model_is_independent_of_the_test_images() {
    let original_images = load_faces()[..30].to_vec();
    let (test, train) = (0..30).partition(|index| index % 3 == 0);
    let job = Job { train, test, ..Job::default() };
    let mut modified_images = original_images.clone();
    job.test.iter().for_each(|&index| {
        modified_images[index] = Maps::from_fn(3, 70, 50, |c, y, x| ((c + x * y + index) % 9) as f32 / 8.0)
    });
    let tuned_recipe = Recipe::named("pcanet2")
        .unwrap()
        .with_all(["grid=2", "scaling=standard", "wpca=9", "head=svm", "c=0.001,1"])
        .unwrap();
    for recipe in [tuned_recipe, Recipe::named("auto").unwrap()] {
        let fit_model = |images: &Vec<Maps>| {
            Study::new(images, make_labels(30), (0..30).collect()).fit(&recipe, &job, &Run::default()).unwrap().model
        };
        let [expected, actual] = [&original_images, &modified_images].map(|data| {
            let mut bytes = Vec::new();
            fit_model(data).write_to(&mut bytes).unwrap();
            bytes
        });
        assert!(actual == expected, "{}", recipe.name);
    }
}

#[test]
fn an_interrupted_run_resumes_from_its_finished_folds() {
    let (images, directory, fit_count) =
        (load_faces()[..30].to_vec(), tempfile::tempdir().unwrap(), AtomicUsize::new(0));
    let method = Method::Recipe(Recipe::named("pcanet").unwrap().with_all(["filters=[4]", "grid=2"]).unwrap().into());
    let run_until = |cancel_at_fold: usize| {
        let on_progress = |step: pcanet::Step<'_>| {
            fit_count.fetch_add(usize::from(step.task.starts_with("learning filters")), Ordering::Relaxed);
            (step.task, step.done) != ("folds", cancel_at_fold)
        };
        let study = Study::new(&images, make_labels(30), (0..30).collect());
        let run = Run {
            progress: Progress::new(&on_progress),
            checkpoints: Checkpoints::new(directory.path().into()),
            ..Run::default()
        };
        (study.run(&method, &study.k_fold(3, 0).unwrap(), &run), fit_count.swap(0, Ordering::Relaxed))
    };
    let ((interrupted, two_fold_step_count), (resumed, one_fold_step_count)) = (run_until(2), run_until(9));
    assert!(matches!(interrupted, Err(Error::Cancelled)));
    assert!(
        one_fold_step_count > 0 && two_fold_step_count == 2 * one_fold_step_count,
        "{two_fold_step_count} and {one_fold_step_count} filter-learning steps"
    );

    let study = Study::new(&images, make_labels(30), (0..30).collect());
    let expected = study.run(&method, &study.k_fold(3, 0).unwrap(), &Run::default()).unwrap();
    assert!(resumed.unwrap().iter().map(|fold| &fold.predictions).eq(expected.iter().map(|fold| &fold.predictions)));
}
