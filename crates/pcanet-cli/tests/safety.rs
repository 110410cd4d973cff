//! Estimates without leakage, and outputs that lose no data.

mod common;

use common::*;

const PEOPLE: [u32; 13] = [5, 6, 10, 11, 12, 16, 18, 22, 26, 27, 34, 35, 40];

fn read_metrics(sandbox: &Sandbox, arguments: &str) -> (Vec<serde_json::Value>, String) {
    let (_, stderr) = sandbox.run_with_exit_code(0, &format!("evaluate {arguments} --json metrics.json"));
    (serde_json::from_str(&sandbox.read_file("metrics.json")).unwrap(), stderr)
}

fn read_accuracy(sandbox: &Sandbox, arguments: &str) -> f64 {
    read_metrics(sandbox, arguments).0[0]["value"].as_f64().unwrap()
}

#[test]
fn smaller_jpeg_copies_do_not_leak() {
    let sandbox = Sandbox::new();
    for (person, image_number) in
        PEOPLE.into_iter().flat_map(|person| (1..=6).map(move |image_number| (person, image_number)))
    {
        let name = format!("{}/{person}-{image_number}", image_number % 2);
        sandbox.copy_face(person, image_number, &format!("originals/{name}.pgm"));
        sandbox.copy_face(person, image_number, &format!("mixed/{name}.pgm"));
        let copy = image::open(sandbox.get_path(&format!("mixed/{name}.pgm"))).unwrap().thumbnail(70, 70);
        copy.save(sandbox.get_path(&format!("mixed/{name}.jpg"))).unwrap();
    }
    assert!(read_accuracy(&sandbox, &format!("mixed {FAST_RECIPE}")) <= 65.0);
    sandbox.run_command(&format!("fit originals -o m {FAST_RECIPE}"));
    assert!(sandbox.run_with_exit_code(1, "evaluate mixed --model m").1.contains("trained on all 156"));
}

#[test]
fn identifier_columns_are_groups() {
    let sandbox = Sandbox::new();
    sandbox.copy_people("all", &PEOPLE, 1..7);
    let write_manifest = |header: &str, format_cells: &dyn Fn(usize, u32) -> String| {
        let rows = (0..12).flat_map(|i| {
            (1..7).map(move |image_number| {
                format!("all/s{}/{image_number}.pgm,{}\n", PEOPLE[i], format_cells(i, image_number))
            })
        });
        std::fs::write(sandbox.get_path("list.csv"), format!("path,{header}\n{}", String::from_iter(rows))).unwrap();
    };
    let arguments = format!("list.csv {FAST_RECIPE}");
    // With 12 groups, the standard error of a chance accuracy is 14 points.
    for header in ["label,patient_id,lesion", "label,Subject No.,Case"] {
        write_manifest(header, &|i, image_number| format!("{},{i},{i}-{}", i % 2, image_number % 2));
        let (rows, stderr) = read_metrics(&sandbox, &arguments);
        assert!(
            rows[0]["value"].as_f64().unwrap() <= 70.0
                && stderr.contains("12 groups")
                && stderr.contains("; rows that share"),
            "{stderr}{}",
            rows[0]
        );
    }
    assert!(read_accuracy(&sandbox, &format!("{arguments} --group-column none")) > 90.0);
    write_manifest("label,person_id", &|i, _| format!("name-{i},{i}"));
    assert!(read_accuracy(&sandbox, &arguments) > 90.0);
    write_manifest("label,patient,part", &|i, image_number| format!("{},{i},{image_number}", i % 2));
    assert!(sandbox.run_with_exit_code(1, &format!("evaluate {arguments}")).1.contains("--group-column"));
    // A patient in both predefined splits is excluded from the test split.
    write_manifest("label,patient,split", &|i, image_number| {
        format!("{},{i},{}", i % 2, if i > 7 || image_number == 1 { "test" } else { "train" })
    });
    assert!(read_metrics(&sandbox, &arguments).1.contains("testing on 24"));
}

#[test]
fn subdirectories_of_a_class_are_groups() {
    let sandbox = Sandbox::new();
    PEOPLE[..12]
        .iter()
        .enumerate()
        .for_each(|(i, &person)| sandbox.copy_people(&format!("data/{}", i % 2), &[person], 1..7));
    assert!(read_accuracy(&sandbox, &format!("data {FAST_RECIPE}")) <= 65.0);
}

#[test]
fn recall_and_baseline_describe_the_test_split() {
    let sandbox = Sandbox::new();
    for (directory, person, image_numbers) in
        [("train", 5, 1..8), ("train", 6, 1..4), ("test", 5, 8..10), ("test", 6, 4..11)]
    {
        sandbox.copy_people(&format!("data/{directory}"), &[person], image_numbers);
    }
    sandbox.run_command(&format!("fit data -o m --min-recall 0.9 {FAST_RECIPE}"));
    let [refitted, saved] = [format!("data --min-recall 0.9 {FAST_RECIPE}"), "data/test --model m".into()]
        .map(|arguments| read_metrics(&sandbox, &arguments).0);
    let list_values = |rows: &[serde_json::Value]| {
        Vec::from_iter(rows.iter().map(|row| (row["metric"].clone(), row["value"].clone())))
    };
    assert_eq!(list_values(&refitted), list_values(&saved));
    assert!(
        refitted.iter().any(|row| row["metric"] == "recall of s6")
            && refitted.iter().all(|row| row.get("notes").is_none())
    );
}

