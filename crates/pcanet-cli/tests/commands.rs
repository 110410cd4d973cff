//! End-to-end tests of the command.

mod common;

use std::path::Path;
use std::process::Stdio;

use common::*;

#[test]
fn fit_predict_enroll_and_verify_on_a_directory() {
    let sandbox = Sandbox::new();
    sandbox.copy_people("known", &[5, 6, 10, 11], 1..6);
    sandbox.copy_people("probes", &[5, 11, 22], 6..8);
    sandbox.copy_people("new-person", &[22], 1..5);
    std::fs::write(sandbox.get_path("known/s5/Thumbs.db"), "").unwrap();
    let (stdout, stderr) = sandbox.run_with_exit_code(0, "fit known -o m");
    assert!(
        stdout.is_empty()
            && stderr.contains("Read 20 samples")
            && stderr.contains("4 classes")
            && stderr.contains("Skipped 1 file")
    );
    assert!(!stderr.contains('\r') && !stderr.contains('\x1b'));

    let table = sandbox.run_command("predict m probes --unknown --top 2");
    assert!(table.starts_with(
        "path,prediction,score,confidence,unusual,status,prediction_2,score_2,confidence_2\nprobes/s5/6.pgm,"
    ));
    assert_eq!(read_column(&table, "prediction"), ["s5", "s5", "s11", "s11", "unknown", "unknown"]);
    assert_eq!(table, sandbox.run_command("predict m probes --unknown --top 2 --threads 1"));
    sandbox.run_command("enroll m new-person");
    assert_eq!(read_column(&sandbox.run_command("predict m probes/s22"), "prediction"), ["s22", "s22"]);
    assert!(sandbox.run_command("verify m probes/s5/6.pgm probes/s5/7.pgm").ends_with("decision: same\n"));
    assert!(sandbox.run_command("verify m probes/s5/6.pgm probes/s11/7.pgm").ends_with("decision: different\n"));

    std::fs::write(sandbox.get_path("chosen.toml"), sandbox.run_command("inspect m probes/s5/6.pgm -o maps.png"))
        .unwrap();
    assert!(image::open(sandbox.get_path("maps.png")).unwrap().width() > 1000);
    sandbox.run_command("fit known --recipe chosen.toml -o again");
}

#[test]
fn command_output_equals_library_output() {
    let sandbox = Sandbox::new();
    sandbox.copy_people("known", &[5, 6], 1..4);
    let items = pcanet_data::Dataset::read(&sandbox.get_path("known"), &Default::default()).unwrap().items;
    let (files, labelled) = (pcanet_eval::Files(&items), pcanet_eval::Labelled::from_items(&items).unwrap());
    let model = pcanet::Model::fit(
        &pcanet::Recipe::named("2standmap").unwrap(),
        &pcanet::Training::new(&files, labelled.as_targets()),
    )
    .unwrap();
    model.save(sandbox.get_path("m")).unwrap();
    let scores: Vec<String> = model
        .predict(&files, Default::default())
        .unwrap()
        .iter()
        .map(|p| format!("{:.6}", p.scores[p.class]))
        .collect();
    assert_eq!(read_column(&sandbox.run_command("predict m known"), "score"), scores);
    sandbox.run_command("extract m known -o f.npy");
    let array = npyz::NpyFile::new(std::fs::File::open(sandbox.get_path("f.npy")).unwrap()).unwrap();
    assert_eq!(array.shape(), [6, 240]);
    assert_eq!(
        array.into_vec::<f32>().unwrap(),
        model.extractor().extract_features(&files, Default::default()).unwrap().as_slice()
    );
}

#[test]
fn special_class_names_stay_distinct_text_in_every_output() {
    let (sandbox, names) = (Sandbox::new(), ["01", "1", "NA", "=SUM(A1)", "<b>"]);
    let mut manifest = String::from("path,label\n");
    for (name, person) in names.iter().zip([5, 6, 10, 11, 12]) {
        sandbox.copy_people("all", &[person], 1..4);
        manifest.extend((1..4).map(|image_number| format!("all/s{person}/{image_number}.pgm,{name}\n")));
    }
    std::fs::write(sandbox.get_path("list.csv"), manifest).unwrap();
    sandbox.run_command(&format!("fit list.csv -o m {FAST_RECIPE}"));
    let mut predicted = read_column(&sandbox.run_command("predict m list.csv"), "prediction");
    predicted.dedup();
    assert_eq!(predicted, ["01", "1", "NA", "'=SUM(A1)", "<b>"]);
    sandbox.run_command(&format!("evaluate list.csv --report r.html {FAST_RECIPE}"));
    let page = sandbox.read_file("r.html");
    assert!(
        page.contains("<th>&lt;b&gt;</th>")
            && !page.contains("<th><b>")
            && page.contains("<th>01</th>")
            && !page.contains("http")
    );
}

