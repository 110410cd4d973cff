//! The methods, settings and metrics of each table.

use super::benchmark::Benchmark;
use super::load;

const AUTO: [&str; 3] = ["auto", "auto", ""];
const LBP: [&str; 3] = ["lbp", "lbp", "lbp_radii=[1,2,3]"];
const fn make_default_method(recipe: &'static str) -> [&'static str; 3] {
    [recipe, recipe, ""]
}

const SINGLE_VARIANT: &[[&str; 2]] = &[["", ""]];
const BOTH_HEADS: &[[&str; 2]] =
    &[["nn", "head=nn scaling=none"], ["svm", "head=svm scaling=standard c=[0.001,0.01,0.1,1]"]];
const ACCURACY: &[[&str; 2]] = &[["accuracy", "accuracy"]];
const RANK_1: &[[&str; 2]] = &[["accuracy", "rank-1"]];
const VERIFICATION: &[[&str; 2]] = &[["accuracy", "accuracy"], ["TAR at FAR 0.01", "TAR at FAR 0.01"]];

fn list_recipe_methods() -> Vec<[&'static str; 3]> {
    vec![
        LBP,
        make_default_method("pcanet"),
        make_default_method("pcanet2"),
        make_default_method("pcanet2-i"),
        make_default_method("pcanet2-covm"),
        AUTO,
    ]
}

/// The rows of the PCANet-II paper's tables: as printed (`-covm`), and standardised.
fn list_paper_methods() -> Vec<[&'static str; 3]> {
    let (pcanet, integer) =
        (["pcanet", "pcanet", "filters=[10,10]"], ["pcanet2-covm bfd=integer", "pcanet2-covm", "bfd=integer"]);
    vec![
        make_default_method("lbp"),
        pcanet,
        make_default_method("pcanet2-covm"),
        integer,
        make_default_method("pcanet2"),
        make_default_method("pcanet2-i"),
    ]
}

/// Each moment and operation on the same features, with the mapping that the 2Standmap paper pairs it with.
fn list_pooler_methods() -> Vec<[&'static str; 3]> {
    macro_rules! lines {
        ($($pooler:literal $mapping:literal,)*) => {
            vec![$([
                concat!($pooler, " of all features"),
                "2standmap",
                concat!(
                    "features=[intensity,abs-first-derivatives,abs-second-derivatives,orientations,lbp-difference,dct,moments] ",
                    "lbp_radii=[1,2,3] pooler=", $pooler, " mapping=", $mapping
                ),
            ]),*]
        };
    }
    let mut lines = lines![
        "2avep" "log",
        "2avep-normalised" "log:0.001",
        "covm" "log",
        "2standmap" "log:0.001",
        "2maxp" "power:0.5",
        "2maxp-normalised" "power:0.5",
        "2maxp-central" "power:0.5",
        "2maxp-standardised" "power:0.5",
    ];
    lines.extend([
        make_default_method("2standmap"),
        make_default_method("o2p"),
        make_default_method("pcanet2"),
        LBP,
        make_default_method("pcanet"),
        AUTO,
    ]);
    lines
}

const fn make_orl_benchmark(name: &'static str) -> Benchmark {
    let summary = "Faces, one shot: each of the ten image numbers in turn is the gallery.";
    Benchmark {
        name,
        summary,
        load: load::load_orl,
        settings: "filter_size=7 grid=3",
        methods: list_recipe_methods,
        variants: SINGLE_VARIANT,
        metrics: RANK_1,
    }
}

const fn make_pooler_benchmark(name: &'static str, summary: &'static str, settings: &'static str) -> Benchmark {
    Benchmark {
        name,
        summary,
        load: load::load_kth_tips,
        settings,
        methods: list_pooler_methods,
        variants: BOTH_HEADS,
        metrics: ACCURACY,
    }
}

const fn make_few_label_benchmark(name: &'static str, summary: &'static str) -> Benchmark {
    Benchmark {
        name,
        summary,
        load: load::load_few_label,
        settings: "grid=4 head=svm scaling=standard",
        methods: || vec![make_default_method("pcanet2"), AUTO],
        variants: SINGLE_VARIANT,
        metrics: ACCURACY,
    }
}

