//! Loads each benchmark layout from generated files.

mod support;

use std::fs;
use std::path::Path;

use pcanet_benchmarks::datasets::{self, Pair};
use pcanet_benchmarks::fetch_dataset;
use pcanet_benchmarks::synthetic::{self, CasPealSize, ClipsSize, EYES, PascSize, UnbcSize, VARIANTS_PER_CLIP};
use pcanet_data::{Item, Maps, Split};

use self::support::{TestDirectory, assert_error_contains, collect_labels, decode_frames, read_first_levels};

/// A constant image whose level encodes `person` and `variant`, with white pupils.
fn render_face(person: usize, variant: usize) -> Maps {
    let level = (40 * person + variant % VARIANTS_PER_CLIP) as f32 / 255.0;
    Maps::from_fn(1, 112, 92, |_, y, x| if EYES.contains(&[x as f32, y as f32]) { 1.0 } else { level })
}

fn read_levels<'a>(items: impl IntoIterator<Item = &'a Item>) -> Vec<u8> {
    items.into_iter().map(|item| read_first_levels(item)[0]).collect()
}

fn has_eyes_on_pupils(item: &Item) -> bool {
    let image = &decode_frames(item).unwrap()[0];
    item.eyes.unwrap().iter().all(|&[x, y]| image.data()[y as usize * image.size()[1] + x as usize] > 0.9)
}

fn collect_groups(items: &[Item]) -> Vec<&str> {
    items.iter().map(|item| item.group.as_deref().unwrap()).collect()
}

