//! Confidences, intervals and thresholds on new samples.

mod common;

use common::*;
use pcanet::{Answers, Diagnostic, Maps, Model, Progress, Training};

#[test]
fn confidence_matches_accuracy_and_outliers_are_flagged() {
    let probes = load_faces(|_, image_index| image_index >= 3);
    for head in ["nn", "svm", "ridge", "kernel", "nn wpca=100"] {
        let model = fit_classifier(&format!("lbp grid=3 head={head}"), &load_faces(|_, image_index| image_index < 3));
        let predictions = model.predict(&probes.0, Progress::default()).unwrap();
        let confidence =
            predictions.iter().map(|p| f64::from(p.probabilities.as_ref().unwrap()[p.class])).sum::<f64>() / 91.0;
        assert!((confidence - compute_accuracy(&model, &probes)).abs() < 0.15, "{head}: {confidence}");
        assert!(predictions.iter().filter(|prediction| prediction.is_unusual()).count() < 10);
        assert!(
            model
                .predict(&vec![generate_noise(0, 1, [112, 92]), Maps::zeros(1, 112, 92)], Progress::default())
                .unwrap()
                .iter()
                .all(|p| p.is_unusual())
        );
    }
}

#[test]
fn insufficient_data_gives_no_threshold_confidence_or_interval() {
    let (one_shot, one_class) =
        (load_faces(|person, image_index| person < 6 && image_index == 0), load_faces(|person, _| person == 0));
    assert!(
        fit_classifier("auto", &one_shot)
            .verify(&one_shot.0[..2].to_vec())
            .unwrap_err()
            .to_string()
            .contains("3 classes of 2 samples")
    );
    assert_eq!(
        fit_classifier("lbp", &one_class).predict(&one_shot.0, Progress::default()).unwrap()[1].probabilities,
        None
    );
    let model = Model::fit(
        &parse_recipe("lbp"),
        &Training::new(&one_shot.0, Answers::Numbers(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])),
    )
    .unwrap();
    assert!(
        model.predict(&one_shot.0, Progress::default()).unwrap()[0].interval.is_none()
            && model.get_diagnostics().contains(&Diagnostic::NoInterval)
    );
}

#[test]
fn non_members_are_unknown_until_enrolled() {
    let mut model = fit_classifier("auto", &load_faces(|person, image_index| person < 10 && image_index < 5));
    let (probes, (images, labels)) = (
        load_faces(|person, image_index| person >= 10 && image_index >= 5),
        load_faces(|person, image_index| person >= 10 && image_index < 5),
    );
    let count_unknown = |model: &Model| {
        model
            .predict(&probes.0, Progress::default())
            .unwrap()
            .iter()
            .filter(|prediction| prediction.is_unknown.unwrap())
            .count()
    };
    assert!(count_unknown(&model) >= 12);
    model.enroll(&images, &labels, Progress::default()).unwrap();
    assert!(count_unknown(&model) <= 4 && compute_accuracy(&model, &probes) > 0.9 && model.classes().len() == 13);
}

/// Noise whose smoothness is a noisy function of a target from 0 to 1.
fn generate_graded_noise(seeds: std::ops::Range<u64>) -> (Vec<Maps>, Vec<f64>) {
    let generate_sample = |seed| {
        let (mut image, grade) = (generate_noise(seed, 1, [16, 16]), fastrand::Rng::with_seed(!seed).f64());
        pcanet_prepare::smooth_gaussian(&mut image, 0.4 + 0.25 * grade as f32);
        (image, grade)
    };
    seeds.map(generate_sample).unzip()
}

#[test]
fn intervals_have_90_percent_coverage() {
    let ((images, targets), (probes, expected)) = (generate_graded_noise(0..1000), generate_graded_noise(1000..3000));
    for text in ["o2p grid=1 epsilon=0.01", "o2p grid=1 head=kernel"] {
        let predictions = Model::fit(&parse_recipe(text), &Training::new(&images, Answers::Numbers(&targets)))
            .unwrap()
            .predict(&probes, Progress::default())
            .unwrap();
        let intervals: Vec<[f32; 2]> = predictions.iter().map(|prediction| prediction.interval.unwrap()).collect();
        let covered_count = intervals
            .iter()
            .zip(&expected)
            .filter(|([low, high], expected)| (*low..=*high).contains(&(**expected as f32)))
            .count();
        assert!(
            (1740..=1860).contains(&covered_count) && intervals[0][1] - intervals[0][0] < 0.6,
            "{text}: {covered_count}"
        );
    }
}

#[test]
fn min_recall_holds_on_new_samples_and_is_saved() {
    let binarise_grades = |(images, grades): (Vec<Maps>, Vec<f64>)| {
        (images, grades.iter().map(|&grade| (grade > 0.8).to_string()).collect::<Vec<_>>())
    };
    let (training, (probes, expected)) =
        (binarise_grades(generate_graded_noise(0..600)), binarise_grades(generate_graded_noise(600..1600)));
    let positives: (Vec<Maps>, Vec<String>) =
        probes.into_iter().zip(expected).filter(|(_, label)| label == "true").unzip();
    let compute_recall = |text| {
        compute_accuracy(&Model::from_bytes(&serialise_model(&fit_classifier(text, &training))).unwrap(), &positives)
    };
    assert!(
        compute_recall("lbp grid=1 head=ridge") < 0.85
            && compute_recall("lbp grid=1 head=ridge min_recall=0.95") > 0.91
    );
}

