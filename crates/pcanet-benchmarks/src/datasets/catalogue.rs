//! The catalogue of benchmark sets, with their authors and download URLs.

use std::path::Path;

use super::cas_peal::load_cas_peal;
use super::lfw::load_lfw_pairs;
use super::micro_expressions::{load_casme2, load_smic};
use super::open_sets::{
    load_breast_mnist, load_fashion_mnist, load_few_label, load_fg_net, load_kth_tips, load_orl, load_weizmann,
    load_yale_b,
};
use super::pasc::load_pasc;
use super::unbc::load_unbc;
use pcanet_data::download::{Checksum, Download};
use pcanet_data::{Error, Item};

/// A benchmark set.
#[derive(Debug, Clone, Copy)]
pub struct DatasetInfo {
    /// The path of its directory, relative to the data directory.
    pub name: &'static str,
    /// The authors, and the licence where it is known.
    pub credit: &'static str,
    /// Instructions for obtaining the set.
    pub how_to_obtain: &'static str,
    /// The files to download; none for a bundled or licensed set.
    pub downloads: &'static [Download<'static>],
    /// The item count of a complete copy, if known.
    pub sample_count: Option<usize>,
    /// Lists every image or clip that the set's protocol evaluates, given its directory.
    pub load: fn(&Path) -> Result<Vec<Item>, Error>,
}

/// Finds the catalogue entry called `name`.
pub fn find_info(name: &str) -> Option<&'static DatasetInfo> {
    CATALOGUE.iter().find(|info| info.name == name)
}

const ORL_CREDIT: &str = "Samaria, Harter 1994; Olivetti Research Laboratory";
const FASHION_CREDIT: &str = "Xiao, Rasul, Vollgraf 2017; Zalando SE, MIT licence";
const BUNDLED: &str = "bundled in the repository's `datasets` directory";

macro_rules! fashion_file {
    ($file:literal, $md5:literal) => {
        Download {
            url: concat!("https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion/", $file),
            file: $file,
            checksum: Some(Checksum::Md5($md5)),
        }
    };
}

const fn make_few_label_info(name: &'static str, credit: &'static str, sample_count: usize) -> DatasetInfo {
    let how_to_obtain = "copy a subset of the original set into `train/<class>` and `test/<class>`";
    DatasetInfo { name, credit, how_to_obtain, downloads: &[], sample_count: Some(sample_count), load: load_few_label }
}