#[test]
fn fit_does_not_discard_enrolled_people() {
    let sandbox = Sandbox::new();
    sandbox.copy_people("known", &[5, 6, 10], 1..4);
    sandbox.run_command(&format!("fit known -o m {FAST_RECIPE}"));
    let enrolments = [11, 12, 16, 18].map(|person| {
        sandbox.copy_people(&format!("new-{person}"), &[person], 1..4);
        sandbox.build_command(&format!("enroll m new-{person} -q")).spawn().unwrap()
    });
    assert!(enrolments.map(|mut child| child.wait().unwrap().success()) == [true; 4]);
    assert!(sandbox.run_with_exit_code(1, &format!("fit known -o m {FAST_RECIPE}")).1.contains("has enrolled samples"));
    assert_eq!(pcanet::Model::load(sandbox.get_path("m")).unwrap().classes().len(), 7);
    sandbox.copy_people("known", &[11, 12, 16, 18], 1..4);
    sandbox.run_command(&format!("fit known -o m {FAST_RECIPE}"));

    let enrolled_model = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1/auto-enrolled.model");
    std::fs::write(sandbox.get_path("old"), std::fs::read(enrolled_model).unwrap()).unwrap();
    assert!(
        sandbox.run_with_exit_code(1, &format!("fit known -o old {FAST_RECIPE}")).1.contains("has enrolled samples")
    );

    std::fs::write(sandbox.get_path("damaged"), &std::fs::read(enrolled_model).unwrap()[..100]).unwrap();
    sandbox.run_command(&format!("fit known -o damaged {FAST_RECIPE}"));
}

#[cfg(unix)]
#[test]
fn outputs_never_replace_inputs_or_protected_files() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
    let sandbox = Sandbox::new();
    sandbox.copy_people("known", &[5, 6], 1..4);
    sandbox.copy_face(5, 4, "known/s5/frame.png");
    std::fs::create_dir(sandbox.get_path("idx")).unwrap();
    for name in ["t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz"] {
        std::fs::copy(format!("{ORL}/../fashion-1k/{name}"), sandbox.get_path(&format!("idx/{name}"))).unwrap();
    }
    std::fs::write(sandbox.get_path("recipe.toml"), sandbox.run_command("recipe lbp")).unwrap();
    symlink("recipe.toml", sandbox.get_path("link.toml")).unwrap();
    symlink("absent.json", sandbox.get_path("dangling")).unwrap();
    sandbox.run_command("fit known --recipe link.toml -o m");
    let get_metadata = || std::fs::metadata(sandbox.get_path("m")).unwrap();
    assert_eq!(get_metadata().mode() & 0o777, 0o600);
    // Only the superuser can change a file's owner.
    if chown(sandbox.get_path("m"), Some(1234), Some(5678)).is_ok() {
        sandbox.run_command("fit known --recipe lbp -o m");
        assert_eq!((get_metadata().uid(), get_metadata().gid()), (1234, 5678));
    }
    std::fs::set_permissions(sandbox.get_path("m"), PermissionsExt::from_mode(0o444)).unwrap();
    for (line, expected) in [
        ("fit known -o m", "read-only"),
        ("fit known --recipe link.toml -o recipe.toml", "is an input"),
        ("predict m idx -o idx/t10k-labels-idx1-ubyte.gz", "is an input"),
        ("extract m idx -o idx/t10k-images-idx3-ubyte.gz", "is an input"),
        ("fit idx/t10k-images-idx3-ubyte.gz -o idx/t10k-labels-idx1-ubyte.gz", "is an input"),
        ("fit known --clips -o known/s5/1.pgm", "is an image"),
        ("inspect m known/s5 -o known/s5/frame.png", "is an input"),
        ("evaluate known --json ./absent.json --report dangling", "two outputs"),
        ("evaluate known --report /proc/absent.html", "/proc/absent.html"),
    ] {
        let (_, stderr) = sandbox.run_with_exit_code(1, line);
        assert!(stderr.starts_with("error: ") && stderr.contains(expected), "{line}: {stderr}");
    }

    std::fs::write(sandbox.get_path("log"), "earlier line\n").unwrap();
    let log = std::fs::File::options().append(true).open(sandbox.get_path("log")).unwrap();
    assert!(sandbox.build_command("predict m known -q -o /dev/stdout").stdout(log).status().unwrap().success());
    assert!(sandbox.read_file("log").starts_with("earlier line\npath,prediction"));
}