/// Every benchmark. The first two are bundled with the repository.
pub const BENCHMARKS: &[Benchmark] = &[
    make_orl_benchmark("orl-13"),
    Benchmark {
        name: "fashion-1k",
        summary: "Clothes: Fashion-MNIST's first 1000 training and first 1000 test images.",
        load: load::load_fashion,
        settings: "grid=4 head=svm scaling=standard",
        methods: list_recipe_methods,
        variants: SINGLE_VARIANT,
        metrics: ACCURACY,
    },
    make_orl_benchmark("orl"),
    Benchmark {
        name: "yale-b",
        summary: "Faces under 64 lights, resized to 150 x 130. The gallery is each person's frontally lit image; subset 5 has the hardest lights.",
        load: load::load_yale_b,
        settings: "",
        methods: list_recipe_methods,
        variants: SINGLE_VARIANT,
        metrics: RANK_1,
    },
    make_pooler_benchmark(
        "kth-tips",
        "Textures: ten seeded splits with 40 training images a class.",
        "grid=1 other_sizes=native",
    ),
    Benchmark {
        load: load::load_breast_mnist,
        metrics: &[["accuracy", "accuracy"], ["AUC", "AUC"]],
        ..make_pooler_benchmark(
            "breast-mnist",
            "Ultrasound: the file's training and validation images against its test images.",
            "grid=4",
        )
    },
    Benchmark {
        load: load::load_weizmann,
        ..make_pooler_benchmark("weizmann", "Silhouette clips, halved to 72 x 90, leaving one person out.", "grid=1")
    },
    Benchmark {
        name: "lfwcrop",
        summary: "Face verification on LFW's ten folds of pairs, unaligned. For each test fold, the next sets the thresholds and the other \
                  eight are the training set. Only `auto` uses the names of those training faces.",
        load: load::load_lfw,
        settings: "grid=6 wpca=1000 wpca_samples=3000",
        methods: || vec![LBP, make_default_method("pcanet2"), AUTO],
        variants: SINGLE_VARIANT,
        metrics: VERIFICATION,
    },
    Benchmark {
        name: "fg-net",
        summary: "Age from faces, aligned by their eyes to 150 x 130 and grey. C is chosen on the training set.",
        load: load::load_fg_net,
        settings: "grid=8 head=svm scaling=standard c=[0.0001,0.01]",
        methods: || vec![["constant (median)", "median", ""], make_default_method("pcanet2"), AUTO],
        variants: SINGLE_VARIANT,
        metrics: &[["MAE", "MAE"], ["MSE", "MSE"], ["Pearson r", "Pearson r"]],
    },
    Benchmark {
        name: "fashion-mnist",
        summary: "Clothes: all 60,000 training and 10,000 test images.",
        load: load::load_fashion,
        settings: "grid=4 head=ridge scaling=standard alpha=1",
        methods: || vec![AUTO],
        variants: SINGLE_VARIANT,
        metrics: ACCURACY,
    },
    make_few_label_benchmark("few-label/bean-leaves", "Leaf diseases, from 60 images."),
    make_few_label_benchmark("few-label/chest-xray", "Pneumonia in chest X-rays, from 40 images."),
    make_few_label_benchmark("few-label/cifar-10", "Objects at 32 x 32, from 200 images."),
    make_few_label_benchmark("few-label/dtd-10", "Ten describable textures, from 200 images."),
    make_few_label_benchmark("few-label/malaria", "Blood smear cells, from 40 images."),
    make_few_label_benchmark("few-label/omniglot", "Handwritten characters, from 200 images."),
    make_few_label_benchmark("few-label/traffic-signs", "43 traffic signs, from 215 images."),
    make_few_label_benchmark("few-label/trashnet", "Waste items, from 120 images."),
    Benchmark {
        name: "cas-peal-r1",
        summary: "Table 1 of the PCANet-II paper. Faces are aligned to 150 x 130 with the eyes at (30, 45) and (100, 45). Filters come from \
                  the training list, and WPCA to 1039 from the gallery.",
        load: load::load_cas_peal,
        settings: "",
        methods: list_paper_methods,
        variants: &[["", ""], ["WPCA", "wpca=1039"]],
        metrics: RANK_1,
    },
    Benchmark {
        name: "pasc",
        summary: "Table 2 of the PCANet-II paper. Faces are aligned to 128 x 128 with the eyes at (29.5, 38.4) and (98.5, 38.4). Filters and \
                  WPCA come from the training set.",
        load: load::load_pasc,
        settings: "wpca=1000",
        methods: list_paper_methods,
        variants: SINGLE_VARIANT,
        metrics: VERIFICATION,
    },
    Benchmark {
        name: "unbc-mcmaster",
        summary: "Table 3 of the PCANet-II paper: pain intensity, leaving one subject out, with faces aligned as for PaSC.",
        load: load::load_unbc,
        settings: "wpca=1000 wpca_samples=3000 head=svm c=0.1",
        methods: || {
            [vec![["constant (mean)", "mean", ""], ["2standmap", "2standmap", "grid=11"]], list_paper_methods()]
                .concat()
        },
        variants: SINGLE_VARIANT,
        metrics: &[["MSE", "MSE"], ["MSE per group", "MSE per subject"], ["Pearson r", "Pearson r"]],
    },
    Benchmark {
        load: load::load_smic,
        ..make_pooler_benchmark(
            "smic",
            "Micro-expression clips, resized to 96 x 80, leaving one subject out.",
            "grid=4",
        )
    },
    Benchmark {
        load: load::load_casme2,
        ..make_pooler_benchmark(
            "casme-ii",
            "Micro-expression clips of five classes, resized to 96 x 80, leaving one subject out.",
            "grid=4",
        )
    },
];