#[test]
fn evaluation_groups_duplicates_and_excludes_training_samples() {
    let sandbox = Sandbox::new();
    // Arbitrary labels on images that each appear twice, so only leakage gives high accuracy.
    for (image_number, copy) in (1..=10).flat_map(|image_number| [(image_number, 0), (image_number, 1)]) {
        [5, 6, 10].into_iter().for_each(|person| {
            sandbox.copy_face(
                person,
                image_number,
                &format!("duplicated/{}/{person}-{image_number}-{copy}.pgm", (person + image_number) % 2),
            )
        });
    }
    sandbox.run_command(&format!("evaluate duplicated --json f.json {FAST_RECIPE}"));
    let rows: serde_json::Value = serde_json::from_str(&sandbox.read_file("f.json")).unwrap();
    assert!(
        rows[0]["metric"] == "accuracy"
            && rows[0]["value"].as_f64().unwrap() < 70.0
            && rows[0]["folds"].as_array().unwrap().len() == 5
    );

    sandbox.copy_people("known", &[5, 6], 1..4);
    sandbox.copy_people("mixed", &[5, 6], 2..7);
    sandbox.copy_face(5, 1, "known/s6/mislabelled.pgm");
    assert!(
        sandbox
            .run_with_exit_code(0, &format!("fit known -o m {FAST_RECIPE}"))
            .1
            .contains("conflicting labels: known/s5/1.pgm and known/s6/mislabelled.pgm")
    );
    assert!(sandbox.run_with_exit_code(0, "evaluate mixed --model m").1.contains("on 6 samples.\nNote: left out 4"));
}

#[test]
fn manifest_columns_split_and_eye_points_are_used() {
    let sandbox = Sandbox::new();
    sandbox.copy_people("all", &[5, 6], 1..11);
    let format_row = |person: u32, image_number: u32| {
        format!(
            "s{person}/{image_number}.pgm;{person},5;{};27;51;63;51\n",
            if image_number > 8 { "test" } else { "train" }
        )
    };
    let rows: String = [5, 6]
        .into_iter()
        .flat_map(|person| (1..11).map(move |image_number| format_row(person, image_number)))
        .collect();
    std::fs::write(sandbox.get_path("list.csv"), format!("File;Age;split;a;b;c;d\n{rows}")).unwrap();
    let data = "list.csv --image-folder all --path-column File --target-column Age --eye-columns a,b,c,d";
    assert!(
        sandbox
            .run_with_exit_code(0, &format!("fit {data} -o m {FAST_RECIPE}"))
            .1
            .contains("Left out the test split of 4")
    );
    let table = sandbox.run_command(&format!("predict m {data}"));
    let [low, value, high] =
        ["low", "prediction", "high"].map(|name| read_column(&table, name)[9].parse::<f32>().unwrap());
    assert!(low < value && value < high && (value - 5.5).abs() < 0.45);
    assert!(
        sandbox
            .run_with_exit_code(0, &format!("evaluate {data} --report r.html {FAST_RECIPE}"))
            .1
            .contains("testing on 4")
            && sandbox.read_file("r.html").contains("<circle")
    );
    assert!(sandbox.run_with_exit_code(1, "predict m all").1.contains("all: it has no eye points"));
}