/// Every set that has a loader.
pub const CATALOGUE: &[DatasetInfo] = &[
    DatasetInfo {
        name: "orl-13",
        credit: ORL_CREDIT,
        how_to_obtain: BUNDLED,
        downloads: &[],
        sample_count: Some(130),
        load: load_orl,
    },
    DatasetInfo {
        name: "fashion-1k",
        credit: FASHION_CREDIT,
        how_to_obtain: BUNDLED,
        downloads: &[],
        sample_count: Some(2000),
        load: load_fashion_mnist,
    },
    DatasetInfo {
        name: "orl",
        credit: ORL_CREDIT,
        how_to_obtain: "run `cargo xtask fetch orl`",
        downloads: &[Download {
            url: "https://www.cl.cam.ac.uk/research/dtg/attarchive/pub/data/att_faces.zip",
            file: "att_faces.zip",
            checksum: None,
        }],
        sample_count: Some(400),
        load: load_orl,
    },
    DatasetInfo {
        name: "yale-b",
        credit: "Georghiades, Belhumeur, Kriegman 2001; Lee, Ho, Kriegman 2005",
        how_to_obtain: "run `cargo xtask fetch yale-b`",
        downloads: &[Download {
            url: "http://vision.ucsd.edu/extyaleb/CroppedYaleBZip/CroppedYale.zip",
            file: "CroppedYale.zip",
            checksum: None,
        }],
        sample_count: Some(2414),
        load: load_yale_b,
    },
    DatasetInfo {
        name: "lfwcrop",
        credit: "Huang et al. 2007; Sanderson, Lovell 2009",
        how_to_obtain: "run `cargo xtask fetch lfwcrop`",
        downloads: &[
            Download {
                url: "https://conradsanderson.id.au/lfwcrop/lfwcrop_color.zip",
                file: "lfwcrop_color.zip",
                checksum: None,
            },
            Download {
                url: "https://ndownloader.figshare.com/files/5976006",
                file: "pairs.txt",
                checksum: Some(Checksum::Sha256("ea42330c62c92989f9d7c03237ed5d591365e89b3e649747777b70e692dc1592")),
            },
        ],
        sample_count: Some(7701),
        load: |directory| Ok(load_lfw_pairs(directory)?.items),
    },
    DatasetInfo {
        name: "fg-net",
        credit: "Lanitis, Taylor, Cootes 2002",
        how_to_obtain: "run `cargo xtask fetch fg-net`",
        downloads: &[Download {
            url: "https://yanweifu.github.io/FG_NET_data/FGNET.zip",
            file: "FGNET.zip",
            checksum: Some(Checksum::Md5("1206978cac3626321b84c22b24cc8d19")),
        }],
        sample_count: Some(1002),
        load: load_fg_net,
    },
    DatasetInfo {
        name: "kth-tips",
        credit: "Hayman, Caputo, Fritz, Eklundh 2004",
        how_to_obtain: "run `cargo xtask fetch kth-tips`",
        downloads: &[Download {
            url: "https://www.csc.kth.se/cvap/databases/kth-tips/kth_tips_grey_200x200.tar",
            file: "kth_tips_grey_200x200.tar",
            checksum: Some(Checksum::Md5("3aab2bffd539865b237cb3a63dffb14a")),
        }],
        sample_count: Some(810),
        load: load_kth_tips,
    },
    DatasetInfo {
        name: "breast-mnist",
        credit: "Yang et al. 2023; Al-Dhabyani et al. 2020; CC BY 4.0",
        how_to_obtain: "run `cargo xtask fetch breast-mnist`",
        downloads: &[Download {
            url: "https://zenodo.org/records/10519652/files/breastmnist.npz?download=1",
            file: "breastmnist.npz",
            checksum: Some(Checksum::Md5("750601b1f35ba3300ea97c75c52ff8f6")),
        }],
        sample_count: Some(780),
        load: load_breast_mnist,
    },
    DatasetInfo {
        name: "weizmann",
        credit: "Gorelick et al. 2007",
        how_to_obtain: "write the silhouettes in the owners' mask file as `<action>/<person>_<action>/<frame>.png`",
        downloads: &[],
        sample_count: Some(93),
        load: load_weizmann,
    },
    DatasetInfo {
        name: "fashion-mnist",
        credit: FASHION_CREDIT,
        how_to_obtain: "run `cargo xtask fetch fashion-mnist`",
        downloads: &[
            fashion_file!("train-images-idx3-ubyte.gz", "8d4fb7e6c68d591d4c3dfef9ec88bf0d"),
            fashion_file!("train-labels-idx1-ubyte.gz", "25c81989df183df01b3e8a0aad5dffbe"),
            fashion_file!("t10k-images-idx3-ubyte.gz", "bef4ecab320f06d8554ea6380940ec79"),
            fashion_file!("t10k-labels-idx1-ubyte.gz", "bb300cfdad3c16e7a12a480ee83cd310"),
        ],
        sample_count: Some(70_000),
        load: load_fashion_mnist,
    },
    make_few_label_info("few-label/bean-leaves", "Makerere AI Lab (iBean)", 459),
    make_few_label_info("few-label/chest-xray", "Kermany et al. 2018", 440),
    make_few_label_info("few-label/cifar-10", "Krizhevsky 2009", 600),
    make_few_label_info("few-label/dtd-10", "Cimpoi et al. 2014", 600),
    make_few_label_info("few-label/malaria", "US National Library of Medicine", 440),
    make_few_label_info("few-label/omniglot", "Lake et al. 2015", 600),
    make_few_label_info("few-label/traffic-signs", "Stallkamp et al. 2011 (GTSRB)", 534),
    make_few_label_info("few-label/trashnet", "Yang, Thung 2016", 516),
    DatasetInfo {
        name: "cas-peal-r1",
        credit: "Gao et al. 2008",
        how_to_obtain: "ask the Institute of Computing Technology, Chinese Academy of Sciences, for a licence",
        downloads: &[],
        sample_count: None,
        load: |directory| {
            load_cas_peal(directory)
                .map(|set| set.gallery.into_iter().chain(set.probes.into_iter().flat_map(|probes| probes.1)).collect())
        },
    },
    DatasetInfo {
        name: "pasc",
        credit: "Beveridge et al. 2013",
        how_to_obtain: "ask the University of Notre Dame for a licence, and add the protocol package",
        downloads: &[],
        sample_count: None,
        load: |directory| Ok(load_pasc(directory)?.items),
    },
    DatasetInfo {
        name: "unbc-mcmaster",
        credit: "Lucey et al. 2011",
        how_to_obtain: "ask the Affect Analysis Group, University of Pittsburgh, for a licence",
        downloads: &[],
        sample_count: None,
        load: load_unbc,
    },
    DatasetInfo {
        name: "smic",
        credit: "Li et al. 2013",
        how_to_obtain: "ask the University of Oulu for a licence",
        downloads: &[],
        sample_count: None,
        load: load_smic,
    },
    DatasetInfo {
        name: "casme-ii",
        credit: "Yan et al. 2014",
        how_to_obtain: "ask the Institute of Psychology, Chinese Academy of Sciences, for a licence",
        downloads: &[],
        sample_count: None,
        load: load_casme2,
    },
];