#[test]
fn bundled_sets_have_the_expected_sample_count() {
    for name in ["orl-13", "fashion-1k"] {
        let info = datasets::find_info(name).unwrap();
        let items = (info.load)(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../datasets").join(name)).unwrap();
        assert_eq!(
            Some(items.iter().filter(|item| item.label.is_some() && decode_frames(item).is_ok()).count()),
            info.sample_count
        );
    }
}

#[test]
fn an_empty_directory_is_an_error_for_every_set() {
    let directory = TestDirectory::new();
    for info in datasets::CATALOGUE {
        assert_error_contains((info.load)(directory.get_path()), &[directory.get_path().to_str().unwrap()]);
    }
}

#[test]
fn yale_light_angles_map_to_the_standard_subsets() {
    let directory = TestDirectory::new();
    for light in [
        "A+000E+00.pgm",
        "A+020E+10.pgm",
        "A+035E+40.pgm",
        "A-070E+00.pgm",
        "A-110E-20.pgm",
        "_Ambient.pgm",
        "A+005E+10.pgm.bad",
    ] {
        directory.write_file(&format!("CroppedYale/yaleB01/yaleB01_P00{light}"), "");
    }
    let items = datasets::load_yale_b(directory.get_path()).unwrap();
    assert_eq!((collect_groups(&items), collect_labels(&items)[0]), (vec!["1", "2", "3", "4", "5"], "yaleB01"));
    assert_eq!([items[0].split, items[1].split], [Some(Split::Train), Some(Split::Test)]);
}

#[test]
fn fg_net_loads_ages_subjects_and_eye_coordinates() {
    let directory = TestDirectory::with_images(&["FGNET/images/078A11b.JPG"]);
    assert_error_contains(datasets::load_fg_net(directory.get_path()), &["078a11b.pts"]);
    let points: String = (0..68).map(|index| format!("{index} 5\r\n")).collect();
    directory.write_file("FGNET/points/078a11b.pts", format!("version: 1\nn_points: 68\n{{\n{points}}}"));
    directory.write_file("layout.toml", "pixel_origin = 1");
    let items = datasets::load_fg_net(directory.get_path()).unwrap();
    assert_eq!(
        (items[0].target, collect_groups(&items), items[0].eyes),
        (Some(11.0), vec!["078"], Some([[30.0, 4.0], [35.0, 4.0]]))
    );
    directory.write_file("layout.toml", "pixel_orgin = 1");
    assert_error_contains(datasets::load_fg_net(directory.get_path()), &["layout.toml", "pixel_orgin"]);
}

#[test]
fn weizmann_clips_are_grouped_by_person() {
    let directory = TestDirectory::with_images(&["run/lena_run1/0.png", "run/lena_run1/1.png", "walk/ido_walk/0.png"]);
    let items = datasets::load_weizmann(directory.get_path()).unwrap();
    assert_eq!((collect_labels(&items), collect_groups(&items)), (vec!["run", "walk"], vec!["lena", "ido"]));
}

#[test]
fn lfw_pairs_index_deduplicated_images() {
    let directory = TestDirectory::with_images(&["lfw/A/A_0001.jpg", "lfw/A/A_0002.jpg", "lfw/B/B_0001.jpg"]);
    let load_pairs = |text: &str| datasets::load_lfw_pairs(directory.write_file("pairs.txt", text).parent().unwrap());
    let pairs = load_pairs("1\t1\r\nA\t1\t2\r\nA\t2\tB\t1\r\n").unwrap();
    assert_eq!(collect_labels(&pairs.items), ["A", "A", "B"]);
    assert_eq!(
        pairs.folds,
        [[Pair { first: 0, second: 1, is_genuine: true }, Pair { first: 1, second: 2, is_genuine: false }]]
    );
    assert_error_contains(load_pairs("1 1\nA 1 3\n"), &["pairs.txt, line 2", "A_0003"]);
    assert_error_contains(load_pairs("1 1\nA 1 2\nA 1 2\n"), &["pairs.txt, line 3"]);
    assert_error_contains(load_pairs("1 1\nA 1 2\n"), &["truncated"]);
}

#[test]
fn cas_peal_loads_the_listed_images() {
    let directory = TestDirectory::new();
    synthetic::write_cas_peal(
        directory.get_path(),
        CasPealSize { subject_count: 2, training_subject_count: 1, probe_count: 1 },
        &render_face,
    )
    .unwrap();
    let dataset = datasets::load_cas_peal(directory.get_path()).unwrap();
    assert_eq!(
        (read_levels(&dataset.training), collect_labels(&dataset.gallery)),
        (vec![0, 4, 5, 6], vec!["000001", "000003"])
    );
    assert_eq!((&*dataset.probes[2].0, read_levels(&dataset.probes[2].1)), ("Lighting", vec![3, 43]));
    assert!(dataset.training.iter().chain(&dataset.gallery).all(has_eyes_on_pupils));

    fs::remove_file(&dataset.gallery[1].name).unwrap();
    assert_error_contains(datasets::load_cas_peal(directory.get_path()), &["Gallery.txt, line 2", "missing"]);
    directory.write_file("CAS-PEAL-R1/CAS-PEAL-R1/FRONTAL/Normal/FaceFP_2.txt", "\nstem 1 2 3\n");
    assert_error_contains(datasets::load_cas_peal(directory.get_path()), &["FaceFP_2.txt, line 2"]);
}

#[test]
fn unbc_joins_images_labels_and_landmarks() {
    let directory = TestDirectory::new();
    synthetic::write_unbc(
        directory.get_path(),
        UnbcSize { subject_count: 2, sequence_count: 3, frame_count: 21, black_frame_count: 2 },
        &render_face,
    )
    .unwrap();
    let items = datasets::load_unbc(directory.get_path()).unwrap();
    assert_eq!((items.len(), collect_groups(&items[10..12])), (21, vec!["042-zz042", "043-zz043"]));
    assert_eq!([items[0].eyes, items[1].eyes], [items[2].eyes; 2]);
    for (item, level) in items.iter().zip(read_levels(&items)).skip(2) {
        assert_eq!(item.target, Some(synthetic::get_unbc_pspi(usize::from(level % 40))));
        assert!(has_eyes_on_pupils(item));
    }
    fs::remove_file(&items[2].name).unwrap();
    assert_error_contains(datasets::load_unbc(directory.get_path()), &["aff003_facs.txt", "no frame"]);
}

#[test]
fn micro_expression_clips_have_labels_subjects_and_ordered_frames() {
    let (directory, size) = (TestDirectory::new(), ClipsSize { subject_count: 2, clip_count: 2, frame_count: 3 });
    synthetic::write_smic(directory.get_path(), size, &render_face).unwrap();
    synthetic::write_casme2(directory.get_path(), size, &render_face).unwrap();
    let (smic, casme) =
        (datasets::load_smic(directory.get_path()).unwrap(), datasets::load_casme2(directory.get_path()).unwrap());
    assert_eq!(
        (collect_labels(&smic[2..]), collect_groups(&smic[1..3])),
        (vec!["negative", "positive"], vec!["s1", "s3"])
    );
    assert_eq!(
        (collect_labels(&casme[2..]), collect_groups(&casme[1..3])),
        (vec!["disgust", "happiness"], vec!["sub01", "sub02"])
    );
    assert_eq!([read_first_levels(&smic[3]), read_first_levels(&casme[3])], [[40, 41, 42]; 2]);

    fs::remove_dir_all(&casme[1].name).unwrap();
    assert_error_contains(datasets::load_casme2(directory.get_path()), &["xlsx", "row 3", "EP02_01f"]);
    directory.write_file("layout.toml", "camera = 'VIS'\nclasses = ['fear']");
    assert_eq!(datasets::load_smic(directory.get_path()).unwrap().len(), 1);
    assert_eq!(collect_labels(&datasets::load_casme2(directory.get_path()).unwrap()), ["fear", "fear"]);
}

const METADATA: &str = "PaSC_20130611/PaSC/metadata";

fn write_small_pasc(official_masks: bool) -> TestDirectory {
    let (directory, size) = (
        TestDirectory::new(),
        PascSize { subject_count: 2, image_count: 2, training_count: 3, undetected_count: 1, official_masks },
    );
    synthetic::write_pasc(directory.get_path(), size, &render_face).unwrap();
    directory
}

#[test]
fn pasc_is_discovered_with_or_without_its_masks() {
    for official in [true, false] {
        let directory = write_small_pasc(official);
        let dataset = datasets::load_pasc(directory.get_path()).unwrap();
        let [all, frontal] = &dataset.scenarios[..] else { panic!("{:?}", dataset.scenarios) };
        assert_eq!(
            (read_levels(&dataset.training), read_levels(&dataset.items)),
            (vec![80, 81, 82], vec![0, 2, 40, 42, 1, 3, 41, 43])
        );
        assert_eq!((&*frontal.queries, &*frontal.targets, all.official_mask), (&[0, 2][..], &[4, 6][..], official));
        assert_eq!(all.mask[..4], [(!official).then_some(true), Some(true), Some(false), Some(false)]);
        assert_eq!(dataset.items[1].eyes, None);
        assert!(dataset.items[2..].iter().chain(&dataset.training).all(has_eyes_on_pupils));
    }
}

#[test]
fn pasc_frontal_scenario_loads_from_a_list_or_a_mask() {
    let directory = write_small_pasc(false);
    let load_frontal = || datasets::load_pasc(directory.get_path()).unwrap().scenarios.remove(1);
    let expected = load_frontal();
    for side in ["query", "target"] {
        fs::remove_file(directory.get_path().join(format!("{METADATA}/sigsets/pasc_still_frontal_{side}.xml")))
            .unwrap();
    }
    directory.write_file("frontal.txt", "07001d0.jpg\n07001d1\n07002d0\n07002d1\n");
    assert_eq!(load_frontal(), expected);
    let mask = b"S2\nt\nq\nMB 4 4 \x78\x56\x34\x12\n\xFF\0\x7F\0\0\0\0\0\x7F\0\xFF\0\0\0\0\0";
    directory.write_file("frontal.mask", mask);
    assert_eq!(load_frontal(), datasets::Scenario { official_mask: true, ..expected });
    directory.write_file("frontal.mask", &mask[..30]);
    assert_error_contains(datasets::load_pasc(directory.get_path()), &["frontal.mask", "truncated"]);
}

#[test]
fn pasc_layout_settings_resolve_ambiguous_files() {
    let directory = write_small_pasc(false);
    let query = fs::read(directory.get_path().join(format!("{METADATA}/sigsets/pasc_still_query.xml"))).unwrap();
    directory.write_file("other_query.xml", query);
    assert_error_contains(datasets::load_pasc(directory.get_path()), &["all.query", "layout.toml"]);
    directory.write_file("points.txt", "7,4,9,8,07001d0.jpg\n");
    directory.write_file(
        "layout.toml",
        "all.query = 'other_query.xml'\neye_files = ['points.txt']\neye_columns = [5, 1, 2, 3, 4]",
    );
    assert_eq!(datasets::load_pasc(directory.get_path()).unwrap().items[0].eyes, Some([[7.0, 4.0], [9.0, 8.0]]));
    fs::remove_file(directory.get_path().join("stills/07002d0.jpg")).unwrap();
    assert_error_contains(datasets::load_pasc(directory.get_path()), &["other_query.xml, line 10", "07002d0"]);
}

#[test]
fn few_label_sets_require_both_splits() {
    let directory = TestDirectory::with_images(&["train/cat/a.png", "train/dog/a.png"]);
    assert_error_contains(datasets::load_few_label(directory.get_path()), &["test/<class>"]);
    directory.write_file("test/dog/b.png", "");
    let items = datasets::load_few_label(directory.get_path()).unwrap();
    assert_eq!(collect_labels(&items), ["dog", "cat", "dog"]);
    assert!(items.iter().map(|item| item.split.unwrap()).eq([Split::Test, Split::Train, Split::Train]));
}

#[test]
fn fetch_rejects_unknown_and_licensed_sets() {
    let directory = TestDirectory::new();
    for (name, expected_message) in [("pasc", "licence"), ("yale", "yale-b")] {
        assert_error_contains(fetch_dataset(name, directory.get_path(), &|_, _| {}), &[expected_message]);
    }
}

#[test]
fn fetch_validates_an_existing_copy_without_downloading() {
    let directory = TestDirectory::with_images(&["orl/s0/0.pgm"]);
    assert_error_contains(fetch_dataset("orl", directory.get_path(), &|_, _| {}), &["1 samples, not 400", "remove it"]);
    for index in 1..400 {
        directory.write_file(&format!("orl/s{}/{}.pgm", index / 10, index % 10), "");
    }
    assert_eq!(
        fetch_dataset("orl", directory.get_path(), &|_, _| panic!("unexpected download")).unwrap(),
        directory.get_path().join("orl")
    );
}