#[test]
fn errors_have_their_message_and_exit_code_and_modify_no_file() {
    let sandbox = Sandbox::new();
    sandbox.copy_people("known", &[5, 6], 1..3);
    sandbox.run_command(&format!("fit known -o m {FAST_RECIPE}"));
    sandbox.run_command("predict m known -o out.csv");
    let original_contents = (std::fs::read(sandbox.get_path("m")).unwrap(), sandbox.read_file("out.csv"));
    std::fs::write(sandbox.get_path("known/s6/cut.pgm"), b"P5 92 112 255 abc").unwrap();
    std::fs::create_dir(sandbox.get_path("empty")).unwrap();
    for (code, line, expected) in [
        (1, "fit known -o m", "cut.pgm"),
        (1, "extract m known -o out.csv", "cut.pgm"),
        (1, "enroll m known", "cut.pgm"),
        (1, "fit empty -o m", "empty"),
        (1, "predict m known -o m", "is a model"),
        (1, "predict m known -o known/s5/1.pgm", "is an image"),
        (1, "predict out.csv known", "out.csv: this is not a pcanet model"),
        (1, "fit known -o nowhere/m", "does not exist"),
        (2, "fit known -o m --set filter_sise=3", "did you mean `filter_size`?"),
        (2, "fit known", "--output"),
    ] {
        let (_, message) = sandbox.run_with_exit_code(code, line);
        assert!(message.contains(expected), "{line}: {message}");
    }
    assert!(
        original_contents == (std::fs::read(sandbox.get_path("m")).unwrap(), sandbox.read_file("out.csv"))
            && sandbox.0.path().read_dir().unwrap().count() == 4
    );
    if cfg!(target_os = "linux") {
        assert!(sandbox.run_with_exit_code(1, "extract m known/s5 -o /dev/full").1.contains("No space left"));
    }
}

#[test]
fn unreadable_files_are_all_listed_skipped_on_request_and_marked_in_predictions() {
    let sandbox = Sandbox::new();
    sandbox.copy_people("known", &[5, 6], 1..6);
    sandbox.run_command(&format!("fit known -o clean {FAST_RECIPE}"));
    let expected = read_column(&sandbox.run_command("predict clean known"), "prediction");
    std::fs::write(sandbox.get_path("known/s5/0.png"), "").unwrap();
    std::fs::write(sandbox.get_path("known/s6/cut.pgm"), b"P5 92 112 255 abc").unwrap();
    for line in
        [format!("fit known -o m {FAST_RECIPE}"), format!("evaluate known {FAST_RECIPE}"), "enroll m known".into()]
    {
        for (code, flag) in [(1, ""), (0, "--skip-unreadable")] {
            let (_, stderr) = sandbox.run_with_exit_code(code, &format!("{line} {flag}"));
            assert!(["2 samples cannot be read", "0.png", "cut.pgm"].iter().all(|part| stderr.contains(part)));
        }
    }
    sandbox.run_command(&format!("fit known -o m --skip-unreadable {FAST_RECIPE}"));
    assert_eq!(std::fs::read(sandbox.get_path("m")).unwrap(), std::fs::read(sandbox.get_path("clean")).unwrap());

    assert!(
        sandbox.run_with_exit_code(3, "predict m known --top 2 -o out.csv").1.contains("2 samples have no prediction")
    );
    let [predicted, status] = ["prediction", "status"].map(|name| read_column(&sandbox.read_file("out.csv"), name));
    assert_eq!(predicted, [&["".into()], &expected[..], &["".into()]].concat());
    assert!(status[0].contains("0.png") && status[1..11] == ["ok"; 10] && status[11].contains("cut.pgm"));

    std::fs::write(sandbox.get_path("list.csv"), "path\nmissing.png\nknown/s5/1.pgm\n").unwrap();
    assert_eq!(read_column(&sandbox.run_with_exit_code(3, "predict m list.csv").0, "prediction"), ["", "s5"]);
}