#[test]
fn guards_reject_requests_that_the_model_cannot_answer() {
    let (two_people, (images, labels)) = (load_faces(|person, _| person < 2), load_faces(|person, _| person == 2));
    let ridge = fit_classifier("lbp head=ridge", &two_people);
    assert!(
        ridge.check_open_set().is_err() && ridge.predict(&images, Progress::default()).unwrap()[0].is_unknown.is_none()
    );
    let mut model = fit_classifier("lbp min_recall=0.9", &two_people);
    let original_bytes = serialise_model(&model);
    assert!(model.enroll(&images, &labels, Progress::default()).unwrap_err().to_string().contains("min_recall"));
    assert!(serialise_model(&model) == original_bytes);
}

#[test]
fn rare_class_is_found_as_often_as_the_common_one() {
    let generate_class = |seeds: std::ops::Range<u64>, sigma: f32, label: &str| -> (Vec<Maps>, Vec<String>) {
        let generate_sample = |seed| {
            let mut image = generate_noise(seed, 1, [16, 16]);
            pcanet_prepare::smooth_gaussian(&mut image, sigma);
            (image, label.to_owned())
        };
        seeds.map(generate_sample).unzip()
    };
    let (rare, common) = (generate_class(0..8, 0.52, "rare"), generate_class(8..128, 0.5, "common"));
    let training = ([rare.0, common.0].concat(), [rare.1, common.1].concat());
    let tests = [generate_class(200..400, 0.52, "rare"), generate_class(400..600, 0.5, "common")];
    for head in ["ridge", "kernel", "svm", "nn"] {
        let compute_recalls = |prior| {
            let model = fit_classifier(&format!("o2p grid=2 head={head} prior={prior}"), &training);
            tests.each_ref().map(|test| compute_accuracy(&model, test))
        };
        let ([rare, common], [uncorrected, _]) = (compute_recalls("uniform"), compute_recalls("training"));
        assert!(
            rare > 0.7 && (rare - common).abs() < 0.2 && rare > uncorrected,
            "{head}: {rare}, {common}, {uncorrected}"
        );
    }
}

#[test]
fn random_labels_give_no_high_confidence() {
    let count_confident = |trial_index: u64| {
        let generate_images = |seeds: std::ops::Range<u64>| {
            generate_graded_noise(100 * trial_index + seeds.start..100 * trial_index + seeds.end).0
        };
        let model = fit_classifier("auto", &(generate_images(0..20), (0..20).map(|i| (i % 2).to_string()).collect()));
        let predictions = model.predict(&generate_images(20..70), Progress::default()).unwrap();
        predictions
            .iter()
            .filter(|prediction| prediction.probabilities.as_ref().unwrap()[prediction.class] >= 0.9)
            .count()
    };
    assert!((0..10).map(count_confident).sum::<usize>() <= 10);
}

#[test]
fn texture_model_flags_faces_and_lowers_their_confidence() {
    let generate_texture = |seed: u64| {
        let mut image = generate_noise(seed, 1, [64, 64]);
        pcanet_prepare::smooth_gaussian(&mut image, [0.5, 1.5, 4.0][seed as usize % 3]);
        (image, (seed % 3).to_string())
    };
    let model = fit_classifier("auto", &(0..60).map(generate_texture).unzip());
    let predict_images = |images: &Vec<Maps>| model.predict(images, Progress::default()).unwrap();
    let faces = predict_images(&load_faces(|_, image_index| image_index == 0).0);
    assert!(faces.iter().all(|p| p.is_unusual() && p.probabilities.as_ref().unwrap()[p.class] < 0.67));
    assert!(
        predict_images(&(60..160).map(|seed| generate_texture(seed).0).collect())
            .iter()
            .filter(|p| p.is_unusual())
            .count()
            <= 4
    );
}

#[test]
fn non_negative_targets_give_non_negative_predictions_and_bounds() {
    let ((images, grades), (probes, _)) = (generate_graded_noise(0..100), generate_graded_noise(100..400));
    let ages: Vec<f64> = grades.iter().map(|grade| 69.0 * grade.powi(3)).collect();
    let model =
        Model::fit(&parse_recipe("o2p grid=1 head=ridge"), &Training::new(&images, Answers::Numbers(&ages))).unwrap();
    let predictions = model.predict(&probes, Progress::default()).unwrap();
    assert!(predictions.iter().all(|p| (0.0..=69.0).contains(&p.scores[0]) && p.interval.unwrap()[0] >= 0.0));
    assert!(predictions.iter().any(|prediction| prediction.interval.unwrap()[0] == 0.0));
}
