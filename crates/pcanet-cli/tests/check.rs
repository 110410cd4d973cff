//! `pcanet check`, and the messages about what was inferred.

mod common;

use common::*;

#[test]
fn check_finds_each_kind_of_problem_and_shows_its_images() {
    let sandbox = Sandbox::new();
    sandbox.copy_people("data/train", &[5, 6], 1..8);
    sandbox.copy_people("data/test", &[5, 6], 8..11);
    let stdout = sandbox.run_command("check data");
    assert!(
        stdout.contains("No problems found")
            && stdout.contains("14 train, 6 test")
            && stdout.contains("<split>/<class>/")
    );

    sandbox.copy_face(5, 1, "data/train/s6/mislabelled.pgm");
    sandbox.copy_face(10, 1, "data/test/S5/<b>.pgm");
    let mirrored = image::open(sandbox.get_path("data/train/s6/2.pgm")).unwrap().fliph();
    mirrored.save(sandbox.get_path("data/test/s6/mirrored.jpg")).unwrap();
    image::GrayImage::from_pixel(92, 112, [90].into()).save(sandbox.get_path("data/train/s5/blank.png")).unwrap();
    image::GrayImage::from_fn(9, 9, |x, _| [x as u8].into()).save(sandbox.get_path("data/train/s5/icon.png")).unwrap();
    std::fs::write(sandbox.get_path("data/train/s5/empty.png"), "").unwrap();
    let stdout = sandbox.run_command("check data --report check.html");
    for expected in [
        "Unreadable files (1):\n  data/train/s5/empty.png",
        "conflicting labels (1):\n  data/train/s5/1.pgm and data/train/s6/mislabelled.pgm\n",
        "Leaks across splits (1):\n  data/test/s6/mirrored.jpg and data/train/s6/2.pgm",
        "missing from the training split (1):\n  `S5`",
        "only in case (1):\n  `S5` and `s5`",
        "\nDuplicates (1)",
        "Near-duplicates (1)",
        "Blank images (1):\n  data/train/s5/blank.png",
        "Odd-sized images (1):\n  data/train/s5/icon.png",
        "fewer than 5 samples (1):\n  `S5`",
    ] {
        assert!(stdout.contains(expected), "{expected}\n{stdout}");
    }
    let page = sandbox.read_file("check.html");
    assert!(
        page.matches("data:image/png").count() == 14 && page.contains("&lt;b&gt;.pgm") && !page.contains("<b>.pgm")
    );
    let (_, stderr) = sandbox.run_with_exit_code(0, &format!("evaluate data --skip-unreadable {FAST_RECIPE}"));
    assert!(
        stderr.contains("Warning: class names that differ only in case") && stderr.contains("training split: `S5`")
    );
}

#[test]
fn flat_directory_error_suggests_a_working_label_pattern() {
    let sandbox = Sandbox::new();
    for (name, person, image_number) in [("ana", 5, 1), ("ana", 5, 2), ("ben", 6, 1), ("ben", 6, 2)] {
        sandbox.copy_face(person, image_number, &format!("flat/{name}.{image_number}.pgm"));
    }
    let (_, stderr) = sandbox.run_with_exit_code(1, "fit flat -o m");
    let pattern = stderr.split('\'').nth(1).unwrap();
    assert!(sandbox.build_command("fit flat -o m -q --label-pattern").arg(pattern).status().unwrap().success());
    assert_eq!(read_column(&sandbox.run_command("predict m flat"), "prediction"), ["ana", "ana", "ben", "ben"]);
    sandbox.run_command("fit flat -o features.model --set head=None");
}

#[test]
fn unlabelled_test_directory_leads_to_cross_validation() {
    let sandbox = Sandbox::new();
    sandbox.copy_people("data/train", &[5, 6], 1..6);
    sandbox.copy_face(5, 9, "data/test/1.pgm");
    let (_, stderr) = sandbox.run_with_exit_code(0, &format!("evaluate data {FAST_RECIPE}"));
    assert!(stderr.contains("test samples have no labels") && stderr.contains("Cross-validating in 5 folds"));
}

#[test]
fn enrolment_rejects_a_directory_that_may_be_a_class_or_a_wrapper() {
    let sandbox = Sandbox::new();
    sandbox.copy_people("known", &[5, 6], 1..3);
    sandbox.run_command(&format!("fit known -o m {FAST_RECIPE}"));
    sandbox.copy_face(10, 1, "new/ana/monday/1.pgm");
    sandbox.copy_face(10, 2, "new/ana/friday/1.pgm");
    assert!(sandbox.run_with_exit_code(1, "enroll m new").1.contains("`ana`"));
    sandbox.run_command("enroll m new --label ana");
}