#[test]
fn the_readme_and_the_tutorials_run_as_written() {
    let sandbox = Sandbox::new();
    sandbox.copy_people("datasets/orl-13", &[5, 6, 10, 11, 12, 16, 18, 22, 26, 27, 34, 35, 40], 1..11);
    let write_stripes = |name: &str, slope: u32, contrast: u32, phase: u32| {
        let compute_level =
            |x: u32, y: u32| (x + slope * y + phase) % 6 / 3 * contrast + (x * x + 7 * y * y + phase * x * y) % 23;
        std::fs::create_dir_all(sandbox.get_path(name).parent().unwrap()).unwrap();
        image::GrayImage::from_fn(48, 48, |x, y| image::Luma([compute_level(x, y) as u8]))
            .save(sandbox.get_path(name))
            .unwrap();
    };
    let mut manifest = String::from("File,Wear,Tool\n");
    for i in 0..20 {
        write_stripes(&format!("textures/linen/{i}.png"), 0, 200, i);
        write_stripes(&format!("textures/corduroy/{i}.png"), 1, 200, i);
        write_stripes(&format!("photos/{i}.png"), 0, 10 * i, i);
        manifest += &format!("photos/{i}.png,{},{}\n", f64::from(i) / 20.0, i % 5);
    }
    std::fs::write(sandbox.get_path("wear.csv"), manifest).unwrap();

    let mut open_set_predictions = Vec::new();
    for page in ["README.md", "docs/tutorials.md"] {
        let text = std::fs::read_to_string(Path::new(ORL).join("../..").join(page)).unwrap();
        let code = text.split("```").filter_map(|block| block.strip_prefix("sh\n")).flat_map(str::lines);
        for line in code.filter_map(|line| line.split(" #").next()?.strip_prefix("pcanet ")) {
            let stdout = sandbox.run_command(line);
            if line.ends_with("--unknown") {
                open_set_predictions.extend(read_column(&stdout, "prediction"));
            }
        }
    }
    assert_eq!(open_set_predictions, ["unknown", "s40"]);
    assert_eq!(read_column(&sandbox.read_file("linen.csv"), "prediction"), ["linen"; 20]);
    assert!(
        (read_column(&sandbox.read_file("wear-predicted.csv"), "prediction")[10].parse::<f32>().unwrap() - 0.5).abs()
            < 0.1
    );
}

#[test]
fn closed_pipe_exits_successfully() {
    let (sandbox, (reader, writer)) = (Sandbox::new(), std::io::pipe().unwrap());
    drop(reader);
    sandbox.copy_people("known", &[5, 6], 1..3);
    sandbox.run_command(&format!("fit known -o m {FAST_RECIPE}"));
    for line in ["predict m known -q", "completions bash", "recipe pcanet2"] {
        let output =
            sandbox.build_command(line).stdout(writer.try_clone().unwrap()).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}");
    }
}

#[test]
fn killed_enrolment_leaves_a_loadable_model() {
    let sandbox = Sandbox::new();
    sandbox.copy_people("known", &[5, 6, 10], 1..5);
    sandbox.run_command("fit known -o m --recipe pcanet2");
    let start = std::time::Instant::now();
    sandbox.run_command("enroll m known");
    let duration = start.elapsed();
    for step_index in 1..=20 {
        let mut child = sandbox.build_command("enroll m known -q").spawn().unwrap();
        std::thread::sleep(duration * step_index / 16);
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(pcanet::Model::load(sandbox.get_path("m")).unwrap().classes().len(), 3);
    }
}

#[test]
fn streamed_fit_equals_listed_fit() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.get_path("many")).unwrap();
    for index in 0..1100u32 {
        let image = image::GrayImage::from_fn(12, 9 + (index % 5).min(1), |x, y| {
            image::Luma([((x * x + 3 * y + x * y * index) % 251) as u8])
        });
        image.save(sandbox.get_path(&format!("many/{index}.png"))).unwrap();
    }
    assert!(sandbox.run_with_exit_code(0, &format!("fit many -o streamed {FAST_RECIPE}")).1.contains("Found 1100"));
    assert!(
        sandbox
            .run_with_exit_code(0, &format!("fit many -o listed {FAST_RECIPE} --skip-unreadable"))
            .1
            .contains("Read 1100")
    );
    let [streamed, listed] = ["streamed", "listed"].map(|name| {
        pcanet::Model::load(sandbox.get_path(name))
            .unwrap()
            .extractor()
            .list_banks()
            .flat_map(|bank| bank.get_weights().to_vec())
            .collect::<Vec<_>>()
    });
    let [streamed_summary, listed_summary] =
        ["streamed", "listed"].map(|name| sandbox.run_command(&format!("inspect {name}")));
    assert!(streamed_summary == listed_summary && streamed_summary.contains("trained on 471 images"));
    assert!(streamed.len() == 200 && streamed.iter().zip(listed).all(|(a, b)| (a - b).abs() < 1e-5));
}
